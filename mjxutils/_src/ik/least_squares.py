"""Damped least squares on small matrices whose trailing axes, if they have any, are a batch.

Sums and pivots are written out, so that each is arithmetic on contiguous rows of the batch. XLA's
reductions and LAPACK take one matrix at a time, which is several times slower.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import leading


def times(matrix: jax.Array, vec: jax.Array) -> jax.Array:
    return vectors.dot(jnp.unstack(matrix, axis=1), jnp.unstack(vec))


def transposed_times(matrix: jax.Array, vec: jax.Array) -> jax.Array:
    return vectors.dot(jnp.unstack(matrix), jnp.unstack(vec))


def multipliers(jacobian: jax.Array, error: jax.Array, damping: Any) -> jax.Array:
    """`(J Jᵀ + damping I)⁻¹ error`, by Gauss-Jordan elimination."""
    columns, identity = jnp.unstack(jacobian, axis=1), np.eye(len(error), dtype=error.dtype)
    gram = vectors.dot(tuple(x[:, None] for x in columns), columns)
    table = gram + damping * leading(identity, gram)
    for i, unit in enumerate(identity):
        table, error = jax.lax.optimization_barrier((table, error))  # or XLA redoes every pivot
        factors = (table[:, 0] - leading(unit, error)) / table[i, 0]
        table, error = table[:, 1:] - factors[:, None] * table[i, 1:], error - factors * error[i]
    return error
