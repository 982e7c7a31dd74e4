"""Actuators: MJX's, with the derivatives that they lose at zero rotation and at their limits."""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.math.arrays import matmul, with_derivative_of
from mjxutils._src.math.quaternions import quat_inv, quat_log, quat_mul
from mjxutils._src.model.addresses import BALL
from mjxutils._src.model.element_types import JOINT_TRANSMISSIONS, SITE_TRANSMISSION, is_disabled
from mjxutils._src.validation import is_concrete


def transmission(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Replaces `mjx.transmission`.

    The length of an actuator on a ball joint, or between two sites, depends on a rotation vector.
    At zero rotation MJX gives that a derivative of zero, so those lengths get ours.
    """
    d = mjx.transmission(m, d)
    target, reference = m.actuator_trnid.T
    on_joint = np.isin(m.actuator_trntype, JOINT_TRANSMISSIONS)
    on_ball = np.flatnonzero(on_joint & np.isin(target, np.flatnonzero(m.jnt_type == BALL)))
    between_sites = np.flatnonzero((m.actuator_trntype == SITE_TRANSMISSION) & (reference >= 0))

    def fix_derivatives(lengths: jax.Array, ids: np.ndarray, displacement: jax.Array) -> jax.Array:
        gear = m.actuator_gear[ids, : displacement.shape[1]]
        surrogate = jnp.sum(gear * displacement, axis=1)
        return lengths.at[ids].set(with_derivative_of(lengths[ids], surrogate))

    lengths = d.actuator_length
    if on_ball.size:
        # A rotation leaves its own axis unchanged, so it does not matter if the gear is given in
        # the frame of the child or of the parent.
        quats = d.qpos[m.jnt_qposadr[target[on_ball], None] + np.arange(4)]
        lengths = fix_derivatives(lengths, on_ball, quat_log(quats))
    if between_sites.size:
        displacement = _site_displacements(m, d, target[between_sites], reference[between_sites])
        lengths = fix_derivatives(lengths, between_sites, displacement)
    return d.replace(actuator_length=lengths)


def actuator_forces(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Replaces `mjx.fwd_actuation`.

    A control or a force that is exactly at its limit has the derivative from inside its range.
    MJX gives half of that.
    """
    m = m.replace(
        actuator_forcerange=_widen_by_rounding(m.actuator_forcerange),
        jnt_actfrcrange=_widen_by_rounding(m.jnt_actfrcrange),
    )
    if is_disabled(m, "clampctrl") or not m.actuator_ctrllimited.any():
        return mjx.fwd_actuation(m, d)
    low, high = control_limits(m)
    clamped = jnp.where(d.ctrl < low, low, jnp.where(d.ctrl > high, high, d.ctrl))
    without_clamping = mjx_private.with_flag_disabled(m, mjx.DisableBit.CLAMPCTRL)
    return mjx.fwd_actuation(without_clamping, d.replace(ctrl=clamped)).replace(ctrl=d.ctrl)


def control_limits(m: mjx.Model) -> jax.Array:
    """Returns the lower and upper limits of `ctrl`, `(2, nu)`, infinite where it is not clamped."""
    is_clamped = m.actuator_ctrllimited.astype(bool) & (not is_disabled(m, "clampctrl"))
    return jnp.where(is_clamped, m.actuator_ctrlrange.T, np.array([[-np.inf], [np.inf]]))


def _site_displacements(
    m: mjx.Model, d: mjx.Data, sites: np.ndarray, references: np.ndarray
) -> jax.Array:
    """Returns each site's position and rotation vector in its reference site's frame, `(n, 6)`."""
    quats = quat_mul(d.xquat[m.site_bodyid], m.site_quat)
    in_world = d.site_xpos[sites] - d.site_xpos[references]
    translation = matmul(in_world[:, None], d.site_xmat[references])[:, 0]
    rotation = quat_log(quat_mul(quat_inv(quats[references]), quats[sites]))
    return jnp.hstack([translation, rotation])


def _widen_by_rounding(ranges: jax.Array) -> jax.Array:
    """Widens `(n, 2)` ranges by one rounding error, so that a value at a limit is inside."""
    precision = jnp.finfo(ranges.dtype)
    size = np.abs(np.asarray(ranges)) if is_concrete(ranges) else jnp.abs(ranges)
    outward = np.array([[-1, 1]], ranges.dtype)
    return ranges + outward * (precision.eps * size + precision.tiny)


def next_activation(m, d, act_dot):
    from mujoco.mjx._src import forward
    return forward._next_activation(m, d, act_dot)
