"""The Euler, implicitfast and RK4 integrators.

MJX advances velocities and activations. Positions are advanced by `integrate_pos`, because MJX's
update of a quaternion has a derivative of zero when the angular velocity is zero.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.kinematics.manifold import differentiate_pos, integrate_pos
from mjxutils._src.step.forward import forward_without_sensors

# The Butcher tableau of RK4 after its first stage, whose weight is 1/6: the time of each stage as a
# fraction of the step, and its weight.
_RK4_TIMES = np.array([0.5, 0.5, 1.0])
_RK4_WEIGHTS = np.array([1 / 3, 1 / 3, 1 / 6])


class _Rates(NamedTuple):
    """The time derivative of the state. `velocity` is in the tangent space of the step's start."""

    velocity: jax.Array
    qacc: jax.Array
    act_dot: jax.Array


def integrate(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Advances the state by one timestep with the model's integrator. `forward` must have run."""
    if m.opt.integrator == mjx.IntegratorType.RK4:
        return _runge_kutta(m, d)
    single_stage = {
        mjx.IntegratorType.EULER: mjx.euler,
        mjx.IntegratorType.IMPLICITFAST: mjx.implicit,
    }
    advanced = single_stage[m.opt.integrator](m, d)
    return advanced.replace(qpos=integrate_pos(m, d.qpos, advanced.qvel, m.opt.timestep))


def _runge_kutta(m: mjx.Model, start: mjx.Data) -> mjx.Data:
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
        d = forward_without_sensors(m, d)

        def displacement_from_start(t: jax.Array) -> jax.Array:
            return differentiate_pos(m, start.qpos, integrate_pos(m, d.qpos, d.qvel, t), 1)

        zero = jnp.zeros_like(fraction)
        _, velocity = jax.jvp(displacement_from_start, (zero,), (jnp.ones_like(fraction),))
        return (d, velocity), _Rates(velocity, d.qacc, d.act_dot)

    def weighted_mean(first: jax.Array, others: jax.Array) -> jax.Array:
        return first / 6 + _RK4_WEIGHTS.astype(dtype) @ others

    first_rates = _Rates(start.qvel, start.qacc, start.act_dot)
    times = jnp.asarray(_RK4_TIMES.astype(dtype))
    (last, _), other_rates = jax.lax.scan(stage, (start, start.qvel), times)
    mean = jax.tree.map(weighted_mean, first_rates, other_rates)

    # An explicit Euler step with the mean rates advances `qvel`, `act` and `time`.
    explicit = mjx_private.with_flag_disabled(m, mjx.DisableBit.EULERDAMP)
    advanced = mjx.euler(explicit, start.replace(qacc=mean.qacc, act_dot=mean.act_dot))
    return last.replace(
        qpos=integrate_pos(m, start.qpos, mean.velocity, dt),
        qvel=advanced.qvel,
        act=advanced.act,
        time=advanced.time,
        qacc=mean.qacc,
        qacc_warmstart=last.qacc,
        actuator_length=start.actuator_length,
    )
