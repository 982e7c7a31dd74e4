"""The iteration of inverse kinematics: Levenberg-Marquardt, with joint limits and restarts.

Each step is `Jᵀ (J Jᵀ + λ I)⁻¹ error`. The damping `λ` grows with the cost, as in Sugihara's
method (2011), so steps are short while the target is far and become Gauss-Newton steps near it.
A joint that is pushed against its limit is left out of the step. An attempt that stalls starts
again from a random configuration.

The batch is the last axis of every array.
"""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.compat.shard_map import scan, while_loop
from mjxutils._src.ik.least_squares import min_damping, solve_damped, times, transposed_times
from mjxutils._src.ik.problem import Problem, Targets, vmap_last
from mjxutils.types import PoseError

# The damping is a factor times the cost. The factor grows after each step that raised the cost.
_INITIAL_DAMPING_FACTOR = 0.1
_DAMPING_GROWTH = 4

# A step stalls if it leaves more than this fraction of the cost. So many in a row end an attempt.
_STALL_RATIO = 0.9
_MAX_STALLS = 2

# Once at most one problem in this many is unsolved, those go on as a smaller batch.
_BATCH_SHRINK = 4
_MIN_BATCH = 32

_POSTURE_GAIN = 0.5
_SETTLING_STEPS = 4  # after the pull toward the posture ends, to put the frames back on target


class Options(NamedTuple):
    """When a search ends, and where it restarts."""

    tolerance: PoseError
    iterations: int  # in one attempt
    seeds: jax.Array  # (restarts + 1, nq): the configurations to restart from. The last is unused
    is_seeded: np.ndarray  # (nq,): the entries that a restart takes from its seed


class _State(NamedTuple):
    """The progress of each problem of a batch."""

    qpos: jax.Array
    best: jax.Array  # the best configuration of all attempts
    best_cost: jax.Array
    last_cost: jax.Array
    damping_factor: jax.Array
    stalls: jax.Array
    steps: jax.Array  # in this attempt
    attempt: jax.Array
    is_done: jax.Array


def search(problem: Problem, options: Options, starts: jax.Array, targets: Targets) -> jax.Array:
    """Returns the best configuration that was found for each problem, `(nq, batch)`."""
    chex.assert_shape(starts, (problem.m.nq, None))
    zeros = jnp.zeros(starts.shape[1], jnp.int32)
    infinite = jnp.full_like(starts[0], jnp.inf)
    state = _State(
        qpos=starts,
        best=starts,
        best_cost=infinite,
        last_cost=infinite,
        damping_factor=jnp.full_like(infinite, _INITIAL_DAMPING_FACTOR),
        stalls=zeros,
        steps=zeros,
        attempt=zeros,
        is_done=jnp.zeros_like(zeros, bool),
    )
    return _iterate_until_done(problem, options, state, targets)


def _iterate_until_done(
    problem: Problem, options: Options, state: _State, targets: Targets
) -> jax.Array:
    """A loop waits for its slowest problem, so the unsolved ones move into ever smaller batches."""
    smaller_size = len(state.is_done) // _BATCH_SHRINK
    if smaller_size < _MIN_BATCH:
        smaller_size = 0
    state = while_loop(
        lambda state: jnp.count_nonzero(~state.is_done) > smaller_size,
        lambda state: _iterate(problem, options, state, targets),
        state,
    )
    if not smaller_size:
        return state.best
    # The smaller batch is padded with copies of a problem that is done.
    padding = jnp.argmax(state.is_done)
    (unsolved,) = jnp.nonzero(~state.is_done, size=smaller_size, fill_value=padding)
    smaller = jax.tree.map(lambda x: x[..., unsolved], (state, targets))
    return state.best.at[:, unsolved].set(_iterate_until_done(problem, options, *smaller))


def _iterate(problem: Problem, options: Options, state: _State, targets: Targets) -> _State:
    """One step of every problem, or its restart."""
    # The barriers stop XLA from computing a value again in each fusion that reads it.
    residual = problem.residual(state.qpos, targets)
    error, jacobian, cost, _ = jax.lax.optimization_barrier(residual)
    is_solved = vmap_last(lambda one: one.is_within(options.tolerance))(residual)
    is_best = ~state.is_done & ((cost < state.best_cost) | is_solved)
    best = jnp.where(is_best, state.qpos, state.best)
    best_cost = jnp.where(is_best, cost, state.best_cost)

    factor = state.damping_factor
    factor = jnp.where(cost > state.last_cost, _DAMPING_GROWTH * factor, factor)
    damping = factor * jnp.minimum(cost, jnp.sqrt(cost)) + min_damping(cost.dtype)
    can_move = vmap_last(problem.can_move)(state.qpos, transposed_times(jacobian, error))
    jacobian = jax.lax.optimization_barrier(jnp.where(can_move, jacobian, 0))
    multipliers = jax.lax.optimization_barrier(solve_damped(jacobian, error, damping))

    def move(qpos: jax.Array, step: jax.Array) -> jax.Array:
        return problem.clip_to_limits(problem.integrate(qpos, step))

    qpos = vmap_last(move)(state.qpos, transposed_times(jacobian, multipliers))

    # After the last restart comes one more attempt, from the best so far, which never stalls.
    restarts = len(options.seeds) - 1
    is_final_attempt = state.attempt > restarts
    has_improved = cost < _STALL_RATIO * state.last_cost
    stalls = jnp.where(has_improved | is_final_attempt, 0, state.stalls + 1)
    ends_attempt = (stalls >= _MAX_STALLS) | (state.steps >= options.iterations)
    uses_seed = options.is_seeded[:, None] & (state.attempt < restarts)[None]
    restart = jnp.where(uses_seed, options.seeds.T.at[:, state.attempt].get(mode="clip"), best)
    return _State(
        qpos=jnp.where(ends_attempt, restart, qpos),
        best=best,
        best_cost=best_cost,
        last_cost=jnp.where(ends_attempt, jnp.inf, cost),
        damping_factor=jnp.where(ends_attempt, _INITIAL_DAMPING_FACTOR, factor),
        stalls=jnp.where(ends_attempt, 0, stalls),
        steps=jnp.where(ends_attempt, 0, state.steps + 1),
        attempt=jnp.where(ends_attempt, state.attempt + 1, state.attempt),
        is_done=state.is_done | is_solved | (ends_attempt & is_final_attempt),
    )


class _PostureState(NamedTuple):
    qpos: jax.Array
    direction: jax.Array  # the last step before limits, which tells if a joint may leave its limit
    last_solution: jax.Array


def approach_posture(
    problem: Problem, options: Options, solution: jax.Array, targets: Targets
) -> jax.Array:
    """Moves one solution toward the posture, in the null space of the Jacobian."""
    posture = targets.posture
    assert posture is not None

    def iterate(state: _PostureState, is_pulling: jax.Array) -> tuple[_PostureState, None]:
        qpos = state.qpos
        residual = problem.residual(qpos, targets)
        error, jacobian, cost, _ = residual
        pull = jnp.where(is_pulling, _POSTURE_GAIN, 0) * problem.step_toward(qpos, posture)
        can_move = problem.can_move(qpos, state.direction)
        damping = _INITIAL_DAMPING_FACTOR * cost + min_damping(cost.dtype)
        movable = jnp.where(can_move, jacobian, 0)
        multipliers = solve_damped(movable, error - times(movable, pull), damping)
        step = pull + transposed_times(jacobian, multipliers)
        return _PostureState(
            qpos=problem.clip_to_limits(problem.integrate(qpos, jnp.where(can_move, step, 0))),
            direction=jnp.where(is_pulling, step, state.direction),
            last_solution=jnp.where(
                residual.is_within(options.tolerance), qpos, state.last_solution
            ),
        ), None

    start = _PostureState(solution, problem.step_toward(solution, posture), solution)
    is_pulling = np.arange(options.iterations + _SETTLING_STEPS) < options.iterations
    end, _ = scan(iterate, start, is_pulling)
    return end.last_solution
