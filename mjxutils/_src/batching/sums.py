"""Sums and products of arrays whose last axis is a batch.

They are written out term by term, which XLA fuses into one vector loop. Its own reductions are
slower over short axes, and its batched products move the batch to the front.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

# A longer sum goes in stages, since a loop that reads many rows at once runs out of registers.
_MAX_TERMS = 12


class Factor(NamedTuple):
    """One side of a product.

    Attributes:
        array: Its values.
        summed_axis: The axis that is summed over.
        result_axes: For each of its axes, that of the result. The summed one has -1.
    """

    array: jax.Array
    summed_axis: int
    result_axes: Sequence[int]


def sum_along(array: jax.Array, axis: int) -> jax.Array:
    """Returns the sum along an axis that is not empty."""

    def terms(start: int, stop: int) -> jax.Array:
        return jnp.moveaxis(lax.slice_in_dim(array, start, stop, axis=axis), axis, 0)

    return _add_up(terms, array.shape[axis])


def sum_of_products(left: Factor, right: Factor, shape: tuple[int, ...]) -> jax.Array:
    """Returns the contraction of two arrays, which has the given shape."""

    def broadcast(factor: Factor, start: int, stop: int) -> jax.Array:
        part = lax.slice_in_dim(factor.array, start, stop, axis=factor.summed_axis)
        # JAX drops a broadcast that keeps the shape, even if it reorders the axes.
        in_order = lax.transpose(part, np.argsort(factor.result_axes).tolist())
        axes = [1 + axis for axis in sorted(factor.result_axes)]
        return lax.broadcast_in_dim(in_order, (stop - start, *shape), axes)

    def terms(start: int, stop: int) -> jax.Array:
        return lax.mul(broadcast(left, start, stop), broadcast(right, start, stop))

    return _add_up(terms, left.array.shape[left.summed_axis])


def _add_up(terms: Callable[[int, int], jax.Array], count: int) -> jax.Array:
    """Adds `count` terms, of which `terms(start, stop)` gives some along a first axis."""
    width = math.ceil(count / _MAX_TERMS)
    whole = count - count % width
    partial_sums = functools.reduce(lax.add, (terms(i, i + width) for i in range(0, whole, width)))
    if width == 1:
        return lax.squeeze(partial_sums, [0])
    total = sum_along(lax.optimization_barrier(partial_sums), 0)
    return total if whole == count else lax.add(total, sum_along(terms(whole, count), 0))
