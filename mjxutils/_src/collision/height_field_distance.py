"""The signed distance from a height field to a point or a segment.

A height field is the solid of `height_field.py`, and everything here is in its frame. A search
without derivatives finds the nearest triangle, and the distance from that one is differentiated.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision.closest_points import Segment, Separation, between_points
from mjxutils._src.collision.height_field import point_in_cells, surface_height
from mjxutils._src.compat.shard_map import while_loop
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import clamp, materialize, stop_gradient
from mjxutils._src.math.search import rows
from mjxutils._src.math.vectors import Vec
from mjxutils.types import Array

_TRIANGLES_AT_ONCE = 32

# The border's rounding may put a point of it this many cells outside.
_BORDER_SLACK = 1e-4


class HeightField(NamedTuple):
    """A height field's `hfield_data`, `(nrow, ncol)`, and its `hfield_size`."""

    heights: Array
    size: Sequence[float]

    def vertex(self, col: jax.Array, row: jax.Array) -> Vec:
        """One step past the border is the foot of the wall, so that the walls are cells too."""
        nrow, ncol = self.heights.shape
        inner_col, inner_row = jnp.clip(col, 0, ncol - 1), jnp.clip(row, 0, nrow - 1)
        top = self.size[2] * rows(jnp.ravel(self.heights), inner_row * ncol + inner_col)
        return (
            self.size[0] * (inner_col.astype(top.dtype) * (2 / (ncol - 1)) - 1),
            self.size[1] * (inner_row.astype(top.dtype) * (2 / (nrow - 1)) - 1),
            jnp.where((col == inner_col) & (row == inner_row), top, -self.size[3]),
        )


def height_field_separation(field: HeightField, segment: Segment, is_point: bool) -> Separation:
    """Returns the separation of a height field from one segment, whose length may be zero.

    A segment that is partly inside counts as its point that lies farthest under the surface. The
    way out from there is through the surface or a wall, and never through the bottom.
    """
    deepest, is_inside = _deepest_point(field, segment, is_point)
    segment = vectors.where(is_inside, Segment(deepest, vectors.scale(0, deepest)), segment)
    nearest = _find_nearest_triangle(*stop_gradient((field, segment)))
    on_surface, on_segment, outward = _nearest_on_triangle(field, segment, *nearest)
    bottom, on_segment_below = _nearest_on_bottom(field, segment)

    def square(a: Vec, b: Vec) -> jax.Array:
        return vectors.dot(vectors.sub(a, b), vectors.sub(a, b))

    is_below = ~is_inside & (square(bottom, on_segment_below) < square(on_surface, on_segment))
    on_field, on_segment, outward = vectors.where(
        is_below, (bottom, on_segment_below, (0, 0, -1)), (on_surface, on_segment, outward)
    )
    sign = jnp.where(is_inside, -1, jnp.ones_like(deepest[0]))
    spacing = field.size[0] / field.heights.shape[1]
    distance, normal, _ = between_points(
        on_field, on_segment, vectors.scale(sign, outward), spacing
    )
    return Separation(sign * distance, vectors.scale(sign, normal), on_field)


def _deepest_point(field: HeightField, segment: Segment, is_point: bool) -> tuple[Vec, jax.Array]:
    """Returns the segment's point that is farthest under the surface, and whether it is inside.

    That is an end, or where the segment passes under an edge or through the bottom.
    """
    nrow, ncol = field.heights.shape
    dtype = segment.center[0].dtype
    ts = jnp.array([-1, 1], dtype)
    if not is_point:
        col, row = point_in_cells(segment.center, *field)
        col_rate, row_rate = vectors.sub(point_in_cells(segment.at(1), *field), (col, row))
        crossings = [
            (np.arange(ncol), col, col_rate),
            (np.arange(nrow), row, row_rate),
            (np.arange(1 - nrow, ncol), col - row, col_rate - row_rate),
            (np.array([-field.size[3]]), segment.center[2], segment.half[2]),
        ]
        for levels, start, rate in crossings:
            is_level = jnp.abs(rate) < jnp.finfo(dtype).eps
            ts = jnp.append(ts, (levels.astype(dtype) - start) / jnp.where(is_level, 1, rate))

    points = segment.at(clamp(ts, -1, 1))
    slack = 1 + _BORDER_SLACK / max(nrow, ncol)
    is_within = points[2] >= -slack * field.size[3]
    for x, half_length in zip(points[:2], field.size[:2], strict=True):
        is_within &= jnp.abs(x) <= slack * half_length
    depths = jnp.where(is_within, surface_height(points, *field) - points[2], -jnp.inf)
    deepest = jnp.argmax(depths)

    # On a wall it would have no depth at all. Then an end that is inside stands in for it.
    from_center = jnp.maximum(*(jnp.abs(points[i]) / field.size[i] for i in range(2)))
    end = jnp.argmax(depths[:2])
    deepest = jnp.where((from_center[deepest] > 2 - slack) & (depths[end] > 0), end, deepest)
    return tuple(x[deepest] for x in points), depths[deepest] > 0


def _find_nearest_triangle(field: HeightField, segment: Segment) -> Vec:
    """Returns its cell's column and row, and 1 if it is the one above the cell's diagonal.

    It visits every cell that could be nearer than the surface under the segment's center.
    """
    nrow, ncol = field.heights.shape
    center, half = segment
    under = tuple(clamp(center[i], -field.size[i], field.size[i]) for i in range(2))
    offset = vectors.sub(center, (*under, surface_height(under, *field)))
    above_peaks = jnp.maximum(center[2] - jnp.abs(half[2]) - field.size[2] * field.heights.max(), 0)
    reach = jnp.sqrt(jnp.maximum(vectors.dot(offset, offset) - above_peaks**2, 0))
    extent = (reach + jnp.abs(half[0]), reach + jnp.abs(half[1]))

    def cell_of(point: Vec) -> Vec:
        in_cells = zip(point_in_cells(point, *field), (ncol, nrow), strict=True)
        return tuple(jnp.clip(jnp.floor(x), -1, n - 1).astype(jnp.int32) for x, n in in_cells)

    first = cell_of(vectors.sub(center[:2], extent))
    width, length = (x + 1 for x in vectors.sub(cell_of(vectors.add(center[:2], extent)), first))
    count = 2 * width * length

    def locate(index: jax.Array) -> Vec:
        cell, is_above = divmod(jnp.minimum(index, count - 1), 2)
        return first[0] + cell % width, first[1] + cell // width, is_above

    def visit(state: Vec) -> Vec:
        done, best, least = state
        indices = done + jnp.arange(_TRIANGLES_AT_ONCE, dtype=jnp.int32)
        a, b, _ = _nearest_on_triangle(field, segment, *materialize(locate(indices)))
        squares = materialize(vectors.dot(vectors.sub(a, b), vectors.sub(a, b)))
        best = jnp.where(squares.min() < least, indices[jnp.argmin(squares)], best)
        return done + _TRIANGLES_AT_ONCE, best, jnp.minimum(squares.min(), least)

    start = jnp.int32(0), jnp.int32(0), jnp.full_like(reach, jnp.inf)
    return locate(while_loop(lambda state: state[0] < count, visit, start)[1])


def _nearest_on_triangle(
    field: HeightField, segment: Segment, col: jax.Array, row: jax.Array, is_above: jax.Array
) -> tuple[Vec, Vec, Vec]:
    """Returns the nearest point of the triangle and of the segment, and the outward normal."""
    corners = (
        field.vertex(col, row),
        field.vertex(col + 1, row + is_above),
        field.vertex(col + 1 - is_above, row + 1),
    )
    return _nearest_on_polygon(materialize(corners), segment)


def _nearest_on_bottom(field: HeightField, segment: Segment) -> tuple[Vec, Vec]:
    x, y, _, depth = np.array(field.size, segment.center[0].dtype)
    corners = [(-x, -y, -depth), (-x, y, -depth), (x, y, -depth), (x, -y, -depth)]
    return _nearest_on_polygon(jax.tree.map(jnp.asarray, corners), segment)[:2]


def _nearest_on_polygon(corners: Sequence[Vec], segment: Segment) -> tuple[Vec, Vec, Vec]:
    """For a segment that does not pierce a convex polygon, returns their nearest points.

    One of them is on an edge of the polygon, or is an end of the segment. Also returns the normal.
    """
    sides = list(zip(corners, [*corners[1:], corners[0]], strict=True))
    edges = [
        Segment(vectors.scale(0.5, vectors.add(a, b)), vectors.scale(0.5, vectors.sub(b, a)))
        for a, b in sides
    ]
    area = vectors.cross(edges[0].half, edges[1].half)
    normal = vectors.normalize(area)
    candidates = [(edge.nearest_points(segment), True) for edge in edges]
    for end in (segment.at(-1), segment.at(1)):
        height = vectors.dot(vectors.sub(end, corners[0]), normal)
        is_over = vectors.dot(area, area) > 0
        for edge in edges:
            is_over &= (
                vectors.dot(vectors.cross(edge.half, vectors.sub(end, edge.center)), area) >= 0
            )
        candidates.append(((vectors.sub(end, vectors.scale(height, normal)), end), is_over))

    nearest = candidates[0][0]
    least: vectors.Part = jnp.inf
    for points, is_valid in candidates:
        offset = vectors.sub(*points)
        square = jnp.where(is_valid, vectors.dot(offset, offset), jnp.inf)
        nearest, least = vectors.where(square <= least, (points, square), (nearest, least))
    return *nearest, normal
