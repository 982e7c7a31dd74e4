"""The Jacobians of one step, by automatic differentiation or by finite differences."""

from collections.abc import Callable
from typing import Literal, TypeAlias, overload

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.finite_diff.perturbations import evaluate_perturbed
from mjxutils._src.kinematics.manifold import integrate_pos
from mjxutils._src.model.inputs import read_array
from mjxutils._src.step.actuation import control_limits
from mjxutils._src.step.inputs import check_step_inputs
from mjxutils._src.step.state import get_state, state_difference
from mjxutils._src.step.step import step
from mjxutils._src.validation import check_positive
from mjxutils.types import ObservedTransition, Precontact, Solver, Transition, Values

_PerturbedStep: TypeAlias = Callable[[jax.Array, jax.Array], tuple[jax.Array, jax.Array]]


@overload
def linearize(
    m: mjx.Model,
    d: mjx.Data,
    *,
    sensors: Literal[False] = False,
    solver: Solver = "auto",
    precontact: Precontact | None = None,
) -> Transition[jax.Array]: ...


@overload
def linearize(
    m: mjx.Model,
    d: mjx.Data,
    *,
    sensors: Literal[True],
    solver: Solver = "auto",
    precontact: Precontact | None = None,
) -> ObservedTransition[jax.Array]: ...


@overload
def linearize(
    m: mjx.Model,
    d: mjx.Data,
    *,
    sensors: bool,
    solver: Solver = "auto",
    precontact: Precontact | None = None,
) -> Transition[jax.Array] | ObservedTransition[jax.Array]: ...


def linearize(
    m: mjx.Model,
    d: mjx.Data,
    *,
    sensors: bool = False,
    solver: Solver = "auto",
    precontact: Precontact | None = None,
) -> Transition[jax.Array] | ObservedTransition[jax.Array]:
    """Returns the Jacobians of `step`, by forward-mode automatic differentiation.

    The constraints are solved once. Each column then takes one derivative of the force residual,
    and one solve with the factors of the solver's Hessian.

    They give `dx_next = A @ dx + B @ du` and `dsensordata = C @ dx + D @ du`, in the layout of
    `mjd_transitionFD`. Unlike that function, it also accepts the RK4 integrator. A change of state
    `dx` is in the coordinates of `state_add`, and has `nx = 2 nv + na` entries.

    Args:
        m: An `mjx.Model` on the JAX back end.
        d: The data whose state and `ctrl` to linearize about.
        sensors: Whether to return `C` and `D` too, for the `sensordata` of this step.
        solver: As in `step`.
        precontact: As in `step`.

    Returns:
        `Transition(A, B)`, of shapes `(nx, nx)` and `(nx, nu)`. With `sensors=True`,
        `ObservedTransition(A, B, C, D)`, which adds `(nsensordata, nx)` and `(nsensordata, nu)`.

    Example:
        A 1 kg slider is a double integrator.

        >>> slider = mujoco.MjModel.from_xml_string('''<mujoco><option timestep="0.5"/><worldbody>
        ...   <body><joint name="x" type="slide" axis="1 0 0"/><geom size="0.1" mass="1"/></body>
        ... </worldbody><actuator><motor joint="x"/></actuator></mujoco>''')
        >>> A, B = jax.jit(mxu.linearize)(mjx.put_model(slider), mjx.make_data(slider))
        >>> np.allclose(A, [[1, 0.5], [0, 1]]), np.allclose(B, [[0.25], [0.5]])
        (True, True)
    """
    perturbed_step, zero = _make_perturbed_step(m, d, solver, precontact)

    def change(position: jax.Array, rest: jax.Array) -> tuple[jax.Array, jax.Array]:
        state, sensordata = perturbed_step(position, rest)
        # This is zero, and its derivative is that of the next state in tangent coordinates.
        return state_difference(m, jax.lax.stop_gradient(state), state), sensordata

    # Velocities and controls move no body, so their derivatives are much cheaper on their own.
    zeros = jnp.split(zero, [m.nv])
    _, linear_map = jax.linearize(change, *zeros)
    parts = (jax.jacfwd(linear_map, part)(*zeros) for part in (0, 1))
    state_jacobian, sensor_jacobian = map(jnp.hstack, zip(*parts, strict=True))
    return _split_jacobians(state_jacobian, sensor_jacobian, sensors)


@overload
def transition_fd(
    m: mjx.Model,
    d: mjx.Data,
    *,
    sensors: Literal[False] = False,
    epsilon: Values | None = None,
    batch_size: int | None = None,
    solver: Solver = "auto",
) -> Transition[jax.Array]: ...


@overload
def transition_fd(
    m: mjx.Model,
    d: mjx.Data,
    *,
    sensors: Literal[True],
    epsilon: Values | None = None,
    batch_size: int | None = None,
    solver: Solver = "auto",
) -> ObservedTransition[jax.Array]: ...


@overload
def transition_fd(
    m: mjx.Model,
    d: mjx.Data,
    *,
    sensors: bool,
    epsilon: Values | None = None,
    batch_size: int | None = None,
    solver: Solver = "auto",
) -> Transition[jax.Array] | ObservedTransition[jax.Array]: ...


def transition_fd(
    m: mjx.Model,
    d: mjx.Data,
    *,
    sensors: bool = False,
    epsilon: Values | None = None,
    batch_size: int | None = None,
    solver: Solver = "auto",
) -> Transition[jax.Array] | ObservedTransition[jax.Array]:
    """Returns the Jacobians of `linearize` by central differences, from one `vmap` of steps.

    As in `mjd_transitionFD`, every step has the same warm start, and no control is perturbed past
    its limit: there the difference is one-sided. Where there is contact, use float64.

    Args:
        m: An `mjx.Model` on the JAX back end.
        d: The data whose state and `ctrl` to linearize about.
        sensors: Whether to return `C` and `D` too, for the `sensordata` of this step.
        epsilon: The size of each perturbation. By default, 1e-6 in float64 and 1e-4 in float32.
        batch_size: How many steps to simulate at a time, to bound memory. By default, all.
        solver: As in `step`.

    Returns:
        `Transition(A, B)`, or with `sensors=True`, `ObservedTransition(A, B, C, D)`, with the
        shapes of `linearize`.

    Example:
        >>> slider = mujoco.MjModel.from_xml_string('''<mujoco><worldbody>
        ...   <body><joint name="x" type="slide"/><geom size="0.1"/></body>
        ... </worldbody><actuator><motor joint="x"/></actuator></mujoco>''')
        >>> m, d = mjx.put_model(slider), mjx.make_data(slider)
        >>> A, B = jax.eval_shape(lambda d: mxu.transition_fd(m, d, epsilon=1e-3), d)
        >>> A.shape, B.shape
        ((2, 2), (2, 1))
    """
    perturbed_step, zero = _make_perturbed_step(m, d, solver)
    if epsilon is None:
        epsilon = 1e-6 if zero.dtype == np.float64 else 1e-4
    check_positive(epsilon=epsilon)
    size = read_array("epsilon", epsilon, (), zero.dtype)
    n = zero.size
    low, high = control_limits(m)

    def allowed_sizes(change: jax.Array) -> jax.Array:
        """`size` for each input, or zero for a control that the change leaves out of range."""
        moved = d.ctrl + change
        fits = (low <= jnp.minimum(moved, d.ctrl)) & (jnp.maximum(moved, d.ctrl) <= high)
        return jnp.where(jnp.pad(fits, (n - m.nu, 0), constant_values=True), size, 0)

    # The steps are: each input raised, each input lowered, and last, one that is unperturbed.
    up = allowed_sizes(size)
    down = allowed_sizes(-size)
    entries = np.arange(2 * n + 1) % max(n, 1)
    amounts = jnp.concatenate([up, -down, jnp.zeros_like(size)[None]])
    states, sensordata = evaluate_perturbed(
        lambda x: perturbed_step(*jnp.split(x, [m.nv])), zero, [(entries, amounts)], batch_size
    )

    def differences(values: jax.Array) -> jax.Array:
        # A control that can move neither way gets zeros, without a division by zero.
        spacing = jnp.maximum(up + down, size)
        return (values[:n] - values[n:-1]).T / spacing[None, :]

    state_changes = jax.vmap(lambda state: state_difference(m, states[-1], state))(states)
    return _split_jacobians(differences(state_changes), differences(sensordata), sensors)


def _make_perturbed_step(
    m: mjx.Model, d: mjx.Data, solver: Solver, precontact: Precontact | None = None
) -> tuple[_PerturbedStep, jax.Array]:
    """Returns a function from `[dx, du]` to the next state and `sensordata`, and a zero input.

    The function takes its input in two parts: the change of position, and the rest.
    """
    mjx_private.check_jax_model(m)
    check_step_inputs(m, d)
    nx = 2 * m.nv + m.na

    def perturbed_step(position: jax.Array, rest: jax.Array) -> tuple[jax.Array, jax.Array]:
        qvel, act, ctrl = jnp.split(rest, [m.nv, m.nv + m.na])
        qpos = integrate_pos(m, d.qpos, position, 1)
        before = d.replace(qpos=qpos, qvel=d.qvel + qvel, act=d.act + act, ctrl=d.ctrl + ctrl)
        after = step(m, before, solver=solver, precontact=precontact)
        return get_state(m, after), after.sensordata

    return perturbed_step, jnp.zeros(nx + m.nu, d.qpos.dtype)


def _split_jacobians(
    state_jacobian: jax.Array, sensor_jacobian: jax.Array, sensors: bool
) -> Transition[jax.Array] | ObservedTransition[jax.Array]:
    """Splits `[A, B]` and `[C, D]` into the columns of the state and those of the control."""
    nx = len(state_jacobian)
    a, b = jnp.split(state_jacobian, [nx], axis=1)
    if not sensors:
        return Transition(a, b)
    c, d = jnp.split(sensor_jacobian, [nx], axis=1)
    return ObservedTransition(a, b, c, d)
