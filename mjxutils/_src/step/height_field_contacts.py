"""The contacts of a sphere with a height field, in closed form.

Each triangle near the sphere offers its nearest point. The deepest becomes a contact, and rules out
the points that do not rise above its tangent plane. So a seam between triangles gives one contact,
as in the C engine, and a valley gives one on each side.
"""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision.height_field import point_in_cells, surface_height
from mjxutils._src.compat.mjx_private import Contacts, Geom
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import clamp, materialize
from mjxutils._src.math.search import rows
from mjxutils._src.math.vectors import Part, Vec
from mjxutils._src.step.colliders import OUT_OF_REACH, contact_frame, first_largest
from mjxutils.types import Array

_SLOTS = 4  # as MJX lays them out

# A point that rises less than this above a contact's plane, relative to the radius, is on it.
_COPLANAR = 1e-3


def height_field_sphere(
    heights: Array, size: Sequence[float], max_radius: float, field: Geom, sphere: Geom
) -> Contacts:
    """Returns up to four contacts, the deepest first.

    Args:
        heights: The height field's `hfield_data`, `(nrow, ncol)`.
        size: Its `hfield_size`.
        max_radius: A bound on the sphere's radius, which sets how many cells are searched.
        field: The height field's geom.
        sphere: The sphere.
    """
    axes = tuple(vectors.split(field.mat[:, i]) for i in range(3))
    offset = vectors.split(sphere.pos - field.pos)
    center = materialize(tuple(vectors.dot(axis, offset) for axis in axes))
    radius = sphere.size[0]

    # From here on, points are relative to the sphere's center.
    to_solid, is_inside = _to_solid(heights, size, center)
    on_triangles = _nearest_on_triangles(*_nearby_triangles(heights, size, max_radius, center))
    to_solid = vectors.select(is_inside, tuple(x[0] for x in on_triangles), to_solid)
    points = materialize(tuple(map(jnp.append, on_triangles, to_solid)))
    nearest, is_used = _distinct_nearest(points, _COPLANAR * radius)

    # A center under the surface has only one way out. One that is exactly on it leaves upward.
    is_used &= (np.arange(_SLOTS) == 0) | ~is_inside
    side = jnp.where(is_inside, 1, -1).astype(radius.dtype)
    is_on_surface = vectors.dot(nearest, nearest) < (jnp.finfo(radius.dtype).eps * radius) ** 2
    normal = vectors.select(is_on_surface, (0, 0, 1), vectors.scale(side, nearest))
    normal = materialize(vectors.normalize(normal))
    dist = -vectors.dot(normal, nearest) - radius

    normal = tuple(vectors.dot(row, normal) for row in zip(*axes, strict=True))
    pos = vectors.sub(vectors.split(sphere.pos), vectors.scale(radius + dist / 2, normal))
    frames = jax.vmap(contact_frame)(normal)
    return Contacts(
        jnp.where(is_used, dist, jnp.abs(dist) + OUT_OF_REACH), vectors.stack(pos), frames
    )


def _to_solid(heights: Array, size: Sequence[float], center: Vec) -> tuple[Vec, jax.Array]:
    """Returns the way to the solid by a wall or its bottom, or else straight down onto it.

    Also returns whether the center is inside the solid.
    """
    x, y = (clamp(center[i], -size[i], size[i]) for i in range(2))
    top = surface_height((x, y), heights, size)
    way = vectors.sub((x, y, clamp(center[2], -size[3], top)), center)
    return way, (way[0] == 0) & (way[1] == 0) & (way[2] == 0)


def _nearby_triangles(
    heights: Array, size: Sequence[float], reach: float, center: Vec
) -> tuple[Vec, Vec, Vec]:
    """Returns the triangles within reach: each one's first corner, and its two edges from there.

    Each is counterclockwise from above.
    """
    nrow, ncol = heights.shape
    spacings = 2 * size[0] / (ncol - 1), 2 * size[1] / (nrow - 1)
    lowest = point_in_cells((center[0] - reach, center[1] - reach), heights, size)
    counts = [
        min(math.ceil(2 * reach / x) + 1, n - 1)
        for x, n in zip(spacings, (ncol, nrow), strict=True)
    ]
    first_col, first_row = (
        jnp.clip(jnp.floor(x), 0, n - 1 - count)
        for x, n, count in zip(lowest, (ncol, nrow), counts, strict=True)
    )
    first = first_row.astype(jnp.int32) * ncol + first_col.astype(jnp.int32)
    row, col = np.mgrid[: counts[1] + 1, : counts[0] + 1].astype(np.int32)
    z = size[2] * materialize(rows(jnp.ravel(heights), materialize(first + (row * ncol + col))))

    def for_triangles(below_diagonal: Part, above_diagonal: Part) -> jax.Array:
        both = (jnp.broadcast_to(x, counts[::-1]).ravel() for x in (below_diagonal, above_diagonal))
        return jnp.concatenate(list(both)).astype(z.dtype)

    start = z[:-1, :-1]
    x = first_col * spacings[0] - size[0] - center[0]
    y = first_row * spacings[1] - size[1] - center[1]
    x += col[:-1, :-1].astype(z.dtype) * spacings[0]
    y += row[:-1, :-1].astype(z.dtype) * spacings[1]
    corner = x, y, start - center[2]
    along_x = spacings[0], 0.0, z[:-1, 1:] - start
    along_y = 0.0, spacings[1], z[1:, :-1] - start
    diagonal = *spacings, z[1:, 1:] - start
    return materialize(
        (
            tuple(map(for_triangles, corner, corner)),
            tuple(map(for_triangles, along_x, diagonal)),
            tuple(map(for_triangles, diagonal, along_y)),
        )
    )


def _nearest_on_triangles(corner: Vec, first_edge: Vec, second_edge: Vec) -> Vec:
    """Returns the point of each triangle that is nearest to zero."""
    normal = vectors.cross(first_edge, second_edge)
    edges = [
        (corner, first_edge),
        (vectors.add(corner, first_edge), vectors.sub(second_edge, first_edge)),
        (vectors.add(corner, second_edge), vectors.scale(-1, second_edge)),
    ]
    is_over_face = True
    nearest = corner
    for start, edge in edges:
        is_over_face &= vectors.dot(vectors.cross(start, edge), normal) >= 0
        fraction = clamp(-vectors.dot(start, edge) / vectors.dot(edge, edge), 0, 1)
        point = vectors.add(start, vectors.scale(fraction, edge))
        is_nearer = vectors.dot(point, point) < vectors.dot(nearest, nearest)
        nearest = vectors.select(is_nearer, point, nearest)
    on_face = vectors.scale(vectors.dot(corner, normal) / vectors.dot(normal, normal), normal)
    return vectors.select(is_over_face, on_face, nearest)


def _distinct_nearest(points: Vec, tolerance: jax.Array) -> tuple[Vec, jax.Array]:
    """Returns a point for each slot, and whether the slot is used."""
    squares = materialize(vectors.dot(points, points))
    is_left = jnp.ones(squares.shape, bool)
    chosen = []
    is_used = []
    for _ in range(_SLOTS):
        is_nearest = materialize(first_largest(jnp.where(is_left, -squares, -jnp.inf)))
        nearest = materialize(tuple(jnp.where(is_nearest, x, 0).sum() for x in points))
        chosen.append(nearest)
        is_used.append(is_left.any())
        square = jax.lax.stop_gradient(vectors.dot(nearest, nearest))
        is_left &= vectors.dot(points, nearest) < square - tolerance * jnp.sqrt(square)
    return tuple(map(jnp.stack, zip(*chosen, strict=True))), jnp.stack(is_used)
