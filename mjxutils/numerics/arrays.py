"""Small helpers on arrays: conversion, checks and precision."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils.types import Values


def as_floats(*values: Values) -> list[jax.Array]:
    """Returns arrays of one floating type. Python's numbers, and lists of them, adopt it."""
    dtype = jnp.result_type(float, *jax.tree.leaves(values))
    return [jnp.asarray(each, dtype) for each in values]


def is_known(*values: Any) -> bool:
    """Whether the values can be looked at now, rather than being traced."""
    return not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))


def with_trailing_shape(name: str, values: Values, *shape: int) -> jax.Array:
    """Returns a floating array whose last axes are `shape`, or refuses the values."""
    (array,) = as_floats(values)
    if array.shape[-len(shape) :] != shape:
        expected = ", ".join(map(str, shape))
        raise ValueError(f"{name} has shape {array.shape}, expected (..., {expected})")
    return array


def matmul(a: jax.Array | np.ndarray, b: jax.Array | np.ndarray) -> jax.Array:
    """`a @ b` at full precision, which accelerators do not give unasked."""
    return jnp.matmul(a, b, precision=jax.lax.Precision.HIGHEST)
