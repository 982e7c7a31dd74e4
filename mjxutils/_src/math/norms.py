"""Cost norms, each with its gradient and Hessian in closed form."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero

from mjxutils._src.math.arrays import as_floats, direction_and_length
from mjxutils._src.validation import check_norm
from mjxutils.types import NormType, Values


def norm(
    x: Values, norm_type: NormType, *, p: Values | None = None, q: Values | None = None
) -> jax.Array:
    """The cost of each vector along the last axis of `x`.

    `p` and `q` are numbers, or arrays over the leading axes, and may be traced. `jax.grad` and
    `jax.hessian` of this are `norm_gradient` and `norm_hessian`, at zero too.

    >>> mxu.norms.norm([3, -4], mxu.norms.NormType.L2, p=0).tolist()
    5.0
    """
    return _read(x, norm_type, p, q).value


def norm_gradient(
    x: Values, norm_type: NormType, *, p: Values | None = None, q: Values | None = None
) -> jax.Array:
    """The `(..., n)` gradient of `norm`. At a corner it is zero."""
    return _read(x, norm_type, p, q).gradient


def norm_hessian(
    x: Values, norm_type: NormType, *, p: Values | None = None, q: Values | None = None
) -> jax.Array:
    """The `(..., n, n)` Hessian of `norm`. At zero it is its limit, or zero if none is finite."""
    _, _, diagonal, column, row = _read(x, norm_type, p, q)
    on_diagonal = jnp.eye(diagonal.shape[-1], dtype=bool)
    return jnp.where(on_diagonal, diagonal[..., None], 0) + column[..., None] * row[..., None, :]


class _Expansion(NamedTuple):
    """A norm to second order. The Hessian is `diag(diagonal) + outer(column, row)`."""

    value: jax.Array
    gradient: jax.Array
    diagonal: jax.Array
    column: jax.Array
    row: jax.Array


def _read(x: Values, norm_type: NormType, p: Values | None, q: Values | None) -> _Expansion:
    norm_type = check_norm(norm_type, p, q)
    vectors, *parameters = as_floats(x, *(each for each in (p, q) if each is not None))
    if not vectors.ndim:
        raise ValueError("x has shape (), expected (..., n)")
    leading = jnp.broadcast_shapes(vectors.shape[:-1], *(each.shape for each in parameters))
    vectors = jnp.broadcast_to(vectors, (*leading, vectors.shape[-1]))
    return _expand(_FORMULAS[norm_type], vectors, *(each[..., None] for each in parameters))


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _expand(formula: Callable[..., _Expansion], *args: jax.Array) -> _Expansion:
    return formula(*args)


def _expand_jvp(formula: Callable[..., _Expansion], args: Any, tangents: Any) -> Any:
    """Takes slopes by `x` from the closed forms, as the guards at zero would flatten them."""
    at = _expand(formula, *args)
    total = jax.tree.map(jnp.zeros_like, at)
    for i, tangent in enumerate(tangents):
        if isinstance(tangent, SymbolicZero):
            continue
        _, change = jax.jvp(
            lambda y, i=i: formula(*args[:i], y, *args[i + 1 :]), (args[i],), (tangent,)
        )
        if i == 0:
            along_row = jnp.sum(at.row * tangent, axis=-1, keepdims=True)
            change = change._replace(
                value=jnp.sum(at.gradient * tangent, axis=-1),
                gradient=at.diagonal * tangent + at.column * along_row,
            )
        total = jax.tree.map(jnp.add, total, change)
    return at, total


_expand.defjvp(_expand_jvp, symbolic_zeros=True)


def _entrywise(value: jax.Array, slope: jax.Array, curvature: jax.Array) -> _Expansion:
    zeros = jnp.zeros_like(value)
    return _Expansion(value.sum(axis=-1), slope, curvature, zeros, zeros)


def _power(base: jax.Array, exponent: jax.Array) -> jax.Array:
    """`base ** exponent`, but zero where that would be infinite."""
    is_zero = base == 0
    return jnp.where(is_zero, exponent == 0, jnp.where(is_zero, 1, base) ** exponent)


def _smooth_size(r: jax.Array, p: jax.Array, q: jax.Array | None) -> tuple[jax.Array, ...]:
    """`f = (r^q + p^q)^(1/q) - p` for `r >= 0`; then `f'`, `f''` and `f' / r`. No `q` means 2."""
    large, small = jnp.where(r > p, r, p), jnp.where(r > p, p, r)
    divisor = jnp.where(large == 0, 1, large)
    ratio = small / divisor
    # The root is `large * (1 + excess)`. Kept apart, a small excess loses no digits.
    if q is None:
        excess = ratio * ratio / (1 + jnp.sqrt(1 + ratio * ratio))
    else:
        excess = jnp.expm1(jnp.log1p(_power(ratio, q)) / q)
    value, root = large * excess + (large - p), divisor * (1 + excess)
    of_r, of_p = r / root, p / root
    if q is None:
        return value, of_r, of_p * of_p / root, jnp.where(large == 0, 0, 1 / root)
    across = jnp.where(large == 0, 0, _power(of_r, q - 2) / root)
    return value, _power(of_r, q - 1), (q - 1) * _power(of_p, q) * across, across


def _smooth_length(x: jax.Array, p: jax.Array, q: jax.Array | None = None) -> _Expansion:
    direction, length = direction_and_length(x)
    value, slope, along, across = _smooth_size(length[..., None], p, q)
    diagonal = jnp.broadcast_to(across, x.shape)
    return _Expansion(
        value[..., 0], slope * direction, diagonal, (along - across) * direction, direction
    )


def _smooth_abs(x: jax.Array, p: jax.Array, q: jax.Array | None = None) -> _Expansion:
    value, slope, curvature, _ = _smooth_size(jnp.abs(x), p, q)
    return _entrywise(value, jnp.sign(x) * slope, curvature)


def _null(x: jax.Array) -> _Expansion:
    is_first = jnp.broadcast_to(jnp.arange(x.shape[-1]) == 0, x.shape)
    return _entrywise(jnp.where(is_first, x, 0), is_first.astype(x.dtype), jnp.zeros_like(x))


def _quadratic(x: jax.Array) -> _Expansion:
    return _entrywise(0.5 * x * x, x, jnp.ones_like(x))


def _cosh(x: jax.Array, p: jax.Array) -> _Expansion:
    # By half angles, which neither cancel near zero nor overflow before the result does.
    half = 0.5 * x / p
    root = p * jnp.sinh(half)
    return _entrywise(2 * root * root, 2 * root * jnp.cosh(half), jnp.cosh(x / p))


def _power_loss(x: jax.Array, p: jax.Array) -> _Expansion:
    size = jnp.abs(x)
    curvature = jnp.where(p == 1, 0, p * (p - 1) * _power(size, p - 2))
    return _entrywise(_power(size, p), p * jnp.sign(x) * _power(size, p - 1), curvature)


def _rectify(x: jax.Array, p: jax.Array) -> _Expansion:
    is_smooth, is_above = p > 0, x > 0
    width = jnp.where(is_smooth, p, 1)
    tail = jnp.where(is_smooth, jnp.exp(jnp.where(is_above, -x, x) / width), 0)
    value = jnp.where(x <= 0, 0, x) + width * jnp.log1p(tail)
    return _entrywise(
        value, jnp.where(is_above, 1, tail) / (1 + tail), tail / (1 + tail) ** 2 / width
    )


_FORMULAS: dict[NormType, Callable[..., _Expansion]] = {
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
