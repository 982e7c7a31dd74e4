"""The search for configurations that reach their goals. A batch is the last axis throughout."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mjxutils._src.ik.least_squares import multipliers, times, transposed_times
from mjxutils._src.ik.problem import Goal, Reach, Residual, for_each
from mjxutils.types import PoseError

_SHRINK, _SMALLEST_BATCH = 4, 32
_PROGRESS, _PATIENCE = 0.9, 2  # an attempt ends after so many steps that do not cut its cost so far
_DAMPING = 0.1
_POSTURE_GAIN, _SETTLING_STEPS = 0.5, 4


class Effort(NamedTuple):
    """When a search ends. `seeds` are the configurations that it restarts from, as rows."""

    tolerance: PoseError
    iterations: int
    seeds: jax.Array
    is_seeded: Any  # (nq,): the entries that a restart takes from its seed


class Lane(NamedTuple):
    """The search for one goal."""

    qpos: jax.Array
    best: jax.Array
    best_cost: jax.Array
    last_cost: jax.Array
    caution: jax.Array
    stalls: jax.Array
    steps: jax.Array
    attempt: jax.Array
    is_done: jax.Array


def least_damping(dtype: Any) -> float:
    return 1e-5 if dtype == jnp.float32 else 1e-9


def is_solved(residual: Residual, tolerance: PoseError) -> jax.Array:
    misses = residual.misses
    return jnp.all(
        (misses.position <= tolerance.position) & (misses.orientation <= tolerance.orientation)
    )


def _advance(reach: Reach, effort: Effort, lane: Lane, goal: Goal) -> Lane:
    residual = reach.residual(lane.qpos, goal)
    error, jacobian, cost, _ = jax.lax.optimization_barrier(residual)
    solved = for_each(lambda x: is_solved(x, effort.tolerance))(residual)
    is_best = ~lane.is_done & ((cost < lane.best_cost) | solved)
    best, best_cost = (
        jnp.where(is_best, lane.qpos, lane.best),
        jnp.where(is_best, cost, lane.best_cost),
    )

    # Damping that grows with the error keeps steps short while the goal is far.
    caution = jnp.where(cost > lane.last_cost, 4 * lane.caution, lane.caution)
    damping = caution * jnp.minimum(cost, jnp.sqrt(cost)) + least_damping(cost.dtype)
    is_free = for_each(reach.is_free)(lane.qpos, transposed_times(jacobian, error))
    jacobian = jax.lax.optimization_barrier(jnp.where(is_free, jacobian, 0))
    step = transposed_times(
        jacobian, jax.lax.optimization_barrier(multipliers(jacobian, error, damping))
    )
    qpos = for_each(lambda *x: reach.within_limits(reach.moved(*x)))(lane.qpos, step)

    # After the last restart comes one more attempt, from the best so far, which never stalls.
    restarts = len(effort.seeds) - 1
    stalls = jnp.where(
        (cost < _PROGRESS * lane.last_cost) | (lane.attempt > restarts), 0, lane.stalls + 1
    )
    is_over = (stalls >= _PATIENCE) | (lane.steps >= effort.iterations)
    is_fresh = effort.is_seeded[:, None] & (lane.attempt < restarts)
    restart = jnp.where(is_fresh, effort.seeds.T.at[:, lane.attempt].get(mode="clip"), best)
    return Lane(
        qpos=jnp.where(is_over, restart, qpos),
        best=best,
        best_cost=best_cost,
        last_cost=jnp.where(is_over, jnp.inf, cost),
        caution=jnp.where(is_over, _DAMPING, caution),
        stalls=jnp.where(is_over, 0, stalls),
        steps=jnp.where(is_over, 0, lane.steps + 1),
        attempt=lane.attempt + is_over,
        is_done=lane.is_done | solved | (is_over & (lane.attempt > restarts)),
    )


def search(reach: Reach, effort: Effort, starts: jax.Array, goals: Goal) -> jax.Array:
    """A loop waits for its slowest lane, so the unsolved move into ever smaller batches."""

    def finish(lanes: Lane, goals: Goal) -> jax.Array:
        size = len(lanes.is_done) // _SHRINK
        size = size if size >= _SMALLEST_BATCH else 0
        lanes = jax.lax.while_loop(
            lambda x: jnp.sum(~x.is_done) > size, lambda x: _advance(reach, effort, x, goals), lanes
        )
        if not size:
            return lanes.best
        (rest,) = jnp.nonzero(~lanes.is_done, size=size, fill_value=jnp.argmax(lanes.is_done))
        return lanes.best.at[:, rest].set(
            finish(*jax.tree.map(lambda x: x[..., rest], (lanes, goals)))
        )

    zeros, endless = jnp.zeros(starts.shape[1], jnp.int32), jnp.full_like(starts[0], jnp.inf)
    caution = jnp.full_like(endless, _DAMPING)
    return finish(
        Lane(starts, starts, endless, endless, caution, zeros, zeros, zeros, zeros > 0), goals
    )


def prefer_posture(reach: Reach, effort: Effort, solution: jax.Array, goal: Goal) -> jax.Array:
    """Slides one solution toward the posture, along the motions that leave the frames in place."""

    def slide(i: jax.Array, state: Any) -> Any:
        qpos, push, kept = state
        residual = reach.residual(qpos, goal)
        error, jacobian, cost, _ = residual
        pull = jnp.where(i < effort.iterations, _POSTURE_GAIN, 0) * reach.toward(qpos, goal.posture)
        is_free = reach.is_free(qpos, push)
        damping = _DAMPING * cost + least_damping(cost.dtype)
        movable = jnp.where(is_free, jacobian, 0)
        y = multipliers(movable, error - times(movable, pull), damping)
        step = pull + transposed_times(jacobian, y)
        push = jnp.where(i < effort.iterations, step, push)  # which tells if a limit should let go
        kept = jnp.where(is_solved(residual, effort.tolerance), qpos, kept)
        return reach.within_limits(reach.moved(qpos, jnp.where(is_free, step, 0))), push, kept

    start = solution, reach.toward(solution, goal.posture), solution
    return jax.lax.fori_loop(0, effort.iterations + _SETTLING_STEPS, slide, start)[2]
