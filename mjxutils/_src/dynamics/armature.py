"""Armature: the inertia that the rotors of geared motors add to joints and tendons."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from jax.typing import DTypeLike

from mjxutils._src.compat import model_fields
from mjxutils._src.math.arrays import matmul
from mjxutils._src.model.element_types import (
    JOINT_TRANSMISSIONS,
    TENDON_TRANSMISSION,
    is_spatial,
    wrap_tendons,
)
from mjxutils._src.model.inputs import parameter
from mjxutils._src.model.names import describe
from mjxutils._src.model.tree import dof_mask
from mjxutils._src.validation import is_concrete
from mjxutils.types import Model


def from_actuators(
    m: Model,
    read: Callable[[mujoco.MjModel], np.ndarray],
    transmissions: Sequence[int] | int,
    target_count: int,
) -> np.ndarray:
    """The actuators' armature or damping, summed for each joint or tendon that they drive.

    `read` gives the actuators' values along its last axis. The result is zero for an `mjx.Model`,
    which has no such fields. `audit_model` reports that.
    """
    if not isinstance(m, mujoco.MjModel):
        return np.zeros(target_count)
    drives = np.isin(m.actuator_trntype, transmissions)[:, None]
    drives = drives & (m.actuator_trnid[:, :1] == np.arange(target_count))
    return (read(m) * model_fields.actuator_gears(m)[:, 0] ** 2) @ drives


def dof_armature(m: Model, dtype: DTypeLike) -> jax.Array | np.ndarray:
    """The armature of each degree of freedom, with that of its actuators."""
    geared = from_actuators(m, model_fields.actuator_armature, JOINT_TRANSMISSIONS, m.njnt)
    return parameter(m, "dof_armature", dtype) + geared[m.dof_jntid].astype(dtype)


def tendon_armature(m: Model, dtype: DTypeLike) -> jax.Array | np.ndarray:
    """The armature of each tendon, with that of its actuators."""
    geared = from_actuators(m, model_fields.actuator_armature, TENDON_TRANSMISSION, m.ntendon)
    return parameter(m, "tendon_armature", dtype) + geared.astype(dtype)


def tendon_inertia(m: Model, jacobian: jax.Array, armature: jax.Array | np.ndarray) -> jax.Array:
    """`Jᵀ diag(armature) J`, `(nv, nv)`.

    As in MuJoCo, entries outside the mass matrix's sparsity pattern are dropped: those between
    branches, and those off the diagonal for "simple" degrees of freedom.
    """
    is_ancestor = dof_mask(m)[m.dof_bodyid]
    is_simple = m.dof_simplenum > 0
    is_coupled = (is_ancestor | is_ancestor.T) & ~(is_simple | is_simple[:, None])
    is_kept = is_coupled | np.eye(m.nv, dtype=bool)
    return jnp.where(is_kept, matmul(jacobian.T * armature[None], jacobian), 0)


def _fixed_tendon_inertia(m: Model, dtype: DTypeLike) -> jax.Array | None:
    """What fixed tendons add to the mass matrix, or None if that is known to be zero."""
    armature = tendon_armature(m, dtype)
    tendons = wrap_tendons(m)
    wraps = np.flatnonzero(~is_spatial(m)[tendons])
    if not wraps.size or (is_concrete(armature) and not armature.any()):
        return None
    dofs = m.jnt_dofadr[m.wrap_objid[wraps]]
    coefficients = parameter(m, "wrap_prm", dtype)[wraps]
    jacobian = jnp.zeros((m.ntendon, m.nv), dtype).at[tendons[wraps], dofs].add(coefficients)
    return tendon_inertia(m, jacobian, armature)


def armature_matrix(m: Model, dtype: DTypeLike) -> jax.Array | np.ndarray:
    """What joints and fixed tendons add to the mass matrix."""
    diagonal = dof_armature(m, dtype)[None] * np.eye(m.nv, dtype=dtype)
    tendons = _fixed_tendon_inertia(m, dtype)
    return diagonal if tendons is None else diagonal + tendons


def armature_forces(m: Model, qacc: jax.Array) -> jax.Array:
    """`armature_matrix` times `qacc`."""
    forces = qacc * dof_armature(m, qacc.dtype)
    tendons = _fixed_tendon_inertia(m, qacc.dtype)
    return forces if tendons is None else forces + matmul(tendons, qacc)


def reject_spatial_armature(m: Model, result: jax.Array) -> jax.Array:
    """Returns `result`, unless a spatial tendon has armature, which the result would lack.

    In that case this raises. A traced armature cannot be checked while tracing, and gives NaN.
    """
    spatial = is_spatial(m)
    if not spatial.any():
        return result
    found = (tendon_armature(m, result.dtype) != 0) & spatial
    if not is_concrete(found):
        return jnp.where(found.any(), jnp.nan, result)
    if found.any():
        tendon = describe(m, "tendon", int(found.argmax()))
        raise NotImplementedError(
            f"{tendon} is spatial and has armature, of its own or from an actuator, which this "
            "function cannot add: use mjx.forward"
        )
    return result
