"""Finds the triangle of a height field that a ray passes through.

A pyramid holds the greatest height of each block of 1, 4, 16, ... cells. A ray skips a block that
it passes above, and otherwise descends into it: maximum mipmaps (Tevs, Ihrke and Seidel, 2008).
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision.ray_loop import RayLoop, Table
from mjxutils._src.collision.ray_primitives import MISS
from mjxutils._src.collision.ray_search import Ray
from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.vectors import Vec
from mjxutils._src.validation import is_concrete
from mjxutils.types import Array

_FIRST_LEVEL = 5
_LEVELS_PER_DESCENT = 2
_SKIPS_PER_TEST = 4  # Most of a ray's way is skipped, and a test of triangles costs more.

# A ray is looked for this many roundings ahead, so that it is never held back at an edge.
_LOOKAHEAD_IN_EPSILONS = 8

# Negative levels mark the rays that are done.
_MISSED = -1
_HIT_BELOW_DIAGONAL = -2
_HIT_ABOVE_DIAGONAL = -3


def build_pyramid(elevations: Array) -> Array:
    """Returns the greatest height of each block, level after level and each row by row.

    A block of level `k` is `2**k` cells wide.
    """
    xp = np if is_concrete(elevations) else jnp
    cells = xp.maximum(elevations[:-1], elevations[1:])
    levels = [xp.maximum(cells[:, :-1], cells[:, 1:])]
    while levels[-1].size > 1:
        even = xp.pad(levels[-1], [(0, n % 2) for n in levels[-1].shape], mode="edge")
        pairs = xp.maximum(even[::2], even[1::2])
        levels.append(xp.maximum(pairs[:, ::2], pairs[:, 1::2]))
    return xp.concatenate([level.ravel() for level in levels])


class _Position(NamedTuple):
    """How far a ray has come, and the level of the block to try next."""

    t: jax.Array
    level: jax.Array


class _Search(NamedTuple):
    """A ray, and the `t` at which its search ends. That is negated if it is under the surface."""

    ray: Ray
    end: jax.Array


@jax.jit  # so that calls outside jit do not compile the loop again
def find_triangle(
    elevations: Array, pyramid: Array, ray: Ray, end: jax.Array, starts_under: jax.Array
) -> tuple[jax.Array, Vec]:
    """Follows rays from their origins until each passes through the surface.

    Args:
        elevations: The height of each vertex in meters, `(nrow, ncol)`.
        pyramid: What `build_pyramid` makes of them.
        ray: The rays. They start over the grid. Their x and y are in cells, and z is in meters.
        end: The `t` at which each search ends. If it is not positive, there is none.
        starts_under: Whether each starts under the surface.

    Returns:
        Whether each ray passes through, and the column and row of a point within that triangle.
    """
    grid = _Grid(elevations.shape[1] - 1, elevations.shape[0] - 1)
    # The maxima are of no use from underneath, so those rays go cell by cell.
    level = jnp.where(starts_under, 0, min(_FIRST_LEVEL, grid.top_level))
    start = _Position(jnp.zeros_like(end), jnp.where(end > 0, level, _MISSED).astype(jnp.int32))
    search = _Search(ray, jnp.where(starts_under, -end, end))
    by_ray = jax.tree.map(lambda x: jnp.broadcast_to(x, end.shape).ravel(), (search, start))
    loop = RayLoop(grid.advance, lambda position: position.level >= 0, grid.triangle)
    triangle = loop.run((jnp.ravel(elevations), pyramid), *by_ray).reshape(end.shape)

    cell, is_above_diagonal = jnp.maximum(triangle, 0) >> 1, (triangle & 1) == 1
    row, col = (x.astype(end.dtype) for x in (cell >> grid.top_level, cell % 2**grid.top_level))
    offset = 0.75 - 0.5 * is_above_diagonal.astype(end.dtype)
    return triangle >= 0, (col + offset, row + 1 - offset)


class _Grid(NamedTuple):
    """The numbers of cells along x and along y."""

    columns: int
    rows: int

    @property
    def top_level(self) -> int:
        return (max(self) - 1).bit_length()

    def advance(self, tables: tuple[Table, Table], search: _Search, at: _Position) -> _Position:
        elevations, pyramid = tables
        for _ in range(_SKIPS_PER_TEST):
            at = materialize(self._skip_or_descend(pyramid, search, at))
        return self._test_cell(elevations, search, at)

    def triangle(self, search: _Search, at: _Position) -> jax.Array:
        """Returns the row, the column and the side of the diagonal as bits, or -1 for a miss."""
        col, row = self._cell(search.ray, at.t)
        cell = (row << self.top_level) + col
        return jnp.where(at.level < _MISSED, 2 * cell + (_HIT_BELOW_DIAGONAL - at.level), -1)

    def _cell(self, ray: Ray, t: jax.Array) -> list[jax.Array]:
        lookahead = _LOOKAHEAD_IN_EPSILONS * float(jnp.finfo(t.dtype).eps) * max(self)
        ahead = [
            jnp.where(v < 0, x - lookahead, x + lookahead)
            for x, v in zip(ray.at(t), ray.direction, strict=True)
        ]
        return [jnp.clip(x, 0, n - 1).astype(jnp.int32) for x, n in zip(ahead, self, strict=False)]

    def _exit(self, search: _Search, cell: list[jax.Array], level: jax.Array | int) -> jax.Array:
        """Returns the `t` at which a ray leaves a block. No ray leaves the grid before its end."""
        t = jnp.abs(search.end)
        for i, count, origin, speed in zip(cell, self, *search.ray, strict=False):
            edge = ((i >> level) + (speed >= 0).astype(i.dtype)) << level
            is_inner = (edge > 0) & (edge < count) & (speed != 0)
            t = jnp.minimum(t, jnp.where(is_inner, (edge.astype(t.dtype) - origin) / speed, MISS))
        return t

    def _skip_or_descend(self, pyramid: Table, search: _Search, at: _Position) -> _Position:
        """A ray stays where it is if it may touch a single cell."""
        ray = search.ray
        level = jnp.maximum(at.level, 0)
        col, row = cell = self._cell(ray, at.t)
        index = (row >> level) * (((self.columns - 1) >> level) + 1) + (col >> level)
        for below in range(self.top_level):
            blocks = math.prod(((n - 1) >> below) + 1 for n in self)
            index += jnp.where(level > below, blocks, 0).astype(index.dtype)
        top = pyramid[index]

        t_exit = self._exit(search, cell, level)
        is_above = (ray.at(at.t)[2] > top) & (search.end > 0) & (at.level >= 0)
        is_clear = is_above & (ray.at(t_exit)[2] > top)
        t_top = jnp.maximum((top - ray.origin[2]) / ray.direction[2], at.t)
        # The sign tells the two cases apart, so that XLA works them out only once.
        signed_t = materialize(
            jnp.where(is_clear, -t_exit, jnp.where(is_above & (level > 0), t_top, at.t))
        )
        higher = jnp.where(-signed_t < search.end, jnp.minimum(level + 1, self.top_level), _MISSED)
        lower = jnp.minimum(jnp.maximum(level - _LEVELS_PER_DESCENT, 0), at.level)
        return _Position(jnp.abs(signed_t), jnp.where(signed_t < 0, higher, lower))

    def _test_cell(self, elevations: Table, search: _Search, at: _Position) -> _Position:
        """Tests the two triangles under each ray that has come down to single cells."""
        col, row = cell = self._cell(search.ray, at.t)
        stride = self.columns + 1
        first = materialize(row * stride + col)
        at_00, at_10, at_01, at_11 = (elevations[first + i] for i in (0, 1, stride, stride + 1))
        (x, y, z), direction = search.ray
        ray = Ray((x - col.astype(x.dtype), y - row.astype(x.dtype), z), direction)
        side = jnp.sign(search.end)

        def clearance(t: jax.Array) -> jax.Array:
            x, y, z = ray.at(t)
            off_diagonal = jnp.where(x >= y, (at_10 - at_00) * (x - y), (at_01 - at_00) * (y - x))
            return side * (z - at_00 - (at_11 - at_00) * jnp.minimum(x, y) - off_diagonal)

        t_exit = materialize(self._exit(search, cell, 0))
        t_diagonal = (ray.origin[1] - ray.origin[0]) / (direction[0] - direction[1])
        t_diagonal = jnp.where((t_diagonal > at.t) & (t_diagonal < t_exit), t_diagonal, t_exit)
        is_first = clearance(t_diagonal) <= 0
        x, y, _ = ray.at((t_diagonal + jnp.where(is_first, at.t, t_exit)) / 2)
        hit = jnp.where(x >= y, _HIT_BELOW_DIAGONAL, _HIT_ABOVE_DIAGONAL)
        # Progress is required, so that no input can keep the loop from ending.
        goes_on = jnp.where((at.t < t_exit) & (t_exit < jnp.abs(search.end)), 0, _MISSED)
        outcome = jnp.where(is_first | (clearance(t_exit) <= 0), hit, goes_on).astype(jnp.int32)
        level = materialize(jnp.where(at.level == 0, outcome, at.level))
        return _Position(jnp.where((at.level == 0) & (level == 0), t_exit, at.t), level)
