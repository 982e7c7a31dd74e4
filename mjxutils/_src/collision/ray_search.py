"""Finds the nearest of many geoms that rays hit. It has no derivatives.

A ray first meets every geom's bounding ball, which is cheap, and notes those that it touches as the
bits of an integer. Then it visits only those.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision.ray_loop import until_all_done
from mjxutils._src.compat.shard_map import scan
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.search import rows
from mjxutils._src.math.vectors import Part, Vec

_BITS = 32
_RADIUS_SLACK = 1.01  # for rounding


class Ray(NamedTuple):
    """The points `origin + t * direction`."""

    origin: Vec
    direction: Vec

    def at(self, t: Part) -> Vec:
        return vectors.add(self.origin, vectors.scale(t, self.direction))


class Frames(NamedTuple):
    """The positions and the three axes of geoms, in the world."""

    pos: Vec
    axes: tuple[Vec, ...]

    def take(self, indices: jax.Array) -> "Frames":
        return jax.tree.map(lambda x: rows(x, indices), self)

    def to_local(self, ray: Ray) -> Ray:
        vecs = vectors.sub(ray.origin, self.pos), ray.direction
        return Ray(*(tuple(vectors.dot(axis, vec) for axis in self.axes) for vec in vecs))

    def to_world(self, vec: Vec) -> Vec:
        """Rotates a vector, and does not move it."""
        return tuple(vectors.dot(row, vec) for row in zip(*self.axes, strict=True))


class Nearest(NamedTuple):
    """The nearest hit so far.

    Attributes:
        distance: How far away it is. Nothing beyond this is searched.
        geom: The index of its geom among those that are searched, or -1.
        part: The part of that geom.
    """

    distance: jax.Array
    geom: jax.Array
    part: jax.Array


Visit = Callable[[Ray, jax.Array, jax.Array, jax.Array], tuple[jax.Array, jax.Array]]
"""Tests a ray against one part of a geom, such as a node of a mesh's tree.

It takes the ray in the geom's frame, the geom's index, the part, and the distance to beat. It
returns the distance to the part, and the next part. Part 1 is the first, and 0 ends the visit.
"""


class _State(NamedTuple):
    pending: jax.Array  # a bit for each geom that is still to be visited
    part: jax.Array
    nearest: Nearest


def find_nearest(
    ray: Ray, frames: Frames, radii: jax.Array, limit: jax.Array, visit: Visit
) -> Nearest:
    """Returns the nearest hit within `limit`. A geom with a negative radius is left out."""
    count = len(radii)
    width = min(count, _BITS)

    def advance(first: jax.Array, ray: Ray, state: _State) -> _State:
        lowest_bit = state.pending & -state.pending
        geom = materialize(first + (_BITS - 1) - jax.lax.clz(lowest_bit))
        local = materialize(frames.take(geom).to_local(ray))
        distance, next_part = materialize(visit(local, geom, state.part, state.nearest.distance))
        is_nearer = (state.pending != 0) & (distance < state.nearest.distance)
        nearest = Nearest(*vectors.select(is_nearer, (distance, geom, state.part), state.nearest))
        pending = jnp.where(next_part == 0, state.pending ^ lowest_bit, state.pending)
        return _State(pending, jnp.maximum(next_part, 1), nearest)

    def search_group(nearest: Nearest, group: tuple[jax.Array, Vec, jax.Array]) -> tuple:
        first, centers, radii = group
        pending = _touched_balls(ray, centers, radii, nearest.distance)
        start = _State(pending, jnp.ones_like(pending), nearest)
        step = functools.partial(advance, first)
        return until_all_done(step, lambda _, x: x.pending != 0, ray, start).nearest, None

    def in_groups(values: jax.Array) -> jax.Array:
        return jnp.pad(values, (0, -count % width), constant_values=-1).reshape(-1, width)

    firsts = np.arange(0, count, width, dtype=np.int32)
    groups = (firsts, *jax.tree.map(in_groups, (frames.pos, radii)))
    nothing = jnp.full(limit.shape, -1, jnp.int32)
    return scan(search_group, Nearest(limit, nothing, nothing), groups)[0]


def _touched_balls(ray: Ray, centers: Vec, radii: jax.Array, limit: jax.Array) -> jax.Array:
    """Returns, for each ray, a bit for each ball that it touches before the distance `limit`."""
    inverse_length_squared = materialize(1 / vectors.dot(ray.direction, ray.direction))
    thresholds = jnp.where(radii < 0, -1, (_RADIUS_SLACK * radii) ** 2)
    bits = jnp.zeros(limit.shape, jnp.int32)
    for i in range(len(radii)):
        offset = vectors.sub(tuple(x[i] for x in centers), ray.origin)
        t = jnp.clip(vectors.dot(offset, ray.direction) * inverse_length_squared, 0, limit)
        miss = vectors.sub(offset, vectors.scale(t, ray.direction))
        bits |= (vectors.dot(miss, miss) <= thresholds[i]).astype(jnp.int32) << i
    return bits
