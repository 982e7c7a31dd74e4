"""The height of a height field, and ray casts against one.

A height field is a solid: a triangulated surface, vertical walls around it, and a box that it
stands on. Everything here is in the height field's frame, and uses these two arguments:

- `heights`: its `hfield_data`, `(nrow, ncol)`, from 0 to 1. Columns run along x and rows along y.
- `size`: its `hfield_size`: half its length along x and y, its greatest height, and the depth of
  its base.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp

from mjxutils._src.collision.height_traversal import build_pyramid, find_triangle
from mjxutils._src.collision.ray_primitives import MISS, Span, box_outward, earlier, later, slab
from mjxutils._src.collision.ray_search import Ray
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize, stop_gradient
from mjxutils._src.math.search import rows
from mjxutils._src.math.vectors import Part, Vec
from mjxutils.types import Array


class Triangle(NamedTuple):
    """The plane of one of MuJoCo's triangles, over fractional columns and rows.

    A cell's diagonal runs from (row, col) to (row + 1, col + 1). Both of its triangles have those
    two corners, and they differ in the corner that lies between.

    Attributes:
        corner: The column and the row of its first corner.
        height: The height there.
        rises: The rise for each column and for each row.
    """

    corner: Vec
    height: jax.Array
    rises: Vec

    @classmethod
    def under(cls, heights: Array, point: Vec) -> "Triangle":
        """Returns the triangle under a fractional column and row, or the nearest one."""
        corner, is_below_diagonal, (at_first, at_middle, at_last) = _corners_under(heights, point)
        edges = (at_middle - at_first, at_last - at_middle)
        return cls(corner, at_first, vectors.select(is_below_diagonal, edges, edges[::-1]))

    def height_at(self, point: Vec) -> jax.Array:
        return self.height + vectors.dot(self.rises, vectors.sub(point[:2], self.corner))


def _corners_under(heights: Array, point: Vec) -> tuple[Vec, jax.Array, Vec]:
    """Returns a point's cell, whether it is below the diagonal, and its triangle's heights."""
    nrow, ncol = heights.shape
    col = jnp.clip(jnp.floor(point[0]), 0, ncol - 2)
    row = jnp.clip(jnp.floor(point[1]), 0, nrow - 2)
    is_below_diagonal = point[0] - col >= point[1] - row
    # The barrier lets XLA vectorize this arithmetic, which inside a gather it would not.
    index = materialize(row.astype(jnp.int32) * ncol + col.astype(jnp.int32))
    first, right, up, last = (rows(jnp.ravel(heights), index + i) for i in (0, 1, ncol, ncol + 1))
    return (col, row), is_below_diagonal, (first, jnp.where(is_below_diagonal, right, up), last)


def surface_height(point: Vec, heights: Array, size: Sequence[float]) -> jax.Array:
    """Returns the height of the surface under or over a point.

    Through a `Triangle` it would take twice as long, since XLA then stores more arrays.
    """
    in_cells = point_in_cells(point, heights, size)
    corner, is_below_diagonal, (first, middle, last) = _corners_under(heights, in_cells)
    within = vectors.sub(in_cells, corner)
    longer, shorter = vectors.select(is_below_diagonal, within, within[::-1])
    return materialize(size[2] * (first + (middle - first) * longer + (last - middle) * shorter))


def cast_down(origin: Vec, heights: Array, size: Sequence[float]) -> jax.Array:
    """Returns the distance to the surface along -z, or `MISS`, in constant time.

    From inside the solid, the distance is negative.
    """
    x, y, z = origin
    top = surface_height(origin, heights, size)
    is_hit = (jnp.abs(x) <= size[0]) & (jnp.abs(y) <= size[1]) & (z >= -size[3])
    return jnp.where(is_hit, z - top, MISS)


def entry(origin: Vec, direction: Vec, heights: Array, size: Sequence[float]) -> jax.Array:
    """Returns the distance to where any ray enters the solid, or `MISS`. Inside, it is negative."""
    sign = jnp.where(cast_down(origin, heights, size) < 0, -1, jnp.ones_like(origin[2]))
    t, _ = _cross_boundary(origin, vectors.scale(sign, direction), heights, size, MISS)
    return jnp.where(t < MISS, sign * t, MISS)


def first_surface(
    origin: Vec, direction: Vec, heights: Array, size: Sequence[float], limit: Part
) -> tuple[jax.Array, Vec]:
    """Returns what `mj_rayHfield` does: the distance or `MISS`, and a normal of any length.

    The search ends at the distance `limit`.
    """
    t, normal = _cross_boundary(origin, direction, heights, size, limit)
    # From inside, C also stops at the top of the box that the height field stands on.
    t_base = _prism(origin, direction, size, 0).first_surface()
    nearest = materialize(earlier(t, t_base))
    return nearest, vectors.select(nearest < t, (0, 0, 1), normal)


def point_in_cells(point: Vec, heights: Array, size: Sequence[float]) -> Vec:
    """Returns the fractional column and row of a point."""
    return _in_cells((point[0] + size[0], point[1] + size[1]), heights, size)


def _in_cells(vec: Vec, heights: Array, size: Sequence[float]) -> Vec:
    """Scales x and y from meters to columns and rows."""
    nrow, ncol = heights.shape
    return vec[0] * ((ncol - 1) / (2 * size[0])), vec[1] * ((nrow - 1) / (2 * size[1]))


def _prism(origin: Vec, direction: Vec, size: Sequence[float], top: Part) -> Span:
    """Returns the span within the walls, from the bottom of the base up to a height."""
    return (
        slab(origin[0], direction[0], -size[0], size[0])
        & slab(origin[1], direction[1], -size[1], size[1])
        & slab(origin[2], direction[2], -size[3], top)
    )


def _cross_boundary(
    origin: Vec, direction: Vec, heights: Array, size: Sequence[float], limit: Part
) -> tuple[jax.Array, Vec]:
    """Returns the distance to where a ray first enters or leaves the solid, and a normal there."""
    elevations = heights * size[2]
    ray = Ray(
        origin=(*point_in_cells(origin, heights, size), origin[2]),
        direction=(*_in_cells(direction, heights, size), direction[2]),
    )
    # A little taller than the surface, so that a ray enters above any peak.
    bounds = _prism(origin, direction, size, 1.01 * size[2])
    start = later(bounds.enter, 0)
    crosses_bounds = start <= bounds.leave
    start, end = materialize(vectors.select(crosses_bounds, (start, bounds.leave), (0, -1)))
    crosses_bounds = end >= 0
    at_start = materialize(ray.at(start))
    starts_under = crosses_bounds & (
        at_start[2] <= Triangle.under(elevations, at_start).height_at(at_start)
    )
    starts_under = materialize(starts_under)
    enters_by_wall = starts_under & (start > 0)

    length = jnp.where(enters_by_wall | ~crosses_bounds, 0, earlier(end, limit) - start)
    search = elevations, build_pyramid(elevations), Ray(at_start, ray.direction), length
    found, inner_point = materialize(find_triangle(*stop_gradient(search), starts_under))

    # The search has no derivatives, so intersect the plane of the triangle that it found.
    triangle = materialize(Triangle.under(elevations, inner_point))
    descent_rate = vectors.dot(triangle.rises, ray.direction[:2]) - ray.direction[2]
    descent_rate = jnp.where(found & (descent_rate != 0), descent_rate, 1)
    t_surface = start + (at_start[2] - triangle.height_at(at_start)) / descent_rate
    slopes = _in_cells(triangle.rises, heights, size)

    # Otherwise, a ray that is under the surface passes through a wall or the bottom.
    t_wall = jnp.where(enters_by_wall, start, end)
    x, y, z = vectors.add(origin, vectors.scale(t_wall, direction))
    through_wall = box_outward((x, y, z - size[2]), (*size[:2], size[2] + size[3]))
    t = jnp.where(found, t_surface, jnp.where(starts_under, t_wall, MISS))
    return materialize((t, vectors.select(found, (-slopes[0], -slopes[1], 1), through_wall)))
