"""Collision detection, with finite derivatives for contacts of cylinders with round geoms.

MJX finds those contacts by gradient descent on the two shapes' signed distance functions. That of
a cylinder takes the square root of zero, inside the cylinder and on its axis. So the derivative of
the descent is NaN, in contact and even far from it.
"""

import jax
import jax.numpy as jnp
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.compat.custom_jvp import custom_jvp
from mjxutils._src.math.arrays import direction_and_length, stop_gradient, with_derivative_of

# For MJX, a point that is nearer than this to the axis has no radial direction.
_ON_AXIS = 1e-8


def collision(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Replaces `mjx.collision`."""
    return mjx_private.collision_with_cylinder(_cylinder_distance)(m, d)


@custom_jvp
def _cylinder_distance(pos: jax.Array, size: jax.Array) -> jax.Array:
    """Returns MJX's signed distance from a point to a cylinder."""
    return mjx_private.cylinder_distance(pos, size)


@_cylinder_distance.defjvp
def _cylinder_distance_jvp(
    primals: tuple[jax.Array, jax.Array], tangents: tuple[jax.Array, jax.Array]
) -> tuple[jax.Array, jax.Array]:
    pos_tangent, size_tangent = tangents
    pos_gradient, size_gradient = jax.grad(_safe_distance, (0, 1))(*primals)
    # The descent must follow MJX's own gradient, so that it finds the same contacts. Only the
    # derivatives of that gradient are ours.
    mjx_gradient = jax.grad(mjx_private.cylinder_distance)(*stop_gradient(primals))
    pos_gradient = with_derivative_of(mjx_gradient, pos_gradient)
    return _cylinder_distance(*primals), pos_gradient @ pos_tangent + size_gradient @ size_tangent


def _safe_distance(pos: jax.Array, size: jax.Array) -> jax.Array:
    """Returns the same signed distance, from norms whose derivatives are finite at zero."""
    radial = jnp.where(jnp.abs(pos[:2]).max() < _ON_AXIS, 0, pos[:2])
    _, radius = direction_and_length(radial)
    excess = jnp.stack([radius, jnp.abs(pos[2])]) - size[:2]  # beyond the side, and beyond an end
    _, outside = direction_and_length(jnp.where(excess > 0, excess, 0))
    return jnp.where(excess.max() < 0, excess[excess.argmax()], outside)
