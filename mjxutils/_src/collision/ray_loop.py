"""A loop over rays that need very different numbers of iterations."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp

from mjxutils._src.compat.shard_map import while_loop
from mjxutils._src.math.search import rows

Rays = TypeVar("Rays")
State = TypeVar("State")

_SHRINK_FACTOR = 4
_MIN_RAYS = 16


def until_all_done(
    advance: Callable[[Rays, State], State],
    is_active: Callable[[Rays, State], jax.Array],
    rays: Rays,
    state: State,
) -> State:
    """Advances each ray's state until it is no longer active.

    A loop would run all rays for as long as the slowest needs. So once few are left, those are
    gathered into smaller arrays, and go on by themselves.

    Args:
        advance: One iteration for all rays. It must not change the result of one that is done.
        is_active: Returns a mask of the rays that are not done.
        rays: What does not change. Every leaf is `(n,)`.
        state: What does, likewise.
    """
    count = len(jax.tree.leaves(state)[0])
    fewer = count // _SHRINK_FACTOR if count >= _SHRINK_FACTOR * _MIN_RAYS else 0
    state = while_loop(
        lambda state: jnp.sum(is_active(rays, state), dtype=jnp.int32) > fewer,
        lambda state: advance(rays, state),
        state,
    )
    if not fewer:
        return state

    # The places that are left over get the last ray, whose copies then all do the same.
    active = is_active(rays, state)
    places = jnp.cumsum(active, dtype=jnp.int32) - 1
    indices = jnp.full(fewer, count - 1, jnp.int32)
    indices = indices.at[jnp.where(active, places, fewer)].set(
        jnp.arange(count, dtype=jnp.int32), mode="drop"
    )
    gathered = jax.tree.map(lambda x: rows(x, indices), (rays, state))
    finished = until_all_done(advance, is_active, *gathered)
    return jax.tree.map(lambda old, new: jnp.where(active, rows(new, places), old), state, finished)
