"""Comparisons and derivatives that owe nothing to the package."""

import chex
import jax
import numpy as np


def assert_close(actual, expected, tolerance=1e-9):
    """Asserts that two trees have the same structure and shapes, and nearly the same values.

    Each array must be within `tolerance` of the larger of 1 and its largest expected entry. A NaN
    always fails. A list of numbers counts as one array. So that an expected value can be written
    as a literal, a plain tuple or list in `expected` stands for any tuple or list; a named tuple
    there demands the same named tuple.
    """
    actual, expected = map(_with_arrays, _align_literals(actual, expected))
    chex.assert_trees_all_equal_structs(actual, expected)
    chex.assert_trees_all_equal_shapes(actual, expected)
    # Not chex.assert_trees_all_close, which has one bound for all leaves and takes NaN for NaN.
    for got, want in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        bound = tolerance * np.nanmax(np.abs(want), initial=1)
        np.testing.assert_allclose(got, want, rtol=0, atol=bound, equal_nan=False)


def _is_list_of_numbers(x):
    return isinstance(x, list) and all(isinstance(entry, int | float) for entry in x)


def _with_arrays(tree):
    return jax.tree.map(lambda x: np.asarray(x, float), tree, is_leaf=_is_list_of_numbers)


def _align_literals(actual, expected):
    """Both trees, with a plain tuple wherever `expected` has a plain tuple or list of trees."""
    is_literal = type(expected) in (tuple, list) and not _is_list_of_numbers(expected)
    if not is_literal or not isinstance(actual, tuple | list):
        return actual, expected
    assert len(actual) == len(expected)
    pairs = list(map(_align_literals, actual, expected))
    return tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in pairs)


def flat(tree, xp=np):
    return xp.concatenate([xp.ravel(leaf) for leaf in jax.tree.leaves(tree)])


def differences(function, x, step=1e-3):
    """The Jacobian by fourth-order central differences, with the input's axis last."""
    x = np.asarray(x, float)

    def along(direction):
        at = [np.asarray(function(x + k * step * direction)) for k in (-2, -1, 1, 2)]
        return (at[0] - 8 * at[1] + 8 * at[2] - at[3]) / (12 * step)

    return np.stack([along(direction) for direction in np.eye(x.size)], axis=-1)


def second_differences(function, x, step=1e-3):
    return differences(lambda y: differences(function, y, step), x, step)
