"""Contacts of cylinders with capsules, ellipsoids and cylinders, with finite derivatives.

MJX finds those contacts by gradient descent on the two shapes' signed distance functions. That of
a cylinder takes the square root of zero, inside the cylinder and on its axis. So the derivative of
the descent is NaN, in contact and even far from it.
"""

import jax
import jax.numpy as jnp

from mjxutils._src.compat import mjx_private
from mjxutils._src.compat.custom_jvp import custom_jvp
from mjxutils._src.compat.mjx_private import Contacts, Geom, SignedDistance
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import direction_and_length, stop_gradient, with_derivative_of
from mjxutils._src.step.colliders import contact_frame

# For MJX, a point that is nearer than this to the axis has no radial direction.
_ON_AXIS = 1e-8

_mjx_distance = mjx_private.signed_distance("cylinder")


def capsule_cylinder(capsule: Geom, cylinder: Geom) -> Contacts:
    """Returns two contacts, searched for from either end of the capsule."""
    to_end = capsule.size[1] * capsule.mat[:, 2]
    offsets = jnp.stack([-to_end, to_end])
    return _descend(mjx_private.signed_distance("capsule"), capsule, cylinder, offsets)


def ellipsoid_cylinder(ellipsoid: Geom, cylinder: Geom) -> Contacts:
    """Returns one contact, searched for from midway between the centers."""
    offsets = jnp.zeros((1, 3), cylinder.pos.dtype)
    return _descend(mjx_private.signed_distance("ellipsoid"), ellipsoid, cylinder, offsets)


def cylinder_cylinder(first: Geom, second: Geom) -> Contacts:
    """Returns four contacts, searched for from around the line between the centers."""
    direction = vectors.normalize(vectors.split(second.pos - first.pos))
    across = jnp.maximum(first.size[0], second.size[0]) * contact_frame(direction)[1:]
    return _descend(_cylinder_distance, first, second, jnp.concatenate([across, -across]))


def _descend(distance: SignedDistance, geom: Geom, cylinder: Geom, offsets: jax.Array) -> Contacts:
    """Returns a contact for each start, given as an offset from midway between the centers."""

    def from_offset(offset: jax.Array) -> Contacts:
        start = (geom.pos + cylinder.pos) / 2 + offset
        return mjx_private.contact_by_descent((distance, _cylinder_distance), geom, cylinder, start)

    return jax.vmap(from_offset)(offsets)


@custom_jvp
def _cylinder_distance(pos: jax.Array, size: jax.Array) -> jax.Array:
    """Returns MJX's signed distance from a point to a cylinder."""
    return _mjx_distance(pos, size)


@_cylinder_distance.defjvp
def _cylinder_distance_jvp(
    primals: tuple[jax.Array, jax.Array], tangents: tuple[jax.Array, jax.Array]
) -> tuple[jax.Array, jax.Array]:
    pos_tangent, size_tangent = tangents
    pos_gradient, size_gradient = jax.grad(_safe_distance, (0, 1))(*primals)
    # The descent must follow MJX's own gradient, so that it finds the same contacts. Only the
    # derivatives of that gradient are ours.
    # JAX traces this rule after the step has left its own setting of the precision.
    with jax.default_matmul_precision("highest"):
        mjx_gradient = jax.grad(_mjx_distance)(*stop_gradient(primals))
    pos_gradient = with_derivative_of(mjx_gradient, pos_gradient)
    tangent = jnp.sum(pos_gradient * pos_tangent + size_gradient * size_tangent)
    return _cylinder_distance(*primals), tangent


def _safe_distance(pos: jax.Array, size: jax.Array) -> jax.Array:
    """Returns the same signed distance, from norms whose derivatives are finite at zero."""
    radial = jnp.where(jnp.abs(pos[:2]).max() < _ON_AXIS, 0, pos[:2])
    _, radius = direction_and_length(radial)
    excess = jnp.stack([radius, jnp.abs(pos[2])]) - size[:2]  # beyond the side, and beyond an end
    _, outside = direction_and_length(jnp.where(excess > 0, excess, 0))
    return jnp.where(excess.max() < 0, excess[excess.argmax()], outside)
