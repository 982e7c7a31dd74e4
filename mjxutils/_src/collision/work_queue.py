"""Runs a search for many items that need very different numbers of iterations.

A plain loop would run all items for as long as the slowest needs. Here a fixed number of slots
iterate, and a slot whose item is done takes the next one from a queue. The arrays stay small enough
for the cache, and the queue's length may be traced. Every array has its items on the last axis.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from mjxutils._src.compat.shard_map import scan, while_loop
from mjxutils._src.math.arrays import materialize, to_rank
from mjxutils._src.math.search import rows
from mjxutils.types import PyTree


class Search(NamedTuple):
    """The functions of a search.

    Attributes:
        start: Maps items to their first state, which is a named tuple with a field `is_active`.
        advance: Maps `(items, state)` to the next state. It must not change a finished result.
        result: Maps the state to what is wanted in the end, with one number for each item.
        iterations: How many to make between two refills of the slots.
    """

    start: Callable[[PyTree], PyTree]
    advance: Callable[[PyTree, PyTree], PyTree]
    result: Callable[[PyTree], PyTree]
    iterations: int

    def run(
        self, items: PyTree, results: PyTree, queue: jax.Array | None, count: jax.Array, slots: int
    ) -> PyTree:
        """Replaces the results of the first `count` items in a queue of indices, or of all."""
        total = len(jax.tree.leaves(results)[0])

        def index_at(places: jax.Array) -> jax.Array:
            return materialize(places if queue is None else rows(queue, places))

        def items_at(places: jax.Array) -> PyTree:
            index = index_at(jnp.minimum(places, count - 1))
            return materialize(jax.tree.map(lambda x: rows(x, index), items))

        def refill_and_advance(loop: _Loop) -> _Loop:
            is_free = ~loop.state.is_active
            ranks = jnp.cumsum(is_free, dtype=jnp.int32)
            places = jnp.where(is_free, loop.taken + ranks - 1, loop.places)
            own = items_at(places)
            state = jax.tree.map(
                lambda new, old: jnp.where(to_rank(is_free, old.ndim), new, old),
                self.start(own),
                loop.state,
            )
            state = state._replace(is_active=state.is_active & (places < count))
            state, _ = scan(
                lambda x, _: (self.advance(own, x), None), state, length=self.iterations
            )

            index = materialize(jnp.where(places < count, index_at(places), total))
            results = jax.tree.map(
                lambda x, y: x.at[index].set(y, mode="drop"), loop.results, self.result(state)
            )
            return _Loop(state, places, jnp.minimum(loop.taken + ranks[-1], count), results)

        places = jnp.zeros(slots, jnp.int32)
        idle = jax.tree.map(
            lambda x: jnp.zeros(x.shape, x.dtype), jax.eval_shape(self.start, items_at(places))
        )
        return while_loop(
            lambda loop: loop.state.is_active.any() | (loop.taken < count),
            refill_and_advance,
            _Loop(idle, places, jnp.int32(0), results),
        ).results


class _Loop(NamedTuple):
    state: PyTree
    places: jax.Array  # each slot's place in the queue
    taken: jax.Array  # how many items have left the queue
    results: PyTree
