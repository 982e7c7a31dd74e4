"""The rows of dry friction in joints and tendons."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.math.arrays import matmul
from mjxutils._src.step.constraints.impedance import soft_rows
from mjxutils._src.step.constraints.jacobians import Jacobian, diagonal_jacobian, sparse_jacobian
from mjxutils._src.step.constraints.patterns import tendon_dofs
from mjxutils._src.step.constraints.rows import (
    DryFriction,
    Rows,
)


def friction_rows(m: mjx.Model, d: mjx.Data) -> list[Rows]:
    """Returns the blocks of degrees of freedom, of tendons, and of capstans."""

    def rows(
        jacobian: Jacobian,
        loss: jax.Array,
        invweight: jax.Array,
        solref: jax.Array,
        solimp: jax.Array,
    ) -> Rows:
        return soft_rows(
            m,
            d.qvel,
            jacobian,
            DryFriction(loss),
            pos=jnp.zeros_like(loss)[:, None],
            invweight=invweight[:, None],
            solref=solref[:, None],
            solimp=solimp,
        )

    blocks = []
    dofs = np.flatnonzero(mjx_private.has_friction_loss(m, "dof_frictionloss"))
    if dofs.size:
        ones = diagonal_jacobian(jnp.ones(dofs.size, d.qvel.dtype), dofs, m.nv)
        fields = (m.dof_frictionloss, m.dof_invweight0, m.dof_solref, m.dof_solimp)
        blocks.append(rows(ones, *(field[dofs] for field in fields)))

    tendons = np.flatnonzero(mjx_private.has_friction_loss(m, "tendon_frictionloss"))
    if tendons.size:
        jacobian = sparse_jacobian(mjx_private.field(d, "ten_J")[tendons], tendon_dofs(m)[tendons])
        fields = (
            m.tendon_frictionloss,
            m.tendon_invweight0,
            m.tendon_solref_fri,
            m.tendon_solimp_fri,
        )
        blocks.append(rows(jacobian, *(field[tendons] for field in fields)))

    # How much friction a capstan has depends on the tension, which only MJX's solver works out.
    tendons = mjx_private.capstan_tendons(m)
    if tendons.size:
        is_bent = mjx_private.field(d, "cap_beta")[:, None] > 0
        slip = jnp.where(is_bent, mjx_private.field(d, "ten_Jslip"), 0)
        invweight = jnp.maximum(matmul(jnp.square(slip), m.dof_invweight0), mujoco.mjMINVAL)
        jacobian = sparse_jacobian(slip, tendon_dofs(m)[tendons])
        softness = (m.tendon_solref_fri[tendons], m.tendon_solimp_fri[tendons])
        blocks.append(rows(jacobian, jnp.zeros_like(invweight), invweight, *softness))
    return blocks
