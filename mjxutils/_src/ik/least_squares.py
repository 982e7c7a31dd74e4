"""Damped least squares on small matrices whose trailing axes, if they have any, are a batch.

Sums and pivots are written out, so that each is arithmetic on contiguous rows of the batch. XLA's
reductions and LAPACK take one matrix at a time, which is several times slower.
"""

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import leading, to_rank


def min_damping(dtype: DTypeLike) -> float:
    """The damping that keeps a singular Jacobian solvable in this precision."""
    return 1e-5 if dtype == jnp.float32 else 1e-9


def times(matrix: jax.Array, vec: jax.Array) -> jax.Array:
    """`matrix @ vec`."""
    columns = jnp.unstack(matrix, axis=1)
    return vectors.dot(columns, tuple(to_rank(x, vec.ndim) for x in jnp.unstack(vec)))


def transposed_times(matrix: jax.Array, vec: jax.Array) -> jax.Array:
    """`matrix.T @ vec`."""
    rows = jnp.unstack(matrix)
    return vectors.dot(rows, tuple(to_rank(x, vec.ndim) for x in jnp.unstack(vec)))


def solve_damped(jacobian: jax.Array, error: jax.Array, damping: jax.Array) -> jax.Array:
    """Returns `y = (J Jᵀ + damping I)⁻¹ error`, by Gauss-Jordan elimination.

    The damped least-squares step is `Jᵀ y`. The matrix is positive definite, so no row is swapped.
    """
    chex.assert_equal_shape_prefix([jacobian, error], 1)
    columns = jnp.unstack(jacobian, axis=1)
    gram = vectors.dot(tuple(x[:, None] for x in columns), tuple(x[None] for x in columns))
    identity = np.eye(len(error), dtype=error.dtype)
    matrix = gram + to_rank(damping, gram.ndim) * leading(identity, gram)
    solution = error
    for i, unit in enumerate(identity):
        # Without the barrier, XLA repeats all earlier pivots for each new one.
        matrix, solution = jax.lax.optimization_barrier((matrix, solution))
        # The pivot's column is always the first, since each column is dropped once it is cleared.
        factors = (matrix[:, 0] - leading(unit, solution)) / matrix[i, 0][None]
        matrix = matrix[:, 1:] - factors[:, None] * matrix[i, 1:][None]
        solution = solution - factors * solution[i][None]
    return solution
