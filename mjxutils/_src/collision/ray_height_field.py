"""Where a ray meets a height field: its triangles, its walls, or the box that it stands on.

`heights` is `(nrow, ncol)`, from 0 to 1, and `size` is MuJoCo's four numbers.
"""

from typing import Any

import jax
import jax.numpy as jnp

from mjxutils._src.collision import ray_primitives
from mjxutils._src.collision.ray_primitives import MISS, Span
from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import Part, Vec


def _to_cells(vec: Vec, heights: jax.Array, size: Any) -> Vec:
    """Scales x and y to columns and rows."""
    return tuple(vec[i] * ((heights.shape[1 - i] - 1) / (2 * size[i])) for i in (0, 1))


def _on_grid(point: Vec, heights: jax.Array, size: Any) -> Vec:
    return _to_cells((point[0] + size[0], point[1] + size[1]), heights, size)


def _surface(heights: jax.Array, at: Vec, near: Vec | None = None) -> jax.Array:
    """The height of the plane of the triangle under `near`, which by default is the same point."""
    (nrow, ncol), (x, y), (near_x, near_y) = heights.shape, at, near or at
    col, row = jnp.clip(jnp.floor(near_x), 0, ncol - 2), jnp.clip(jnp.floor(near_y), 0, nrow - 2)
    # A cell's diagonal runs from (r, c) to (r + 1, c + 1), so three corners are enough.
    is_lower = near_x - col >= near_y - row
    first = row.astype(jnp.int32) * ncol + col.astype(jnp.int32)
    # The barrier lets XLA vectorise this arithmetic, which inside a gather it would not.
    first, middle = jax.lax.optimization_barrier((first, first + jnp.where(is_lower, 1, ncol)))
    a, b, c = (
        heights.ravel().at[i].get(mode="clip", wrap_negative_indices=False)
        for i in (first, middle, first + (ncol + 1))
    )
    far, short = vectors.select(is_lower, (x - col, y - row), (y - row, x - col))
    return a + (b - a) * far + (c - b) * short


def upright(origin: Vec, heights: jax.Array, size: Any) -> jax.Array:
    """For a ray along -z."""
    x, y, z = origin
    top = size[2] * _surface(heights, _on_grid(origin, heights, size))
    t = z - jnp.where(z >= top, top, jnp.where(z >= 0, 0, -size[3]))
    return jnp.where((jnp.abs(x) <= size[0]) & (jnp.abs(y) <= size[1]) & (t >= 0), t, MISS)


def tilted(origin: Vec, direction: Vec, heights: jax.Array, size: Any) -> jax.Array:
    """For any ray. It walks from triangle to triangle, so it costs as many as it passes over."""
    x, y = (ray_primitives.slab(origin[i], direction[i], -size[i], size[i]) for i in (0, 1))
    base = x & y & ray_primitives.slab(origin[2], direction[2], -size[3], 0)
    hills = x & y & ray_primitives.slab(origin[2], direction[2], 0, 1.01 * size[2])
    ray = (
        (*_on_grid(origin, heights, size), origin[2]),
        (*_to_cells(direction, heights, size), direction[2]),
    )
    scaled = heights * size[2]

    start = ray_primitives.later(hills.enter, 0)
    crosses = start <= hills.leave
    start, end = vectors.select(crosses, (start, hills.leave), (0, 0))
    is_under = _clearance(ray, scaled, start) <= 0
    found, near = _walk(*jax.lax.stop_gradient((ray, scaled, Span(start, end))), is_under)

    # Solved again on the triangle that was found, so that it has derivatives.
    gap = _clearance(ray, scaled, near, near)
    descent = gap - _clearance(ray, scaled, near + 1, near)
    on_surface = near + gap / jnp.where(found & (descent != 0), descent, 1)
    t = jnp.where(found, on_surface, jnp.where(is_under, end, MISS))
    t = jnp.where(is_under & (hills.enter >= 0), start, t)  # through a wall
    return ray_primitives.earlier(jnp.where(crosses, t, MISS), base.distance())


def _clearance(ray: tuple[Vec, Vec], heights: jax.Array, t: Part, near: Part = None) -> jax.Array:
    def at(t: Part) -> Vec:
        return vectors.add(ray[0], vectors.scale(t, ray[1]))

    return at(t)[2] - _surface(heights, at(t)[:2], None if near is None else at(near)[:2])


def _walk(ray: tuple[Vec, Vec], heights: jax.Array, span: Span, is_under: jax.Array) -> Any:
    """Whether the ray goes through the surface, and a distance that is over that triangle."""
    (x, y, _), (dx, dy, _) = ray
    edges, strides = [], []
    for position, speed in ((x, dx), (y, dy), (x - y, dx - dy)):  # columns, rows and diagonals
        stride = 1 / jnp.maximum(jnp.abs(speed), 1 / MISS)
        passed = (jnp.where(speed < 0, -1, 1) * (position + span.enter * speed)) % 1
        edges.append(span.enter + (1 - passed) * stride)
        strides.append(stride)

    def advance(state: Any) -> Any:
        count, t, edges, found, near = state
        after = jnp.minimum(jnp.minimum(*edges[:2]), jnp.minimum(edges[2], span.leave))
        is_here = ~found & ((_clearance(ray, heights, after) <= 0) != is_under)
        edges = [jnp.where(e <= after, e + s, e) for e, s in zip(edges, strides, strict=True)]
        return count + 1, after, edges, found | is_here, jnp.where(is_here, (t + after) / 2, near)

    def is_unfinished(state: Any) -> jax.Array:
        count, t, _, found, _ = state
        return jnp.any(~found & (t < span.leave)) & (count <= 2 * sum(heights.shape))

    start = 0, span.enter, edges, jnp.zeros_like(is_under), span.enter
    return jax.lax.while_loop(is_unfinished, advance, start)[3:]
