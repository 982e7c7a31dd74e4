import functools

import jax
import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

import mjxutils as mxu
from mjxutils import reference
from mjxutils.cli.robots import draw_states
from tests import models
from tests.oracles import assert_close, differences
from tests.tiers import precisions

XS = np.array([0, 0.5, 2, 3, 3.25])
X = np.concatenate([XS, [-1, 0.2, 1.1, 2.5, 3.1, 9]])
BALL = models.from_xml(
    '<mujoco><worldbody><body><joint type="ball"/><geom size="1"/></body></worldbody></mujoco>'
)
cubic_on_a_ball = jax.jit(functools.partial(mxu.interpolate_qpos, BALL, method="cubic"))


@precisions("float64", thorough=1)
@pytest.mark.parametrize("method", ["linear", "cubic"])
def test_against_c(zoo, method, tolerance):
    def motion(lib, m, *args):
        return [lib.interpolate_qpos(m, *args, method=method, derivative=i) for i in range(3)]

    args = X, XS, draw_states(zoo.mj_model, 5)[0]
    found = jax.jit(functools.partial(motion, mxu, zoo.m))(*args)
    assert_close(found, motion(reference, zoo.mj_model, *args), tolerance)


def test_linear_is_slerp_for_either_sign_and_any_length(lib):
    quats = np.random.default_rng(0).normal(size=(5, 4))
    expected = Slerp(XS, Rotation.from_quat(quats, scalar_first=True))(X.clip(0, XS[-1]))
    found = lib.interpolate_qpos(BALL, X, XS, quats)
    assert_close(reference.rotations.quat_to_mat(found), expected.as_matrix())
    assert_close(found[:5], reference.rotations.normalize_quat(quats))


def test_cubic_about_one_axis_is_the_scalar_spline(lib):
    angles = np.array([0, 2.5, 5, 4, 6.5])
    signs = np.array([[1], [-1], [-1], [1], [-1]])
    quats = signs * reference.rotations.axis_angle_to_quat([1, 2, 3], angles)
    found = lib.interpolate_qpos(BALL, X, XS, quats, method="cubic")
    expected = reference.rotations.axis_angle_to_quat(
        [1, 2, 3], reference.cubic_interpolation(X, XS, angles)
    )
    assert_close(reference.rotations.quat_to_mat(found), reference.rotations.quat_to_mat(expected))


def test_cubic_velocity_is_continuous_and_is_the_motions(zoo):
    m = zoo.mj_model
    qposes = draw_states(zoo.mj_model, 5)[0]

    def motion(x, derivative=0):
        return reference.interpolate_qpos(m, x, XS, qposes, method="cubic", derivative=derivative)

    secants = [
        reference.differentiate_pos(m, *qposes[i : i + 2], XS[i + 1] - XS[i]) for i in (1, 2)
    ]
    assert_close(motion([2 - 1e-12, 2], 1), np.array([np.mean(secants, axis=0)] * 2))
    qvel = differences(
        lambda t: reference.differentiate_pos(m, motion(1.1), motion(t[0]), 1), [1.1]
    )
    assert_close(motion(1.1, 1), qvel[:, 0])
    assert_close(motion(1.1, 2), differences(lambda t: motion(t[0], 1), [1.1])[:, 0])


@pytest.mark.thorough
def test_derivatives_at_rest():
    def motion(lib, z):
        return lib.interpolate_qpos(BALL, z[:2], z[2:5], z[5:].reshape(3, 4), method="cubic")

    start = np.array([0.3, 1.4, 0, 1, 2, *[1, 0, 0, 0] * 3])
    expected = differences(functools.partial(motion, reference), start)
    assert_close(jax.jit(jax.jacrev(functools.partial(motion, mxu)))(start), expected)


@pytest.mark.parametrize("xs", [[1], [1, 1], [0, 1, 1, 2], [0, 0, 1, 1]])
def test_single_and_repeated_knots(xs):
    args = np.arange(-1, 3, 0.5), xs, np.random.default_rng(0).normal(size=(len(xs), 4))
    expected = reference.interpolate_qpos(BALL, *args, method="cubic")
    assert_close(cubic_on_a_ball(*map(np.asarray, args)), expected)


def test_bad_input_raises(lib):
    with pytest.raises(ValueError, match=r"qposes has shape \(2, 3\), expected \(2, 4\)"):
        lib.interpolate_qpos(BALL, 0, [0, 1], np.ones((2, 3)))
    with pytest.raises(ValueError, match="'linear', 'cubic', not 'slerp'"):
        lib.interpolate_qpos(BALL, 0, [0, 1], np.ones((2, 4)), method="slerp")
    with pytest.raises(ValueError, match="2 for qacc, not 3"):
        lib.interpolate_qpos(BALL, 0, [0, 1], np.ones((2, 4)), derivative=3)
