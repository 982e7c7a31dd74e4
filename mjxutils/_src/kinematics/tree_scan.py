"""Scans along a schedule of links: down from the root, or up from the leaves.

A scan's program does not grow with the tree, so it compiles quickly. What it carries are tuples
of scalars, which `vmap` turns into contiguous rows. Both scans leave out the first link, which
hangs from the world: its value is given to `descend`, and returned by `ascend`.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.kinematics.schedule import FIRST, PREVIOUS, WORLD, Schedule

T = TypeVar("T")

Step: TypeAlias = Callable[[T, Any], tuple[T, Any]]
"""From what reaches a link and the link's inputs, to what it passes on and its outputs.

Steps are cached by identity, so each must be a function of a module, and no closure.
"""

# Links to a step of the loop. On a CPU 2 is already slower, since XLA then recomputes the
# first link in each output of the second.
UNROLL = 1

HEAD, REST = slice(1), slice(1, None)


def descend(step: Step[T], schedule: Schedule, world: T, first: T, inputs: Any) -> tuple[T, Any]:
    """Hands each link its parent's value. Returns the last link's value, and all outputs."""
    return _descend(step, _sources(schedule), world, first, (inputs, *_routes(schedule)))


def ascend(step: Step[T], schedule: Schedule, zero: T, inputs: Any) -> tuple[T, Any]:
    """Hands each link the sum over its children. Returns the first link's sum, and all outputs."""
    return _ascend(step, _sources(schedule), zero, (inputs, *_routes(schedule)))


def _sources(schedule: Schedule) -> tuple[int, ...]:
    return tuple(np.unique(schedule.source[REST]).tolist())


def _routes(schedule: Schedule) -> tuple[np.ndarray, np.ndarray]:
    return schedule.source[REST], schedule.save[REST]


def _pick(condition: jax.Array, a: T, b: T) -> T:
    return jax.tree.map(lambda x, y: jnp.where(condition, x, y), a, b)


def _add(a: T, b: T) -> T:
    return jax.tree.map(jnp.add, a, b)


# Jitted so that calls outside jit find the loop in the cache instead of compiling it again.
@functools.partial(jax.jit, static_argnums=(0, 1))
def _descend(step: Step[T], sources: tuple[int, ...], world: T, first: T, rows: Any) -> Any:
    def visit(carry: Any, row: Any) -> Any:
        (parent, slots), (inputs, source, save) = carry, row
        for key, kept in {FIRST: first, WORLD: world, **slots}.items():
            if key in sources:
                parent = _pick(source == key, kept, parent)
        slots = {slot: _pick(save == slot, parent, kept) for slot, kept in slots.items()}
        value, outputs = step(parent, inputs)
        return (value, slots), outputs

    slots = {slot: first for slot in sources if slot >= 0}
    (end, _), outputs = jax.lax.scan(visit, (first, slots), rows, unroll=UNROLL)
    return end, outputs


@functools.partial(jax.jit, static_argnums=(0, 1))
def _ascend(step: Step[T], sources: tuple[int, ...], zero: T, rows: Any) -> Any:
    """The transpose of `_descend`: where that reads a slot, this adds to it."""

    def visit(carry: Any, row: Any) -> Any:
        (last, last_source, slots), (inputs, source, save) = carry, row
        children, slots = deliver(last, last_source, slots)
        value, outputs = step(children, inputs)
        return (value, (source, save), slots), outputs

    # A value is delivered a step late, from the carry, or XLA would compute it again for each slot.
    def deliver(value: T, route: Any, slots: dict[int, T]) -> tuple[T, dict[int, T]]:
        source, save = route
        children = value if sources == (PREVIOUS,) else _pick(source == PREVIOUS, value, zero)
        updated = {}
        for slot, kept in slots.items():
            updated[slot] = _pick(source == slot, _add(kept, value), kept)
            if slot != FIRST:
                children = _pick(save == slot, _add(children, kept), children)
                updated[slot] = _pick(save == slot, zero, updated[slot])
        return children, updated

    slots = {slot: zero for slot in sources if slot >= 0 or slot == FIRST}
    start = zero, (rows[1][0], rows[2][0]), slots
    end, outputs = jax.lax.scan(visit, start, rows, reverse=True, unroll=UNROLL)
    children, slots = deliver(*end)
    return _add(children, slots.get(FIRST, zero)), outputs
