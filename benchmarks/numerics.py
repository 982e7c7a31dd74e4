"""Splines against interpax, and differences and motors against their NumPy twins."""

from collections.abc import Iterator

import jax
import mujoco
import numpy as np
from common import BATCH, Section, against_a_loop, load, peer, robots_at_hand

import mjxutils as mxu
from mjxutils.cli import bench, timing
from mjxutils.cli.robots import draw_states


def _knots(*shape: int) -> np.ndarray:
    steps = np.random.default_rng(0).uniform(0.5, 1.5, shape).cumsum(-1)
    return (steps - steps[..., :1]) / (steps[..., -1:] - steps[..., :1])


def _queries(*shape: int) -> np.ndarray:
    return np.random.default_rng(1).uniform(0.001, 0.999, shape)


def _values(*shape: int) -> np.ndarray:
    return np.random.default_rng(2).normal(size=shape)


def _spline(job: str, count: int, *args: np.ndarray, in_axes=None) -> list[bench.Result]:
    """Times are for one query. interpax's "cubic" takes the same slopes as ours."""
    if not (interpax := peer("interpax")):
        return []
    # It is often faster mapped over its queries than given them all; it gets its best.
    ways = mxu.cubic_interpolation, interpax.interp1d, jax.vmap(interpax.interp1d, (0, None, None))
    ours, *theirs = (timing.compile_batched(way, *args, in_axes=in_axes) for way in ways)
    duels = [bench.duel(job, ours, other, count) for other in theirs]
    return [min(duels, key=lambda duel: duel.theirs.median_ns)]


def one_clip(batch: int) -> list[bench.Result]:
    job = "one clip of 1000 knots by 36 values"
    return _spline(job, batch, _queries(batch), _knots(1000), _values(1000, 36))


def splines() -> list[bench.Result]:
    plans, count, million = _values(BATCH, 16, 12), 50 * BATCH, 1_000_000
    job = f"{BATCH} plans of 16 knots by 12 values, 50 shared times"
    return [
        *_spline(job, count, _queries(50), _knots(16), plans, in_axes=(None, None, 0)),
        *_spline(
            "each with its own knots and times",
            count,
            _queries(BATCH, 50),
            _knots(BATCH, 16),
            plans,
            in_axes=0,
        ),
        *one_clip(BATCH),
        *_spline(
            "a million queries on 10,000 knots",
            million,
            _queries(million),
            _knots(10_000),
            _values(10_000),
        ),
    ]


def differences(name: str, batch: int) -> list[bench.Result]:
    """The Jacobian of a frame's pose with respect to `qpos`."""
    (mj_model, m, _), (index, frame_type) = load(name)
    qpos, _ = draw_states(mj_model, batch)
    mj_data = mujoco.MjData(mj_model)
    pos = getattr(mj_data, mxu.reference.FRAME_TO_POS_ATTR[frame_type])[index]
    mat = getattr(mj_data, mxu.reference.FRAME_TO_XMAT_ATTR[frame_type])[index].reshape(3, 3)

    def jax_pose(q):
        pose = mxu.compute_frame_pose(m, q, index, frame_type)
        return pose.pos, mxu.rotations.quat_to_mat(pose.quat)

    # The pose's own twin makes an MjData at every call, and would be an easier peer.
    def c_pose(q):
        mj_data.qpos = q
        mujoco.mj_kinematics(mj_model, mj_data)
        return pos.copy(), mat.copy()

    ours = timing.compile_batched(lambda q: mxu.finite_difference_jacobian(jax_pose, q), qpos)
    return [
        against_a_loop(
            name, ours, lambda q: mxu.reference.finite_difference_jacobian(c_pose, q), qpos
        )
    ]


def dc_motors(batch: int) -> list[bench.Result]:
    """One step of twelve servos. The twin runs C's own DC motor, one at a time."""
    motor = mxu.motors.DCMotor(
        resistance=2, motorconst=0.5, inductance=0.02, controller=mxu.motors.PID(kp=3)
    )

    def step(lib):
        return lambda target, pos, vel: lib.dcmotor_step(
            motor, lib.dcmotor_init(pos), mxu.motors.Command(pos=target), pos, vel, 0.002
        )

    inputs = _values(3, batch, 12)
    ours = timing.compile_batched(step(mxu.motors), *inputs)
    return [against_a_loop("twelve motors", ours, step(mxu.reference.motors), *inputs)]


def sections() -> Iterator[Section]:
    if results := splines():
        yield Section("Cubic splines", results, "interpax", unit="query")
    with jax.enable_x64():
        results = [result for name in robots_at_hand() for result in differences(name, 256)]
    yield Section("Jacobian of a pose by differences, batch 256", results, "twin", "float64")
