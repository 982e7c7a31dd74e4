"""Reference for the locomotion observations. Each function fills a new `MjData` and reads it."""

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.model.addresses import BALL
from mjxutils._src.model.names import resolve
from mjxutils._src.model.selections import frame_or_base, joints_or_limited
from mjxutils.reference import rotations
from mjxutils.reference.c_interface import check_model, for_each, read_array
from mjxutils.reference.kinematics_from_qpos import (
    compute_frame_pose,
    compute_frame_velocity,
    posed_data,
)
from mjxutils.types import Elements, FrameType, Velocity


def compute_projected_gravity(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    frame_name: Elements | None = None,
    frame_type: FrameType = "body",
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.compute_projected_gravity`: rotates gravity into the frame's axes."""
    frame_name = frame_or_base(m, frame_name, frame_type)
    _, quat = compute_frame_pose(
        m, qpos, frame_name, frame_type, mocap_pos=mocap_pos, mocap_quat=mocap_quat
    )
    down = m.opt.gravity if m.opt.gravity.any() else np.array([0, 0, -1])
    return down / np.linalg.norm(down) @ rotations.quat_to_mat(quat)


def compute_base_velocity(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    frame_name: Elements | None = None,
    frame_type: FrameType = "body",
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> Velocity[np.ndarray]:
    """Reference for `mxu.compute_base_velocity`: `compute_frame_velocity` with `ref="local"`."""
    return compute_frame_velocity(
        m,
        qpos,
        qvel,
        frame_or_base(m, frame_name, frame_type),
        frame_type,
        ref="local",
        mocap_pos=mocap_pos,
        mocap_quat=mocap_quat,
    )


def _data_with_subtree_velocities(m: mujoco.MjModel, **state: ArrayLike | None) -> mujoco.MjData:
    d = posed_data(m, **state)
    mujoco.mj_subtreeVel(m, d)
    return d


def compute_com_velocity(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    body: Elements = 0,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.compute_com_velocity`: `subtree_linvel` after `mj_subtreeVel`."""
    d = _data_with_subtree_velocities(
        m, qpos=qpos, qvel=qvel, mocap_pos=mocap_pos, mocap_quat=mocap_quat
    )
    return d.subtree_linvel[resolve(m, "body", body)].copy()


def compute_angular_momentum(
    m: mujoco.MjModel,
    qpos: ArrayLike,
    qvel: ArrayLike,
    body: Elements = 0,
    *,
    mocap_pos: ArrayLike | None = None,
    mocap_quat: ArrayLike | None = None,
) -> np.ndarray:
    """Reference for `mxu.compute_angular_momentum`: `subtree_angmom` after `mj_subtreeVel`."""
    d = _data_with_subtree_velocities(
        m, qpos=qpos, qvel=qvel, mocap_pos=mocap_pos, mocap_quat=mocap_quat
    )
    return d.subtree_angmom[resolve(m, "body", body)].copy()


def compute_limit_distances(
    m: mujoco.MjModel, qpos: ArrayLike, joints: Elements | None = None
) -> np.ndarray:
    """Reference for `mxu.compute_limit_distances`: compares each joint with its `jnt_range`."""
    check_model(m)
    positions = read_array("qpos", qpos, (m.nq,))

    def distance(joint: int) -> float:
        low, high = m.jnt_range[joint]
        address = m.jnt_qposadr[joint]
        if not m.jnt_limited[joint]:
            return np.inf
        if m.jnt_type[joint] == BALL:
            quat = rotations.normalize_quat(positions[address : address + 4])
            return high - np.linalg.norm(rotations.quat_log(quat))
        return min(positions[address] - low, high - positions[address])

    return for_each(distance, joints_or_limited(m, joints))
