"""Blocks of dense matrices, and symmetric band matrices in MuJoCo's storage."""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.arrays import as_floats
from mjxutils._src.validation import (
    check_band_block,
    check_block,
    check_count,
    check_matrix,
    check_square,
    is_concrete,
)
from mjxutils.types import Index, Values


def set_block(
    matrix: Values, block: Values, row: Index, col: Index, *, scale: Values = 1
) -> jax.Array:
    """A copy of `matrix` with `scale * block` at `[row, col]`.

    A block that does not fit is refused. If its place is traced, it is written as NaN.

    >>> mxu.linalg.set_block(jnp.zeros((2, 3)), [[1, 2]], 1, 1, scale=2).tolist()
    [[0.0, 0.0, 0.0], [0.0, 2.0, 4.0]]
    """
    matrix, block, scale = as_floats(matrix, block, scale)
    return _write(matrix, scale * block, row, col, add=False)


def add_block(
    matrix: Values, block: Values, row: Index, col: Index, *, scale: Values = 1
) -> jax.Array:
    """A copy of `matrix` with `scale * block` added at `[row, col]`, bounded as in `set_block`."""
    matrix, block, scale = as_floats(matrix, block, scale)
    return _write(matrix, scale * block, row, col, add=True)


def _write(
    matrix: jax.Array,
    block: jax.Array,
    row: Index,
    col: Index,
    add: bool,
    where: np.ndarray | bool = True,
) -> jax.Array:
    check_block(matrix.shape, block.shape, row, col)
    place = jnp.stack([jnp.asarray(row), jnp.asarray(col)])
    old = jax.lax.dynamic_slice(matrix, place, block.shape)
    new = jnp.where(where, old + block if add else block, old)
    if not is_concrete(row, col):
        fits = jnp.all((place >= 0) & (place <= np.subtract(matrix.shape, block.shape)))
        new = jnp.where(fits, new, jnp.nan)
    return jax.lax.dynamic_update_slice(matrix, new, place)


def set_block_in_band(
    band: Values,
    block: Values,
    shift: Index,
    *,
    scale: Values = 1,
    row_skip: int = 0,
    add: bool = True,
) -> jax.Array:
    """Adds `scale * block`, which is symmetric, to a band matrix at `[shift, shift]`.

    With `add=False` it replaces what is there. Only the block's lower triangle is read, less its
    first `row_skip` rows. The block may be no wider than the band.
    """
    band, block, scale = as_floats(band, block, scale)
    check_band_block(band.shape, block.shape, row_skip)
    size = len(block)
    written = (_columns(size, size) >= 0) & (np.arange(size) >= row_skip)[:, None]
    return _write(
        band, dense_to_band(scale * block, size), shift, band.shape[1] - size, add, written
    )


def _columns(n: int, nband: int) -> np.ndarray:
    """The dense column of each entry of a band. Those of the unused corner are negative."""
    return np.arange(n)[:, None] + np.arange(1 - nband, 1)


def dense_to_band(matrix: Values, nband: int) -> jax.Array:
    """The diagonal and the `nband - 1` below it as `(n, nband)`. Matches `mju_dense2Band`.

    Each row ends on the diagonal, and the unused corner is zero. There are no dense rows.

    >>> mxu.linalg.dense_to_band([[1, 2], [2, 3]], 2).tolist()
    [[0.0, 1.0], [2.0, 3.0]]
    """
    (matrix,) = as_floats(matrix)
    check_square("matrix", matrix.shape)
    check_count("nband", nband, least=1)
    columns = _columns(len(matrix), nband)
    return jnp.where(columns >= 0, jnp.take_along_axis(matrix, columns.clip(0), axis=1), 0)


def band_to_dense(band: Values, *, symmetric: bool = True) -> jax.Array:
    """The `(n, n)` matrix of a band, or only its lower triangle. Matches `mju_band2Dense`."""
    (band,) = as_floats(band)
    check_matrix("band", band.shape)
    n, nband = band.shape
    row, col = jnp.arange(n)[:, None], jnp.arange(n)
    is_stored = (abs(row - col) < nband) & (symmetric | (row >= col))
    stored = band[jnp.maximum(row, col), jnp.maximum(nband - 1 - abs(row - col), 0)]
    return jnp.where(is_stored, stored, 0)


def dense_to_block_band(matrix: Values, block_size: int, num_blocks: int) -> jax.Array:
    """Zeroes the blocks that are `num_blocks` or more from the diagonal, and stays dense.

    Rows and columns past the last whole block are left as they are.
    """
    (matrix,) = as_floats(matrix)
    check_square("matrix", matrix.shape)
    check_count("block_size", block_size, least=1)
    check_count("num_blocks", num_blocks)
    block = jnp.arange(len(matrix)) // block_size
    is_whole = block < len(matrix) // block_size
    is_far = (abs(block[:, None] - block) >= num_blocks) & is_whole[:, None] & is_whole
    return jnp.where(is_far, 0, matrix)


def band_nonzeros(n: int, nband: int) -> int:
    """How many entries of a symmetric `(n, n)` matrix lie in a band of width `nband`."""
    check_count("n", n)
    check_count("nband", nband)
    outside = max(n - nband, 0)
    return int(n * n - outside * (outside + 1)) if nband else 0
