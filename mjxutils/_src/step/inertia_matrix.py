"""The storage of the mass matrix in `Data`, which MJX makes dense or sparse by the model's size."""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private, model_fields
from mjxutils._src.compat.shard_map import scan
from mjxutils._src.math.arrays import materialize

# After this many rows of a Cholesky factor, a new loop goes on with the smaller matrix left over.
_ROWS_PER_LOOP = 6


def pattern(m: mjx.Model) -> tuple[np.ndarray, np.ndarray]:
    """Returns the row and the column of each entry of `M`'s lower triangle that may not be zero."""
    return model_fields.mass_matrix_pattern(m)


def from_entries(m: mjx.Model, entries: jax.Array) -> jax.Array:
    """Stores a symmetric matrix, given by its entries in `pattern`, as MJX stores `M`."""
    if not mjx.is_sparse(m):
        return _scatter(m, entries, pattern(m))
    stored = model_fields.sparse_storage_pattern(m)
    return entries if len(entries) == len(stored[0]) else _scatter(m, entries, pattern(m))[stored]


def to_dense(m: mjx.Model, stored: jax.Array) -> jax.Array:
    """Returns a matrix that is stored like `M` with the shape `(nv, nv)`."""
    return (
        _scatter(m, stored, model_fields.sparse_storage_pattern(m)) if mjx.is_sparse(m) else stored
    )


def with_factors(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Replaces `mjx.factor_m`, for MJX's functions that read `qLD`. We have our own factors."""
    if mjx.is_sparse(m):
        return mjx.factor_m(m, d)
    return mjx_private.with_fields(d, qLD=_upper_cholesky(mjx_private.field(d, "M")))


def _upper_cholesky(matrix: jax.Array) -> jax.Array:
    """Returns `U` with `Uᵀ U = matrix`. In a batch, LAPACK would take as long as the whole step."""

    def eliminate(rest: jax.Array, _: None) -> tuple[jax.Array, jax.Array]:
        """Takes one row off. What remains moves up and left, so that the shape stays the same."""
        row = materialize(rest[0] * jax.lax.rsqrt(rest[0, 0]))
        following = np.minimum(np.arange(len(rest)) + 1, len(rest) - 1)
        tail = materialize(row[following])
        return rest[following[:, None], following] - tail[:, None] * tail[None], row

    size = len(matrix)
    blocks = []
    for start in range(0, size, _ROWS_PER_LOOP):
        count = min(_ROWS_PER_LOOP, size - start)
        matrix, rows = scan(eliminate, matrix, length=count)
        matrix = matrix[:-count, :-count]
        offsets = np.arange(size) - np.arange(start, start + count)[:, None]
        blocks.append(jnp.where(offsets >= 0, rows[np.arange(count)[:, None], offsets.clip(0)], 0))
    return jnp.concatenate(blocks)


def _scatter(m: mjx.Model, entries: jax.Array, places: tuple[np.ndarray, np.ndarray]) -> jax.Array:
    rows, columns = places
    source = np.full((m.nv, m.nv), -1)
    source[rows, columns] = source[columns, rows] = np.arange(len(rows))
    return materialize(jnp.where(source >= 0, entries[np.maximum(source, 0)], 0))
