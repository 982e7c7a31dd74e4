"""3 by 3 matrices in closed form, which batch far better than LAPACK's routines."""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import with_trailing_shape
from mjxutils._src.math.vectors import Vec
from mjxutils._src.validation import is_concrete
from mjxutils.types import Values


def _rows(matrix: jax.Array) -> list[Vec]:
    return [vectors.split(matrix[..., i, :]) for i in range(3)]


def determinant3(matrix: Values) -> jax.Array:
    """The determinant of `(..., 3, 3)`."""
    a, b, c = _rows(with_trailing_shape("matrix", matrix, 3, 3))
    return vectors.dot(a, vectors.cross(b, c))


def inverse3(matrix: Values) -> jax.Array:
    """The inverse of `(..., 3, 3)`. A zero determinant is refused, or if traced, gives inf or NaN.

    It is the adjugate over the determinant, which rounding may keep from zero. For a matrix that
    may be singular or nearly so, use `jnp.linalg.pinv`.
    """
    matrix = with_trailing_shape("matrix", matrix, 3, 3)
    # Rows are scaled by powers of two, which is exact, so that the determinant stays in range.
    _, exponent = jnp.frexp(jax.lax.stop_gradient(jnp.abs(matrix).max(axis=-1, keepdims=True)))
    factor = jnp.ldexp(jnp.ones((), matrix.dtype), -exponent)
    a, b, c = _rows(factor * matrix)
    columns = vectors.cross(b, c), vectors.cross(c, a), vectors.cross(a, b)
    determinant = vectors.dot(a, columns[0])
    if is_concrete(determinant) and np.any(determinant == 0):
        raise ValueError("matrix is singular")
    adjugate = jnp.stack([vectors.stack(column) for column in columns], axis=-1)
    return adjugate / determinant[..., None, None] * factor.mT
