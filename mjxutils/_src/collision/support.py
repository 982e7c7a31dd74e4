"""Support functions: the point of a convex shape that lies farthest in a direction.

Points and directions are in the shape's frame, and `size` is its `geom_size`.
"""

from collections.abc import Callable

import jax.numpy as jnp
import numpy as np

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import to_rank
from mjxutils._src.math.vectors import Part, Vec


def sphere(direction: Vec, size: Vec) -> Vec:
    return vectors.scale(size[0], vectors.normalize(direction))


def capsule(direction: Vec, size: Vec) -> Vec:
    x, y, z = sphere(direction, size)
    return x, y, z + _end(direction[2], size[1])


def ellipsoid(direction: Vec, size: Vec) -> Vec:
    on_unit_sphere = vectors.normalize(tuple(x * r for x, r in zip(direction, size, strict=True)))
    return tuple(x * r for x, r in zip(on_unit_sphere, size, strict=True))


def cylinder(direction: Vec, size: Vec) -> Vec:
    return *sphere(direction[:2], size), _end(direction[2], size[1])


def box(direction: Vec, size: Vec) -> Vec:
    return tuple(map(_end, direction, size))


def convex_hull(direction: Vec, vertices: np.ndarray) -> Vec:
    """Returns the farthest of some vertices, `(n, 3)`."""
    reach = sum(
        x[..., None] * to_rank(y, x.ndim + 1) for x, y in zip(direction, vertices.T, strict=True)
    )
    return vectors.split(jnp.asarray(vertices)[jnp.argmax(reach, axis=-1)])


SUPPORTS: dict[str, Callable[[Vec, Vec], Vec]] = {
    "sphere": sphere,
    "capsule": capsule,
    "ellipsoid": ellipsoid,
    "cylinder": cylinder,
    "box": box,
}
"""The function for each primitive, by its name in MJCF."""


def _end(direction: Part, half_length: Part) -> Part:
    return jnp.where(direction < 0, -half_length, half_length)
