"""The Jacobians of one step, in tangent coordinates."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.finite_diff.perturbations import evaluate_perturbed
from mjxutils._src.model.inputs import read_array
from mjxutils._src.step.actuation import control_limits
from mjxutils._src.step.inputs import check_step_inputs
from mjxutils._src.step.integrators import step
from mjxutils._src.step.state import get_state, set_state, state_add, state_difference
from mjxutils._src.validation import check_positive
from mjxutils.types import ObservedTransition, Transition, Values


def linearize(m: mjx.Model, d: mjx.Data, *, sensors: bool = False) -> Any:
    """`Transition(A, B)`: how the next state changes with the state and with the control.

    The layout is `mjd_transitionFD`'s: `A` is `(nx, nx)` and `B` is `(nx, nu)`, for the steps of
    `state_add`, whose length `nx` is `2 nv + na`. With `sensors=True` it gives
    `ObservedTransition(A, B, C, D)`, with the same for the `sensordata` of this step.
    """
    nudged, zero = _nudged_step(m, d)

    def change(nudge: jax.Array) -> tuple[jax.Array, jax.Array]:
        state, readings = nudged(nudge)
        return state_difference(m, jax.lax.stop_gradient(state), state), readings

    states, readings = jax.jacfwd(change)(zero)
    return _arrange(states, readings, sensors)


def transition_fd(
    m: mjx.Model,
    d: mjx.Data,
    *,
    sensors: bool = False,
    epsilon: Values | None = None,
    batch_size: int | None = None,
) -> Any:
    """`linearize` by central differences, from one `vmap` of steps, `batch_size` at a time.

    `epsilon` is 1e-6 in float64 and 1e-4 in float32. As in `mjd_transitionFD`, every step has the
    same warm start, and a control is not nudged past its limit.
    """
    nudged, zero = _nudged_step(m, d)
    if epsilon is None:
        epsilon = 1e-6 if zero.dtype == np.float64 else 1e-4
    check_positive(epsilon=epsilon)
    size, n = read_array("epsilon", epsilon, (), zero.dtype), zero.size

    low, high = control_limits(m)
    ctrl = d.ctrl + jnp.array([[size], [-size]])
    fits = (low <= jnp.minimum(ctrl, d.ctrl)) & (jnp.maximum(ctrl, d.ctrl) <= high)
    up, down = size * jnp.pad(fits, ((0, 0), (n - m.nu, 0)), constant_values=True)
    move = (
        np.arange(2 * n + 1) % max(n, 1),
        jnp.concatenate([up, -down, jnp.zeros_like(size)[None]]),
    )
    states, readings = evaluate_perturbed(nudged, zero, [move], batch_size)

    def slopes(values: jax.Array) -> jax.Array:
        return (values[:n] - values[n:-1]).T / jnp.maximum(up + down, size)

    changes = jax.vmap(lambda state: state_difference(m, states[-1], state))(states)
    return _arrange(slopes(changes), slopes(readings), sensors)


def _nudged_step(m: mjx.Model, d: mjx.Data) -> tuple[Callable[[jax.Array], Any], jax.Array]:
    """The next state and sensors, as a function of a nudge to state and control; and no nudge."""
    check_step_inputs(m, d)
    nx = 2 * m.nv + m.na

    def nudged(nudge: jax.Array) -> tuple[jax.Array, jax.Array]:
        moved = set_state(m, d, state_add(m, get_state(m, d), nudge[:nx]))
        after = step(m, moved.replace(ctrl=d.ctrl + nudge[nx:]))
        return get_state(m, after), after.sensordata

    return nudged, jnp.zeros(nx + m.nu, d.qpos.dtype)


def _arrange(states: jax.Array, readings: jax.Array, sensors: bool) -> Any:
    a, b, c, d = (x for rows in (states, readings) for x in jnp.split(rows, [len(states)], axis=1))
    return ObservedTransition(a, b, c, d) if sensors else Transition(a, b)
