"""Reference for the rigid-body dynamics, by MuJoCo's C engine."""

import mujoco
import numpy as np
import scipy  # SciPy loads `linalg` on first use, which keeps our import fast.
from numpy.typing import ArrayLike

from mjxutils._src.compat import c_api
from mjxutils._src.model.frames import part_rows, task_rows
from mjxutils._src.model.names import resolve_one
from mjxutils.reference.c_interface import read_array
from mjxutils.reference.kinematics_from_qpos import (
    compute_frame_jacobian,
    compute_frame_jacobian_dot,
    posed_data,
)
from mjxutils.types import Element, Elements, FrameType, HeldDynamics, Ref, TaskPart, Values


def _data_with_dynamics(m: mujoco.MjModel, **state: ArrayLike | None) -> mujoco.MjData:
    """Returns an `MjData` at a state, with its mass matrix and its velocity-dependent forces."""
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
    """Reference for `mxu.compute_mass_matrix`, by `mj_makeM` and `mj_fullM`."""
    d = _data_with_dynamics(m, qpos=qpos, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    return c_api.full_mass_matrix(m, d)


def compute_bias_forces(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.compute_bias_forces`: `qfrc_bias` after `mj_fwdVelocity`."""
    d = _data_with_dynamics(m, qpos=qpos, qvel=qvel, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    return d.qfrc_bias.copy()


def compute_gravity_torques(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    *,
    gravcomp: bool = False,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.compute_gravity_torques`: `qfrc_bias` at rest.

    With `gravcomp`, it subtracts `qfrc_gravcomp`.
    """
    d = _data_with_dynamics(m, qpos=qpos, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    if gravcomp:
        return d.qfrc_bias - d.qfrc_gravcomp
    return d.qfrc_bias.copy()


def compute_inverse_dynamics(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    qacc: ArrayLike,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.compute_inverse_dynamics`: `mj_mulM` of `qacc`, plus `qfrc_bias`."""
    d = _data_with_dynamics(
        m, qpos=qpos, qvel=qvel, qacc=qacc, mocap_pos=mocap_pos, mocap_quat=mocap_quat
    )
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
    damping: Values = 0.0,
    ref: Ref = "local_world_aligned",
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.compute_operational_space_inertia`: inverts `J M⁻¹ Jᵀ + damping I`."""
    rows = task_rows(m, frame_name, frame_type, part, damping)
    mocap = {"mocap_pos": mocap_pos, "mocap_quat": mocap_quat}
    jacp, jacr = compute_frame_jacobian(m, qpos, frame_name, frame_type, ref=ref, **mocap)
    jacobian = np.concatenate([jacp, jacr], axis=-2)[..., rows, :]
    inverse_mass = np.linalg.inv(compute_mass_matrix(m, qpos, **mocap))
    inverse_inertia = jacobian @ inverse_mass @ jacobian.mT
    identity = np.eye(inverse_inertia.shape[-1])
    return np.linalg.inv(inverse_inertia + np.multiply(damping, identity))


def compute_passive_forces(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.compute_passive_forces`: `qfrc_passive` without `qfrc_fluid`."""
    d = _data_with_dynamics(m, qpos=qpos, qvel=qvel, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    return d.qfrc_passive - d.qfrc_fluid


def solve_mass_matrix(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    rhs: ArrayLike,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.solve_mass_matrix`: a dense solve with `mj_fullM`."""
    matrix = compute_mass_matrix(m, qpos, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    return np.linalg.solve(matrix, read_array("rhs", rhs, (m.nv, *np.shape(rhs)[1:2])))


def compute_forward_dynamics(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    qfrc: ArrayLike,
    *,
    held: Elements | None = None,
    frame_type: FrameType = "site",
    part: TaskPart = "both",
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray | HeldDynamics[np.ndarray]:
    """Reference for `mxu.compute_forward_dynamics`, in the null space of the frames' Jacobian."""
    mocap = {"mocap_pos": mocap_pos, "mocap_quat": mocap_quat}
    rows = part_rows(part)
    matrix = compute_mass_matrix(m, qpos, **mocap)
    force = read_array("qfrc", qfrc, (m.nv,)) - compute_bias_forces(m, qpos, qvel, **mocap)
    if held is None:
        return np.linalg.solve(matrix, force)

    jacobians = compute_frame_jacobian(
        m, qpos, held, frame_type, mocap_pos=mocap_pos, mocap_quat=mocap_quat
    )
    rates = compute_frame_jacobian_dot(
        m, qpos, qvel, held, frame_type, mocap_pos=mocap_pos, mocap_quat=mocap_quat
    )
    jacobian, rate = (np.concatenate(x, axis=-2)[..., rows, :] for x in (jacobians, rates))
    flat = jacobian.reshape(-1, m.nv)
    inverse = np.linalg.pinv(flat, rcond=1e-12)
    qacc = -inverse @ np.ravel(rate @ qvel)
    free = scipy.linalg.null_space(flat, rcond=1e-12)
    qacc += free @ np.linalg.solve(free.T @ matrix @ free, free.T @ (force - matrix @ qacc))
    wrenches = np.zeros((*jacobian.shape[:-2], 6))
    wrenches[..., rows] = ((matrix @ qacc - force) @ inverse).reshape(jacobian.shape[:-1])
    return HeldDynamics(qacc, wrenches[..., :3], wrenches[..., 3:])


def compute_centroidal_matrix(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    body: Element = 0,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.compute_centroidal_matrix`, by `mj_jacSubtreeCom` and `mj_angmomMat`."""
    d = posed_data(m, qpos=qpos, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    root = resolve_one(m, "body", body)
    matrix = np.zeros((6, m.nv))
    if m.body_subtreemass[root]:
        mujoco.mj_jacSubtreeCom(m, d, matrix[:3], root)
        mujoco.mj_angmomMat(m, d, matrix[3:], root)
    matrix[:3] *= m.body_subtreemass[root]
    return matrix
