"""The shortest way to part two overlapping cores: the expanding polytope algorithm.

A polytope inside the Minkowski difference grows, each time beyond its face that is nearest to zero,
until that face is on the difference's surface (van den Bergen, 2001). The last axis of every array
has one entry for each pair. The polytope has a fixed number of slots for its vertices and faces.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision.gjk import ConvexPairs, Hulls
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize, matmul
from mjxutils._src.math.search import rows
from mjxutils._src.math.vectors import Part, Vec

# By the bits of a float: the most vertices, and the most faces that one new vertex may replace.
# A search that needs more ends with the best direction so far.
_CAPACITIES = {32: (48, 14), 64: (192, 32)}

# A vertex is beyond a face if it is farther than this many roundings of the pair's size.
_ROUNDINGS = 8

_CORNER_BITS = 8


class _Faces(NamedTuple):
    """Triangles, `(slots, pairs)`. An empty slot's offset is infinite."""

    corners: Part  # three indices of vertices in one integer, counterclockwise from outside
    normal: Vec
    offset: Part  # the distance of the plane from zero


class State(NamedTuple):
    vertices: Vec
    faces: _Faces
    vertex_count: jax.Array
    normal: Vec  # the best direction so far in which to move the second core
    depth: jax.Array  # the overlap along it
    is_active: jax.Array


def _capacities(vec: Vec) -> tuple[int, int]:
    return _CAPACITIES[jnp.finfo(vec[0].dtype).bits]


def start(pairs: ConvexPairs, hulls: Hulls, guess: Vec) -> State:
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
    count = jnp.full_like(depth, 3, jnp.int32)
    starts = jnp.stack([count - 3, count - 2])
    both_sides = _make_faces(vertices, starts, 1 - starts, count - 1, third, starts >= 0)
    faces = jax.tree.map(
        lambda x, empty: jnp.pad(x, ((0, 2 * max_vertices - 6), (0, 0)), constant_values=empty),
        both_sides,
        _Faces(0, (0, 0, 0), np.inf),
    )
    return State(vertices, faces, count, guess, depth, jnp.ones_like(depth, bool))


def expand(pairs: ConvexPairs, hulls: Hulls, search: State) -> State:
    faces = search.faces
    tolerance = _ROUNDINGS * jnp.finfo(faces.offset.dtype).eps * pairs.size
    lower_bound = materialize(faces.offset.min(axis=0))
    slots = np.arange(len(faces.offset), dtype=faces.offset.dtype)[:, None]
    nearest = jnp.where(faces.offset == lower_bound[None], slots, 0).max(axis=0, keepdims=True)
    nearest = materialize(nearest.astype(jnp.int32))
    normal = materialize(tuple(_take(x, nearest)[0] for x in faces.normal))
    vertex = pairs.support(normal, hulls).point
    depth = vectors.dot(normal, vertex)
    is_better = search.is_active & (depth < search.depth)
    best_normal = vectors.select(is_better, normal, search.normal)
    best_depth = jnp.where(is_better, depth, search.depth)

    heights = vectors.dot(faces.normal, tuple(x[None] for x in vertex)) - faces.offset
    is_seen = materialize(heights > tolerance[None] / 2)
    apex = search.vertex_count
    vertices = tuple(
        _put(x, apex[None], y[None]) for x, y in zip(search.vertices, vertex, strict=True)
    )
    faces, has_room = _replace_faces(faces, is_seen, vertices, apex, vertex)
    has_room &= apex + 1 < len(vertices[0])
    is_active = search.is_active & has_room & (best_depth - lower_bound > tolerance)
    return State(vertices, faces, apex + 1, best_normal, best_depth, is_active)


def _replace_faces(
    faces: _Faces, is_seen: jax.Array, vertices: Vec, apex: jax.Array, top: Vec
) -> tuple[_Faces, jax.Array]:
    """Removes the faces that a new vertex sees, and joins it to the rim of the hole.

    The rim has at most two edges more than there were faces, and each vertex brings two new slots.
    Also returns whether the faces were few enough.
    """
    _, max_removed = _capacities(vertices)
    slot_count = len(is_seen)
    removed = _first_marked(is_seen, max_removed + 1)
    has_room = removed[-1] == slot_count
    removed = removed[:-1]

    packed = _take(faces.corners, removed)
    a, b, c = ((packed >> _CORNER_BITS * i) % (1 << _CORNER_BITS) for i in range(3))
    starts, ends = jnp.concatenate([a, b, c]), jnp.concatenate([b, c, a])
    is_edge = jnp.tile(removed < slot_count, (3, 1))
    edges, opposites = materialize(
        (
            jnp.where(is_edge, starts + (ends << _CORNER_BITS), -1),
            jnp.where(is_edge, ends + (starts << _CORNER_BITS), -1),
        )
    )
    is_inner = materialize(functools.reduce(jnp.logical_or, (opposites == x[None] for x in edges)))
    rim = _first_marked(~is_inner, max_removed + 2)
    ends, starts = divmod(materialize(_take(edges, rim)), 1 << _CORNER_BITS)
    added = materialize(_make_faces(vertices, starts, ends, apex, top, rim < len(edges)))

    slots = jnp.concatenate([jnp.stack([2 * apex - 4, 2 * apex - 3]), removed])
    return jax.tree.map(lambda x, y: _put(x, slots, y), faces, added), has_room


def _make_faces(
    vertices: Vec, starts: jax.Array, ends: jax.Array, apex: jax.Array, top: Vec, is_used: jax.Array
) -> _Faces:
    top = tuple(x[None] for x in top)
    start, end = materialize([tuple(_take(x, at) for x in vertices) for at in (starts, ends)])
    normal = vectors.normalize(vectors.cross(vectors.sub(end, start), vectors.sub(top, start)))
    corners = starts + (ends << _CORNER_BITS) + (apex[None] << 2 * _CORNER_BITS)
    return _Faces(corners, normal, jnp.where(is_used, vectors.dot(normal, top), jnp.inf))


def _flat(array: jax.Array, slots: jax.Array) -> jax.Array:
    """Returns the indices in `array.ravel()` of some slots of each pair."""
    width = array.shape[1]
    return materialize(slots * width + np.arange(width, dtype=np.int32)[None])


def _take(array: jax.Array, slots: jax.Array) -> jax.Array:
    return rows(array.ravel(), _flat(array, slots))


def _put(array: jax.Array, slots: jax.Array, values: jax.Array) -> jax.Array:
    """Writes some slots of each pair. Those past the last are dropped."""
    flat = array.ravel().at[_flat(array, slots)]
    return flat.set(values, mode="drop", wrap_negative_indices=False).reshape(array.shape)


def _first_marked(mask: jax.Array, count: int) -> jax.Array:
    """Returns the first few slots that a mask marks for each pair, and then the number of slots."""
    ranks = matmul(np.tri(len(mask), dtype=np.float32), mask.astype(np.float32))
    wanted = np.arange(count, dtype=np.float32)[:, None]
    # A slot's index is the number of slots before it. XLA's own sums are slower along this axis.
    are_before = [(x[None] <= wanted).astype(jnp.int32) for x in materialize(ranks)]
    return materialize(functools.reduce(jnp.add, are_before))
