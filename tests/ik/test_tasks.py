"""Inverse kinematics with equalities, obstacles and further targets, judged by the C engine."""

import copy

import jax
import mujoco
import numpy as np
import pytest

import mjxutils as mxu
from mjxutils import reference
from mjxutils.reference.kinematics_from_qpos import posed_data
from tests.ik.robots import AROUND, BENT, LINKAGES, POST, equality_gaps, planar, tip
from tests.mjcf.files import spec_of
from tests.oracles import assert_close, differences
from tests.tiers import in_tiers


def solution_and_jacobian(solve):
    """For a function from a vector to an `IKResult`."""

    def with_result(x):
        result = solve(x)
        return result.qpos, result

    return jax.jit(lambda x: jax.jacrev(with_result, has_aux=True)(x)[::-1])


@pytest.mark.parametrize("name", in_tiers(list(LINKAGES), thorough=2))
def test_equalities_are_held_and_enter_the_derivative(name):
    m, target = LINKAGES[name]
    start = np.full(m.nq, 0.1)
    solve = solution_and_jacobian(
        lambda x: mxu.solve_ik(m, start, "tip", "site", x, posture=start, iterations=200)
    )
    result, jacobian = solve(np.array(target))
    assert result.success
    assert_close(tip(m, result.qpos), target, 1e-4)
    assert equality_gaps(m, result.qpos).max() < 1e-4
    in_plane = differences(lambda x: solve(np.r_[x, 0])[0].qpos, target[:2], 1e-4)
    assert_close(jacobian[:, :2], in_plane, 1e-4)

    theirs = reference.solve_ik(m, start, "tip", "site", target)
    assert theirs.success
    assert equality_gaps(m, theirs.qpos).max() < 1e-4
    loose = reference.solve_ik(m, start, "tip", "site", target, equalities=False)
    assert equality_gaps(m, loose.qpos).max() > 1e-2

    # The equalities come before a target that is out of reach.
    result, _ = solve(np.array([1.5, 0.5, 0]))
    assert not result.success
    assert equality_gaps(m, result.qpos).max() < 3e-3


@pytest.mark.thorough
def test_a_weld_to_a_mocap_body_is_held_only_by_name(lib):
    m = planar(
        3,
        '<equality><weld name="handle" body1="mocap" body2="link2"/></equality>',
        '<body name="mocap" mocap="true" pos=".9 0 0"/>',
    )
    problem = m, BENT, "tip", "site", [0.9, 0.4, 0]
    assert lib.solve_ik(*problem, restarts=0).success
    assert not lib.solve_ik(*problem, restarts=0, equalities="handle").success


def test_a_tendon_that_wraps_warns():
    m = planar(
        3,
        """<tendon><spatial name="cord"><site site="post"/><geom geom="ball0"/><site site="tip"/>
        </spatial></tendon><equality><tendon name="taut" tendon1="cord"/></equality>""",
        '<site name="post"/>',
    )
    with pytest.warns(mxu.MjxutilsWarning, match="cannot hold equality 'taut'"):
        jax.eval_shape(lambda: mxu.solve_ik(m, BENT, "tip", "site", [0.9, 0.4, 0]))


@pytest.mark.thorough
def test_cassies_loops_close(robots_folder):
    m = mujoco.MjModel.from_xml_path(str(robots_folder / "cassie/cassie.xml"))
    bodies = ["cassie-pelvis", "left-foot"]
    pos, quat = reference.compute_frame_pose(m, m.key_qpos[0], bodies, "body")
    targets = np.tile(pos, (32, 1, 1))
    targets[:, 1] += np.random.default_rng(0).uniform([-0.2, -0.05, 0], [0.2, 0.1, 0.2], (32, 3))
    with jax.enable_x64(False):
        result = mxu.solve_ik(
            m, m.key_qpos[0], bodies, "body", targets, quat, orientation_weight=[1, 0]
        )
    assert result.success.all()
    for qpos, target in zip(result.qpos, targets, strict=True):
        assert np.linalg.norm(equality_gaps(m, qpos).reshape(4, 3), axis=1).max() < 1.01e-4
        assert_close(reference.compute_frame_pose(m, qpos, bodies, "body").pos, target, 1.01e-4)


@pytest.mark.thorough
def test_g1_shifts_its_center_of_mass_with_both_feet_held(robots_folder):
    m = mujoco.MjModel.from_xml_path(str(robots_folder / "g1/g1.xml"))
    feet = ["left_foot", "right_foot"]
    start = m.key_qpos[0]
    held = reference.compute_frame_pose(m, start, feet, "site")
    com = reference.compute_com(m, start, 1) + np.array([0.02, 0.08, -0.1])
    result = mxu.solve_ik(m, start, feet, "site", *held, com=com, posture=start)
    assert result.success
    assert_close(reference.compute_frame_pose(m, result.qpos, feet, "site"), held, 1e-4)
    assert_close(reference.compute_com(m, result.qpos, 1), com, 1e-4)


@pytest.mark.parametrize("lib", in_tiers({"jax": mxu, "reference": reference}, thorough=1))
def test_a_relative_target_an_axis_and_the_center_of_mass_together(lib, zoo):
    m, d = zoo.mj_model, zoo.mj_data
    goal = mxu.reference.integrate_pos(m, m.qpos0, np.linspace(-0.2, 0.3, m.nv), 1)
    d = posed_data(m, qpos=goal)
    relative = reference.get_relative_pose(m, d, "hand", "body", "eye", "camera")
    grip = reference.get_relative_pose(m, d, "tail", "body", "grip", "site")
    axis = np.array([0, 3.0, 4])
    result = lib.solve_ik(
        m,
        m.qpos0,
        ["tail", "hand"],
        "body",
        [grip.pos, relative.pos],
        position_weight=[1, 0],
        direction=[reference.rotations.rotate(axis, grip.quat), [0, 0, -2]],
        axis=axis,
        relative_to=["grip", None],
        relative_type="site",
        com=[1, 2, 99],
        com_weight=[1, 1, 0],
    )
    assert result.success
    d = posed_data(m, qpos=result.qpos)
    reached = reference.get_relative_pose(m, d, "tail", "body", "grip", "site")
    assert_close(reached.pos, grip.pos, 1e-4)
    assert_close(*(reference.rotations.rotate(axis, x.quat) for x in (reached, grip)), 1e-3)
    assert_close(d.body("hand").xmat.reshape(3, 3) @ axis / 5, [0, 0, -1], 1e-3)
    assert_close(d.body("base").subtree_com[:2], [1, 2], 1e-4)


@pytest.mark.thorough
def test_an_axis_that_points_the_opposite_way_is_turned_around():
    m = spec_of('<body><joint type="ball"/><geom size="1"/><site name="tip"/></body>').compile()
    result = mxu.solve_ik(m, m.qpos0, "tip", "site", direction=[0, 0, -1], restarts=0)
    assert_close(posed_data(m, qpos=result.qpos).site_xmat[0, 8], -1, 1e-6)


@pytest.mark.thorough
def test_an_obstacle_is_avoided_and_enters_the_derivative():
    pairs = mxu.get_geom_pairs(POST, "post")
    solve = solution_and_jacobian(
        lambda x: mxu.solve_ik(
            POST,
            AROUND,
            "tip",
            "site",
            x[:2] @ np.eye(2, 3),
            avoid=pairs,
            clearance=x[2],
            posture=np.zeros(3),
            iterations=200,
        )
    )
    x = np.array([1.0, 0.3, 0.05])
    result, jacobian = solve(x)
    assert result.success
    assert_close(tip(POST, result.qpos), [1, 0.3, 0], 1e-4)
    # The posture presses the arm against the post.
    assert 0.05 <= reference.compute_geom_distances(POST, result.qpos, pairs).distance.min() < 0.051
    assert_close(jacobian, differences(lambda x: solve(x)[0].qpos, x, 1e-4), 1e-4)

    # This target can be reached, but only through the post.
    result, _ = solve(np.r_[POST.geom("post").pos[:2], 0.05])
    assert not result.success
    assert reference.compute_geom_distances(POST, result.qpos, pairs).distance.min() > 0.049


@pytest.mark.thorough
def test_a_loose_object_stays_as_an_obstacle_and_as_a_frame_of_reference(lib):
    m = planar(3, "", '<body pos="5 5 0"><freejoint/><geom name="post" size=".05"/></body>')
    start = np.array([0.6, 0.1, 0, 1, 0, 0, 0, 0.1, 0.1, 0.1])
    pairs = mxu.get_geom_pairs(m, "post")
    options = {"relative_to": "post", "relative_type": "geom", "posture": m.qpos0}
    result = lib.solve_ik(
        m, start, "tip", "site", [0.4, 0.1, 0], avoid=pairs, clearance=0.02, **options
    )
    assert result.success
    assert_close(result.qpos[:7], start[:7])
    assert_close(tip(m, result.qpos), [1, 0.2, 0], 1e-4)
    assert reference.compute_geom_distances(m, result.qpos, pairs).distance.min() >= 0.02


@pytest.mark.thorough
def test_a_wide_tolerance_does_not_widen_the_clearance(lib):
    m = planar(3, "", '<geom type="plane" size="1 1 1" pos="0 0 -.13"/>')
    options = {"avoid": mxu.get_geom_pairs(m, 0), "clearance": 0.07, "position_tolerance": 0.02}
    assert lib.solve_ik(m, BENT, None, "body", com=[0.6, 0.2, 0], **options).success


@pytest.mark.thorough
def test_the_limit_of_a_ball_joint_enters_the_derivative():
    m = spec_of(
        """<body><joint type="ball" range="0 60"/><geom size="1"/><site name="tip" pos="1 0 0"/>
        </body>"""
    ).compile()
    solve = solution_and_jacobian(
        lambda x: mxu.solve_ik(m, m.qpos0, "tip", "site", x, restarts=0, iterations=300)
    )
    target = np.array([0, 0.6, 0.8])
    result, jacobian = solve(target)
    assert_close(tip(m, result.qpos), [0.5, *(0.75**0.5 * target[1:])], 1e-3)
    assert np.abs(jacobian).max() > 0.1
    assert_close(jacobian, differences(lambda x: solve(x)[0].qpos, target, 1e-2), 1e-2)


def six_joint_arm(link):
    axes = ["0 0 1", "0 1 0", "0 1 0", "1 0 0", "0 1 0", "1 0 0"]
    links = [f'<body pos="{link} 0 {link / 4}"><joint axis="{x}"/><geom size="1"/>' for x in axes]
    return spec_of("".join(links) + f'<site name="tip" pos="{link / 2} 0 0"/>' + "</body>" * 6)


@pytest.mark.thorough
def test_a_tiny_arm_without_limits():
    m = six_joint_arm(0.002).compile()
    goals = np.random.default_rng(0).uniform(-2, 2, (64, 6))
    poses = [reference.compute_frame_pose(m, qpos, "tip", "site") for qpos in goals]
    pos, quat = map(np.array, zip(*poses, strict=True))
    start = np.array([20, -9, 1, 0, 1, 0.0])

    def solve(pos):
        return mxu.solve_ik(m, start, "tip", "site", pos, quat, position_tolerance=1e-6)

    with jax.enable_x64(False):
        along_x = np.tile(np.float32([1, 0, 0]), (64, 1))
        result, rates = jax.jit(lambda pos: jax.jvp(solve, (pos,), (along_x,)))(pos)
    assert result.success.mean() > 0.95
    assert np.abs(result.qpos - start).max() <= np.pi
    errors = []
    for qpos, rate in zip(result.qpos, rates.qpos, strict=True):
        jacobian = np.vstack(reference.compute_frame_jacobian(m, qpos, "tip", "site"))
        expected = np.linalg.inv(jacobian)[:, 0]
        errors.append(np.abs(rate - expected).max() / np.abs(expected).max())
    assert np.median(errors) < 1e-3


def test_a_changed_equality_is_seen_outside_jit():
    m, target = LINKAGES["joint"]
    m = copy.copy(m)
    for ratio in (1, 0.8):
        m.eq_data[0, 1] = ratio
        result = mxu.solve_ik(m, BENT, "tip", "site", target, restarts=0)
        assert equality_gaps(m, result.qpos).max() < 1e-3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clearance": 0.1}, "no effect without avoid"),
        ({"avoid": [["ball1", "post"]], "clearance": [1, 2]}, "clearance has shape"),
        ({"avoid": [["ball0", "post"]], "joints": "j2"}, "changes the distance of any pair"),
        ({"avoid": []}, "avoid is empty"),
        ({"com_body": "link0"}, "no effect without com"),
        ({"com": [0, 0]}, r"com has shape \(2,\)"),
        ({"direction": [0, 0, 0]}, "direction is zero"),
        ({"direction": [0, 0, 1], "axis": [1, 0]}, "axis has shape"),
        ({"relative_to": "tip"}, "no joint moves site 'tip'"),
        ({"relative_to": ["tip", None]}, "relative_to has shape"),
        ({"equalities": "loop"}, "no equality is named 'loop'"),
    ],
)
def test_bad_input_raises(lib, options, message):
    with pytest.raises(ValueError, match=message):
        lib.solve_ik(POST, BENT, "tip", "site", np.zeros(3), **options)
