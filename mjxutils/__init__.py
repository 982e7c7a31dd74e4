"""The MuJoCo utilities that MJX lacks, as pure JAX functions.

Import it with `import mjxutils as mxu`. The `get_*` functions read a model or its `Data`, and the
`compute_*` functions work from `qpos`, `qvel` and `qacc` alone. None of them is compiled for you:
apply `jax.jit`, and `jax.vmap` for a batch of environments.

The top level has kinematics, dynamics, inverse kinematics, simulation, iLQR, rays and distances,
model editing, locomotion, splines and finite differences. The rest is in namespaces:

- `rotations`: quaternions, rotation matrices and Euler angles.
- `linalg`: blocks, band matrices, 3 by 3 matrices, and fitting rotations to data.
- `geometry`: line segments, support polygons and the frame of a robot's feet.
- `norms`: the cost norms of MuJoCo MPC.
- `colors`: color conversions and adjustments.
- `motors`: servos, DC motors and command delays.
- `terrain`: random terrains for legged robots.
- `mjcf`: tools for `MjSpec` and model files.
- `reference`: reference implementations of the JAX functions, in NumPy.
- `types`: the types of arguments and results.
"""

import contextlib as _contextlib
import io as _io
import logging as _logging

# Without Warp, importing MJX prints two notices, which would spoil a program's standard output.
with _contextlib.redirect_stdout(_io.StringIO()) as _notices:
    from mujoco import mjx as _  # noqa: F401
_logging.getLogger(__name__).debug("%s", _notices.getvalue())

from mjxutils import colors, geometry, linalg, mjcf, motors, norms, reference, rotations, terrain
from mjxutils._src.audit.audit_model import audit_model
from mjxutils._src.batching.reset_where import reset_where
from mjxutils._src.collision.cast_rays import cast_rays
from mjxutils._src.collision.distances import (
    compute_geom_distance_jacobian,
    compute_geom_distances,
    get_geom_distances,
)
from mjxutils._src.collision.geom_pairs import get_geom_pairs
from mjxutils._src.control.ilqr import ilqr
from mjxutils._src.dynamics.centroidal import compute_centroidal_drift, compute_centroidal_matrix
from mjxutils._src.dynamics.derivatives import (
    compute_coriolis_matrix,
    compute_forward_dynamics_derivatives,
    compute_inverse_dynamics_derivatives,
)
from mjxutils._src.dynamics.forward_dynamics import compute_forward_dynamics, solve_mass_matrix
from mjxutils._src.dynamics.inertial_parameters import (
    compute_inertial_regressor,
    get_inertial_parameters,
    inertial_parameters_from_log_cholesky,
    inertial_parameters_to_log_cholesky,
)
from mjxutils._src.dynamics.inverse_dynamics import (
    compute_bias_forces,
    compute_gravity_torques,
    compute_inverse_dynamics,
)
from mjxutils._src.dynamics.mass_matrix import compute_mass_matrix
from mjxutils._src.dynamics.operational_space import compute_operational_space_inertia
from mjxutils._src.dynamics.passive_forces import compute_passive_forces
from mjxutils._src.editing.edit_model import edit_model, make_differentiable
from mjxutils._src.editing.edit_rules import get_edit_rule
from mjxutils._src.editing.get_model_into import get_model_into
from mjxutils._src.editing.make_editable import make_editable
from mjxutils._src.editing.randomize_model import randomize_model, sample_model_fields
from mjxutils._src.editing.set_const import set_const
from mjxutils._src.editing.set_inertial_parameters import set_inertial_parameters
from mjxutils._src.editing.variations import Resample, Scale, Shift
from mjxutils._src.finite_diff.check_gradient import GradientReport, check_gradient
from mjxutils._src.finite_diff.differences import (
    finite_difference_gradient,
    finite_difference_hessian,
    finite_difference_jacobian,
)
from mjxutils._src.ik.differential import solve_differential_ik
from mjxutils._src.ik.solve import solve_ik
from mjxutils._src.kinematics.configurations import (
    custom_configuration_vector,
    random_configuration,
)
from mjxutils._src.kinematics.from_data import (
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
from mjxutils._src.kinematics.from_qpos import (
    compute_body_poses,
    compute_com,
    compute_com_jacobian,
    compute_frame_jacobian,
    compute_frame_jacobian_dot,
    compute_frame_pose,
    compute_frame_velocity,
)
from mjxutils._src.kinematics.interpolate_qpos import interpolate_qpos
from mjxutils._src.kinematics.manifold import (
    differentiate_pos,
    integrate_pos,
    qdot_to_qvel_matrix,
    qvel_to_qdot_matrix,
)
from mjxutils._src.kinematics.refresh_data import refresh_kinematics
from mjxutils._src.kinematics.split_joints import (
    free_to_split_qacc,
    free_to_split_qfrc,
    free_to_split_qpos,
    free_to_split_qvel,
    split_to_free_qacc,
    split_to_free_qfrc,
    split_to_free_qpos,
    split_to_free_qvel,
)
from mjxutils._src.locomotion.contacts import (
    get_actuator_power,
    get_center_of_pressure,
    get_contact_wrench,
    is_touching,
    update_air_time,
)
from mjxutils._src.locomotion.ground_height import ground_height, height_scan
from mjxutils._src.locomotion.observations import (
    compute_angular_momentum,
    compute_base_velocity,
    compute_com_velocity,
    compute_limit_distances,
    compute_projected_gravity,
)
from mjxutils._src.locomotion.place_on_ground import place_on_ground
from mjxutils._src.math.b_splines import b_spline
from mjxutils._src.math.knots import find_interval, linear_range
from mjxutils._src.math.splines import cubic_interpolation, linear_interpolation, zero_order_hold
from mjxutils._src.model.addresses import (
    dof_width,
    get_freejoint_dims,
    get_joint_indices,
    qpos_width,
)
from mjxutils._src.model.named_access import (
    get_joint_qacc,
    get_joint_qpos,
    get_joint_qvel,
    get_sensor_data,
    set_actuator_ctrl,
    set_joint_qpos,
    set_joint_qvel,
)
from mjxutils._src.model.tree import (
    get_body_children,
    get_body_geom_ids,
    get_subtree_body_ids,
    get_subtree_geom_ids,
)
from mjxutils._src.motors.gearing import (
    pd_gains,
    reflect_rotary_to_linear,
    reflected_inertia,
    reflected_inertia_two_stage,
    rpm_to_rad,
)
from mjxutils._src.step.constraint_jacobian import (
    get_constraint_jacobian,
    mul_jac_t_vec,
    mul_jac_vec,
)
from mjxutils._src.step.forward import forward
from mjxutils._src.step.linearize import linearize, transition_fd
from mjxutils._src.step.rollout import rollout
from mjxutils._src.step.solver import solver_residual
from mjxutils._src.step.state import get_state, set_state, state_add, state_difference
from mjxutils._src.step.step import step
from mjxutils._src.user_warnings import MjxutilsWarning
from mjxutils.types import (
    SUPPORTED_FRAMES,
    SUPPORTED_REFS,
    Acceleration,
    AirTime,
    AxisAngle,
    CarriedRollout,
    CenterOfPressure,
    ConstraintJacobian,
    EditRule,
    Finding,
    ForwardDynamicsDerivatives,
    GeomDistances,
    Ground,
    HeldDynamics,
    IKResult,
    ILQRResult,
    ILQRStatus,
    Interval,
    InverseDynamicsDerivatives,
    Jacobian,
    JointIndices,
    LinearJointProperties,
    ObservedTransition,
    PDGains,
    Pose,
    PoseError,
    RayHits,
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
    "CarriedRollout",
    "CenterOfPressure",
    "ConstraintJacobian",
    "EditRule",
    "Finding",
    "ForwardDynamicsDerivatives",
    "GeomDistances",
    "GradientReport",
    "Ground",
    "HeldDynamics",
    "IKResult",
    "ILQRResult",
    "ILQRStatus",
    "Interval",
    "InverseDynamicsDerivatives",
    "Jacobian",
    "JointIndices",
    "LinearJointProperties",
    "MjxutilsWarning",
    "ObservedTransition",
    "PDGains",
    "Pose",
    "PoseError",
    "RayHits",
    "Resample",
    "Rollout",
    "Scale",
    "Shift",
    "Transition",
    "Velocity",
    "Wrench",
    "audit_model",
    "b_spline",
    "cast_rays",
    "check_gradient",
    "colors",
    "compute_angular_momentum",
    "compute_base_velocity",
    "compute_bias_forces",
    "compute_body_poses",
    "compute_centroidal_drift",
    "compute_centroidal_matrix",
    "compute_com",
    "compute_com_jacobian",
    "compute_com_velocity",
    "compute_coriolis_matrix",
    "compute_forward_dynamics",
    "compute_forward_dynamics_derivatives",
    "compute_frame_jacobian",
    "compute_frame_jacobian_dot",
    "compute_frame_pose",
    "compute_frame_velocity",
    "compute_geom_distance_jacobian",
    "compute_geom_distances",
    "compute_gravity_torques",
    "compute_inertial_regressor",
    "compute_inverse_dynamics",
    "compute_inverse_dynamics_derivatives",
    "compute_limit_distances",
    "compute_mass_matrix",
    "compute_operational_space_inertia",
    "compute_passive_forces",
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
    "get_geom_distances",
    "get_geom_pairs",
    "get_inertial_parameters",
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
    "ilqr",
    "inertial_parameters_from_log_cholesky",
    "inertial_parameters_to_log_cholesky",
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
    "place_on_ground",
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
    "reset_where",
    "rollout",
    "rotations",
    "rpm_to_rad",
    "sample_model_fields",
    "set_actuator_ctrl",
    "set_const",
    "set_inertial_parameters",
    "set_joint_qpos",
    "set_joint_qvel",
    "set_state",
    "solve_differential_ik",
    "solve_ik",
    "solve_mass_matrix",
    "solver_residual",
    "split_to_free_qacc",
    "split_to_free_qfrc",
    "split_to_free_qpos",
    "split_to_free_qvel",
    "state_add",
    "state_difference",
    "step",
    "terrain",
    "transition_fd",
    "update_air_time",
    "zero_order_hold",
]
