"""Scans along a schedule of links: down from the root, or up from the leaves.

A scan's program does not grow with the tree, so it compiles quickly. It carries tuples of scalars,
which `vmap` turns into contiguous rows. Both scans leave out the first link, which hangs from the
world: its value is given to `scan_down`, and returned by `scan_up`.

A link's parent is usually the link before it. Where the tree branches, the parent's value waits in
a slot of the carry until its last child has been visited. `schedule.py` assigns the slots.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias, TypeVar

import chex
import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.compat.shard_map import scan
from mjxutils._src.kinematics.schedule import FIRST, PREVIOUS, WORLD, Schedule
from mjxutils._src.math.vectors import where

Value = TypeVar("Value")
Inputs = TypeVar("Inputs")
Outputs = TypeVar("Outputs")

Step: TypeAlias = Callable[[Value, Inputs], tuple[Value, Outputs]]
"""Maps the value that reaches a link, and its inputs, to the value it passes on and its outputs.

Steps are cached by identity, so each must be a module-level function and not a closure.
"""

# Links in one iteration of the loop. On a CPU 2 is already slower, since XLA then recomputes the
# first link for each output of the second.
UNROLL = 1

FIRST_LINK = slice(1)
OTHER_LINKS = slice(1, None)


class _Route(NamedTuple):
    """A link's entries of `Schedule.source` and `Schedule.save`."""

    source: jax.Array | np.ndarray
    save: jax.Array | np.ndarray


def scan_down(
    step: Step[Value, Inputs, Outputs],
    schedule: Schedule,
    world: Value,
    first: Value,
    inputs: Inputs,
) -> tuple[Value, Outputs]:
    """Hands each link its parent's value. Returns the last link's value, and all outputs."""
    chex.assert_trees_all_equal_shapes(world, first)
    return _scan_down(step, _sources(schedule), world, first, inputs, _routes(schedule, inputs))


def scan_up(
    step: Step[Value, Inputs, Outputs], schedule: Schedule, zero: Value, inputs: Inputs
) -> tuple[Value, Outputs]:
    """Hands each link the sum over its children. Returns the first link's sum, and all outputs."""
    return _scan_up(step, _sources(schedule), zero, inputs, _routes(schedule, inputs))


def _sources(schedule: Schedule) -> tuple[int, ...]:
    """The places that some link reads its parent from. The others cost nothing."""
    return tuple(np.unique(schedule.source[OTHER_LINKS]).tolist())


def _routes(schedule: Schedule, inputs: Inputs) -> _Route:
    routes = _Route(schedule.source[OTHER_LINKS], schedule.save[OTHER_LINKS])
    chex.assert_tree_shape_prefix(inputs, routes.source.shape)
    return routes


def _add(a: Value, b: Value) -> Value:
    return jax.tree.map(jnp.add, a, b)


# Jitted so that calls outside jit find the loop in the cache instead of compiling it again.
@functools.partial(jax.jit, static_argnums=(0, 1))
def _scan_down(
    step: Step[Value, Inputs, Outputs],
    sources: tuple[int, ...],
    world: Value,
    first: Value,
    inputs: Inputs,
    routes: _Route,
) -> tuple[Value, Outputs]:
    def visit(
        carry: tuple[Value, dict[int, Value]], link: tuple[Inputs, _Route]
    ) -> tuple[tuple[Value, dict[int, Value]], Outputs]:
        parent, slots = carry
        link_inputs, route = link
        for source, stored in {FIRST: first, WORLD: world, **slots}.items():
            if source in sources:
                parent = where(route.source == source, stored, parent)
        slots = {slot: where(route.save == slot, parent, stored) for slot, stored in slots.items()}
        value, outputs = step(parent, link_inputs)
        return (value, slots), outputs

    slots = {slot: first for slot in sources if slot >= 0}
    (last, _), outputs = scan(visit, (first, slots), (inputs, routes), unroll=UNROLL)
    return last, outputs


@functools.partial(jax.jit, static_argnums=(0, 1))
def _scan_up(
    step: Step[Value, Inputs, Outputs],
    sources: tuple[int, ...],
    zero: Value,
    inputs: Inputs,
    routes: _Route,
) -> tuple[Value, Outputs]:
    """The transpose of `_scan_down`: where that reads a slot, this adds to it."""

    def deliver(
        value: Value, route: _Route, slots: dict[int, Value]
    ) -> tuple[Value, dict[int, Value]]:
        """Sends a link's value toward its parent. Returns the sum for the next link, and slots."""
        children = value
        if sources != (PREVIOUS,):
            children = where(route.source == PREVIOUS, value, zero)
        updated = {}
        for slot, stored in slots.items():
            updated[slot] = where(route.source == slot, _add(stored, value), stored)
            if slot != FIRST:
                children = where(route.save == slot, _add(children, stored), children)
                updated[slot] = where(route.save == slot, zero, updated[slot])
        return children, updated

    def visit(
        carry: tuple[Value, _Route, dict[int, Value]], link: tuple[Inputs, _Route]
    ) -> tuple[tuple[Value, _Route, dict[int, Value]], Outputs]:
        link_inputs, route = link
        # A value is delivered one step late, from the carry. Otherwise XLA would compute it again
        # for each slot.
        children, slots = deliver(*carry)
        value, outputs = step(children, link_inputs)
        return (value, route, slots), outputs

    slots = {slot: zero for slot in sources if slot >= 0 or slot == FIRST}
    start = (zero, _Route(routes.source[0], routes.save[0]), slots)
    end, outputs = scan(visit, start, (inputs, routes), reverse=True, unroll=UNROLL)
    children, slots = deliver(*end)
    return _add(children, slots.get(FIRST, zero)), outputs
