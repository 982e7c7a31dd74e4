"""Quaternion algebra: products, the exponential and logarithm maps, and slerp."""

import math

import jax
import jax.numpy as jnp

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import align_batches, as_floats, polynomial, with_trailing_shape
from mjxutils._src.math.vectors import Quat, Vec
from mjxutils.types import Values

# Below this squared argument, `quat_exp` and `quat_log` use Taylor series, whose derivatives are
# not singular at zero. It is large so that the closed forms' second derivatives lose few digits,
# even in float32. The series are long enough to be exact in float64 up to it.
_SERIES_BELOW = 1e-2
# The coefficients of cos(x), sin(x) / x and atan(x) / x, as polynomials in x².
_COS_SERIES = tuple((-1) ** k / math.factorial(2 * k) for k in range(6))
_SINC_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(6))
_ATAN_RATIO_SERIES = tuple((-1) ** k / (2 * k + 1) for k in range(9))


def read_quat(quat: Values, name: str = "quat") -> Quat:
    """Checks a caller's quaternion and returns its normalized components."""
    return vectors.normalize(vectors.split(with_trailing_shape(name, quat, 4)))


def read_vec(vec: Values, name: str) -> Vec:
    """Checks a caller's 3-vector and returns its components."""
    return vectors.split(with_trailing_shape(name, vec, 3))


def normalize_quat(quat: Values) -> jax.Array:
    """Scales a quaternion to unit length. Matches `mju_normalize4`.

    Args:
        quat: A quaternion of any length, `(..., 4)`.

    Returns:
        The unit quaternion, `(..., 4)`. Zero becomes the identity.

    Example:
        >>> mxu.rotations.normalize_quat([[0, 0, 2, 0], [0, 0, 0, 0]]).round().tolist()
        [[0.0, 0.0, 1.0, 0.0], [1.0, 0.0, 0.0, 0.0]]
    """
    return vectors.stack(read_quat(quat))


def quat_mul(a: Values, b: Values) -> jax.Array:
    """Returns the Hamilton product `a b`: the rotation `b`, then `a`. Matches `mju_mulQuat`.

    Args:
        a: The left factor, `(..., 4)`. It is not normalized.
        b: The right factor, `(..., 4)`. It is not normalized.

    Returns:
        The product, `(..., 4)`.

    Example:
        >>> half_turn_x, half_turn_y = [0, 1, 0, 0], [0, 0, 1, 0]
        >>> mxu.rotations.quat_mul(half_turn_x, half_turn_y).tolist()
        [0.0, 0.0, 0.0, 1.0]
    """
    a, b = as_floats(a, b)
    left, right = align_batches(a=with_trailing_shape("a", a, 4), b=with_trailing_shape("b", b, 4))
    return vectors.stack(vectors.multiply(vectors.split(left), vectors.split(right)))


def quat_inv(quat: Values) -> jax.Array:
    """Returns the inverse rotation, which is the conjugate. Matches `mju_negQuat`.

    Args:
        quat: A quaternion, `(..., 4)`. It is not normalized.

    Returns:
        `(w, -x, -y, -z)`, `(..., 4)`.

    Example:
        >>> mxu.rotations.quat_inv([0.5, 0.5, 0.5, 0.5]).tolist()
        [0.5, -0.5, -0.5, -0.5]
    """
    components = vectors.split(with_trailing_shape("quat", quat, 4))
    return vectors.stack(vectors.conjugate(components))


def rotate(vec: Values, quat: Values) -> jax.Array:
    """Rotates a vector by a quaternion. Matches `mju_rotVecQuat`.

    If `quat` is a frame's orientation, this takes a vector from the frame's axes to the world's.

    Args:
        vec: The vector, `(..., 3)`.
        quat: The rotation, `(..., 4)`.

    Returns:
        The rotated vector, `(..., 3)`.

    Example:
        >>> half_turn_z = [0, 0, 0, 1]
        >>> mxu.rotations.rotate([1, 2, 3], half_turn_z).round().tolist()
        [-1.0, -2.0, 3.0]
    """
    vec, quat = as_floats(vec, quat)
    vec, quat = align_batches(
        vec=with_trailing_shape("vec", vec, 3), quat=with_trailing_shape("quat", quat, 4)
    )
    return vectors.stack(vectors.rotate(vectors.split(vec), read_quat(quat)))


def quat_exp(rotvec: Values) -> jax.Array:
    """Returns the quaternion of a rotation vector: the exponential map of SO(3).

    For a rotation by `θ` about the unit axis `u`, it is `(cos(θ/2), sin(θ/2) u)`. Its derivatives
    are right at zero, where MJX's vanish.

    Args:
        rotvec: The axis times the angle in radians, `(..., 3)`.

    Returns:
        The unit quaternion, `(..., 4)`.

    Example:
        >>> mxu.rotations.quat_exp([0, 0, np.pi / 2])
        Array([0.707..., 0. , 0. , 0.707...], dtype=float32)
        >>> jax.jacfwd(mxu.rotations.quat_exp)(jnp.zeros(3))[1].tolist()
        [0.5, 0.0, 0.0]
    """
    half_rotvec = vectors.scale(0.5, read_vec(rotvec, "rotvec"))
    squared = vectors.dot(half_rotvec, half_rotvec)
    is_small = squared < _SERIES_BELOW
    # Each branch gets an input that is safe for it, or its NaN would leak into gradients.
    small_squared = jnp.where(is_small, squared, 0)
    half_angle = jnp.sqrt(jnp.where(is_small, 1, squared))
    cos = jnp.where(is_small, polynomial(_COS_SERIES, small_squared), jnp.cos(half_angle))
    sinc = jnp.where(
        is_small, polynomial(_SINC_SERIES, small_squared), jnp.sin(half_angle) / half_angle
    )
    return vectors.stack((cos, *vectors.scale(sinc, half_rotvec)))


def quat_log(quat: Values) -> jax.Array:
    """Returns the rotation vector of a quaternion: the logarithm map of SO(3).

    It inverts `quat_exp`, and matches `mju_quat2Vel` with `dt = 1`. The result jumps at a half
    turn, where the shorter direction of rotation reverses. Its derivatives are right up to there,
    and at the identity.

    Args:
        quat: A quaternion of either sign, `(..., 4)`.

    Returns:
        The axis times the angle in radians, `(..., 3)`. Its length is at most π.

    Example:
        >>> mxu.rotations.quat_log([1, 0, 0, 1])
        Array([0. , 0. , 1.570...], dtype=float32)
    """
    unit = read_quat(quat)
    sign = jnp.where(unit[0] < 0, -1, 1).astype(unit[0].dtype)
    unit = vectors.scale(sign, unit)
    # Here `cos` and `sin` are those of half the angle.
    cos = unit[0]
    vector = unit[1:]
    sin_squared = vectors.dot(vector, vector)
    is_small = sin_squared < _SERIES_BELOW * cos * cos
    # Each branch gets an input that is safe for it, or its NaN would leak into gradients.
    safe_cos = jnp.where(is_small, cos, 1)
    safe_sin = jnp.sqrt(jnp.where(is_small, 1, sin_squared))
    series = polynomial(_ATAN_RATIO_SERIES, sin_squared / (safe_cos * safe_cos)) / safe_cos
    half_angle_over_sin = jnp.where(is_small, series, jnp.arctan2(safe_sin, cos) / safe_sin)
    return vectors.stack(vectors.scale(2 * half_angle_over_sin, vector))


def slerp(a: Values, b: Values, t: Values) -> jax.Array:
    """Interpolates between two orientations, at a constant rate and along the shorter arc.

    This is spherical linear interpolation (Shoemake, 1985), computed as `a exp(t log(a⁻¹ b))`.

    Args:
        a: The quaternion at `t = 0`, `(..., 4)`.
        b: The quaternion at `t = 1`, of either sign, `(..., 4)`.
        t: The fraction of the way, which broadcasts against the quaternions' leading axes. Values
            outside [0, 1] extrapolate.

    Returns:
        The unit quaternion, `(..., 4)`.

    Example:
        >>> halfway = mxu.rotations.slerp([1, 0, 0, 0], [1, 0, 0, 1], 0.5)
        >>> round(float(jnp.degrees(mxu.rotations.heading(halfway))))
        45
    """
    a, b = as_floats(a, b)
    a, b, fraction = align_batches(
        a=with_trailing_shape("a", a, 4),
        b=with_trailing_shape("b", b, 4),
        t=jnp.asarray(t, a.dtype)[..., None],
    )
    start = read_quat(a)
    end = read_quat(b)
    rotvec = quat_log(vectors.stack(vectors.multiply(vectors.conjugate(start), end)))
    return quat_mul(vectors.stack(start), quat_exp(fraction * rotvec))
