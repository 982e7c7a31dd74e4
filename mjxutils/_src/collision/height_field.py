"""The height of a height field, and ray casts against one.

A height field is a solid: a triangulated surface, vertical walls around it, and a box that it
stands on. A ray's distance is to where it enters that solid, and so is negative if it starts
inside. Everything here is in the height field's frame, and uses these two arguments:

- `heights`: its `hfield_data`, `(nrow, ncol)`, from 0 to 1. Columns run along x and rows along y.
- `size`: its `hfield_size`: half its length along x and y, its greatest height, and the depth of
  its base.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp

from mjxutils._src.collision.ray_primitives import MISS, Span, later, slab
from mjxutils._src.compat.shard_map import while_loop
from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import Part, Vec


def surface_height(heights: jax.Array, point: Vec, triangle_at: Vec | None = None) -> jax.Array:
    """Returns the height of the surface, by linear interpolation on MuJoCo's triangles.

    Args:
        heights: The height of each vertex, `(nrow, ncol)`.
        point: Where to measure, as a fractional column and row.
        triangle_at: Another point, which chooses the triangle. That triangle's plane is extended
            to `point`. By default it is `point` itself.
    """
    nrow, ncol = heights.shape
    x, y = point
    triangle_x, triangle_y = point if triangle_at is None else triangle_at
    col = jnp.clip(jnp.floor(triangle_x), 0, ncol - 2)
    row = jnp.clip(jnp.floor(triangle_y), 0, nrow - 2)

    # A cell's diagonal runs from (row, col) to (row + 1, col + 1). Both of its triangles have
    # those two corners, and they differ in the corner that lies between.
    is_below_diagonal = triangle_x - col >= triangle_y - row
    first = row.astype(jnp.int32) * ncol + col.astype(jnp.int32)
    middle = first + jnp.where(is_below_diagonal, 1, ncol)
    # The barrier lets XLA vectorize this arithmetic, which inside a gather it would not.
    first, middle = jax.lax.optimization_barrier((first, middle))
    last = first + (ncol + 1)

    def height_of(vertex: jax.Array) -> jax.Array:
        return heights.ravel().at[vertex].get(mode="clip", wrap_negative_indices=False)

    at_first = height_of(first)
    at_middle = height_of(middle)
    at_last = height_of(last)
    # The fractions of the edges from the first corner to the middle one, and on to the last.
    along_first_edge, along_second_edge = vectors.select(
        is_below_diagonal, (x - col, y - row), (y - row, x - col)
    )
    return (
        at_first
        + (at_middle - at_first) * along_first_edge
        + (at_last - at_middle) * along_second_edge
    )


def cast_down(origin: Vec, heights: jax.Array, size: Sequence[float]) -> jax.Array:
    """Returns the distance to the height field along its own -z, or `MISS`, in constant time."""
    x, y, z = origin
    top = size[2] * surface_height(heights, _point_in_cells(origin, heights, size))
    is_hit = (jnp.abs(x) <= size[0]) & (jnp.abs(y) <= size[1]) & (z >= -size[3])
    return jnp.where(is_hit, z - top, MISS)


def cast_ray(origin: Vec, direction: Vec, heights: jax.Array, size: Sequence[float]) -> jax.Array:
    """Returns the distance to the height field along any ray, or `MISS`.

    The cost grows with the number of triangles that the ray passes over.
    """
    # From inside, follow the ray backward to where it came in.
    is_inside = cast_down(origin, heights, size) < 0
    sign = jnp.where(is_inside, -1, jnp.ones_like(origin[2]))
    direction = vectors.scale(sign, direction)
    bounds = (
        slab(origin[0], direction[0], -size[0], size[0])
        & slab(origin[1], direction[1], -size[1], size[1])
        # A little taller than the surface, so that a ray enters above any peak.
        & slab(origin[2], direction[2], -size[3], 1.01 * size[2])
    )
    ray = _GridRay(
        origin=(*_point_in_cells(origin, heights, size), origin[2]),
        direction=(*_vector_in_cells(direction, heights, size), direction[2]),
    )
    elevations = heights * size[2]

    start = later(bounds.enter, 0)
    crosses_bounds = start <= bounds.leave
    start, end = vectors.select(crosses_bounds, (start, bounds.leave), (0, 0))
    starts_under = is_inside | (_clearance(ray, elevations, start) <= 0)
    search_inputs = jax.lax.stop_gradient((ray, elevations, Span(start, end)))
    found, t_near = _find_triangle(*search_inputs, starts_under)

    # The search has no derivatives, so intersect the plane of the triangle that it found.
    clearance = _clearance(ray, elevations, t_near, t_near)
    descent_rate = clearance - _clearance(ray, elevations, t_near + 1, t_near)
    t_surface = t_near + clearance / jnp.where(found & (descent_rate != 0), descent_rate, 1)

    # A ray may also pass through a wall or the bottom, on its way out or on its way in.
    t = jnp.where(found, t_surface, jnp.where(is_inside, end, MISS))
    t = jnp.where(starts_under & ~is_inside, start, t)
    return jnp.where(crosses_bounds, sign * t, MISS)


class _GridRay(NamedTuple):
    """A ray whose x and y are in columns and rows, and whose z is in meters."""

    origin: Vec
    direction: Vec

    def at(self, t: Part) -> Vec:
        return vectors.add(self.origin, vectors.scale(t, self.direction))


class _Traversal(NamedTuple):
    """The state of the loop in `_find_triangle`.

    Attributes:
        iteration: The number of iterations so far.
        t: How far each ray has come.
        next_edges: The `t` at which it next crosses a column, a row and a diagonal.
        found: Whether it has passed through the surface.
        t_near: A `t` at which it is over the triangle where it did so.
    """

    iteration: int | jax.Array
    t: jax.Array
    next_edges: list[jax.Array]
    found: jax.Array
    t_near: jax.Array


def _vector_in_cells(vec: Vec, heights: jax.Array, size: Sequence[float]) -> Vec:
    """Scales x and y from meters to columns and rows."""
    nrow, ncol = heights.shape
    return vec[0] * ((ncol - 1) / (2 * size[0])), vec[1] * ((nrow - 1) / (2 * size[1]))


def _point_in_cells(point: Vec, heights: jax.Array, size: Sequence[float]) -> Vec:
    """Returns the fractional column and row of a point."""
    return _vector_in_cells((point[0] + size[0], point[1] + size[1]), heights, size)


def _clearance(
    ray: _GridRay, elevations: jax.Array, t: Part, t_triangle: jax.Array | None = None
) -> jax.Array:
    """Returns the ray's height at `t` over the surface, or over the triangle at `t_triangle`."""
    point = ray.at(t)
    triangle_at = None if t_triangle is None else ray.at(t_triangle)[:2]
    return point[2] - surface_height(elevations, point[:2], triangle_at)


@jax.jit  # so that calls outside jit do not compile the loop again
def _find_triangle(
    ray: _GridRay, elevations: jax.Array, span: Span, starts_under: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Follows a ray from triangle to triangle, until it passes through the surface.

    This is grid traversal (Amanatides and Woo, 1987), with the cells' diagonals as a third family
    of edges.

    Returns:
        Whether the ray passes through the surface, and a `t` at which it is over that triangle.
    """
    x, y, _ = ray.origin
    dx, dy, _ = ray.direction
    first_edges = []
    spacings = []
    for position, speed in ((x, dx), (y, dy), (x - y, dx - dy)):  # columns, rows and diagonals
        spacing = 1 / jnp.maximum(jnp.abs(speed), 1 / MISS)
        fraction_passed = (jnp.where(speed < 0, -1, 1) * (position + span.enter * speed)) % 1
        first_edges.append(span.enter + (1 - fraction_passed) * spacing)
        spacings.append(spacing)

    def cross_triangle(state: _Traversal) -> _Traversal:
        column, row, diagonal = state.next_edges
        t_exit = jnp.minimum(jnp.minimum(column, row), jnp.minimum(diagonal, span.leave))
        is_under = _clearance(ray, elevations, t_exit) <= 0
        is_hit = ~state.found & (is_under != starts_under)
        next_edges = [
            jnp.where(edge <= t_exit, edge + spacing, edge)
            for edge, spacing in zip(state.next_edges, spacings, strict=True)
        ]
        t_near = jnp.where(is_hit, (state.t + t_exit) / 2, state.t_near)
        return _Traversal(state.iteration + 1, t_exit, next_edges, state.found | is_hit, t_near)

    def is_unfinished(state: _Traversal) -> jax.Array:
        max_edges = 2 * sum(elevations.shape)  # No line crosses more.
        return jnp.any(~state.found & (state.t < span.leave)) & (state.iteration <= max_edges)

    start = _Traversal(0, span.enter, first_edges, jnp.zeros_like(starts_under), span.enter)
    end = while_loop(is_unfinished, cross_triangle, start)
    return end.found, end.t_near
