"""Joint forces by the recursive Newton-Euler algorithm.

Everything is in the links' own frames. There inertias are constant and no world pose is needed,
so little passes through memory, and a robot far from the origin loses no precision.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.dynamics.inertias import Inertia, Load, link_solids
from mjxutils._src.kinematics.links import (
    Configuration,
    Links,
    blocks_by_dof,
    joint_types,
    pick,
    prepare_links,
)
from mjxutils._src.kinematics.schedule import make_schedule
from mjxutils._src.kinematics.tree_scan import HEAD, REST, ascend, descend
from mjxutils._src.math import vectors
from mjxutils._src.math.static_indexing import join
from mjxutils._src.math.vectors import ZERO, Part, Vec
from mjxutils._src.model.addresses import BALL, FREE, HINGE, SLIDE
from mjxutils._src.model.inputs import acting_gravity, parameter
from mjxutils._src.model.tree import moving_bodies
from mjxutils.types import Model


class _Rates(NamedTuple):
    """Joints' velocities or accelerations. What no joint has is None, and costs nothing."""

    hinge: Part
    ball: Vec | None  # in the link's axes
    linear: Vec | None  # in its parent's

    def angular(self, axis: Vec) -> Vec:
        return _sum(vectors.scale(self.hinge, axis), self.ball)


class _Row(NamedTuple):
    """All that the way down needs of some links."""

    link: Links
    axis: Vec  # the joint's, in the link
    inertia: Inertia
    velocity: _Rates | None
    acceleration: _Rates | None


class _Motion(NamedTuple):
    """A link's angular velocity and acceleration, and what an accelerometer at its origin reads."""

    omega: Vec
    alpha: Vec
    felt: Vec


def _sum(vec: Vec, other: Vec | None) -> Vec:
    return vec if other is None else vectors.add(vec, other)


def _into(link: Links, vec: Vec) -> Vec:
    return tuple(vectors.dot(axis, vec) for axis in vectors.matrix_columns(link.placement().quat))


def _out_of(link: Links, vec: Vec) -> Vec:
    rows = zip(*vectors.matrix_columns(link.placement().quat), strict=True)
    return tuple(vectors.dot(row, vec) for row in rows)


def _accelerate(parent: _Motion, row: _Row) -> tuple[_Motion, Load]:
    """Returns a link's motion, and the wrench that its own body needs for it."""
    link, axis, inertia, velocity, acceleration = row
    assert velocity is not None
    omega, alpha, felt = parent
    swing = _sum(
        vectors.cross(omega, link.pos), velocity.linear and vectors.scale(2, velocity.linear)
    )
    felt = vectors.add(
        felt, vectors.add(vectors.cross(alpha, link.pos), vectors.cross(omega, swing))
    )
    felt = _into(link, _sum(felt, acceleration and acceleration.linear))

    carried, own = _into(link, omega), velocity.angular(axis)
    omega, alpha = (
        vectors.add(carried, own),
        vectors.add(_into(link, alpha), vectors.cross(carried, own)),
    )
    alpha = _sum(alpha, acceleration and acceleration.angular(axis))

    force, torque = inertia.times(alpha, felt)
    force = vectors.add(force, vectors.cross(omega, vectors.cross(omega, inertia.moment)))
    torque = vectors.add(torque, vectors.cross(omega, inertia.spin(omega)))
    return _Motion(omega, alpha, felt), Load(force, torque)


def _hold(parent: Vec, row: _Row) -> tuple[Vec, Load]:
    """`_accelerate` at rest."""
    felt, inertia = _into(row.link, parent), row.inertia
    return felt, Load(vectors.scale(inertia.mass, felt), vectors.cross(inertia.moment, felt))


def _bear(children: Load, inputs: tuple[Links, Vec, Load]) -> tuple[Load, dict[int, list[Vec]]]:
    """Returns a subtree's wrench in its parent's frame, and its joint's share."""
    link, axis, own = inputs
    force, torque = map(vectors.add, children, own)
    push = _out_of(link, force)
    passed = Load(push, vectors.add(_out_of(link, torque), vectors.cross(link.pos, push)))
    # Under jit, the types of joint that no link has are compiled away.
    along, about = (vectors.dot(axis, force),), (vectors.dot(axis, torque),)
    shares = {HINGE: about, SLIDE: along, BALL: torque, FREE: (*push, *torque)}
    return passed, {joint_type: [(x,) for x in share] for joint_type, share in shares.items()}


def joint_forces(
    m: Model,
    state: Configuration,
    masses: Any,
    qvel: jax.Array | None = None,
    qacc: jax.Array | None = None,
) -> jax.Array:
    """The forces that the rigid bodies need for a motion. Without `qvel` they are at rest."""
    dtype = state.qpos.dtype
    if not m.nv:
        return jnp.zeros(0, dtype)
    schedule = make_schedule(m, moving_bodies(m))

    def prepare(span: slice) -> _Row:
        links, joints = prepare_links(m, state, schedule, span), schedule.joint[span]
        axis = pick(parameter(m, "jnt_axis", dtype), joints, joints >= 0, ZERO)
        inertia = link_solids(m, masses, schedule, span, links).about_origin()
        rates = (None if x is None else _read_rates(m, x, joints, links) for x in (qvel, qacc))
        return _Row(links, axis, inertia, *rates)

    still, lift = (
        tuple(np.zeros(3, dtype)),
        vectors.scale(-1, vectors.split(acting_gravity(m, dtype))),
    )
    step: Any = _hold if qvel is None else _accelerate
    world = lift if qvel is None else _Motion(still, still, lift)
    head = jax.tree.map(lambda x: x[0], prepare(HEAD))
    start, own = step(world, head)

    blocks, children = [], Load(still, still)
    if len(schedule.body) > 1:
        rest = prepare(REST)
        _, loads = descend(step, schedule, world, start, rest)
        children, shares = ascend(_bear, schedule, children, (rest.link, rest.axis, loads))
        blocks += blocks_by_dof(m, schedule.joint[REST], shares)
    _, share = _bear(children, (head.link, head.axis, own))
    blocks += blocks_by_dof(m, schedule.joint[HEAD], share)
    return join(blocks, np.arange(m.nv), (1,), dtype)[0]


def _read_rates(m: Model, rates: jax.Array, joints: np.ndarray, links: Links) -> _Rates:
    types, address = joint_types(m, joints), m.jnt_dofadr[joints]
    free, ball, slide, hinge = (types == joint_type for joint_type in (FREE, BALL, SLIDE, HINGE))
    (speed,) = pick(rates, address, slide, (0.0,))
    return _Rates(
        pick(rates, address, hinge, (0.0,))[0],
        pick(rates, address + 3 * free, ball | free, ZERO) if (ball | free).any() else None,
        pick(rates, address, free, vectors.scale(speed, links.axis))
        if (slide | free).any()
        else None,
    )
