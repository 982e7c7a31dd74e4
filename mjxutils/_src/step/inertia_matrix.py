"""The storage of the mass matrix in `Data`, which MJX makes dense or sparse by the model's size."""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.math.arrays import materialize


def pattern(m: mjx.Model) -> tuple[np.ndarray, np.ndarray]:
    """Returns the row and the column of each entry of `M`'s lower triangle that may not be zero."""
    return np.repeat(np.arange(m.nv), m.M_rownnz), m.M_colind


def from_entries(m: mjx.Model, entries: jax.Array) -> jax.Array:
    """Stores a symmetric matrix, given by its entries in `pattern`, as MJX stores `M`."""
    return entries if mjx.is_sparse(m) else _scatter(m, entries)


def to_dense(m: mjx.Model, stored: jax.Array) -> jax.Array:
    """Returns a matrix that is stored like `M` with the shape `(nv, nv)`."""
    return _scatter(m, stored) if mjx.is_sparse(m) else stored


def _scatter(m: mjx.Model, entries: jax.Array) -> jax.Array:
    rows, columns = pattern(m)
    source = np.full((m.nv, m.nv), -1)
    source[rows, columns] = source[columns, rows] = np.arange(len(rows))
    return materialize(jnp.where(source >= 0, entries[np.maximum(source, 0)], 0))
