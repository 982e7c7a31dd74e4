"""MJX's forward dynamics, stage by stage, with the derivatives mended."""

import jax
from mujoco import mjx

from mjxutils import _mjx
from mjxutils.multibody.manifold import qpos_and_rate
from mjxutils.multibody.refresh import refresh_kinematics
from mjxutils.simulation import cylinders, impedance, rangefinders, rigid, slopes, solver
from mjxutils.simulation.inputs import check_step_inputs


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
        rigid.inertias,
        mjx.tendon_armature,
        mjx.factor_m,
        cylinders.collision,
        impedance.make_constraint,
        slopes.transmission,
        _transmit_velocity,
        slopes.passive,
        slopes.tendon_springs,
        rigid.bias_forces,
        mjx.tendon_bias,
        slopes.actuation,
        rigid.smooth_acceleration,
        solver.solve,
    ):
        d = stage(m, d)
    return d


def _transmit_velocity(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    return _mjx.with_fields(
        d,
        actuator_velocity=_mjx.field(d, "actuator_moment") @ d.qvel,
        ten_velocity=_mjx.field(d, "ten_J") @ d.qvel,
    )
