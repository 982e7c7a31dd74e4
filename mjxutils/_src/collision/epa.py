"""The shortest way to part two overlapping cores: the expanding polytope algorithm.

A polytope inside the Minkowski difference grows, each time beyond its face that is nearest to zero,
until that face is on the difference's surface (van den Bergen, 2001). The last axis of every array
has one entry for each pair. The polytope has a fixed number of slots for its vertices and faces.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision.gjk import ConvexPairs, Hulls
from mjxutils._src.compat.shard_map import while_loop
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.vectors import Vec

# By the bits of a float: the most vertices, and the most faces that one new vertex may replace.
# A search that needs more ends with the best direction so far.
_CAPACITIES = {32: (48, 14), 64: (192, 32)}

# A vertex is beyond a face if it is farther than this many roundings of the pair's size.
_ROUNDINGS = 8

_CORNER_BITS = 8


class _Faces(NamedTuple):
    """Triangles, `(slots, pairs)`. An empty slot's offset is infinite."""

    corners: jax.Array  # three indices of vertices in one integer, counterclockwise from outside
    normal: Vec
    offset: jax.Array  # the distance of the plane from zero


class _Search(NamedTuple):
    vertices: Vec
    faces: _Faces
    vertex_count: jax.Array  # which is the same for all pairs
    normal: Vec  # the best direction so far
    depth: jax.Array  # the overlap along it
    is_active: jax.Array


def least_overlap(pairs: ConvexPairs, hulls: Hulls, guess: Vec) -> Vec:
    """Returns the direction in which the second core has to move least to clear the first."""
    max_vertices, _ = _capacities(guess)
    search = while_loop(
        lambda search: search.is_active.any() & (search.vertex_count < max_vertices),
        lambda search: _expand(pairs, hulls, search),
        _start(pairs, hulls, guess),
    )
    return search.normal


def _capacities(vec: Vec) -> tuple[int, int]:
    return _CAPACITIES[jnp.finfo(vec[0].dtype).bits]


def _start(pairs: ConvexPairs, hulls: Hulls, guess: Vec) -> _Search:
    """Starts from a triangle with two sides. It does not have to contain zero."""
    both_ways = jax.tree.map(lambda x: x[None], pairs)

    def extremes(direction: Vec) -> Vec:
        return both_ways.support(tuple(jnp.stack([x, -x]) for x in direction), hulls).point

    ends = extremes(guess)
    first, second = (tuple(x[i] for x in ends) for i in range(2))
    across = vectors.perpendicular(vectors.sub(second, first))
    sides = extremes(across)
    left, right = (tuple(x[i] for x in sides) for i in range(2))
    is_left_farther = vectors.dot(across, vectors.add(left, right)) > 2 * vectors.dot(across, first)
    third = vectors.select(is_left_farther, left, right)

    max_vertices, _ = _capacities(guess)
    vertices = tuple(
        jnp.pad(jnp.stack(corners), ((0, max_vertices - 3), (0, 0)))
        for corners in zip(first, second, third, strict=True)
    )
    depth = vectors.dot(guess, first)
    slots = jnp.broadcast_to(
        np.arange(2 * max_vertices - 4, dtype=np.int32)[:, None], (2 * max_vertices - 4, len(depth))
    )
    starts = slots % 2
    faces = _make_faces(vertices, starts, 1 - starts, jnp.int32(2), slots < 2)
    return _Search(vertices, faces, jnp.int32(3), guess, depth, jnp.ones_like(depth, bool))


def _expand(pairs: ConvexPairs, hulls: Hulls, search: _Search) -> _Search:
    faces = search.faces
    tolerance = _ROUNDINGS * jnp.finfo(faces.offset.dtype).eps * pairs.size
    lower_bound = materialize(faces.offset.min(axis=0))
    nearest = _first_marked(faces.offset == lower_bound[None], 1)
    normal = materialize(tuple(_take(x, nearest)[0] for x in faces.normal))
    vertex = pairs.support(normal, hulls).point
    depth = vectors.dot(normal, vertex)
    is_better = search.is_active & (depth < search.depth)
    best_normal = vectors.select(is_better, normal, search.normal)
    best_depth = jnp.where(is_better, depth, search.depth)

    heights = vectors.dot(faces.normal, tuple(x[None] for x in vertex)) - faces.offset
    is_seen = materialize(heights > tolerance[None] / 2)
    vertices = tuple(
        x.at[search.vertex_count].set(y) for x, y in zip(search.vertices, vertex, strict=True)
    )
    faces, has_room = _replace_faces(faces, is_seen, vertices, search.vertex_count)
    is_active = search.is_active & has_room & (best_depth - lower_bound > tolerance)
    return _Search(vertices, faces, search.vertex_count + 1, best_normal, best_depth, is_active)


def _replace_faces(
    faces: _Faces, is_seen: jax.Array, vertices: Vec, apex: jax.Array
) -> tuple[_Faces, jax.Array]:
    """Removes the faces that a new vertex sees, and joins it to the rim of the hole.

    The rim has at most two edges more than there were faces, and each vertex brings two new slots.
    Also returns whether the faces were few enough.
    """
    _, max_removed = _capacities(vertices)
    slot_count, pair_count = is_seen.shape
    removed = _first_marked(is_seen, max_removed + 1)
    has_room = removed[-1] == slot_count
    removed = removed[:-1]

    packed = _take(faces.corners, removed)
    a, b, c = ((packed >> _CORNER_BITS * i) % (1 << _CORNER_BITS) for i in range(3))
    starts, ends = jnp.concatenate([a, b, c]), jnp.concatenate([b, c, a])
    is_edge = jnp.tile(removed < slot_count, (3, 1))
    edges, twins = materialize(
        (
            jnp.where(is_edge, starts + (ends << _CORNER_BITS), -1),
            jnp.where(is_edge, ends + (starts << _CORNER_BITS), -1),
        )
    )
    is_inner = materialize((edges[None] == twins[:, None]).any(axis=0))
    rim = _first_marked(~is_inner, max_removed + 2)
    ends, starts = divmod(materialize(_take(edges, rim)), 1 << _CORNER_BITS)
    added = materialize(_make_faces(vertices, starts, ends, apex, rim < len(edges)))

    fresh = jnp.broadcast_to(2 * apex - np.array([[4], [3]], np.int32), (2, pair_count))
    slots = jnp.concatenate([fresh, removed]), np.arange(pair_count, dtype=np.int32)[None]
    return jax.tree.map(lambda x, y: x.at[slots].set(y, mode="drop"), faces, added), has_room


def _make_faces(
    vertices: Vec, starts: jax.Array, ends: jax.Array, apex: jax.Array, is_used: jax.Array
) -> _Faces:
    top = tuple(x[apex][None] for x in vertices)
    start, end = materialize([tuple(_take(x, at) for x in vertices) for at in (starts, ends)])
    normal = vectors.normalize(vectors.cross(vectors.sub(end, start), vectors.sub(top, start)))
    corners = starts + (ends << _CORNER_BITS) + (apex << 2 * _CORNER_BITS)
    return _Faces(corners, normal, jnp.where(is_used, vectors.dot(normal, top), jnp.inf))


def _take(array: jax.Array, slots: jax.Array) -> jax.Array:
    return jnp.take_along_axis(array, slots, axis=0, mode="clip")


def _first_marked(mask: jax.Array, count: int) -> jax.Array:
    """Returns the first few slots that a mask marks for each pair, and then the number of slots."""
    slots = jnp.arange(len(mask), dtype=jnp.int32)[:, None]
    found = [jnp.full(mask.shape[1], -1, jnp.int32)]
    for _ in range(count):
        found.append(jnp.where(mask & (slots > found[-1][None]), slots, len(mask)).min(axis=0))
    return materialize(jnp.stack(found[1:]))
