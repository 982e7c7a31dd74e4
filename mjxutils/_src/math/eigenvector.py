"""One eigenvector of a symmetric matrix, differentiable whatever the other eigenvalues do."""

from typing import Any

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import direction_and_length, matmul


def top_eigenvector(matrix: jax.Array) -> jax.Array:
    """The unit eigenvector of the largest eigenvalue, of either sign.

    The derivative of `jnp.linalg.eigh` is NaN if any two eigenvalues are equal. This one is right
    unless the two largest are, and then it is finite.
    """
    flat = (matrix + matrix.mT).reshape(*matrix.shape[:-2], matrix.shape[-1] ** 2)
    return _of_unit_matrix(direction_and_length(flat)[0].reshape(matrix.shape))


@jax.custom_jvp
def _of_unit_matrix(matrix: jax.Array) -> jax.Array:
    return jnp.linalg.eigh(matrix, symmetrize_input=False).eigenvectors[..., -1]


@_of_unit_matrix.defjvp
def _of_unit_matrix_jvp(primals: Any, tangents: Any) -> tuple[jax.Array, jax.Array]:
    """Solves `(λ - A) dv = (1 - v vᵀ) dA v` for the `dv` that is orthogonal to `v`."""
    (matrix,), (change,) = primals, tangents
    vector = _of_unit_matrix(matrix)[..., None]
    value = matmul(vector.mT, matmul(matrix, vector))
    identity, along = jnp.eye(matrix.shape[-1], dtype=matrix.dtype), vector * vector.mT
    # A little more than the eigenvalue's own rounding, which keeps a tie from being singular.
    gaps = (value + 8 * jnp.finfo(matrix.dtype).eps) * identity - matrix + along
    push = matmul(identity - along, matmul(change, vector))
    return vector[..., 0], jnp.linalg.solve(gaps, push)[..., 0]
