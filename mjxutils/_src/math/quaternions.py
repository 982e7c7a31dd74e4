"""The algebra of rotations as quaternions."""

import math

import jax
import jax.numpy as jnp

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import as_floats, polynomial, with_trailing_shape
from mjxutils._src.math.vectors import Quat, Vec
from mjxutils.types import Values

# Below this squared argument exp and log use series, which have no singular derivative. It is
# large so that the closed forms' second derivatives lose few digits, even in float32; the
# series are long enough to be exact in float64 up to it.
_SERIES_BELOW = 1e-2
_COS_SERIES = tuple((-1) ** k / math.factorial(2 * k) for k in range(6))
_SINC_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(6))
_ATAN_RATIO_SERIES = tuple((-1) ** k / (2 * k + 1) for k in range(9))


def read_quat(quat: Values, name: str = "quat") -> Quat:
    """Checks a caller's quaternion and returns its normalised components."""
    return vectors.normalize(vectors.split(with_trailing_shape(name, quat, 4)))


def read_vec(vec: Values, name: str) -> Vec:
    """Checks a caller's 3-vector and returns its components."""
    return vectors.split(with_trailing_shape(name, vec, 3))


def normalize_quat(quat: Values) -> jax.Array:
    """Scales a quaternion to unit length; zero becomes the identity, as in `mju_normalize4`."""
    return vectors.stack(read_quat(quat))


def quat_mul(a: Values, b: Values) -> jax.Array:
    """The product `a b`: the rotation `b`, then `a`. Matches `mju_mulQuat`."""
    a, b = as_floats(a, b)
    a, b = with_trailing_shape("a", a, 4), with_trailing_shape("b", b, 4)
    return vectors.stack(vectors.multiply(vectors.split(a), vectors.split(b)))


def quat_inv(quat: Values) -> jax.Array:
    """The opposite rotation: the conjugate. Matches `mju_negQuat`."""
    return vectors.stack(vectors.conjugate(vectors.split(with_trailing_shape("quat", quat, 4))))


def rotate(vec: Values, quat: Values) -> jax.Array:
    """Rotates a vector. Matches `mju_rotVecQuat`.

    >>> mxu.rotations.rotate([1, 0, 0], [0, 0, 0, 1]).tolist()  # a half turn about z
    [-1.0, 0.0, 0.0]
    """
    vec, quat = as_floats(vec, quat)
    return vectors.stack(vectors.rotate(read_vec(vec, "vec"), read_quat(quat)))


def quat_exp(rotvec: Values) -> jax.Array:
    """The quaternion of a rotation vector: the axis times the angle in radians.

    Its derivatives are right at zero, where MJX's vanish:

    >>> jax.jacfwd(mxu.rotations.quat_exp)(jnp.zeros(3))[1].tolist()
    [0.5, 0.0, 0.0]
    """
    half = vectors.scale(0.5, read_vec(rotvec, "rotvec"))
    squared = vectors.dot(half, half)
    small = squared < _SERIES_BELOW
    # Each branch gets an input that is safe for it, or its NaN would leak into gradients.
    near, angle = jnp.where(small, squared, 0), jnp.sqrt(jnp.where(small, 1, squared))
    cos = jnp.where(small, polynomial(_COS_SERIES, near), jnp.cos(angle))
    sinc = jnp.where(small, polynomial(_SINC_SERIES, near), jnp.sin(angle) / angle)
    return vectors.stack((cos, *vectors.scale(sinc, half)))


def quat_log(quat: Values) -> jax.Array:
    """The rotation vector of a quaternion of either sign, at most π long.

    Matches `mju_quat2Vel` with `dt = 1`. It jumps at a half turn, where the short way round
    changes sides; its derivatives are right up to there, and at the identity.
    """
    unit = read_quat(quat)
    cos, *rest = vectors.scale(jnp.where(unit[0] < 0, -1, 1).astype(unit[0].dtype), unit)
    vector = tuple(rest)
    squared = vectors.dot(vector, vector)
    small = squared < _SERIES_BELOW * cos * cos
    near_cos, sin = jnp.where(small, cos, 1), jnp.sqrt(jnp.where(small, 1, squared))
    series = polynomial(_ATAN_RATIO_SERIES, squared / (near_cos * near_cos)) / near_cos
    ratio = jnp.where(small, series, jnp.arctan2(sin, cos) / sin)
    return vectors.stack(vectors.scale(2 * ratio, vector))


def slerp(a: Values, b: Values, t: Values) -> jax.Array:
    """Turns from `a` at `t = 0` to `b` at `t = 1`, at a constant rate and the short way.

    `t` broadcasts against the quaternions' leading axes, and extrapolates outside [0, 1].
    """
    a, b = as_floats(a, b)
    start, end = read_quat(a, "a"), read_quat(b, "b")
    rotvec = quat_log(vectors.stack(vectors.multiply(vectors.conjugate(start), end)))
    fraction = jnp.asarray(t, rotvec.dtype)
    return quat_mul(vectors.stack(start), quat_exp(fraction[..., None] * rotvec))
