"""Inverse dynamics by the recursive Newton-Euler algorithm (RNEA).

The forward pass carries velocities and accelerations down the tree. The backward pass carries
wrenches up it. See Featherstone, Rigid Body Dynamics Algorithms (2008).

Everything is in the links' own frames. There inertias are constant and no world pose is needed,
so little passes through memory, and a robot far from the origin loses no precision.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.dynamics.inertias import Inertia, Wrench, link_inertias
from mjxutils._src.kinematics.links import (
    Configuration,
    Links,
    blocks_by_dof,
    joint_types,
    pick,
    prepare_links,
)
from mjxutils._src.kinematics.schedule import NONE, make_schedule
from mjxutils._src.kinematics.tree_scan import FIRST_LINK, OTHER_LINKS, Step, scan_down, scan_up
from mjxutils._src.math import vectors
from mjxutils._src.math.static_indexing import join
from mjxutils._src.math.vectors import ZERO, Part, Vec
from mjxutils._src.model.addresses import BALL, FREE, HINGE, SLIDE
from mjxutils._src.model.inputs import acting_gravity, parameter
from mjxutils._src.model.tree import moving_bodies
from mjxutils.types import Model


class _JointRates(NamedTuple):
    """Joints' velocities or accelerations. A part that no joint has is None, and costs nothing."""

    hinge: Part
    ball: Vec | None  # in the link's axes
    linear: Vec | None  # in its parent's

    def angular(self, axis: Vec) -> Vec:
        own = vectors.scale(self.hinge, axis)
        return own if self.ball is None else vectors.add(own, self.ball)


class _LinkInputs(NamedTuple):
    """What the forward pass needs to know of some links."""

    link: Links
    axis: Vec  # the joint's, in the link's frame
    inertia: Inertia
    velocity: _JointRates | None
    acceleration: _JointRates | None


class _Motion(NamedTuple):
    """A link's motion, in its own axes."""

    omega: Vec  # angular velocity
    alpha: Vec  # angular acceleration
    proper_acceleration: Vec  # what an accelerometer at its origin reads, so with gravity


def rnea(
    m: Model,
    state: Configuration,
    masses: jax.Array | np.ndarray,
    qvel: jax.Array | None = None,
    qacc: jax.Array | None = None,
) -> jax.Array:
    """The joint forces that the rigid bodies need for a motion. Without `qvel` they are at rest."""
    dtype = state.qpos.dtype
    if not m.nv:
        return jnp.zeros(0, dtype)
    schedule = make_schedule(m, moving_bodies(m))

    def prepare(span: slice) -> _LinkInputs:
        links = prepare_links(m, state, schedule, span)
        joints = schedule.joint[span]
        return _LinkInputs(
            link=links,
            axis=pick(parameter(m, "jnt_axis", dtype), joints, joints != NONE, ZERO),
            inertia=link_inertias(m, masses, schedule, span, links).about_origin(),
            velocity=None if qvel is None else _read_rates(m, qvel, joints, links),
            acceleration=None if qacc is None else _read_rates(m, qacc, joints, links),
        )

    # Gravity acts like an upward acceleration of the world.
    zero = tuple(np.zeros(3, dtype))
    upward = vectors.scale(-1, vectors.split(acting_gravity(m, dtype)))
    forward_step: Step = _forward_step_at_rest if qvel is None else _forward_step
    world = upward if qvel is None else _Motion(zero, zero, upward)
    first = jax.tree.map(lambda x: x[0], prepare(FIRST_LINK))
    first_motion, first_wrench = forward_step(world, first)

    blocks = []
    children = Wrench(zero, zero)
    if len(schedule.body) > 1:
        others = prepare(OTHER_LINKS)
        _, wrenches = scan_down(forward_step, schedule, world, first_motion, others)
        inputs = (others.link, others.axis, wrenches)
        children, forces = scan_up(_backward_step, schedule, children, inputs)
        blocks += blocks_by_dof(m, schedule.joint[OTHER_LINKS], forces)
    _, forces = _backward_step(children, (first.link, first.axis, first_wrench))
    blocks += blocks_by_dof(m, schedule.joint[FIRST_LINK], forces)
    return join(blocks, np.arange(m.nv), (1,), dtype)[0]


def _forward_step(parent: _Motion, inputs: _LinkInputs) -> tuple[_Motion, Wrench]:
    """Returns a link's motion, and the wrench that its own body needs for it."""
    link, axis, inertia, velocity, acceleration = inputs
    assert velocity is not None

    # The origin's acceleration, in the parent's axes: a + alpha x r + omega x (omega x r + 2 v).
    transport = vectors.cross(parent.omega, link.pos)
    if velocity.linear is not None:
        transport = vectors.add(transport, vectors.scale(2, velocity.linear))
    from_rotation = vectors.add(
        vectors.cross(parent.alpha, link.pos), vectors.cross(parent.omega, transport)
    )
    linear = vectors.add(parent.proper_acceleration, from_rotation)
    if acceleration is not None and acceleration.linear is not None:
        linear = vectors.add(linear, acceleration.linear)
    linear = _to_link_axes(link, linear)

    parent_omega = _to_link_axes(link, parent.omega)
    joint_omega = velocity.angular(axis)
    omega = vectors.add(parent_omega, joint_omega)
    alpha = vectors.add(_to_link_axes(link, parent.alpha), vectors.cross(parent_omega, joint_omega))
    if acceleration is not None:
        alpha = vectors.add(alpha, acceleration.angular(axis))

    # Newton's and Euler's equations, about the link's origin.
    force, torque = inertia.times(alpha, linear)
    force = vectors.add(force, vectors.cross(omega, vectors.cross(omega, inertia.first_moment)))
    torque = vectors.add(torque, vectors.cross(omega, inertia.tensor_times(omega)))
    return _Motion(omega, alpha, linear), Wrench(force, torque)


def _forward_step_at_rest(parent: Vec, inputs: _LinkInputs) -> tuple[Vec, Wrench]:
    """`_forward_step` where nothing moves, so that only gravity is carried."""
    upward = _to_link_axes(inputs.link, parent)
    force = vectors.scale(inputs.inertia.mass, upward)
    torque = vectors.cross(inputs.inertia.first_moment, upward)
    return upward, Wrench(force, torque)


def _backward_step(
    children: Wrench, inputs: tuple[Links, Vec, Wrench]
) -> tuple[Wrench, dict[int, list[Vec]]]:
    """Returns a subtree's wrench in its parent's frame, and the joint's forces by type of joint."""
    link, axis, own = inputs
    force = vectors.add(children.force, own.force)
    torque = vectors.add(children.torque, own.torque)
    parent_force = _to_parent_axes(link, force)
    parent_torque = vectors.add(
        _to_parent_axes(link, torque), vectors.cross(link.pos, parent_force)
    )
    # Under jit, the types of joint that no link has are compiled away.
    by_type = {
        HINGE: [vectors.dot(axis, torque)],
        SLIDE: [vectors.dot(axis, force)],
        BALL: [*torque],
        FREE: [*parent_force, *torque],
    }
    columns: dict[int, list[Vec]] = {key: [(x,) for x in each] for key, each in by_type.items()}
    return Wrench(parent_force, parent_torque), columns


def _to_link_axes(link: Links, vec: Vec) -> Vec:
    columns = vectors.matrix_columns(link.pose_in_parent().quat)
    return tuple(vectors.dot(column, vec) for column in columns)


def _to_parent_axes(link: Links, vec: Vec) -> Vec:
    rows = zip(*vectors.matrix_columns(link.pose_in_parent().quat), strict=True)
    return tuple(vectors.dot(row, vec) for row in rows)


def _read_rates(m: Model, rates: jax.Array, joints: np.ndarray, links: Links) -> _JointRates:
    """Sorts `qvel` or `qacc` by link."""
    types = joint_types(m, joints)
    address = m.jnt_dofadr[joints]
    is_free = types == FREE
    is_spherical = is_free | (types == BALL)

    (hinge,) = pick(rates, address, types == HINGE, (0.0,))
    ball = None
    if is_spherical.any():
        # A free joint's rotation comes after its three translations.
        ball = pick(rates, address + np.where(is_free, 3, 0), is_spherical, ZERO)
    linear = None
    if np.isin(types, (SLIDE, FREE)).any():
        (slide,) = pick(rates, address, types == SLIDE, (0.0,))
        linear = pick(rates, address, is_free, vectors.scale(slide, links.axis))
    return _JointRates(hinge, ball, linear)
