"""Frames and Jacobians, against MJX and the C engine."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import mujoco
import mujoco.batch
import numpy as np
from common import BATCH, ROBOTS, Section, load, peer, race_alone, robots_at_hand

import mjxutils as mxu
from mjxutils import mjcf
from mjxutils._src.model.frames import frame_bodies
from mjxutils.cli import bench, timing
from mjxutils.cli.robots import draw_states


def against_mujoco_batch(name: str, batch: int = BATCH) -> list[bench.Result]:
    """The C engine on all cores. It is handed the frame's position, which we have to find."""
    (mj_model, m, _), frame = load(name)
    qpos, _ = draw_states(mj_model, batch)
    points = np.array(jax.vmap(lambda q: mxu.compute_frame_pose(m, q, *frame).pos)(qpos), float)
    engine, body = mujoco.batch.Batch(mj_model, batch), frame_bodies(m, frame[1])[frame[0]]

    def theirs():
        engine.qpos = qpos
        return engine.jac(body, points)

    ours = timing.compile_batched(lambda q: mxu.compute_frame_jacobian(m, q, *frame), qpos)
    return [bench.duel(name, ours, timing.Contender(theirs), batch)]


def against_frax() -> list[bench.Result]:
    """On its own iiwa, whose URDF we read too."""
    if not peer("frax"):
        return []
    from frax.robots import kuka_iiwa

    robot = kuka_iiwa.load_iiwa()
    spec = mjcf.reduced_spec(kuka_iiwa.KUKA_ASSETS_DIR / "iiwa14.urdf")
    spec.joints[-1].parent.add_site(name="tool", pos=robot.ee_offset[:3, 3])
    m = spec.compile()
    states = draw_states(m, BATCH)
    jobs = {
        "frame Jacobian": (
            lambda q, v: jnp.vstack(mxu.compute_frame_jacobian(m, q, "tool", "site")),
            lambda q, v: robot.ee_jacobian(q),
        ),
        "bias forces": (lambda q, v: mxu.compute_bias_forces(m, q, v), robot.nonlinear_bias),
        "mass matrix": (
            lambda q, v: mxu.compute_mass_matrix(m, q),
            lambda q, v: robot.mass_matrix(q),
        ),
    }
    return [
        bench.duel(job, *(timing.compile_batched(way, *states) for way in ways), BATCH)
        for job, ways in jobs.items()
    ]


def each_output(name: str) -> list[bench.Result]:
    """What XLA fuses depends on the outputs kept, so no part should cost more than the whole."""
    (mj_model, m, _), frame = load(name)
    qpos, _ = draw_states(mj_model, BATCH)
    ways = {
        "Jacobian": lambda q: mxu.compute_frame_jacobian(m, q, *frame),
        "jacp alone": lambda q: mxu.compute_frame_jacobian(m, q, *frame).jacp,
        "jacr alone": lambda q: mxu.compute_frame_jacobian(m, q, *frame).jacr,
        "body poses": lambda q: mxu.compute_body_poses(m, q),
        "pos alone": lambda q: mxu.compute_body_poses(m, q).pos,
        "quat alone": lambda q: mxu.compute_body_poses(m, q).quat,
    }
    contenders = {job: timing.compile_batched(way, qpos) for job, way in ways.items()}
    contenders["Jacobian, model as argument"] = timing.compile_batched(
        lambda m, q: mxu.compute_frame_jacobian(m, q, *frame), m, qpos, in_axes=(None, 0)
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


def ten_robots(name: str) -> list[bench.Result]:
    """Ten in one model, for the cost of size."""
    robot = mjcf.reduced_spec(ROBOTS[name][0])
    spec = mujoco.MjSpec()
    spec.option = robot.option  # Or MuJoCo warns of each difference at each attachment.
    for i in range(10):
        spec.attach(robot.copy(), prefix=f"{i}/", frame=spec.worldbody.add_frame())
    m = spec.compile()
    jobs = {
        "all body poses": lambda q, v: mxu.compute_body_poses(m, q),
        "frame Jacobian": lambda q, v: mxu.compute_frame_jacobian(m, q, m.nbody - 1, "body"),
        "bias forces": lambda q, v: mxu.compute_bias_forces(m, q, v),
        "mass matrix": lambda q, v: mxu.compute_mass_matrix(m, q),
    }
    states = draw_states(m, 256)
    return race_alone({job: timing.compile_batched(way, *states) for job, way in jobs.items()}, 256)


def sections() -> Iterator[Section]:
    names = list(robots_at_hand())
    for name in names:
        yield Section(name, bench.race_mjx(*load(name), BATCH), "MJX")
    with jax.enable_x64():
        results = [result for name in names for result in against_mujoco_batch(name)]
    yield Section("Frame Jacobian", results, "mujoco.batch", "float64")
    if results := against_frax():
        yield Section("frax's iiwa", results, "frax")
    large = "G1" if "G1" in names else "humanoid"
    yield Section(f"{large}, by the output kept", each_output(large))
    yield Section("Jacobian of a chain's tip", chains())
    yield Section(f"Ten of {large} in one model, batch 256", ten_robots(large))
