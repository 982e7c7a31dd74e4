"""Symmetric matrices that are sparse along a tree, and their `LᵀDL` factorization.

In a mass matrix, two degrees of freedom share an entry only if one is an ancestor of the other.
Eliminating them from the leaves to the root then creates no new entries (Featherstone, 2005). A
constraint between two branches breaks that rule, so for it one branch is grafted onto the other.

A *packed* matrix, `(nv, depth)`, has in each row the entries for that degree of freedom's
ancestors, root first, and then the diagonal one. The rest of the row is never read. All degrees of
freedom at one depth are eliminated together, so a program grows with the depth of the tree, and not
with the number of legs or robots.
"""

import dataclasses
import functools
import operator
from collections.abc import Iterable

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.arrays import materialize
from mjxutils._src.math.static_indexing import take
from mjxutils.types import Array

MAX_DEPTH = 48
"""The program grows as the square of a tree's depth. Deeper ones take too long to compile."""


@dataclasses.dataclass(frozen=True)
class Tree:
    """An elimination tree: each degree of freedom's parent, which has a lower index, or -1."""

    parents: tuple[int, ...]

    @functools.cached_property
    def paths(self) -> list[list[int]]:
        """For each degree of freedom, its ancestors from the root, and then itself."""
        paths: list[list[int]] = []
        for dof, parent in enumerate(self.parents):
            paths.append([*(paths[parent] if parent >= 0 else []), dof])
        return paths

    @functools.cached_property
    def depths(self) -> np.ndarray:
        """The number of ancestors of each degree of freedom."""
        return np.array([len(path) - 1 for path in self.paths], int)

    @functools.cached_property
    def columns(self) -> np.ndarray:
        """The column of each entry of a packed matrix. Padding repeats the diagonal's."""
        width = self.depths.max() + 1
        return np.array([path + path[-1:] * (width - len(path)) for path in self.paths])

    @functools.cached_property
    def levels(self) -> list[np.ndarray]:
        """The degrees of freedom at each depth."""
        return [np.flatnonzero(self.depths == depth) for depth in range(self.depths.max() + 1)]

    def ancestor_positions(self, depth: int, ancestor_depth: int) -> np.ndarray:
        """For each member of one level, the position of its ancestor in a level nearer the root."""
        ancestors = self.columns[self.levels[depth], ancestor_depth]
        return np.searchsorted(self.levels[ancestor_depth], ancestors)


def make_tree(parents: np.ndarray, couplings: Iterable[np.ndarray] = ()) -> Tree:
    """Returns the tree in which each set of coupled degrees of freedom lies on one path.

    Args:
        parents: The model's `dof_parentid`.
        couplings: Sets of degrees of freedom, in increasing order, that all share entries.
    """
    neighbors = [{int(parent)} for parent in parents]  # those with lower indices
    for dofs in couplings:
        if dofs.size:
            *others, last = dofs.tolist()
            neighbors[last].update(others)

    # Eliminating a degree of freedom couples its neighbors, and the last of them is its parent.
    new_parents = [-1] * len(parents)
    for dof in reversed(range(len(parents))):
        parent = new_parents[dof] = max(neighbors[dof])
        if parent >= 0:
            neighbors[parent] |= neighbors[dof] - {parent}
    return Tree(tuple(new_parents))


def pack(tree: Tree, matrix: Array) -> jax.Array:
    """Packs a dense matrix, `(nv, nv)`, that has the tree's sparsity."""
    size = len(matrix)
    return take(matrix.ravel(), size * np.arange(size)[:, None] + tree.columns)


def pack_diagonal(tree: Tree, diagonal: jax.Array) -> jax.Array:
    """Packs a diagonal matrix."""
    is_diagonal = tree.depths[:, None] == np.arange(len(tree.levels))
    return jnp.where(is_diagonal, diagonal[:, None], 0)


def add_blocks(
    tree: Tree, packed: jax.Array, blocks: jax.Array, dofs: np.ndarray, is_used: np.ndarray
) -> jax.Array:
    """Adds symmetric blocks, `(n, k, k)`, at the rows and columns `dofs`, `(n, k)`.

    The dofs of a block increase along one path of the tree. Those that are not used are left out.
    """
    block, row, column = np.nonzero(np.tril(is_used[:, :, None] & is_used[:, None]))
    entries = materialize(blocks)[block, row, column]
    return packed.at[dofs[block, row], tree.depths[dofs[block, column]]].add(entries)


def factor(tree: Tree, packed: jax.Array) -> list[jax.Array]:
    """Factors a packed, positive definite matrix as `LᵀDL`.

    Returns:
        The packed rows of each level. A row has the entries of `L`, and last that of `D⁻¹`.
    """
    packed = materialize(packed)
    scaled: dict[int, jax.Array] = {}  # the rows of `DL`
    factors: dict[int, jax.Array] = {}
    for depth in reversed(range(len(tree.levels))):
        rows = take(packed[:, : depth + 1], tree.levels[depth], axis=0)
        # A pivot that has cancelled to rounding noise must stay positive, or steps go uphill.
        least_pivot = jnp.finfo(rows.dtype).eps * rows[:, depth:]
        for deeper, multipliers in factors.items():
            update = multipliers[:, depth : depth + 1] * scaled[deeper][:, : depth + 1]
            rows -= _sum_onto_ancestors(tree, update, deeper, depth)
        scaled[depth] = rows = materialize(rows)
        is_diagonal = np.arange(depth + 1)[None] == depth
        pivot = jnp.maximum(jnp.abs(rows[:, depth:]), least_pivot)
        factors[depth] = materialize(jnp.where(is_diagonal, 1, rows) / pivot)
    return [factors[depth] for depth in range(len(tree.levels))]


def solve(tree: Tree, factors: list[jax.Array], vector: jax.Array) -> jax.Array:
    """Returns `A⁻¹ vector`, from the factors of `A`."""
    vector = materialize(vector)
    reduced: dict[int, jax.Array] = {}  # `L⁻ᵀ vector`
    for depth in reversed(range(len(tree.levels))):
        entries = take(vector, tree.levels[depth])
        for deeper, below in reduced.items():
            update = factors[deeper][:, depth] * below
            entries -= _sum_onto_ancestors(tree, update, deeper, depth)
        reduced[depth] = materialize(entries)

    solution: list[jax.Array] = []
    for depth, rows in enumerate(factors):
        entries = rows[:, depth] * reduced[depth]
        for higher, above in enumerate(solution):
            if len(above) > 1:
                above = take(above, tree.ancestor_positions(depth, higher))
            entries -= rows[:, higher] * above
        solution.append(materialize(entries))
    return take(jnp.concatenate(solution), np.argsort(np.concatenate(tree.levels)))


def _sum_onto_ancestors(tree: Tree, values: jax.Array, depth: int, target: int) -> jax.Array:
    """Adds up the rows of one level, each onto its ancestor in the level `target`."""
    positions = tree.ancestor_positions(depth, target)
    count = len(tree.levels[target])
    if count == 1:
        return values if len(values) == 1 else values.sum(axis=0, keepdims=True)
    groups = [np.flatnonzero(positions == position) for position in range(count)]
    terms = []
    for i in range(max(map(len, groups))):
        exists = np.array([i < len(group) for group in groups])
        term = take(values, np.array([group[i] if i < len(group) else 0 for group in groups]), 0)
        mask = exists.reshape(-1, *[1] * (values.ndim - 1))
        terms.append(term if exists.all() else jnp.where(mask, term, 0))
    return functools.reduce(operator.add, terms)
