"""Blocks of dense matrices, and symmetric band matrices in MuJoCo's storage format.

A symmetric `(n, n)` band matrix is stored as `(n, nband)`. Row `i` holds the `nband` entries that
end on the diagonal, `matrix[i, i - nband + 1 : i + 1]`. In the first rows, the entries that would
lie left of the matrix are unused. MuJoCo's format may end in dense rows, and this one has none.
"""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.arrays import as_floats, to_rank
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
    """Returns a copy of a matrix with one block replaced by `scale * block`.

    Args:
        matrix: The matrix, `(m, n)`.
        block: The new entries, `(p, q)`.
        row: The row of the block's first entry. It may be traced.
        col: The column of the block's first entry. It may be traced.
        scale: A factor for the block.

    Returns:
        The new matrix, `(m, n)`. A block that does not fit at a traced index is written as NaN.

    Raises:
        ValueError: If the block does not fit at a concrete index.

    Example:
        >>> mxu.linalg.set_block(jnp.zeros((2, 3)), [[1, 2]], 1, 1, scale=2).tolist()
        [[0.0, 0.0, 0.0], [0.0, 2.0, 4.0]]
    """
    matrix, block, scale = as_floats(matrix, block, scale)
    return _write_block(matrix, to_rank(scale, block.ndim) * block, row, col, add=False)


def add_block(
    matrix: Values, block: Values, row: Index, col: Index, *, scale: Values = 1
) -> jax.Array:
    """Returns a copy of a matrix with `scale * block` added to one of its blocks.

    Args:
        matrix: The matrix, `(m, n)`.
        block: The entries to add, `(p, q)`.
        row: The row of the block's first entry. It may be traced.
        col: The column of the block's first entry. It may be traced.
        scale: A factor for the block.

    Returns:
        The new matrix, `(m, n)`. A block that does not fit at a traced index is written as NaN.

    Raises:
        ValueError: If the block does not fit at a concrete index.

    Example:
        >>> mxu.linalg.add_block(jnp.ones((2, 3)), [[1, 2]], 1, 1).tolist()
        [[1.0, 1.0, 1.0], [1.0, 2.0, 3.0]]
    """
    matrix, block, scale = as_floats(matrix, block, scale)
    return _write_block(matrix, to_rank(scale, block.ndim) * block, row, col, add=True)


def set_block_in_band(
    band: Values,
    block: Values,
    shift: Index,
    *,
    scale: Values = 1,
    row_skip: int = 0,
    add: bool = True,
) -> jax.Array:
    """Returns a copy of a band matrix with `scale * block` added on its diagonal.

    Args:
        band: The matrix as `dense_to_band` stores it, `(n, nband)`.
        block: A symmetric matrix, `(k, k)` with `k <= nband`. Only its lower triangle is read.
        shift: The row and column of the block's first entry in the dense matrix. It may be traced.
        scale: A factor for the block.
        row_skip: How many of the block's first rows to leave out.
        add: If false, the block replaces the entries that are there.

    Returns:
        The new band, `(n, nband)`. A block that does not fit at a traced index is written as NaN.

    Raises:
        ValueError: If the block is wider than the band, or does not fit at a concrete index.

    Example:
        >>> mxu.linalg.set_block_in_band(jnp.zeros((3, 2)), [[1, 2], [2, 3]], 1).tolist()
        [[0.0, 0.0], [0.0, 1.0], [2.0, 3.0]]
    """
    band, block, scale = as_floats(band, block, scale)
    check_band_block(band.shape, block.shape, row_skip)
    size = len(block)
    block_as_band = dense_to_band(to_rank(scale, block.ndim) * block, size)
    is_written = (_dense_columns(size, size) >= 0) & (np.arange(size) >= row_skip)[:, None]
    first_column = band.shape[1] - size
    return _write_block(band, block_as_band, shift, first_column, add=add, where=is_written)


def dense_to_band(matrix: Values, nband: int) -> jax.Array:
    """Converts a symmetric matrix to band storage. Matches `mju_dense2Band` with no dense rows.

    Args:
        matrix: The matrix, `(n, n)`. Only its lower triangle is read.
        nband: How many diagonals to keep: the main one and the `nband - 1` below it.

    Returns:
        The band, `(n, nband)`. Each row ends on the diagonal. The unused entries at the top left
        are zero.

    Example:
        >>> mxu.linalg.dense_to_band([[1, 2], [2, 3]], 2).tolist()
        [[0.0, 1.0], [2.0, 3.0]]
    """
    (matrix,) = as_floats(matrix)
    check_square("matrix", matrix.shape)
    check_count("nband", nband, least=1)
    columns = _dense_columns(len(matrix), nband)
    return jnp.where(columns >= 0, jnp.take_along_axis(matrix, columns.clip(0), axis=1), 0)


def band_to_dense(band: Values, *, symmetric: bool = True) -> jax.Array:
    """Converts band storage to a dense matrix. Matches `mju_band2Dense` with no dense rows.

    Args:
        band: The matrix as `dense_to_band` stores it, `(n, nband)`.
        symmetric: If false, only the lower triangle is filled.

    Returns:
        The matrix, `(n, n)`.

    Example:
        >>> mxu.linalg.band_to_dense([[0, 1], [2, 3]]).tolist()
        [[1.0, 2.0], [2.0, 3.0]]
    """
    (band,) = as_floats(band)
    check_matrix("band", band.shape)
    n, nband = band.shape
    row = jnp.arange(n)[:, None]
    col = jnp.arange(n)[None, :]
    offset = abs(row - col)
    is_stored = (offset < nband) & (symmetric | (row >= col))
    stored = band[jnp.maximum(row, col), jnp.maximum(nband - 1 - offset, 0)]
    return jnp.where(is_stored, stored, 0)


def dense_to_block_band(matrix: Values, block_size: int, num_blocks: int) -> jax.Array:
    """Returns a copy of a dense matrix with the blocks far from its diagonal set to zero.

    Args:
        matrix: The matrix, `(n, n)`.
        block_size: The number of rows and columns in a block. Rows and columns past the last whole
            block are left as they are.
        num_blocks: The distance from the diagonal, in blocks, at which the zeros start. 1 gives a
            block-diagonal matrix, and 2 a block-tridiagonal one.

    Returns:
        The new matrix, which is still dense, `(n, n)`.

    Example:
        >>> mxu.linalg.dense_to_block_band(jnp.ones((3, 3)), 1, 2).tolist()
        [[1.0, 1.0, 0.0], [1.0, 1.0, 1.0], [0.0, 1.0, 1.0]]
    """
    (matrix,) = as_floats(matrix)
    check_square("matrix", matrix.shape)
    check_count("block_size", block_size, least=1)
    check_count("num_blocks", num_blocks)
    block = jnp.arange(len(matrix)) // block_size
    is_whole = block < len(matrix) // block_size
    is_far = abs(block[:, None] - block[None, :]) >= num_blocks
    return jnp.where(is_far & is_whole[:, None] & is_whole[None, :], 0, matrix)


def band_nonzeros(n: int, nband: int) -> int:
    """Returns the number of entries of a symmetric matrix that lie in its band.

    Args:
        n: The number of rows.
        nband: The number of diagonals in the lower triangle, the main one included.

    Returns:
        The number of entries, on both sides of the diagonal.

    Example:
        >>> mxu.linalg.band_nonzeros(3, 2)  # a tridiagonal matrix
        7
    """
    check_count("n", n)
    check_count("nband", nband)
    if nband == 0:
        return 0
    # Outside the band are two triangles, each with this many rows.
    outside = max(n - nband, 0)
    return int(n * n - outside * (outside + 1))


def _dense_columns(n: int, nband: int) -> np.ndarray:
    """Returns the dense column of each entry of a band. Those of unused entries are negative."""
    return np.arange(n)[:, None] + np.arange(1 - nband, 1)


def _write_block(
    matrix: jax.Array,
    block: jax.Array,
    row: Index,
    col: Index,
    *,
    add: bool,
    where: np.ndarray | bool = True,
) -> jax.Array:
    """Sets or adds those entries of a block for which `where` is true."""
    check_block(matrix.shape, block.shape, row, col)
    start = jnp.stack([jnp.asarray(row), jnp.asarray(col)])
    old = jax.lax.dynamic_slice(matrix, start, block.shape)
    new = jnp.where(where, old + block if add else block, old)
    if not is_concrete(row, col):
        # JAX would silently move a block that does not fit.
        fits = jnp.all((start >= 0) & (start <= np.subtract(matrix.shape, block.shape)))
        new = jnp.where(fits, new, jnp.nan)
    return jax.lax.dynamic_update_slice(matrix, new, start)
