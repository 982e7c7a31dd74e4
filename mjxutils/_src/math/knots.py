"""Sorted knots: making them, and finding where a value lies among them."""

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import as_floats
from mjxutils._src.validation import check_count, check_knots, check_positive, is_concrete
from mjxutils.types import Interval, Values

# Up to here, comparing a value with every knot is faster than bisecting.
_FEW_KNOTS = 32


def linear_range(t0: Values, t_step: Values, n: int) -> jax.Array:
    """`t0 + i * t_step` for `i` below `n`, along a new last axis.

    >>> mxu.linear_range(1, 0.5, 3).tolist()
    [1.0, 1.5, 2.0]
    """
    check_count("n", n)
    start, step = as_floats(t0, t_step)
    return start[..., None] + step[..., None] * jnp.arange(n, dtype=start.dtype)


def log_scale(max_value: Values, min_value: Values, n: int) -> jax.Array:
    """`n` values in equal ratios from `min_value` to `max_value`, along a new last axis.

    The largest is the first argument, as in MuJoCo MPC, but the last value.
    """
    check_count("n", n)
    check_positive(max_value=max_value, min_value=min_value)
    high, low = (end[..., None] for end in as_floats(max_value, min_value))
    t = jnp.linspace(0, 1, n, dtype=low.dtype)
    return low ** (1 - t) * high**t


def find_interval(sequence: Values, value: Values) -> Interval[jax.Array]:
    """The last knot that is not above each value, and the next knot.

    Before the first knot both indices are 0. From the last knot on, and for NaN, both are the last.

    >>> [i.tolist() for i in mxu.find_interval([0, 1, 3, 4], [-1, 1, 9])]
    [[0, 1, 3], [0, 2, 3]]
    """
    x, xs = as_floats(value, sequence)
    check_given_knots("sequence", sequence, xs)
    lower = knot_below(x, xs)
    return Interval(lower, jnp.where(x < xs[0], 0, jnp.minimum(lower + 1, len(xs) - 1)))


def check_given_knots(name: str, given: Values, converted: jax.Array) -> None:
    """Looks at the caller's own values if they are known: converting may round or trace them."""
    check_knots(name, given if is_concrete(given) else converted, converted.dtype)


def knot_below(x: jax.Array, xs: jax.Array) -> jax.Array:
    """The index of the last knot that is not above `x`, or 0."""
    x, xs, last = *jax.lax.stop_gradient((x, xs)), len(xs) - 1
    if last < _FEW_KNOTS:
        return last - jnp.sum(x[..., None] < xs[1:], axis=-1, dtype=jnp.int32)

    def bisect(lower: jax.Array, stride: jax.Array) -> tuple[jax.Array, None]:
        probe = jnp.minimum(lower + stride, last)
        return jnp.where(x < rows(xs, probe), lower, probe), None

    strides = 1 << jnp.arange(last.bit_length(), dtype=jnp.int32)[::-1]
    return jax.lax.scan(bisect, jnp.zeros(x.shape, jnp.int32), strides)[0]


def rows(table: jax.Array, indices: jax.Array) -> jax.Array:
    """`table[indices]`, where an index past either end gives that end's row."""
    return table.at[indices].get(mode="clip", wrap_negative_indices=False)
