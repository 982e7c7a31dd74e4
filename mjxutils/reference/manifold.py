"""Reference for adding a velocity to a configuration, and for subtracting two configurations."""

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.validation import check_duration
from mjxutils.reference.c_interface import call, check_model, read_array
from mjxutils.reference.model_structure import get_joint_indices


def _unit_qpos(m: mujoco.MjModel, qpos: ArrayLike, name: str = "qpos") -> np.ndarray:
    """Returns a float64 copy of `qpos` with its quaternions normalized."""
    check_model(m)
    unit = read_array(name, qpos, (m.nq,))
    mujoco.mj_normalizeQuat(m, unit)
    return unit


def integrate_pos(m: mujoco.MjModel, qpos: ArrayLike, qvel: ArrayLike, dt: float) -> np.ndarray:
    """Reference for `mxu.integrate_pos`, by `mj_integratePos`."""
    moved = _unit_qpos(m, qpos)
    mujoco.mj_integratePos(m, moved, read_array("qvel", qvel, (m.nv,)), dt)
    return moved


def differentiate_pos(
    m: mujoco.MjModel, qpos1: ArrayLike, qpos2: ArrayLike, dt: float
) -> np.ndarray:
    """Reference for `mxu.differentiate_pos`, by `mj_differentiatePos`."""
    start = _unit_qpos(m, qpos1, "qpos1")
    end = _unit_qpos(m, qpos2, "qpos2")
    check_duration(dt)
    qvel = np.zeros(m.nv)
    mujoco.mj_differentiatePos(m, qvel, dt, start, end)
    return qvel


def qvel_to_qdot_matrix(m: mujoco.MjModel, qpos: ArrayLike) -> np.ndarray:
    """Reference for `mxu.qvel_to_qdot_matrix`, filled one joint at a time.

    A quaternion `q` with the angular velocity `ω` changes at the rate `q ω / 2`, which is computed
    with `mju_mulQuatAxis`. Every other entry of `qpos` changes at the rate of its entry of `qvel`.
    """
    unit_qpos = _unit_qpos(m, qpos)
    matrix = np.zeros((m.nq, m.nv))
    for joint in range(m.njnt):
        rows, columns = get_joint_indices(m, joint)
        has_quaternion = len(rows) > len(columns)
        if has_quaternion:
            quat = unit_qpos[rows[-4:]]
            for column, axis in zip(columns[-3:], np.eye(3), strict=True):
                matrix[rows[-4:], column] = call(mujoco.mju_mulQuatAxis, 4, quat, axis) / 2
            rows = rows[:-4]
            columns = columns[:-3]
        matrix[rows, columns] = 1
    return matrix


def qdot_to_qvel_matrix(m: mujoco.MjModel, qpos: ArrayLike) -> np.ndarray:
    """Reference for `mxu.qdot_to_qvel_matrix`: `np.linalg.pinv` of `qvel_to_qdot_matrix`."""
    return np.linalg.pinv(qvel_to_qdot_matrix(m, qpos))
