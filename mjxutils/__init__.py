"""The MuJoCo utilities that MJX lacks, as pure JAX functions."""

import contextlib as _contextlib
import io as _io
import logging as _logging

# Without Warp, importing MJX prints two notices, which would spoil a program's standard output.
with _contextlib.redirect_stdout(_io.StringIO()) as _notices:
    from mujoco import mjx as _  # noqa: F401
_logging.getLogger(__name__).debug("%s", _notices.getvalue())

from mjxutils import colors, geometry, linalg, mjcf, motors, norms, reference, rotations
from mjxutils.actuators.gearing import (
    pd_gains,
    reflect_rotary_to_linear,
    reflected_inertia,
    reflected_inertia_two_stage,
    rpm_to_rad,
)
from mjxutils.multibody.access import (
    get_joint_qacc,
    get_joint_qpos,
    get_joint_qvel,
    get_sensor_data,
    set_actuator_ctrl,
    set_joint_qpos,
    set_joint_qvel,
)
from mjxutils.multibody.configurations import custom_configuration_vector, random_configuration
from mjxutils.multibody.dynamics import (
    compute_bias_forces,
    compute_gravity_torques,
    compute_inverse_dynamics,
    compute_mass_matrix,
    compute_operational_space_inertia,
)
from mjxutils.multibody.inverse_kinematics import solve_ik
from mjxutils.multibody.kinematics import (
    compute_body_poses,
    compute_com,
    compute_com_jacobian,
    compute_frame_jacobian,
    compute_frame_jacobian_dot,
    compute_frame_pose,
    compute_frame_velocity,
)
from mjxutils.multibody.manifold import (
    differentiate_pos,
    integrate_pos,
    qdot_to_qvel_matrix,
    qvel_to_qdot_matrix,
)
from mjxutils.multibody.observations import (
    compute_angular_momentum,
    compute_base_velocity,
    compute_com_velocity,
    compute_limit_distances,
    compute_projected_gravity,
)
from mjxutils.multibody.readers import (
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
from mjxutils.multibody.refresh import refresh_kinematics
from mjxutils.multibody.resampling import interpolate_qpos
from mjxutils.multibody.split_joints import (
    free_to_split_qacc,
    free_to_split_qfrc,
    free_to_split_qpos,
    free_to_split_qvel,
    split_to_free_qacc,
    split_to_free_qfrc,
    split_to_free_qpos,
    split_to_free_qvel,
)
from mjxutils.multibody.terrain import ground_height, height_scan
from mjxutils.numerics.differences import (
    finite_difference_gradient,
    finite_difference_hessian,
    finite_difference_jacobian,
)
from mjxutils.numerics.gradient_check import GradientReport, check_gradient
from mjxutils.numerics.interpolation import (
    cubic_interpolation,
    linear_interpolation,
    zero_order_hold,
)
from mjxutils.numerics.knots import find_interval, linear_range
from mjxutils.simulation.constants import set_const
from mjxutils.simulation.constraints import get_constraint_jacobian, mul_jac_t_vec, mul_jac_vec
from mjxutils.simulation.contacts import (
    get_actuator_power,
    get_center_of_pressure,
    get_contact_wrench,
    is_touching,
    update_air_time,
)
from mjxutils.simulation.edits import edit_model, make_differentiable
from mjxutils.simulation.integrators import step
from mjxutils.simulation.linearization import linearize, transition_fd
from mjxutils.simulation.pipeline import forward
from mjxutils.simulation.randomization import randomize_model
from mjxutils.simulation.rollouts import rollout
from mjxutils.simulation.solver import solver_residual
from mjxutils.simulation.state import get_state, set_state, state_add, state_difference
from mjxutils.simulation.variations import Resample, Scale, Shift
from mjxutils.structure.addresses import (
    dof_width,
    get_freejoint_dims,
    get_joint_indices,
    qpos_width,
)
from mjxutils.structure.audit.findings import audit_model
from mjxutils.structure.editable import get_edit_rule
from mjxutils.structure.hosting import get_model_into, make_editable
from mjxutils.structure.tree import (
    get_body_children,
    get_body_geom_ids,
    get_subtree_body_ids,
    get_subtree_geom_ids,
)
from mjxutils.types import (
    SUPPORTED_FRAMES,
    SUPPORTED_REFS,
    Acceleration,
    AirTime,
    AxisAngle,
    CenterOfPressure,
    ConstraintJacobian,
    EditRule,
    Finding,
    Ground,
    IKResult,
    Interval,
    Jacobian,
    JointIndices,
    LinearJointProperties,
    ObservedTransition,
    PDGains,
    Pose,
    PoseError,
    Rollout,
    Transition,
    Velocity,
    Wrench,
)

__all__ = [
    "SUPPORTED_FRAMES",
    "SUPPORTED_REFS",
    "Acceleration",
    "AirTime",
    "AxisAngle",
    "CenterOfPressure",
    "ConstraintJacobian",
    "EditRule",
    "Finding",
    "GradientReport",
    "Ground",
    "IKResult",
    "Interval",
    "Jacobian",
    "JointIndices",
    "LinearJointProperties",
    "ObservedTransition",
    "PDGains",
    "Pose",
    "PoseError",
    "Resample",
    "Rollout",
    "Scale",
    "Shift",
    "Transition",
    "Velocity",
    "Wrench",
    "audit_model",
    "check_gradient",
    "colors",
    "compute_angular_momentum",
    "compute_base_velocity",
    "compute_bias_forces",
    "compute_body_poses",
    "compute_com",
    "compute_com_jacobian",
    "compute_com_velocity",
    "compute_frame_jacobian",
    "compute_frame_jacobian_dot",
    "compute_frame_pose",
    "compute_frame_velocity",
    "compute_gravity_torques",
    "compute_inverse_dynamics",
    "compute_limit_distances",
    "compute_mass_matrix",
    "compute_operational_space_inertia",
    "compute_projected_gravity",
    "cubic_interpolation",
    "custom_configuration_vector",
    "differentiate_pos",
    "dof_width",
    "edit_model",
    "find_interval",
    "finite_difference_gradient",
    "finite_difference_hessian",
    "finite_difference_jacobian",
    "forward",
    "free_to_split_qacc",
    "free_to_split_qfrc",
    "free_to_split_qpos",
    "free_to_split_qvel",
    "geometry",
    "get_actuator_power",
    "get_body_children",
    "get_body_geom_ids",
    "get_center_of_pressure",
    "get_constraint_jacobian",
    "get_contact_wrench",
    "get_edit_rule",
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
    "get_model_into",
    "get_point_jacobian",
    "get_relative_pose",
    "get_sensor_data",
    "get_state",
    "get_subtree_body_ids",
    "get_subtree_com_jacobian",
    "get_subtree_geom_ids",
    "ground_height",
    "height_scan",
    "integrate_pos",
    "interpolate_qpos",
    "is_touching",
    "linalg",
    "linear_interpolation",
    "linear_range",
    "linearize",
    "make_differentiable",
    "make_editable",
    "mjcf",
    "motors",
    "move_mocap_to_frame",
    "mul_jac_t_vec",
    "mul_jac_vec",
    "norms",
    "pd_gains",
    "qdot_to_qvel_matrix",
    "qpos_width",
    "qvel_to_qdot_matrix",
    "random_configuration",
    "randomize_model",
    "reference",
    "reflect_rotary_to_linear",
    "reflected_inertia",
    "reflected_inertia_two_stage",
    "refresh_kinematics",
    "rollout",
    "rotations",
    "rpm_to_rad",
    "set_actuator_ctrl",
    "set_const",
    "set_joint_qpos",
    "set_joint_qvel",
    "set_state",
    "solve_ik",
    "solver_residual",
    "split_to_free_qacc",
    "split_to_free_qfrc",
    "split_to_free_qpos",
    "split_to_free_qvel",
    "state_add",
    "state_difference",
    "step",
    "transition_fd",
    "update_air_time",
    "zero_order_hold",
]
