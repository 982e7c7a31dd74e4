"""Evenly spaced sequences, and the interval of a value among sorted knots."""

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import as_floats, float_type, to_rank
from mjxutils._src.math.segments import find_segments
from mjxutils._src.validation import check_count, check_positive
from mjxutils.types import Interval, Values


def linear_range(t0: Values, t_step: Values, n: int) -> jax.Array:
    """Returns `n` evenly spaced values, `t0 + i * t_step`.

    Unlike those of `jnp.arange`, the start and the step may be traced.

    Args:
        t0: The first value: one number, or `(...)`.
        t_step: The spacing: one number, or `(...)`.
        n: The number of values, which cannot be traced.

    Returns:
        The values, `(..., n)`.

    Example:
        >>> mxu.linear_range(1, 0.5, 3).tolist()
        [1.0, 1.5, 2.0]
    """
    check_count("n", n)
    start, step = jnp.broadcast_arrays(*as_floats(t0, t_step))
    i = to_rank(jnp.arange(n, dtype=start.dtype), start.ndim + 1)
    return start[..., None] + step[..., None] * i


def log_scale(max_value: Values, min_value: Values, n: int) -> jax.Array:
    """Returns a geometric sequence of `n` values from `min_value` to `max_value`.

    As in MuJoCo MPC, `max_value` is the first argument but the last value.

    Args:
        max_value: The last value, which is positive: one number, or `(...)`.
        min_value: The first value, which is positive: one number, or `(...)`.
        n: The number of values, which cannot be traced.

    Returns:
        The values, `(..., n)`.

    Example:
        >>> mxu.linalg.log_scale(100, 1, 3).round().tolist()
        [1.0, 10.0, 100.0]
    """
    check_count("n", n)
    check_positive(max_value=max_value, min_value=min_value)
    high, low = jnp.broadcast_arrays(*as_floats(max_value, min_value))
    t = to_rank(jnp.linspace(0, 1, n, dtype=low.dtype), low.ndim + 1)
    return low[..., None] ** (1 - t) * high[..., None] ** t


def find_interval(sequence: Values, value: Values) -> Interval[jax.Array]:
    """Returns the indices of the knots on either side of each value.

    Args:
        sequence: The knots, `(n,)`, sorted.
        value: The values to look up, of any shape.

    Returns:
        `(lower, upper)`, each with the shape of `value`: the last knot that is not above the value,
        and the next knot. Before the first knot, both are 0. From the last knot on, and for NaN,
        both are `n - 1`.

    Raises:
        ValueError: If there are no knots, or if concrete ones are not finite and sorted.

    Example:
        >>> lower, upper = mxu.find_interval([0, 1, 3, 4], [-1, 1, 9])
        >>> lower.tolist(), upper.tolist()
        ([0, 1, 3], [0, 2, 3])
    """
    found = find_segments(value, sequence, float_type(value, sequence), "sequence")
    upper = jnp.where(found.offset < 0, 0, jnp.minimum(found.knot + 1, found.knot_count - 1))
    return Interval(found.knot, upper)
