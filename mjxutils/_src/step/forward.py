"""MJX's forward dynamics, stage by stage, with the derivatives mended."""

import jax
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.kinematics.manifold import qpos_and_rate
from mjxutils._src.kinematics.refresh_data import refresh_kinematics
from mjxutils._src.step import (
    actuation,
    constraints,
    cylinder_contacts,
    rangefinders,
    smooth_dynamics,
    solver,
)
from mjxutils._src.step.inputs import check_step_inputs


def forward(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """`mjx.forward`, with derivatives that are right in both modes and to second order.

    The values are MJX's, except that the children of a mocap body follow it, as in C.
    """
    check_step_inputs(m, d)
    with jax.default_matmul_precision("highest"):
        d = accelerate(m, d)
        return mjx.sensor_acc(m, mjx.sensor_vel(m, rangefinders.sensor_pos(m, d)))


def accelerate(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """`forward` without the sensors."""
    d = refresh_kinematics(m, d.replace(qpos=qpos_and_rate(m, d.qpos, d.qvel)[0]))
    for stage in (
        mjx.camlight,
        mjx.tendon,
        smooth_dynamics.inertias,
        mjx.tendon_armature,
        mjx.factor_m,
        cylinder_contacts.collision,
        constraints.make_constraint,
        actuation.transmission,
        _transmit_velocity,
        actuation.passive,
        actuation.tendon_springs,
        smooth_dynamics.bias_forces,
        mjx.tendon_bias,
        actuation.actuation,
        smooth_dynamics.smooth_acceleration,
        solver.solve,
    ):
        d = stage(m, d)
    return d


def _transmit_velocity(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    return mjx_private.with_fields(
        d,
        actuator_velocity=mjx_private.field(d, "actuator_moment") @ d.qvel,
        ten_velocity=mjx_private.field(d, "ten_J") @ d.qvel,
    )
