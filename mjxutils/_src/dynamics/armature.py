"""The inertia that rotors add to joints and tendons."""

from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from jax.typing import DTypeLike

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


def _from_actuators(m: Model, transmissions: Any, count: int) -> np.ndarray:
    """By target. `mjx.Model` has lost actuators' armature, which `audit_model` reports."""
    total = np.zeros(count)
    if isinstance(m, mujoco.MjModel):
        ids = np.flatnonzero(np.isin(m.actuator_trntype, transmissions))
        gear = m.actuator_gear[m.actuator_outadr[ids], 0]
        np.add.at(total, m.actuator_trnid[ids, 0], m.actuator_armature[ids] * gear**2)
    return total


def dof_armature(m: Model, dtype: DTypeLike) -> Any:
    geared = _from_actuators(m, JOINT_TRANSMISSIONS, m.njnt)[m.dof_jntid]
    return parameter(m, "dof_armature", dtype) + geared.astype(dtype)


def tendon_armature(m: Model, dtype: DTypeLike) -> Any:
    geared = _from_actuators(m, TENDON_TRANSMISSION, m.ntendon)
    return parameter(m, "tendon_armature", dtype) + geared.astype(dtype)


def tendon_inertia(m: Model, jacobian: jax.Array, armature: Any) -> jax.Array:
    """`(nv, nv)`. Like MuJoCo, this leaves out the coupling between branches."""
    chain = dof_mask(m)[m.dof_bodyid]
    is_alone = m.dof_simplenum > 0
    coupled = (chain | chain.T) & ~(is_alone | is_alone[:, None]) | np.eye(m.nv, dtype=bool)
    return jnp.where(coupled, matmul(jacobian.T * armature, jacobian), 0)


def _fixed_tendon_inertia(m: Model, dtype: DTypeLike) -> jax.Array | None:
    """None if it is known to be zero."""
    armature, tendons = tendon_armature(m, dtype), wrap_tendons(m)
    wraps = np.flatnonzero(~is_spatial(m)[tendons])
    if not wraps.size or (is_concrete(armature) and not armature.any()):
        return None
    entries = tendons[wraps], m.jnt_dofadr[m.wrap_objid[wraps]]
    jacobian = jnp.zeros((m.ntendon, m.nv), dtype)
    jacobian = jacobian.at[entries].add(parameter(m, "wrap_prm", dtype)[wraps])
    return tendon_inertia(m, jacobian, armature)


def armature_matrix(m: Model, dtype: DTypeLike) -> Any:
    """What joints and fixed tendons add to the mass matrix."""
    diagonal, tendons = (
        dof_armature(m, dtype) * np.eye(m.nv, dtype=dtype),
        _fixed_tendon_inertia(m, dtype),
    )
    return diagonal if tendons is None else diagonal + tendons


def armature_forces(m: Model, qacc: jax.Array) -> jax.Array:
    """`armature_matrix` times `qacc`."""
    forces, tendons = qacc * dof_armature(m, qacc.dtype), _fixed_tendon_inertia(m, qacc.dtype)
    return forces if tendons is None else forces + matmul(tendons, qacc)


def unless_spatial(m: Model, result: jax.Array) -> jax.Array:
    """Passes a result on if no spatial tendon has armature. A traced one cannot be refused."""
    spatial = is_spatial(m)
    if not spatial.any():
        return result
    found = (tendon_armature(m, result.dtype) != 0) & spatial
    if not is_concrete(found):
        return jnp.where(found.any(), jnp.nan, result)
    if found.any():
        raise NotImplementedError(
            f"{describe(m, 'tendon', found.argmax())} is spatial and has armature, of its own or "
            "from an actuator, which this function cannot add: use mjx.forward"
        )
    return result
