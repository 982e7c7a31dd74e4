"""Euler angles in every sequence that MJCF's `eulerseq` allows."""

import functools
import math
import re

import jax
import jax.numpy as jnp

from mjxutils._src.math import vectors
from mjxutils._src.math.quaternions import read_quat, read_vec
from mjxutils._src.math.rotation_conversions import mat_to_quat, quat_to_mat
from mjxutils._src.math.vectors import Quat
from mjxutils.types import Values


def euler_to_quat(euler: Values, seq: str = "xyz") -> jax.Array:
    """Returns the quaternion of Euler angles. Matches `mju_euler2Quat`.

    Args:
        euler: The three angles in the order of `seq`, `(..., 3)`, in radians.
        seq: The three axes. As in MJCF, lowercase letters are axes that move with the frame
            (intrinsic), and capitals are fixed axes (extrinsic). SciPy has the opposite convention.
            URDF's roll, pitch and yaw are `"XYZ"`.

    Returns:
        The unit quaternion, `(..., 4)`.

    Example:
        >>> quat = mxu.rotations.euler_to_quat([np.pi / 2, np.pi / 2, 0])
        >>> np.array(quat).round(3).tolist()
        [0.5, 0.5, 0.5, 0.5]
    """
    half_angles = vectors.scale(0.5, read_vec(euler, "euler"))
    factors = []
    for index, axis in _factor_order(seq):
        half_angle = half_angles[index]
        factors.append(_axis_rotation(axis, jnp.cos(half_angle), jnp.sin(half_angle)))
    return vectors.stack(functools.reduce(vectors.multiply, factors))


def quat_to_euler(quat: Values, seq: str = "xyz") -> jax.Array:
    """Returns the Euler angles of a quaternion, which `euler_to_quat` converts back.

    This is the direct method of Bernardes and Viollet (2022). At gimbal lock the last angle is
    zero, and no derivative exists.

    Args:
        quat: A quaternion of either sign, `(..., 4)`.
        seq: The three axes, as in `euler_to_quat`.

    Returns:
        The angles in the order of `seq`, `(..., 3)`, in radians. The outer ones are in [-π, π].
        The middle one is in [-π/2, π/2], or in [0, π] if the outer axes are the same.

    Raises:
        ValueError: If the sequence cannot reach every rotation, as `"xxy"` cannot.

    Example:
        >>> quat = mxu.rotations.euler_to_quat([0.25, 0.5, 1.0], "XYZ")
        >>> angles = mxu.rotations.quat_to_euler(quat, "XYZ")
        >>> np.array(angles).round(3).tolist()
        [0.25, 0.5, 1.0]
    """
    indices, (first, middle, last) = zip(*_factor_order(seq), strict=True)
    if middle in (first, last):
        raise ValueError(f"seq {seq!r} rotates twice in a row about one axis, so it has no inverse")
    other = 3 - first - middle
    handedness = 1 if (middle - first) % 3 == 1 else -1

    unit = read_quat(quat)
    is_tait_bryan = last != first
    if is_tait_bryan:
        # A quarter turn about the middle axis lays the last axis on the first, which gives a
        # sequence of proper Euler angles, such as "xyx".
        unit = vectors.multiply(unit, _axis_rotation(middle, math.sqrt(0.5), math.sqrt(0.5)))

    # For the angles a, b and c, the quaternion's entries form the two complex numbers
    # cos(b/2) exp(i (a + c)/2) and sin(b/2) exp(i (a - c)/2).
    cos, half_sum, sum_is_undefined = _to_polar(unit[0], unit[1 + first])
    sin, half_diff, diff_is_undefined = _to_polar(unit[1 + middle], handedness * unit[1 + other])
    # At gimbal lock one of them vanishes. Choose its phase to make the last angle of `seq` zero.
    sign = 1 if indices[2] == 2 else -1
    half_sum = jnp.where(sum_is_undefined, sign * half_diff, half_sum)
    half_diff = jnp.where(diff_is_undefined, sign * half_sum, half_diff)

    a = _wrap_to_pi(half_sum + half_diff)
    b = 2 * jnp.arctan2(sin, cos)
    c = _wrap_to_pi(half_sum - half_diff)
    if is_tait_bryan:
        b = b - math.pi / 2
        c = -handedness * c
    angles = dict(zip(indices, (a, b, c), strict=True))
    return vectors.stack((angles[0], angles[1], angles[2]))


def euler_to_mat(euler: Values, seq: str = "xyz") -> jax.Array:
    """Returns the rotation matrix of Euler angles.

    Args:
        euler: The three angles in the order of `seq`, `(..., 3)`, in radians.
        seq: The three axes, as in `euler_to_quat`.

    Returns:
        The matrix, `(..., 3, 3)`.

    Example:
        >>> mxu.rotations.euler_to_mat([0, 0, np.pi / 2]).round().astype(int).tolist()
        [[0, -1, 0], [1, 0, 0], [0, 0, 1]]
    """
    return quat_to_mat(euler_to_quat(euler, seq))


def mat_to_euler(mat: Values, seq: str = "xyz") -> jax.Array:
    """Returns the Euler angles of a rotation matrix.

    Args:
        mat: The rotation matrix, `(..., 3, 3)`.
        seq: The three axes, as in `euler_to_quat`.

    Returns:
        The angles, `(..., 3)`, in radians and in the ranges that `quat_to_euler` gives.

    Example:
        >>> mat = [[0, -1, 0], [1, 0, 0], [0, 0, 1]]
        >>> jnp.degrees(mxu.rotations.mat_to_euler(mat)).round().astype(int).tolist()
        [0, 0, 90]
    """
    return quat_to_euler(mat_to_quat(mat), seq)


def _factor_order(seq: str) -> list[tuple[int, int]]:
    """Returns the three rotations from left to right in their product, as (index in seq, axis)."""
    if not isinstance(seq, str) or not re.fullmatch("[xyzXYZ]{3}", seq):
        raise ValueError(f"seq must be three letters out of 'xyzXYZ', not {seq!r}")
    factors: list[tuple[int, int]] = []
    for index, letter in enumerate(seq):
        factor = (index, "xyz".index(letter.lower()))
        # A rotation about a moving axis multiplies on the right, and about a fixed one on the left.
        if letter.islower():
            factors.append(factor)
        else:
            factors.insert(0, factor)
    return factors


def _axis_rotation(axis: int, cos: jax.Array | float, sin: jax.Array | float) -> Quat:
    """Returns a rotation about x, y or z, from the cosine and sine of half its angle."""
    quat = [cos, 0.0, 0.0, 0.0]
    quat[1 + axis] = sin
    return tuple(quat)


def _to_polar(x: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Returns a point's radius and angle, and whether it is too near zero to have an angle."""
    is_zero = x * x + y * y < (8 * float(jnp.finfo(x.dtype).eps)) ** 2
    x = jnp.where(is_zero, 1, x)
    radius = jnp.where(is_zero, 0, jnp.sqrt(x * x + y * y))
    return radius, jnp.arctan2(y, x), is_zero


def _wrap_to_pi(angle: jax.Array) -> jax.Array:
    return angle - 2 * math.pi * jnp.round(angle / (2 * math.pi))
