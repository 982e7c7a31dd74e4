"""Kinematics and dynamics against MJX, the C engine and frax, and the cost of a large model."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import mujoco
import mujoco.batch
import numpy as np
from common import BATCH, ROBOTS, Section, available_robots, import_peer, load, time_alone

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
    engine = mujoco.batch.Batch(mj_model, batch)
    body = frame_bodies(m, frame[1])[frame[0]]

    def theirs():
        engine.qpos = qpos
        return engine.jac(body, points)

    ours = timing.compile_batched(lambda q: mxu.compute_frame_jacobian(m, q, *frame), qpos)
    return [bench.compare(name, ours, timing.Candidate(theirs), batch)]


def jacobians_in_float64(names: list[str]) -> Section:
    with jax.enable_x64():
        results = [result for name in names for result in against_mujoco_batch(name)]
    return Section("Frame Jacobian", results, "mujoco.batch", "float64")


def against_frax() -> list[bench.Result]:
    """On its own Panda, whose URDF we read too."""
    if not import_peer("frax"):
        return []
    from frax.robots import franka_panda

    robot = franka_panda.load_panda()
    urdf = mujoco.MjSpec.from_file(str(franka_panda.FRANKA_ASSETS_DIR / "panda.urdf"))
    # These fixed links have an inertia and no mass. frax counts it, and MuJoCo would drop it.
    for name in ("panda_link8", "panda_grasptarget"):
        urdf.body(name).mass = 1e-9
    spec = mjcf.reduced_spec(urdf)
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
        bench.compare(job, *(timing.compile_batched(way, *states) for way in ways), BATCH)
        for job, ways in jobs.items()
    ]


def with_the_model_as_argument(name: str) -> list[bench.Result]:
    (mj_model, m, _), frame = load(name)
    qpos, _ = draw_states(mj_model, BATCH)
    candidate = timing.compile_batched(
        lambda m, q: mxu.compute_frame_jacobian(m, q, *frame), m, qpos, in_axes=(None, 0)
    )
    return time_alone({"frame Jacobian": candidate})


def chains() -> list[bench.Result]:
    candidates = {}
    for links in (30, 300):
        m = chain(links)
        candidates[f"{links} links"] = timing.compile_batched(
            lambda q, m=m: mxu.compute_frame_jacobian(m, q, m.nbody - 1, "body"),
            draw_states(m, BATCH)[0],
        )
    return time_alone(candidates)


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
    return time_alone({job: timing.compile_batched(way, *states) for job, way in jobs.items()}, 256)


def sections() -> Iterator[Section]:
    names = available_robots()
    for name in names:
        yield Section(name, bench.against_mjx(*load(name), BATCH), "MJX")
    yield jacobians_in_float64(names)
    yield Section("Panda", against_frax(), "frax")
    largest = names[-1]
    yield Section(f"{largest}, with the model as an argument", with_the_model_as_argument(largest))
    yield Section("Jacobian of a chain's tip", chains())
    yield Section(f"Ten of {largest} in one model, batch 256", ten_robots(largest))
