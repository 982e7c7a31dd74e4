"""Reference for the distance from a height field, by brute force over all of its triangles.

`mj_geomDistance` cannot serve: against a height field, its result changes with `distmax`.

A sphere or a capsule is the segment `center + t * half_axis`, for `t` from -1 to 1, grown by its
radius. All of the work is in the height field's frame.
"""

import itertools
from collections.abc import Callable

import mujoco
import numpy as np

from mjxutils._src.model.element_types import is_shape

# The deepest point is found by sampling the segment, each time around the last best sample.
_NUM_SAMPLES = 2001
_NUM_REFINEMENTS = 4

_TERNARY_SEARCH_STEPS = 40


def height_field_distance(
    m: mujoco.MjModel, d: mujoco.MjData, hfield_geom: int, geom: int
) -> tuple[float, np.ndarray]:
    """Returns the distance from a height field to a sphere or a capsule, and `fromto`."""
    hfield = m.geom_dataid[hfield_geom]
    origin = d.geom_xpos[hfield_geom]
    mat = d.geom_xmat[hfield_geom].reshape(3, 3)
    radius = m.geom_size[geom, 0]
    half_length = m.geom_size[geom, 1] if is_shape(m.geom_type[geom], "capsule") else 0
    center = (d.geom_xpos[geom] - origin) @ mat
    half_axis = (half_length * d.geom_xmat[geom].reshape(3, 3)[:, 2]) @ mat
    surface, bottom = _triangles(m, hfield)

    deepest, depth = _deepest_point(m, hfield, center, half_axis)
    if depth > 0:  # then only that point counts, and it may not leave through the bottom
        sign = -1
        point, offset = _nearest_to_segment(surface, deepest, np.zeros(3))
    else:
        sign = 1
        point, offset = _nearest_to_segment(np.concatenate([surface, bottom]), center, half_axis)

    length = np.linalg.norm(offset)
    normal = sign * offset / length if length else np.array([0, 0, 1])
    fromto = np.array([point - offset, point - radius * normal]) @ mat.T + origin
    return float(sign * length - radius), fromto.ravel()


def _grid(m: mujoco.MjModel, hfield: int) -> np.ndarray:
    """Returns the vertices, `(nrow, ncol, 3)`."""
    heights = m.hfield(hfield).data.astype(float)
    nrow, ncol = heights.shape
    half_x, half_y, top_height, _ = m.hfield_size[hfield]
    xs, ys = np.meshgrid(np.linspace(-half_x, half_x, ncol), np.linspace(-half_y, half_y, nrow))
    return np.dstack([xs, ys, top_height * heights])


def _triangles(m: mujoco.MjModel, hfield: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the triangles `(n, 3, 3)` of the surface and the walls, and those of the bottom."""

    def split_cells(grid: np.ndarray) -> np.ndarray:
        first = grid[:-1, :-1]
        opposite = grid[1:, 1:]
        halves = [np.stack([first, side, opposite], 2) for side in (grid[:-1, 1:], grid[1:, :-1])]
        return np.reshape(halves, (-1, 3, 3))

    top = _grid(m, hfield)
    base = top * [1, 1, 0] - [0, 0, m.hfield_size[hfield, 3]]
    layers = np.stack([top, base])
    walls = [split_cells(layers.take(end, axis)) for axis in (1, 2) for end in (0, -1)]
    base_corners = base[np.ix_([0, -1], [0, -1])]
    return np.concatenate([split_cells(top), *walls]), split_cells(base_corners)


def _depths(m: mujoco.MjModel, hfield: int, points: np.ndarray) -> np.ndarray:
    """Returns how far each point is under the surface, or -inf if beside or below the solid."""
    grid = _grid(m, hfield)
    half_sizes = m.hfield_size[hfield, :2]
    in_cells = (points[:, :2] + half_sizes) / (grid[1, 1, :2] - grid[0, 0, :2])
    nrow, ncol, _ = grid.shape
    col, row = np.clip(in_cells.astype(int), 0, [ncol - 2, nrow - 2]).T
    u, v = in_cells.T - [col, row]

    # Interpolate between the three corners of the triangle that the point is over.
    z = grid[..., 2]
    off_diagonal = np.where(u > v, z[row, col + 1], z[row + 1, col])
    height = (1 - np.maximum(u, v)) * z[row, col] + np.abs(u - v) * off_diagonal
    height += np.minimum(u, v) * z[row + 1, col + 1]

    is_within_walls = (np.abs(points[:, :2]) <= half_sizes).all(axis=1)
    is_above_bottom = points[:, 2] >= -m.hfield_size[hfield, 3]
    return np.where(is_within_walls & is_above_bottom, height - points[:, 2], -np.inf)


def _deepest_point(
    m: mujoco.MjModel, hfield: int, center: np.ndarray, half_axis: np.ndarray
) -> tuple[np.ndarray, float]:
    """Returns the point of a segment that is farthest under the surface, and how far that is."""
    low, high = -1.0, 1.0
    for _ in range(_NUM_REFINEMENTS):
        ts = np.linspace(low, high, _NUM_SAMPLES)
        points = center + ts[:, None] * half_axis
        depths = _depths(m, hfield, points)
        best = int(depths.argmax())
        low = ts[max(best - 1, 0)]
        high = ts[min(best + 1, _NUM_SAMPLES - 1)]

    # A point on a wall is at no distance from the outside, so an end that is inside replaces it.
    is_on_wall = np.isclose(np.abs(points[best, :2]), m.hfield_size[hfield, :2]).any()
    ends = np.array([center - half_axis, center + half_axis])
    end_depths = _depths(m, hfield, ends)
    if is_on_wall and end_depths.max() > 0:
        return ends[end_depths.argmax()], end_depths.max()
    return points[best], depths[best]


def _nearest_to_segment(
    triangles: np.ndarray, center: np.ndarray, half_axis: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the segment's point that is nearest to a triangle, and the vector from that to it."""

    def offsets(ts: np.ndarray) -> np.ndarray:
        return _offsets_from_triangles(triangles, center + ts[:, None] * half_axis)

    def distances(ts: np.ndarray) -> np.ndarray:
        return np.linalg.norm(offsets(ts), axis=1)

    ts = _minimize_each(distances, len(triangles)) if half_axis.any() else np.zeros(len(triangles))
    nearest = distances(ts).argmin()
    return center + ts[nearest] * half_axis, offsets(ts)[nearest]


def _offsets_from_triangles(triangles: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Returns the shortest vector from each triangle to its point: from its face, or an edge."""
    first, *others = triangles.swapaxes(0, 1)
    edges = np.stack([corner - first for corner in others], axis=-1)
    weights = np.linalg.solve(edges.mT @ edges, edges.mT @ (points - first)[..., None])
    is_over_face = (weights >= 0).all(axis=(1, 2)) & (weights.sum(axis=(1, 2)) <= 1)
    offsets = [np.where(is_over_face[:, None], points - first - (edges @ weights)[..., 0], np.inf)]
    for start, end in itertools.combinations([first, *others], 2):
        edge = end - start
        fraction = np.vecdot(points - start, edge) / np.vecdot(edge, edge)
        offsets.append(points - start - fraction.clip(0, 1)[:, None] * edge)
    shortest = np.linalg.norm(offsets, axis=-1).argmin(axis=0)
    return np.array(offsets)[shortest, np.arange(len(points))]


def _minimize_each(convex: Callable[[np.ndarray], np.ndarray], count: int) -> np.ndarray:
    """A ternary search on [-1, 1], for many convex functions at once."""
    low = np.full(count, -1.0)
    high = np.ones(count)
    for _ in range(_TERNARY_SEARCH_STEPS):
        left = 0.55 * low + 0.45 * high
        right = 0.45 * low + 0.55 * high
        is_left_lower = convex(left) < convex(right)
        low = np.where(is_left_lower, low, left)
        high = np.where(is_left_lower, right, high)
    return (low + high) / 2
