"""The motion of every body as spatial vectors in one common frame (Featherstone, 2008).

A spatial vector has six components, with the angular ones first. It is in world axes, about the
point where the root of its kinematic tree is. In that frame, vectors of different bodies simply
add, so a sum along the tree is one product with a constant mask.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.dynamics.inertias import Inertia, body_inertias
from mjxutils._src.kinematics.forward_kinematics import (
    body_pose_tuples,
    forward_kinematics,
    motion_axes,
)
from mjxutils._src.kinematics.jacobians import join_twists
from mjxutils._src.kinematics.links import Configuration
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import masked_sums, materialize
from mjxutils._src.math.vectors import ZERO, PoseTuple, Vec
from mjxutils._src.model.addresses import FREE
from mjxutils._src.model.inputs import acting_gravity
from mjxutils._src.model.tree import dof_mask, moving_bodies
from mjxutils.types import Model


def cross_motion(velocity: Vec, motion: Vec) -> Vec:
    """The rate of a motion vector that is carried along at a velocity."""
    linear = vectors.add(
        vectors.cross(velocity[:3], motion[3:]), vectors.cross(velocity[3:], motion[:3])
    )
    return *vectors.cross(velocity[:3], motion[:3]), *linear


def cross_force(velocity: Vec, force: Vec) -> Vec:
    """The rate of a force or a momentum that is carried along at a velocity."""
    torque = vectors.add(
        vectors.cross(velocity[:3], force[:3]), vectors.cross(velocity[3:], force[3:])
    )
    return *torque, *vectors.cross(velocity[:3], force[3:])


def momentum(inertia: Inertia, motion: Vec) -> Vec:
    force, torque = inertia.times(motion[:3], motion[3:])
    return *torque, *force


def joint_groups(m: Model) -> np.ndarray:
    """Labels the dofs that move together. A free joint is three slides, and then a ball."""
    is_rotation = np.arange(m.nv) >= m.jnt_dofadr[m.dof_jntid] + 3
    return 2 * m.dof_jntid + (is_rotation & (m.jnt_type[m.dof_jntid] == FREE))


def group_masks(m: Model) -> tuple[np.ndarray, np.ndarray]:
    """Returns masks `(nv, nv)`: whether dof `j` is above the group of `i`, and is in that group."""
    groups = joint_groups(m)
    return dof_mask(m)[m.dof_bodyid] & (groups < groups[:, None]), groups == groups[:, None]


class Motion(NamedTuple):
    """A model in motion. Accelerations include the upward one that stands for gravity.

    Attributes:
        bodies: The ids of the bodies that a joint moves.
        poses: Their poses.
        inertias: Their inertias.
        velocities: Their velocities.
        accelerations: Their accelerations.
        axes: For each degree of freedom, the velocity that it gives at unit speed.
        axis_rates: The rates of those axes, which move with the joint's child.
        parent_velocities: The velocity of what each degree of freedom's joint is mounted on.
        parent_accelerations: Its acceleration.
    """

    bodies: np.ndarray
    poses: PoseTuple
    inertias: Inertia
    velocities: Vec
    accelerations: Vec
    axes: Vec
    axis_rates: Vec
    parent_velocities: Vec
    parent_accelerations: Vec


def compute_motion(m: Model, state: Configuration, qvel: jax.Array, qacc: jax.Array) -> Motion:
    dtype = qvel.dtype
    bodies = moving_bodies(m)
    kinematics = forward_kinematics(m, state, bodies, recenter=True)
    poses = materialize(body_pose_tuples(kinematics, bodies))
    twists = join_twists(motion_axes(m, kinematics), np.arange(m.nv), dtype)
    axes = materialize((*twists.angular, *twists.at(ZERO)))
    is_above, is_in_group = group_masks(m)
    moves = dof_mask(m)[bodies]

    gains = materialize(vectors.scale(qvel, axes))
    parent_velocities = masked_sums(is_above, gains)
    own = gains if is_in_group.sum() == m.nv else masked_sums(is_in_group, gains)
    axis_rates = materialize(cross_motion(vectors.add(parent_velocities, own), axes))

    upward = (*jnp.zeros(3, dtype), *-acting_gravity(m, dtype))
    rates = materialize(vectors.add(vectors.scale(qacc, axes), vectors.scale(qvel, axis_rates)))
    return Motion(
        bodies=bodies,
        poses=poses,
        inertias=materialize(body_inertias(m, bodies, poses).about_origin()),
        velocities=masked_sums(moves, gains),
        accelerations=vectors.add(masked_sums(moves, rates), upward),
        axes=axes,
        axis_rates=axis_rates,
        parent_velocities=parent_velocities,
        parent_accelerations=vectors.add(masked_sums(is_above, rates), upward),
    )
