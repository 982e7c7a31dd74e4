"""Rays against triangles, and rays straight down at meshes, with a grid to skip distant triangles.

For other directions, `triangle_tree.py` does the skipping.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision.ray_primitives import MISS
from mjxutils._src.collision.ray_search import Ray
from mjxutils._src.collision.triangle_grid import TriangleGrid
from mjxutils._src.compat.shard_map import while_loop
from mjxutils._src.math import vectors
from mjxutils._src.math.search import rows
from mjxutils._src.math.vectors import Vec

T = TypeVar("T")


class _Hit(NamedTuple):
    """A triangle, and the distance down to it. That is negative if it is above the ray's origin."""

    distance: jax.Array
    triangle: jax.Array

    def or_earlier(self, other: "_Hit", counts: jax.Array) -> "_Hit":
        """Returns `other` where it counts and is higher up, and this hit elsewhere."""
        return _Hit(*vectors.select(counts & (other.distance < self.distance), other, self))


class _Overhead(NamedTuple):
    """What a ray has found above its origin, as it goes through the triangles mesh by mesh.

    Attributes:
        best: The highest top of the earlier meshes that it starts inside of, or else the hit below.
        mesh: The mesh of the last triangle.
        winding: That mesh's faces overhead: those that face up, minus those that face down.
        top: The lowest of those that face up.
    """

    best: _Hit
    mesh: jax.Array
    winding: jax.Array
    top: _Hit

    def result(self, is_mesh_done: jax.Array | bool) -> _Hit:
        """Returns `best`, or the top of a finished mesh that the origin is inside of."""
        return self.best.or_earlier(self.top, is_mesh_done & (self.winding > 0))


def cast_down(origin: Vec, meshes: list[np.ndarray | jax.Array]) -> jax.Array:
    """Returns the distance from each origin straight down to the first triangle, or `MISS`.

    From inside a mesh, it is the negative distance up to its top. An open surface that faces up
    counts as solid down to its lowest vertex.

    Args:
        origin: Where the rays start, in the world.
        meshes: The corners of each mesh's triangles in the world, `(n, 3, 3)`. If they are
            concrete, a ray tests only those in its cell of a grid. If traced, it tests them all.
    """
    grid = TriangleGrid.of(meshes)
    corners = jnp.concatenate(meshes)
    mesh_ids = np.repeat(np.arange(len(meshes), dtype=np.int32), [len(x) for x in meshes])
    bottoms = jnp.array([mesh[..., 2].min() for mesh in meshes])
    hit = _search(*jax.lax.stop_gradient((origin, corners, bottoms)), mesh_ids, grid)
    # The search has no derivatives, so intersect the plane of the triangle that it found.
    distance, _ = _distance_down(_relative_to(origin, corners, hit.triangle))
    return jnp.where(hit.distance < MISS, distance, MISS)


@jax.jit  # so that calls outside jit do not compile the loop again
def _search(
    origin: Vec, corners: jax.Array, bottoms: jax.Array, mesh_ids: jax.Array, grid: TriangleGrid
) -> _Hit:
    first, count = grid.span_at(origin)
    zero = jnp.zeros_like(count)
    no_hit = _Hit(jnp.full_like(origin[2], MISS), zero)

    def over_cell(visit: Callable[[T, jax.Array, jax.Array], T], start: T, count: jax.Array) -> T:
        """Visits each ray's triangles. A mask tells which rays have not yet run out of them."""

        def advance(carry: tuple[jax.Array, T]) -> tuple[jax.Array, T]:
            i, state = carry
            return i + 1, visit(state, rows(grid.triangles, first + i), i < count)

        most = count.max(initial=0)
        return while_loop(lambda carry: carry[0] < most, advance, (jnp.int32(0), start))[1]

    def look_down(
        state: tuple[_Hit, jax.Array], triangle: jax.Array, is_listed: jax.Array
    ) -> tuple[_Hit, jax.Array]:
        best, is_covered = state
        distance, is_in_line = _distance_down(_relative_to(origin, corners, triangle))
        distance = jax.lax.optimization_barrier(jnp.where(is_listed & is_in_line, distance, MISS))
        return best.or_earlier(_Hit(distance, triangle), distance >= 0), is_covered | (distance < 0)

    def look_up(state: _Overhead, triangle: jax.Array, is_listed: jax.Array) -> _Overhead:
        mesh = mesh_ids[triangle]
        is_new_mesh = is_listed & (mesh != state.mesh)
        winding = jnp.where(is_new_mesh, 0, state.winding)
        top = _Hit(*vectors.select(is_new_mesh, no_hit, state.top))

        relative = _relative_to(origin, corners, triangle)
        distance, _ = _distance_down(relative)
        is_overhead = is_listed & (distance < 0) & (bottoms[mesh] <= origin[2])
        turns = jnp.where(is_overhead, _winding_number(relative), 0)
        is_lower_top = (turns > 0) & ((top.distance == MISS) | (distance > top.distance))
        top = _Hit(*vectors.select(is_lower_top, _Hit(distance, triangle), top))
        return _Overhead(state.result(is_new_mesh), mesh, winding + turns, top)

    below, is_covered = over_cell(look_down, (no_hit, jnp.zeros_like(count, bool)), count)
    # Only a ray with something above it can be inside a mesh, so this loop is usually skipped.
    start = _Overhead(below, zero, zero, no_hit)
    return over_cell(look_up, start, jnp.where(is_covered, count, 0)).result(True)


def distance_along(ray: Ray, corners: list[Vec]) -> tuple[jax.Array, jax.Array]:
    """Returns the distance along any ray to a triangle's plane, and whether that point is in it."""
    x, y, z = ray.direction
    across = vectors.select(jnp.abs(x) > jnp.abs(z), (-y, x, 0 * x), (0 * x, -z, y))
    backward = vectors.scale(-1 / vectors.dot(ray.direction, ray.direction), ray.direction)
    # In these axes, the ray runs straight down from zero.
    axes = across, vectors.cross(ray.direction, across), backward
    relative = [vectors.sub(corner, ray.origin) for corner in corners]
    return _distance_down([tuple(vectors.dot(axis, x) for axis in axes) for x in relative])


def _relative_to(origin: Vec, corners: jax.Array, triangle: jax.Array) -> list[Vec]:
    chosen = rows(corners, triangle)
    return [vectors.sub(vectors.split(chosen[..., i, :]), origin) for i in range(3)]


def _distance_down(corners: list[Vec]) -> tuple[jax.Array, jax.Array]:
    """Returns the distance down from zero to a triangle's plane, and whether that is in it."""
    a, b, c = corners
    # These are the barycentric coordinates in the xy plane, times the area.
    weights = (vectors.cross(b, c)[2], vectors.cross(c, a)[2], vectors.cross(a, b)[2])
    signed_area = sum(weights)
    unsigned_area = sum(jnp.abs(weight) for weight in weights)
    # Inside the triangle the weights have one sign, so the two sums are equal in size. The
    # tolerance keeps a ray from slipping between two triangles that share an edge.
    tolerance = 64 * jnp.finfo(a[0].dtype).eps
    is_inside = (unsigned_area <= jnp.abs(signed_area) * (1 + tolerance)) & (signed_area != 0)
    divisor = jnp.where(signed_area != 0, signed_area, 1)
    return -vectors.dot(weights, (a[2], b[2], c[2])) / divisor, is_inside


def _winding_number(corners: list[Vec]) -> jax.Array:
    """Returns 1 if a triangle covers zero in the xy plane and faces up, -1 if down, and else 0.

    It counts the edges that cross the positive y axis. Two triangles do the same arithmetic on an
    edge that they share, so a point on it counts in exactly one.
    """
    total = jnp.int32(0)
    for start, end in zip(corners, [*corners[1:], corners[0]], strict=True):
        runs_left = end[0] <= 0
        left = vectors.select(runs_left, end, start)
        right = vectors.select(runs_left, start, end)
        crosses = ((start[0] <= 0) != runs_left) & (right[0] * left[1] > left[0] * right[1])
        total += jnp.where(crosses, jnp.where(runs_left, 1, -1), 0).astype(jnp.int32)
    return total
