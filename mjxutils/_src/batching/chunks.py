"""Cuts a batch into chunks that suit a CPU's cache."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero

from mjxutils._src.compat.custom_jvp import canonical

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


def in_chunks(function: Callable[[], Tree], length: int = 256) -> Tree:
    """Returns `function()`. On a CPU, `vmap` runs it for `length` environments at a time.

    It is for a function whose intermediate values, in a large batch, would not fit in the cache.
    Its inputs are the arrays that it closes over.
    """
    if jax.default_backend() != "cpu" or jax.device_count() > 1:
        return function()
    traced, shapes = jax.make_jaxpr(function, return_shape=True)()

    def evaluate(inputs: list[jax.Array]) -> list[jax.Array]:
        return jax.core.eval_jaxpr(traced.jaxpr, inputs)

    def evaluate_with(inputs: list[jax.Array], changes: dict[int, jax.Array]) -> list[jax.Array]:
        return evaluate([changes.get(i, x) for i, x in enumerate(inputs)])

    chunked = jax.custom_batching.custom_vmap(evaluate)

    @chunked.def_vmap
    def map_batch(size: int, is_batched: list, inputs: list[jax.Array]) -> tuple[list, list]:
        batched = {i: x for i, x in enumerate(inputs) if is_batched[0][i]}
        evaluate_one = functools.partial(evaluate_with, inputs)
        if size <= length:
            results = jax.vmap(evaluate_one)(batched)
        else:
            results = jax.lax.map(evaluate_one, batched, batch_size=length)
        return results, [True] * len(results)

    # `custom_vmap` has no reverse mode, so a derivative runs the plain function instead.
    differentiable = jax.custom_jvp(lambda inputs: chunked(inputs))

    @functools.partial(differentiable.defjvp, symbolic_zeros=True)
    def plain_jvp(primals: tuple[list], tangents: tuple[list]) -> tuple[list, list]:
        perturbed = {i: x for i, x in enumerate(*tangents) if not isinstance(x, SymbolicZero)}
        point = {i: primals[0][i] for i in perturbed}
        return jax.jvp(functools.partial(evaluate_with, *primals), (point,), (perturbed,))

    results = differentiable(canonical(traced.consts))
    return jax.tree.unflatten(jax.tree.structure(shapes), results)
