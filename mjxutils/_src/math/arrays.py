"""Small helpers on arrays: conversion, broadcasting, precision and what is differentiated."""

import contextlib
from collections.abc import Iterator
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.compat.custom_jvp import custom_jvp
from mjxutils._src.validation import check_real, is_concrete
from mjxutils.types import Array, ArrayT, Values

T = TypeVar("T")


@contextlib.contextmanager
def standard_promotion() -> Iterator[None]:
    """Allows implicit rank and dtype promotion, even if the caller has made them errors.

    It is for MJX's stages, and for functions whose arguments are documented to broadcast freely.
    """
    with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
        yield


def float_type(*values: Values) -> np.dtype:
    """Returns the floating type that all the values fit. Python's numbers, and lists, adopt it."""
    check_real("arrays", values)
    with standard_promotion():  # integers and mixed precisions are accepted
        return jnp.result_type(float, *jax.tree.leaves(values))


def as_floats(*values: Values) -> list[jax.Array]:
    """Returns the values as arrays of their `float_type`."""
    dtype = float_type(*values)
    return [jnp.asarray(each, dtype) for each in values]


def as_numbers(values: Values) -> jax.Array | np.ndarray | float:
    """Makes a list or tuple an array, and leaves arrays and numbers as they are."""
    check_real("arrays", values)
    if isinstance(values, list | tuple):
        return np.asarray(values, float) if is_concrete(values) else jnp.asarray(values)
    return values  # type: ignore[return-value]


def with_trailing_shape(name: str, values: Values, *shape: int) -> jax.Array:
    """Returns the values as a floating array. Raises unless its last axes are `shape`."""
    check_real(name, values)
    (array,) = as_floats(values)
    if array.shape[-len(shape) :] != shape:
        expected = ", ".join(map(str, shape))
        raise ValueError(f"{name} has shape {array.shape}, expected (..., {expected})")
    return array


def to_rank(array: T, ndim: int) -> T:
    """Puts axes of length one in front, as broadcasting would. Scalars stay as they are.

    JAX raises an error instead of doing this under `jax_numpy_rank_promotion="raise"`.
    """
    if not isinstance(array, jax.Array | np.ndarray) or array.ndim == 0 or array.ndim >= ndim:
        return array
    return array[(None,) * (ndim - array.ndim)]  # type: ignore[return-value]


def align_batches(**vecs: jax.Array) -> list[jax.Array]:
    """Gives arrays of vectors one rank. Raises unless their leading axes broadcast."""
    batch_shapes = {name: vec.shape[:-1] for name, vec in vecs.items()}
    try:
        rank = len(jnp.broadcast_shapes(*batch_shapes.values())) + 1
    except ValueError:
        shapes = ", ".join(f"{name} has {shape}" for name, shape in batch_shapes.items())
        raise ValueError(f"the leading axes do not broadcast: {shapes}") from None
    return [to_rank(vec, rank) for vec in vecs.values()]


def leading(array: ArrayT, other: jax.Array) -> ArrayT:
    """Appends axes of length one, so that `array` lines up with the leading axes of `other`."""
    return array.reshape(array.shape + (1,) * (other.ndim - array.ndim))


def matmul(a: jax.Array | np.ndarray, b: jax.Array | np.ndarray) -> jax.Array:
    """`a @ b` at full precision. By default, GPUs and TPUs round the factors of a product."""
    return jnp.matmul(a, b, precision=jax.lax.Precision.HIGHEST)


def masked_sums(mask: np.ndarray, arrays: tuple[ArrayT, ...]) -> tuple[jax.Array, ...]:
    """For each array, `(n,)`, sums the entries that each row of a mask, `(k, n)`, selects."""
    return tuple(matmul(mask.astype(array.dtype), array) for array in arrays)


def direction_and_length(vec: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Splits vectors along the last axis, without overflow or underflow. Zero gives zeros."""
    size = jax.lax.stop_gradient(jnp.max(jnp.abs(vec), axis=-1, keepdims=True, initial=0))
    is_zero = size == 0
    scaled = jnp.where(is_zero, 1, vec / jnp.where(is_zero, 1, size))
    length = jnp.sqrt(jnp.sum(scaled * scaled, axis=-1, keepdims=True))
    return jnp.where(is_zero, 0, scaled / length), (size * length)[..., 0]


def clamp(x: jax.Array, low: jax.Array | float, high: jax.Array | float) -> jax.Array:
    """Like `jnp.clip`, but at a limit the derivative is 1, where that of `jnp.clip` is 1/2."""
    return jnp.where(x < low, low, jnp.where(x > high, high, x))


def polynomial(coefficients: tuple[Array | float, ...], x: jax.Array) -> jax.Array:
    """Evaluates a polynomial by Horner's rule. The constant term comes first."""
    total = jnp.zeros_like(x)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def materialize(tree: T) -> T:
    """Makes XLA store some arrays, which it might compute again in each loop that reads them."""
    return jax.tree.map(lambda x: x if is_concrete(x) else jax.lax.optimization_barrier(x), tree)


def stop_gradient(tree: T) -> T:
    """Like `jax.lax.stop_gradient`, but concrete values stay concrete under `jit`."""
    return jax.tree.map(lambda x: x if is_concrete(x) else jax.lax.stop_gradient(x), tree)


@custom_jvp
def with_derivative_of(value: jax.Array, surrogate: jax.Array) -> jax.Array:
    """Returns `value`, with the derivatives of `surrogate` to every order.

    Under `jit`, the surrogate is only computed when a derivative is taken.
    """
    return value


@with_derivative_of.defjvp
def _with_derivative_of_jvp(
    primals: tuple[jax.Array, jax.Array], tangents: tuple[jax.Array, jax.Array]
) -> tuple[jax.Array, jax.Array]:
    _, surrogate_tangent = tangents
    return with_derivative_of(*primals), surrogate_tangent
