"""Dynamics by MuJoCo's C engine."""

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.model.frames import task_rows
from mjxutils.reference.kinematics import compute_frame_jacobian, posed_data
from mjxutils.types import Elements, FrameType, Ref, TaskPart


def _data(m: mujoco.MjModel, **state: ArrayLike | None) -> mujoco.MjData:
    d = posed_data(m, **state)
    mujoco.mj_fwdKinematics(m, d)
    mujoco.mj_makeM(m, d)
    mujoco.mj_transmission(m, d)
    mujoco.mj_fwdVelocity(m, d)
    return d


def compute_mass_matrix(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """`mj_fullM`."""
    d, matrix = (
        _data(m, qpos=qpos, mocap_pos=mocap_pos, mocap_quat=mocap_quat),
        np.zeros((m.nv,) * 2),
    )
    mujoco.mj_fullM(m, d, matrix)
    return matrix


def compute_bias_forces(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """`qfrc_bias`."""
    return _data(
        m, qpos=qpos, qvel=qvel, mocap_pos=mocap_pos, mocap_quat=mocap_quat
    ).qfrc_bias.copy()


def compute_gravity_torques(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    *,
    gravcomp: bool = False,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """`qfrc_bias` at rest, less `qfrc_gravcomp` on request."""
    d = _data(m, qpos=qpos, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    return d.qfrc_bias - gravcomp * d.qfrc_gravcomp


def compute_inverse_dynamics(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    qacc: ArrayLike,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """`mj_mulM` of `qacc`, plus `qfrc_bias`."""
    d = _data(m, qpos=qpos, qvel=qvel, qacc=qacc, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    inertial = np.zeros(m.nv)
    mujoco.mj_mulM(m, d, inertial, d.qacc)
    return inertial + d.qfrc_bias


def compute_operational_space_inertia(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    part: TaskPart = "both",
    damping: ArrayLike = 0.0,
    ref: Ref = "local_world_aligned",
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """The inverse of `J M⁻¹ Jᵀ + damping I`."""
    rows = task_rows(m, frame_name, frame_type, part, damping)
    mocap = {"mocap_pos": mocap_pos, "mocap_quat": mocap_quat}
    halves = compute_frame_jacobian(m, qpos, frame_name, frame_type, ref=ref, **mocap)
    jacobian = np.concatenate(halves, axis=-2)[..., rows, :]
    mobility = jacobian @ np.linalg.inv(compute_mass_matrix(m, qpos, **mocap))
    mobility = mobility @ jacobian.swapaxes(-1, -2)
    return np.linalg.inv(mobility + np.multiply(damping, np.eye(mobility.shape[-1])))
