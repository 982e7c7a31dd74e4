"""Splines through configurations."""

import functools

import jax
import jax.numpy as jnp

from mjxutils._src.kinematics.manifold import merge
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import float_type, leading
from mjxutils._src.math.quaternions import normalize_quat, quat_exp, quat_inv, quat_log, quat_mul
from mjxutils._src.math.search import rows
from mjxutils._src.math.segments import find_segments, unrounded
from mjxutils._src.math.splines import Stencil, differentiated, make_stencil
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
    """Interpolates a sequence of configurations, or its velocity or acceleration.

    Positions and hinge angles follow `linear_interpolation` or `cubic_interpolation`, with their
    rules for ends and knots; angles are not wrapped. Quaternions may have either sign, and turn the
    short way: by slerp, or with an angular velocity that is continuous, and at each knot the mean
    of the two secants'. They come out with unit length and the sign of the knot before.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        x: The times at which to evaluate, of any shape.
        xs: The knots' times, `(n,)`, increasing.
        qposes: The configurations at the knots, `(n, nq)`.
        method: `"linear"` or `"cubic"`.
        derivative: 0 for `qpos`, 1 for `qvel` or 2 for `qacc`.

    Returns:
        `(*x.shape, nq)` for `qpos`, and `(*x.shape, nv)` for its derivatives.

    Example:
        >>> qposes = jnp.stack([m.qpos0, mxu.integrate_pos(m, m.qpos0, jnp.ones(m.nv), 0.5)])
        >>> velocity = jax.jit(lambda t: mxu.interpolate_qpos(m, t, [0, 0.5], qposes, derivative=1))
        >>> bool(jnp.allclose(velocity(0.2), 1, atol=1e-5))
        True
    """
    check_model(m)
    dtype = float_type(x, xs, qposes)
    segments = find_segments(x, xs, dtype)
    table = jnp.asarray(qposes, dtype)
    check_qpos_spline(table.shape, (segments.knot_count, m.nq), method, derivative)
    at = coordinates(m)
    stencil = make_stencil(segments, method)

    plain = stencil.evaluate(table, unrounded(qposes, dtype), derivative)[..., at.plain_qpos]
    quats = [normalize_quat(rows(table, i)[..., at.quat_qpos]) for i in stencil.indices]
    orientation = functools.partial(_orientation, stencil, quats)
    if not derivative:
        return merge(at.plain_qpos, plain, at.quat_qpos, orientation(stencil.offset))

    def angular_velocity(offset: jax.Array) -> jax.Array:
        rate = differentiated(orientation, 1)(offset)
        return 2 * quat_mul(quat_inv(orientation(offset)), rate)[..., 1:]

    angular = differentiated(angular_velocity, derivative - 1)(stencil.offset)
    return merge(at.plain_dof, plain, at.quat_dof, angular)


def _orientation(stencil: Stencil, near: list[jax.Array], offset: jax.Array) -> jax.Array:
    """The scalar spline's sum of weighted steps, as a product of rotations.

    A step's rotation vector is the same in the frames of both its knots, so the pieces join with
    equal angular velocity.
    """
    middle = len(near) // 2
    start = near[middle - 1]
    end = near[middle]
    quat = start
    for i, weight in enumerate(stencil.weights(offset)):
        step = quat_log(quat_mul(quat_inv(near[i]), near[i + 1]))
        quat = quat_mul(quat, quat_exp(leading(weight, step) * step))
    before = jnp.where(leading(stencil.at_end, quat), end, start)
    has_flipped = vectors.dot(vectors.split(quat), vectors.split(before)) < 0
    return jnp.where(has_flipped[..., None], -quat, quat)
