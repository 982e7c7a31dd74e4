"""How each primitive is applied to arrays whose last axis is a batch.

Each gives what `jax.vmap` would, only faster. A primitive that has no rule is left to `jax.vmap`.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend import core

from mjxutils._src.batching import sums
from mjxutils._src.compat import primitives

# Beyond this many terms, a product with an array that the batch shares goes to a matrix routine.
_MAX_SHARED_TERMS = 6

_ARITHMETIC = frozenset(
    [
        "abs",
        "acos",
        "add",
        "add_any",
        "and",
        "asin",
        "atan",
        "atan2",
        "ceil",
        "clamp",
        "cos",
        "div",
        "eq",
        "exp",
        "expm1",
        "floor",
        "ge",
        "gt",
        "integer_pow",
        "is_finite",
        "le",
        "log",
        "log1p",
        "logistic",
        "lt",
        "max",
        "min",
        "mul",
        "ne",
        "neg",
        "not",
        "or",
        "pow",
        "rem",
        "round",
        "rsqrt",
        "select_n",
        "sign",
        "sin",
        "sqrt",
        "square",
        "sub",
        "tan",
        "tanh",
        "xor",
    ]
)
_COPIES = frozenset({"convert_element_type", "copy", "name", "stop_gradient"})

# Their parameters count axes from the front, so one more at the end changes nothing.
_ALONG_LEADING_AXES = frozenset(
    [
        "argmax",
        "argmin",
        "concatenate",
        "cumsum",
        "optimization_barrier",
        "reduce_and",
        "reduce_max",
        "reduce_min",
        "reduce_or",
        "rev",
        "sort",
        "split",
        "squeeze",
        "stack",
        "unstack",
    ]
)


class Value(NamedTuple):
    """An array in a batched program.

    Attributes:
        array: Its values.
        is_batched: Whether its last axis is the batch. If not, all environments share it.
        fused: A token for each operation between it and arrays that are stored.
    """

    array: Any
    is_batched: bool
    fused: frozenset[object] = frozenset()

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape in one environment."""
        shape = np.shape(self.array)
        return shape[:-1] if self.is_batched else shape

    def stored(self) -> "Value":
        """Returns the value, which XLA now has to keep in memory."""
        return Value(lax.optimization_barrier(self.array), True) if self.is_batched else self

    def broadcast(self, size: int, shape: tuple[int, ...] | None = None) -> jax.Array:
        """Returns the array with a batch axis, and if given, that `shape` before it."""
        shape = self.shape if shape is None else shape
        if self.is_batched and shape == self.shape:
            return self.array
        axes = (*range(len(self.shape)), *[len(shape)] * self.is_batched)
        return lax.broadcast_in_dim(self.array, (*shape, size), axes)


_Rule: TypeAlias = Callable[[core.JaxprEqn, list[Value], int], list[jax.Array]]


def apply(equation: core.JaxprEqn, values: list[Value], size: int) -> list[jax.Array]:
    """Applies a primitive to inputs of which at least one is batched. All results are batched."""
    return _RULES.get(equation.primitive.name, _with_vmap)(equation, values, size)


def result_type(equation: core.JaxprEqn) -> jax.core.ShapedArray:
    """Returns the shape and type of an equation's first result, in one environment."""
    return cast(jax.core.ShapedArray, equation.outvars[0].aval)


def is_fused(name: str) -> bool:
    """Returns whether XLA may join a primitive into one loop with those before and after it."""
    return name in _RULES and name != "optimization_barrier"


def operation_count(name: str) -> int:
    """Returns about how many operations a primitive takes for each entry of its result."""
    return 5 if name in ("dot_general", "reduce_sum") else int(name in _ARITHMETIC)


def bind(equation: core.JaxprEqn, *arrays: jax.Array, **changes: object) -> list[jax.Array]:
    """Applies an equation's primitive, with some of its parameters changed."""
    primitive = equation.primitive
    result = primitives.bind(primitive, arrays, equation.params | changes)
    return result if primitive.multiple_results else [result]


def _with_vmap(equation: core.JaxprEqn, values: list[Value], size: int) -> list[jax.Array]:
    in_axes = [-1 if value.is_batched else None for value in values]
    # Arithmetic that is fused with the transposes of `vmap` would not be vectorized.
    arrays = [value.stored().array for value in values]
    outputs = jax.vmap(functools.partial(bind, equation), in_axes, -1)(*arrays)
    return [lax.optimization_barrier(x) for x in outputs]


def _elementwise(equation: core.JaxprEqn, values: list[Value], size: int) -> list[jax.Array]:
    shape = result_type(equation).shape
    return bind(equation, *(x.broadcast(size, shape) for x in values))


def _unchanged(equation: core.JaxprEqn, values: list[Value], size: int) -> list[jax.Array]:
    return bind(equation, *(x.broadcast(size) for x in values))


def _broadcast_in_dim(equation: core.JaxprEqn, values: list[Value], size: int) -> list[jax.Array]:
    shape = result_type(equation).shape
    axes = (*equation.params["broadcast_dimensions"], len(shape))
    return [lax.broadcast_in_dim(values[0].array, (*shape, size), axes)]


def _reshape(equation: core.JaxprEqn, values: list[Value], size: int) -> list[jax.Array]:
    if equation.params["dimensions"] is not None:
        return _with_vmap(equation, values, size)
    return [lax.reshape(values[0].array, (*result_type(equation).shape, size))]


def _transpose(equation: core.JaxprEqn, values: list[Value], size: int) -> list[jax.Array]:
    permutation = equation.params["permutation"]
    return [lax.transpose(values[0].array, (*permutation, len(permutation)))]


def _slice(equation: core.JaxprEqn, values: list[Value], size: int) -> list[jax.Array]:
    start, limit, strides = (
        equation.params[name] for name in ("start_indices", "limit_indices", "strides")
    )
    return [lax.slice(values[0].array, (*start, 0), (*limit, size), strides and (*strides, 1))]


def _tile(equation: core.JaxprEqn, values: list[Value], size: int) -> list[jax.Array]:
    return bind(equation, values[0].array, reps=(*equation.params["reps"], 1))


def _gather(equation: core.JaxprEqn, values: list[Value], size: int) -> list[jax.Array]:
    """With shared indices, each entry that is gathered is a whole row of the batch."""
    operand, indices = values
    if indices.is_batched:
        return _with_vmap(equation, values, size)
    axes = equation.params["dimension_numbers"]
    axes = axes._replace(offset_dims=(*axes.offset_dims, len(result_type(equation).shape)))
    sizes = (*equation.params["slice_sizes"], size)
    return bind(equation, operand.array, indices.array, dimension_numbers=axes, slice_sizes=sizes)


def _scatter(equation: core.JaxprEqn, values: list[Value], size: int) -> list[jax.Array]:
    operand, indices, updates = values
    if indices.is_batched:
        return _with_vmap(equation, values, size)
    axes = equation.params["dimension_numbers"]
    axes = axes._replace(update_window_dims=(*axes.update_window_dims, len(updates.shape)))
    arrays = (operand.broadcast(size), indices.array, updates.broadcast(size))
    return bind(equation, *arrays, dimension_numbers=axes)


def _reduce_sum(equation: core.JaxprEqn, values: list[Value], size: int) -> list[jax.Array]:
    (operand,) = values
    if not all(operand.shape):
        return _unchanged(equation, values, size)
    total = operand.array
    for axis in sorted(equation.params["axes"], reverse=True):
        total = sums.sum_along(total, axis)
    return [total]


def _dot_general(equation: core.JaxprEqn, values: list[Value], size: int) -> list[jax.Array]:
    left, right = values
    summed_axes, shared_axes = equation.params["dimension_numbers"]
    if len(summed_axes[0]) != 1 or not left.shape[summed_axes[0][0]]:
        return _with_vmap(equation, values, size)
    count = left.shape[summed_axes[0][0]]
    if left.is_batched != right.is_batched and not shared_axes[0] and count > _MAX_SHARED_TERMS:
        return [_matrix_product(equation, left, right)]

    # The result's axes are those that both sides share, then the left side's others, then the
    # right side's.
    result = result_type(equation)
    others = iter(range(len(shared_axes[0]), result.ndim))
    factors = []
    for value, (summed,), shared in zip(values, summed_axes, shared_axes, strict=True):
        destinations = {summed: -1} | {axis: i for i, axis in enumerate(shared)}
        axes = [
            destinations[i] if i in destinations else next(others) for i in range(len(value.shape))
        ]
        axes += [result.ndim] * value.is_batched
        factors.append(sums.Factor(jnp.asarray(value.array, result.dtype), summed, axes))
    return [sums.sum_of_products(factors[0], factors[1], (*result.shape, size))]


def _matrix_product(equation: core.JaxprEqn, left: Value, right: Value) -> jax.Array:
    """Multiplies by an array that the batch shares, as one large product of matrices."""
    if right.is_batched:
        return bind(equation, left.array, right.stored().array)[0]
    summed_axes, _ = equation.params["dimension_numbers"]
    swapped = {"dimension_numbers": (summed_axes[::-1], ((), ()))}
    (product,) = bind(equation, right.array, left.stored().array, **swapped)
    from_right = len(right.shape) - len(summed_axes[1])
    *axes, batch = range(product.ndim)
    return lax.transpose(product, (*axes[from_right:], *axes[:from_right], batch))


_RULES: dict[str, _Rule] = {
    **dict.fromkeys(_ARITHMETIC | _COPIES, _elementwise),
    **dict.fromkeys(_ALONG_LEADING_AXES, _unchanged),
    **dict.fromkeys(["scatter", "scatter-add", "scatter-mul"], _scatter),
    "broadcast_in_dim": _broadcast_in_dim,
    "dot_general": _dot_general,
    "gather": _gather,
    "reduce_sum": _reduce_sum,
    "reshape": _reshape,
    "slice": _slice,
    "tile": _tile,
    "transpose": _transpose,
}
