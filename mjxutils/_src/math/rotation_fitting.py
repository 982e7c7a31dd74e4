"""Quaternion averaging and Wahba's problem. Both are 4 by 4 symmetric eigenproblems."""

import jax
import jax.numpy as jnp

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import as_floats, matmul, with_trailing_shape
from mjxutils._src.math.eigenvector import top_eigenvector
from mjxutils._src.math.quaternions import normalize_quat
from mjxutils._src.validation import check_not_negative, check_points, check_shape
from mjxutils.types import Values

# A smaller entry of a unit vector may be a rounded zero, whose sign means nothing.
_SIGN_THRESHOLD = 1e-5


def principal_eigenvector4(matrix: Values) -> jax.Array:
    """Returns the eigenvector of the largest eigenvalue of a symmetric 4 by 4 matrix.

    Its derivatives are right even if the other three eigenvalues are equal, where those of
    `jnp.linalg.eigh` are NaN.

    Args:
        matrix: A symmetric matrix of any scale and trace, `(..., 4, 4)`.

    Returns:
        The unit eigenvector, `(..., 4)`. Its last entry above 1e-5 in magnitude is positive.

    Example:
        >>> mxu.linalg.principal_eigenvector4(np.diag([1, 5, 1, 1])).round().astype(int).tolist()
        [0, 1, 0, 0]
    """
    vector = top_eigenvector(with_trailing_shape("matrix", matrix, 4, 4))
    return _make_first_entry_positive(vector[..., ::-1])[..., ::-1]


def quat_mean(quats: Values, *, weights: Values | None = None) -> jax.Array:
    """Returns the weighted mean of some orientations.

    The mean is the rotation whose matrix is nearest to theirs in the least-squares sense. Its
    quaternion is the top eigenvector of `Σ weight q qᵀ` (Markley et al., 2007).

    Args:
        quats: Quaternions of either sign, `(n, 4)`.
        weights: Weights of zero or more, `(n,)`. By default they are equal.

    Returns:
        The unit quaternion, `(4,)`, with `w >= 0`. If all weights are zero, it is the identity.

    Example:
        >>> mean = mxu.linalg.quat_mean([[1, 0, 0, 0], [-1, 0, 0, -1]])  # yaws of 0° and 90°
        >>> round(float(jnp.degrees(mxu.rotations.heading(mean))))
        45
    """
    unit = normalize_quat(quats)
    check_points("quats", unit.shape, 4)
    return _maximizing_quat(_sum_of_outer_products(unit, unit, weights))


def solve_wahba(world: Values, body: Values, *, weights: Values | None = None) -> jax.Array:
    """Returns the rotation that best aligns pairs of vectors: the solution of Wahba's problem.

    It minimizes `Σ weight |world - rotate(body, quat)|²`, by the q-method of Davenport (1968). If
    the vectors all lie along one line, the rotation about that line is arbitrary.

    Args:
        world: The vectors in the world's axes, `(n, 3)`. They are not normalized.
        body: The same vectors in the body's axes, `(n, 3)`. They are not normalized.
        weights: Weights of zero or more, `(n,)`. By default they are equal.

    Returns:
        The body's orientation as a unit quaternion, `(4,)`, with `w >= 0`. If all weights are zero,
        it is the identity.

    Example:
        >>> quat = mxu.linalg.solve_wahba([[0, 1, 0], [0, 0, 1]], [[1, 0, 0], [0, 1, 0]])
        >>> np.array(quat).round(3).tolist()
        [0.5, 0.5, 0.5, 0.5]
    """
    world, body = as_floats(world, body)
    check_points("world", world.shape, 3)
    check_shape("body", body.shape, world.shape)
    profile = _sum_of_outer_products(body, world, weights)
    trace = jnp.trace(profile)
    skew = profile - profile.T
    axis = jnp.stack([skew[1, 2], skew[2, 0], skew[0, 1]])
    vector_block = profile + profile.T - trace * jnp.eye(3, dtype=profile.dtype)
    davenport_matrix = jnp.block([[trace, axis], [axis[:, None], vector_block]])
    return _maximizing_quat(davenport_matrix)


def _sum_of_outer_products(a: jax.Array, b: jax.Array, weights: Values | None) -> jax.Array:
    """Checks the weights, and returns `Σ weights[i] outer(a[i], b[i])`."""
    if weights is None:
        return matmul(a.T, b)
    check_not_negative(weights=weights)
    weights = jnp.asarray(weights, a.dtype)
    check_shape("weights", weights.shape, (len(a),))
    return matmul(a.T * weights[None, :], b)


def _maximizing_quat(matrix: jax.Array) -> jax.Array:
    """Returns the unit `q` that maximizes `qᵀ matrix q`, or the identity if the matrix is zero."""
    favors_identity = jnp.diag(jnp.array(vectors.IDENTITY, matrix.dtype))
    matrix = jnp.where(jnp.any(matrix), matrix, favors_identity)
    return _make_first_entry_positive(top_eigenvector(matrix))


def _make_first_entry_positive(vector: jax.Array) -> jax.Array:
    """Chooses the sign of a unit vector so that its first nonzero entry is positive."""
    first = jnp.argmax(jnp.abs(vector) > _SIGN_THRESHOLD, axis=-1, keepdims=True)
    return jnp.where(jnp.take_along_axis(vector, first, axis=-1) < 0, -vector, vector)
