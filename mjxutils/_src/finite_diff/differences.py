"""Gradients, Jacobians and Hessians by finite differences."""

from collections.abc import Callable
from typing import Any, get_args

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.finite_diff.perturbations import Layout, exact_step, flatten, magnitude, probe
from mjxutils._src.validation import check_choice, check_positive, check_scalar, is_concrete
from mjxutils.types import Difference

# By method and order of derivative, a factor and a power of the machine's epsilon. The powers
# balance truncation against rounding. The factors allow for higher derivatives far above 1.
_DEFAULT_STEPS = {
    ("central", 1): (0.25, 1 / 3),
    ("central", 2): (0.5, 1 / 4),
    ("forward", 1): (1.0, 1 / 2),
    ("forward", 2): (1.0, 1 / 3),
}


def finite_difference_gradient(
    func: Callable[[Any], Any],
    x: Any,
    *,
    epsilon: Any = None,
    method: Difference = "central",
    batch_size: int | None = None,
) -> Any:
    """The gradient of a function that returns one number, as a pytree like `x`.

    The options are those of `finite_difference_jacobian`.

    >>> gradient = mxu.finite_difference_gradient(lambda x: x[0] ** 3, jnp.array([2, 5]))
    >>> gradient.round(2).tolist()
    [12.0, 0.0]
    """
    return finite_difference_jacobian(
        lambda x: check_scalar(func(x)), x, epsilon=epsilon, method=method, batch_size=batch_size
    )


def finite_difference_jacobian(
    func: Callable[[Any], Any],
    x: Any,
    *,
    epsilon: Any = None,
    method: Difference = "central",
    batch_size: int | None = None,
) -> Any:
    """The Jacobian, laid out as `jax.jacobian` does it: the output's axes, then the input's.

    `x` and the result of `func` may be pytrees. The leaves of `x`, integers included, are given
    one floating type. For `n` entries, `"central"` takes `(f(x + h) - f(x - h)) / 2h` from `2n`
    values, and `"forward"` takes `(f(x + h) - f(x)) / h` from `n + 1`.

    `epsilon` is the step `h`: one number, or a pytree like `x`. By default it follows the precision
    and grows with entries above 1. All values come from one `vmap` of `func`, `batch_size` at a
    time if that is given.
    """
    flat, layout = flatten(x)
    step, entries = _step(x, flat, layout, epsilon, method, 1), np.arange(flat.size)
    back = -step if method == "central" else jnp.zeros(1, step.dtype)
    move = np.concatenate([entries, entries[: len(back)]]), jnp.concatenate([step, back])
    values = probe(lambda point: func(layout.unflatten(point)), flat, [move], batch_size)

    def slopes(values: jax.Array) -> Any:
        rise = jnp.moveaxis(values[: flat.size] - values[flat.size :], 0, -1)
        return layout.unflatten(rise / (step - back))

    return jax.tree.map(slopes, values)


def finite_difference_hessian(
    func: Callable[[Any], Any],
    x: Any,
    *,
    epsilon: Any = None,
    method: Difference = "central",
    batch_size: int | None = None,
) -> Any:
    """The Hessian, symmetric, and laid out as `jax.hessian` does it.

    `"forward"` takes `(f(x + h_i + h_j) - f(x + h_i) - f(x + h_j) + f(x)) / (h_i h_j)`, from about
    `n² / 2` values. `"central"` averages that with the same for `-h`, which cancels the error's
    first order. The options are those of `finite_difference_jacobian`.
    """
    flat, layout = flatten(x)
    step, n = _step(x, flat, layout, epsilon, method, 2), flat.size
    signs = (1, -1) if method == "central" else (1,)

    # Every pair of entries, where the entry n stands for no move.
    first, second = np.triu_indices(n + 1)
    place = np.empty((n + 1, n + 1), int)
    place[first, second] = place[second, first] = np.arange(len(first))
    amounts = jnp.pad(step, (0, 1))
    moves = [
        (np.tile(entries, len(signs)), jnp.concatenate([s * amounts[entries] for s in signs]))
        for entries in (first, second)
    ]
    values = probe(lambda point: func(layout.unflatten(point)), flat, moves, batch_size)

    def curvatures(values: jax.Array) -> Any:
        by_sign = values.reshape(len(signs), len(first), *values.shape[1:])
        rise = jnp.moveaxis(by_sign - by_sign[:, -1:], 1, -1).mean(axis=0)[..., place]
        bend = rise[..., :n, :n] - (rise[..., :n, n:] + rise[..., n:, :n])
        by_row = layout.unflatten(bend / (step[:, None] * step), axis=-2)
        return jax.tree.map(layout.unflatten, by_row)

    return jax.tree.map(curvatures, values)


def _step(
    x: Any, flat: jax.Array, layout: Layout, epsilon: Any, method: Difference, order: int
) -> jax.Array:
    check_choice("method", method, get_args(Difference))
    if epsilon is not None:
        return read_epsilon(epsilon, x, flat, layout)
    factor, power = _DEFAULT_STEPS[method, order]
    unit = factor * float(jnp.finfo(flat.dtype).eps) ** power
    return exact_step(flat, unit * jnp.maximum(magnitude(flat), 1))


def read_epsilon(epsilon: Any, x: Any, flat: jax.Array, layout: Layout) -> jax.Array:
    """The caller's step for each entry of `x`."""
    for leaf in jax.tree.leaves(epsilon):
        check_positive(epsilon=leaf)
    try:
        leaves = zip(jax.tree.leaves(jax.tree.broadcast(epsilon, x)), layout.shapes, strict=True)
        steps = [jnp.broadcast_to(jnp.asarray(h, flat.dtype), shape).ravel() for h, shape in leaves]
    except (ValueError, TypeError) as error:
        raise ValueError(f"epsilon must be one number or a pytree like x: {error}") from error
    step = exact_step(flat, jnp.concatenate(steps))
    if is_concrete(step) and (lost := np.asarray(flat)[np.asarray(step) == 0]).size:
        raise ValueError(f"epsilon is too small to change the entry {lost[0]:g} in {flat.dtype}")
    return step
