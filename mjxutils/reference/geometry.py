"""Twins of `mjxutils.geometry`. The hull is found in exact arithmetic."""

import itertools
import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.validation import check_points
from mjxutils.reference.arrays import read_array
from mjxutils.reference.rotations import mat_to_quat
from mjxutils.types import FootFrame, Hull

__all__ = ["foot_frame", "hull_2d", "nearest_in_hull", "project_to_segment", "support_margin"]


def project_to_segment(x: ArrayLike, p0: ArrayLike, p1: ArrayLike) -> np.ndarray:
    """`p0 + clip((x - p0) · e / |e|², 0, 1) e`, with `e = p1 - p0`."""
    edge = np.subtract(p1, p0, dtype=float)
    along, squared = np.vecdot(np.subtract(x, p0), edge), np.vecdot(edge, edge)
    return np.add(p0, np.clip(along / np.where(squared > 0, squared, 1), 0, 1)[..., None] * edge)


def _read(
    name: str, points: ArrayLike, width: int, mask: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    """The points, and the indices of those that count."""
    array = np.asarray(points, float) if np.size(points) else np.zeros((0, width))
    check_points(name, array.shape, width)
    flags = np.ones(len(array)) if mask is None else read_array("mask", mask, (len(array),))
    return array, np.flatnonzero(flags)


def _turns_left(*points: np.ndarray) -> bool:
    (ax, ay), (bx, by), (cx, cy) = (map(Fraction, point) for point in points)
    return (bx - ax) * (cy - ay) > (by - ay) * (cx - ax)


def hull_2d(points: ArrayLike, *, mask: ArrayLike | None = None) -> Hull[np.ndarray]:
    """Andrew's monotone chain. It keeps the corners that only rounding has made."""
    array, active = _read("points", points, 2, mask)
    first_at = {tuple(array[i]): i for i in active[::-1]}
    order = [first_at[point] for point in sorted(first_at, reverse=True)]

    def side(order: list[Any]) -> list[Any]:
        chain: list[Any] = []
        for i in order:
            while len(chain) > 1 and not _turns_left(*array[[*chain[-2:], i]]):
                chain.pop()
            chain.append(i)
        return chain[:-1]

    corners = (
        sorted(order) if len(active) == 2 or len(order) < 2 else side(order) + side(order[::-1])
    )
    padding = (corners[:1] or [0]) * (max(len(array), 1) - len(corners))
    return Hull(np.array(corners + padding), np.array(len(corners)))


def _approach(
    point: ArrayLike, points: ArrayLike, mask: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest point and the margin, from a projection on every edge."""
    indices, count = hull_2d(points, mask=mask)
    corners = _read("points", points, 2, mask)[0][indices[:count]]
    edges = list(itertools.pairwise([*corners, *corners[:1]]))

    def of_point(x: np.ndarray) -> tuple[np.ndarray, float]:
        if not edges:
            return x, -math.inf
        nearest = min(
            (project_to_segment(x, *edge) for edge in edges), key=lambda y: math.dist(x, y)
        )
        if all(_turns_left(*edge, x) for edge in edges):
            return x, math.dist(x, nearest)
        return nearest, -math.dist(x, nearest)

    return np.vectorize(of_point, [float, float], signature="(2)->(2),()")(np.asarray(point, float))


def nearest_in_hull(
    point: ArrayLike, points: ArrayLike, *, mask: ArrayLike | None = None
) -> np.ndarray:
    """The point itself if it is inside, else its nearest projection on an edge."""
    return _approach(point, points, mask)[0]


def support_margin(
    point: ArrayLike,
    points: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    if_empty: ArrayLike = -math.inf,
) -> np.ndarray:
    """The distance to the nearest edge, negative outside."""
    margin = _approach(point, points, mask)[1]
    return np.where(np.isneginf(margin), if_empty, margin)


def _unit_across(axis: np.ndarray, *wishes: np.ndarray) -> np.ndarray:
    """The first of some unit vectors that is not along an axis, made perpendicular to it."""
    remains = (wish - (wish @ axis) * axis for wish in wishes)
    return next(rest / np.linalg.norm(rest) for rest in remains if np.linalg.norm(rest) >= 0.01)


def foot_frame(
    body_pos: ArrayLike,
    feet: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    forward: ArrayLike | None = None,
) -> FootFrame[np.ndarray]:
    """By the singular value decomposition of the feet about their mean."""
    body, (array, active) = read_array("body_pos", body_pos, (3,)), _read("feet", feet, 3, mask)
    standing = array[active] if len(active) else body[None]
    offsets, (east, north, up) = standing - standing[0], np.eye(3)
    _, spreads, axes = np.linalg.svd(np.pad(offsets - offsets.mean(axis=0), ((0, 2), (0, 0))))
    shares = (spreads / (math.hypot(*spreads) or 1)) ** 2

    if shares @ np.roll(shares, 1) > 1e-4:
        z = axes[2]
    else:
        z = _unit_across(axes[0] * (shares[0] > 0), up, east)
    z = -z if z[2] < 0 else z

    x = _unit_across(z, east, north)
    if forward is not None:
        wish = read_array("forward", forward, (3,))
        x = _unit_across(z, wish / (math.hypot(*wish) or 1), x)
    elif shares[0]:
        y, oblongness = np.cross(z, x), (shares[0] - shares[1]) / (shares[0] + shares[1])
        degrees = (math.degrees(math.atan2(axes[0] @ y, axes[0] @ x)) + 67.5) % 180 - 67.5
        t = np.interp(oblongness, (0.05, 0.15), (0, 1))
        angle = math.radians(degrees) * (3 * t**2 - 2 * t**3)
        x = math.cos(angle) * x + math.sin(angle) * y

    centre = standing.mean(axis=0)
    z = -z if z @ (body - centre) < 0 else z
    mat = np.column_stack([x, np.cross(z, x), z])
    return FootFrame(centre, mat, mat_to_quat(mat))
