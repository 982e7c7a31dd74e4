"""The search for values among sorted knots."""

import jax
import jax.numpy as jnp

from mjxutils._src.compat.shard_map import scan
from mjxutils._src.math.arrays import to_rank
from mjxutils.types import Array

# Up to this many knots, comparing a value with them all is faster than a binary search.
_MAX_KNOTS_FOR_LINEAR_SEARCH = 32


def knot_below(x: jax.Array, xs: jax.Array) -> jax.Array:
    """Returns the index of the last knot that is not above each `x`, or 0 if all are above it."""
    x, xs = jax.lax.stop_gradient((x, xs))
    if len(xs) <= _MAX_KNOTS_FOR_LINEAR_SEARCH:
        is_above = x[..., None] < to_rank(xs[1:], x.ndim + 1)
        count_above = jnp.sum(is_above, axis=-1, dtype=jnp.int32)
        return len(xs) - 1 - count_above
    return _binary_search(x, xs)


@jax.jit  # so that calls outside jit do not compile the loop again
def _binary_search(x: jax.Array, xs: jax.Array) -> jax.Array:
    """Tries to advance by each power of two, from the largest down."""
    last = len(xs) - 1

    def advance(lower: jax.Array, stride: jax.Array) -> tuple[jax.Array, None]:
        candidate = jnp.minimum(lower + stride, last)
        return jnp.where(x < rows(xs, candidate), lower, candidate), None

    strides = 1 << jnp.arange(last.bit_length(), dtype=jnp.int32)[::-1]
    lower, _ = scan(advance, jnp.zeros(x.shape, jnp.int32), strides)
    return lower


def rows(table: Array, indices: Array | int) -> jax.Array:
    """Returns `table[indices]`, where an index past either end gives the row at that end."""
    return jnp.asarray(table).at[indices].get(mode="clip", wrap_negative_indices=False)
