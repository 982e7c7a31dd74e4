"""MJX's integrators, with positions advanced so that rotations keep their slope at rest."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.kinematics.manifold import differentiate_pos, integrate_pos
from mjxutils._src.step.forward import accelerate, forward
from mjxutils._src.step.inputs import check_step_inputs
from mjxutils._src.step.solver import SOLUTION

# For each later stage of RK4: how far into the step it looks, and its weight.
_REACHES, _WEIGHTS = np.array([0.5, 0.5, 1.0]), np.array([1 / 3, 1 / 3, 1 / 6])


def step(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """`mjx.step`, with derivatives that are right in both modes and to second order.

    They are exact where the solver has converged, which `solver_residual` shows, and while no
    contact is made or broken.
    """
    check_step_inputs(m, d)
    # Reverse mode keeps the state and the solution, and computes the rest again. That is also
    # faster, since storing hundreds of small arrays costs more than their arithmetic.
    keep = jax.checkpoint_policies.save_only_these_names(SOLUTION)
    return jax.checkpoint(lambda d: _step(m, d), prevent_cse=False, policy=keep)(d)


def _step(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    d = forward(m, d)
    with jax.default_matmul_precision("highest"):
        if m.opt.integrator == mjx.IntegratorType.RK4:
            return _runge_kutta(m, d)
        advanced = _ONE_STAGE[m.opt.integrator](m, d)
    return advanced.replace(qpos=integrate_pos(m, d.qpos, advanced.qvel, m.opt.timestep))


_ONE_STAGE = {mjx.IntegratorType.EULER: mjx.euler, mjx.IntegratorType.IMPLICITFAST: mjx.implicit}


def _runge_kutta(m: mjx.Model, start: mjx.Data) -> mjx.Data:
    dt = m.opt.timestep

    def stage(carry: tuple[mjx.Data, jax.Array], reach: Any) -> tuple[Any, Any]:
        last, rate = carry
        d = last.replace(
            qpos=integrate_pos(m, start.qpos, rate, reach * dt),
            qvel=start.qvel + reach * dt * last.qacc,
            act=start.act + reach * dt * last.act_dot,
            time=start.time + reach * dt,
        )
        d = accelerate(m, d)

        # The stages are averaged in the tangent space of the start, so the order is kept.
        def travel(t: jax.Array) -> jax.Array:
            return differentiate_pos(m, start.qpos, integrate_pos(m, d.qpos, d.qvel, t), 1)

        _, rate = jax.jvp(travel, (jnp.zeros_like(reach),), (jnp.ones_like(reach),))
        return (d, rate), (rate, d.qacc, d.act_dot)

    dtype = start.qpos.dtype
    (last, _), later = jax.lax.scan(stage, (start, start.qvel), _REACHES.astype(dtype))
    rate, qacc, act_dot = (
        first / 6 + _WEIGHTS.astype(dtype) @ others
        for first, others in zip((start.qvel, start.qacc, start.act_dot), later, strict=True)
    )
    explicit = mjx_private.with_flag_disabled(m, mjx.DisableBit.EULERDAMP)
    advanced = mjx.euler(explicit, start.replace(qacc=qacc, act_dot=act_dot))
    return last.replace(
        qpos=integrate_pos(m, start.qpos, rate, dt),
        qvel=advanced.qvel,
        act=advanced.act,
        time=advanced.time,
        qacc=qacc,
        qacc_warmstart=last.qacc,
        actuator_length=start.actuator_length,
    )
