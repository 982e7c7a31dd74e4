"""The frame of a stance: the least-squares plane through a set of feet."""

import math

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import as_floats, direction_and_length, matmul
from mjxutils._src.math.eigenvector import top_eigenvector
from mjxutils._src.math.polygons import read_points
from mjxutils._src.math.rotation_conversions import mat_to_quat
from mjxutils._src.validation import check_shape
from mjxutils.types import FootFrame, Values

# The least squared sine, or squared ratio of width to length, that defines a direction. Below it
# the direction would be mostly noise.
_DEGENERATE = 1e-4

# A stance's elongation is the difference of its two principal variances, over their sum. Below the
# first of these it counts as square, and above the second its widest spread alone decides x.
_SQUARE_ELONGATION = 0.05
_OBLONG_ELONGATION = 0.15

# The direction of widest spread has no sign, so x must flip at some angle. This one is far from
# the axes and the diagonals.
_FLIP_ANGLE = -3 * math.pi / 8


def foot_frame(
    body_pos: Values, feet: Values, *, mask: Values | None = None, forward: Values | None = None
) -> FootFrame[jax.Array]:
    """Returns the frame of the plane that best fits a set of feet.

    The origin is the feet's mean. The axes come from their principal components:

    - z is the plane's normal, on the side of `body_pos`. For feet in a line, or within 1 % of one,
      it is the normal that is nearest to the vertical.
    - x is the direction of widest spread, which is not the robot's heading. A square stance has no
      such direction, so as the stance nears a square, x turns smoothly to the world's x.

    With no feet, the frame is upright at `body_pos`.

    Args:
        body_pos: The position of the robot's body, `(3,)`.
        feet: The positions of the feet, `(n, 3)`.
        mask: Which feet to use, `(n,)`, such as those in contact. By default, all.
        forward: A direction, `(3,)`, such as the body's x axis. If it is given, x is its projection
            onto the plane.

    Returns:
        The origin `pos`, `(3,)`, and the axes, both as the columns of `mat`, `(3, 3)`, and as
        `quat`, `(4,)`.

    Example:
        >>> feet = jnp.array([[3, 1, 0], [3, -1, 0], [-1, 1, 0], [-1, -1, 0]], float)
        >>> frame = jax.jit(mxu.geometry.foot_frame)(jnp.array([0.0, 0.0, 1.0]), feet)
        >>> frame.pos.tolist(), frame.quat.tolist()
        ([1.0, 0.0, 0.0], [1.0, 0.0, 0.0, 0.0])
    """
    if forward is None:
        body, points = as_floats(body_pos, feet)
    else:
        body, points, forward = as_floats(body_pos, feet, forward)
    check_shape("body_pos", body.shape, (3,))
    points, active = read_points("feet", points, 3, mask)
    center, scatter = _mean_and_scatter(points, active, body)

    identity = jnp.eye(3, dtype=body.dtype)
    world_x, world_y, world_z = identity
    # This is twice the sum of the products of pairs of eigenvalues, which is zero for a line.
    is_plane = jnp.trace(scatter) ** 2 - jnp.sum(scatter * scatter) > 2 * _DEGENERATE
    least_spread = top_eigenvector(-jnp.where(is_plane, scatter, jnp.diag(1 - world_z)))
    # For a line, `identity - scatter` projects onto the directions that are normal to it.
    z = jnp.where(is_plane, least_spread, _project_unit(identity - scatter, world_z, world_x))
    z = jnp.where(z[2] < 0, -z, z)

    onto_plane = identity - z[None, :] * z[:, None]
    x = _project_unit(onto_plane, world_x, world_y)
    if forward is None:
        x = _toward_widest_spread(scatter, x, jnp.cross(z, x))
    else:
        forward = jnp.asarray(forward)
        check_shape("forward", forward.shape, (3,))
        direction, _ = direction_and_length(forward)
        x = _project_unit(onto_plane, direction, x)

    z = jnp.where(jnp.sum(z * (body - center)) < 0, -z, z)
    mat = jnp.stack([x, jnp.cross(z, x), z], axis=-1)
    return FootFrame(center, mat, mat_to_quat(mat))


def _mean_and_scatter(
    points: jax.Array, active: jax.Array, if_empty: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Returns the active points' mean, and their scatter matrix, scaled to a trace of 1 or 0."""
    # Offsets are measured from one of the points, so that equal points have exactly no spread.
    anchor = jnp.where(active.any(), points[jnp.argmax(active)], if_empty)
    offsets = jnp.where(active[:, None], points - anchor[None, :], 0)
    count = jnp.count_nonzero(active).astype(points.dtype)
    mean_offset = offsets.sum(axis=0) / jnp.maximum(count, 1)
    deviations = jnp.where(active[:, None], offsets - mean_offset[None, :], 0)
    scaled, _ = direction_and_length(deviations.ravel())
    scaled = scaled.reshape(-1, 3)
    return anchor + mean_offset, matmul(scaled.T, scaled)


def _project_unit(projector: jax.Array, preferred: jax.Array, fallback: jax.Array) -> jax.Array:
    """Projects a unit vector and normalizes it. If too little is left, it uses the fallback."""
    projected = matmul(projector, preferred)
    is_degenerate = jnp.sum(projected * projected) < _DEGENERATE
    projected = jnp.where(is_degenerate, matmul(projector, fallback), projected)
    direction, _ = direction_and_length(projected)
    return direction


def _toward_widest_spread(scatter: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
    """Turns `x` in the plane of `x` and `y` to the principal axis, as far as there is one."""
    axes = jnp.stack([x, y])
    (xx, xy), (_, yy) = matmul(axes, matmul(scatter, axes.T))
    # These are the cosine and sine of twice the principal axis's angle, times the elongation.
    cos, sin = jnp.stack([xx - yy, 2 * xy]) / jnp.where(xx + yy > 0, xx + yy, 1)
    is_square = cos * cos + sin * sin < _SQUARE_ELONGATION**2
    cos = jnp.where(is_square, _SQUARE_ELONGATION, cos)
    sin = jnp.where(is_square, 0, sin)
    angle = 0.5 * jnp.arctan2(sin, cos)
    angle = jnp.where(angle < _FLIP_ANGLE, angle + math.pi, angle)

    elongation = jnp.hypot(cos, sin)
    t = (elongation - _SQUARE_ELONGATION) / (_OBLONG_ELONGATION - _SQUARE_ELONGATION)
    t = jnp.minimum(t, 1)
    angle *= t * t * (3 - 2 * t)  # smoothstep
    return jnp.cos(angle) * x + jnp.sin(angle) * y
