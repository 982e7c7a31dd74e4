"""The stages of MJX that sum over the tree of bodies, as products with its fixed masks.

MJX unrolls each sum by level of the tree, and those loops take most of a gradient's compile time.
Spatial vectors are MuJoCo's: angular part first, about the centre of mass of their tree.
"""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.math import vectors
from mjxutils._src.model.element_types import is_disabled
from mjxutils._src.model.tree import dof_mask, subtree_mask

# Where `cinert` keeps the entries of the inertia tensor. In int32, since JAX 0.10 remembers an
# array's type from before a switch of precision.
_TENSOR = np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]], np.int32)
_ROWS, _COLUMNS = np.array([[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]], np.int32)


def inertias(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """`cinert` of `mjx.com_pos`, and `mjx.crb`."""
    arm, mass = _lever_arms(m, d), m.body_mass[:, None]
    own = _dot(d.ximat[:, _ROWS] * m.body_inertia[:, None], d.ximat[:, _COLUMNS])
    shift = _dot(arm, arm)[:, None] * (_ROWS == _COLUMNS)
    shift -= arm[:, _ROWS] * arm[:, _COLUMNS]
    bodies = jnp.hstack([own + mass * shift, mass * arm, mass])

    below = subtree_mask(m) & (np.arange(m.nbody) > 0)[:, None]
    subtrees = below.astype(bodies.dtype) @ bodies
    matrix = mjx_private.mass_matrix(m, _momenta(subtrees[m.dof_bodyid], d.cdof), d.cdof)
    return mjx_private.with_fields(d, cinert=bodies, crb=subtrees, M=matrix)


def bias_forces(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """`mjx.rne`."""
    bodies = mjx_private.field(d, "cinert")
    rates = dof_mask(m).astype(bodies.dtype) @ (d.cdof_dot * d.qvel[:, None])
    if not is_disabled(m, "gravity"):
        rates -= jnp.pad(m.opt.gravity, (3, 0))
    spin, linear = jnp.split(d.cvel, 2, axis=1)
    turning, moving = jnp.split(_momenta(bodies, d.cvel), 2, axis=1)
    carried = jnp.cross(spin, turning) + jnp.cross(linear, moving), jnp.cross(spin, moving)
    return d.replace(qfrc_bias=_onto_joints(m, d, _momenta(bodies, rates) + jnp.hstack(carried)))


def smooth_acceleration(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """`mjx.fwd_acceleration`."""
    force, torque = jnp.split(d.xfrc_applied, 2, axis=1)
    wrenches = jnp.hstack([torque + jnp.cross(_lever_arms(m, d), force), force])
    applied = d.qfrc_applied + _onto_joints(m, d, wrenches)
    smooth = d.qfrc_passive - d.qfrc_bias + d.qfrc_actuator + applied
    return d.replace(qfrc_smooth=smooth, qacc_smooth=mjx_private.solve_mass(m, d, smooth))


def _lever_arms(m: mjx.Model, d: mjx.Data) -> jax.Array:
    return d.xipos - d.subtree_com[m.body_rootid]


def _momenta(inertias: jax.Array, motions: jax.Array) -> jax.Array:
    (spin, linear), moment, mass = jnp.split(motions, 2, axis=1), inertias[:, 6:9], inertias[:, 9:]
    turning = _dot(inertias[:, _TENSOR], spin[:, None]) + jnp.cross(moment, linear)
    return jnp.hstack([turning, mass * linear - jnp.cross(moment, spin)])


def _onto_joints(m: mjx.Model, d: mjx.Data, wrenches: jax.Array) -> jax.Array:
    return _dot(d.cdof, dof_mask(m).T.astype(wrenches.dtype) @ wrenches)


def _dot(a: jax.Array, b: jax.Array) -> jax.Array:
    """Term by term, since XLA's reductions are slow over so short an axis."""
    return vectors.dot(vectors.split(a), vectors.split(b))
