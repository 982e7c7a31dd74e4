"""An exact line search for a convex cost, by Newton's method inside a bracket."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from mjxutils._src.compat.shard_map import while_loop


class _Search(NamedTuple):
    """The minimum lies between `low`, where the cost falls, and `high`, where it rises."""

    guess: jax.Array
    low: jax.Array
    high: jax.Array
    derivative_at_low: jax.Array
    derivative_at_high: jax.Array
    is_done: jax.Array
    evaluations: jax.Array


def minimize(
    derivatives: Callable[[jax.Array], tuple[jax.Array, jax.Array]],
    derivative_at_zero: jax.Array,
    tolerance: jax.Array,
    max_evaluations: int,
    is_needed: jax.Array,
) -> jax.Array:
    """Returns the step size at which the cost is least, or one at which it is lower than at zero.

    Args:
        derivatives: Gives the cost's first and second derivatives at a step size.
        derivative_at_zero: The first of those at zero. Unless it is negative, the result is zero.
        tolerance: The search ends when the first derivative is this small.
        max_evaluations: The most calls of `derivatives`.
        is_needed: If not, the result is zero. In a batch, the others then need not wait.
    """

    def refine(search: _Search) -> _Search:
        first, second = derivatives(search.guess)
        is_falling = first < 0
        low = jnp.where(is_falling, search.guess, search.low)
        high = jnp.where(is_falling, search.high, search.guess)
        at_low = jnp.where(is_falling, first, search.derivative_at_low)
        at_high = jnp.where(is_falling, search.derivative_at_high, first)

        # The derivative has kinks, across which Newton's step can leave the bracket.
        newton = search.guess - first / second
        secant = low + (high - low) * at_low / (at_low - at_high)
        is_inside = (low < newton) & (newton < high)
        has_converged = jnp.abs(first) <= tolerance
        guess = jnp.where(is_inside, newton, jnp.where(has_converged, search.guess, secant))
        is_done = has_converged | (newton == search.guess) | ~((low < guess) & (guess < high))
        guess = jnp.where(jnp.isfinite(guess), guess, search.guess)
        return _Search(guess, low, high, at_low, at_high, is_done, search.evaluations + 1)

    zero = jnp.zeros_like(derivative_at_zero)
    is_descent = is_needed & (derivative_at_zero < 0)
    start = _Search(
        guess=jnp.where(is_descent, 1, zero),
        low=zero,
        high=zero + jnp.inf,
        derivative_at_low=derivative_at_zero,
        derivative_at_high=zero,
        is_done=~is_descent,
        evaluations=jnp.zeros_like(zero, jnp.int32),
    )
    end = while_loop(lambda s: ~s.is_done & (s.evaluations < max_evaluations), refine, start)
    return jnp.where(end.is_done, end.guess, end.low)
