"""Which tendons and actuators couple different branches of the kinematic tree.

The C engine's mass matrix has no entry between degrees of freedom on different branches. So its
implicit integrators treat the whole force of such a tendon or actuator explicitly.
"""

import mujoco
import numpy as np

from mjxutils._src.model.addresses import FREE
from mjxutils._src.model.element_types import (
    JOINT_TRANSMISSIONS,
    SITE_TRANSMISSION,
    TENDON_TRANSMISSION,
    is_one_of,
)
from mjxutils._src.model.tree import dof_mask
from mjxutils.types import Model


def spans_branches(m: Model, dofs: np.ndarray) -> np.ndarray:
    """For each row of an `(n, nv)` mask, whether it has two dofs on different branches."""
    is_ancestor = dof_mask(m)[m.dof_bodyid]
    is_unrelated = ~(is_ancestor | is_ancestor.T)
    return ((dofs @ is_unrelated) & dofs).any(axis=1)


def actuators_across_branches(m: Model, tendon_spans: np.ndarray) -> np.ndarray:
    """For each actuator, whether its tendon, or the path to its refsite, spans branches."""
    target, refsite = m.actuator_trnid.T
    is_on_tendon = m.actuator_trntype == TENDON_TRANSMISSION
    spans = is_on_tendon & np.isin(target, np.flatnonzero(tendon_spans))
    has_refsite = (m.actuator_trntype == SITE_TRANSMISSION) & (refsite >= 0)
    moves = dof_mask(m)[m.site_bodyid[m.actuator_trnid[has_refsite]]]
    spans[has_refsite] = spans_branches(m, moves[:, 0] ^ moves[:, 1])
    return spans


def coupled_free_dofs(m: Model, tendon_dofs: np.ndarray) -> np.ndarray:
    """Returns the dofs, `(n, 6)`, of the free bodies whose damping may not fit in `M`.

    `M` has only a diagonal for what MuJoCo calls a simple body. A tendon, or an actuator with a
    velocity gain, can couple its dofs all the same.
    """
    is_affine = is_one_of(m.actuator_gaintype, mujoco.mjtGain.mjGAIN_AFFINE)
    is_affine |= is_one_of(m.actuator_biastype, mujoco.mjtBias.mjBIAS_AFFINE)
    joints = m.actuator_trnid[is_affine & np.isin(m.actuator_trntype, JOINT_TRANSMISSIONS), 0]
    sites = m.actuator_trnid[is_affine & (m.actuator_trntype == SITE_TRANSMISSION)]
    pulled = m.dof_bodyid[tendon_dofs.any(axis=0)]
    bodies = np.concatenate([m.jnt_bodyid[joints], m.site_bodyid[sites[sites >= 0]], pulled])
    first_dofs = m.jnt_dofadr[(m.jnt_type == FREE) & np.isin(m.jnt_bodyid, bodies)]
    return first_dofs[m.dof_simplenum[first_dofs] > 0, None] + np.arange(6)
