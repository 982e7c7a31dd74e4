"""The constraint Jacobian that `forward` or `step` left in `Data`."""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.math.arrays import matmul
from mjxutils._src.model.inputs import check_data, read_array
from mjxutils.types import ConstraintJacobian, Values


def _jacobian(m: mjx.Model, d: mjx.Data) -> jax.Array:
    mjx_private.check_jax_model(m)
    check_data(m, d)
    return mjx_private.field(d, "efc_J")


def get_constraint_jacobian(m: mjx.Model, d: mjx.Data) -> ConstraintJacobian[jax.Array]:
    """The `(nefc, nv)` Jacobian, and a mask of its active rows. The others are zero.

    MJX keeps a row for every constraint that could act: equalities, friction loss, limits and
    contacts, in that order. The active ones are those that C would have, whether or not they push.
    """
    jacobian, contact = _jacobian(m, d), mjx_private.field(d, "contact")
    active = jnp.any(jacobian != 0, axis=1)
    # A row of a contact is zero also where no joint moves the contact that way.
    starts = contact.efc_address[contact.efc_address >= 0]
    if starts.size:
        owners = np.repeat(np.arange(starts.size), np.diff(starts, append=len(jacobian)))
        active = active.at[starts[0] :].set((contact.dist < contact.includemargin)[owners])
    return ConstraintJacobian(jacobian, active)


def mul_jac_vec(m: mjx.Model, d: mjx.Data, vec: Values) -> jax.Array:
    """`J @ vec`, from joint space to the rows. Matches `mj_mulJacVec` in the active ones."""
    jacobian = _jacobian(m, d)
    return matmul(jacobian, read_array("vec", vec, (m.nv,), jacobian.dtype))


def mul_jac_t_vec(m: mjx.Model, d: mjx.Data, vec: Values) -> jax.Array:
    """`J.T @ vec`, from the rows to joint space. Matches `mj_mulJacTVec`."""
    jacobian = _jacobian(m, d)
    return matmul(read_array("vec", vec, jacobian.shape[:1], jacobian.dtype), jacobian)
