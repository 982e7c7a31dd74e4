"""Segments and convex polygons, with fixed shapes. Tolerances are angles, so any scale works."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import as_floats, direction_and_length, with_trailing_shape
from mjxutils._src.validation import check_points, check_shape
from mjxutils.types import Hull, Values

# A corner that turns by less than this many epsilons, in radians, is straight.
_STRAIGHT = 16


def project_to_segment(x: Values, p0: Values, p1: Values) -> jax.Array:
    """The point nearest to `x` on a segment, in any dimension. Leading axes broadcast.

    >>> mxu.geometry.project_to_segment([3, 1, 1], [0, 0, 0], [2, 0, 0]).tolist()
    [2.0, 0.0, 0.0]
    """
    point, start, end = as_floats(x, p0, p1)
    if not point.ndim:
        raise ValueError("x has shape (), expected (..., n)")
    start = with_trailing_shape("p0", start, point.shape[-1])
    end = with_trailing_shape("p1", end, point.shape[-1])
    direction, length = direction_and_length(end - start)
    along = _dot(point - start, direction)[..., None]
    between = start + along * direction
    return jnp.where(along <= 0, start, jnp.where(along >= length[..., None], end, between))


def hull_2d(points: Values, *, mask: Values | None = None) -> Hull[jax.Array]:
    """The corners of the convex hull of `points`, `(n, 2)`, or of those where `mask` holds.

    They run anticlockwise from the largest x, and of those the largest y; just two points keep
    their order. Points on an edge are left out, and of equal points the first stands for all.
    `points[hull.indices]` is the polygon, padded with its first corner. The work grows as `n²`.

    >>> hull = mxu.geometry.hull_2d([[0, 0], [1, 0], [0.5, 0], [0, 1]])
    >>> hull.indices.tolist(), int(hull.count)
    ([1, 3, 0, 1], 3)
    """
    return _hull(*read_points("points", points, 2, mask))


def nearest_in_hull(point: Values, points: Values, *, mask: Values | None = None) -> jax.Array:
    """The point of the convex hull nearest to `point`, `(..., 2)`; with no points, `point`."""
    return _approach(point, points, mask).nearest


def support_margin(
    point: Values, points: Values, *, mask: Values | None = None, if_empty: Values = -jnp.inf
) -> jax.Array:
    """The distance from `point`, `(..., 2)`, to the edge of the convex hull: positive inside.

    One or two points have no inside. With none, the result is `if_empty`.

    >>> feet = [[0, 0], [2, 0], [2, 2], [0, 2]]
    >>> mxu.geometry.support_margin([[0.5, 1], [3, 1]], feet).tolist()
    [0.5, -1.0]
    """
    found = _approach(point, points, mask)
    return jnp.where(found.is_empty, jnp.asarray(if_empty, found.margin.dtype), found.margin)


def read_points(
    name: str, points: Values, width: int, mask: Values | None
) -> tuple[jax.Array, jax.Array]:
    """At least one row, with zeros where masked, so that no NaN leaks from there; and the mask."""
    (array,) = as_floats(points)
    array = array if array.size else array.reshape(0, width)
    check_points(name, array.shape, width)
    active = jnp.ones(len(array), bool) if mask is None else jnp.asarray(mask, bool)
    check_shape("mask", active.shape, (len(array),))
    if not len(array):
        return jnp.zeros((1, width), array.dtype), jnp.zeros(1, bool)
    return jnp.where(active[:, None], array, 0), active


def _dot(a: jax.Array, b: jax.Array) -> jax.Array:
    return jnp.sum(a * b, axis=-1)


def _hull(points: jax.Array, active: jax.Array) -> Hull[jax.Array]:
    """Decides each point by itself, so that no rounding can list one twice.

    In order of x and then y, a point is a corner of the lower side if every line that arrives at it
    is less steep than every line that leaves it, and of the upper side if the opposite holds.
    """
    x, y = jax.lax.stop_gradient(points).T
    index = jnp.arange(len(x), dtype=jnp.int32)
    dx, dy = x - x[:, None], y - y[:, None]  # from a row's point to a column's
    is_later = active & ((dx > 0) | ((dx == 0) & (dy > 0)))
    is_earlier = active & ((dx < 0) | ((dx == 0) & (dy < 0)))
    is_copy = jnp.any(active & (dx == 0) & (dy == 0) & (index < index[:, None]), axis=1)

    # It rises with the line's angle, from -1 to 1.
    steepness = jnp.where(is_later, dy, -dy) / jnp.where(
        is_later | is_earlier, abs(dx) + abs(dy), 1
    )

    def is_corner(steepness: jax.Array) -> jax.Array:
        arriving = jnp.max(steepness, axis=1, where=is_earlier, initial=-jnp.inf)
        leaving = jnp.min(steepness, axis=1, where=is_later, initial=jnp.inf)
        return active & ~is_copy & (leaving - arriving > _STRAIGHT * jnp.finfo(x.dtype).eps)

    # The two extreme points are on both sides, and count with the upper one.
    upper = is_corner(-steepness)
    lower = is_corner(steepness) & ~upper
    count = jnp.sum(upper | lower, dtype=jnp.int32)
    rank = jnp.where(upper, jnp.sum(upper & is_later, 1), jnp.sum(upper | (lower & is_earlier), 1))
    rank = jnp.where(active.sum() == 2, jnp.cumsum(active) - 1, rank)
    wanted = jnp.where(index < count, index, 0)[:, None]
    indices = jnp.max(jnp.where((upper | lower) & (rank == wanted), index, 0), axis=1)
    return Hull(indices, count)


class _Approach(NamedTuple):
    nearest: jax.Array
    margin: jax.Array
    is_empty: jax.Array


def _approach(point: Values, points: Values, mask: Values | None) -> _Approach:
    point, points = as_floats(point, points)
    point = with_trailing_shape("point", point, 2)
    points, active = read_points("points", points, 2, mask)
    hull = _hull(points, active)
    corners = points[hull.indices]
    offsets = point[..., None, :] - corners

    # Unless a corner is nearest, the margin is the least distance to an edge's line, inside and
    # outside alike. That has the right slope on the edge, which the length of an offset has not.
    along, length = direction_and_length(jnp.roll(corners, -1, axis=0) - corners)
    inward = jnp.stack([-along[:, 1], along[:, 0]], axis=-1)
    depths = _dot(offsets, inward)
    edge = jnp.argmin(jnp.where(length > 0, depths, jnp.inf), axis=-1)
    depth = jnp.take_along_axis(depths, edge[..., None], axis=-1)
    on_edge = point - jnp.where(depth < 0, depth, 0) * inward[edge]

    # A corner is nearest if no other corner lies on the point's side of it.
    headings, _ = direction_and_length(offsets)
    is_nearest = jnp.all(_dot(headings[..., None, :], corners - corners[:, None]) <= 0, axis=-1)
    corner, at_corner = corners[jnp.argmax(is_nearest, axis=-1)], is_nearest.any(axis=-1)
    _, distance = direction_and_length(point - corner)

    is_empty = hull.count == 0
    nearest = jnp.where(is_empty, point, jnp.where(at_corner[..., None], corner, on_edge))
    margin = jnp.where(at_corner, -distance, depth[..., 0])
    # Comparisons drop a NaN, and a diverged robot must not look balanced.
    is_lost = jnp.isnan(points).any()
    return _Approach(
        jnp.where(is_lost, jnp.nan, nearest), jnp.where(is_lost, jnp.nan, margin), is_empty
    )
