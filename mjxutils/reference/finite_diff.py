"""Reference for the finite differences: plain loops over the entries, in float64.

`func` receives NumPy arrays, so it may call the C engine. `batch_size` has no effect. JAX is used
only to flatten pytrees.
"""

import itertools
from collections.abc import Callable
from typing import get_args

import jax
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.validation import check_choice, check_positive, check_scalar
from mjxutils.types import Difference, PyTree


class _FlatFunction:
    """A function of a pytree, treated as a function from a vector to a vector.

    Attributes:
        x: The point at which to differentiate, flattened.
        steps: The step size for each entry of `x`.
    """

    def __init__(
        self,
        func: Callable[[PyTree], PyTree],
        x: PyTree,
        epsilon: PyTree,
        method: Difference,
        relative_step: float,
    ) -> None:
        check_choice("method", method, get_args(Difference))
        self._func = func
        self._input_tree = x
        self._output_tree: PyTree = None  # Known after the first call.
        self.x = _ravel(x)
        if epsilon is None:
            sizes = np.abs(np.nan_to_num(self.x, posinf=0, neginf=0))
            self.steps = relative_step * np.maximum(sizes, 1)
        else:
            step_of_leaf = jax.tree.broadcast(epsilon, x)
            self.steps = _ravel(
                jax.tree.map(lambda leaf, h: np.broadcast_to(h, np.shape(leaf)), x, step_of_leaf)
            )
        check_positive(epsilon=self.steps)

    def __call__(self, sign: int, *entries: int) -> np.ndarray:
        """Returns the value after one step in each of `entries`, in the direction of `sign`."""
        point = self.x.copy()
        for entry in entries:
            point[entry] += sign * self.steps[entry]
        self._output_tree = self._func(_unravel(self._input_tree, point, 0))
        return _ravel(self._output_tree)

    def unflatten(self, derivative: np.ndarray) -> PyTree:
        """Turns the first axis into the output's pytree, and each other axis into the input's."""
        tree = _unravel(self._output_tree, derivative, 0)
        for axis in range(1 - derivative.ndim, 0):
            tree = jax.tree.map(
                lambda leaf, axis=axis: _unravel(self._input_tree, leaf, leaf.ndim + axis), tree
            )
        return tree


def _ravel(tree: PyTree) -> np.ndarray:
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree)], dtype=float)


def _unravel(like: PyTree, array: np.ndarray, axis: int) -> PyTree:
    """Splits one axis of an array into a pytree with the structure and leaf shapes of `like`."""
    entries = itertools.count()

    def next_leaf(leaf: ArrayLike) -> np.ndarray:
        indices = np.fromiter(entries, int, np.size(leaf)).reshape(np.shape(leaf))
        return np.take(array, indices, axis)

    return jax.tree.map(next_leaf, like)


def finite_difference_gradient(
    func: Callable[[PyTree], PyTree],
    x: PyTree,
    *,
    epsilon: PyTree = None,
    method: Difference = "central",
    batch_size: int | None = None,
) -> PyTree:
    """Reference for `mxu.finite_difference_gradient`: the Jacobian of a scalar function."""
    return finite_difference_jacobian(
        lambda x: check_scalar(func(x)), x, epsilon=epsilon, method=method
    )


def finite_difference_jacobian(
    func: Callable[[PyTree], PyTree],
    x: PyTree,
    *,
    epsilon: PyTree = None,
    method: Difference = "central",
    batch_size: int | None = None,
) -> PyTree:
    """Reference for `mxu.finite_difference_jacobian`: one difference quotient for each column."""
    f = _FlatFunction(func, x, epsilon, method, 1.5e-6 if method == "central" else 1.5e-8)
    if method == "central":
        columns = [(f(1, i) - f(-1, i)) / (2 * h) for i, h in enumerate(f.steps)]
    else:
        unperturbed = f(0)
        columns = [(f(1, i) - unperturbed) / h for i, h in enumerate(f.steps)]
    return f.unflatten(np.stack(columns, axis=-1))


def finite_difference_hessian(
    func: Callable[[PyTree], PyTree],
    x: PyTree,
    *,
    epsilon: PyTree = None,
    method: Difference = "central",
    batch_size: int | None = None,
) -> PyTree:
    """Reference for `mxu.finite_difference_hessian`: one second difference for each entry.

    The central method is the mean of the forward and the backward second difference.
    """
    f = _FlatFunction(func, x, epsilon, method, 6e-5 if method == "central" else 6e-6)
    unperturbed = f(0)
    n = len(f.x)
    hessian = np.zeros((len(unperturbed), n, n))
    for i, j in itertools.combinations_with_replacement(range(n), 2):
        signs = (1, -1) if method == "central" else (1,)
        differences = [f(sign, i, j) - f(sign, i) - f(sign, j) + unperturbed for sign in signs]
        hessian[:, i, j] = np.mean(differences, axis=0) / (f.steps[i] * f.steps[j])
        hessian[:, j, i] = hessian[:, i, j]
    return f.unflatten(hessian)
