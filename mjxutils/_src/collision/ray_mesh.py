"""Casts rays straight down at the triangles of meshes, with a uniform grid to skip distant ones."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.collision.ray_primitives import MISS, earlier
from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import Vec
from mjxutils._src.validation import is_concrete

_MAX_CELLS_PER_AXIS = 256
# A triangle is also listed in the cells that it misses by less than this fraction of a cell.
_CELL_MARGIN = 1e-3


class _Grid(NamedTuple):
    """A square grid over the triangles' x and y.

    Attributes:
        triangles: A column for each cell, which lists the triangles that may overlap it. Short
            columns are padded with triangle 0.
        low: The least x and y, `(2,)`.
        density: The cells in a meter along x and y, `(2,)`.
        size: The number of cells along each axis.
    """

    triangles: np.ndarray
    low: np.ndarray
    density: np.ndarray
    size: int


def cast_down(origin: Vec, triangles: np.ndarray | jax.Array) -> jax.Array:
    """Returns the distance from each origin straight down to the first triangle, or `MISS`.

    Args:
        origin: Where the rays start, in the world.
        triangles: The corners of the triangles in the world, `(n, 3, 3)`. If they are concrete, a
            ray tests only those in its cell of a grid. If they are traced, it tests them all.
    """
    if is_concrete(triangles):
        grid = _build_grid(np.asarray(triangles))
        candidates = grid.triangles
        cells = _cell_of(grid, origin)
    else:
        candidates = np.arange(len(triangles))[:, None]  # one cell that holds everything
        cells = jnp.array(0)
    corners = jnp.asarray(triangles)

    def try_next(nearest: jax.Array, one_per_cell: jax.Array) -> tuple[jax.Array, None]:
        return earlier(nearest, _distance_down(origin, corners[one_per_cell[cells]])), None

    nearest, _ = jax.lax.scan(try_next, jnp.full_like(origin[2], MISS), jnp.asarray(candidates))
    return nearest


def _distance_down(origin: Vec, corners: jax.Array) -> jax.Array:
    """Casts each ray at one triangle, by its barycentric coordinates in the xy plane."""
    a, b, c = (vectors.sub(vectors.split(corners[..., i, :]), origin) for i in range(3))
    weights = (vectors.cross(b, c)[2], vectors.cross(c, a)[2], vectors.cross(a, b)[2])
    signed_area = sum(weights)
    unsigned_area = sum(jnp.abs(weight) for weight in weights)
    # Inside the triangle the weights have one sign, so the two sums are equal in size. The
    # tolerance keeps a ray from slipping between two triangles that share an edge.
    tolerance = 64 * jnp.finfo(corners.dtype).eps
    is_inside = (unsigned_area <= jnp.abs(signed_area) * (1 + tolerance)) & (signed_area != 0)
    t = -vectors.dot(weights, (a[2], b[2], c[2])) / jnp.where(is_inside, signed_area, 1)
    return jnp.where(is_inside & (t >= 0), t, MISS)


def _build_grid(triangles: np.ndarray) -> _Grid:
    """Lists each triangle in the cells that its bounding rectangle overlaps."""
    size = min(int(np.sqrt(len(triangles))), _MAX_CELLS_PER_AXIS)
    xy = triangles[..., :2]
    low = xy.min(axis=(0, 1))
    density = size / np.maximum(np.ptp(xy, axis=(0, 1)), 1e-9)
    in_cells = (xy - low) * density
    first_cells = np.clip(in_cells.min(axis=1) - _CELL_MARGIN, 0, size - 1).astype(int).tolist()
    last_cells = np.clip(in_cells.max(axis=1) + _CELL_MARGIN, 0, size - 1).astype(int).tolist()

    members: list[list[int]] = [[] for _ in range(size**2)]
    for triangle in range(len(triangles)):
        first_x, first_y = first_cells[triangle]
        last_x, last_y = last_cells[triangle]
        for x in range(first_x, last_x + 1):
            for cell in members[x * size + first_y : x * size + last_y + 1]:
                cell.append(triangle)

    table = np.zeros((max(map(len, members)), size**2), np.int32)
    for column, cell in zip(table.T, members, strict=True):
        column[: len(cell)] = cell
    return _Grid(table, low, density, size)


def _cell_of(grid: _Grid, point: Vec) -> jax.Array:
    """Returns the index of the cell that is nearest to each point."""

    def index_along(axis: int) -> jax.Array:
        in_cells = (point[axis] - grid.low[axis]) * grid.density[axis]
        return jnp.clip(in_cells, 0, grid.size - 1).astype(int)

    return index_along(0) * grid.size + index_along(1)
