"""Evenly spaced sequences, and the search for a value among sorted knots."""

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import as_floats, to_rank
from mjxutils._src.validation import check_count, check_knots, check_positive, is_concrete
from mjxutils.types import Interval, Values

# Up to this many knots, comparing a value with them all is faster than a binary search.
_MAX_KNOTS_FOR_LINEAR_SEARCH = 32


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
    x, xs = as_floats(value, sequence)
    check_given_knots("sequence", sequence, xs)
    lower = knot_below(x, xs)
    upper = jnp.where(x < xs[0], 0, jnp.minimum(lower + 1, len(xs) - 1))
    return Interval(lower, upper)


def check_given_knots(name: str, given: Values, converted: jax.Array) -> None:
    """Checks knots as the caller gave them, if concrete: conversion may round or trace them."""
    check_knots(name, given if is_concrete(given) else converted, converted.dtype)


def knot_below(x: jax.Array, xs: jax.Array) -> jax.Array:
    """Returns the index of the last knot that is not above each `x`, or 0 if all are above it."""
    x, xs = jax.lax.stop_gradient((x, xs))
    last = len(xs) - 1
    if len(xs) <= _MAX_KNOTS_FOR_LINEAR_SEARCH:
        is_above = x[..., None] < to_rank(xs[1:], x.ndim + 1)
        count_above = jnp.sum(is_above, axis=-1, dtype=jnp.int32)
        return last - count_above

    # A binary search, which tries to advance by each power of two, from the largest down.
    def advance(lower: jax.Array, stride: jax.Array) -> tuple[jax.Array, None]:
        candidate = jnp.minimum(lower + stride, last)
        return jnp.where(x < rows(xs, candidate), lower, candidate), None

    strides = 1 << jnp.arange(last.bit_length(), dtype=jnp.int32)[::-1]
    lower, _ = jax.lax.scan(advance, jnp.zeros(x.shape, jnp.int32), strides)
    return lower


def rows(table: jax.Array, indices: jax.Array) -> jax.Array:
    """Returns `table[indices]`, where an index past either end gives the row at that end."""
    return table.at[indices].get(mode="clip", wrap_negative_indices=False)
