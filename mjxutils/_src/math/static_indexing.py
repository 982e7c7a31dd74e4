"""Rearranges arrays by indices that are known while tracing.

On a CPU, XLA copies a slice far faster than it gathers or scatters. So indices are cut into
consecutive runs, and all the runs of a result are joined in one concatenation.
"""

from collections.abc import Sequence
from typing import TypeAlias

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.vectors import Part, Vec

Block: TypeAlias = tuple[np.ndarray, Vec]
"""Some columns of a result: their `(k,)` labels, and components that broadcast to `(..., k)`."""

# Every run adds to the program. Past this many, one gather keeps the compile time bounded.
_MAX_RUNS = 12


def take(array: Part, indices: np.ndarray, axis: int = -1) -> Part:
    """Indexes along the first or last axis, with a slice if the indices are consecutive."""
    key: np.ndarray | slice | int = indices
    if indices.ndim == 0:
        key = int(indices)
    elif indices.ndim == 1 and indices.size and np.all(np.diff(indices) == 1):
        key = slice(int(indices[0]), int(indices[-1]) + 1)
    return array[key] if axis == 0 else array[..., key]


def join(
    blocks: Sequence[Block], wanted: np.ndarray, column_shape: tuple[int, ...], dtype: DTypeLike
) -> jax.Array:
    """Collects labeled columns into one array of shape `(*column_shape, len(wanted))`.

    Each block has one component for each index of the last axis of `column_shape`. A label that
    no block has gets a column of zeros.
    """
    *batch_shape, component_count = column_shape
    chex.assert_rank([wanted, *(labels for labels, _ in blocks)], 1)
    for _, vec in blocks:
        chex.assert_equal(len(vec), component_count)
    if not wanted.size:
        return jnp.zeros((*column_shape, 0), dtype)

    # Fused into the concatenation, the arithmetic that made the columns would not be vectorized.
    blocks = [(labels, tuple(map(materialize, vec))) for labels, vec in blocks]

    def component(block: int, i: int) -> jax.Array:
        labels, vec = blocks[block]
        return jnp.broadcast_to(jnp.asarray(vec[i], dtype), (*batch_shape, len(labels)))

    def zeros(width: int) -> jax.Array:
        return jnp.zeros((*batch_shape, width), dtype)

    zero_block = len(blocks)  # stands for the labels that no block has
    block_of, index_in_block = _locate(blocks, wanted)
    is_consecutive = (np.diff(index_in_block) == 1) | (block_of[1:] == zero_block)
    continues_run = (np.diff(block_of) == 0) & is_consecutive
    runs = np.split(np.arange(len(wanted)), np.flatnonzero(~continues_run) + 1)

    pieces = []
    for i in range(component_count):
        if len(runs) > _MAX_RUNS:
            starts = np.cumsum([0, *(len(labels) for labels, _ in blocks)])
            columns = [component(block, i) for block in range(zero_block)]
            joined = jnp.concatenate([*columns, zeros(1)], axis=-1)
            pieces.append(joined[..., starts[block_of] + index_in_block])
            continue
        for run in runs:
            block = block_of[run[0]]
            if block == zero_block:
                pieces.append(zeros(len(run)))
            else:
                pieces.append(take(component(block, i), index_in_block[run]))
    return jnp.concatenate(pieces, axis=-1).reshape(*column_shape, len(wanted))


def _locate(blocks: Sequence[Block], wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The block of each wanted label, and its index there. A missing one is in `len(blocks)`."""
    places = {}
    for block, (labels, _) in enumerate(blocks):
        for index, label in enumerate(labels.tolist()):
            places[label] = (block, index)
    found = np.array([places.get(label, (len(blocks), 0)) for label in wanted.tolist()])
    return found[:, 0], found[:, 1]
