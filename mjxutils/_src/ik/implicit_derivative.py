"""The derivative of an inverse kinematics solution, by the implicit function theorem.

A solved problem's result is the configuration nearest to the posture that has no error. A failed
problem's result is the one with the least error. With Lagrange multipliers `y`, both satisfy

    Jᵀ y + posture_weight (posture - qpos) = 0,    error = slack y.

For a success `posture_weight` is one and `slack` is zero. For a failure `posture_weight` is zero,
and `slack` is one over each row's importance. A small number stands for each zero, so that singular
Jacobians have derivatives too. A one-sided row counts if the solution is on its boundary.
`jax.lax.custom_root` differentiates these conditions, and never the search.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from mjxutils._src.ik.inequalities import clearance_tolerance
from mjxutils._src.ik.least_squares import min_damping, solve_damped, times, transposed_times
from mjxutils._src.ik.problem import Goal, Problem
from mjxutils._src.math.arrays import stop_gradient


def with_implicit_derivative(
    problem: Problem, solution: jax.Array, goal: Goal, success: jax.Array
) -> jax.Array:
    """Returns one solution, now differentiable with respect to the goal and the model."""
    settings = stop_gradient(problem.settings)
    at_solution = problem.without_derivatives().residual(solution, stop_gradient(goal))
    is_active = (
        at_solution.error > -clearance_tolerance(settings.tolerance.position) / settings.length
    )
    error, jacobian, _, importance, *_ = at_solution.only(is_active)
    # Relative to each row, so that a finger's derivatives are as accurate as an arm's.
    row_squares = jnp.sum(jacobian**2, axis=1)
    small = min_damping(solution.dtype) / 10 * (row_squares + row_squares.mean() / 10 + 1e-12)
    least_importance = jnp.where(row_squares > 0, importance, 1).min()
    posture_weight = jnp.where(success, 1, small.mean() * least_importance)

    posture = solution
    if goal.posture is not None:
        posture = jnp.where(success, goal.posture, solution)
    is_inside_range = problem.is_inside_range(solution)
    dof_count = len(problem.dofs)

    def conditions(unknowns: jax.Array) -> jax.Array:
        step = unknowns[:dof_count]
        multipliers = unknowns[dof_count:]
        qpos = problem.integrate(solution, step)
        residual = problem.residual(qpos, goal).only(is_active)
        balance = transposed_times(residual.jacobian, multipliers)
        balance += posture_weight * problem.step_toward(qpos, posture)
        # A joint at its limit stays there: its condition is that its step is zero.
        stationarity = jnp.where(is_inside_range, balance, step)
        slack = jnp.where(success, small, 1 / residual.importance)
        return jnp.concatenate([stationarity, residual.error - slack * multipliers])

    def known_root(_conditions: Callable, _guess: jax.Array) -> jax.Array:
        """The search has found the root: the step is zero, and only the multipliers are missing."""
        movable = jnp.where(is_inside_range[None], jacobian, 0)
        pull = problem.step_toward(solution, posture)
        multipliers = solve_damped(movable, -times(movable, pull), small)
        step = jnp.zeros_like(multipliers, shape=dof_count)
        return jnp.concatenate([step, jnp.where(success, multipliers, importance * error)])

    def solve_linear(linear: Callable[[jax.Array], jax.Array], right: jax.Array) -> jax.Array:
        return jnp.linalg.solve(jax.jacfwd(linear)(jnp.zeros_like(right)), right)

    guess = jnp.zeros_like(error, shape=dof_count + len(error))
    root = jax.lax.custom_root(conditions, guess, known_root, solve_linear)
    return problem.integrate(solution, root[:dof_count])
