"""The iteration of inverse kinematics: Levenberg-Marquardt, with joint limits and restarts.

Each step is `Jᵀ (J Jᵀ + λ I)⁻¹ error`. The damping `λ` grows with the cost, as in Sugihara's
method (2011), so steps are short while the target is far and become Gauss-Newton steps near it.
A joint that is pushed against its limit is left out of the step. An attempt that stalls starts
again from a random configuration.

The attempts look for a configuration without any error, so they need no weights. If all fail, a
final one minimizes the weighted cost.

A step is written for one problem. Outside it, the batch is the last axis of every array.
"""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.batching.batch_last import batch_last
from mjxutils._src.compat.shard_map import while_loop
from mjxutils._src.ik.least_squares import min_damping, solve_damped, transposed_times
from mjxutils._src.ik.problem import Goal, Problem
from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.search import rows

# The damping is a factor times the cost. The factor grows after each step that raised the cost.
_INITIAL_DAMPING_FACTOR = 0.1
_DAMPING_GROWTH = 4

# A step stalls if it leaves more than this fraction of the cost. So many in a row end an attempt.
_STALL_RATIO = 0.9
_MAX_STALLS = 2

# Once at most one problem in this many is unsolved, those go on as a smaller batch.
_BATCH_SHRINK = 4
_MIN_BATCH = 32


class Options(NamedTuple):
    """When a search ends, and where it restarts."""

    iterations: int  # in one attempt
    seeds: jax.Array  # (restarts + 1, nq): the configurations to restart from. The last is unused
    is_seeded: np.ndarray  # (nq,): the entries that a restart takes from its seed


class _State(NamedTuple):
    """The progress of a problem."""

    qpos: jax.Array
    best: jax.Array  # the best configuration of all attempts
    best_cost: jax.Array
    last_cost: jax.Array
    damping_factor: jax.Array
    stalls: jax.Array
    steps: jax.Array  # in this attempt
    attempt: jax.Array
    is_done: jax.Array


def search(problem: Problem, options: Options, starts: jax.Array, goal: Goal) -> jax.Array:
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
    return _iterate_until_done(problem, options, state, goal)


def _iterate_until_done(problem: Problem, options: Options, state: _State, goal: Goal) -> jax.Array:
    """A loop waits for its slowest problem, so the unsolved ones move into ever smaller batches."""

    def iterate_one(state: _State, goal: Goal) -> _State:
        return batch_last(lambda: _iterate(problem, options, state, goal))

    smaller_size = len(state.is_done) // _BATCH_SHRINK
    if smaller_size < _MIN_BATCH:
        smaller_size = 0
    state = while_loop(
        lambda state: jnp.count_nonzero(~state.is_done) > smaller_size,
        lambda state: jax.vmap(iterate_one, in_axes=-1, out_axes=-1)(state, goal),
        state,
    )
    if not smaller_size:
        return state.best
    # The smaller batch is padded with copies of a problem that is done.
    padding = jnp.argmax(state.is_done)
    (unsolved,) = jnp.nonzero(~state.is_done, size=smaller_size, fill_value=padding)
    smaller = jax.tree.map(lambda x: x[..., unsolved], (state, goal))
    return state.best.at[:, unsolved].set(_iterate_until_done(problem, options, *smaller))


def _iterate(problem: Problem, options: Options, state: _State, goal: Goal) -> _State:
    """One step of one problem, or its restart."""
    residual = problem.residual(state.qpos, goal).violated()
    error, jacobian, costs, is_solved = materialize((*residual[:3], residual.is_met))
    weighted_cost = jnp.sum(residual.importance * costs)
    is_best = ~state.is_done & ((weighted_cost < state.best_cost) | is_solved)
    best = jnp.where(is_best, state.qpos, state.best)
    best_cost = jnp.where(is_best, weighted_cost, state.best_cost)

    # After the last restart comes one more attempt, from the best so far, which never stalls.
    restarts = len(options.seeds) - 1
    is_final_attempt = state.attempt > restarts
    importance = jnp.where(is_final_attempt, residual.importance, 1)
    cost = materialize(jnp.where(is_final_attempt, weighted_cost, costs.sum()))

    factor = state.damping_factor
    factor = jnp.where(cost > state.last_cost, _DAMPING_GROWTH * factor, factor)
    damping = factor * jnp.minimum(cost, jnp.sqrt(cost)) / importance + min_damping(cost.dtype)
    low, high = problem.room(state.qpos)
    can_move = jnp.where(transposed_times(jacobian, importance * error) > 0, high > 0, low < 0)
    jacobian = materialize(jnp.where(can_move[None], jacobian, 0))
    step = transposed_times(jacobian, solve_damped(jacobian, error, damping))
    qpos = problem.clip_to_limits(problem.integrate(state.qpos, step))

    has_improved = cost < _STALL_RATIO * state.last_cost
    stalls = jnp.where(has_improved | is_final_attempt, 0, state.stalls + 1)
    ends_attempt = (stalls >= _MAX_STALLS) | (state.steps >= options.iterations)
    uses_seed = options.is_seeded & (state.attempt < restarts)
    restart = jnp.where(uses_seed, rows(options.seeds, state.attempt), best)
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
