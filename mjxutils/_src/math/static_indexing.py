"""Rearranges arrays by indices that are known while tracing.

On a CPU, XLA copies a slice far faster than it gathers or scatters. So indices are cut into
runs, and all the runs of a result are joined in one concatenation.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from mjxutils._src.math.vectors import Part, Vec
from mjxutils._src.validation import is_concrete

# Every run adds to the program. Past this many, one gather keeps the compile time bounded.
_MAX_RUNS = 12


def take(array: Part, indices: np.ndarray, axis: int = -1) -> Part:
    """Indexes along the first or last axis, with a slice where that will do."""
    key: Any = indices
    if indices.ndim == 0:
        key = int(indices)
    elif indices.size and np.all(np.diff(indices) == 1):
        key = slice(int(indices[0]), int(indices[-1]) + 1)
    return array[key] if axis == 0 else array[..., key]


def join(
    blocks: Sequence[tuple[np.ndarray, Vec]],
    wanted: np.ndarray,
    column_shape: tuple[int, ...],
    dtype: DTypeLike,
) -> jax.Array:
    """Collects labelled columns into one array of shape `(*column_shape, len(wanted))`.

    Each block is its columns' labels and their components, one for each index of the last axis
    of `column_shape`. Components broadcast. A label that no block has gets a column of zeros.
    """
    *leading, count = column_shape
    if not wanted.size:
        return jnp.zeros((*column_shape, 0), dtype)

    # Fused into the concatenation, the arithmetic that made the columns would not be vectorised.
    blocks = [(labels, tuple(map(_finished, vec))) for labels, vec in blocks]

    def column(block: int, i: int) -> jax.Array:
        labels, vec = blocks[block]
        return jnp.broadcast_to(jnp.asarray(vec[i], dtype), (*leading, len(labels)))

    def zeros(width: int) -> jax.Array:
        return jnp.zeros((*leading, width), dtype)

    zero_block = len(blocks)
    places = {
        label: (block, at)
        for block, (labels, _) in enumerate(blocks)
        for at, label in enumerate(labels.tolist())
    }
    block_of, at = np.array([places.get(label, (zero_block, 0)) for label in wanted.tolist()]).T
    continues = (np.diff(block_of) == 0) & ((np.diff(at) == 1) | (block_of[1:] == zero_block))
    runs = np.split(np.arange(len(wanted)), np.flatnonzero(~continues) + 1)

    pieces = []
    for i in range(count):
        if len(runs) > _MAX_RUNS:
            starts = np.cumsum([0, *(len(labels) for labels, _ in blocks)])
            joined = jnp.concatenate([*(column(b, i) for b in range(zero_block)), zeros(1)], -1)
            pieces.append(joined[..., starts[block_of] + at])
            continue
        for run in runs:
            block = block_of[run[0]]
            is_zero = block == zero_block
            pieces.append(zeros(len(run)) if is_zero else take(column(block, i), at[run]))
    return jnp.concatenate(pieces, axis=-1).reshape(*column_shape, len(wanted))


def _finished(x: Part) -> Part:
    return x if is_concrete(x) else jax.lax.optimization_barrier(x)
