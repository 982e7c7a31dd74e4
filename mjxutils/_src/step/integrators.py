"""The Euler, implicitfast and RK4 integrators.

Positions are advanced by `integrate_pos`, because MJX's update of a quaternion has a derivative of
zero when the angular velocity is zero.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import engine, mjx_private
from mjxutils._src.compat.shard_map import jvp, scan
from mjxutils._src.kinematics.manifold import differentiate_pos, integrate_pos
from mjxutils._src.math.arrays import materialize
from mjxutils._src.model.branches import (
    actuators_across_branches,
    coupled_free_dofs,
    spans_branches,
)
from mjxutils._src.model.element_types import is_disabled
from mjxutils._src.step import inertia_matrix
from mjxutils._src.step.actuation import next_activation
from mjxutils._src.step.constraints.patterns import tendon_dofs
from mjxutils._src.step.forward import forward_without_sensors
from mjxutils._src.step.options import Options
from mjxutils._src.step.solver import solve_inertia
from mjxutils._src.validation import is_concrete

# The Butcher tableau of RK4 after its first stage, whose weight is 1/6: the time of each stage as a
# fraction of the step, and its weight.
_RK4_TIMES = np.array([0.5, 0.5, 1.0])
_RK4_WEIGHTS = np.array([1 / 3, 1 / 3, 1 / 6])


class _Rates(NamedTuple):
    """The time derivative of the state. `velocity` is in the tangent space of the step's start."""

    velocity: jax.Array
    qacc: jax.Array
    act_dot: jax.Array


def integrate(m: mjx.Model, d: mjx.Data, options: Options) -> mjx.Data:
    """Advances the state by one timestep with the model's integrator. `forward` must have run."""
    if m.opt.integrator == mjx.IntegratorType.RK4:
        return _runge_kutta(m, d, options)
    acceleration = {
        mjx.IntegratorType.EULER: _euler_acceleration,
        mjx.IntegratorType.IMPLICITFAST: _implicitfast_acceleration,
    }
    qvel = materialize(d.qvel + m.opt.timestep * acceleration[m.opt.integrator](m, d, options))
    return d.replace(
        qpos=integrate_pos(m, d.qpos, qvel, m.opt.timestep),
        qvel=qvel,
        act=next_activation(m, d, d.act_dot),
        time=d.time + m.opt.timestep,
        qacc_warmstart=d.qacc,
    )


def _euler_acceleration(m: mjx.Model, d: mjx.Data, options: Options) -> jax.Array:
    """As in the C engine, joint damping is implicit if any joint's is positive."""
    if is_disabled(m, "eulerdamp") or is_disabled(m, "damper"):
        return d.qacc
    if is_concrete(m.dof_damping) and not np.any(np.asarray(m.dof_damping) > 0):
        return d.qacc
    rows, columns = inertia_matrix.pattern(m)
    damping = jnp.where(rows == columns, m.dof_damping[rows], 0)
    return jnp.where(jnp.any(damping > 0), _damped_acceleration(m, d, damping, options), d.qacc)


def _implicitfast_acceleration(m: mjx.Model, d: mjx.Data, options: Options) -> jax.Array:
    """As in the C engine, a tendon or actuator that spans branches of the tree stays explicit."""
    tendon_pattern = tendon_dofs(m)
    tendon_spans = spans_branches(m, tendon_pattern)
    spans = {"ten_J": tendon_spans, "actuator_moment": actuators_across_branches(m, tendon_spans)}
    within_branches = {
        name: jnp.where(mask[:, None], 0, mjx_private.field(d, name))
        for name, mask in spans.items()
        if mask.any() and engine.IS_EXPLICIT_ACROSS_BRANCHES
    }
    derivative = mjx_private.velocity_derivative(m, mjx_private.with_fields(d, **within_branches))
    if derivative is None:
        return d.qacc
    qacc = _damped_acceleration(m, d, -derivative[inertia_matrix.pattern(m)], options)

    # C solves for a free body again, with the entries that `M` has no room for.
    dofs = coupled_free_dofs(m, tendon_pattern)
    if not dofs.size or not engine.SOLVES_FREE_BODIES_APART:
        return qacc
    inertia = inertia_matrix.to_dense(m, mjx_private.field(d, "M")) - m.opt.timestep * derivative
    force = (d.qfrc_smooth + d.qfrc_constraint)[dofs, None]
    blocks = inertia[dofs[:, :, None], dofs[:, None]]
    return qacc.at[dofs].set(jnp.linalg.solve(blocks, force)[..., 0])


def _damped_acceleration(
    m: mjx.Model, d: mjx.Data, damping: jax.Array, options: Options
) -> jax.Array:
    """Solves `(M + dt damping) qacc = force`. `damping` has an entry for each of `M`'s."""
    inertia = mjx_private.field(d, "M") + inertia_matrix.from_entries(m, m.opt.timestep * damping)
    return solve_inertia(m, d, inertia, d.qfrc_smooth + d.qfrc_constraint, options.use_mjx)


def _runge_kutta(m: mjx.Model, start: mjx.Data, options: Options) -> mjx.Data:
    """Takes a step of the classical fourth-order Runge-Kutta method.

    Rotations keep that order only if the stages' velocities are averaged in one tangent space, here
    that of the start (Munthe-Kaas, 1998).
    """
    dt = m.opt.timestep
    dtype = start.qpos.dtype

    def stage(
        carry: tuple[mjx.Data, jax.Array], fraction: jax.Array
    ) -> tuple[tuple[mjx.Data, jax.Array], _Rates]:
        previous, velocity = carry
        d = previous.replace(
            qpos=integrate_pos(m, start.qpos, velocity, fraction * dt),
            qvel=start.qvel + fraction * dt * previous.qacc,
            act=start.act + fraction * dt * previous.act_dot,
            time=start.time + fraction * dt,
        )
        d = forward_without_sensors(m, d, options)
        if not engine.RK4_AVERAGES_IN_ONE_TANGENT_SPACE:
            return (d, d.qvel), _Rates(d.qvel, d.qacc, d.act_dot)

        def displacement_from_start(t: jax.Array) -> jax.Array:
            return differentiate_pos(m, start.qpos, integrate_pos(m, d.qpos, d.qvel, t), 1)

        zero = jnp.zeros_like(fraction)
        _, velocity = jvp(displacement_from_start, (zero,), (jnp.ones_like(fraction),))
        return (d, velocity), _Rates(velocity, d.qacc, d.act_dot)

    def weighted_mean(first: jax.Array, others: jax.Array) -> jax.Array:
        return first / 6 + _RK4_WEIGHTS.astype(dtype) @ others

    first_rates = _Rates(start.qvel, start.qacc, start.act_dot)
    times = jnp.asarray(_RK4_TIMES.astype(dtype))
    (last, _), other_rates = scan(stage, (start, start.qvel), times)
    mean = jax.tree.map(weighted_mean, first_rates, other_rates)

    return last.replace(
        qpos=integrate_pos(m, start.qpos, mean.velocity, dt),
        qvel=start.qvel + dt * mean.qacc,
        act=next_activation(m, start, mean.act_dot),
        time=start.time + dt,
        qacc=mean.qacc,
        qacc_warmstart=last.qacc,
        actuator_length=start.actuator_length,
    )
