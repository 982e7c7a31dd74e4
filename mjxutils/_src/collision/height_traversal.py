"""Finds the triangle of a height field that a ray passes through.

A pyramid holds the greatest height of each block of 1, 4, 16, ... cells. A ray skips a block that
it passes above, and otherwise descends into it: maximum mipmaps (Tevs, Ihrke and Seidel, 2008).
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision.ray_loop import until_all_done
from mjxutils._src.collision.ray_primitives import MISS, Span
from mjxutils._src.collision.ray_search import Ray
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.search import rows
from mjxutils._src.math.vectors import Vec
from mjxutils._src.validation import is_concrete
from mjxutils.types import Array

_FIRST_LEVEL = 3

# Negative levels mark the rays that are done.
_MISSED = -1
_HIT_BELOW_DIAGONAL = -2
_HIT_ABOVE_DIAGONAL = -3


class MaxPyramid(NamedTuple):
    """The greatest heights of blocks of cells. A block of level `k` is `2**k` cells wide.

    Attributes:
        elevations: The height of each vertex in meters, `(nrow, ncol)`.
        maxima: The levels one after the other, each row by row.
        firsts: Where each level starts in `maxima`.
    """

    elevations: Array
    maxima: Array
    firsts: Array

    @classmethod
    def of(cls, elevations: Array) -> "MaxPyramid":
        xp = np if is_concrete(elevations) else jnp
        cells = xp.maximum(elevations[:-1], elevations[1:])
        levels = [xp.maximum(cells[:, :-1], cells[:, 1:])]
        while levels[-1].size > 1:
            even = xp.pad(levels[-1], [(0, n % 2) for n in levels[-1].shape], mode="edge")
            pairs = xp.maximum(even[::2], even[1::2])
            levels.append(xp.maximum(pairs[:, ::2], pairs[:, 1::2]))
        firsts = np.cumsum([0, *(level.size for level in levels[:-1])], dtype=np.int32)
        return cls(elevations, xp.concatenate([level.ravel() for level in levels]), firsts)


class _Search(NamedTuple):
    """A ray, the `t` at which its search ends, and whether it started under the surface."""

    ray: Ray
    end: jax.Array
    starts_under: jax.Array


class _Position(NamedTuple):
    """How far a ray has come, the cell that it is over, and the level of the block to try next.

    The cell is kept in integers, so that rounding cannot hold a ray back at an edge.
    """

    t: jax.Array
    cell: Vec
    level: jax.Array


@jax.jit  # so that calls outside jit do not compile the loop again
def find_triangle(
    pyramid: MaxPyramid, ray: Ray, span: Span, starts_under: jax.Array
) -> tuple[jax.Array, Vec]:
    """Follows rays over a span, until each passes through the surface.

    A ray's x and y are in columns and rows, and its z is in meters.

    Returns:
        Whether each does, and the fractional column and row of a point within that triangle.
    """
    shape = starts_under.shape
    search, start = jax.tree.map(
        lambda x: jnp.broadcast_to(x, shape).ravel(),
        (_Search(ray, span.leave, starts_under), span.enter),
    )
    cell = tuple(
        jnp.clip(jnp.floor(x), 0, count - 2).astype(jnp.int32)
        for x, count in zip(search.ray.at(start), pyramid.elevations.shape[::-1], strict=False)
    )
    # The maxima are of no use from underneath, so those rays go cell by cell.
    level = jnp.where(search.starts_under, 0, min(_FIRST_LEVEL, len(pyramid.firsts) - 1))
    level = jnp.where(start <= search.end, level, _MISSED).astype(jnp.int32)
    advance = functools.partial(_advance, pyramid)
    end = until_all_done(advance, lambda _, x: x.level >= 0, search, _Position(start, cell, level))

    col, row, level = (x.reshape(shape) for x in (*end.cell, end.level))
    offset = jnp.where(level == _HIT_BELOW_DIAGONAL, 0.75, 0.25).astype(start.dtype)
    return level < _MISSED, (col.astype(start.dtype) + offset, row.astype(start.dtype) + 1 - offset)


def _advance(pyramid: MaxPyramid, search: _Search, position: _Position) -> _Position:
    """Skips the present block, descends into it, or tests the triangles of a single cell."""
    ray, end, starts_under = search
    t, cell, level = position
    counts = [n - 1 for n in pyramid.elevations.shape[::-1]]
    shift = jnp.maximum(level, 0)
    block = [i >> shift for i in cell]
    blocks_in_row = ((counts[0] - 1) >> shift) + 1
    index = rows(pyramid.firsts, shift) + block[1] * blocks_in_row + block[0]
    top = materialize(rows(pyramid.maxima, materialize(index)))

    is_forward = [speed >= 0 for speed in ray.direction[:2]]
    edges = [(i + x.astype(i.dtype)) << shift for i, x in zip(block, is_forward, strict=True)]
    t_edges = [
        _time_to(edge.astype(t.dtype) - origin, speed)
        for edge, origin, speed in zip(edges, *ray, strict=False)
    ]
    t_exit = materialize(jnp.minimum(jnp.minimum(*t_edges), end))
    is_above = ray.at(t)[2] > top
    is_clear = is_above & (ray.at(t_exit)[2] > top) & ~starts_under
    descends = ~is_clear & (level > 0)
    t_top = jnp.clip(_time_to(top - ray.origin[2], ray.direction[2]), t, t_exit)
    next_t = materialize(jnp.where(descends, jnp.where(is_above, t_top, t), t_exit))

    next_cell = []
    for i, edge, t_edge, x, forward in zip(
        cell, edges, t_edges, ray.at(next_t), is_forward, strict=False
    ):
        # The cell only ever moves forward, and leaves the block only through the nearer edge.
        guess = jnp.floor(x).astype(jnp.int32)
        within = jnp.where(forward, jnp.clip(guess, i, edge - 1), jnp.clip(guess, edge, i))
        beyond = jnp.where(forward, edge, edge - 1)
        next_cell.append(jnp.where(~descends & ~(t_edge > t_exit), beyond, within))
    is_on_grid = [(i >= 0) & (i < count) for i, count in zip(next_cell, counts, strict=True)]
    goes_on = descends | (is_on_grid[0] & is_on_grid[1] & (t_exit < end))

    ascent = is_clear & (level < len(pyramid.firsts) - 1)
    next_level = jnp.where(descends, level - 1, level + ascent.astype(level.dtype))
    outcome = _test_cell(pyramid.elevations, search, cell, Span(t, t_exit))
    is_hit = (level == 0) & ~is_clear & (outcome != _MISSED)
    next_level = jnp.where(is_hit, outcome, jnp.where(goes_on, next_level, _MISSED))
    next_level = materialize(jnp.where(level < 0, level, next_level))
    return _Position(next_t, vectors.select(next_level < 0, cell, tuple(next_cell)), next_level)


def _test_cell(elevations: Array, search: _Search, cell: Vec, span: Span) -> jax.Array:
    """Returns which of a cell's triangles the ray passes through within a span, or `_MISSED`."""
    ncol = elevations.shape[1]
    first = materialize(cell[1] * ncol + cell[0])
    at_00, at_10, at_01, at_11 = materialize(
        [rows(jnp.ravel(elevations), first + offset) for offset in (0, 1, ncol, ncol + 1)]
    )
    (x, y, z), direction = search.ray
    ray = Ray((x - cell[0].astype(x.dtype), y - cell[1].astype(x.dtype), z), direction)

    def has_crossed(t: jax.Array) -> jax.Array:
        x, y, z = ray.at(t)
        off_diagonal = jnp.where(x >= y, (at_10 - at_00) * (x - y), (at_01 - at_00) * (y - x))
        return (z <= at_00 + (at_11 - at_00) * jnp.minimum(x, y) + off_diagonal) != starts_under

    starts_under = search.starts_under
    t_diagonal = _time_to(ray.origin[1] - ray.origin[0], direction[0] - direction[1])
    t_diagonal = jnp.where(t_diagonal > span.enter, jnp.minimum(t_diagonal, span.leave), span.leave)
    is_first = has_crossed(t_diagonal)
    x, y, _ = ray.at((t_diagonal + jnp.where(is_first, span.enter, span.leave)) / 2)
    triangle = jnp.where(x >= y, _HIT_BELOW_DIAGONAL, _HIT_ABOVE_DIAGONAL)
    return jnp.where(is_first | has_crossed(span.leave), triangle, _MISSED).astype(jnp.int32)


def _time_to(distance: jax.Array, speed: jax.Array) -> jax.Array:
    return jnp.where(speed == 0, MISS, distance / speed)
