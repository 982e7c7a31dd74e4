"""Which degrees of freedom can change the length of a tendon."""

import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.model.element_types import (
    WRAPPED_GEOMS,
    is_one_of,
    wrap_tendons,
)
from mjxutils._src.model.tree import dof_mask


def tendon_dofs(m: mjx.Model) -> np.ndarray:
    """Returns a mask, `(ntendon, nv)`, outside which `ten_J` is zero."""
    moves = dof_mask(m)
    by_entry = np.zeros((m.nwrap, m.nv), bool)
    joints = is_one_of(m.wrap_type, mujoco.mjtWrap.mjWRAP_JOINT)
    sites = is_one_of(m.wrap_type, mujoco.mjtWrap.mjWRAP_SITE)
    geoms = is_one_of(m.wrap_type, *WRAPPED_GEOMS)
    by_entry[joints] = m.wrap_objid[joints, None] == m.dof_jntid
    by_entry[sites] = moves[m.site_bodyid[m.wrap_objid[sites]]]
    by_entry[geoms] = moves[m.geom_bodyid[m.wrap_objid[geoms]]]
    return (np.arange(m.ntendon)[:, None] == wrap_tendons(m)) @ by_entry
