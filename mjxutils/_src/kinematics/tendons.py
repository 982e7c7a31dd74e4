"""The paths of tendons: MJX's, corrected for side sites in another body than their geom."""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.model.element_types import WRAPPED_GEOMS, is_one_of
from mjxutils._src.validation import is_concrete


def tendon(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Replaces `mjx.tendon`.

    A tendon passes through a geom, not around it, if its side site is inside. `mjx.put_model`
    decides that once, from the positions of the two in their own bodies. So it can take a site in
    another body to be inside when it is far away.

    MJX's choices are static, and each combination of them costs a whole evaluation. Only one other
    is tried: that no site is inside. `audit_model` reports every wrong choice.
    """
    wraps = np.flatnonzero(is_one_of(m.wrap_type, *WRAPPED_GEOMS))[mjx_private.wraps_inside(m)]
    if not wraps.size:
        return mjx.tendon(m, d)
    geoms = m.wrap_objid[wraps]
    if is_concrete(m.wrap_prm):
        site_bodies = m.site_bodyid[np.asarray(m.wrap_prm)[wraps].astype(int)]
        if (site_bodies == m.geom_bodyid[geoms]).any():  # then that site is indeed inside
            return mjx.tendon(m, d)

    offsets = d.site_xpos[m.wrap_prm[wraps].astype(int)] - d.geom_xpos[geoms]
    any_is_inside = (jnp.sum(offsets * offsets, axis=1) < m.geom_size[geoms, 0] ** 2).any()
    through, around = mjx.tendon(m, d), mjx.tendon(mjx_private.with_wraps_outside(m), d)
    return jax.tree.map(
        lambda a, b: a if a is b else jnp.where(any_is_inside, a, b), through, around
    )
