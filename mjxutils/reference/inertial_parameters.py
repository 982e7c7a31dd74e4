"""Reference for the inertial parameters, through the 4 by 4 pseudo-inertia matrix."""

import copy

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.model.names import resolve_distinct
from mjxutils._src.validation import check_physical
from mjxutils.reference import rotations
from mjxutils.reference.c_interface import check_model, read_array
from mjxutils.reference.kinematics_from_qpos import posed_data
from mjxutils.types import Elements

# The rows and columns of the parameters' tensor entries, and of the log-Cholesky coordinates.
_TENSOR = ([0, 0, 1, 0, 1, 2], [0, 1, 1, 2, 2, 2])
_FACTOR = ([0, 1, 2, 0, 1, 0, 0, 1, 2], [0, 1, 2, 1, 2, 2, 3, 3, 3])

# The parameters in the order of `cinert`: xx, yy, zz, xy, xz, yz, the first moment, the mass.
_CINERT_ORDER = [4, 6, 9, 5, 7, 8, 1, 2, 3, 0]


def _trace_times_identity(matrix: np.ndarray) -> np.ndarray:
    return np.trace(matrix, axis1=-2, axis2=-1)[..., None, None] * np.eye(3)


def _from_pseudo_inertia(matrix: np.ndarray) -> np.ndarray:
    second_moments = matrix[..., :3, :3]
    tensor = _trace_times_identity(second_moments) - second_moments
    return np.concatenate([matrix[..., 3, [3, 0, 1, 2]], tensor[..., *_TENSOR]], axis=-1)


def _to_pseudo_inertia(parameters: np.ndarray) -> np.ndarray:
    """Returns the integral of `[x, y, z, 1]ᵀ [x, y, z, 1]` over the body's mass."""
    tensor = np.zeros((*parameters.shape[:-1], 3, 3))
    tensor[..., *_TENSOR] = tensor[..., *_TENSOR[::-1]] = parameters[..., 4:]
    matrix = np.zeros((*parameters.shape[:-1], 4, 4))
    matrix[..., :3, :3] = _trace_times_identity(tensor) / 2 - tensor
    matrix[..., 3, :] = matrix[..., :, 3] = parameters[..., [1, 2, 3, 0]]
    return matrix


def get_inertial_parameters(m: mujoco.MjModel) -> np.ndarray:
    """Reference for `mxu.get_inertial_parameters`."""
    check_model(m)
    poses = np.tile(np.eye(4), (m.nbody, 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = rotations.quat_to_mat(m.body_iquat), m.body_ipos
    principal = np.c_[m.body_inertia.sum(axis=1, keepdims=True) / 2 - m.body_inertia, m.body_mass]
    return _from_pseudo_inertia(poses * principal[:, None] @ poses.mT)


def inertial_parameters_from_log_cholesky(coordinates: ArrayLike) -> np.ndarray:
    """Reference for `mxu.inertial_parameters_from_log_cholesky`."""
    values = read_array("coordinates", coordinates, (*np.shape(coordinates)[:-1], 10))
    values[..., :4] = np.exp(values[..., :4])
    factor = np.tile(np.eye(4), (*values.shape[:-1], 1, 1))
    factor[..., *_FACTOR] = values[..., 1:]
    return values[..., :1] ** 2 * _from_pseudo_inertia(factor @ factor.mT)


def inertial_parameters_to_log_cholesky(parameters: ArrayLike) -> np.ndarray:
    """Reference for `mxu.inertial_parameters_to_log_cholesky`, for bodies that have a volume."""
    table = read_array("parameters", parameters, (*np.shape(parameters)[:-1], 10))
    check_physical(table)
    matrix = _to_pseudo_inertia(table)
    factor = np.linalg.cholesky(matrix[..., ::-1, ::-1])[..., ::-1, ::-1]
    values = np.concatenate([factor[..., 3, 3:], factor[..., *_FACTOR] / factor[..., 3, 3:]], -1)
    values[..., :4] = np.log(values[..., :4])
    return values


def set_inertial_parameters(
    m: mujoco.MjModel, parameters: ArrayLike, body: Elements | None = None
) -> mujoco.MjModel:
    """Reference for `mxu.set_inertial_parameters`. It leaves equal moments as they are."""
    check_model(m)
    ids = np.arange(m.nbody) if body is None else resolve_distinct(m, "body", body)
    table = read_array("parameters", parameters, (*ids.shape, 10)).reshape(-1, 10)
    check_physical(table)
    edited = copy.copy(m)
    for i, matrix in zip(ids.ravel(), _to_pseudo_inertia(table), strict=True):
        if i == 0:  # the world
            continue
        mass = matrix[3, 3]
        center = matrix[3, :3] / (mass or 1)
        second_moments, axes = np.linalg.eigh(matrix[:3, :3] - mass * np.outer(center, center))
        edited.body_mass[i] = mass
        edited.body_ipos[i] = center
        edited.body_inertia[i] = second_moments.sum() - second_moments
        edited.body_iquat[i] = rotations.mat_to_quat(axes * np.linalg.det(axes))
    mujoco.mj_setConst(edited, mujoco.MjData(edited))
    return edited


def compute_inertial_regressor(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    qacc: ArrayLike,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.compute_inertial_regressor`: `mj_rne` with one parameter at a time."""
    state = {"qpos": qpos, "qvel": qvel, "qacc": qacc}
    d = posed_data(m, **state, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    regressor = np.zeros((m.nbody, 10, m.nv))
    for body in range(1, m.nbody):
        # `cinert` is in world axes, about the center of mass of the body's tree.
        pose = np.eye(4)
        pose[:3, :3] = d.xmat[body].reshape(3, 3)
        pose[:3, 3] = d.xpos[body] - d.subtree_com[m.body_rootid[body]]
        moved = _from_pseudo_inertia(pose @ _to_pseudo_inertia(np.eye(10)) @ pose.T)
        d.cinert[:] = 0
        for forces, parameters in zip(regressor[body], moved, strict=True):
            d.cinert[body] = parameters[_CINERT_ORDER]
            mujoco.mj_rne(m, d, 1, forces)
    return regressor.transpose(2, 0, 1)
