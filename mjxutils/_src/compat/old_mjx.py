"""Where an older MJX differs from the C engine of its own version, and a newer one does not."""

import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import versions
from mjxutils._src.compat.versions import MUJOCO
from mjxutils._src.validation import is_concrete


def passive(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Does what `mjx.passive` does. Before 4.1, disabling springs or dampers disabled both."""
    spring, damper = mjx.DisableBit.SPRING, mjx.DisableBit.DAMPER
    disabled = m.opt.disableflags & (spring | damper)
    if MUJOCO >= (4, 1) or disabled not in (spring, damper):
        return mjx.passive(m, d)
    fields = {
        spring: ("jnt_stiffness", "tendon_stiffness"),
        damper: ("dof_damping", "tendon_damping"),
    }
    zeros = {field: jnp.zeros_like(getattr(m, field)) for field in fields[disabled]}
    enabled = m.tree_replace({"opt.disableflags": m.opt.disableflags ^ disabled, **zeros})
    return mjx.passive(enabled, d)


def tendon_bias(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Does what `mjx.tendon_bias` does. Before 3.14, it let a free joint's translations rotate."""
    if MUJOCO >= (3, 14):
        return mjx.tendon_bias(m, d)
    # It reads only the type of each dof's joint, so those three dofs are presented as slides.
    dofs = np.arange(m.nv)
    types = m.jnt_type[m.dof_jntid]
    is_translation = (types == mjx.JointType.FREE) & (dofs < m.jnt_dofadr[m.dof_jntid] + 3)
    types = np.where(is_translation, int(mjx.JointType.SLIDE), types)
    return mjx.tendon_bias(m.replace(jnt_type=types, jnt_dofadr=dofs, dof_jntid=dofs), d)


def check_rotary_servos(m: mjx.Model) -> None:
    """Raises where C takes a servo's setpoint the short way around, and MJX does not yet."""
    if not (3, 11) <= MUJOCO < (3, 14):
        return
    target, refsite = m.actuator_trnid.T
    is_on_joint = np.isin(m.actuator_trntype, (mjx.TrnType.JOINT, mjx.TrnType.JOINTINPARENT))
    is_on_ball = is_on_joint & np.isin(target, np.flatnonzero(m.jnt_type == mjx.JointType.BALL))
    turns_site = (m.actuator_trntype == mjx.TrnType.SITE) & (refsite >= 0)
    if is_concrete(m.actuator_gear):
        turns_site &= ~np.asarray(m.actuator_gear)[:, :3].any(axis=1)
    if ((is_on_ball | turns_site) & (m.actuator_biastype == mjx.BiasType.AFFINE)).any():
        versions.require("stepping a servo on a ball joint or a site's rotation")
