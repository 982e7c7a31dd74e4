"""Reference for the kinematics of `qpos` alone. Each function fills a new `MjData` and reads it."""

import copy

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.model.frames import is_rigid
from mjxutils._src.model.names import resolve
from mjxutils.reference import kinematics_from_data
from mjxutils.reference.c_interface import check_data, check_model, read_array
from mjxutils.types import Elements, FrameType, Jacobian, Pose, Ref, Velocity


def _run_kinematics(m: mujoco.MjModel, d: mujoco.MjData) -> mujoco.MjData:
    for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight, mujoco.mj_comVel):
        stage(m, d)
    return d


def posed_data(m: mujoco.MjModel, **state: ArrayLike | None) -> mujoco.MjData:
    """Returns a new `MjData` with the given fields set, after C's forward kinematics."""
    check_model(m)
    d = mujoco.MjData(m)
    for name, values in state.items():
        if values is not None:
            getattr(d, name)[:] = read_array(name, values, getattr(d, name).shape)
    return _run_kinematics(m, d)


def refresh_kinematics(m: mujoco.MjModel, d: mujoco.MjData) -> mujoco.MjData:
    """Reference for `mxu.refresh_kinematics`.

    It returns a copy of `d` after `mj_kinematics`, `mj_comPos`, `mj_camlight` and `mj_comVel`.
    Tracking cameras stay where they were, as they do in the JAX function.
    """
    check_data(m, d)
    fresh = _run_kinematics(m, copy.copy(d))
    tracking = ~is_rigid(m, "camera")
    fresh.cam_xpos[tracking] = d.cam_xpos[tracking]
    fresh.cam_xmat[tracking] = d.cam_xmat[tracking]
    return fresh


def compute_frame_pose(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> Pose[np.ndarray]:
    """Reference for `mxu.compute_frame_pose`: `get_frame_pose` after `mj_kinematics`."""
    d = posed_data(m, qpos=qpos, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    return kinematics_from_data.get_frame_pose(m, d, frame_name, frame_type)


def compute_body_poses(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> Pose[np.ndarray]:
    """Reference for `mxu.compute_body_poses`: `xpos` and `xquat` after `mj_kinematics`."""
    d = posed_data(m, qpos=qpos, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    return Pose(d.xpos.copy(), d.xquat.copy())


def compute_frame_jacobian(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> Jacobian[np.ndarray]:
    """Reference for `mxu.compute_frame_jacobian`: `get_frame_jacobian` after `mj_comPos`."""
    d = posed_data(m, qpos=qpos, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    return kinematics_from_data.get_frame_jacobian(m, d, frame_name, frame_type, ref=ref)


def compute_frame_velocity(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> Velocity[np.ndarray]:
    """Reference for `mxu.compute_frame_velocity`: `get_frame_velocity` after `mj_comVel`."""
    d = posed_data(m, qpos=qpos, qvel=qvel, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    return kinematics_from_data.get_frame_velocity(m, d, frame_name, frame_type, ref=ref)


def compute_frame_jacobian_dot(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> Jacobian[np.ndarray]:
    """Reference for `mxu.compute_frame_jacobian_dot`: `mj_jacDot` on a new `MjData`."""
    d = posed_data(m, qpos=qpos, qvel=qvel, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    return kinematics_from_data.get_frame_jacobian_dot(m, d, frame_name, frame_type, ref=ref)


def compute_com(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    body: Elements = 0,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.compute_com`: `subtree_com` after `mj_comPos`."""
    d = posed_data(m, qpos=qpos, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    return d.subtree_com[resolve(m, "body", body)].copy()


def compute_com_jacobian(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    body: Elements = 0,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.compute_com_jacobian`: `get_subtree_com_jacobian` after `mj_comPos`."""
    d = posed_data(m, qpos=qpos, mocap_pos=mocap_pos, mocap_quat=mocap_quat)
    return kinematics_from_data.get_subtree_com_jacobian(m, d, body)
