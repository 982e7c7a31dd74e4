"""What `mjxutils check` compares: one case for each function that has a reference implementation.

A case is given a function `f` and a sample `s` to call it on. It runs twice, with our function and
with the reference implementation. `array_cases.py` has the functions that take no model.
"""

import chex
import jax

from mjxutils._src.editing.edit_rules import DERIVED
from mjxutils.cli.array_cases import ARRAY_CASES
from mjxutils.cli.samples import Array, Case, Data, Function, Sample
from mjxutils.types import Model

IK_POSITION_TOLERANCE = 1e-4
IK_ORIENTATION_TOLERANCE = 1e-3

_REFRESHED = (
    "xpos xquat xmat xipos ximat xanchor xaxis geom_xpos geom_xmat site_xpos site_xmat "
    "cam_xpos cam_xmat subtree_com cdof cvel cdof_dot"
)


def refreshed_fields(d: Data) -> list[Array]:
    """What `refresh_kinematics` writes, flat, since the two engines shape matrices differently."""
    return [getattr(d, field).ravel() for field in _REFRESHED.split()]


def _mocap_pose(d: Data) -> tuple[Array, Array]:
    return d.mocap_pos, d.mocap_quat


def _state_fields(d: Data) -> tuple[Array, ...]:
    return d.qpos, d.qvel, d.act


def _derived_fields(m: Model) -> list[Array]:
    return [getattr(m, field).ravel() for field in DERIVED]


def _distances(result: chex.ArrayTree) -> list[chex.Array]:
    """Leaves out the nearest points and the normals, which are not unique."""
    return jax.tree.leaves(result)[:1]


def _with_pairs(f: Function, s: Sample, state: object, **options: object) -> chex.ArrayTree:
    pairs = s.geom_pairs()
    return f(s.m, state, pairs, **options) if pairs.size else []


def _solve_ik(f: Function, s: Sample) -> chex.ArrayTree:
    """Starts near a configuration that is known to reach the target."""
    if not s.m.njnt:
        return []
    return f(
        s.m,
        s.qpos + 0.05,
        s.moving_body(),
        "body",
        *s.target,
        limits=False,
        equalities=False,
        position_tolerance=IK_POSITION_TOLERANCE,
        orientation_tolerance=IK_ORIENTATION_TOLERANCE,
        **s.mocap,
    )


MODEL_CASES: dict[str, Case] = {
    "compute_frame_pose": lambda f, s: s.by_type(f, s.qpos, **s.mocap),
    "compute_body_poses": lambda f, s: f(s.m, s.qpos, **s.mocap),
    "compute_frame_jacobian": lambda f, s: s.by_ref(f, s.qpos, **s.mocap),
    "compute_frame_velocity": lambda f, s: s.by_ref(f, s.qpos, s.qvel, **s.mocap),
    "compute_frame_jacobian_dot": lambda f, s: s.by_ref(f, s.qpos, s.qvel, **s.mocap),
    "compute_com": lambda f, s: f(s.m, s.qpos, s.ids("body"), **s.mocap),
    "compute_com_jacobian": lambda f, s: f(s.m, s.qpos, s.ids("body"), **s.mocap),
    "compute_mass_matrix": lambda f, s: f(s.m, s.qpos, **s.mocap),
    "compute_bias_forces": lambda f, s: f(s.m, s.qpos, s.qvel, **s.mocap),
    "compute_gravity_torques": lambda f, s: f(s.m, s.qpos, gravcomp=True, **s.mocap),
    "compute_inverse_dynamics": lambda f, s: f(s.m, s.qpos, s.qvel, s.qvel[::-1], **s.mocap),
    "compute_operational_space_inertia": lambda f, s: f(
        s.m, s.qpos, s.moving_body(), "inertial", damping=0.1, **s.mocap
    ),
    "compute_passive_forces": lambda f, s: f(s.m, s.qpos, s.qvel, **s.mocap),
    "solve_mass_matrix": lambda f, s: f(s.m, s.qpos, s.qvel, **s.mocap),
    "compute_forward_dynamics": lambda f, s: f(s.m, s.qpos, s.qvel, s.qvel[::-1], **s.mocap),
    "compute_coriolis_matrix": lambda f, s: f(s.m, s.qpos, s.qvel, **s.mocap),
    "compute_centroidal_matrix": lambda f, s: f(s.m, s.qpos, **s.mocap),
    "compute_centroidal_drift": lambda f, s: f(s.m, s.qpos, s.qvel, **s.mocap),
    **dict.fromkeys(
        (
            "compute_inverse_dynamics_derivatives",
            "compute_forward_dynamics_derivatives",
            "compute_inertial_regressor",
        ),
        lambda f, s: f(s.m, s.qpos, s.qvel, s.qvel[::-1], **s.mocap),
    ),
    "get_inertial_parameters": lambda f, s: f(s.with_masses(s.sizes[0])),
    "refresh_kinematics": lambda f, s: refreshed_fields(f(s.m, s.with_stale_frames())),
    "get_frame_pose": lambda f, s: s.by_type(f, s.d),
    "get_relative_pose": lambda f, s: f(
        s.m, s.d, s.ids("body"), "body", s.moving_body(), "inertial"
    ),
    "get_frame_velocity": lambda f, s: s.by_ref(f, s.d),
    "get_frame_acceleration": lambda f, s: s.by_ref(f, s.d) + s.by_ref(f, s.d, proper=True),
    "get_frame_jacobian": lambda f, s: s.by_ref(f, s.d),
    "get_frame_jacobian_dot": lambda f, s: s.by_ref(f, s.d),
    "get_point_jacobian": lambda f, s: f(s.m, s.d, s.vec, s.ids("body")),
    "get_subtree_com_jacobian": lambda f, s: f(s.m, s.d, s.ids("body")),
    "move_mocap_to_frame": lambda f, s: _mocap_pose(
        f(s.m, s.d, s.mocap_bodies(), s.moving_body(), "body")
    ),
    "get_joint_qpos": lambda f, s: f(s.m, s.d, s.ids("joint")[::-1]),
    "get_joint_qvel": lambda f, s: f(s.m, s.d, s.ids("joint")[::-1]),
    "get_joint_qacc": lambda f, s: f(s.m, s.d, s.ids("joint")[::-1]),
    "get_sensor_data": lambda f, s: f(s.m, s.d, s.ids("sensor")[::-1]),
    "set_joint_qpos": lambda f, s: f(s.m, s.d, s.ids("joint")[::-1], s.other_qpos).qpos,
    "set_joint_qvel": lambda f, s: f(s.m, s.d, s.ids("joint")[::-1], s.qvel).qvel,
    "set_actuator_ctrl": lambda f, s: f(s.m, s.d, s.ids("actuator")[::-1], s.ctrl).ctrl,
    "custom_configuration_vector": lambda f, s: f(s.m, 0 if s.m.nkey else None, s.last_joint()),
    "integrate_pos": lambda f, s: f(s.m, s.qpos, s.qvel, 0.3),
    "differentiate_pos": lambda f, s: f(s.m, s.qpos, s.other_qpos, 0.3),
    "qvel_to_qdot_matrix": lambda f, s: f(s.m, s.qpos),
    "qdot_to_qvel_matrix": lambda f, s: f(s.m, s.qpos),
    "get_state": lambda f, s: f(s.m, s.d),
    "set_state": lambda f, s: _state_fields(f(s.m, s.d, s.states[0])),
    "state_add": lambda f, s: f(s.m, s.states[0], s.states[1, s.m.nq - s.m.nv :]),
    "state_difference": lambda f, s: f(s.m, *s.states),
    "set_const": lambda f, s: _derived_fields(f(s.with_masses(s.sizes[0]))),
    "edit_model": lambda f, s: _derived_fields(f(s.engine_model, dof_armature=s.sizes[0])),
    "make_differentiable": lambda f, s: f(s.engine_model).geom_solimp,
    "ground_height": lambda f, s: f(s.m, s.d, s.table[:, :3]),
    "height_scan": lambda f, s: f(s.m, s.d, s.moving_body(), "body", s.vec, s.knots, above=9.0),
    "cast_rays": lambda f, s: f(s.m, s.d, s.table[:, :3], s.target.pos - s.table[:, :3]),
    "compute_geom_distances": lambda f, s: _distances(_with_pairs(f, s, s.qpos, **s.mocap)),
    "get_geom_distances": lambda f, s: _distances(_with_pairs(f, s, s.d)),
    "compute_geom_distance_jacobian": lambda f, s: _with_pairs(f, s, s.qpos, **s.mocap),
    "solve_ik": _solve_ik,
    "compute_projected_gravity": lambda f, s: f(s.m, s.qpos, s.ids("body"), **s.mocap),
    "compute_base_velocity": lambda f, s: f(s.m, s.qpos, s.qvel, s.moving_body(), **s.mocap),
    "compute_com_velocity": lambda f, s: f(s.m, s.qpos, s.qvel, s.bodies_with_mass(), **s.mocap),
    "compute_angular_momentum": lambda f, s: f(
        s.m, s.qpos, s.qvel, s.bodies_with_mass(), **s.mocap
    ),
    "compute_limit_distances": lambda f, s: f(s.m, s.qpos),
    "interpolate_qpos": lambda f, s: [
        f(s.m, s.vec, s.knots, s.qposes),
        f(s.m, s.vec, s.knots, s.qposes, method="cubic", derivative=1),
    ],
}
CASES = MODEL_CASES | ARRAY_CASES
