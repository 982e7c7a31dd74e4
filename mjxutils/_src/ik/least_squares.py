"""Damped least squares on small matrices, without bounds and with them.

Sums and pivots are written out, so that under `batch_last` each is arithmetic on contiguous rows of
the batch. XLA's reductions and LAPACK take one matrix at a time, which is several times slower.
"""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from mjxutils._src.compat.shard_map import while_loop
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize, stop_gradient

# An active-set search takes about one iteration for each bound that it meets.
_ITERATIONS_PER_UNKNOWN = 3


def min_damping(dtype: DTypeLike) -> float:
    """The damping that keeps a singular Jacobian solvable in this precision."""
    return 1e-5 if dtype == jnp.float32 else 1e-9


def times(matrix: jax.Array, vec: jax.Array) -> jax.Array:
    """`matrix @ vec`."""
    return vectors.dot(jnp.unstack(matrix, axis=1), jnp.unstack(vec))


def transposed_times(matrix: jax.Array, vec: jax.Array) -> jax.Array:
    """`matrix.T @ vec`."""
    return vectors.dot(jnp.unstack(matrix), jnp.unstack(vec))


def solve_damped(jacobian: jax.Array, error: jax.Array, damping: jax.Array) -> jax.Array:
    """Returns `y = (J Jᵀ + diag(damping))⁻¹ error`, by Gauss-Jordan elimination.

    The damped least-squares step is `Jᵀ y`. The matrix is positive definite, so no row is swapped.
    """
    chex.assert_equal_shape_prefix([jacobian, error, damping], 1)
    columns = jnp.unstack(materialize(jacobian), axis=1)
    gram = vectors.dot(tuple(x[:, None] for x in columns), tuple(x[None] for x in columns))
    identity = np.eye(len(error), dtype=error.dtype)
    matrix = gram + damping[None] * identity
    solution = error
    for i, unit in enumerate(identity):
        # Without the barrier, XLA repeats all earlier pivots for each new one.
        matrix, solution = materialize((matrix, solution))
        # The pivot's column is always the first, since each column is dropped once it is cleared.
        factors = (matrix[:, 0] - unit) / matrix[i, 0]
        matrix = matrix[:, 1:] - factors[:, None] * matrix[i, 1:][None]
        solution = solution - factors * solution[i]
    return materialize(solution)


class BoundedLeastSquares(NamedTuple):
    """Minimizes `|step - center|² + Σ (error - J step)² / damping` for `low ≤ step ≤ high`.

    A one-sided row counts only while it is positive. It has a slack, which is not negative and is
    added to its error. So the unknowns are the step and then the slacks, and all have plain bounds.
    """

    jacobian: jax.Array
    error: jax.Array
    damping: jax.Array
    is_one_sided: np.ndarray
    center: jax.Array
    low: jax.Array
    high: jax.Array

    def solve(self) -> jax.Array:
        """Returns the step. Its derivatives are those for the bounds that it ends on."""
        found = stop_gradient(self)._search()
        step, is_held = (x[: len(self.center)] for x in (found.unknowns, found.is_held))
        on_bounds = jnp.where(is_held, jnp.where(step < self.high, self.low, self.high), 0)
        free = self._free_optimum(on_bounds, found.is_held)[: len(step)]
        return jnp.where(is_held, on_bounds, free)

    def solve_without_derivatives(self) -> jax.Array:
        return self._search().unknowns[: len(self.center)]

    def _free_optimum(self, step: jax.Array, is_held: jax.Array) -> jax.Array:
        """Returns the best unknowns while some are held. For those, where they are pulled to."""
        is_fixed, is_active = is_held[: len(step)], is_held[len(step) :]
        base = jnp.where(is_fixed, step, self.center)
        movable = jnp.where(is_active[:, None] & ~is_fixed[None], self.jacobian, 0)
        remainder = self.error - times(self.jacobian, base)
        multipliers = solve_damped(movable, jnp.where(is_active, remainder, 0), self.damping)
        pull = materialize(transposed_times(self.jacobian, multipliers))
        slack = times(self.jacobian, jnp.where(is_fixed, 0, pull)) - remainder
        return jnp.concatenate([self.center + pull, jnp.where(is_active, -multipliers, slack)])

    def _search(self) -> "_ActiveSet":
        """The active-set method of Stark and Parker (1995). Every iterate is within the bounds."""
        step = jnp.clip(0, self.low, self.high)
        slack = jnp.where(self.is_one_sided, times(self.jacobian, step) - self.error, 0)
        low = jnp.concatenate([self.low, jnp.zeros_like(slack)])
        high = jnp.append(self.high, np.where(self.is_one_sided, np.inf, 0).astype(step.dtype))
        tolerance = 10 * jnp.finfo(step.dtype).eps

        def iterate(state: _ActiveSet) -> _ActiveSet:
            unknowns, is_held = state.unknowns, state.is_held
            ideal = materialize(self._free_optimum(unknowns[: len(step)], is_held))
            allowed = jnp.clip(ideal, low, high)
            is_blocked = ~is_held & (allowed != ideal)
            fractions = jnp.where(is_blocked, (allowed - unknowns) / (ideal - unknowns), 1)
            fraction = materialize(fractions.min())
            meets_bound = is_blocked & (fractions == fraction)
            moved = jnp.where(meets_bound, allowed, unknowns + fraction * (ideal - unknowns))

            # At the optimum for these bounds, the one that holds its unknown back most is released.
            wishes = jnp.where(is_held & ~is_blocked.any(), jnp.abs(allowed - unknowns), 0)
            is_released = (wishes == wishes.max()) & (wishes > tolerance)
            return _ActiveSet(
                unknowns=jnp.where(is_held, unknowns, moved),
                is_held=is_held ^ (meets_bound | is_released),
                is_running=(meets_bound | is_released).any(),
                iterations=state.iterations + 1,
            )

        def is_running(state: _ActiveSet) -> jax.Array:
            return state.is_running & (state.iterations < _ITERATIONS_PER_UNKNOWN * len(low))

        unknowns = jnp.concatenate([step, jnp.maximum(slack, 0)])
        is_held = (unknowns <= low) | (unknowns >= high)
        start = _ActiveSet(unknowns, is_held, jnp.array(True), jnp.int32(0))
        return while_loop(is_running, iterate, start)


class _ActiveSet(NamedTuple):
    unknowns: jax.Array
    is_held: jax.Array  # whether each is on a bound, and stays there in the next iteration
    is_running: jax.Array
    iterations: jax.Array
