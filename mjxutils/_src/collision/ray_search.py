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

from mjxutils._src.collision.placed import Placed
from mjxutils._src.collision.ray_loop import RayLoop
from mjxutils._src.compat.shard_map import scan
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.vectors import Part, Vec
from mjxutils.types import PyTree

_BITS = 32
_GROUP_SIZE = 2 * _BITS  # the geoms of one loop, since the program grows with them
_ROUNDING_IN_EPSILONS = 16


class Ray(NamedTuple):
    """The points `origin + t * direction`."""

    origin: Vec
    direction: Vec

    def at(self, t: Part) -> Vec:
        return vectors.add(self.origin, vectors.scale(t, self.direction))

    def in_frame_of(self, geom: Placed) -> "Ray":
        return Ray(geom.local_point(self.origin), geom.to_local(self.direction))


class Nearest(NamedTuple):
    """The nearest hit so far.

    Attributes:
        distance: How far away it is. Nothing beyond this is searched.
        geom: The index of its geom among those that are searched, or -1.
        detail: What the visit said about it.
    """

    distance: jax.Array
    geom: jax.Array
    detail: PyTree


Visit = Callable[
    [PyTree, Ray, jax.Array, jax.Array, jax.Array], tuple[jax.Array, PyTree, jax.Array]
]
"""Tests a ray against one part of a geom, such as a node of a mesh's tree.

It takes the tables, the ray, the geom's index, the part, and the distance to beat. It returns the
distance to the part, a detail of the hit, and the next part. Part 1 is the first, and 0 is the end.
"""


class _State(NamedTuple):
    pending: list[jax.Array]  # a bit for each geom that is still to be visited
    part: jax.Array
    nearest: Nearest


def find_nearest(
    visit: Visit, tables: PyTree, ray: Ray, centers: Vec, radii: jax.Array, start: Nearest
) -> Nearest:
    """Returns the nearest hit that beats `start`. A geom with a negative radius is left out."""
    width = min(len(radii), _GROUP_SIZE)

    def advance(tables: PyTree, rays: tuple[Ray, jax.Array], state: _State) -> _State:
        ray, first = rays
        bit, others = _pop_lowest(state.pending)
        geom = materialize(first + jnp.maximum(bit, 0))
        outcome = visit(tables, ray, geom, state.part, state.nearest.distance)
        distance, detail, next_part = materialize(outcome)
        is_nearer = (bit >= 0) & (distance < state.nearest.distance)
        choose = functools.partial(jnp.where, is_nearer)
        nearest = jax.tree.map(choose, Nearest(distance, geom, detail), state.nearest)
        pending = vectors.select(next_part == 0, tuple(others), tuple(state.pending))
        return _State(list(pending), jnp.maximum(next_part, 1), nearest)

    def is_active(state: _State) -> jax.Array:
        return functools.reduce(jnp.bitwise_or, state.pending) != 0

    def search_group(nearest: Nearest, group: tuple[jax.Array, Vec, jax.Array]) -> tuple:
        first, centers, radii = group
        start = _State(_touched_balls(ray, centers, radii), jnp.int32(1), nearest)
        loop = RayLoop(advance, is_active, lambda _, state: state.nearest)
        return loop.run(tables, (ray, first), start), None

    def in_groups(values: jax.Array) -> jax.Array:
        return jnp.pad(values, (0, -len(radii) % width), constant_values=-1).reshape(-1, width)

    firsts = np.arange(0, len(radii), width, dtype=np.int32)
    groups = (firsts, *jax.tree.map(in_groups, (centers, radii)))
    return scan(search_group, start, groups, unroll=len(firsts) == 1)[0]


def _pop_lowest(words: list[jax.Array]) -> tuple[jax.Array, list[jax.Array]]:
    """Returns the index of the lowest bit that is set, or -1, and the words without that bit."""
    index = jnp.full_like(words[0], -1)
    others = []
    for i, word in enumerate(words):
        lowest = jnp.where(index < 0, word & -word, 0)
        index = jnp.where(lowest != 0, _BITS * (i + 1) - 1 - jax.lax.clz(lowest), index)
        others.append(word ^ lowest)
    return index, others


def _touched_balls(ray: Ray, centers: Vec, radii: jax.Array) -> list[jax.Array]:
    """Returns, for each ray, a bit for each ball that it touches.

    A ray touches a ball if the way to its center, projected on the ray, is as long as a tangent.
    For rays with one origin, that tangent is the same.
    """
    heading = materialize(vectors.normalize(ray.direction))
    shrink = 1 - _ROUNDING_IN_EPSILONS * float(jnp.finfo(radii.dtype).eps)

    def sight_line(center: Vec, radius: jax.Array) -> tuple[Vec, jax.Array]:
        offset = vectors.sub(center, ray.origin)
        tangent_squared = shrink * vectors.dot(offset, offset) - radius**2 / shrink
        needed = jnp.where(tangent_squared > 0, tangent_squared, -jnp.inf)
        return offset, jnp.where(radius < 0, jnp.inf, needed)

    has_one_origin = not any(map(jnp.ndim, ray.origin))
    balls = materialize(sight_line(centers, radii)) if has_one_origin else (centers, radii)
    words: list[jax.Array] = []
    for i in range(len(radii)):
        ball = jax.tree.map(lambda x, i=i: x[i], balls)
        offset, needed = ball if has_one_origin else sight_line(*ball)
        along = vectors.dot(offset, heading)
        bit = (along * jnp.abs(along) >= needed).astype(jnp.int32) << (i % _BITS)
        words.append(words.pop() | bit if i % _BITS else bit)
    return materialize(words)
