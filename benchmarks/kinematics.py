"""Frames and Jacobians, against MJX and the C engine."""

from collections.abc import Iterator

import jax
import mujoco
import mujoco.batch
import numpy as np
from common import BATCH, Section, load, race_alone, robots_at_hand

import mjxutils as mxu
from mjxutils.cli import bench, timing
from mjxutils.cli.robots import draw_states


def against_mjx(name: str) -> list[bench.Result]:
    robot, site = load(name)
    return bench.race_mjx(robot, (site, "site"), BATCH)


def against_mujoco_batch(name: str) -> list[bench.Result]:
    """The C engine on all cores. It is handed the site's position, which we have to find."""
    with jax.enable_x64():
        (mj_model, m, _), site = load(name)
        qpos, _ = draw_states(mj_model, BATCH)
        points = [mxu.reference.compute_frame_pose(mj_model, q, site, "site").pos for q in qpos]
        points, engine = np.array(points), mujoco.batch.Batch(mj_model, BATCH)

        def theirs():
            engine.qpos = qpos
            return engine.jac(mj_model.site_bodyid[site], points)

        ours = timing.compile_batched(
            lambda q: mxu.compute_frame_jacobian(m, q, site, "site"), qpos
        )
        return [bench.duel("frame Jacobian", ours, timing.Contender(theirs), BATCH)]


def each_output(name: str) -> list[bench.Result]:
    """What XLA fuses depends on the outputs kept, so no part should cost more than the whole."""
    (mj_model, m, _), site = load(name)
    qpos, _ = draw_states(mj_model, BATCH)
    ways = {
        "Jacobian": lambda q: mxu.compute_frame_jacobian(m, q, site, "site"),
        "jacp alone": lambda q: mxu.compute_frame_jacobian(m, q, site, "site").jacp,
        "jacr alone": lambda q: mxu.compute_frame_jacobian(m, q, site, "site").jacr,
        "body poses": lambda q: mxu.compute_body_poses(m, q),
        "pos alone": lambda q: mxu.compute_body_poses(m, q).pos,
        "quat alone": lambda q: mxu.compute_body_poses(m, q).quat,
    }
    contenders = {job: timing.compile_batched(way, qpos) for job, way in ways.items()}
    contenders["Jacobian, model as argument"] = timing.compile_batched(
        lambda m, q: mxu.compute_frame_jacobian(m, q, site, "site"), m, qpos, in_axes=(None, 0)
    )
    return race_alone(contenders)


def chains() -> list[bench.Result]:
    contenders = {}
    for links in (30, 300):
        m = chain(links)
        contenders[f"{links} links"] = timing.compile_batched(
            lambda q, m=m: mxu.compute_frame_jacobian(m, q, m.nbody - 1, "body"),
            draw_states(m, BATCH)[0],
        )
    return race_alone(contenders)


def chain(links: int) -> mujoco.MjModel:
    spec = mujoco.MjSpec()
    body = spec.worldbody
    for link in range(links):
        body = body.add_body(pos=[0.02, 0.01, 0.1])
        body.add_joint(axis=np.eye(3)[link % 3])
        body.add_geom(size=[0.02, 0, 0], contype=0, conaffinity=0)
    return spec.compile()


def sections() -> Iterator[Section]:
    yield Section("Jacobian of a chain's tip", chains())
    for name in robots_at_hand():
        yield Section(name, against_mjx(name), "MJX")
        yield Section(name, against_mujoco_batch(name), "mujoco.batch", "float64")
        yield Section(f"{name}, by output", each_output(name))
