"""Splines through configurations."""

import functools

import jax
import jax.numpy as jnp

from mjxutils._src.kinematics.manifold import merge
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import as_floats, leading
from mjxutils._src.math.knots import check_given_knots, rows
from mjxutils._src.math.quaternions import normalize_quat, quat_exp, quat_inv, quat_log, quat_mul
from mjxutils._src.math.splines import Stencil, differentiated, locate
from mjxutils._src.model.addresses import coordinates
from mjxutils._src.validation import check_model, check_qpos_spline
from mjxutils.types import Model, Spline, Values


def interpolate_qpos(
    m: Model,
    x: Values,
    xs: Values,
    qposes: Values,
    *,
    method: Spline = "linear",
    derivative: int = 0,
) -> jax.Array:
    """Resamples the motion `qposes`, `(n, nq)` at times `xs`, at times `x` of any shape.

    Positions and hinge angles follow `linear_interpolation` or `cubic_interpolation`, with their
    rules for ends and knots; angles are not wrapped. Quaternions may have either sign, and turn the
    short way: by slerp, or with an angular velocity that is continuous, and at each knot the mean
    of the two secants'. They come out with unit length and the sign of the knot before.

    The result is `(..., nq)`. `derivative=1` gives `qvel` and 2 gives `qacc`, each `(..., nv)`.

    >>> qposes = jnp.stack([m.qpos0, mxu.integrate_pos(m, m.qpos0, jnp.ones(m.nv), 0.5)])
    >>> qvel = mxu.interpolate_qpos(m, 0.2, [0, 0.5], qposes, derivative=1)
    >>> bool(jnp.allclose(qvel, 1, atol=1e-5))
    True
    """
    check_model(m)
    queries, knots, table = as_floats(x, xs, qposes)
    check_given_knots("xs", xs, knots)
    check_qpos_spline(table.shape, (len(knots), m.nq), method, derivative)
    at, stencil = coordinates(m), locate(queries, knots, method)
    near = [rows(table, i) for i in stencil.indices]

    weights = differentiated(stencil.weights, derivative)(queries)
    plain = stencil.blend(near, weights, derivative == 0)[..., at.plain_qpos]
    quats = [normalize_quat(row[..., at.quat_qpos]) for row in near]
    orientation = functools.partial(_orientation, stencil, quats)
    if not derivative:
        return merge(at.plain_qpos, plain, at.quat_qpos, orientation(queries))

    def angular_velocity(x: jax.Array) -> jax.Array:
        return 2 * quat_mul(quat_inv(orientation(x)), differentiated(orientation, 1)(x))[..., 1:]

    turning = differentiated(angular_velocity, derivative - 1)(queries)
    return merge(at.plain_dof, plain, at.quat_dof, turning)


def _orientation(stencil: Stencil, near: list[jax.Array], x: jax.Array) -> jax.Array:
    """The scalar spline's sum of weighted steps, as a product of turns.

    A step's rotation vector is the same in the frames of both its knots, so the pieces join with
    equal angular velocity.
    """
    start, end = near[len(near) // 2 - 1 :][:2]
    quat = start
    for i, weight in enumerate(stencil.weights(x)):
        step = quat_log(quat_mul(quat_inv(near[i]), near[i + 1]))
        quat = quat_mul(quat, quat_exp(leading(weight, step) * step))
    before = jnp.where(leading(stencil.at_end, quat), end, start)
    return jnp.where(
        vectors.dot(vectors.split(quat), vectors.split(before))[..., None] < 0, -quat, quat
    )
