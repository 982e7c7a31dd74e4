"""Evaluates a function of a pytree at many perturbed points, in one `vmap`."""

import dataclasses
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.arrays import as_floats, to_rank
from mjxutils._src.validation import check_count
from mjxutils.types import PyTree


@dataclasses.dataclass(frozen=True)
class Layout:
    """How the entries of a pytree are arranged along one flat axis.

    Attributes:
        structure: The pytree's containers.
        shapes: The shape of each leaf.
    """

    structure: jax.tree_util.PyTreeDef
    shapes: tuple[tuple[int, ...], ...]

    def unflatten(self, flat: jax.Array, axis: int = -1) -> PyTree:
        """Returns the pytree whose leaves have their own axes in place of the flat `axis`."""
        axis %= flat.ndim
        axes_before = flat.shape[:axis]
        axes_after = flat.shape[axis + 1 :]
        ends = np.cumsum([math.prod(shape) for shape in self.shapes])
        leaves = []
        for piece, shape in zip(jnp.split(flat, ends[:-1], axis), self.shapes, strict=True):
            leaves.append(piece.reshape(*axes_before, *shape, *axes_after))
        return jax.tree.unflatten(self.structure, leaves)


def flatten(tree: PyTree, name: str = "x") -> tuple[jax.Array, Layout]:
    """Returns all the entries of a pytree, integers included, as one vector of floats."""
    leaves, structure = jax.tree.flatten(tree)
    arrays = as_floats(*leaves)
    if not any(array.size for array in arrays):
        raise ValueError(f"{name} has no entries")
    flat = jnp.concatenate([array.ravel() for array in arrays])
    return flat, Layout(structure, tuple(array.shape for array in arrays))


def exact_step(x: jax.Array, step: jax.Array) -> jax.Array:
    """Returns the nearest step `h` for which `x + h` needs no rounding.

    `x` is `(n,)`, and `step` is `(..., n)`.
    """
    size = to_rank(magnitude(x), step.ndim)
    return (size + jax.lax.stop_gradient(step)) - size


def magnitude(x: jax.Array) -> jax.Array:
    """Returns `|x|`, for scaling steps. An infinite entry, such as a disabled limit, gives zero."""
    return jnp.where(jnp.isinf(x), 0, jnp.abs(jax.lax.stop_gradient(x)))


def evaluate_perturbed(
    function: Callable[[jax.Array], PyTree],
    x: jax.Array,
    perturbations: list[tuple[np.ndarray, jax.Array]],
    batch_size: int | None,
) -> PyTree:
    """Evaluates a function at `k` points near `x`.

    The points are built as they are needed, so `batch_size` bounds their memory too.

    Args:
        function: A function of a vector.
        x: The unperturbed point, `(n,)`.
        perturbations: Pairs `(entries, amounts)`, both `(k,)`. For each pair, point `i` has
            `amounts[i]` added to `x[entries[i]]`. An entry of `n` changes nothing.
        batch_size: The most points to evaluate at once, or None for all.

    Returns:
        The function's values as floats, stacked along a leading axis of length `k`.
    """

    def evaluate(changes: list[tuple[jax.Array, jax.Array]]) -> PyTree:
        point = x
        for entry, amount in changes:
            point += jnp.where(jnp.arange(x.size) == entry, amount, 0)
        return jax.tree.map(lambda y: as_floats(y)[0], function(point))

    return map_in_batches(evaluate, perturbations, batch_size)


def map_in_batches(
    function: Callable[[PyTree], PyTree], items: PyTree, batch_size: int | None
) -> PyTree:
    """Returns `vmap(function)(items)`, computed at most `batch_size` items at a time."""
    count = len(jax.tree.leaves(items)[0])
    if batch_size is not None:
        check_count("batch_size", batch_size, least=1)
    if batch_size is None or batch_size >= count:
        return jax.vmap(function)(items)
    # Pad to whole batches. For a remainder, `lax.map` would compile the function a second time.
    padding = -count % batch_size
    padded = jax.tree.map(lambda leaf: jnp.pad(leaf, (0, padding), "edge"), items)
    results = jax.lax.map(function, padded, batch_size=batch_size)
    return jax.tree.map(lambda leaf: leaf[:count], results)
