"""Colliders in closed form."""

import jax
import jax.numpy as jnp

from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import Vec


def contact_frame(normal: Vec) -> jax.Array:
    """Returns the frame that `mju_makeFrame` makes of a unit normal."""
    zero = jnp.zeros_like(normal[0])
    is_far_from_y = jnp.abs(normal[1]) < 0.5
    hint = vectors.select(is_far_from_y, (zero, zero + 1, zero), (zero, zero, zero + 1))
    tangent = vectors.normalize(vectors.sub(hint, vectors.scale(vectors.dot(hint, normal), normal)))
    return jnp.stack([vectors.stack(x) for x in (normal, tangent, vectors.cross(normal, tangent))])
