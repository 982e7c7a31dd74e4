"""Twins of the steps and differences between configurations."""

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.validation import check_duration
from mjxutils.reference.arrays import call, check_model, read_array
from mjxutils.reference.structure import get_joint_indices


def _unit_qpos(m: mujoco.MjModel, qpos: ArrayLike, name: str = "qpos") -> np.ndarray:
    check_model(m)
    unit = read_array(name, qpos, (m.nq,))
    mujoco.mj_normalizeQuat(m, unit)
    return unit


def integrate_pos(m: mujoco.MjModel, qpos: ArrayLike, qvel: ArrayLike, dt: float) -> np.ndarray:
    """`mj_integratePos`."""
    moved = _unit_qpos(m, qpos)
    mujoco.mj_integratePos(m, moved, read_array("qvel", qvel, (m.nv,)), dt)
    return moved


def differentiate_pos(
    m: mujoco.MjModel, qpos1: ArrayLike, qpos2: ArrayLike, dt: float
) -> np.ndarray:
    """`mj_differentiatePos`."""
    qvel, start, end = np.zeros(m.nv), _unit_qpos(m, qpos1, "qpos1"), _unit_qpos(m, qpos2, "qpos2")
    check_duration(dt)
    mujoco.mj_differentiatePos(m, qvel, dt, start, end)
    return qvel


def qvel_to_qdot_matrix(m: mujoco.MjModel, qpos: ArrayLike) -> np.ndarray:
    """The `(nq, nv)` matrix from `qvel` to the rate of `qpos`, by `mju_mulQuatAxis`."""
    unit, matrix = _unit_qpos(m, qpos), np.zeros((m.nq, m.nv))
    for joint in range(m.njnt):
        rows, columns = get_joint_indices(m, joint)
        if len(rows) > len(columns):
            for column, axis in zip(columns[-3:], np.eye(3), strict=True):
                matrix[rows[-4:], column] = (
                    call(mujoco.mju_mulQuatAxis, 4, unit[rows[-4:]], axis) / 2
                )
            rows, columns = rows[:-4], columns[:-3]
        matrix[rows, columns] = 1
    return matrix


def qdot_to_qvel_matrix(m: mujoco.MjModel, qpos: ArrayLike) -> np.ndarray:
    """The pseudo-inverse of `qvel_to_qdot_matrix`."""
    return np.linalg.pinv(qvel_to_qdot_matrix(m, qpos))
