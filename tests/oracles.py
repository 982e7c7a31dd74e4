"""Comparisons and derivatives that owe nothing to the package."""

import jax
import numpy as np


def assert_close(actual, expected, tolerance=1e-9):
    """Each array within `tolerance` of the larger of 1 and its largest expected entry."""
    for got, want in zip(_arrays(actual), _arrays(expected), strict=True):
        assert got.shape == want.shape
        bound = tolerance * np.abs(want).max(initial=1)
        np.testing.assert_allclose(got, want, rtol=0, atol=bound, equal_nan=False)


def _arrays(tree):
    def is_numbers(x):
        return isinstance(x, list) and all(isinstance(entry, int | float) for entry in x)

    return [np.asarray(leaf, float) for leaf in jax.tree.leaves(tree, is_leaf=is_numbers)]


def flat(tree, xp=np):
    return xp.concatenate([xp.ravel(leaf) for leaf in jax.tree.leaves(tree)])


def differences(function, x, step=1e-3):
    """The Jacobian by fourth-order central differences, with the input's axis last."""
    x = np.asarray(x, float)

    def slope(direction):
        at = [np.asarray(function(x + k * step * direction)) for k in (-2, -1, 1, 2)]
        return (at[0] - 8 * at[1] + 8 * at[2] - at[3]) / (12 * step)

    return np.stack([slope(direction) for direction in np.eye(x.size)], axis=-1)


def second_differences(function, x, step=1e-3):
    return differences(lambda y: differences(function, y, step), x, step)
