"""Contacts of cylinders with round geoms, whose slopes in MJX are NaN.

MJX descends the gradient of each shape's signed distance. A cylinder's takes roots of zero, inside
it and on its axis, so the slope of that descent fails: in contact, and even far from it.
"""

from typing import Any

import jax
import jax.numpy as jnp
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.compat.custom_jvp import custom_jvp
from mjxutils._src.math.arrays import direction_and_length, stop_gradient, with_derivative_of

# Nearer than this to the axis, MJX takes no direction from it.
_ON_AXIS = 1e-8


def collision(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """`mjx.collision`."""
    return mjx_private.collision_with_cylinder(_distance)(m, d)


def _smooth_distance(pos: jax.Array, size: jax.Array) -> jax.Array:
    across = jnp.where(jnp.abs(pos[:2]).max() < _ON_AXIS, 0, pos[:2])
    beyond = jnp.stack([direction_and_length(across)[1], jnp.abs(pos[2])]) - size[:2]
    outside = direction_and_length(jnp.where(beyond > 0, beyond, 0))[1]
    return jnp.where(beyond.max() < 0, beyond[beyond.argmax()], outside)


@custom_jvp
def _distance(pos: jax.Array, size: jax.Array) -> jax.Array:
    return mjx_private.cylinder_distance(pos, size)


@_distance.defjvp
def _distance_jvp(primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    by_pos, by_size = jax.grad(_smooth_distance, (0, 1))(*primals)
    by_pos = with_derivative_of(
        jax.grad(mjx_private.cylinder_distance)(*stop_gradient(primals)), by_pos
    )
    return _distance(*primals), by_pos @ tangents[0] + by_size @ tangents[1]
