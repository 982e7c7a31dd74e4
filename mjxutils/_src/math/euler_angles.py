"""Euler angles in every sequence that MJCF's `eulerseq` allows."""

import functools
import math
import re

import jax
import jax.numpy as jnp

from mjxutils._src.math import vectors
from mjxutils._src.math.quaternions import read_quat, read_vec
from mjxutils._src.math.rotation_conversions import mat_to_quat, quat_to_mat
from mjxutils._src.math.vectors import Part, Quat
from mjxutils.types import Values


def _factors(seq: str) -> list[tuple[int, int]]:
    """The three turns from left to right in the product, as (place in `seq`, axis)."""
    if not isinstance(seq, str) or not re.fullmatch("[xyzXYZ]{3}", seq):
        raise ValueError(f"seq must be three letters out of 'xyzXYZ', not {seq!r}")
    factors: list[tuple[int, int]] = []
    for place, letter in enumerate(seq):
        # A turn about a moving axis multiplies on the right, one about a fixed axis on the left.
        factors.insert(place if letter.islower() else 0, (place, "xyz".index(letter.lower())))
    return factors


def _turn(axis: int, cos: Part, sin: Part) -> Quat:
    return (cos, *(sin if i == axis else 0.0 for i in range(3)))


def euler_to_quat(euler: Values, seq: str = "xyz") -> jax.Array:
    """The quaternion of three angles in radians. Matches `mju_euler2Quat`.

    As in MJCF, lower-case letters are axes that move with the frame and capitals are fixed
    axes. SciPy has it the other way round. URDF's roll, pitch and yaw are `"XYZ"`.
    """
    half = vectors.scale(0.5, read_vec(euler, "euler"))
    turns = (_turn(axis, jnp.cos(half[i]), jnp.sin(half[i])) for i, axis in _factors(seq))
    return vectors.stack(functools.reduce(vectors.multiply, turns))


def quat_to_euler(quat: Values, seq: str = "xyz") -> jax.Array:
    """The angles that `euler_to_quat` turns back into the same rotation.

    The outer angles are in [-π, π]. The middle one is in [-π/2, π/2], or in [0, π] where the
    outer axes are the same. At gimbal lock the last angle is zero, and no derivative exists.
    A sequence such as `"xxy"` cannot reach every rotation, and is refused.
    """
    places, (first, middle, last) = zip(*_factors(seq), strict=True)
    if middle in (first, last):
        raise ValueError(f"seq {seq!r} turns twice running about one axis, so it has no inverse")
    other = 3 - first - middle
    handedness = 1 if (middle - first) % 3 == 1 else -1

    unit = read_quat(quat)
    if last != first:
        # A quarter turn about the middle axis lays the last axis on the first.
        unit = vectors.multiply(unit, _turn(middle, math.sqrt(0.5), math.sqrt(0.5)))

    # For turns a, b, c these are cos(b/2) exp(i(a+c)/2) and sin(b/2) exp(i(a-c)/2).
    cos, half_sum, no_sum = _polar(unit[0], unit[1 + first])
    sin, half_gap, no_gap = _polar(unit[1 + middle], handedness * unit[1 + other])
    zeroed_side = 1 if places[2] == 2 else -1
    half_sum = jnp.where(no_sum, zeroed_side * half_gap, half_sum)
    half_gap = jnp.where(no_gap, zeroed_side * half_sum, half_gap)

    a, b, c = _wrap(half_sum + half_gap), 2 * jnp.arctan2(sin, cos), _wrap(half_sum - half_gap)
    if last != first:
        b, c = b - math.pi / 2, -handedness * c
    return vectors.stack(tuple((a, b, c)[places.index(place)] for place in range(3)))


def _polar(x: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The length and angle of a point, and whether it is too short to have an angle."""
    lost = x * x + y * y < (8 * float(jnp.finfo(x.dtype).eps)) ** 2
    x = jnp.where(lost, 1, x)
    return jnp.where(lost, 0, jnp.sqrt(x * x + y * y)), jnp.arctan2(y, x), lost


def _wrap(angle: jax.Array) -> jax.Array:
    return angle - 2 * math.pi * jnp.round(angle / (2 * math.pi))


def euler_to_mat(euler: Values, seq: str = "xyz") -> jax.Array:
    """The `(..., 3, 3)` rotation matrix of three angles; see `euler_to_quat`."""
    return quat_to_mat(euler_to_quat(euler, seq))


def mat_to_euler(mat: Values, seq: str = "xyz") -> jax.Array:
    """The three angles of a `(..., 3, 3)` rotation matrix; see `quat_to_euler`."""
    return quat_to_euler(mat_to_quat(mat), seq)
