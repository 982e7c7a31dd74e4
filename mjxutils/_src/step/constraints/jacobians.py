"""The Jacobian of a block of constraint rows, stored without the columns that are always zero."""

import dataclasses
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.static_indexing import take

# Rows are stored as one group if that needs no more than this many times the columns.
_MERGE_RATIO = 1.3


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False)
class Layout:
    """Which columns are stored for each group of consecutive rows.

    Attributes:
        dofs: Each group's degrees of freedom in increasing order, `(groups, width)`.
        is_used: False for the padding at the end of a narrower group, `(groups, width)`.
        nv: The number of columns of the dense matrix.
    """

    dofs: np.ndarray
    is_used: np.ndarray
    nv: int


def make_layout(pattern: np.ndarray) -> Layout:
    """Groups the rows of a mask, `(n, nv)`, of where a matrix may not be zero."""
    union = pattern.any(axis=0, keepdims=True)
    if union.sum() <= _MERGE_RATIO * pattern.sum(axis=1).max():
        pattern = union
    # Groups are equally large, so their size must divide the length of every run of equal rows.
    run_ends = np.flatnonzero((pattern[1:] != pattern[:-1]).any(axis=1)) + 1
    pattern = pattern[:: np.gcd.reduce([*run_ends, len(pattern)])]
    width = max(pattern.sum(axis=1).max(), 1)
    dofs = np.argsort(~pattern, axis=1, kind="stable")[:, :width]
    return Layout(dofs, np.take_along_axis(pattern, dofs, axis=1), pattern.shape[1])


class SparseJacobian(NamedTuple):
    """Rows in groups that share their columns, such as those of the contacts of one foot.

    Attributes:
        entries: `(groups, rows in a group, width)`, with zeros in the padding.
        layout: The column of each entry.
    """

    entries: jax.Array
    layout: Layout

    def dense(self) -> jax.Array:
        dofs, is_used, nv = dataclasses.astuple(self.layout)
        is_column = (dofs[:, :, None] == np.arange(nv)) & is_used[:, :, None]
        groups, rows, _ = np.indices(self.entries.shape, sparse=True)
        entries = self.entries[groups, rows, is_column.argmax(axis=1)[:, None]]
        return jnp.where(is_column.any(axis=1)[:, None], entries, 0).reshape(-1, nv)

    def times(self, vector: jax.Array) -> jax.Array:
        by_group = materialize(vector[self.layout.dofs])
        return materialize(jnp.einsum("grc,gc->gr", self.entries, by_group)).ravel()

    def transpose_times(self, forces: jax.Array) -> jax.Array:
        forces = forces.reshape(self.entries.shape[:2])
        by_group = materialize(jnp.einsum("grc,gr->gc", self.entries, forces))
        return jnp.zeros(self.layout.nv, forces.dtype).at[self.layout.dofs].add(by_group)


def sparse_jacobian(matrix: jax.Array, pattern: np.ndarray) -> SparseJacobian:
    """Stores a matrix that is zero outside `pattern`, a mask of the same shape."""
    layout = make_layout(pattern)
    rows = np.arange(len(matrix)).reshape(len(layout.dofs), -1, 1)
    return SparseJacobian(materialize(matrix[rows, layout.dofs[:, None]]), layout)


class DiagonalJacobian(NamedTuple):
    """Rows that each have one entry, all at different degrees of freedom."""

    entries: jax.Array
    layout: Layout

    def dense(self) -> jax.Array:
        return jnp.where(self.layout.dofs == np.arange(self.layout.nv), self.entries[:, None], 0)

    def times(self, vector: jax.Array) -> jax.Array:
        return self.entries * take(vector, self.layout.dofs[:, 0])

    def transpose_times(self, forces: jax.Array) -> jax.Array:
        is_row = self.layout.dofs == np.arange(self.layout.nv)
        return jnp.where(is_row.any(axis=0), take(self.entries * forces, is_row.argmax(axis=0)), 0)


def diagonal_jacobian(entries: jax.Array, dofs: np.ndarray, nv: int) -> DiagonalJacobian:
    """Puts each entry in a row of its own, at the column in `dofs`."""
    return DiagonalJacobian(entries, Layout(dofs[:, None], np.ones((len(dofs), 1), bool), nv))


Jacobian: TypeAlias = SparseJacobian | DiagonalJacobian
