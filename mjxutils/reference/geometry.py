"""Reference for `mjxutils.geometry`. The convex hull is found in exact rational arithmetic."""

import itertools
import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.validation import check_points
from mjxutils.reference.c_interface import read_array
from mjxutils.reference.rotations import mat_to_quat
from mjxutils.types import FootFrame, Hull

__all__ = ["foot_frame", "hull_2d", "nearest_in_hull", "project_to_segment", "support_margin"]


def project_to_segment(x: ArrayLike, p0: ArrayLike, p1: ArrayLike) -> np.ndarray:
    """Reference for `mxu.geometry.project_to_segment`.

    The result is `p0 + clip((x - p0) · e / |e|², 0, 1) e`, where `e = p1 - p0`.
    """
    edge = np.subtract(p1, p0, dtype=float)
    along = np.vecdot(np.subtract(x, p0), edge)
    squared_length = np.vecdot(edge, edge)
    fraction = np.clip(along / np.where(squared_length > 0, squared_length, 1), 0, 1)
    return np.add(p0, fraction[..., None] * edge)


def _read_points(
    name: str, points: ArrayLike, width: int, mask: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the points as an array, and the indices of those that the mask keeps."""
    array = np.asarray(points, float) if np.size(points) else np.zeros((0, width))
    check_points(name, array.shape, width)
    flags = np.ones(len(array)) if mask is None else read_array("mask", mask, (len(array),))
    return array, np.flatnonzero(flags)


def _turns_left(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> bool:
    """Returns whether the path through three points turns strictly left, without rounding."""
    ax, ay = map(Fraction, a)
    bx, by = map(Fraction, b)
    cx, cy = map(Fraction, c)
    return (bx - ax) * (cy - ay) > (by - ay) * (cx - ax)


def hull_2d(points: ArrayLike, *, mask: ArrayLike | None = None) -> Hull[np.ndarray]:
    """Reference for `mxu.geometry.hull_2d`, by Andrew's monotone chain algorithm.

    Its arithmetic is exact, so it keeps a point that lies outside an edge only through rounding.
    """
    array, active = _read_points("points", points, 2, mask)
    # Going backward lets the lowest index win among equal points.
    index_of_point = {tuple(array[i]): i for i in active[::-1]}
    order = [index_of_point[point] for point in sorted(index_of_point, reverse=True)]

    def half_hull(indices: list[int]) -> list[int]:
        chain: list[int] = []
        for i in indices:
            while len(chain) > 1 and not _turns_left(array[chain[-2]], array[chain[-1]], array[i]):
                chain.pop()
            chain.append(i)
        return chain[:-1]

    if len(active) == 2 or len(order) < 2:
        vertices = sorted(order)
    else:
        vertices = half_hull(order) + half_hull(order[::-1])
    filler = vertices[0] if vertices else 0
    padding = [filler] * (max(len(array), 1) - len(vertices))
    return Hull(np.array(vertices + padding), np.array(len(vertices)))


def _nearest_and_margin(
    point: ArrayLike, points: ArrayLike, mask: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the hull's nearest point and the signed distance, by projecting on every edge."""
    indices, count = hull_2d(points, mask=mask)
    array, _ = _read_points("points", points, 2, mask)
    vertices = array[indices[:count]]
    edges = list(itertools.pairwise([*vertices, *vertices[:1]]))

    def of_point(x: np.ndarray) -> tuple[np.ndarray, float]:
        if not edges:
            return x, -math.inf
        projections = [project_to_segment(x, start, end) for start, end in edges]
        nearest = min(projections, key=lambda projection: math.dist(x, projection))
        is_inside = all(_turns_left(start, end, x) for start, end in edges)
        if is_inside:
            return x, math.dist(x, nearest)
        return nearest, -math.dist(x, nearest)

    of_all_points = np.vectorize(of_point, [float, float], signature="(2)->(2),()")
    return of_all_points(np.asarray(point, float))


def nearest_in_hull(
    point: ArrayLike, points: ArrayLike, *, mask: ArrayLike | None = None
) -> np.ndarray:
    """Reference for `mxu.geometry.nearest_in_hull`.

    The result is the point itself if it is inside, and otherwise its nearest projection on an edge.
    """
    return _nearest_and_margin(point, points, mask)[0]


def support_margin(
    point: ArrayLike,
    points: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    if_empty: ArrayLike = -math.inf,
) -> np.ndarray:
    """Reference for `mxu.geometry.support_margin`: the signed distance to the nearest edge."""
    margin = _nearest_and_margin(point, points, mask)[1]
    return np.where(np.isneginf(margin), if_empty, margin)


def _perpendicular_unit(axis: np.ndarray, *candidates: np.ndarray) -> np.ndarray:
    """Returns the first candidate that is not along `axis`, made perpendicular to it and unit."""
    projections = (vector - (vector @ axis) * axis for vector in candidates)
    usable = next(vector for vector in projections if np.linalg.norm(vector) >= 0.01)
    return usable / np.linalg.norm(usable)


def foot_frame(
    body_pos: ArrayLike,
    feet: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    forward: ArrayLike | None = None,
) -> FootFrame[np.ndarray]:
    """Reference for `mxu.geometry.foot_frame`.

    The principal axes of the stance come from a singular value decomposition of the feet's
    positions about their mean.
    """
    body = read_array("body_pos", body_pos, (3,))
    array, active = _read_points("feet", feet, 3, mask)
    standing = array[active] if len(active) else body[None]
    world_x, world_y, world_z = np.eye(3)

    # Subtracting one foot first makes the offsets of coincident feet exactly zero.
    offsets = standing - standing[0]
    centered = offsets - offsets.mean(axis=0)
    # Two rows of zeros give three singular values, even for one foot.
    _, spreads, axes = np.linalg.svd(np.pad(centered, ((0, 2), (0, 0))))
    variance_shares = (spreads / (math.hypot(*spreads) or 1)) ** 2
    largest, second, _ = variance_shares

    spans_a_plane = variance_shares @ np.roll(variance_shares, 1) > 1e-4
    if spans_a_plane:
        z = axes[2]
    else:
        line = axes[0] if largest > 0 else np.zeros(3)
        z = _perpendicular_unit(line, world_z, world_x)
    if z[2] < 0:
        z = -z

    x = _perpendicular_unit(z, world_x, world_y)
    if forward is not None:
        heading = read_array("forward", forward, (3,))
        x = _perpendicular_unit(z, heading / (math.hypot(*heading) or 1), x)
    elif largest:
        # Turn x toward the first principal axis. The turn fades out as the stance becomes square.
        y = np.cross(z, x)
        degrees = math.degrees(math.atan2(axes[0] @ y, axes[0] @ x))
        degrees = (degrees + 67.5) % 180 - 67.5
        elongation = (largest - second) / (largest + second)
        t = np.interp(elongation, (0.05, 0.15), (0, 1))
        angle = math.radians(degrees) * (3 * t**2 - 2 * t**3)
        x = math.cos(angle) * x + math.sin(angle) * y

    center = standing.mean(axis=0)
    if z @ (body - center) < 0:
        z = -z
    mat = np.column_stack([x, np.cross(z, x), z])
    return FootFrame(center, mat, mat_to_quat(mat))
