"""A loop over rays that need very different numbers of iterations.

A plain loop would run all rays for as long as the slowest needs. Here, once few are left, those are
gathered into smaller arrays and go on by themselves. Under `vmap` the rays of all environments are
pooled first, so that an environment with many slow rays holds up no other.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from mjxutils._src.compat.shard_map import while_loop
from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.search import rows
from mjxutils.types import PyTree

_SHRINK_FACTOR = 4
_MIN_RAYS = 256


class Table:
    """An array in which each ray looks up a row. Environments may have their own."""

    def __init__(self, by_environment: jax.Array, environment: jax.Array) -> None:
        count, length, *row_shape = by_environment.shape
        self._rows = by_environment.reshape(count * length, *row_shape)
        self._first = environment * length if count > 1 else 0

    def __getitem__(self, index: jax.Array) -> jax.Array:
        # The barriers let XLA vectorize the arithmetic, which in one loop with a gather it won't.
        return materialize(rows(self._rows, materialize(self._first + index)))


class RayLoop(NamedTuple):
    """The functions of a loop. They must not close over traced values.

    Attributes:
        advance: Maps `(tables, rays, state)` to the next state. It must not change the result of a
            ray that is done.
        is_active: Maps the state to a mask of the rays that are not done.
        result: Maps `(rays, state)` to what is wanted in the end.
    """

    advance: Callable[[PyTree, PyTree, PyTree], PyTree]
    is_active: Callable[[PyTree], jax.Array]
    result: Callable[[PyTree, PyTree], PyTree]

    def run(self, tables: PyTree, rays: PyTree, state: PyTree) -> PyTree:
        """Advances each ray until it is done, and returns the results. There are no derivatives.

        Args:
            tables: Arrays that `advance` gets as `Table`s.
            rays: What does not change. The leaves broadcast to `(n,)`.
            state: What does, likewise.
        """
        shape = jnp.broadcast_shapes(*map(jnp.shape, jax.tree.leaves((rays, state))))
        by_ray = jax.tree.map(lambda x: jnp.broadcast_to(x, shape), (rays, state))
        tables = jax.tree.map(lambda x: jnp.asarray(x)[None], tables)
        return self._pooling(1)(tables, jnp.zeros(shape, jnp.int32), *by_ray)

    def _pooling(self, environments: int) -> Callable[..., PyTree]:
        """Returns the loop over so many environments. Under `vmap`, it takes in the new ones."""
        loop = jax.custom_batching.custom_vmap(self._run_shrinking)

        @loop.def_vmap
        def pool(size: int, is_batched: list, tables: PyTree, *by_ray: PyTree) -> tuple:
            def merge(x: jax.Array, has_axis: bool, length: int) -> jax.Array:
                x = x if has_axis else x[None]
                return jnp.broadcast_to(x, (size, length, *x.shape[2:])).reshape(-1, *x.shape[2:])

            def merge_table(x: jax.Array, has_axis: bool) -> jax.Array:
                return merge(x, has_axis, environments) if has_axis or len(x) > 1 else x

            count = by_ray[0].shape[-1]
            tables = jax.tree.map(merge_table, tables, is_batched[0])
            environment, *rest = jax.tree.map(
                functools.partial(merge, length=count), list(by_ray), is_batched[1:]
            )
            environment += jnp.repeat(environments * jnp.arange(size, dtype=jnp.int32), count)
            results = self._pooling(size * environments)(tables, environment, *rest)
            results = jax.tree.map(lambda x: x.reshape(size, count), results)
            return results, jax.tree.map(lambda _: True, results)

        return loop

    def _run_shrinking(
        self, tables: PyTree, environment: jax.Array, rays: PyTree, state: PyTree
    ) -> PyTree:
        count = len(environment)
        fewer = count // _SHRINK_FACTOR if count >= _SHRINK_FACTOR * _MIN_RAYS else 0
        own_tables = jax.tree.map(lambda x: Table(x, environment), tables)
        state = while_loop(
            lambda state: jnp.sum(self.is_active(state), dtype=jnp.int32) > fewer,
            lambda state: self.advance(own_tables, rays, state),
            state,
        )
        if not fewer:
            return self.result(rays, state)

        # The places that are left over get a ray that is done.
        is_active = self.is_active(state)
        places = materialize(
            jnp.where(is_active, jnp.cumsum(is_active, dtype=jnp.int32) - 1, fewer)
        )
        every = jnp.arange(count, dtype=jnp.int32)
        indices = jnp.full(fewer, jnp.where(is_active, 0, every).max())
        indices = indices.at[places].set(every, mode="drop")
        gathered = jax.tree.map(lambda x: rows(x, indices), (environment, rays, state))
        return jax.tree.map(
            lambda early, late: jnp.where(places < fewer, materialize(rows(late, places)), early),
            self.result(rays, state),
            self._run_shrinking(tables, *gathered),
        )
