"""NumPy twins of the JAX functions, on `MjModel` and `MjData`, to check them against.

A twin has its function's name and arguments. It calls MuJoCo's C engine wherever that has the
function, and shares no arithmetic with the JAX code. One that sets something returns a copy.
"""

from mjxutils.reference import rotations
from mjxutils.reference.access import (
    custom_configuration_vector,
    get_joint_qacc,
    get_joint_qpos,
    get_joint_qvel,
    get_sensor_data,
    set_actuator_ctrl,
    set_joint_qpos,
    set_joint_qvel,
)
from mjxutils.reference.kinematics import (
    compute_body_poses,
    compute_com,
    compute_com_jacobian,
    compute_frame_jacobian,
    compute_frame_jacobian_dot,
    compute_frame_pose,
    compute_frame_velocity,
    refresh_kinematics,
)
from mjxutils.reference.manifold import (
    differentiate_pos,
    integrate_pos,
    qdot_to_qvel_matrix,
    qvel_to_qdot_matrix,
)
from mjxutils.reference.readers import (
    FRAME_TO_ENUM,
    FRAME_TO_JAC_FUNC,
    FRAME_TO_POS_ATTR,
    FRAME_TO_XMAT_ATTR,
    get_frame_acceleration,
    get_frame_jacobian,
    get_frame_jacobian_dot,
    get_frame_pose,
    get_frame_velocity,
    get_point_jacobian,
    get_relative_pose,
    get_subtree_com_jacobian,
    move_mocap_to_frame,
)
from mjxutils.reference.structure import (
    dof_width,
    get_body_children,
    get_body_geom_ids,
    get_freejoint_dims,
    get_joint_indices,
    get_subtree_body_ids,
    get_subtree_geom_ids,
    qpos_width,
)

__all__ = [
    "FRAME_TO_ENUM",
    "FRAME_TO_JAC_FUNC",
    "FRAME_TO_POS_ATTR",
    "FRAME_TO_XMAT_ATTR",
    "compute_body_poses",
    "compute_com",
    "compute_com_jacobian",
    "compute_frame_jacobian",
    "compute_frame_jacobian_dot",
    "compute_frame_pose",
    "compute_frame_velocity",
    "custom_configuration_vector",
    "differentiate_pos",
    "dof_width",
    "get_body_children",
    "get_body_geom_ids",
    "get_frame_acceleration",
    "get_frame_jacobian",
    "get_frame_jacobian_dot",
    "get_frame_pose",
    "get_frame_velocity",
    "get_freejoint_dims",
    "get_joint_indices",
    "get_joint_qacc",
    "get_joint_qpos",
    "get_joint_qvel",
    "get_point_jacobian",
    "get_relative_pose",
    "get_sensor_data",
    "get_subtree_body_ids",
    "get_subtree_com_jacobian",
    "get_subtree_geom_ids",
    "integrate_pos",
    "move_mocap_to_frame",
    "qdot_to_qvel_matrix",
    "qpos_width",
    "qvel_to_qdot_matrix",
    "refresh_kinematics",
    "rotations",
    "set_actuator_ctrl",
    "set_joint_qpos",
    "set_joint_qvel",
]
