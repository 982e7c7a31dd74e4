"""Reference for `mjxutils.rotations`, by MuJoCo's `mju_*` functions and SciPy."""

from collections.abc import Callable

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from mjxutils.reference.c_interface import call
from mjxutils.types import AxisAngle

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


def _broadcast(function: Callable[..., object], size: int, *rows: ArrayLike) -> np.ndarray:
    """Applies a C function, which writes `size` numbers, along the arguments' leading axes."""
    arrays = [np.asarray(row, float) for row in rows]
    leading = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
    arrays = [np.broadcast_to(array, (*leading, array.shape[-1])) for array in arrays]
    results = [call(function, size, *(array[i] for array in arrays)) for i in np.ndindex(leading)]
    return np.reshape(results, (*leading, size))


def _unit(vec: ArrayLike) -> np.ndarray:
    """Normalizes the last axis with `mju_normalize`, which turns zero into `(1, 0, ...)`."""

    def normalize(result: np.ndarray, row: np.ndarray) -> None:
        result[:] = row
        mujoco.mju_normalize(result)

    return _broadcast(normalize, np.shape(vec)[-1], vec)


def normalize_quat(quat: ArrayLike) -> np.ndarray:
    """Reference for `mxu.rotations.normalize_quat`, by `mju_normalize`."""
    return _unit(quat)


def quat_mul(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Reference for `mxu.rotations.quat_mul`, by `mju_mulQuat`."""
    return _broadcast(mujoco.mju_mulQuat, 4, a, b)


def quat_inv(quat: ArrayLike) -> np.ndarray:
    """Reference for `mxu.rotations.quat_inv`, by `mju_negQuat`."""
    return _broadcast(mujoco.mju_negQuat, 4, quat)


def rotate(vec: ArrayLike, quat: ArrayLike) -> np.ndarray:
    """Reference for `mxu.rotations.rotate`, by `mju_rotVecQuat`."""
    return _broadcast(mujoco.mju_rotVecQuat, 3, vec, _unit(quat))


def quat_exp(rotvec: ArrayLike) -> np.ndarray:
    """Reference for `mxu.rotations.quat_exp`, by `mju_axisAngle2Quat`."""
    return axis_angle_to_quat(rotvec, np.linalg.norm(np.asarray(rotvec, float), axis=-1))


def quat_log(quat: ArrayLike) -> np.ndarray:
    """Reference for `mxu.rotations.quat_log`, by `mju_quat2Vel`."""
    return _broadcast(lambda result, q: mujoco.mju_quat2Vel(result, q, 1), 3, _unit(quat))


def slerp(a: ArrayLike, b: ArrayLike, t: ArrayLike) -> np.ndarray:
    """Reference for `mxu.rotations.slerp`: rotates `a` by `t` times `mju_subQuat(b, a)`."""
    rotvec = _broadcast(mujoco.mju_subQuat, 3, _unit(b), _unit(a))
    return quat_mul(_unit(a), quat_exp(np.asarray(t)[..., None] * rotvec))


def quat_to_mat(quat: ArrayLike) -> np.ndarray:
    """Reference for `mxu.rotations.quat_to_mat`, by `mju_quat2Mat`."""
    return _broadcast(mujoco.mju_quat2Mat, 9, _unit(quat)).reshape(*np.shape(quat)[:-1], 3, 3)


def mat_to_quat(mat: ArrayLike) -> np.ndarray:
    """Reference for `mxu.rotations.mat_to_quat`, by `mju_mat2Quat`."""
    return _broadcast(mujoco.mju_mat2Quat, 4, np.asarray(mat).reshape(*np.shape(mat)[:-2], 9))


def axis_angle_to_quat(axis: ArrayLike, angle: ArrayLike) -> np.ndarray:
    """Reference for `mxu.rotations.axis_angle_to_quat`, by `mju_axisAngle2Quat`."""

    def convert(result: np.ndarray, direction: np.ndarray, angles: np.ndarray) -> None:
        mujoco.mju_axisAngle2Quat(result, direction, angles[0])

    return _broadcast(convert, 4, _unit(axis), np.asarray(angle)[..., None])


def quat_to_axis_angle(quat: ArrayLike) -> AxisAngle[np.ndarray]:
    """Reference for `mxu.rotations.quat_to_axis_angle`: the direction and length of `quat_log`."""
    rotvec = quat_log(quat)
    return AxisAngle(_unit(rotvec), np.linalg.norm(rotvec, axis=-1))


def euler_to_quat(euler: ArrayLike, seq: str = "xyz") -> np.ndarray:
    """Reference for `mxu.rotations.euler_to_quat`, by `mju_euler2Quat`."""
    return _broadcast(lambda result, angles: mujoco.mju_euler2Quat(result, angles, seq), 4, euler)


def quat_to_euler(quat: ArrayLike, seq: str = "xyz") -> np.ndarray:
    """Reference for `mxu.rotations.quat_to_euler`, by SciPy's `Rotation.as_euler`.

    SciPy cannot mix fixed and moving axes in one sequence, so the three rotations are first
    reordered into an equivalent sequence of one kind.
    """
    fixed = [i for i in (2, 1, 0) if seq[i].isupper()]
    order = fixed + [i for i in (0, 1, 2) if i not in fixed]
    letters = "".join(seq[i] for i in order).upper()
    if order[0] == 2:
        # At gimbal lock SciPy sets its third angle to zero, and that must be the last of `seq`.
        # The reversed sequence about fixed axes is the same rotation.
        order = order[::-1]
        letters = letters[::-1].lower()
    rotation = Rotation.from_quat(_unit(quat), scalar_first=True)
    return rotation.as_euler(letters, suppress_warnings=True)[..., np.argsort(order)]


def euler_to_mat(euler: ArrayLike, seq: str = "xyz") -> np.ndarray:
    """Reference for `mxu.rotations.euler_to_mat`: `quat_to_mat` of `euler_to_quat`."""
    return quat_to_mat(euler_to_quat(euler, seq))


def mat_to_euler(mat: ArrayLike, seq: str = "xyz") -> np.ndarray:
    """Reference for `mxu.rotations.mat_to_euler`: `quat_to_euler` of `mat_to_quat`."""
    return quat_to_euler(mat_to_quat(mat), seq)


def xyaxes_to_quat(xyaxes: ArrayLike) -> np.ndarray:
    """Reference for `mxu.rotations.xyaxes_to_quat`, by Gram-Schmidt and `mju_mat2Quat`."""
    x, y = np.split(np.asarray(xyaxes, float), 2, axis=-1)
    x = _unit(x)
    y = _unit(y - x * np.sum(x * y, axis=-1, keepdims=True))
    return mat_to_quat(np.stack([x, y, np.cross(x, y)], axis=-1))


def zaxis_to_quat(zaxis: ArrayLike) -> np.ndarray:
    """Reference for `mxu.rotations.zaxis_to_quat`, by `mju_quatZ2Vec`."""
    return _broadcast(mujoco.mju_quatZ2Vec, 4, zaxis)


def heading(quat: ArrayLike) -> np.ndarray:
    """Reference for `mxu.rotations.heading`: the angle of the rotated x axis in the xy plane."""
    mat = quat_to_mat(quat)
    return np.arctan2(mat[..., 1, 0], mat[..., 0, 0])
