"""The rotation that best fits several others, or pairs of vectors: a 4 by 4 eigenproblem."""

import jax
import jax.numpy as jnp

from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import as_floats, matmul, with_trailing_shape
from mjxutils._src.math.eigenvector import top_eigenvector
from mjxutils._src.math.quaternions import normalize_quat
from mjxutils._src.validation import check_not_negative, check_points, check_real, check_shape
from mjxutils.types import Values

# An entry below this may be a rounded zero, whose sign means nothing.
_HAS_A_SIGN = 1e-5


def principal_eigenvector4(matrix: Values) -> jax.Array:
    """The unit eigenvector of the largest eigenvalue of a symmetric `(..., 4, 4)` matrix.

    Its last entry that is not zero, to within 1e-5, is positive. Any scale and trace will do, and
    derivatives are right even if the other three eigenvalues are equal.
    """
    vector = top_eigenvector(with_trailing_shape("matrix", matrix, 4, 4))
    return _first_positive(vector[..., ::-1])[..., ::-1]


def _first_positive(vector: jax.Array) -> jax.Array:
    first = jnp.argmax(jnp.abs(vector) > _HAS_A_SIGN, axis=-1, keepdims=True)
    return jnp.where(jnp.take_along_axis(vector, first, axis=-1) < 0, -vector, vector)


def _best_quat(matrix: jax.Array) -> jax.Array:
    """The unit `q` that maximises `qᵀ matrix q`; the identity if there is nothing to fit."""
    identity = jnp.array(vectors.IDENTITY, matrix.dtype)
    return _first_positive(top_eigenvector(jnp.where(jnp.any(matrix), matrix, jnp.diag(identity))))


def _weighted_outer(a: jax.Array, b: jax.Array, weights: Values | None) -> jax.Array:
    if weights is None:
        return matmul(a.T, b)
    check_not_negative(weights=weights)
    check_real("weights", weights)
    each = jnp.asarray(weights, a.dtype)
    check_shape("weights", each.shape, (len(a),))
    return matmul(a.T * each, b)


def quat_mean(quats: Values, *, weights: Values | None = None) -> jax.Array:
    """The mean of `(n, 4)` quaternions of either sign, with `w >= 0`.

    It is the rotation whose matrix is nearest to theirs in the least squares.

    >>> mxu.linalg.quat_mean([[1, 0, 0, 0], [-1, 0, 0, 0]]).tolist()
    [1.0, 0.0, 0.0, 0.0]
    """
    unit = normalize_quat(quats)
    check_points("quats", unit.shape, 4)
    return _best_quat(_weighted_outer(unit, unit, weights))


def solve_wahba(world: Values, body: Values, *, weights: Values | None = None) -> jax.Array:
    """The quaternion, with `w >= 0`, that minimises `Σ weight |world - rotate(body, quat)|²`.

    `world` and `body` are `(n, 3)`, and are not normalised. If they all lie along one line, the
    turn about that line is arbitrary. If all weights are zero, the result is the identity.
    """
    world, body = as_floats(world, body)
    check_points("world", world.shape, 3)
    check_shape("body", body.shape, world.shape)
    profile = _weighted_outer(body, world, weights)
    trace, skew = jnp.trace(profile), profile - profile.T
    axis = jnp.stack([skew[1, 2], skew[2, 0], skew[0, 1]])
    corner = profile + profile.T - trace * jnp.eye(3, dtype=profile.dtype)
    return _best_quat(jnp.block([[trace, axis], [axis[:, None], corner]]))
