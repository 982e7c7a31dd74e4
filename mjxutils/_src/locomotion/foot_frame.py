"""The frame of a set of feet."""

import math

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import as_floats, direction_and_length, matmul
from mjxutils._src.math.eigenvector import top_eigenvector
from mjxutils._src.math.polygons import read_points
from mjxutils._src.math.rotation_conversions import mat_to_quat
from mjxutils._src.validation import check_shape
from mjxutils.types import FootFrame, Values

# A squared sine, or ratio of width to length. Below it a direction would be mostly noise.
_THIN = 1e-4
# How much longer than wide a stance is: the two variances' difference over their sum.
_SQUARE_BELOW, _OBLONG_ABOVE = 0.05, 0.15
# The widest spread has no sign, so x must flip somewhere: away from the axes and diagonals.
_FLIP_AT = -3 * math.pi / 8


def foot_frame(
    body_pos: Values, feet: Values, *, mask: Values | None = None, forward: Values | None = None
) -> FootFrame[jax.Array]:
    """The frame of the plane that best fits `feet`, `(n, 3)`, or those where `mask` holds.

    The origin is their mean, and z is the plane's normal on the side of `body_pos`. For feet in a
    line, or within 1 % of one, it is the normal nearest to the vertical. With no feet the frame is
    upright at `body_pos`.

    x is the direction of widest spread, which is not the heading. A square stance has none, so as
    the stance nears one, x turns smoothly to the world's x. Give `forward`, such as the body's x
    axis, and x is that vector's projection on the plane instead.

    >>> feet = [[2, 1, 0], [2, -1, 0], [-2, 1, 0], [-2, -1, 0]]
    >>> mxu.geometry.foot_frame([0, 0, 1], feet).quat.tolist()
    [1.0, 0.0, 0.0, 0.0]
    """
    body, points, *given = as_floats(body_pos, feet, *([] if forward is None else [forward]))
    check_shape("body_pos", body.shape, (3,))
    points, active = read_points("feet", points, 3, mask)
    east, north, up = identity = jnp.eye(3, dtype=body.dtype)

    # Measured from one foot, so that feet which coincide have exactly no spread.
    anchor = jnp.where(active.any(), points[jnp.argmax(active)], body)
    offsets = jnp.where(active[:, None], points - anchor, 0)
    mean = offsets.sum(axis=0) / jnp.maximum(active.sum(), 1)
    offsets, _ = direction_and_length(jnp.where(active[:, None], offsets - mean, 0).ravel())
    scatter = matmul(offsets.reshape(-1, 3).T, offsets.reshape(-1, 3))  # its trace is 1, or 0

    is_plane = jnp.trace(scatter) ** 2 - jnp.sum(scatter * scatter) > 2 * _THIN
    normal = top_eigenvector(-jnp.where(is_plane, scatter, jnp.diag(1 - up)))
    z = jnp.where(is_plane, normal, _first_in(identity - scatter, up, east))
    z = jnp.where(z[2] < 0, -z, z)

    plane = identity - z * z[:, None]
    x = _first_in(plane, east, north)
    if given:
        check_shape("forward", given[0].shape, (3,))
        x = _first_in(plane, direction_and_length(given[0])[0], x)
    else:
        x = _toward_widest_spread(scatter, x, jnp.cross(z, x))

    centre = anchor + mean
    z = jnp.where(jnp.sum(z * (body - centre)) < 0, -z, z)
    mat = jnp.stack([x, jnp.cross(z, x), z], axis=-1)
    return FootFrame(centre, mat, mat_to_quat(mat))


def _first_in(projector: jax.Array, wish: jax.Array, fallback: jax.Array) -> jax.Array:
    """The direction of a unit vector's projection, or of another's if too little is left."""
    first = matmul(projector, wish)
    is_lost = jnp.sum(first * first) < _THIN
    return direction_and_length(jnp.where(is_lost, matmul(projector, fallback), first))[0]


def _toward_widest_spread(scatter: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
    axes = jnp.stack([x, y])
    (xx, xy), (_, yy) = matmul(axes, matmul(scatter, axes.T))
    # Scaled by the oblongness, these are the cosine and sine of twice the spread's angle.
    cos, sin = jnp.stack([xx - yy, 2 * xy]) / jnp.where(xx + yy > 0, xx + yy, 1)
    is_square = cos * cos + sin * sin < _SQUARE_BELOW**2
    cos, sin = jnp.where(is_square, _SQUARE_BELOW, cos), jnp.where(is_square, 0, sin)
    angle = 0.5 * jnp.arctan2(sin, cos)
    angle = jnp.where(angle < _FLIP_AT, angle + math.pi, angle)
    t = jnp.minimum((jnp.hypot(cos, sin) - _SQUARE_BELOW) / (_OBLONG_ABOVE - _SQUARE_BELOW), 1)
    angle *= t * t * (3 - 2 * t)
    return jnp.cos(angle) * x + jnp.sin(angle) * y
