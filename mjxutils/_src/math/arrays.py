"""Small helpers on arrays: conversion, precision and what is differentiated."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.compat.custom_jvp import custom_jvp
from mjxutils._src.validation import check_real, is_concrete
from mjxutils.types import Values


def as_floats(*values: Values) -> list[jax.Array]:
    """Returns arrays of one floating type. Python's numbers, and lists of them, adopt it."""
    check_real("arrays", values)
    dtype = jnp.result_type(float, *jax.tree.leaves(values))
    return [jnp.asarray(each, dtype) for each in values]


def as_numbers(values: Values) -> Any:
    """Makes a list or tuple an array, and leaves all else as it is."""
    check_real("arrays", values)
    if isinstance(values, list | tuple):
        return np.asarray(values, float) if is_concrete(values) else jnp.asarray(values)
    return values


def with_trailing_shape(name: str, values: Values, *shape: int) -> jax.Array:
    """Returns a floating array whose last axes are `shape`, or refuses the values."""
    check_real(name, values)
    (array,) = as_floats(values)
    if array.shape[-len(shape) :] != shape:
        expected = ", ".join(map(str, shape))
        raise ValueError(f"{name} has shape {array.shape}, expected (..., {expected})")
    return array


def matmul(a: jax.Array | np.ndarray, b: jax.Array | np.ndarray) -> jax.Array:
    """`a @ b` at full precision, which accelerators do not give unasked."""
    return jnp.matmul(a, b, precision=jax.lax.Precision.HIGHEST)


def direction_and_length(vec: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Splits vectors along the last axis, without overflow or underflow. Zero gives zeros."""
    size = jax.lax.stop_gradient(jnp.max(jnp.abs(vec), axis=-1, keepdims=True, initial=0))
    is_zero = size == 0
    scaled = jnp.where(is_zero, 1, vec / jnp.where(is_zero, 1, size))
    length = jnp.sqrt(jnp.sum(scaled * scaled, axis=-1, keepdims=True))
    return jnp.where(is_zero, 0, scaled / length), (size * length)[..., 0]


def leading(array: Any, other: jax.Array) -> Any:
    """Adds axes, so that `array` broadcasts against the leading axes of `other`."""
    return array.reshape(array.shape + (1,) * (other.ndim - array.ndim))


def polynomial(coefficients: tuple[float, ...], x: jax.Array) -> jax.Array:
    """From the constant term up."""
    total = jnp.zeros_like(x)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def stop_gradient(tree: Any) -> Any:
    """`stop_gradient`, which leaves known values known."""
    return jax.tree.map(lambda x: x if is_concrete(x) else jax.lax.stop_gradient(x), tree)


@custom_jvp
def with_derivative_of(value: jax.Array, twin: jax.Array) -> jax.Array:
    """`value`, with the derivatives of every order of `twin`, which is computed only for them."""
    return value


@with_derivative_of.defjvp
def _with_derivative_of_jvp(primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    return with_derivative_of(*primals), tangents[1]
