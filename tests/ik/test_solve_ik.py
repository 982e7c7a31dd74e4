import jax
import mujoco
import numpy as np
import pytest

import mjxutils as mxu
from mjxutils import reference
from tests.ik.robots import BENT, planar
from tests.mjcf.files import spec_of
from tests.oracles import assert_close, differences
from tests.tiers import in_tiers

TIP = '<site name="tip" pos=".3 0 0"/>'
RANGES = "-170 170", "0 100", "-120 120"
ARM = planar(3, ranges=RANGES)


def test_almost_all_reachable_poses_of_an_arm(robots_folder):
    m = mujoco.MjModel.from_xml_path(str(robots_folder / "iiwa14/iiwa14.xml"))
    low, high = m.jnt_range.T

    def poses(qposes):
        rows = [reference.compute_frame_pose(m, q, "attachment_site", "site") for q in qposes]
        return jax.tree.map(lambda *x: np.stack(x), *rows)

    targets = poses(np.random.default_rng(0).uniform(low, high, (512, 7)))
    with jax.enable_x64(False):
        result = jax.jit(lambda x: mxu.solve_ik(m, m.key_qpos[0], "attachment_site", "site", *x))(
            targets
        )
    qposes, error, success = jax.tree.map(np.asarray, result)
    assert qposes.dtype == np.float32
    assert success.mean() >= 0.99
    assert ((low - 1e-6 <= qposes) & (qposes <= high + 1e-6)).all()
    reached = poses(qposes)
    turns = reference.rotations.quat_mul(reached.quat, reference.rotations.quat_inv(targets.quat))
    position_error = np.linalg.norm(reached.pos - targets.pos, axis=1)
    orientation_error = np.linalg.norm(reference.rotations.quat_log(turns), axis=1)
    assert_close(error, (position_error, orientation_error), 1e-5)
    assert position_error[success].max() < 1.1e-4
    assert orientation_error[success].max() < 1.1e-3


@pytest.mark.thorough
def test_a_humanoid_reaches_with_both_feet_fixed(robots_folder):
    m = mujoco.MjModel.from_xml_path(str(robots_folder / "g1/g1.xml"))
    sites = ["left_foot", "right_foot", "right_palm"]
    start = m.key_qpos[0]
    pos, quat = reference.compute_frame_pose(m, start, sites, "site")
    pos[2] = 0.5, -0.1, 0.45
    options = {"orientation_weight": [1, 1, 0], "posture": start}
    result = jax.jit(lambda pos: mxu.solve_ik(m, start, sites, "site", pos, quat, **options))(pos)
    reached = reference.compute_frame_pose(m, result.qpos, sites, "site")
    assert result.success
    assert_close((reached.pos, reached.quat[:2]), (pos, quat[:2]), 1e-3)
    assert reference.compute_limit_distances(m, result.qpos).min() >= 0
    assert np.linalg.norm(result.qpos[:3] - start[:3]) > 0.05


@pytest.mark.thorough
def test_batches_equal_vmap_and_a_bad_target_harms_no_other():
    targets = np.random.default_rng(0).uniform(-1, 1, (130, 3)) * [1, 1, 0]
    targets[7] = np.nan

    def solve(pos):
        return mxu.solve_ik(ARM, BENT, "tip", "site", pos)

    batched = jax.jit(solve)(targets)
    mapped = jax.jit(jax.vmap(solve))(targets)
    np.testing.assert_equal(np.array(batched.success), mapped.success)
    assert 0.3 < batched.success.mean() < 0.8
    assert_close(batched.qpos, mapped.qpos, 1e-6)
    assert_close((batched.qpos[7], batched.success[7]), (BENT, False))


@pytest.mark.parametrize("lib", in_tiers({"jax": mxu, "reference": reference}))
def test_an_unreachable_target_gives_the_nearest_pose(lib):
    targets = [[0.3, 2, 0], [0.3, 0.95, 0], [0.9, 0, 0.1]]
    result = lib.solve_ik(ARM, BENT, "tip", "site", targets, restarts=3)
    assert not result.success.any()
    assert_close(result.error.position, [1.1, 0.05, 0.1], 1e-4)


@pytest.mark.thorough
def test_subsets_limits_and_weights(lib):
    target = reference.compute_frame_pose(ARM, [0.1, -0.5, 0.5], "tip", "site")
    problem = ARM, BENT, "tip", "site", *target
    assert_close(lib.solve_ik(*problem, joints="j1", limits=False).qpos, [0.1, -0.5, 0.5], 1e-3)
    blocked = lib.solve_ik(*problem, joints="j1", orientation_weight=0)
    assert_close(
        (blocked.qpos, blocked.success, blocked.error.orientation), ([0.1, 0, 0.5], 0, 0), 1e-6
    )


@pytest.mark.thorough
def test_a_ball_joint_within_and_beyond_its_limit(lib):
    m = spec_of(f'<body><joint type="ball" range="0 60"/><geom size="1"/>{TIP}</body>').compile()
    quat = reference.rotations.quat_exp(np.outer([0.5, 1.5], [0, 0.6, 0.8]))
    result = lib.solve_ik(m, m.qpos0, "tip", "site", quat=-2 * quat, restarts=1)
    assert result.success.tolist() == [True, False]
    assert_close(result.error.orientation, [0, 1.5 - np.pi / 3], 0.01)


@pytest.mark.parametrize(
    ("target", "posture", "expected"),
    [
        ([0.9, 0.4], [0.2, 0.8, 0.1], None),
        ([0.9, 0.4], [0.2, -0.5, 1], None),
        ([1.2, 0.9], BENT, [np.pi / 4, 0, 0]),
    ],
    ids=["posture", "at a limit", "unreachable"],
)
def test_derivatives(solution_and_jacobians, target, posture, expected):
    x = np.r_[target, posture]
    qpos, forward, reverse = solution_and_jacobians(x)
    if expected is None:
        problem = ARM, BENT, "tip", "site", [*target, 0]
        expected = reference.solve_ik(*problem, posture=posture, restarts=0).qpos
    assert_close(qpos, expected, 1e-3)
    jacobian = differences(lambda x: solution_and_jacobians(x)[0], x)
    assert_close((forward, reverse), (jacobian, jacobian), 1e-4)


@pytest.fixture(scope="module")
def solution_and_jacobians():
    def solve(x):
        pos = x[:2] @ np.eye(2, 3)
        return mxu.solve_ik(
            ARM, BENT, "tip", "site", pos, posture=x[2:], restarts=0, iterations=200
        ).qpos

    return jax.jit(lambda x: (solve(x), jax.jacfwd(solve)(x), jax.jacrev(solve)(x)))


@pytest.mark.thorough
def test_without_a_posture_the_derivative_is_the_pseudo_inverse():
    def solve(pos):
        qpos = mxu.solve_ik(ARM, BENT, "tip", "site", pos).qpos
        return qpos, qpos

    jacobian, qpos = jax.jit(jax.jacrev(solve, has_aux=True))(np.array([0.9, 0.4, 0]))
    assert_close(
        jacobian,
        np.linalg.pinv(reference.compute_frame_jacobian(ARM, qpos, "tip", "site").jacp),
        1e-6,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no target"),
        ({"pos": [1, 2]}, r"pos has shape \(2,\), expected \(3,\)"),
        ({"pos": np.zeros((2, 3)), "quat": np.ones((3, 4))}, "one size"),
        ({"pos": np.zeros(3), "joints": []}, "no joint among"),
        ({"pos": np.zeros(3), "position_weight": [1, 2]}, "position_weight has shape"),
    ],
)
def test_bad_input_raises(lib, options, message):
    with pytest.raises(ValueError, match=message):
        lib.solve_ik(ARM, BENT, "tip", "site", **options)


@pytest.mark.thorough
def test_a_fingers_derivatives_in_float32_by_its_target_and_by_a_fixed_joint():
    finger = planar(3, ranges=RANGES)
    finger.body_pos /= 10
    finger.site_pos /= 10
    pos = reference.compute_frame_pose(finger, BENT, "tip", "site").pos
    jacobian = reference.compute_frame_jacobian(finger, BENT, "tip", "site").jacp
    inverse = np.linalg.pinv(jacobian[:, 1:])

    def solve(*x):
        return mxu.solve_ik(
            finger, x[0], "tip", "site", x[1], joints=[1, 2], position_weight=0.1
        ).qpos

    with jax.enable_x64(False):
        by_start, by_target = jax.jit(jax.jacfwd(solve, (0, 1)))(BENT, pos)
    assert_close(
        (by_start[:, 0], by_target[1:]), (np.r_[1, -inverse @ jacobian[:, 0]], inverse), 1e-3
    )


@pytest.mark.thorough
def test_a_distant_target():
    gantry = spec_of(f'<body><joint type="slide"/><geom size="1"/>{TIP}</body>').compile()
    assert mxu.solve_ik(gantry, [0.0], "tip", "site", [0.3, 0, 50]).success
