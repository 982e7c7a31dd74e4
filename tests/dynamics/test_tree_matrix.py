"""The factorization along a tree, beside NumPy's dense solve."""

import jax
import numpy as np
import pytest

from mjxutils._src.dynamics import tree_matrix
from tests.oracles import assert_close


def on_one_path(tree, dofs):
    return set(dofs) <= set(tree.paths[max(dofs)])


@pytest.mark.parametrize("seed", range(4))
def test_a_random_forest_with_couplings(seed):
    rng = np.random.default_rng(seed)
    size = 11
    parents = np.array([rng.integers(-1, dof) for dof in range(size)])
    couplings = [np.sort(rng.choice(size, 3, replace=False)) for _ in range(seed)]
    tree = tree_matrix.make_tree(parents, couplings)

    matrix = np.eye(size)
    for dofs in [*tree_matrix.make_tree(parents).paths, *couplings]:
        assert on_one_path(tree, dofs)
        row = rng.normal(size=len(dofs))
        matrix[np.ix_(dofs, dofs)] += np.outer(row, row)
    vector = rng.normal(size=size)

    @jax.jit
    def solve(matrix, vector):
        factors = tree_matrix.factor(tree, tree_matrix.pack(tree, matrix))
        return tree_matrix.solve(tree, factors, vector)

    assert_close(solve(matrix, vector), np.linalg.solve(matrix, vector))


def test_legs_are_eliminated_together_unless_they_are_coupled():
    two_legs = np.array([-1, 0, 1, 0, 3])
    assert len(tree_matrix.make_tree(two_legs, [np.array([0, 3, 4])]).levels) == 3
    assert len(tree_matrix.make_tree(two_legs, [np.array([2, 4])]).levels) == 5


def test_a_pivot_that_cancels_still_gives_a_direction_of_descent():
    tree = tree_matrix.make_tree(np.array([-1, 0]))
    matrix = np.eye(2) + 1e20 * np.ones((2, 2))
    vector = np.array([1.0, -1.0])
    factors = tree_matrix.factor(tree, tree_matrix.pack(tree, matrix))
    assert 0 < vector @ tree_matrix.solve(tree, factors, vector) < np.inf
