"""Actuators: MJX's, with the derivatives that they lose at zero rotation and at their limits."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import engine, mjx_private, model_fields, old_mjx
from mjxutils._src.math.arrays import clamp, matmul, with_derivative_of
from mjxutils._src.math.quaternions import quat_inv, quat_log, quat_mul
from mjxutils._src.model.addresses import BALL
from mjxutils._src.model.element_types import (
    JOINT_TRANSMISSIONS,
    SITE_TRANSMISSION,
    TENDON_TRANSMISSION,
    is_disabled,
    is_one_of,
)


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
    """Replaces `mjx.fwd_actuation`, whose gains, biases and activation dynamics it uses.

    The limits are applied here. A control or a force that is exactly at its limit has the
    derivative from inside its range, where MJX gives half of that.
    """
    if not m.nu or is_disabled(m, "actuation"):
        return mjx.fwd_actuation(m, d).replace(actuator_force=jnp.zeros_like(d.actuator_force))

    old_mjx.check_rotary_servos(m)
    ctrl = d.ctrl
    if not is_disabled(m, "clampctrl"):
        ctrl = _limit(ctrl, m.actuator_ctrllimited, m.actuator_ctrlrange)
    without_limits = mjx_private.with_flag_disabled(m, mjx.DisableBit.CLAMPCTRL).replace(
        tendon_actfrclimited=np.zeros_like(m.tendon_actfrclimited),
        actuator_forcelimited=np.zeros_like(m.actuator_forcelimited),
    )
    unlimited = mjx.fwd_actuation(without_limits, d.replace(ctrl=ctrl))

    force = _limit_tendon_totals(m, unlimited.actuator_force)
    force = _limit(force, m.actuator_forcelimited, m.actuator_forcerange)
    qfrc = matmul(force, mjx_private.field(d, "actuator_moment"))
    if model_fields.has_gravcomp(m):
        qfrc += jnp.where(m.jnt_actgravcomp[m.dof_jntid].astype(bool), d.qfrc_gravcomp, 0)
    qfrc = _limit(qfrc, m.jnt_actfrclimited[m.dof_jntid], m.jnt_actfrcrange[m.dof_jntid])
    return d.replace(act_dot=unlimited.act_dot, actuator_force=force, qfrc_actuator=qfrc)


def next_activation(m: mjx.Model, d: mjx.Data, act_dot: jax.Array) -> jax.Array:
    """Returns `act` one timestep later. At a limit it has the derivative from inside its range."""
    if not m.na or is_disabled(m, "actuation"):
        return d.act
    ids = np.repeat(np.arange(m.nu), m.actuator_actnum)
    dyntype = m.actuator_dyntype[ids]

    duration = m.opt.timestep
    is_exact = is_one_of(dyntype, mujoco.mjtDyn.mjDYN_FILTEREXACT)
    if is_exact.any():
        tau = jnp.where(is_exact, jnp.maximum(m.actuator_dynprm[ids, 0], mujoco.mjMINVAL), 1)
        duration = jnp.where(is_exact, -tau * jnp.expm1(-duration / tau), duration)
    act = _limit(d.act + duration * act_dot, m.actuator_actlimited[ids], m.actuator_actrange[ids])
    return mjx_private.nearest_setpoints(m, d, ids, act)


def control_limits(m: mjx.Model) -> jax.Array:
    """Returns the lower and upper limits of `ctrl`, `(2, nu)`, infinite where it is not clamped."""
    is_clamped = m.actuator_ctrllimited.astype(bool) & (not is_disabled(m, "clampctrl"))
    return jnp.where(is_clamped, m.actuator_ctrlrange.T, np.array([[-np.inf], [np.inf]]))


def _site_displacements(
    m: mjx.Model, d: mjx.Data, sites: np.ndarray, references: np.ndarray
) -> jax.Array:
    """Returns each site's position and rotation vector in its reference site's frame, `(n, 6)`."""
    factors = (d.xquat[m.site_bodyid], m.site_quat)
    quats = quat_mul(*(factors if engine.TURNS_SITES_IN_THEIR_BODY else factors[::-1]))
    in_world = d.site_xpos[sites] - d.site_xpos[references]
    translation = matmul(in_world[:, None], d.site_xmat[references])[:, 0]
    rotation = quat_log(quat_mul(quat_inv(quats[references]), quats[sites]))
    return jnp.hstack([translation, rotation])


def _limit(values: jax.Array, is_limited: np.ndarray, ranges: jax.Array) -> jax.Array:
    """Clamps the values that are limited to their `(n, 2)` ranges."""
    if not is_limited.any():
        return values
    return jnp.where(is_limited.astype(bool), clamp(values, ranges[:, 0], ranges[:, 1]), values)


def _limit_tendon_totals(m: mjx.Model, force: jax.Array) -> jax.Array:
    """Scales the forces on each tendon alike, so that their sum is in its `actuatorfrcrange`."""
    tendons = m.actuator_trnid[:, 0]
    is_limited = np.isin(tendons, np.flatnonzero(m.tendon_actfrclimited))
    ids = np.flatnonzero(is_limited & (m.actuator_trntype == TENDON_TRANSMISSION))
    if not ids.size:
        return force
    shares_tendon = tendons[ids, None] == tendons[None, ids]
    total = jnp.where(shares_tendon, force[None, ids], 0).sum(axis=1)
    low, high = m.tendon_actfrcrange[tendons[ids]].T
    # A total within the range may be zero, so it must stay out of the division.
    is_beyond = (total < low) | (total > high)
    scale = jnp.where(is_beyond, clamp(total, low, high) / jnp.where(is_beyond, total, 1), 1)
    return force.at[ids].set(scale * force[ids])
