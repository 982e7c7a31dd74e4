"""MJX's springs and actuators, with the derivatives that they lose at rest and at a limit."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.kinematics.manifold import differentiate_pos
from mjxutils._src.math.arrays import matmul, with_derivative_of
from mjxutils._src.math.quaternions import quat_inv, quat_log, quat_mul
from mjxutils._src.model.addresses import BALL, FREE
from mjxutils._src.model.element_types import JOINT_TRANSMISSIONS, SITE_TRANSMISSION, is_disabled
from mjxutils._src.validation import is_concrete


def passive(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """`mjx.passive`, with our own springs on the joints if one of them may turn freely."""
    may_spring = np.isin(m.jnt_type, (BALL, FREE))
    if is_concrete(m.jnt_stiffness):
        may_spring &= np.asarray(m.jnt_stiffness) != 0
    if not may_spring.any() or is_disabled(m, "spring"):
        return mjx.passive(m, d)
    stretch = differentiate_pos(m, m.qpos_spring, d.qpos, 1)
    forces = mjx.passive(m.replace(jnt_stiffness=jnp.zeros_like(m.jnt_stiffness)), d)
    return forces.replace(qfrc_passive=forces.qfrc_passive - m.jnt_stiffness[m.dof_jntid] * stretch)


def tendon_springs(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """At its rest length, MJX takes a spring to be in a dead band, even one of no width."""
    if is_disabled(m, "spring") or (
        is_concrete(m.tendon_stiffness) and not np.any(np.asarray(m.tendon_stiffness))
    ):
        return d
    low, high = m.tendon_lengthspring.T
    is_at_rest = (low == d.ten_length) & (high == d.ten_length) & ~mjx_private.is_cable(m)
    zero = jnp.where(is_at_rest, m.tendon_stiffness * ((low + high) / 2 - d.ten_length), 0)
    return d.replace(qfrc_passive=d.qfrc_passive + matmul(zero, mjx_private.field(d, "ten_J")))


def transmission(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """`mjx.transmission`, with the lengths of actuators on ball joints and between sites."""
    d = mjx.transmission(m, d)
    target, reference = m.actuator_trnid.T
    on_joint = np.isin(m.actuator_trntype, JOINT_TRANSMISSIONS)
    on_ball = np.flatnonzero(on_joint & np.isin(target, np.flatnonzero(m.jnt_type == BALL)))
    on_sites = np.flatnonzero((m.actuator_trntype == SITE_TRANSMISSION) & (reference >= 0))

    def mend(lengths: jax.Array, ids: np.ndarray, travel: jax.Array) -> jax.Array:
        twin = jnp.sum(m.actuator_gear[ids, : travel.shape[1]] * travel, axis=1)
        return lengths.at[ids].set(with_derivative_of(lengths[ids], twin))

    lengths = d.actuator_length
    if on_ball.size:
        # A rotation leaves its own axis alone, so the gear's frame makes no difference.
        quats = d.qpos[m.jnt_qposadr[target[on_ball], None] + np.arange(4)]
        lengths = mend(lengths, on_ball, quat_log(quats))
    if on_sites.size:
        site, base = target[on_sites], reference[on_sites]
        quats = quat_mul(d.xquat[m.site_bodyid], m.site_quat)
        offset = matmul((d.site_xpos[site] - d.site_xpos[base])[:, None], d.site_xmat[base])[:, 0]
        turn = quat_log(quat_mul(quat_inv(quats[base]), quats[site]))
        lengths = mend(lengths, on_sites, jnp.hstack([offset, turn]))
    return d.replace(actuator_length=lengths)


def actuation(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """`mjx.fwd_actuation`. At a limit it has the slope from inside, not half of it."""
    m = m.replace(
        **{x: _just_wider(getattr(m, x)) for x in ("actuator_forcerange", "jnt_actfrcrange")}
    )
    if is_disabled(m, "clampctrl") or not m.actuator_ctrllimited.any():
        return mjx.fwd_actuation(m, d)
    low, high = control_limits(m)
    ctrl = jnp.where(d.ctrl < low, low, jnp.where(d.ctrl > high, high, d.ctrl))
    unclamped = mjx_private.with_flag_disabled(m, mjx.DisableBit.CLAMPCTRL)
    return mjx.fwd_actuation(unclamped, d.replace(ctrl=ctrl)).replace(ctrl=d.ctrl)


def _just_wider(ranges: Any) -> Any:
    """By one rounding, which breaks a tie."""
    precision = jnp.finfo(ranges.dtype)
    size = abs(np.asarray(ranges) if is_concrete(ranges) else ranges)
    return ranges + np.array([-1, 1], ranges.dtype) * (precision.eps * size + precision.tiny)


def control_limits(m: mjx.Model) -> jax.Array:
    """`(2, nu)`, infinite where a control is not clamped."""
    is_clamped = m.actuator_ctrllimited.astype(bool) & (not is_disabled(m, "clampctrl"))
    return jnp.where(is_clamped, m.actuator_ctrlrange.T, np.array([[-1], [1]]) * np.inf)
