"""Splines against interpax, finite differences against a loop over the C engine, and motors."""

from collections.abc import Iterator

import jax
import mujoco
import numpy as np
from common import (
    BATCH,
    SAMPLE,
    Section,
    against_a_sample,
    available_robots,
    import_peer,
    in_a_loop,
    load,
)

import mjxutils as mxu
from mjxutils.cli import bench, report, timing
from mjxutils.cli.robots import draw_states


def _knots(*shape: int) -> np.ndarray:
    steps = np.random.default_rng(0).uniform(0.5, 1.5, shape).cumsum(-1)
    return (steps - steps[..., :1]) / (steps[..., -1:] - steps[..., :1])


def _queries(*shape: int) -> np.ndarray:
    return np.random.default_rng(1).uniform(0.001, 0.999, shape)


def _values(*shape: int) -> np.ndarray:
    return np.random.default_rng(2).normal(size=shape)


def _spline(job: str, count: int, *args: np.ndarray, in_axes=None) -> list[bench.Result]:
    """Times are for one query. interpax's "cubic" takes the same tangents as ours."""
    interpax = import_peer("interpax")
    if not interpax:
        return []
    # It is often faster mapped over its queries than given them all; it gets its best.
    ways = mxu.cubic_interpolation, interpax.interp1d, jax.vmap(interpax.interp1d, (0, None, None))
    ours, *theirs = (timing.compile_batched(way, *args, in_axes=in_axes) for way in ways)
    results = [bench.compare(job, ours, other, count) for other in theirs]
    return [min(results, key=lambda result: result.theirs.median_ns)]


def one_clip(batch: int) -> list[bench.Result]:
    job = "one clip of 1000 knots by 36 values"
    return _spline(job, batch, _queries(batch), _knots(1000), _values(1000, 36))


def splines() -> list[bench.Result]:
    plans = _values(BATCH, 16, 12)
    count = 50 * BATCH
    million = 1_000_000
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

    # The reference implementation makes an MjData at every call, and would be an easier peer.
    def c_pose(q):
        mj_data.qpos = q
        mujoco.mj_kinematics(mj_model, mj_data)
        return pos.copy(), mat.copy()

    ours = timing.compile_batched(lambda q: mxu.finite_difference_jacobian(jax_pose, q), qpos)
    theirs = in_a_loop(lambda q: mxu.reference.finite_difference_jacobian(c_pose, q), qpos)
    return [against_a_sample(name, ours, theirs, batch)]


def dc_motors() -> list[bench.Result]:
    """One step of twelve servos. The C engine cannot step a motor alone, so there is no peer."""
    motor = mxu.motors.DCMotor(
        resistance=2, motorconst=0.5, inductance=0.02, controller=mxu.motors.PID(kp=3)
    )

    def step(lib):
        return lambda target, pos, vel: lib.dcmotor_step(
            motor, lib.dcmotor_init(pos), mxu.motors.Command(pos=target), pos, vel, 0.002
        )

    inputs = _values(3, BATCH, 12)
    ours = timing.compile_batched(step(mxu.motors), *inputs)
    expected = in_a_loop(step(mxu.reference.motors), *inputs).call()
    error = report.relative_error(jax.tree.map(lambda x: x[:SAMPLE], ours.call()), expected)
    return [bench.Result("twelve motors", *timing.measure([ours], BATCH), error=error)]


def sections() -> Iterator[Section]:
    yield Section("Cubic splines", splines(), "interpax", unit="query")
    with jax.enable_x64():
        results = differences(available_robots()[-1], 256)
    title = "Jacobian of a pose by finite differences, batch 256"
    yield Section(title, results, "NumPy and mj_kinematics", "float64")
    yield Section("One step of DC motors", dc_motors())
