"""Evaluates a function of a pytree at many nearby points, in one `vmap`."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.arrays import as_floats
from mjxutils._src.validation import check_count


@dataclasses.dataclass(frozen=True)
class Layout:
    """How the entries of a pytree lie along one flat axis."""

    structure: Any
    shapes: tuple[tuple[int, ...], ...]

    def unflatten(self, flat: jax.Array, axis: int = -1) -> Any:
        """The pytree whose leaves have their own axes in place of the flat one."""
        axis %= flat.ndim
        before, after = flat.shape[:axis], flat.shape[axis + 1 :]
        pieces = jnp.split(flat, np.cumsum([math.prod(s) for s in self.shapes])[:-1], axis)
        leaves = zip(pieces, self.shapes, strict=True)
        return self.structure.unflatten([x.reshape(*before, *s, *after) for x, s in leaves])


def flatten(tree: Any, name: str = "x") -> tuple[jax.Array, Layout]:
    """All the entries of a pytree, integers included, as one floating vector."""
    leaves, structure = jax.tree.flatten(tree)
    arrays = as_floats(*leaves)
    if not sum(array.size for array in arrays):
        raise ValueError(f"{name} has no entries")
    flat = jnp.concatenate([array.ravel() for array in arrays])
    return flat, Layout(structure, tuple(array.shape for array in arrays))


def exact_step(x: jax.Array, step: jax.Array) -> jax.Array:
    """The nearest step that `x` can take without rounding."""
    size = magnitude(x)
    return (size + jax.lax.stop_gradient(step)) - size


def magnitude(x: jax.Array) -> jax.Array:
    """What steps are scaled by. An infinite entry, such as a limit that is off, counts as zero."""
    return jnp.where(jnp.isinf(x), 0, jnp.abs(jax.lax.stop_gradient(x)))


def probe(
    function: Callable[[jax.Array], Any],
    x: jax.Array,
    moves: list[tuple[np.ndarray, jax.Array]],
    batch_size: int | None,
) -> Any:
    """Stacks the function's values at points near the vector `x`.

    Each move has, for every point, an entry of `x` and an amount to add to it. The points are
    made as they are needed, so `batch_size` bounds their memory too.
    """

    def evaluate(moves: list[tuple[jax.Array, jax.Array]]) -> Any:
        point = x
        for entry, amount in moves:
            point += jnp.where(jnp.arange(x.size) == entry, amount, 0)
        return jax.tree.map(lambda y: as_floats(y)[0], function(point))

    return map_in_batches(evaluate, moves, batch_size)


def map_in_batches(function: Callable[[Any], Any], items: Any, batch_size: int | None) -> Any:
    """`vmap`, at most `batch_size` items at a time."""
    count = len(jax.tree.leaves(items)[0])
    if batch_size is not None:
        check_count("batch_size", batch_size, least=1)
    if batch_size is None or batch_size >= count:
        return jax.vmap(function)(items)
    # Padded, since for a remainder `lax.map` would compile the function a second time.
    padded = jax.tree.map(lambda a: jnp.pad(a, (0, -count % batch_size), "edge"), items)
    return jax.tree.map(lambda y: y[:count], jax.lax.map(function, padded, batch_size=batch_size))
