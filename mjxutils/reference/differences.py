"""Twins of the finite differences: loops over entries, in float64. `batch_size` has no effect.

JAX only takes the pytrees apart.
"""

import itertools
from collections.abc import Callable
from typing import Any, get_args

import jax
import numpy as np

from mjxutils._src.validation import check_choice, check_positive, check_scalar
from mjxutils.types import Difference


class _Problem:
    """A function of a pytree, seen as one from a vector to a vector."""

    def __init__(
        self, func: Callable[[Any], Any], x: Any, epsilon: Any, method: Difference, unit: float
    ) -> None:
        check_choice("method", method, get_args(Difference))
        self.func, self.like, self.x, self.result = func, x, _ravel(x), None
        if epsilon is None:
            self.steps = unit * np.maximum(np.abs(np.nan_to_num(self.x, posinf=0, neginf=0)), 1)
        else:
            self.steps = _ravel(
                jax.tree.map(
                    lambda leaf, h: np.broadcast_to(h, np.shape(leaf)),
                    x,
                    jax.tree.broadcast(epsilon, x),
                )
            )
        check_positive(epsilon=self.steps)

    def __call__(self, sign: int, *entries: int) -> np.ndarray:
        """The value after a step, forward or back, in each of the entries."""
        point = self.x.copy()
        for entry in entries:
            point[entry] += sign * self.steps[entry]
        self.result = self.func(_unravel(self.like, point, 0))
        return _ravel(self.result)

    def nest(self, derivative: np.ndarray) -> Any:
        """Turns the first axis into the result's pytree, and each other one into that of `x`."""
        tree = _unravel(self.result, derivative, 0)
        for axis in range(1 - derivative.ndim, 0):
            tree = jax.tree.map(
                lambda leaf, axis=axis: _unravel(self.like, leaf, leaf.ndim + axis), tree
            )
        return tree


def _ravel(tree: Any) -> np.ndarray:
    return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree)], dtype=float)


def _unravel(like: Any, array: np.ndarray, axis: int) -> Any:
    entries = itertools.count()

    def next_leaf(leaf: Any) -> np.ndarray:
        indices = np.fromiter(entries, int, np.size(leaf)).reshape(np.shape(leaf))
        return np.take(array, indices, axis)

    return jax.tree.map(next_leaf, like)


def finite_difference_gradient(
    func: Callable[[Any], Any],
    x: Any,
    *,
    epsilon: Any = None,
    method: Difference = "central",
    batch_size: int | None = None,
) -> Any:
    """The Jacobian of one number."""
    return finite_difference_jacobian(
        lambda x: check_scalar(func(x)), x, epsilon=epsilon, method=method
    )


def finite_difference_jacobian(
    func: Callable[[Any], Any],
    x: Any,
    *,
    epsilon: Any = None,
    method: Difference = "central",
    batch_size: int | None = None,
) -> Any:
    """A column at a time."""
    f = _Problem(func, x, epsilon, method, 1.5e-6 if method == "central" else 1.5e-8)
    if method == "central":
        columns = [(f(1, i) - f(-1, i)) / (2 * h) for i, h in enumerate(f.steps)]
    else:
        middle = f(0)
        columns = [(f(1, i) - middle) / h for i, h in enumerate(f.steps)]
    return f.nest(np.stack(columns, axis=-1))


def finite_difference_hessian(
    func: Callable[[Any], Any],
    x: Any,
    *,
    epsilon: Any = None,
    method: Difference = "central",
    batch_size: int | None = None,
) -> Any:
    """An entry at a time."""
    f = _Problem(func, x, epsilon, method, 6e-5 if method == "central" else 6e-6)
    middle, n = f(0), len(f.x)
    hessian = np.zeros((len(middle), n, n))
    for i, j in itertools.combinations_with_replacement(range(n), 2):
        signs = (1, -1) if method == "central" else (1,)
        bends = [f(sign, i, j) - f(sign, i) - f(sign, j) + middle for sign in signs]
        hessian[:, i, j] = hessian[:, j, i] = np.mean(bends, axis=0) / (f.steps[i] * f.steps[j])
    return f.nest(hessian)
