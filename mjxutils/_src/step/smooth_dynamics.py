"""The mass matrix, bias forces and unconstrained acceleration of a step.

These are the composite rigid body algorithm (CRBA) and the recursive Newton-Euler algorithm (RNEA)
(Featherstone, 2008), with each sum over the tree written as a product with a constant mask. MJX
unrolls those sums by level of the tree, and its loops take most of a gradient's compile time.

Spatial vectors are MuJoCo's: the angular part comes first, and they are taken about the center of
mass of their kinematic tree. A spatial inertia is a row of `cinert`: six entries of the inertia
tensor, the first moment of mass, and the mass.
"""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import materialize
from mjxutils._src.model.element_types import is_disabled
from mjxutils._src.model.tree import dof_mask, subtree_mask
from mjxutils._src.step import inertia_matrix

# Where `cinert` keeps each entry of the inertia tensor; and the reverse, the row and the column of
# each of its six entries. They are int32, since JAX 0.10 remembers an array's type from before a
# switch of precision.
_TENSOR = np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]], np.int32)
_ROWS = np.array([0, 1, 2, 0, 0, 1], np.int32)
_COLUMNS = np.array([0, 1, 2, 1, 2, 2], np.int32)


def inertias(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Replaces `mjx.crb`, `mjx.tendon_armature`, and the part of `mjx.com_pos` that computes `cinert`."""
    arm = _lever_arms(m, d)
    mass = m.body_mass[:, None]
    about_own_center = _dot(d.ximat[:, _ROWS] * m.body_inertia[:, None], d.ximat[:, _COLUMNS])
    # The parallel axis theorem adds `mass (|arm|² I - arm armᵀ)`.
    shift = jnp.where(_ROWS == _COLUMNS, _dot(arm, arm)[:, None], 0)
    shift -= arm[:, _ROWS] * arm[:, _COLUMNS]
    cinert = materialize(jnp.hstack([about_own_center + mass * shift, mass * arm, mass]))

    # As in MuJoCo, the world's composite inertia is zero.
    in_subtree = subtree_mask(m) & (np.arange(m.nbody) > 0)[:, None]
    composite = in_subtree.astype(cinert.dtype) @ cinert
    momenta = materialize(_inertia_times(composite[m.dof_bodyid], d.cdof))
    rows, columns = inertia_matrix.pattern(m)
    entries = _dot(momenta[rows], d.cdof[columns])
    entries += jnp.where(rows == columns, m.dof_armature[rows], 0)
    if m.ntendon:
        jacobian = mjx_private.field(d, "ten_J")
        entries += m.tendon_armature @ (jacobian[:, rows] * jacobian[:, columns])
    matrix = inertia_matrix.from_entries(m, materialize(entries))
    return mjx_private.with_fields(d, cinert=cinert, crb=composite, M=matrix)


def bias_forces(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Replaces `mjx.rne`: the Coriolis, centrifugal and gravitational forces."""
    cinert = mjx_private.field(d, "cinert")
    accelerations = dof_mask(m).astype(cinert.dtype) @ (d.cdof_dot * d.qvel[:, None])
    if not is_disabled(m, "gravity"):
        accelerations -= jnp.pad(m.opt.gravity, (3, 0))[None, :]

    # Each body's wrench is `I a + cross(v, I v)`, with the spatial cross product.
    angular, linear = jnp.split(d.cvel, 2, axis=1)
    angular_momentum, momentum = jnp.split(_inertia_times(cinert, d.cvel), 2, axis=1)
    torque = jnp.cross(angular, angular_momentum) + jnp.cross(linear, momentum)
    force = jnp.cross(angular, momentum)
    wrenches = _inertia_times(cinert, accelerations) + jnp.hstack([torque, force])
    return d.replace(qfrc_bias=_joint_forces(m, d, wrenches))


def smooth_force(m: mjx.Model, d: mjx.Data) -> jax.Array:
    """Returns `qfrc_smooth`, the net force without that of the constraints."""
    force, torque = jnp.split(d.xfrc_applied, 2, axis=1)
    wrenches = jnp.hstack([torque + jnp.cross(_lever_arms(m, d), force), force])
    applied = d.qfrc_applied + _joint_forces(m, d, wrenches)
    return materialize(d.qfrc_passive - d.qfrc_bias + d.qfrc_actuator + applied)


def _lever_arms(m: mjx.Model, d: mjx.Data) -> jax.Array:
    """Returns each body's center of mass, relative to that of its kinematic tree."""
    return d.xipos - d.subtree_com[m.body_rootid]


def _inertia_times(inertias: jax.Array, motions: jax.Array) -> jax.Array:
    """Multiplies spatial inertias, `(n, 10)`, by spatial motions, `(n, 6)`."""
    angular, linear = jnp.split(motions, 2, axis=1)
    first_moment = inertias[:, 6:9]
    mass = inertias[:, 9:]
    moment = _dot(inertias[:, _TENSOR], angular[:, None]) + jnp.cross(first_moment, linear)
    return jnp.hstack([moment, mass * linear - jnp.cross(first_moment, angular)])


def _joint_forces(m: mjx.Model, d: mjx.Data, wrenches: jax.Array) -> jax.Array:
    """Sums the wrenches of the bodies that each dof moves, and projects them onto its axis."""
    return _dot(d.cdof, dof_mask(m).T.astype(wrenches.dtype) @ wrenches)


def _dot(a: jax.Array, b: jax.Array) -> jax.Array:
    """Sums products over the last axis term by term. XLA's reductions are slow over so few."""
    return vectors.dot(vectors.split(a), vectors.split(b))
