"""The order in which a tree scan visits the kinematic tree.

A scan steps from link to link. A link is one joint, or a body that has none. So a body with three
joints is three links, and every step does the same arithmetic.
"""

from typing import NamedTuple

import numpy as np

from mjxutils._src.model.addresses import SLIDE
from mjxutils._src.model.tree import dof_mask, subtree_mask
from mjxutils.types import Model

# The values of `Schedule.source` that are not slots: the parent is the link visited just before,
# the first link of all, or the world.
PREVIOUS = -1
FIRST = -2
WORLD = -3

NONE = -1
"""Stands for no joint, no slot or no link. It must be masked before it is used as an index."""


class Schedule(NamedTuple):
    """Links in the order visited. Every field but `last_link` has one entry for each link."""

    body: np.ndarray
    joint: np.ndarray  # NONE for a body without joints
    parent_joint: np.ndarray  # the joint of the parent link, or NONE
    starts_body: np.ndarray  # whether the link is its body's first
    source: np.ndarray  # where the parent's value is: a slot, PREVIOUS, FIRST or WORLD
    save: np.ndarray  # the slot that keeps the parent's value for later siblings, or NONE
    keeps_offset: np.ndarray  # False if the link is put at its parent's origin
    last_link: np.ndarray  # (nbody,): the link that ends each body, or NONE


class _Visit(NamedTuple):
    """A body that is still to be scheduled."""

    body: int
    slots_in_use: int  # by the branch points above it
    source: int
    save: int


def make_schedule(m: Model, bodies: np.ndarray, *, recenter: np.ndarray | bool = False) -> Schedule:
    """Schedules the given bodies and their ancestors, depth first.

    Args:
        m: The model.
        bodies: The ids of the bodies whose poses are wanted.
        recenter: For each body or for all, whether the result stays the same when its subtree is
            shifted. Its offsets above every rotating joint are then left out. That moves a robot to
            the origin, where float32 has the most digits for the distances between its parts.
    """
    is_wanted = subtree_mask(m)[:, bodies.ravel()].any(axis=1)
    children = _children_in_visiting_order(m, is_wanted)
    links: list[tuple[int, ...]] = []
    last_link = np.full(m.nbody, NONE)
    last_joint = np.full(m.nbody, NONE)

    pending = [_Visit(body, 0, WORLD, NONE) for body in reversed(children[0])]
    while pending:
        body, slots_in_use, source, save = pending.pop()
        parent_joint = last_joint[m.body_parentid[body]]
        joints = range(m.body_jntadr[body], m.body_jntadr[body] + m.body_jntnum[body])
        for i, joint in enumerate(joints or [NONE]):
            links.append((body, joint, parent_joint, i == 0, source, save))
            parent_joint = joint
            source = PREVIOUS
            save = NONE
        last_link[body] = len(links) - 1
        last_joint[body] = parent_joint
        pending += reversed(_visits(children[body], slots_in_use, is_first_link=len(links) == 1))

    body_of, joint_of, parent_of, starts, sources, saves = np.array(links, int).reshape(-1, 6).T
    keeps_offset = ~np.broadcast_to(recenter, m.nbody)[body_of]
    if not keeps_offset.all():
        keeps_offset |= _is_below_a_rotation(m, body_of, joint_of)
    return Schedule(
        body_of, joint_of, parent_of, starts > 0, sources, saves, keeps_offset, last_link
    )


def _visits(children: list[int], slots_in_use: int, is_first_link: bool) -> list[_Visit]:
    """Tells a link's children where to find its value."""
    if is_first_link or len(children) < 2:
        # The first link's value is known before the scan, so it needs no slot.
        return [
            _Visit(body, slots_in_use, PREVIOUS if i == 0 else FIRST, NONE)
            for i, body in enumerate(children)
        ]
    slot = slots_in_use
    first, *middle, last = children
    return [
        _Visit(first, slots_in_use + 1, PREVIOUS, slot),
        *(_Visit(body, slots_in_use + 1, slot, NONE) for body in middle),
        _Visit(last, slots_in_use, slot, NONE),  # the slot is free again below the last child
    ]


def _children_in_visiting_order(m: Model, is_wanted: np.ndarray) -> list[list[int]]:
    """Puts the child that needs most slots last, which bounds the slots by log2(nbody).

    This is Sethi-Ullman numbering (1970), by which compilers save registers.
    """
    children: list[list[int]] = [[] for _ in range(m.nbody)]
    slots_needed = [0] * m.nbody
    for body in reversed(np.flatnonzero(is_wanted).tolist()):
        own = children[body]
        own.sort(key=lambda child: (slots_needed[child], child))
        if own:
            # The body holds a slot of its own below every child but the last.
            earlier = [slots_needed[child] + 1 for child in own[:-1]]
            slots_needed[body] = max([*earlier, slots_needed[own[-1]]])
        if body != 0:
            children[m.body_parentid[body]].append(body)
    return children


def _is_below_a_rotation(m: Model, bodies: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """For each link, given by its body and its joint, whether a joint above it rotates."""
    rotates = m.jnt_type[m.dof_jntid] != SLIDE
    above = dof_mask(m)[bodies] & rotates
    own_or_later = (m.dof_jntid >= joints[:, None]) & (joints[:, None] != NONE)
    return (above & ~own_or_later).any(axis=1)
