"""Convex geoms by their support function: the point that lies farthest in a direction.

Each geom is a *core* that is grown by a radius. Only spheres and capsules have one, and their cores
are a point and a line segment. A core is a unit cube, cylinder or ball, or a mesh's hull, that is
scaled along its axes. So one formula serves all types, and a point of the unit shape keeps its
place on the geom when the geom's size changes.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision.hull_tree import HullTrees, build_trees
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.vectors import Part, Vec
from mjxutils._src.model.element_types import is_shape
from mjxutils._src.model.inputs import parameter
from mjxutils._src.validation import is_concrete
from mjxutils.types import Model

# The values of `Cores.kind`. For a mesh it is the root of its tree, which is not negative.
CUBE = -1
CYLINDER = -2
BALL = -3


class Cores(NamedTuple):
    """The cores of some geoms, each in its own frame."""

    kind: Part
    scale: Vec

    def unit_support(self, direction: Vec, hulls: HullTrees | None) -> Vec:
        """Returns the point of the unit shape that `point` turns into the farthest one."""
        stretched = vectors.product(self.scale, direction)
        corner = tuple(jnp.where(x < 0, -1, jnp.ones_like(x)) for x in stretched)
        unit = self.where_round(self.round_support(direction), corner)
        if hulls is None:
            return unit

        def with_meshes() -> Vec:
            vertex = hulls.farthest(jnp.maximum(self.kind, 0), direction)
            return vectors.select(self.kind >= 0, vertex, unit)

        if is_concrete(self.kind):
            return with_meshes()
        return jax.lax.cond((self.kind >= 0).any(), with_meshes, lambda: unit)

    def round_support(self, direction: Vec) -> Vec:
        """Returns `unit_support` for a ball, and its x and y for a cylinder."""
        x, y, z = vectors.product(self.scale, direction)
        along = x, y, jnp.where(self.kind == BALL, z, 0)
        square = vectors.dot(along, along)
        is_zero = square < jnp.finfo(square.dtype).tiny ** 0.5
        return vectors.scale(materialize(jax.lax.rsqrt(jnp.where(is_zero, 1, square))), along)

    def where_round(self, curved: Vec, flat: Vec) -> Vec:
        """Takes the coordinates in which the unit shape is curved from one vector."""
        xy = vectors.select(self.kind <= CYLINDER, curved[:2], flat[:2])
        return *xy, *vectors.select(self.kind == BALL, curved[2:], flat[2:])

    def point(self, unit: Vec) -> Vec:
        """Returns the point of the core that belongs to a point of the unit shape."""
        return vectors.product(self.scale, unit)


def read_cores(m: Model, geoms: np.ndarray, dtype: np.dtype) -> tuple[Cores, HullTrees | None]:
    """Returns the cores of some convex geoms, and the trees of their meshes if they have any."""
    types = m.geom_type[geoms]
    kind = np.select([is_shape(types, "cylinder"), is_shape(types, "ellipsoid")], [CYLINDER, BALL])
    kind = np.where(kind, kind, CUBE).astype(np.int32)

    x, y, z = vectors.split(parameter(m, "geom_size", dtype)[geoms])
    zero, one = np.zeros(geoms.shape, dtype), np.ones(geoms.shape, dtype)
    scales = {
        "sphere": (zero, zero, zero),
        "capsule": (zero, zero, y),
        "cylinder": (x, x, y),
        "mesh": (one, one, one),
    }
    scale: Vec = x, y, z
    for name, own in scales.items():
        scale = vectors.select(is_shape(types, name), own, scale)

    is_mesh = is_shape(types, "mesh")
    if not is_mesh.any():
        return Cores(kind, scale), None
    meshes, index = np.unique(m.geom_dataid[geoms[is_mesh]], return_inverse=True)
    hulls, roots = build_trees(m, meshes.tolist(), dtype)
    kind[is_mesh] = roots[index]
    return Cores(kind, scale), hulls


def read_radii(m: Model, geoms: np.ndarray, dtype: np.dtype) -> Part:
    """Returns the radius by which each geom's core is grown."""
    has_radius = is_shape(m.geom_type[geoms], "sphere capsule")
    return parameter(m, "geom_size", dtype)[geoms, 0] * has_radius.astype(dtype)
