"""The differential step in closed loops, and its quadratic program against SciPy."""

import jax
import mujoco
import numpy as np
import pytest
import scipy.optimize

import mjxutils as mxu
from mjxutils import reference
from mjxutils._src.ik.least_squares import BoundedLeastSquares
from tests.ik.robots import AROUND, BENT, LINKAGES, POST, equality_gaps, planar, tip
from tests.oracles import assert_close, differences
from tests.tiers import precisions

DT = 0.01


def test_the_quadratic_program_is_solved_exactly():
    rng = np.random.default_rng(0)
    is_one_sided = np.arange(7) >= 3
    count, width = 200, 5
    jacobians = rng.normal(size=(count, 7, width))
    jacobians[::3, 4] = jacobians[::3, 3]
    low = np.where(rng.random((count, width)) < 0.2, -np.inf, rng.normal(-0.5, 0.5, (count, width)))
    high = np.maximum(low + 0.1, rng.normal(0.5, 0.5, (count, width)))
    damping = np.where(is_one_sided, 1e-6, rng.uniform(1e-3, 1, (count, 7)))
    inputs = jacobians, rng.normal(size=(count, 7)), damping, rng.normal(size=low.shape), low, high

    def solve(jacobian, error, damping, *rest):
        return BoundedLeastSquares(jacobian, error, damping, is_one_sided, *rest).solve()

    def by_scipy(jacobian, error, damping, center, low, high):
        rows = np.c_[jacobian, -np.eye(7)[:, is_one_sided]] / damping[:, None] ** 0.5
        matrix = np.vstack([rows, np.eye(width, width + 4)])
        bounds = np.r_[low, np.zeros(4)], np.r_[high, np.full(4, np.inf)]
        right = np.r_[error / damping**0.5, center]
        return scipy.optimize.lsq_linear(matrix, right, bounds, "bvls", 1e-15, max_iter=99).x[
            :width
        ]

    assert_close(jax.jit(jax.vmap(solve))(*inputs), np.array([*map(by_scipy, *inputs)]), 1e-6)


def closed_loop(m, start, cycles, *targets, **options):
    def cycle(qpos, _):
        qvel = mxu.solve_differential_ik(m, qpos, *targets, dt=DT, **options)
        qpos = mxu.integrate_pos(m, qpos, qvel, DT)
        return qpos, (qpos, qvel)

    _, history = jax.jit(lambda qpos: jax.lax.scan(cycle, qpos, length=cycles))(start)
    return map(np.array, history)


@precisions("float32")
def test_an_arm_keeps_its_speeds_and_its_clearance_on_the_way(tolerance):
    pairs = mxu.get_geom_pairs(POST, "post")
    speeds = np.array([0.5, 1, 2])
    options = {"avoid": pairs, "clearance": 0.05, "posture": np.zeros(3), "max_velocity": speeds}
    qposes, qvels = closed_loop(POST, AROUND, 400, "tip", "site", [1, 0.3, 0], **options)
    assert_close(tip(POST, qposes[-1]), [1, 0.3, 0], 1e-4)
    assert 1 - 1e-6 < (np.abs(qvels) / speeds).max() < 1 + 1e-6
    least = [reference.compute_geom_distances(POST, q, pairs).distance.min() for q in qposes[::4]]
    assert 0.05 <= min(least) <= least[-1] < 0.051


@pytest.mark.thorough
def test_a_stretched_linkage_comes_to_rest_with_its_loop_closed():
    m, _ = LINKAGES["connect"]
    qposes, qvels = closed_loop(m, m.qpos0, 400, "tip", "site", [1, 2, 0], max_velocity=2)
    assert max(equality_gaps(m, qpos).max() for qpos in qposes[::4]) < 1e-3
    assert equality_gaps(m, qposes[-1]).max() < 1e-6
    assert np.abs(qvels[-1]).max() < 1e-3
    assert tip(m, qposes[-1])[1] > 0.7


@pytest.mark.thorough
def test_a_joint_returns_to_its_range_and_stays_there():
    m = planar(3, ranges=["-170 170", "0 100", "-20 20"])
    start = np.array([0, -0.2, 0])
    qposes, qvels = closed_loop(m, start, 100, "tip", "site", [0.8, -0.5, 0], max_velocity=1)
    assert_close(qvels[:19, 1], np.ones(19))
    assert reference.compute_limit_distances(m, qposes[20]).min() >= -1e-12
    assert_close(qposes[-1, 1:], [0, -np.radians(20)])


@pytest.mark.thorough
def test_a_small_step_is_the_pseudo_inverse_and_has_derivatives():
    m = planar(3)
    here = tip(m, BENT)

    def velocity(x):
        return mxu.solve_differential_ik(
            m, BENT, "tip", "site", here + x[:3], dt=x[3], gain=0.5, max_velocity=[9, np.inf, x[4]]
        )

    both = jax.jit(lambda x: (velocity(x), jax.jacrev(velocity)(x)))
    inverse = np.linalg.pinv(reference.compute_frame_jacobian(m, BENT, "tip", "site").jacp)
    qvel, jacobian = both(np.array([1e-7, -2e-7, 0, 1e-7, 99]))
    assert_close(qvel, 0.5 * inverse @ [1, -2, 0], 1e-4)
    assert np.isfinite(both(np.array([0, 0, 0, DT, 1]))[1]).all()

    x = np.array([-0.05, 0.02, 0, 0.1, 0.1])
    qvel, jacobian = both(x)
    assert_close(qvel[2], 0.1)
    assert_close(jacobian, differences(lambda x: both(x)[0], x, 1e-5), 1e-6)


@pytest.mark.thorough
def test_g1_shifts_its_weight_in_float32(robots_folder):
    m = mujoco.MjModel.from_xml_path(str(robots_folder / "g1/g1.xml"))
    feet = ["left_foot", "right_foot"]
    start = m.key_qpos[0]
    held = reference.compute_frame_pose(m, start, feet, "site")
    com = reference.compute_com(m, start, 1) + np.array([0, 0.08, -0.05])
    options = {"com": com, "com_weight": 0.1, "posture": start, "max_velocity": 1}
    with jax.enable_x64(False):
        qposes, qvels = closed_loop(m, start, 150, feet, "site", *held, **options)
    assert_close(reference.compute_com(m, qposes[-1], 1), com, 1e-3)
    assert np.abs(qvels[:, 6:]).max() < 1 + 1e-6
    for qpos in qposes[::5]:
        assert_close(reference.compute_frame_pose(m, qpos, feet, "site").pos, held.pos, 2e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dt": 0}, "dt must be positive"),
        ({"dt": 1, "gain": 2}, "gain must be from 0 to 1"),
        ({"dt": 1, "max_velocity": -1}, "max_velocity must be zero or more"),
        ({"dt": 1, "max_velocity": [1, 1]}, "max_velocity has shape"),
    ],
)
def test_bad_input_raises(options, message):
    with pytest.raises(ValueError, match=message):
        mxu.solve_differential_ik(POST, BENT, "tip", "site", np.zeros(3), **options)
