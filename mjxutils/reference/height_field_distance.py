"""Reference for the distance from a height field, by brute force over all of its triangles.

`mj_geomDistance` cannot serve: against a height field, its result changes with `distmax`.
"""

import itertools
from collections.abc import Callable

import mujoco
import numpy as np

from mjxutils._src.model.element_types import is_shape

_SAMPLES = 2001
_ZOOMS = 4
_SEARCH_STEPS = 40


def height_field_distance(
    m: mujoco.MjModel, d: mujoco.MjData, field: int, geom: int
) -> tuple[float, np.ndarray]:
    """Returns the distance from a height field to a sphere or a capsule, and `fromto`."""
    mat = d.geom_xmat[field].reshape(3, 3)
    center = (d.geom_xpos[geom] - d.geom_xpos[field]) @ mat
    half = (
        is_shape(m.geom_type[geom], "capsule")
        * m.geom_size[geom, 1]
        * d.geom_xmat[geom, 2::3]
        @ mat
    )
    surface, bottom = _triangles(m, m.geom_dataid[field])

    deepest, depth = _deepest(m, m.geom_dataid[field], center, half)
    if depth > 0:
        sign, triangles, center, half = -1, surface, deepest, 0 * half
    else:
        sign, triangles = 1, np.concatenate([surface, bottom])

    def offsets(t: np.ndarray) -> np.ndarray:
        return _from_triangles(triangles, center + t[:, None] * half)

    ts = np.zeros(len(triangles))
    if half.any():
        ts = _minimize_each(lambda t: np.linalg.norm(offsets(t), axis=1), len(triangles))
    nearest = np.linalg.norm(offsets(ts), axis=1).argmin()
    offset, point = offsets(ts)[nearest], center + ts[nearest] * half
    length, radius = np.linalg.norm(offset), m.geom_size[geom, 0]
    normal = sign * offset / length if length else np.array([0, 0, 1])
    fromto = np.array([point - offset, point - radius * normal]) @ mat.T + d.geom_xpos[field]
    return float(sign * length - radius), fromto.ravel()


def _grid(m: mujoco.MjModel, field: int) -> np.ndarray:
    """Returns the vertices, `(nrow, ncol, 3)`."""
    heights = m.hfield(field).data.astype(float)
    x, y, top, _ = m.hfield_size[field]
    xs, ys = np.meshgrid(np.linspace(-x, x, heights.shape[1]), np.linspace(-y, y, len(heights)))
    return np.dstack([xs, ys, top * heights])


def _triangles(m: mujoco.MjModel, field: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the corners of the surface's and the walls' triangles, and those of the bottom's."""

    def split(grid: np.ndarray) -> np.ndarray:
        halves = [
            np.stack([grid[:-1, :-1], x, grid[1:, 1:]], 2) for x in (grid[:-1, 1:], grid[1:, :-1])
        ]
        return np.reshape(halves, (-1, 3, 3))

    top = _grid(m, field)
    base = top * [1, 1, 0] - [0, 0, m.hfield_size[field, 3]]
    sides = np.stack([top, base])
    walls = [split(sides.take(end, axis)) for axis in (1, 2) for end in (0, -1)]
    return np.concatenate([split(top), *walls]), split(base[np.ix_([0, -1], [0, -1])])


def _deepest(
    m: mujoco.MjModel, field: int, center: np.ndarray, half: np.ndarray
) -> tuple[np.ndarray, float]:
    """Returns the point of a segment that is farthest under the surface, and how far that is."""
    grid = _grid(m, field)
    x, y, _, base = m.hfield_size[field]
    low, high = -1.0, 1.0
    ends: list[tuple[np.ndarray, float]] = []
    for _ in range(_ZOOMS):
        ts = np.linspace(low, high, _SAMPLES)
        points = center + ts[:, None] * half
        cells = (points[:, :2] + [x, y]) / (grid[1, 1, :2] - grid[0, 0, :2])
        col, row = np.clip(cells.astype(int), 0, np.array(grid.shape[1::-1]) - 2).T
        u, v = cells.T - [col, row]
        z = grid[..., 2]
        between = np.where(u > v, z[row, col + 1], z[row + 1, col])
        height = (1 - np.maximum(u, v)) * z[row, col] + np.abs(u - v) * between
        height += np.minimum(u, v) * z[row + 1, col + 1]
        is_within = (np.abs(points[:, :2]) <= [x, y]).all(axis=1) & (points[:, 2] >= -base)
        depths = np.where(is_within, height - points[:, 2], -np.inf)
        ends = ends or [(points[i], depths[i]) for i in (0, -1)]
        best = int(depths.argmax())
        low, high = ts[max(best - 1, 0)], ts[min(best + 1, _SAMPLES - 1)]
    end = max(ends, key=lambda end: end[1])
    is_on_wall = np.isclose(np.abs(points[best, :2]), [x, y]).any()
    return end if is_on_wall and end[1] > 0 else (points[best], depths[best])


def _from_triangles(triangles: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Returns the shortest vector from each triangle to its point."""
    first, *others = triangles.swapaxes(0, 1)
    edges = np.stack([corner - first for corner in others], axis=-1)
    weights = np.linalg.solve(edges.mT @ edges, edges.mT @ (points - first)[..., None])
    is_over = (weights >= 0).all(axis=(1, 2)) & (weights.sum(axis=(1, 2)) <= 1)
    offsets = [np.where(is_over[:, None], points - first - (edges @ weights)[..., 0], np.inf)]
    for start, end in itertools.combinations([first, *others], 2):
        share = np.vecdot(points - start, end - start) / np.vecdot(end - start, end - start)
        offsets.append(points - start - share.clip(0, 1)[:, None] * (end - start))
    return np.array(offsets)[
        np.linalg.norm(offsets, axis=-1).argmin(axis=0), np.arange(len(points))
    ]


def _minimize_each(convex: Callable[[np.ndarray], np.ndarray], count: int) -> np.ndarray:
    """A ternary search on [-1, 1], for many functions at once."""
    low, high = np.full(count, -1.0), np.ones(count)
    for _ in range(_SEARCH_STEPS):
        left, right = 0.55 * low + 0.45 * high, 0.45 * low + 0.55 * high
        is_left_lower = convex(left) < convex(right)
        low, high = np.where(is_left_lower, low, left), np.where(is_left_lower, right, high)
    return (low + high) / 2
