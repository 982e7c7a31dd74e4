"""Gradients, Jacobians and Hessians by forward and central finite differences."""

from collections.abc import Callable
from typing import get_args

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mjxutils._src.finite_diff.perturbations import (
    Layout,
    evaluate_perturbed,
    exact_step,
    flatten,
    magnitude,
)
from mjxutils._src.math.arrays import to_rank
from mjxutils._src.validation import check_choice, check_positive, check_scalar, is_concrete
from mjxutils.types import Difference, PyTree

# The default step is `factor * eps**power`, where `eps` is the machine epsilon. This table has
# (factor, power) for each method and order of derivative. The powers balance truncation error
# against rounding error. The factors allow for higher derivatives that are far above 1.
_DEFAULT_STEPS = {
    ("central", 1): (0.25, 1 / 3),
    ("central", 2): (0.5, 1 / 4),
    ("forward", 1): (1.0, 1 / 2),
    ("forward", 2): (1.0, 1 / 3),
}


def finite_difference_gradient(
    func: Callable[[PyTree], ArrayLike],
    x: PyTree,
    *,
    epsilon: PyTree | None = None,
    method: Difference = "central",
    batch_size: int | None = None,
) -> PyTree:
    """Returns the gradient of a scalar function, by finite differences.

    `finite_difference_jacobian` has the formulas.

    Args:
        func: A function of `x` that returns one number, and that `jax.vmap` accepts.
        x: The point, as an array or a pytree.
        epsilon: The step size: one number, or a pytree like `x`. By default it follows the
            precision, and grows with entries above 1.
        method: `"central"`, or `"forward"`, which is about twice as fast and less accurate.
        batch_size: The most evaluations of `func` to hold in memory at once. By default, all.

    Returns:
        The gradient, as a pytree like `x`.

    Raises:
        ValueError: If `func` does not return exactly one number.

    Example:
        >>> gradient = mxu.finite_difference_gradient(lambda x: x[0] ** 3, jnp.array([2, 5]))
        >>> gradient.round().tolist()
        [12.0, 0.0]
    """
    return finite_difference_jacobian(
        lambda x: check_scalar(func(x)), x, epsilon=epsilon, method=method, batch_size=batch_size
    )


def finite_difference_jacobian(
    func: Callable[[PyTree], PyTree],
    x: PyTree,
    *,
    epsilon: PyTree | None = None,
    method: Difference = "central",
    batch_size: int | None = None,
) -> PyTree:
    """Returns the Jacobian of a function, by finite differences.

    If `x` has `n` entries, central differences are `(f(x + h) - f(x - h)) / 2h` and take `2n`
    evaluations. Forward differences are `(f(x + h) - f(x)) / h` and take `n + 1`. All the
    evaluations go through one `vmap` of `func`.

    Args:
        func: A function of `x` that returns an array or a pytree, and that `jax.vmap` accepts.
        x: The point, as an array or a pytree. Its leaves, integers included, are converted to one
            floating-point type.
        epsilon: The step size `h`: one number, or a pytree like `x`. By default it follows the
            precision, and grows with entries above 1.
        method: `"central"` or `"forward"`.
        batch_size: The most evaluations of `func` to hold in memory at once. By default, all.

    Returns:
        The Jacobian, laid out as in `jax.jacobian`: the output's axes, then the input's.

    Raises:
        ValueError: If `epsilon` is not positive, or is too small to change an entry of `x`.

    Example:
        >>> jacobian = mxu.finite_difference_jacobian(jnp.square, jnp.array([1.0, 3.0]))
        >>> jacobian.round().tolist()
        [[2.0, 0.0], [0.0, 6.0]]
    """
    flat, layout = flatten(x)
    n = flat.size
    step = _step_sizes(x, flat, layout, epsilon, method, order=1)
    # Forward differences all start from one point, which is `x` itself.
    back_step = -step if method == "central" else jnp.zeros(1, step.dtype)
    entries = np.concatenate([np.arange(n), np.arange(len(back_step))])
    amounts = jnp.concatenate([step, back_step])
    values = evaluate_perturbed(
        lambda point: func(layout.unflatten(point)), flat, [(entries, amounts)], batch_size
    )

    def jacobian(leaf_values: jax.Array) -> PyTree:
        change = jnp.moveaxis(leaf_values[:n] - leaf_values[n:], 0, -1)
        return layout.unflatten(change / to_rank(step - back_step, change.ndim))

    return jax.tree.map(jacobian, values)


def finite_difference_hessian(
    func: Callable[[PyTree], PyTree],
    x: PyTree,
    *,
    epsilon: PyTree | None = None,
    method: Difference = "central",
    batch_size: int | None = None,
) -> PyTree:
    """Returns the Hessian of a function, by finite differences.

    Forward differences are `(f(x + h_i + h_j) - f(x + h_i) - f(x + h_j) + f(x)) / (h_i h_j)`, and
    take about `n² / 2` evaluations for `n` entries. Central differences average that with the same
    for `-h`, which cancels the first-order error (Ridout, 2009).

    Args:
        func: A function of `x` that returns an array or a pytree, and that `jax.vmap` accepts.
        x: The point, as an array or a pytree.
        epsilon: The step size `h`: one number, or a pytree like `x`. By default it follows the
            precision, and grows with entries above 1.
        method: `"central"` or `"forward"`.
        batch_size: The most evaluations of `func` to hold in memory at once. By default, all.

    Returns:
        The symmetric Hessian, laid out as in `jax.hessian`: the output's axes, then the input's
        axes twice.

    Example:
        >>> cost = lambda x: x[0] ** 2 * x[1] + x[1] ** 2
        >>> mxu.finite_difference_hessian(cost, jnp.array([2.0, 3.0]), epsilon=0.25).tolist()
        [[6.0, 4.0], [4.0, 2.0]]
    """
    flat, layout = flatten(x)
    n = flat.size
    step = _step_sizes(x, flat, layout, epsilon, method, order=2)
    signs = (1, -1) if method == "central" else (1,)

    # There is a point for each sign and each pair of entries i <= j. The extra entry n has no step,
    # so the pair (i, n) is x + h_i, and the last pair, (n, n), is x.
    first, second = np.triu_indices(n + 1)
    pair_count = len(first)
    pair_index = np.empty((n + 1, n + 1), int)
    pair_index[first, second] = np.arange(pair_count)
    pair_index[second, first] = np.arange(pair_count)
    padded_step = jnp.pad(step, (0, 1))
    perturbations = []
    for entries in (first, second):
        amounts = jnp.concatenate([sign * padded_step[entries] for sign in signs])
        perturbations.append((np.tile(entries, len(signs)), amounts))
    values = evaluate_perturbed(
        lambda point: func(layout.unflatten(point)), flat, perturbations, batch_size
    )

    def hessian(leaf_values: jax.Array) -> PyTree:
        by_sign = leaf_values.reshape(len(signs), pair_count, *leaf_values.shape[1:])
        value_at_x = by_sign[:, -1:]
        change = jnp.moveaxis(by_sign - value_at_x, 1, -1).mean(axis=0)[..., pair_index]
        second_difference = change[..., :n, :n] - (change[..., :n, n:] + change[..., n:, :n])
        step_products = to_rank(step[:, None] * step[None, :], change.ndim)
        by_row = layout.unflatten(second_difference / step_products, axis=-2)
        return jax.tree.map(layout.unflatten, by_row)

    return jax.tree.map(hessian, values)


def _step_sizes(
    x: PyTree,
    flat: jax.Array,
    layout: Layout,
    epsilon: PyTree | None,
    method: Difference,
    order: int,
) -> jax.Array:
    """Returns a step for each entry of `x`: the caller's, or the default for this derivative."""
    check_choice("method", method, get_args(Difference))
    if epsilon is not None:
        return read_epsilon(epsilon, x, flat, layout)
    factor, power = _DEFAULT_STEPS[method, order]
    relative_step = factor * float(jnp.finfo(flat.dtype).eps) ** power
    return exact_step(flat, relative_step * jnp.maximum(magnitude(flat), 1))


def read_epsilon(epsilon: PyTree, x: PyTree, flat: jax.Array, layout: Layout) -> jax.Array:
    """Checks the caller's `epsilon`, and returns it as a step for each entry of `flat`."""
    for leaf in jax.tree.leaves(epsilon):
        check_positive(epsilon=leaf)
    steps = []
    try:
        leaves = jax.tree.leaves(jax.tree.broadcast(epsilon, x))
        for leaf, shape in zip(leaves, layout.shapes, strict=True):
            steps.append(jnp.broadcast_to(jnp.asarray(leaf, flat.dtype), shape).ravel())
    except (ValueError, TypeError) as error:
        raise ValueError(f"epsilon must be one number or a pytree like x: {error}") from error
    step = exact_step(flat, jnp.concatenate(steps))
    if is_concrete(step):
        unchanged = np.asarray(flat)[np.asarray(step) == 0]
        if unchanged.size:
            raise ValueError(
                f"epsilon is too small to change the entry {unchanged[0]:g} in {flat.dtype}"
            )
    return step
