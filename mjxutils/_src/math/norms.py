"""The cost norms of MuJoCo MPC (Howell et al., 2022), with closed-form derivatives."""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero

from mjxutils._src.compat.custom_jvp import canonical
from mjxutils._src.compat.shard_map import jvp
from mjxutils._src.math.arrays import as_floats, direction_and_length, to_rank
from mjxutils._src.validation import check_norm
from mjxutils.types import NormType, Values


def norm(
    x: Values, norm_type: NormType, *, p: Values | None = None, q: Values | None = None
) -> jax.Array:
    """Returns the cost of a residual vector under one of MuJoCo MPC's norms.

    `NormType` has the formulas. `jax.grad` and `jax.hessian` of this function equal `norm_gradient`
    and `norm_hessian`, at zero too.

    Args:
        x: The residual, `(..., n)`.
        norm_type: The norm, which cannot be traced.
        p: The norm's first parameter, if it has one: a number or `(...)`. It may be traced.
        q: The norm's second parameter, if it has one: a number or `(...)`. It may be traced.

    Returns:
        The cost, `(...)`.

    Raises:
        ValueError: If a parameter is missing or out of range, or if the norm does not take it.

    Example:
        >>> round(float(mxu.norms.norm([3, -4], mxu.norms.NormType.L2, p=0)), 3)
        5.0
    """
    return _check_and_expand(x, norm_type, p, q).value


def norm_gradient(
    x: Values, norm_type: NormType, *, p: Values | None = None, q: Values | None = None
) -> jax.Array:
    """Returns the gradient of `norm` with respect to `x`.

    Args:
        x: The residual, `(..., n)`.
        norm_type: The norm, which cannot be traced.
        p: The norm's first parameter, if it has one: a number or `(...)`. It may be traced.
        q: The norm's second parameter, if it has one: a number or `(...)`. It may be traced.

    Returns:
        The gradient, `(..., n)`. At a kink it is zero.

    Example:
        >>> mxu.norms.norm_gradient([3, -4], mxu.norms.NormType.POWER_LOSS, p=2).round().tolist()
        [6.0, -8.0]
    """
    return _check_and_expand(x, norm_type, p, q).gradient


def norm_hessian(
    x: Values, norm_type: NormType, *, p: Values | None = None, q: Values | None = None
) -> jax.Array:
    """Returns the Hessian of `norm` with respect to `x`.

    Args:
        x: The residual, `(..., n)`.
        norm_type: The norm, which cannot be traced.
        p: The norm's first parameter, if it has one: a number or `(...)`. It may be traced.
        q: The norm's second parameter, if it has one: a number or `(...)`. It may be traced.

    Returns:
        The Hessian, `(..., n, n)`. At `x = 0` it is the limit, or zero if there is no finite limit.

    Example:
        >>> mxu.norms.norm_hessian([0, 0], mxu.norms.NormType.L2, p=0.5).round().tolist()
        [[2.0, 0.0], [0.0, 2.0]]
    """
    _, _, diagonal, column, row = _check_and_expand(x, norm_type, p, q)
    on_diagonal = jnp.eye(diagonal.shape[-1], dtype=bool)
    return jnp.where(on_diagonal, diagonal[..., None], 0) + column[..., None] * row[..., None, :]


class _Expansion(NamedTuple):
    """A norm's Taylor expansion to second order.

    The Hessian is `diag(diagonal) + outer(column, row)`. `value` is `(...)`, and the other fields
    are `(..., n)`.
    """

    value: jax.Array
    gradient: jax.Array
    diagonal: jax.Array
    column: jax.Array
    row: jax.Array


# A function of `x`, `(..., n)`, and of the norm's parameters, each `(..., 1)`.
_Formula: TypeAlias = Callable[..., _Expansion]


def _check_and_expand(
    x: Values, norm_type: NormType, p: Values | None, q: Values | None
) -> _Expansion:
    norm_type = check_norm(norm_type, p, q)
    given = [parameter for parameter in (p, q) if parameter is not None]
    residual, *parameters = as_floats(x, *given)
    if residual.ndim == 0:
        raise ValueError("x has shape (), expected (..., n)")
    batch = jnp.broadcast_shapes(residual.shape[:-1], *(each.shape for each in parameters))
    residual = jnp.broadcast_to(residual, (*batch, residual.shape[-1]))
    parameters = [to_rank(each[..., None], residual.ndim) for each in parameters]
    return _expand(_FORMULAS[norm_type], *canonical([residual, *parameters]))


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _expand(formula: _Formula, *args: jax.Array) -> _Expansion:
    return formula(*args)


def _expand_jvp(
    formula: _Formula, args: tuple[jax.Array, ...], tangents: tuple[jax.Array | SymbolicZero, ...]
) -> tuple[_Expansion, _Expansion]:
    """Takes the derivatives of the value and the gradient with respect to `x` from closed forms.

    Autodiff would go through the guards at zero and lose them. It gives all the other derivatives.
    """
    expansion = _expand(formula, *args)
    total = jax.tree.map(jnp.zeros_like, expansion)
    for i, tangent in enumerate(tangents):
        if isinstance(tangent, SymbolicZero):
            continue
        change = _partial_jvp(formula, args, i, tangent)
        is_x = i == 0
        if is_x:
            along_row = jnp.sum(expansion.row * tangent, axis=-1, keepdims=True)
            change = change._replace(
                value=jnp.sum(expansion.gradient * tangent, axis=-1),
                gradient=expansion.diagonal * tangent + expansion.column * along_row,
            )
        total = jax.tree.map(jnp.add, total, change)
    return expansion, total


_expand.defjvp(_expand_jvp, symbolic_zeros=True)


def _partial_jvp(
    formula: _Formula, args: tuple[jax.Array, ...], i: int, tangent: jax.Array
) -> _Expansion:
    """Returns the tangent of the formula's result if only the argument `i` changes."""

    def of_one_argument(arg: jax.Array) -> _Expansion:
        return formula(*args[:i], arg, *args[i + 1 :])

    return jvp(of_one_argument, (args[i],), (tangent,))[1]


def _sum_of_entries(value: jax.Array, first: jax.Array, second: jax.Array) -> _Expansion:
    """Expands `Σ f(x[i])`, from each entry's value and its first and second derivatives."""
    zeros = jnp.zeros_like(value)
    return _Expansion(value.sum(axis=-1), first, second, zeros, zeros)


def _power(base: jax.Array, exponent: jax.Array) -> jax.Array:
    """Returns `base ** exponent`, but zero where a base of zero would make it infinite."""
    is_zero = base == 0
    power_of_zero = jnp.where(exponent == 0, 1.0, 0.0)
    return jnp.where(is_zero, power_of_zero, jnp.where(is_zero, 1, base) ** exponent)


def _smooth_magnitude(
    r: jax.Array, p: jax.Array, q: jax.Array | None
) -> tuple[jax.Array, jax.Array, jax.Array, jax.Array]:
    """Returns `f`, `f'`, `f''` and `f' / r`, where `f(r) = (r^q + p^q)^(1/q) - p` and `r >= 0`.

    If `q` is None, it is 2.
    """
    larger = jnp.where(r > p, r, p)
    smaller = jnp.where(r > p, p, r)
    divisor = jnp.where(larger == 0, 1, larger)
    ratio = smaller / divisor
    # The root is `larger * (1 + excess)`. Kept apart from the 1, a small excess loses no digits.
    if q is None:
        excess = ratio * ratio / (1 + jnp.sqrt(1 + ratio * ratio))
    else:
        excess = jnp.expm1(jnp.log1p(_power(ratio, q)) / q)
    value = larger * excess + (larger - p)
    root = divisor * (1 + excess)
    r_over_root = r / root
    p_over_root = p / root
    if q is None:
        first = r_over_root
        second = p_over_root * p_over_root / root
        first_over_r = jnp.where(larger == 0, 0, 1 / root)
    else:
        first_over_r = jnp.where(larger == 0, 0, _power(r_over_root, q - 2) / root)
        first = _power(r_over_root, q - 1)
        second = (q - 1) * _power(p_over_root, q) * first_over_r
    return value, first, second, first_over_r


def _smooth_length(x: jax.Array, p: jax.Array, q: jax.Array | None = None) -> _Expansion:
    direction, length = direction_and_length(x)
    value, first, second, first_over_r = _smooth_magnitude(length[..., None], p, q)
    # The Hessian's eigenvalue is f'' along `x`, and f' / r across it.
    return _Expansion(
        value=value[..., 0],
        gradient=first * direction,
        diagonal=jnp.broadcast_to(first_over_r, x.shape),
        column=(second - first_over_r) * direction,
        row=direction,
    )


def _smooth_abs(x: jax.Array, p: jax.Array, q: jax.Array | None = None) -> _Expansion:
    value, first, second, _ = _smooth_magnitude(jnp.abs(x), p, q)
    return _sum_of_entries(value, jnp.sign(x) * first, second)


def _null(x: jax.Array) -> _Expansion:
    is_first = jnp.broadcast_to(jnp.arange(x.shape[-1]) == 0, x.shape)
    value = jnp.where(is_first, x, 0)
    first = jnp.where(is_first, jnp.ones_like(x), 0)
    return _sum_of_entries(value, first, jnp.zeros_like(x))


def _quadratic(x: jax.Array) -> _Expansion:
    return _sum_of_entries(0.5 * x * x, x, jnp.ones_like(x))


def _cosh(x: jax.Array, p: jax.Array) -> _Expansion:
    # The half-argument formulas neither cancel near zero nor overflow before the result does.
    half = 0.5 * x / p
    scaled_sinh = p * jnp.sinh(half)
    value = 2 * scaled_sinh * scaled_sinh
    first = 2 * scaled_sinh * jnp.cosh(half)
    return _sum_of_entries(value, first, jnp.cosh(x / p))


def _power_loss(x: jax.Array, p: jax.Array) -> _Expansion:
    size = jnp.abs(x)
    first = p * jnp.sign(x) * _power(size, p - 1)
    second = jnp.where(p == 1, 0, p * (p - 1) * _power(size, p - 2))
    return _sum_of_entries(_power(size, p), first, second)


def _rectify(x: jax.Array, p: jax.Array) -> _Expansion:
    # Softplus, written as max(x, 0) + p log(1 + exp(-|x| / p)), which cannot overflow.
    is_smooth = p > 0
    is_positive = x > 0
    width = jnp.where(is_smooth, p, 1)
    tail = jnp.where(is_smooth, jnp.exp(jnp.where(is_positive, -x, x) / width), 0)
    value = jnp.where(x <= 0, 0, x) + width * jnp.log1p(tail)
    first = jnp.where(is_positive, 1, tail) / (1 + tail)
    second = tail / (1 + tail) ** 2 / width
    return _sum_of_entries(value, first, second)


_FORMULAS: dict[NormType, _Formula] = {
    NormType.NULL: _null,
    NormType.QUADRATIC: _quadratic,
    NormType.L22: _smooth_length,
    NormType.L2: _smooth_length,
    NormType.COSH: _cosh,
    NormType.POWER_LOSS: _power_loss,
    NormType.SMOOTH_ABS_LOSS: _smooth_abs,
    NormType.SMOOTH_ABS2_LOSS: _smooth_abs,
    NormType.RECTIFY_LOSS: _rectify,
}
