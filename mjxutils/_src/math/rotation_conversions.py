"""Conversions between quaternions and matrices, axis-angle pairs and MJCF's axis forms."""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import as_floats, with_trailing_shape
from mjxutils._src.math.quaternions import quat_log, read_quat, read_vec
from mjxutils._src.math.vectors import Quat, Vec
from mjxutils._src.validation import is_concrete
from mjxutils.types import AxisAngle, Values


def quat_to_mat(quat: Values) -> jax.Array:
    """The `(..., 3, 3)` rotation matrix. Matches `mju_quat2Mat`."""
    return vectors.stack_matrix(read_quat(quat))


def mat_to_quat(mat: Values) -> jax.Array:
    """The quaternion of a `(..., 3, 3)` rotation matrix. Matches `mju_mat2Quat`, sign and all."""
    mat = with_trailing_shape("mat", mat, 3, 3)
    return vectors.stack(_axes_to_quat(*(vectors.split(mat[..., i]) for i in range(3))))


def _axes_to_quat(x: Vec, y: Vec, z: Vec) -> Quat:
    # Each candidate is the quaternion times four times one of its entries. Take a large one.
    by_w = (1 + x[0] + y[1] + z[2], y[2] - z[1], z[0] - x[2], x[1] - y[0])
    by_x = (by_w[1], 1 + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2])
    by_y = (by_w[2], by_x[2], 1 - x[0] + y[1] - z[2], y[2] + z[1])
    by_z = (by_w[3], by_x[3], by_y[3], 1 - x[0] - y[1] + z[2])
    quat = vectors.select(y[1] > z[2], by_y, by_z)
    quat = vectors.select((x[0] > y[1]) & (x[0] > z[2]), by_x, quat)
    return vectors.normalize(vectors.select(x[0] + y[1] + z[2] > 0, by_w, quat))


def axis_angle_to_quat(axis: Values, angle: Values) -> jax.Array:
    """The turn by `angle` radians about an axis of any length but zero."""
    vector, turn = as_floats(axis, angle)
    direction = read_vec(vector, "axis")
    if is_concrete(axis) and not np.all(np.any(np.asarray(axis), axis=-1)):
        raise ValueError("axis is zero; for a rotation vector, which may be, use quat_exp")
    half = 0.5 * turn
    return vectors.stack(
        (jnp.cos(half), *vectors.scale(jnp.sin(half), vectors.normalize(direction)))
    )


def quat_to_axis_angle(quat: Values) -> AxisAngle[jax.Array]:
    """The unit axis and the angle in [0, π]; for the identity, the x axis and zero.

    Neither has a derivative at the identity. Differentiate `quat_log`, their product, instead.
    """
    rotvec = vectors.split(quat_log(quat))
    axis = vectors.normalize(rotvec)
    return AxisAngle(vectors.stack(axis), vectors.dot(axis, rotvec))


def xyaxes_to_quat(xyaxes: Values) -> jax.Array:
    """MJCF's `xyaxes`: six numbers, the x axis and then any vector that leans toward y."""
    entries = vectors.split(with_trailing_shape("xyaxes", xyaxes, 6))
    if is_concrete(xyaxes):
        known = vectors.split(np.asarray(xyaxes, float))
        normal = vectors.cross(known[:3], known[3:])
        lengths = vectors.dot(known[:3], known[:3]) * vectors.dot(known[3:], known[3:])
        if np.any(
            vectors.dot(normal, normal) <= (4 * jnp.finfo(entries[0].dtype).eps) ** 2 * lengths
        ):
            raise ValueError("xyaxes needs two vectors that are neither zero nor parallel")
    x = vectors.normalize(entries[:3])
    z = vectors.normalize(vectors.cross(x, entries[3:]))
    return vectors.stack(_axes_to_quat(x, vectors.cross(z, x), z))


def zaxis_to_quat(zaxis: Values) -> jax.Array:
    """MJCF's `zaxis`: the least rotation from (0, 0, 1) to a vector. Matches `mju_quatZ2Vec`.

    Straight down, where every half turn about a level axis would do, it turns about x.
    """
    x, y, z = vectors.normalize(read_vec(zaxis, "zaxis"))
    if is_concrete(zaxis) and not np.all(np.any(np.asarray(zaxis), axis=-1)):
        raise ValueError("zaxis is zero, so it has no direction")
    # 1 + z cancels to nothing near the south pole; (1 - z²) / (1 - z) does not.
    south = z < 0
    one_plus_z = jnp.where(south, (x * x + y * y) / jnp.where(south, 1 - z, 1), 1 + z)
    # With x in the lead, a vanishing quaternion normalises to the half turn about x.
    qx, qy, qw = vectors.normalize((-y, x, one_plus_z))
    return vectors.stack((qw, qx, qy, jnp.zeros_like(qw)))


def heading(quat: Values) -> jax.Array:
    """The yaw in [-π, π]: the angle about world z from world x to the frame's x axis.

    It is the first of the `"zyx"` Euler angles, and undefined where the x axis is vertical.
    """
    x_axis = vectors.matrix_columns(read_quat(quat))[0]
    cos, sin = vectors.normalize(x_axis[:2])
    return jnp.arctan2(sin, cos)
