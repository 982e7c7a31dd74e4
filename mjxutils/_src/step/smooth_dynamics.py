"""The mass matrix, the bias forces and the net unconstrained force of a step.

These are the composite rigid body algorithm (CRBA) and the recursive Newton-Euler algorithm (RNEA)
(Featherstone, 2008). Their spatial vectors are MuJoCo's, since `Data` holds them: in world axes,
about the center of mass of their kinematic tree, and with the angular part first. In that common
frame a sum along the tree is one product with a constant mask.
"""

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.dynamics.inertias import Inertia, PrincipalInertia
from mjxutils._src.dynamics.spatial import cross_force, momentum
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import masked_sums, materialize
from mjxutils._src.math.vectors import PoseTuple, Vec
from mjxutils._src.model.inputs import acting_gravity, parameter
from mjxutils._src.model.tree import dof_mask, subtree_mask
from mjxutils._src.step import inertia_matrix


def inertias(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Replaces `mjx.crb`, `mjx.tendon_armature`, and the part of `mjx.com_pos` for `cinert`."""
    dtype = d.xquat.dtype
    principal_axes = vectors.normalize(vectors.split(parameter(m, "body_iquat", dtype)))
    quat = materialize(vectors.multiply(vectors.split(d.xquat), principal_axes))
    moments = vectors.split(parameter(m, "body_inertia", dtype))
    frame = PoseTuple(_lever_arms(m, d), quat)
    inertia = PrincipalInertia(parameter(m, "body_mass", dtype), moments, frame).about_origin()
    cinert = materialize((*inertia.tensor, *inertia.first_moment, inertia.mass))

    # As in MuJoCo, the world's composite inertia is zero.
    in_subtree = subtree_mask(m) & (np.arange(m.nbody) > 0)[:, None]
    composite = masked_sums(in_subtree, cinert)
    axes = vectors.split(d.cdof)
    momenta = materialize(momentum(_inertia(tuple(x[m.dof_bodyid] for x in composite)), axes))

    rows, columns = inertia_matrix.pattern(m)
    entries = vectors.dot(tuple(x[rows] for x in momenta), tuple(x[columns] for x in axes))
    entries += jnp.where(rows == columns, m.dof_armature[rows], 0)
    if m.ntendon:
        jacobian = mjx_private.field(d, "ten_J")
        entries += m.tendon_armature @ (jacobian[:, rows] * jacobian[:, columns])
    matrix = inertia_matrix.from_entries(m, materialize(entries))
    return mjx_private.with_fields(
        d, cinert=vectors.stack(cinert), crb=vectors.stack(composite), M=matrix
    )


def bias_forces(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Replaces `mjx.rne`: the Coriolis, centrifugal and gravitational forces."""
    inertia = _inertia(vectors.split(mjx_private.field(d, "cinert")))
    acceleration = masked_sums(dof_mask(m), vectors.scale(d.qvel, vectors.split(d.cdof_dot)))
    gravity = tuple(acting_gravity(m, d.xquat.dtype))
    inertial = momentum(inertia, (*acceleration[:3], *vectors.sub(acceleration[3:], gravity)))
    velocity = vectors.split(d.cvel)
    gyroscopic = cross_force(velocity, materialize(momentum(inertia, velocity)))
    return d.replace(qfrc_bias=_joint_forces(m, d, vectors.add(inertial, gyroscopic)))


def smooth_force(m: mjx.Model, d: mjx.Data) -> jax.Array:
    """Returns `qfrc_smooth`, the net force without that of the constraints."""
    applied = vectors.split(d.xfrc_applied)
    force = applied[:3]
    torque = vectors.add(applied[3:], vectors.cross(_lever_arms(m, d), force))
    qfrc_applied = d.qfrc_applied + _joint_forces(m, d, (*torque, *force))
    return materialize(d.qfrc_passive - d.qfrc_bias + d.qfrc_actuator + qfrc_applied)


def _inertia(row: Vec) -> Inertia:
    """Reads the ten components of `cinert` or `crb`."""
    return Inertia(mass=row[9], first_moment=row[6:9], tensor=row[:6])


def _lever_arms(m: mjx.Model, d: mjx.Data) -> Vec:
    """Returns each body's center of mass, relative to that of its kinematic tree."""
    return vectors.split(materialize(d.xipos - d.subtree_com[m.body_rootid]))


def _joint_forces(m: mjx.Model, d: mjx.Data, wrenches: Vec) -> jax.Array:
    """Sums the wrenches of the bodies that each dof moves, and projects them onto its axis."""
    totals = masked_sums(dof_mask(m).T, wrenches)
    return vectors.dot(vectors.split(d.cdof), totals)
