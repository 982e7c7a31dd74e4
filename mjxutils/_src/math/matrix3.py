"""Determinants and inverses of 3 by 3 matrices in closed form, which batches better than LAPACK."""

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import with_trailing_shape
from mjxutils._src.math.vectors import Vec
from mjxutils._src.validation import is_concrete
from mjxutils.types import Values


def determinant3(matrix: Values) -> jax.Array:
    """Returns the determinant of a 3 by 3 matrix, as the triple product of its rows.

    Args:
        matrix: The matrix, `(..., 3, 3)`.

    Returns:
        The determinant, `(...)`.

    Example:
        >>> float(mxu.linalg.determinant3(np.diag([1, 2, 3])))
        6.0
    """
    a, b, c = _rows(with_trailing_shape("matrix", matrix, 3, 3))
    return vectors.dot(a, vectors.cross(b, c))


def inverse3(matrix: Values) -> jax.Array:
    """Returns the inverse of a 3 by 3 matrix, as its adjugate divided by its determinant.

    Rounding may give a singular matrix a determinant that is not quite zero. For a matrix that may
    be singular or nearly so, use `jnp.linalg.pinv`.

    Args:
        matrix: The matrix, `(..., 3, 3)`.

    Returns:
        The inverse, `(..., 3, 3)`. It holds inf or NaN if a traced matrix has a zero determinant.

    Raises:
        ValueError: If a concrete matrix has a zero determinant.

    Example:
        >>> diagonal = mxu.linalg.inverse3(np.diag([1, 2, 4])).diagonal()
        >>> np.array(diagonal).round(3).tolist()
        [1.0, 0.5, 0.25]
    """
    matrix = with_trailing_shape("matrix", matrix, 3, 3)
    # Scale the rows by powers of two, which is exact, so that the determinant stays in range.
    largest_in_row = jnp.abs(matrix).max(axis=-1, keepdims=True)
    _, exponent = jnp.frexp(jax.lax.stop_gradient(largest_in_row))
    row_scale = jnp.ldexp(jnp.ones((), matrix.dtype), -exponent)
    a, b, c = _rows(row_scale * matrix)
    columns = [vectors.cross(b, c), vectors.cross(c, a), vectors.cross(a, b)]
    determinant = vectors.dot(a, columns[0])
    if is_concrete(determinant) and np.any(determinant == 0):
        raise ValueError("matrix is singular")
    adjugate = jnp.stack([vectors.stack(column) for column in columns], axis=-1)
    return adjugate / determinant[..., None, None] * row_scale.mT


def _rows(matrix: jax.Array) -> list[Vec]:
    return [vectors.split(matrix[..., i, :]) for i in range(3)]
