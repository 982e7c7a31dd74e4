"""Forward dynamics: the stages of `mj_forward` in order. The costly ones are ours."""

from mujoco import mjx

from mjxutils._src.compat import mjx_private, old_mjx, warp
from mjxutils._src.kinematics.manifold import qpos_and_rate
from mjxutils._src.kinematics.refresh_data import refresh_kinematics
from mjxutils._src.kinematics.tendons import tendon
from mjxutils._src.step import (
    actuation,
    collision,
    inertia_matrix,
    passive,
    rangefinders,
    smooth_dynamics,
)
from mjxutils._src.step.constraints.assemble import make_constraints
from mjxutils._src.step.on_warp import run_on_warp
from mjxutils._src.step.options import Options, read_options, run_stages
from mjxutils._src.step.precontact import with_precontact
from mjxutils._src.step.solver import solve_constraints, solve_inertia
from mjxutils.types import Solver


def forward(m: mjx.Model, d: mjx.Data, *, solver: Solver = "auto") -> mjx.Data:
    """Computes accelerations, forces and sensors, like `mjx.forward`, with correct derivatives.

    The derivatives hold in forward mode, in reverse mode and to second order, under the conditions
    that `step` states. The values are MJX's to rounding, except where MJX has a bug. There they
    follow `mj_forward`.

    Args:
        m: An `mjx.Model`. On the Warp back end this is `mjx.forward`, which has only values.
        d: The data of one environment. For a batch, use `jax.vmap`.
        solver: As in `step`.

    Returns:
        `d` with every derived field computed. The state does not advance.

    Raises:
        NotImplementedError: If a derivative is taken on the Warp back end.

    Example:
        The derivative of a 2 kg slider's acceleration with respect to its motor's force:

        >>> slider = mujoco.MjModel.from_xml_string('''<mujoco><worldbody>
        ...   <body><joint name="x" type="slide" axis="1 0 0"/><geom size="0.1" mass="2"/></body>
        ... </worldbody><actuator><motor joint="x"/></actuator></mujoco>''')
        >>> m, d = mjx.put_model(slider), mjx.make_data(slider)
        >>> def acceleration(ctrl):
        ...     return mxu.forward(m, d.replace(ctrl=ctrl)).qacc[0]
        >>> print(jax.jit(jax.grad(acceleration))(jnp.ones(1)).round(3))
        [0.5]
    """
    if warp.is_warp(m):
        return run_on_warp(mjx.forward, m, d, solver)
    options = read_options(m, d, solver)
    return run_stages(lambda d: forward_with_sensors(m, d, options), d, options)


def forward_with_sensors(m: mjx.Model, d: mjx.Data, options: Options) -> mjx.Data:
    """Runs every stage of `forward`."""
    d = forward_without_sensors(m, d, options)
    d = rangefinders.sensor_pos(m, d)
    d = mjx.sensor_vel(m, d)
    return mjx.sensor_acc(m, d)


def forward_without_sensors(m: mjx.Model, d: mjx.Data, options: Options) -> mjx.Data:
    """Runs every stage of `forward` up to and including the constraint solver."""
    normalized_qpos, _ = qpos_and_rate(m, d.qpos, d.qvel)
    d = refresh_kinematics(m, d.replace(qpos=normalized_qpos))

    # What depends on positions, as in `mj_fwdPosition`.
    d = mjx.camlight(m, d)
    d = tendon(m, d)
    d = smooth_dynamics.inertias(m, d)
    d = mjx.factor_m(m, d) if options.use_mjx else inertia_matrix.with_factors(m, d)
    d = collision.collision(m, d)
    d, blocks = make_constraints(m, d)
    d = actuation.transmission(m, d)

    # What depends on velocities, as in `mj_fwdVelocity`.
    d = _actuator_and_tendon_velocities(d)
    d = passive.passive_forces(m, d)
    d = smooth_dynamics.bias_forces(m, d)
    d = old_mjx.tendon_bias(m, d)

    d = actuation.actuator_forces(m, d)
    force = with_precontact(m, d, smooth_dynamics.smooth_force(m, d), options.precontact)
    qacc = solve_inertia(m, d, mjx_private.field(d, "M"), force, options.use_mjx)
    d = d.replace(qfrc_smooth=force, qacc_smooth=qacc)
    return solve_constraints(m, d, blocks, options.use_mjx)


def _actuator_and_tendon_velocities(d: mjx.Data) -> mjx.Data:
    return mjx_private.with_fields(
        d,
        actuator_velocity=mjx_private.field(d, "actuator_moment") @ d.qvel,
        ten_velocity=mjx_private.field(d, "ten_J") @ d.qvel,
    )
