"""Passive forces: MJX's, with the derivatives that its springs lose when they are at rest."""

import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private, old_mjx
from mjxutils._src.kinematics.manifold import differentiate_pos
from mjxutils._src.math.arrays import matmul
from mjxutils._src.model.addresses import BALL, FREE
from mjxutils._src.model.element_types import is_disabled
from mjxutils._src.validation import is_concrete


def passive_forces(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Replaces `mjx.passive`."""
    return _restore_tendon_stiffness(m, _passive_with_joint_springs(m, d))


def _passive_with_joint_springs(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Runs `mjx.passive`, with our own joint springs if a ball or free joint may have one.

    At zero rotation, MJX's springs on those joints have a derivative of zero.
    """
    may_have_spring = np.isin(m.jnt_type, (BALL, FREE))
    if is_concrete(m.jnt_stiffness):
        may_have_spring &= np.asarray(m.jnt_stiffness) != 0
    if not may_have_spring.any() or is_disabled(m, "spring"):
        return old_mjx.passive(m, d)
    displacement = differentiate_pos(m, m.qpos_spring, d.qpos, 1)
    d = old_mjx.passive(m.replace(jnt_stiffness=jnp.zeros_like(m.jnt_stiffness)), d)
    return d.replace(qfrc_passive=d.qfrc_passive - m.jnt_stiffness[m.dof_jntid] * displacement)


def _restore_tendon_stiffness(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Adds a force that is zero, but has the derivative of a tendon's spring at its rest length.

    There MJX takes the spring to be in its dead band, even if the band has no width.
    """
    if is_disabled(m, "spring"):
        return d
    if is_concrete(m.tendon_stiffness) and not np.any(np.asarray(m.tendon_stiffness)):
        return d
    low, high = m.tendon_lengthspring.T
    is_at_rest = (low == d.ten_length) & (high == d.ten_length) & ~mjx_private.is_cable(m)
    force = jnp.where(is_at_rest, m.tendon_stiffness * ((low + high) / 2 - d.ten_length), 0)
    return d.replace(qfrc_passive=d.qfrc_passive + matmul(force, mjx_private.field(d, "ten_J")))
