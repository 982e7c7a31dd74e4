"""The sweep: links' poses in the world, by one scan over a static schedule."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.kinematics.jacobians import Axes, Twist
from mjxutils._src.kinematics.links import Configuration, Links, joint_types, prepare_links
from mjxutils._src.kinematics.schedule import Schedule, make_schedule
from mjxutils._src.kinematics.tree_scan import HEAD, REST, descend
from mjxutils._src.math import vectors
from mjxutils._src.math.static_indexing import take
from mjxutils._src.math.vectors import ZERO, PoseTuple, Vec, to_pose
from mjxutils._src.model.addresses import BALL, FREE, HINGE, SLIDE
from mjxutils.types import Model, Pose


class Stretch(NamedTuple):
    """Consecutive links in world coordinates."""

    links: np.ndarray
    placement: PoseTuple
    axis: Vec
    bodies: Pose[jax.Array]


class Sweep(NamedTuple):
    """The links that were swept. Stretches stay apart until a result is joined from them."""

    schedule: Schedule
    stretches: list[Stretch]
    end: PoseTuple  # of the last link's body, which can be read without keeping the others


def sweep(m: Model, state: Configuration, bodies: np.ndarray) -> Sweep:
    """Places the links of the given bodies and of their ancestors."""
    schedule = make_schedule(m, bodies)
    links = np.arange(len(schedule.body))
    if not links.size:
        return Sweep(schedule, [], vectors.origin(state.qpos.dtype))

    # The first link hangs from the world, so it needs no step. Left out of the scan, a free or
    # mocap root does not make the offsets of all the other links depend on the state.
    first = prepare_links(m, state, schedule, HEAD)
    start = first.placement()
    stretches = [Stretch(links[:1], start, first.axis, to_pose(first.body_placement(start)))]
    last, end = first, jax.tree.map(lambda x: x[0], start)
    if links.size > 1:
        last = prepare_links(m, state, schedule, REST)
        end, outputs = descend(_place, schedule, vectors.origin(state.qpos.dtype), end, last)
        stretches.append(Stretch(links[1:], *outputs))
    return Sweep(schedule, stretches, jax.tree.map(lambda x: x[-1], last).body_placement(end))


def _place(
    parent: PoseTuple, link: Links
) -> tuple[PoseTuple, tuple[PoseTuple, Vec, Pose[jax.Array]]]:
    placement = vectors.compose(parent, link.placement())
    # Outputs that go unused are compiled away. Bodies' poses are stacked here, in the cache.
    axis, body = vectors.rotate(link.axis, parent.quat), to_pose(link.body_placement(placement))
    return placement, (placement, axis, body)


def body_poses(swept: Sweep, bodies: np.ndarray) -> Pose[jax.Array]:
    """The poses of bodies that were swept, or of the world."""
    world = jax.tree.map(lambda x: x[None], to_pose(vectors.origin(swept.end.pos[0].dtype)))
    rows = swept.schedule.last_link[bodies] + 1  # the world has no link, and gets row 0

    def collect(*stretches: jax.Array) -> jax.Array:
        return take(jnp.concatenate(stretches), rows, axis=0)

    return jax.tree.map(collect, world, *(stretch.bodies for stretch in swept.stretches))


def body_placements(swept: Sweep, bodies: np.ndarray) -> PoseTuple:
    """`body_poses` as components, each of the shape of `bodies`."""
    if np.all(swept.schedule.last_link[bodies] == len(swept.schedule.body) - 1):
        return jax.tree.map(lambda x: jnp.broadcast_to(x, bodies.shape), swept.end)
    return PoseTuple(*map(vectors.split, body_poses(swept, bodies)))


def motion_axes(m: Model, swept: Sweep) -> list[Axes]:
    """The axes of all degrees of freedom that were swept, in blocks of like joints."""
    dtype = swept.end.pos[0].dtype
    blocks = []
    for links, (pos, quat), axis, _ in swept.stretches:
        joints = swept.schedule.joint[links]
        types = joint_types(m, joints)

        scalar = np.flatnonzero(np.isin(types, (HINGE, SLIDE)))
        if scalar.size:
            hinge, axis = types[scalar] == HINGE, _take(axis, scalar)
            angular, linear = vectors.select(hinge, axis, ZERO), vectors.select(hinge, ZERO, axis)
            twist = Twist(_take(pos, scalar), angular, linear)
            blocks.append(Axes(m.jnt_dofadr[joints[scalar]], twist))

        free = np.flatnonzero(types == FREE)
        if free.size:
            dofs, world_axes = _triples(m.jnt_dofadr[joints[free]], dtype)
            blocks.append(Axes(dofs, Twist(ZERO, ZERO, world_axes)))

        turning = np.flatnonzero(np.isin(types, (FREE, BALL)))
        if turning.size:
            starts = m.jnt_dofadr[joints[turning]] + 3 * (types[turning] == FREE)
            dofs, body_axes = _triples(starts, dtype)
            rows = np.repeat(turning, 3) if turning.size > 1 else turning
            angular = vectors.rotate(body_axes, _take(quat, rows))
            blocks.append(Axes(dofs, Twist(_take(pos, rows), angular, ZERO)))
    return blocks


def _take(vec: Vec, indices: np.ndarray) -> Vec:
    return tuple(take(x, indices) for x in vec)


def _triples(starts: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, Vec]:
    """Three degrees of freedom from each start, and the x, y and z axes that go with them."""
    unit_vectors = np.tile(np.eye(3, dtype=dtype), (len(starts), 1))
    return (starts[:, None] + np.arange(3)).ravel(), vectors.split(unit_vectors)
