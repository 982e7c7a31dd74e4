"""Cuts a batch on the last axis into chunks that suit a CPU's cache."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import jax
import jax.numpy as jnp

Tree = TypeVar("Tree")

# With more environments at once, the arrays of a step no longer fit in the cache. Besides, glibc
# maps working memory of more than 32 MiB anew at each call, which halves the speed.
_MAX_ENVIRONMENTS = 1024

# Rows whose length is a multiple of this all compete for the same few sets of the cache, which
# halves the speed. They are lengthened by one line of the cache.
_ALIASING_LENGTH = 128
_LINE_LENGTH = 16


def plan_chunks(size: int, inner_size: int) -> tuple[int, int]:
    """Returns the number of chunks and their length. Each entry holds `inner_size` environments."""
    count = max(1, math.ceil(size / max(_MAX_ENVIRONMENTS // max(inner_size, 1), 1)))
    length = math.ceil(size / count)
    if length and length % _ALIASING_LENGTH == 0:
        length += _LINE_LENGTH
    return count, length


def map_chunks(
    function: Callable[[Tree], Sequence[jax.Array]], inputs: Tree, count: int, length: int
) -> Sequence[jax.Array]:
    """Calls a function on each chunk, and stacks its results. Padding repeats the last entry."""

    def split(array: jax.Array) -> jax.Array:
        padding = [(0, 0)] * (array.ndim - 1) + [(0, count * length - array.shape[-1])]
        padded = jnp.pad(jax.lax.optimization_barrier(array), padding, mode="edge")
        return jnp.moveaxis(padded.reshape(*array.shape[:-1], count, length), -2, 0)

    chunks = jax.tree.map(split, inputs)
    _, results = jax.lax.scan(lambda _, x: (None, function(x)), None, chunks, unroll=count == 1)
    return results


def join_chunks(stacked: jax.Array, size: int) -> jax.Array:
    """Joins a result of `map_chunks` along the batch, and drops the padding."""
    count, *shape, length = stacked.shape
    return jnp.moveaxis(stacked, 0, -2).reshape(*shape, count * length)[..., :size]
