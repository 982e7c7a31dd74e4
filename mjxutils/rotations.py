"""Quaternions, rotation matrices and Euler angles.

Quaternions are in MuJoCo's order, `wxyz`, and angles are in radians. Leading axes broadcast. Every
function but `quat_mul` and `quat_inv` normalizes the quaternions that it is given. Derivatives are
right at the identity and near a half turn.
"""

from mjxutils._src.math.euler_angles import euler_to_mat, euler_to_quat, mat_to_euler, quat_to_euler
from mjxutils._src.math.quaternions import (
    normalize_quat,
    quat_exp,
    quat_inv,
    quat_log,
    quat_mul,
    rotate,
    slerp,
)
from mjxutils._src.math.rotation_conversions import (
    axis_angle_to_quat,
    heading,
    mat_to_quat,
    quat_to_axis_angle,
    quat_to_mat,
    xyaxes_to_quat,
    zaxis_to_quat,
)

__all__ = [
    "axis_angle_to_quat",
    "euler_to_mat",
    "euler_to_quat",
    "heading",
    "mat_to_euler",
    "mat_to_quat",
    "normalize_quat",
    "quat_exp",
    "quat_inv",
    "quat_log",
    "quat_mul",
    "quat_to_axis_angle",
    "quat_to_euler",
    "quat_to_mat",
    "rotate",
    "slerp",
    "xyaxes_to_quat",
    "zaxis_to_quat",
]
