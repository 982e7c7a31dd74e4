"""Forward kinematics: the world poses of links and bodies, by one scan down the tree."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.kinematics.jacobians import Axes, Twist
from mjxutils._src.kinematics.links import Configuration, Links, joint_types, prepare_links
from mjxutils._src.kinematics.schedule import Schedule, make_schedule
from mjxutils._src.kinematics.tree_scan import FIRST_LINK, OTHER_LINKS, scan_down
from mjxutils._src.math import vectors
from mjxutils._src.math.static_indexing import take
from mjxutils._src.math.vectors import ZERO, PoseTuple, Vec, to_pose
from mjxutils._src.model.addresses import BALL, FREE, HINGE, SLIDE
from mjxutils.types import Model, Pose


class Segment(NamedTuple):
    """Consecutive links of a schedule, in world coordinates."""

    links: np.ndarray  # their indices in the schedule
    link_poses: PoseTuple
    joint_axes: Vec
    body_poses: Pose[jax.Array]


class Kinematics(NamedTuple):
    """The result of forward kinematics.

    The first link and the others are separate segments. Joining them costs a copy, so it is left
    to the function that assembles a result.
    """

    schedule: Schedule
    segments: list[Segment]
    last_body: PoseTuple  # can be read without storing the poses of the other links


def forward_kinematics(
    m: Model, state: Configuration, bodies: np.ndarray, *, recenter: np.ndarray | bool = False
) -> Kinematics:
    """Computes the world poses of the links of the given bodies and of their ancestors.

    `recenter` is for results that do not depend on position, as in `make_schedule`.
    """
    schedule = make_schedule(m, bodies, recenter=recenter)
    links = np.arange(len(schedule.body))
    world = vectors.origin(state.qpos.dtype)
    if not links.size:
        return Kinematics(schedule, [], world)

    # The first link hangs from the world, so it needs no step. Left out of the scan, a free or
    # mocap root does not make the offsets of all the other links depend on the state.
    first = prepare_links(m, state, schedule, FIRST_LINK)
    first_pose = first.pose_in_parent()
    segments = [Segment(links[:1], first_pose, first.axis, to_pose(first.body_pose(first_pose)))]
    last_links = first
    last_pose = jax.tree.map(lambda x: x[0], first_pose)
    if links.size > 1:
        last_links = prepare_links(m, state, schedule, OTHER_LINKS)
        last_pose, outputs = scan_down(_place_link, schedule, world, last_pose, last_links)
        segments.append(Segment(links[1:], *outputs))
    last_link = jax.tree.map(lambda x: x[-1], last_links)
    return Kinematics(schedule, segments, last_link.body_pose(last_pose))


def _place_link(
    parent: PoseTuple, link: Links
) -> tuple[PoseTuple, tuple[PoseTuple, Vec, Pose[jax.Array]]]:
    """One step of the scan: the world pose of a link, its joint's axis and its body's pose."""
    pose = vectors.compose(parent, link.pose_in_parent())
    # XLA removes the outputs that nobody reads. The body's pose is stacked here, while it is
    # still in the processor's cache.
    axis = vectors.rotate(link.axis, parent.quat)
    body = to_pose(link.body_pose(pose))
    return pose, (pose, axis, body)


def body_poses(kinematics: Kinematics, bodies: np.ndarray) -> Pose[jax.Array]:
    """The poses of bodies that forward kinematics has visited, or of the world."""
    origin = to_pose(vectors.origin(kinematics.last_body.pos[0].dtype))
    world = jax.tree.map(lambda x: x[None], origin)
    rows = kinematics.schedule.last_link[bodies] + 1  # the world has no link, and gets row 0

    def collect(*segments: jax.Array) -> jax.Array:
        return take(jnp.concatenate(segments), rows, axis=0)

    return jax.tree.map(collect, world, *(segment.body_poses for segment in kinematics.segments))


def body_pose_tuples(kinematics: Kinematics, bodies: np.ndarray) -> PoseTuple:
    """`body_poses` as components, each of the shape of `bodies`."""
    schedule = kinematics.schedule
    if np.all(schedule.last_link[bodies] == len(schedule.body) - 1):
        return jax.tree.map(lambda x: jnp.broadcast_to(x, bodies.shape), kinematics.last_body)
    return PoseTuple(*map(vectors.split, body_poses(kinematics, bodies)))


def motion_axes(m: Model, kinematics: Kinematics) -> list[Axes]:
    """The axes of all degrees of freedom that were visited, in one block for each kind."""
    dtype = kinematics.last_body.pos[0].dtype
    blocks = []
    for links, (pos, quat), joint_axes, _ in kinematics.segments:
        joints = kinematics.schedule.joint[links]
        types = joint_types(m, joints)

        scalar = np.flatnonzero(np.isin(types, (HINGE, SLIDE)))
        if scalar.size:
            is_hinge = types[scalar] == HINGE
            axis = _take(joint_axes, scalar)
            angular = vectors.select(is_hinge, axis, ZERO)
            linear = vectors.select(is_hinge, ZERO, axis)
            twist = Twist(_take(pos, scalar), angular, linear)
            blocks.append(Axes(m.jnt_dofadr[joints[scalar]], twist))

        free = np.flatnonzero(types == FREE)
        if free.size:
            dofs, world_axes = _xyz_dofs(m.jnt_dofadr[joints[free]], dtype)
            blocks.append(Axes(dofs, Twist(ZERO, ZERO, world_axes)))

        spherical = np.flatnonzero(np.isin(types, (FREE, BALL)))
        if spherical.size:
            # A free joint's rotation comes after its three translations.
            starts = m.jnt_dofadr[joints[spherical]] + np.where(types[spherical] == FREE, 3, 0)
            dofs, body_axes = _xyz_dofs(starts, dtype)
            rows = np.repeat(spherical, 3) if spherical.size > 1 else spherical
            angular = vectors.rotate(body_axes, _take(quat, rows))
            blocks.append(Axes(dofs, Twist(_take(pos, rows), angular, ZERO)))
    return blocks


def _take(vec: Vec, indices: np.ndarray) -> Vec:
    return tuple(take(x, indices) for x in vec)


def _xyz_dofs(starts: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, Vec]:
    """Three degrees of freedom from each start, and the x, y and z axes that go with them."""
    unit_vectors = np.tile(np.eye(3, dtype=dtype), (len(starts), 1))
    return (starts[:, None] + np.arange(3)).ravel(), vectors.split(unit_vectors)
