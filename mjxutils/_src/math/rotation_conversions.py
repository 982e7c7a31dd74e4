"""Conversions between quaternions and matrices, axis-angle pairs, `xyaxes` and `zaxis`."""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import align_batches, as_floats, with_trailing_shape
from mjxutils._src.math.quaternions import quat_log, read_quat, read_vec
from mjxutils._src.math.vectors import Quat, Vec
from mjxutils._src.validation import is_concrete
from mjxutils.types import AxisAngle, Values


def quat_to_mat(quat: Values) -> jax.Array:
    """Returns the rotation matrix of a quaternion. Matches `mju_quat2Mat`.

    Args:
        quat: The quaternion, `(..., 4)`.

    Returns:
        The matrix, `(..., 3, 3)`, whose columns are the rotated x, y and z axes.

    Example:
        >>> mxu.rotations.quat_to_mat([0.5, 0.5, 0.5, 0.5]).round().astype(int).tolist()
        [[0, 0, 1], [1, 0, 0], [0, 1, 0]]
    """
    return vectors.stack_matrix(read_quat(quat))


def mat_to_quat(mat: Values) -> jax.Array:
    """Returns the quaternion of a rotation matrix. Matches `mju_mat2Quat`, in sign too.

    This is Shepperd's method, with the normalization of Markley (2008).

    Args:
        mat: The rotation matrix, `(..., 3, 3)`.

    Returns:
        The unit quaternion, `(..., 4)`.

    Example:
        >>> mxu.rotations.mat_to_quat(np.diag([1, -1, -1])).round().tolist()
        [0.0, 1.0, 0.0, 0.0]
    """
    mat = with_trailing_shape("mat", mat, 3, 3)
    columns = [vectors.split(mat[..., i]) for i in range(3)]
    return vectors.stack(_axes_to_quat(*columns))


def _axes_to_quat(x: Vec, y: Vec, z: Vec) -> Quat:
    """Returns the quaternion of the rotation matrix whose columns are `x`, `y` and `z`."""
    # Each candidate is the quaternion times four times one of its entries. The one for a large
    # entry is the most accurate.
    times_w = (1 + x[0] + y[1] + z[2], y[2] - z[1], z[0] - x[2], x[1] - y[0])
    times_x = (times_w[1], 1 + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2])
    times_y = (times_w[2], times_x[2], 1 - x[0] + y[1] - z[2], y[2] + z[1])
    times_z = (times_w[3], times_x[3], times_y[3], 1 - x[0] - y[1] + z[2])
    quat = vectors.select(y[1] > z[2], times_y, times_z)
    quat = vectors.select((x[0] > y[1]) & (x[0] > z[2]), times_x, quat)
    quat = vectors.select(x[0] + y[1] + z[2] > 0, times_w, quat)
    return vectors.normalize(quat)


def axis_angle_to_quat(axis: Values, angle: Values) -> jax.Array:
    """Returns the quaternion of a rotation about an axis.

    For a unit axis, it matches `mju_axisAngle2Quat`.

    Args:
        axis: The axis, `(..., 3)`, of any length from 1e-15 up.
        angle: The angle, `(...)`, in radians.

    Returns:
        The unit quaternion, `(..., 4)`.

    Raises:
        ValueError: If a concrete axis is zero.

    Example:
        >>> mxu.rotations.axis_angle_to_quat([0, 0, 2], np.pi / 2)
        Array([0.707..., 0. , 0. , 0.707...], dtype=float32)
    """
    axis_array, angle_array = as_floats(axis, angle)
    axis_array, angle_array = align_batches(
        axis=with_trailing_shape("axis", axis_array, 3), angle=angle_array[..., None]
    )
    direction = vectors.split(axis_array)
    if _has_zero_vector(axis):
        raise ValueError("axis is zero; for a rotation vector, which may be zero, use quat_exp")
    half_angle = 0.5 * angle_array[..., 0]
    scalar_part = jnp.cos(half_angle)
    vector_part = vectors.scale(jnp.sin(half_angle), vectors.normalize(direction))
    return vectors.stack((scalar_part, *vector_part))


def _has_zero_vector(vecs: Values) -> bool:
    """Returns whether the vectors along the last axis are concrete, and one of them is zero."""
    return is_concrete(vecs) and not np.asarray(vecs).any(axis=-1).all()


def quat_to_axis_angle(quat: Values) -> AxisAngle[jax.Array]:
    """Returns the axis and the angle of a rotation.

    Neither has a derivative at the identity. Differentiate their product, `quat_log`, instead.

    Args:
        quat: A quaternion of either sign, `(..., 4)`.

    Returns:
        `(axis, angle)`: the unit axis, `(..., 3)`, and the angle in [0, π], `(...)`. For the
        identity, they are the x axis and zero.

    Example:
        >>> axis, angle = mxu.rotations.quat_to_axis_angle([1, 0, 1, 0])
        >>> axis.round().tolist(), round(float(angle), 3)
        ([0.0, 1.0, 0.0], 1.571)
    """
    rotvec = vectors.split(quat_log(quat))
    axis = vectors.normalize(rotvec)
    return AxisAngle(vectors.stack(axis), vectors.dot(axis, rotvec))


def xyaxes_to_quat(xyaxes: Values) -> jax.Array:
    """Returns the quaternion of an orientation that is given as MJCF's `xyaxes`.

    Args:
        xyaxes: `(..., 6)`: the frame's x axis, then a vector whose part orthogonal to that is the
            y axis. Neither needs unit length.

    Returns:
        The unit quaternion, `(..., 4)`.

    Raises:
        ValueError: If the vectors are concrete, and are zero or parallel.

    Example:
        >>> quat = mxu.rotations.xyaxes_to_quat([0, 1, 0, 0, 0, 1])
        >>> np.array(quat).round(3).tolist()
        [0.5, 0.5, 0.5, 0.5]
    """
    array = with_trailing_shape("xyaxes", xyaxes, 6)
    if is_concrete(xyaxes):
        _check_not_parallel(np.asarray(xyaxes, float), float(jnp.finfo(array.dtype).eps))
    entries = vectors.split(array)
    x = vectors.normalize(entries[:3])
    z = vectors.normalize(vectors.cross(x, entries[3:]))
    y = vectors.cross(z, x)
    return vectors.stack(_axes_to_quat(x, y, z))


def _check_not_parallel(xyaxes: np.ndarray, eps: float) -> None:
    x = vectors.split(xyaxes[..., :3])
    y = vectors.split(xyaxes[..., 3:])
    normal = vectors.cross(x, y)
    squared_lengths = vectors.dot(x, x) * vectors.dot(y, y)
    if np.any(vectors.dot(normal, normal) <= (4 * eps) ** 2 * squared_lengths):
        raise ValueError("xyaxes needs two vectors that are neither zero nor parallel")


def zaxis_to_quat(zaxis: Values) -> jax.Array:
    """Returns the smallest rotation that takes (0, 0, 1) to a direction, as MJCF's `zaxis` does.

    It matches `mju_quatZ2Vec`. For the direction straight down, where a half turn about any
    horizontal axis would do, it rotates about x.

    Args:
        zaxis: The direction, `(..., 3)`, of any length from 1e-15 up.

    Returns:
        The unit quaternion, `(..., 4)`.

    Raises:
        ValueError: If a concrete direction is zero.

    Example:
        >>> quat = mxu.rotations.zaxis_to_quat([2, 0, 0])
        >>> mxu.rotations.rotate([0, 0, 1], quat).round().astype(int).tolist()
        [1, 0, 0]
    """
    x, y, z = vectors.normalize(read_vec(zaxis, "zaxis"))
    if _has_zero_vector(zaxis):
        raise ValueError("zaxis is zero, so it has no direction")
    # Near z = -1, the sum 1 + z loses all its digits, and the equal (x² + y²) / (1 - z) does not.
    points_down = z < 0
    one_plus_z = jnp.where(points_down, (x * x + y * y) / jnp.where(points_down, 1 - z, 1), 1 + z)
    # `normalize` sets the first component of a zero vector. With qx first, that is the half turn.
    qx, qy, qw = vectors.normalize((-y, x, one_plus_z))
    return vectors.stack((qw, qx, qy, jnp.zeros_like(qw)))


def heading(quat: Values) -> jax.Array:
    """Returns a frame's yaw: the angle about the world's z from the world's x to its own x axis.

    It is the first of the `"zyx"` Euler angles, and is undefined where the x axis is vertical.

    Args:
        quat: The frame's orientation, `(..., 4)`.

    Returns:
        The angle in [-π, π], `(...)`, in radians.

    Example:
        >>> quat = mxu.rotations.euler_to_quat([0.5, 0.2, 0.1], "zyx")
        >>> round(float(mxu.rotations.heading(quat)), 3)
        0.5
    """
    x_axis = vectors.matrix_columns(read_quat(quat))[0]
    cos, sin = vectors.normalize(x_axis[:2])
    return jnp.arctan2(sin, cos)
