"""Line segments, 2D convex hulls and support polygons, in arrays of fixed shape.

The tolerances are angles, so the points may have any scale.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import (
    align_batches,
    as_floats,
    direction_and_length,
    to_rank,
    with_trailing_shape,
)
from mjxutils._src.validation import check_points, check_shape
from mjxutils.types import Hull, Values

# A point is not a vertex if the boundary turns there by less than this many machine epsilons, in
# radians.
_MIN_TURN_IN_EPSILONS = 16


def project_to_segment(x: Values, p0: Values, p1: Values) -> jax.Array:
    """Returns the point of a line segment that is nearest to `x`, in any dimension.

    Args:
        x: The point, `(..., n)`. The leading axes of all three arguments broadcast.
        p0: The segment's start, `(..., n)`.
        p1: The segment's end, `(..., n)`. It may equal the start.

    Returns:
        The nearest point, `(..., n)`.

    Example:
        >>> mxu.geometry.project_to_segment([3, 1, 1], [0, 0, 0], [2, 0, 0]).tolist()
        [2.0, 0.0, 0.0]
    """
    point, start, end = as_floats(x, p0, p1)
    if point.ndim == 0:
        raise ValueError("x has shape (), expected (..., n)")
    start = with_trailing_shape("p0", start, point.shape[-1])
    end = with_trailing_shape("p1", end, point.shape[-1])
    point, start, end = align_batches(x=point, p0=start, p1=end)

    direction, length = direction_and_length(end - start)
    along = _dot(point - start, direction)[..., None]
    on_line = start + along * direction
    return jnp.where(along <= 0, start, jnp.where(along >= length[..., None], end, on_line))


def hull_2d(points: Values, *, mask: Values | None = None) -> Hull[jax.Array]:
    """Returns the vertices of the convex hull of points in a plane.

    Points on an edge are not vertices, and of equal points only the first is one. All pairs of
    points are compared, so the work grows as `n²`. That suits feet, and not point clouds.

    Args:
        points: The points, `(n, 2)`.
        mask: Which points to use, `(n,)`. By default, all.

    Returns:
        `(indices, count)`. `points[indices]` is the polygon, padded to `n` rows with its first
        vertex. It runs counterclockwise from the point with the largest x, or if several have it,
        the one with the largest y. If there are only two points, they keep their order.

    Example:
        >>> hull = mxu.geometry.hull_2d([[0, 0], [1, 0], [0.5, 0], [0, 1]])
        >>> hull.indices.tolist(), int(hull.count)
        ([1, 3, 0, 1], 3)
    """
    points, active = read_points("points", points, 2, mask)
    return _convex_hull(points, active)


def nearest_in_hull(point: Values, points: Values, *, mask: Values | None = None) -> jax.Array:
    """Projects a point onto the convex hull of points in a plane, such as a support polygon.

    Args:
        point: The point to project, `(..., 2)`.
        points: The points that span the hull, `(n, 2)`.
        mask: Which of `points` to use, `(n,)`. By default, all.

    Returns:
        The nearest point of the hull, `(..., 2)`. It is `point` itself if that is inside, or if the
        hull is empty.

    Example:
        >>> feet = [[0, 0], [2, 0], [2, 2], [0, 2]]
        >>> mxu.geometry.nearest_in_hull([[0.5, 1], [3, 1]], feet).tolist()
        [[0.5, 1.0], [2.0, 1.0]]
    """
    return _project_to_hull(point, points, mask).nearest


def support_margin(
    point: Values, points: Values, *, mask: Values | None = None, if_empty: Values = -jnp.inf
) -> jax.Array:
    """Returns the signed distance from a point to the boundary of a convex hull, positive inside.

    For the center of mass and the feet that touch the ground, it is the static stability margin.
    The hull of one or two points has no inside, so its margin is at most zero.

    Args:
        point: The point, `(..., 2)`.
        points: The points that span the hull, `(n, 2)`.
        mask: Which of `points` to use, `(n,)`. By default, all.
        if_empty: The result if there are no points to use.

    Returns:
        The margin, `(...)`, in the unit of the points. It is NaN if a point in use is.

    Example:
        >>> feet = [[0, 0], [2, 0], [2, 2], [0, 2]]
        >>> mxu.geometry.support_margin([[0.5, 1], [3, 1]], feet).tolist()
        [0.5, -1.0]
    """
    _, margin, is_empty = _project_to_hull(point, points, mask)
    return jnp.where(is_empty, jnp.asarray(if_empty, margin.dtype), margin)


def read_points(
    name: str, points: Values, width: int, mask: Values | None
) -> tuple[jax.Array, jax.Array]:
    """Checks points `(n, width)` and their mask `(n,)`, and returns both as arrays.

    Points that are masked out become zero, so that no NaN leaks from them. If there are no points,
    the result has one that is masked out.
    """
    (array,) = as_floats(points)
    if array.size == 0:
        array = array.reshape(0, width)
    check_points(name, array.shape, width)
    active = jnp.ones(len(array), bool) if mask is None else jnp.asarray(mask, bool)
    check_shape("mask", active.shape, (len(array),))
    if len(array) == 0:
        return jnp.zeros((1, width), array.dtype), jnp.zeros(1, bool)
    return jnp.where(active[:, None], array, 0), active


def _dot(a: jax.Array, b: jax.Array) -> jax.Array:
    return jnp.sum(a * b, axis=-1)


def _count(mask: jax.Array) -> jax.Array:
    """Returns the number of true entries along the last axis."""
    return jnp.sum(mask, axis=-1, dtype=jnp.int32)


def _convex_hull(points: jax.Array, active: jax.Array) -> Hull[jax.Array]:
    """Finds the lower and upper chains of the hull, without sorting or a loop.

    Order the points by x and then by y. A point is a vertex of the lower chain if every line that
    arrives from an earlier point has a smaller angle than every line that leaves for a later one.
    For the upper chain, the opposite holds. Each point is tested by itself, so rounding cannot list
    one twice.
    """
    x, y = jax.lax.stop_gradient(points).T
    index = jnp.arange(len(x), dtype=jnp.int32)

    # In these `(n, n)` arrays, entry [i, j] describes the point j as seen from the point i.
    dx = x[None, :] - x[:, None]
    dy = y[None, :] - y[:, None]
    is_later = active[None, :] & ((dx > 0) | ((dx == 0) & (dy > 0)))
    is_earlier = active[None, :] & ((dx < 0) | ((dx == 0) & (dy < 0)))
    is_equal = active[None, :] & (dx == 0) & (dy == 0)
    # A pseudo-angle, which rises from -1 to 1 with the angle of the line through the two points.
    manhattan_distance = jnp.where(is_later | is_earlier, abs(dx) + abs(dy), 1)
    angle = jnp.where(is_later, dy, -dy) / manhattan_distance

    is_duplicate = jnp.any(is_equal & (index[None, :] < index[:, None]), axis=1)
    min_turn = _MIN_TURN_IN_EPSILONS * jnp.finfo(x.dtype).eps

    def turns_left(angle: jax.Array) -> jax.Array:
        arriving = jnp.max(angle, axis=1, where=is_earlier, initial=-jnp.inf)
        leaving = jnp.min(angle, axis=1, where=is_later, initial=jnp.inf)
        return active & ~is_duplicate & (leaving - arriving > min_turn)

    # The first and last points are on both chains, and are counted with the upper one.
    on_upper = turns_left(-angle)
    on_lower = turns_left(angle) & ~on_upper
    is_vertex = on_upper | on_lower
    count = _count(is_vertex)

    # A vertex's position counts those before it: back along the upper chain, then along the lower.
    upper_position = _count(on_upper[None, :] & is_later)
    lower_position = _count(on_upper[None, :] | (on_lower[None, :] & is_earlier))
    position = jnp.where(on_upper, upper_position, lower_position)
    given_position = jnp.cumsum(active, dtype=jnp.int32) - 1
    position = jnp.where(_count(active) == 2, given_position, position)

    wanted_position = jnp.where(index < count, index, 0)
    is_wanted = is_vertex[None, :] & (position[None, :] == wanted_position[:, None])
    indices = jnp.max(jnp.where(is_wanted, index[None, :], 0), axis=1)
    return Hull(indices, count)


class _Projection(NamedTuple):
    """A hull's nearest point, the signed distance to its boundary, and whether it is empty."""

    nearest: jax.Array
    margin: jax.Array
    is_empty: jax.Array


def _project_to_hull(point: Values, points: Values, mask: Values | None) -> _Projection:
    point, points = as_floats(point, points)
    point = with_trailing_shape("point", point, 2)
    points, active = read_points("points", points, 2, mask)
    hull = _convex_hull(points, active)
    vertices = points[hull.indices]
    offsets = point[..., None, :] - to_rank(vertices, point.ndim + 1)

    # Unless a vertex is nearest, the margin is the least signed distance to an edge's line, inside
    # and outside alike. Its derivative is right on the edge, where that of a length is not.
    tangents, edge_lengths = direction_and_length(jnp.roll(vertices, -1, axis=0) - vertices)
    inward_normals = jnp.stack([-tangents[:, 1], tangents[:, 0]], axis=-1)
    depths = _dot(offsets, to_rank(inward_normals, offsets.ndim))
    edge = jnp.argmin(jnp.where(edge_lengths > 0, depths, jnp.inf), axis=-1)
    depth = jnp.take_along_axis(depths, edge[..., None], axis=-1)
    edge_projection = point - jnp.where(depth < 0, depth, 0) * inward_normals[edge]

    # A vertex is nearest if no other vertex lies beyond it in the direction of the point.
    directions, _ = direction_and_length(offsets)
    to_others = to_rank(vertices[None, :] - vertices[:, None], offsets.ndim + 1)
    is_nearest = jnp.all(_dot(directions[..., None, :], to_others) <= 0, axis=-1)
    at_vertex = is_nearest.any(axis=-1)
    vertex = vertices[jnp.argmax(is_nearest, axis=-1)]
    _, vertex_distance = direction_and_length(point - vertex)

    is_empty = hull.count == 0
    nearest = jnp.where(is_empty, point, jnp.where(at_vertex[..., None], vertex, edge_projection))
    margin = jnp.where(at_vertex, -vertex_distance, depth[..., 0])
    # The comparisons above ignore a NaN, but a robot that has diverged must not look balanced.
    has_nan = jnp.isnan(points).any()
    return _Projection(
        jnp.where(has_nan, jnp.nan, nearest), jnp.where(has_nan, jnp.nan, margin), is_empty
    )
