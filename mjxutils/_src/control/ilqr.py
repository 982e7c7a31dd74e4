"""The iterative linear-quadratic regulator (Li and Todorov, 2004; Tassa, Erez and Todorov, 2012).

A round simulates several step sizes of the present policy as one batch, keeps the best trajectory,
and computes the next policy about it. The first round's step is zero, so it simulates the guess.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.compat.shard_map import while_loop
from mjxutils._src.control.riccati import Policy, Quadratic, Stage, backward_pass
from mjxutils._src.control.trajectories import ControlProblem, Trajectory
from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import Vec
from mjxutils._src.model.inputs import read_array
from mjxutils._src.step.actuation import control_limits as limits_of_model
from mjxutils._src.step.inputs import check_step_inputs
from mjxutils._src.step.state import get_state
from mjxutils._src.validation import (
    check_controls,
    check_count,
    check_not_negative,
    check_real,
    check_values,
    is_concrete,
)
from mjxutils.types import ILQRResult, ILQRStatus, Values

STEP_SIZES = (1, 0.6, 0.35, 0.2, 0.1, 0.04, 0.015, 0.004)

# The regularization is relative to the mean curvature of the running cost by the controls.
_MIN_REGULARIZATION = 1e-3
_MAX_REGULARIZATION = 1e10
_REGULARIZATION_FACTOR = 5

_RUNNING = -1


def ilqr(
    m: mjx.Model,
    d: mjx.Data,
    guess: Values | ILQRResult,
    running_cost: Callable[[jax.Array, jax.Array, jax.Array], jax.Array],
    final_cost: Callable[[jax.Array], jax.Array] | None = None,
    *,
    shift: int = 0,
    substeps: int = 1,
    iterations: int = 50,
    tolerance: Values = 1e-6,
    control_limits: Values | None = None,
) -> ILQRResult:
    """Optimizes a sequence of controls by the iterative linear-quadratic regulator.

    It minimizes `Σ running_cost(state, ctrl, t) + final_cost(state)`, where a state is
    `[qpos, qvel, act]`. It works in the tangent space of `state_add`, on `linearize` and `rollout`,
    and finds a local minimum. The result is never worse than the guess, and has no NaN.

    It runs under `jit`, and under `vmap` over the data, the model and whatever the costs close
    over. It has no derivatives.

    Args:
        m: An `mjx.Model` on the JAX back end.
        d: The data to start from.
        guess: The controls to start from, `(steps, nu)`. Or an earlier result, whose controls are
            then applied with its feedback, as an unstable robot needs for MPC.
        running_cost: A function of the state before a control step, its `ctrl`, and its index. It
            returns a scalar, and must have two derivatives. The index is traced, so what it
            indexes must be a JAX array.
        final_cost: A function of the last state. By default, zero.
        shift: How many steps of the guess have passed. They are dropped, and its last is repeated.
        substeps: The number of physics steps for which each control is held.
        iterations: The most iterations to make.
        tolerance: It has converged when an iteration expects to save less than this share of the
            cost.
        control_limits: `[low, high]` for each control, `(nu, 2)`. They can only narrow its
            `ctrlrange`, which always applies.

    Returns:
        `ILQRResult(controls, states, gains, costs, status)`.

    Example:
        Move a slider to 1 m in a second, and stop it there.

        >>> slider = mujoco.MjModel.from_xml_string('''<mujoco><option timestep="0.1"/><worldbody>
        ...   <body><joint name="x" type="slide" axis="1 0 0"/><geom size="0.1" mass="1"/></body>
        ... </worldbody><actuator><motor joint="x"/></actuator></mujoco>''')
        >>> m, d = mjx.put_model(slider), mjx.make_data(slider)
        >>> def effort(state, ctrl, t):
        ...     return 1e-5 * ctrl @ ctrl
        >>> def miss(state):
        ...     return (state[0] - 1) ** 2 + state[1] ** 2
        >>> plan = jax.jit(lambda d: mxu.ilqr(m, d, jnp.zeros((10, 1)), effort, miss))(d)
        >>> round(float(plan.states[-1, 0]), 2), mxu.ILQRStatus(int(plan.status)).name
        (1.0, 'CONVERGED')
    """
    mjx_private.check_jax_model(m)
    check_step_inputs(m, d)
    check_count("substeps", substeps, least=1)
    check_count("iterations", iterations)
    check_count("shift", shift)
    check_not_negative(tolerance=tolerance)
    if not m.nu:
        raise ValueError("the model has no actuator, so there is nothing to optimize")
    start = get_state(m, d)
    controls, states, gains = _read_guess(m, guess, shift, start)
    low, high = _read_limits(m, control_limits, start.dtype)

    running_cost = _read_cost("running_cost", running_cost, start, controls[0], jnp.int32(0))
    final_cost = _read_cost("final_cost", final_cost or (lambda _: 0), start)

    problem = ControlProblem(m, d, running_cost, final_cost, low, high, substeps)
    controls = jnp.clip(controls, low[None], high[None])
    warm_starts = jnp.zeros((len(states), m.nv), start.dtype)
    unsimulated = Trajectory(controls, states, warm_starts, jnp.array(np.inf, start.dtype))
    least_share = read_array("tolerance", tolerance, (), start.dtype)
    with jax.default_matmul_precision("highest"):
        return _optimize(problem, unsimulated, gains, iterations, least_share)


def _read_cost(name: str, cost: Callable[..., Values], *example: jax.Array) -> Callable:
    """Checks that a cost returns one number, and gives that the state's precision."""
    result = jax.eval_shape(cost, *example)
    if getattr(result, "shape", None) != ():
        raise ValueError(f"{name} must return a scalar, not {result}")
    return lambda *arguments: jnp.asarray(cost(*arguments), example[0].dtype)


def _read_guess(m: mjx.Model, guess: Values | ILQRResult, shift: int, start: jax.Array) -> Vec:
    """Returns its controls, states and gains. Plain controls have no feedback."""
    given = guess.controls if isinstance(guess, ILQRResult) else guess
    check_real("controls", given)
    controls = jnp.asarray(given, start.dtype)
    steps = check_controls(controls, m.nu)
    states = jnp.tile(start, (steps + 1, 1))
    gains = jnp.zeros((steps, m.nu, 2 * m.nv + m.na), start.dtype)
    if isinstance(guess, ILQRResult):
        states = read_array("guess.states", guess.states, states.shape, start.dtype)
        gains = read_array("guess.gains", guess.gains, gains.shape, start.dtype)
    return tuple(
        jnp.nan_to_num(x[np.minimum(np.arange(len(x)) + shift, len(x) - 1)])
        for x in (controls, states, gains)
    )


def _read_limits(m: mjx.Model, limits: Values | None, dtype: np.dtype) -> Vec:
    """Returns the low and the high limits. A traced NaN is no limit."""
    low, high = limits_of_model(m).astype(dtype)
    if limits is None:
        return low, high
    given = read_array("control_limits", limits, (m.nu, 2), dtype)
    if is_concrete(limits):
        check_values(
            "high - low of control_limits", np.diff(limits), "zero or more", lambda x: x >= 0
        )
    return jnp.fmin(jnp.fmax(given[:, 0], low), high), jnp.fmax(jnp.fmin(given[:, 1], high), low)


class _Progress(NamedTuple):
    trajectory: Trajectory
    approximation: tuple[Stage, Quadratic]  # about that trajectory
    policy: Policy
    regularization: jax.Array
    costs: jax.Array
    rounds: jax.Array
    status: jax.Array


def _optimize(
    problem: ControlProblem,
    guess: Trajectory,
    gains: jax.Array,
    iterations: int,
    tolerance: jax.Array,
) -> ILQRResult:
    dtype = gains.dtype
    sizes = jnp.array(STEP_SIZES, dtype)

    def iterate(progress: _Progress) -> _Progress:
        old, policy = progress.trajectory, progress.policy
        tried = jax.vmap(
            lambda size: problem.simulate(
                old.controls + size * policy.feedforward, policy.gains, old.states
            )
        )(sizes)
        best = jnp.argmin(tried.cost)
        is_better = tried.cost[best] < old.cost
        trajectory = vectors.where(is_better, jax.tree.map(lambda x: x[best], tried), old)
        costs = jnp.where(
            np.arange(iterations + 1) >= progress.rounds, trajectory.cost, progress.costs
        )

        regularization = _adapt(progress.regularization, is_better, sizes[best])
        is_last = (progress.rounds >= iterations) | jnp.isinf(trajectory.cost)
        approximation = jax.lax.cond(
            is_better & ~is_last, problem.approximate, lambda _: progress.approximation, trajectory
        )
        policy, regularization = _convex_policy(approximation, policy, regularization, is_last)

        # Regularization shrinks the saving as well, so then a small one proves nothing.
        least_saving = jnp.maximum(tolerance, 10 * jnp.finfo(dtype).eps) * jnp.abs(trajectory.cost)
        endings = {
            ILQRStatus.DIVERGED: jnp.isinf(trajectory.cost),
            ILQRStatus.MAX_ITERATIONS: is_last,
            ILQRStatus.NOT_DIFFERENTIABLE: ~_is_finite(approximation),
            ILQRStatus.STALLED: regularization > _MAX_REGULARIZATION,
            ILQRStatus.CONVERGED: (policy.saving <= least_saving) & (regularization <= 1),
        }
        status = jnp.select(
            list(endings.values()), list(map(jnp.int32, endings)), jnp.int32(_RUNNING)
        )
        return _Progress(
            trajectory, approximation, policy, regularization, costs, progress.rounds + 1, status
        )

    steps, nu, nx = gains.shape

    def zeros(*shape: int) -> jax.Array:
        return jnp.zeros(shape, dtype)

    cost = Quadratic(zeros(steps, nx + nu), zeros(steps, nx + nu, nx + nu))
    stages = Stage(zeros(steps, nx, nx + nu), cost, zeros(steps, nu), zeros(steps, nu))
    start = _Progress(
        trajectory=guess,
        approximation=(stages, Quadratic(zeros(nx), zeros(nx, nx))),
        policy=Policy(zeros(steps, nu), gains, zeros()),
        regularization=zeros(),
        costs=zeros(iterations + 1),
        rounds=jnp.int32(0),
        status=jnp.int32(_RUNNING),
    )
    end = while_loop(lambda progress: progress.status == _RUNNING, iterate, start)
    controls, states, *_ = end.trajectory
    return ILQRResult(controls, states, _final_gains(problem, end), end.costs, end.status)


def _is_finite(approximation: tuple[Stage, Quadratic]) -> jax.Array:
    stages, final = approximation
    return jnp.array([jnp.isfinite(x).all() for x in (stages.dynamics, *stages.cost, *final)]).all()


def _final_gains(problem: ControlProblem, end: _Progress) -> jax.Array:
    """Returns the feedback for the result, of the controls that are within their limits.

    The search's own gains are damped, and are zero wherever its next step would reach a limit.
    """
    stages, final = end.approximation
    controls = end.trajectory.controls
    is_inside = (problem.low[None] < controls) & (controls < problem.high[None])
    room = jnp.where(is_inside, jnp.inf, jnp.zeros_like(controls))
    is_unapproximated = (end.rounds == 1) & (end.status != ILQRStatus.CONVERGED)
    approximation = stages._replace(low=-room, high=room), final
    least = jnp.zeros_like(end.regularization)
    return _convex_policy(approximation, end.policy, least, is_unapproximated)[0].gains


def _raised(regularization: jax.Array) -> jax.Array:
    return jnp.maximum(_REGULARIZATION_FACTOR * regularization, _MIN_REGULARIZATION)


def _adapt(regularization: jax.Array, is_better: jax.Array, step_size: jax.Array) -> jax.Array:
    """Lowers the regularization after a long step, and raises it after a short one or none."""
    lowered = regularization / _REGULARIZATION_FACTOR
    lowered = jnp.where(lowered < _MIN_REGULARIZATION, 0, lowered)
    kept = jnp.where(step_size > 0.5, lowered, regularization)
    raised = _raised(regularization)
    return jnp.where(is_better, jnp.where(step_size < 0.05, raised, kept), _raised(raised))


def _convex_policy(
    approximation: tuple[Stage, Quadratic], old: Policy, regularization: jax.Array, skip: jax.Array
) -> tuple[Policy, jax.Array]:
    """Raises the regularization until the backward pass succeeds. Else it keeps the old policy."""
    stages, final = approximation
    nx = len(final.gradient)
    curvature = jnp.abs(jnp.diagonal(stages.cost.hessian, axis1=1, axis2=2)[:, nx:]).mean()
    unit = jnp.where(curvature > 0, curvature, 1)

    def attempt(state: tuple) -> tuple:
        _, regularization, _ = state
        policy = backward_pass(stages, final, unit * regularization)
        is_convex = jnp.isfinite(policy.saving)
        regularization = jnp.where(is_convex, regularization, _raised(regularization))
        return vectors.where(is_convex, policy, old), regularization, is_convex

    policy, regularization, _ = while_loop(
        lambda state: ~state[2] & (state[1] <= _MAX_REGULARIZATION),
        attempt,
        (old, regularization, skip),
    )
    return policy, regularization
