"""Moves a solution toward a posture while it stays a solution."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from mjxutils._src.compat.shard_map import while_loop
from mjxutils._src.ik.least_squares import BoundedLeastSquares, min_damping
from mjxutils._src.ik.problem import Goal, Problem

_GAIN = 0.5
_DAMPING_FACTOR = 0.1
_SETTLING_STEPS = 4  # after the pull toward the posture ends, to put the frames back on target

# A step that is shorter than this many roundings ends the pull.
_ROUNDINGS = 100


class _State(NamedTuple):
    qpos: jax.Array
    last_solution: jax.Array
    steps: jax.Array


def approach_posture(
    problem: Problem, iterations: int, solution: jax.Array, goal: Goal
) -> jax.Array:
    """Each step is the one nearest to a pull toward the posture that keeps the tasks met."""
    posture = goal.posture
    assert posture is not None

    def iterate(state: _State) -> _State:
        qpos = state.qpos
        residual = problem.residual(qpos, goal)
        damping = _DAMPING_FACTOR * residual.violated().costs.sum() + min_damping(qpos.dtype)
        is_pulling = state.steps < iterations
        pull = jnp.where(is_pulling, _GAIN * problem.step_toward(qpos, posture), 0)
        # A joint that the pull has taken to its limit stays there.
        may_move = is_pulling | problem.is_inside_range(qpos)
        step = BoundedLeastSquares(
            residual.jacobian,
            residual.error,
            jnp.full_like(residual.error, damping),
            residual.is_one_sided,
            pull,
            *(jnp.where(may_move, x, 0) for x in problem.room(qpos)),
        ).solve_without_derivatives()
        is_still = jnp.abs(step).max() < _ROUNDINGS * jnp.finfo(qpos.dtype).eps
        return _State(
            qpos=problem.clip_to_limits(problem.integrate(qpos, step)),
            last_solution=jnp.where(residual.is_met, qpos, state.last_solution),
            steps=jnp.where(is_still & is_pulling, iterations, state.steps + 1),
        )

    start = _State(solution, solution, jnp.int32(0))
    end = while_loop(lambda state: state.steps < iterations + _SETTLING_STEPS, iterate, start)
    return end.last_solution
