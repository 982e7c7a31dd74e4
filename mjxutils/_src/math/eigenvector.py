"""The top eigenvector of a symmetric matrix, differentiable even if other eigenvalues repeat."""

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import direction_and_length, matmul, to_rank


def top_eigenvector(matrix: jax.Array) -> jax.Array:
    """Returns the unit eigenvector of the largest eigenvalue of `(..., n, n)`, of either sign.

    The derivative of `jnp.linalg.eigh` is NaN if any two eigenvalues are equal. This function's is
    right unless the two largest are equal, and then it is still finite.
    """
    symmetric = matrix + matrix.mT
    entries = symmetric.reshape(*matrix.shape[:-2], matrix.shape[-1] ** 2)
    normalized, _ = direction_and_length(entries)
    return _top_eigenvector(normalized.reshape(matrix.shape))


@jax.custom_jvp
def _top_eigenvector(matrix: jax.Array) -> jax.Array:
    """Does the work of `top_eigenvector` for a symmetric matrix whose Frobenius norm is one."""
    return jnp.linalg.eigh(matrix, symmetrize_input=False).eigenvectors[..., -1]


@_top_eigenvector.defjvp
def _top_eigenvector_jvp(
    primals: tuple[jax.Array], tangents: tuple[jax.Array]
) -> tuple[jax.Array, jax.Array]:
    """Solves `(λ I - A) dv = (I - v vᵀ) dA v` for the `dv` orthogonal to `v` (Magnus, 1985)."""
    (matrix,) = primals
    (d_matrix,) = tangents
    vector = _top_eigenvector(matrix)[..., None]
    eigenvalue = matmul(vector.mT, matmul(matrix, vector))
    identity = to_rank(jnp.eye(matrix.shape[-1], dtype=matrix.dtype), matrix.ndim)
    projector = vector * vector.mT
    # A shift a little larger than the eigenvalue's rounding error keeps a tie from being singular.
    shifted_eigenvalue = eigenvalue + 8 * jnp.finfo(matrix.dtype).eps
    # Adding the projector removes the null space along `v`, and leaves the solution as it is.
    system = shifted_eigenvalue * identity - matrix + projector
    right_side = matmul(identity - projector, matmul(d_matrix, vector))
    return vector[..., 0], jnp.linalg.solve(system, right_side)[..., 0]
