"""Reads the constraint Jacobian from the `Data` that `forward` or `step` returned."""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.math.arrays import matmul
from mjxutils._src.model.inputs import check_data, read_array
from mjxutils.types import ConstraintJacobian, Values


def get_constraint_jacobian(m: mjx.Model, d: mjx.Data) -> ConstraintJacobian[jax.Array]:
    """Returns the constraint Jacobian `efc_J`, and a mask of its active rows.

    MJX keeps a row for every constraint that could act: equalities, friction loss, limits and
    contacts, in that order. The active rows are those that the C engine would have, whether or not
    they exert a force.

    Args:
        m: An `mjx.Model` on the JAX back end.
        d: The data after `forward` or `step`.

    Returns:
        `jacobian`, `(nefc, nv)`, whose inactive rows are zero, and `active`, `(nefc,)`.

    Example:
        Of two limited joints, the first is below its range.

        >>> sliders = mujoco.MjModel.from_xml_string('''<mujoco><worldbody><body>
        ...   <joint type="slide" axis="1 0 0" range="1 2"/><joint type="slide" range="-1 1"/>
        ...   <geom size="0.1"/></body></worldbody></mujoco>''')
        >>> data = mujoco.MjData(sliders)
        >>> mujoco.mj_forward(sliders, data)
        >>> m, d = mjx.put_model(sliders), mjx.put_data(sliders, data)
        >>> jacobian, active = mxu.get_constraint_jacobian(m, d)
        >>> jacobian.tolist(), active.tolist()
        ([[1.0, 0.0], [0.0, 0.0]], [True, False])
    """
    jacobian = _read_jacobian(m, d)
    active = jnp.any(jacobian != 0, axis=1)

    # C keeps all rows of a connect or a weld, which come first, unless all of them are zero.
    if mjx_private.field(d, "ne"):
        counts = [np.sum(m.eq_type == kind) for kind in (mjx.EqType.CONNECT, mjx.EqType.WELD)]
        owners = np.repeat(np.arange(sum(counts)), np.repeat([3, 6], counts))
        in_same_equality = (owners[:, None] == owners) & active[None, : owners.size]
        active = active.at[: owners.size].set(in_same_equality.any(axis=1))

    # The row of an active contact is also zero if no joint moves the contact in that direction,
    # so contacts are judged by their distance.
    contact = mjx_private.field(d, "contact")
    first_rows = contact.efc_address[contact.efc_address >= 0]
    if first_rows.size:
        row_counts = np.diff(first_rows, append=len(jacobian))
        contact_of_row = np.repeat(np.arange(first_rows.size), row_counts)
        is_within_margin = contact.dist < contact.includemargin
        active = active.at[first_rows[0] :].set(is_within_margin[contact_of_row])
    return ConstraintJacobian(jacobian, active)


def mul_jac_vec(m: mjx.Model, d: mjx.Data, vec: Values) -> jax.Array:
    """Returns `J @ vec`: a joint-space vector, mapped to the constraint rows.

    In the active rows it matches `mj_mulJacVec`.

    Args:
        m: An `mjx.Model` on the JAX back end.
        d: The data after `forward` or `step`.
        vec: A vector in joint space, `(nv,)`, such as `qvel`.

    Returns:
        The product, `(nefc,)`, with the rows of `get_constraint_jacobian`.

    Example:
        >>> velocities = mxu.mul_jac_vec(m, d, d.qvel)
        >>> velocities.shape == mxu.get_constraint_jacobian(m, d).active.shape
        True
    """
    jacobian = _read_jacobian(m, d)
    return matmul(jacobian, read_array("vec", vec, (m.nv,), jacobian.dtype))


def mul_jac_t_vec(m: mjx.Model, d: mjx.Data, vec: Values) -> jax.Array:
    """Returns `J.T @ vec`: a vector over the constraint rows, mapped to joint space.

    It matches `mj_mulJacTVec`.

    Args:
        m: An `mjx.Model` on the JAX back end.
        d: The data after `forward` or `step`.
        vec: A value for each row of `get_constraint_jacobian`, `(nefc,)`, such as a force.

    Returns:
        The product, `(nv,)`.

    Example:
        >>> unit_forces = jnp.where(mxu.get_constraint_jacobian(m, d).active, 1.0, 0.0)
        >>> mxu.mul_jac_t_vec(m, d, unit_forces).shape
        (27,)
    """
    jacobian = _read_jacobian(m, d)
    return matmul(read_array("vec", vec, jacobian.shape[:1], jacobian.dtype), jacobian)


def _read_jacobian(m: mjx.Model, d: mjx.Data) -> jax.Array:
    mjx_private.check_jax_model(m)
    check_data(m, d)
    return mjx_private.field(d, "efc_J")
