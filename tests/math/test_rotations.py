import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from mjxutils import reference, rotations
from tests import models
from tests.oracles import assert_close, differences, second_differences
from tests.tiers import precisions

RANDOM = Rotation.random(50, rng=0)
AXIS = np.array([2, -3, 6]) / 7
# The identity, both sides of the switch from series to closed forms, and nearly a half turn.
ANGLES = [0, 1e-12, 1e-5, 0.199, 0.201, 1.0, np.pi - 0.02]
SEQUENCES = ["".join(letters) for letters in itertools.product("xyzXYZ", repeat=3)]


def wxyz(rotation):
    return rotation.as_quat(scalar_first=True)


def assert_same_rotation(quat, expected, tolerance=1e-9):
    sign = np.sign(np.sum(np.asarray(quat) * expected, axis=-1, keepdims=True))
    assert_close(sign * np.asarray(quat), expected, tolerance)


@pytest.mark.parametrize("library", [rotations, reference.rotations], ids=["jax", "reference"])
def test_agrees_with_scipy(library, tolerance):
    other = Rotation.random(50, rng=1)
    vec = np.random.default_rng(0).normal(size=(50, 3))
    quat = wxyz(RANDOM)
    rotvec = RANDOM.as_rotvec()
    assert_same_rotation(library.quat_mul(quat, wxyz(other)), wxyz(RANDOM * other), tolerance)
    assert_same_rotation(library.quat_inv(quat), wxyz(RANDOM.inv()), tolerance)
    assert_same_rotation(library.quat_exp(rotvec), quat, tolerance)
    assert_same_rotation(library.mat_to_quat(RANDOM.as_matrix()), quat, tolerance)
    assert_same_rotation(library.axis_angle_to_quat(rotvec, RANDOM.magnitude()), quat, tolerance)
    for scaled in (quat, -3 * quat):
        assert_close(library.rotate(vec, scaled), RANDOM.apply(vec), tolerance)
        assert_close(library.quat_log(scaled), rotvec, tolerance)
        assert_close(library.quat_to_mat(scaled), RANDOM.as_matrix(), tolerance)
        assert_close(library.heading(scaled), RANDOM.as_euler("ZYX")[:, 0], tolerance)
        axis, angle = library.quat_to_axis_angle(scaled)
        assert_close((axis * angle[:, None], angle), (rotvec, RANDOM.magnitude()), tolerance)


@pytest.mark.parametrize("sign", [1, -1])
def test_slerp_takes_the_short_way(sign):
    times = np.linspace(0, 1, 7)
    path = rotations.slerp(wxyz(RANDOM[0]), sign * wxyz(RANDOM[1]), times)
    assert_same_rotation(path, wxyz(Slerp([0, 1], RANDOM[:2])(times)))


def test_half_turns_and_every_branch_of_mat_to_quat(tolerance):
    turns = Rotation.from_rotvec(np.pi * np.array([*np.eye(3), AXIS, [0.6, 0.8, 0], [0, 0, 0]]))
    assert_same_rotation(rotations.mat_to_quat(turns.as_matrix()), wxyz(turns), tolerance)
    assert_same_rotation(
        rotations.quat_exp(rotations.quat_log(wxyz(turns))), wxyz(turns), tolerance
    )
    matrices = RANDOM.as_matrix()
    assert_close(
        rotations.mat_to_quat(matrices), reference.rotations.mat_to_quat(matrices), tolerance
    )


def has_inverse(seq):
    """Whether three angles span all rotations: the Jacobian of C's quaternion has full rank."""
    jacobian = differences(
        lambda angles: reference.rotations.euler_to_quat(angles, seq), [0.3, 0.5, 0.7]
    )
    return np.linalg.matrix_rank(jacobian, tol=1e-6) == 3


def test_every_euler_sequence(tolerance):
    angles = np.random.default_rng(0).uniform(-3, 3, (50, 3))
    quat = wxyz(RANDOM)
    for seq in SEQUENCES:
        assert_close(
            rotations.euler_to_quat(angles, seq),
            reference.rotations.euler_to_quat(angles, seq),
            tolerance,
        )
        if not has_inverse(seq):
            with pytest.raises(ValueError, match="no inverse"):
                rotations.quat_to_euler(quat, seq)
            continue
        found = rotations.quat_to_euler(quat, seq)
        assert_same_rotation(reference.rotations.euler_to_quat(found, seq), quat, tolerance)
        assert_close(found, reference.rotations.quat_to_euler(quat, seq), tolerance)


@pytest.mark.parametrize(
    ("seq", "middle"),
    [("xyz", np.pi / 2), ("zyx", -np.pi / 2), ("XYZ", np.pi / 2), ("zxz", 0), ("ZYZ", np.pi)],
)
def test_gimbal_lock(seq, middle, tolerance):
    nearness = np.array([0, 1e-14, 1e-10, 1e-7, 1e-4])
    quat = reference.rotations.euler_to_quat(
        [[0.4, middle + offset, -1.1] for offset in nearness], seq
    )
    found = rotations.quat_to_euler(quat, seq)
    assert_same_rotation(reference.rotations.euler_to_quat(found, seq), quat, tolerance)
    assert found[0, 2] == 0
    assert np.isfinite(jax.jacrev(lambda q: rotations.quat_to_euler(q, seq))(quat[0])).all()


@pytest.mark.parametrize(
    ("attribute", "values"),
    [
        ("xyaxes", [1, 2, 3, -1, 0.5, 0.2]),
        ("xyaxes", [-1, 0, 0, 0, -2, 0]),
        ("zaxis", [1, -2, 0.5]),
        ("zaxis", [1e-4, 0, -1]),
        ("zaxis", [0, 0, 2]),
        ("zaxis", [0, 0, -1]),
    ],
)
def test_axis_forms_agree_with_the_compiler(attribute, values, tolerance):
    text = " ".join(map(str, values))
    m = models.from_xml(f'<mujoco><worldbody><body {attribute}="{text}"/></worldbody></mujoco>')
    for library in (rotations, reference.rotations):
        assert_same_rotation(
            getattr(library, f"{attribute}_to_quat")(values), m.body_quat[1], tolerance
        )


def near(angle):
    return Rotation.from_rotvec(angle * AXIS)


SMOOTH = {
    "quat_exp": ("quat_exp", lambda angle: angle * AXIS),
    "quat_log": ("quat_log", lambda angle: wxyz(near(angle))),
    "quat_log, negated": ("quat_log", lambda angle: -wxyz(near(angle))),
    "quat_to_mat": ("quat_to_mat", lambda angle: wxyz(near(angle))),
    "quat_to_euler": ("quat_to_euler", lambda angle: wxyz(near(angle))),
    "euler_to_quat": ("euler_to_quat", lambda angle: near(angle).as_euler("XYZ")),
    "heading": ("heading", lambda angle: wxyz(near(angle))),
    "zaxis_to_quat": ("zaxis_to_quat", lambda angle: near(angle).apply([0, 0, 1])),
    "xyaxes_to_quat": ("xyaxes_to_quat", lambda angle: near(angle).as_matrix().T[:2].ravel()),
}


def assert_derivatives(ours, oracle, points, tolerance):
    orders = jax.jit(lambda x: (jax.jacfwd(ours)(x), jax.jacrev(ours)(x), jax.hessian(ours)(x)))
    for x in points:
        forward, reverse, second = orders(jnp.asarray(x, float))
        jacobian = differences(oracle, x)
        assert_close((forward, reverse), (jacobian, jacobian), tolerance)
        # Differences of differences are themselves good to about 1e-8.
        assert_close(second, second_differences(oracle, x), max(tolerance, 1e-7))


@pytest.mark.parametrize("case", SMOOTH)
@precisions("float64", thorough=1)
def test_first_and_second_derivatives(case, tolerance):
    name, point = SMOOTH[case]
    assert_derivatives(
        getattr(rotations, name), getattr(reference.rotations, name), map(point, ANGLES), tolerance
    )


@pytest.mark.parametrize(
    "through",
    [
        lambda lib, v: lib.slerp([1.0, 0, 0, 0], lib.quat_exp(v), 0.3),
        lambda lib, v: lib.mat_to_quat(lib.quat_to_mat(lib.quat_exp(v))),
        lambda lib, v: lib.axis_angle_to_quat(v + np.array([0, 0, 1.0]), v[0]),
    ],
    ids=["slerp", "mat_to_quat", "axis_angle_to_quat"],
)
@precisions("float64", quick=0, thorough=1)
def test_derivatives_of_compositions(through, tolerance):
    points = [angle * AXIS for angle in ANGLES]
    assert_derivatives(
        lambda v: through(rotations, v),
        lambda v: through(reference.rotations, v),
        points,
        tolerance,
    )


def test_log_keeps_its_derivative_up_to_a_half_turn(tolerance):
    round_trip = jax.jacrev(lambda v: rotations.quat_log(rotations.quat_exp(v)))
    assert_close(round_trip(jnp.asarray((np.pi - 1e-5) * AXIS)), np.eye(3), tolerance)


def test_zero_quaternion_is_the_identity():
    assert_close(rotations.normalize_quat(np.zeros(4)), [1, 0, 0, 0])
    assert_close(rotations.quat_to_axis_angle([1, 0, 0, 0]), ([1, 0, 0], 0))


def test_float32_stays_float32_beside_python_numbers():
    quat = jnp.asarray(wxyz(RANDOM[0]), jnp.float32)
    results = [
        *(getattr(rotations, name)(quat) for name in ("quat_log", "quat_to_euler", "heading")),
        rotations.slerp(quat, quat, 0.5),
        rotations.axis_angle_to_quat(quat[1:], 0.5),
        rotations.axis_angle_to_quat([0, 0, 1], quat[0]),
        rotations.rotate([1.0, 0, 0], quat),
        rotations.quat_mul([1, 0, 0, 0], quat),
        rotations.zaxis_to_quat(quat[1:]),
    ]
    assert [result.dtype for result in results] == [jnp.float32] * len(results)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rotations.quat_log([1, 0, 0]), r"quat has shape \(3,\), expected \(..., 4\)"),
        (lambda: rotations.mat_to_quat(np.zeros(9)), r"\(9,\), expected \(..., 3, 3\)"),
        (lambda: rotations.euler_to_quat([0, 0, 0], "rpy"), "three letters"),
        (lambda: rotations.zaxis_to_quat([0, 0, 0]), "zaxis is zero"),
        (lambda: rotations.axis_angle_to_quat([0, 0, 0], 1.0), "axis is zero"),
        (lambda: rotations.xyaxes_to_quat([1, 2, 3, 0.1, 0.2, 0.3]), "parallel"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        jax.jit(call)()
