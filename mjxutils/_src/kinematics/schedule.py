"""The order in which the sweep visits a tree.

The sweep steps from link to link. A link is one joint, or a body that has none, so that a
body with three joints is three links and every step does the same arithmetic.
"""

from typing import NamedTuple

import numpy as np

from mjxutils._src.model.addresses import SLIDE
from mjxutils._src.model.tree import dof_mask, subtree_mask
from mjxutils.types import Model

# The values of `Schedule.source` that are not slots.
PREVIOUS, FIRST, WORLD = -1, -2, -3

NONE = -1
"""Stands for no joint, no slot or no link. It must be masked before it indexes."""


class Schedule(NamedTuple):
    """Links in the order visited. All but `last_link` have an entry for each."""

    body: np.ndarray
    joint: np.ndarray  # NONE for a body without joints
    parent_joint: np.ndarray  # the joint of the parent link, or NONE
    starts_body: np.ndarray  # whether the link is its body's first
    source: np.ndarray  # where the parent's pose is: a slot, PREVIOUS, FIRST or WORLD
    save: np.ndarray  # the slot that keeps the parent's pose for later siblings, or NONE
    last_link: np.ndarray  # (nbody,): the link that ends each body, or NONE


def make_schedule(m: Model, bodies: np.ndarray) -> Schedule:
    """Schedules the given bodies and their ancestors, depth first."""
    children = _children_in_visiting_order(m, subtree_mask(m)[:, bodies.ravel()].any(axis=1))
    links: list[tuple[int, ...]] = []
    last_link = np.full(m.nbody, NONE)

    # Bodies still to visit: (body, slots in use above it, source, save).
    pending = [(body, 0, WORLD, NONE) for body in reversed(children[0])]
    while pending:
        body, slots, source, save = pending.pop()
        parent = last_link[m.body_parentid[body]]
        parent_joint = links[parent][1] if parent != NONE else NONE
        first_joint = m.body_jntadr[body]
        for i, joint in enumerate(range(first_joint, first_joint + m.body_jntnum[body]) or [NONE]):
            links.append((body, joint, parent_joint, i == 0, source, save))
            parent_joint, source, save = joint, PREVIOUS, NONE
        last_link[body] = len(links) - 1
        pending += reversed(_branches(children[body], slots, from_first=len(links) == 1))

    body_of, joint_of, parent_of, starts, sources, saves = np.array(links, int).reshape(-1, 6).T
    return Schedule(body_of, joint_of, parent_of, starts > 0, sources, saves, last_link)


def _branches(children: list[int], slots: int, from_first: bool) -> list[tuple[int, int, int, int]]:
    """Tells a link's children where to find its pose."""
    if from_first or len(children) < 2:
        # The first link's pose is known before the scan, so it needs no slot.
        return [(body, slots, FIRST if i else PREVIOUS, NONE) for i, body in enumerate(children)]
    eldest, *middle, youngest = children
    return [
        (eldest, slots + 1, PREVIOUS, slots),
        *((body, slots + 1, slots, NONE) for body in middle),
        (youngest, slots, slots, NONE),  # the slot is free again below the last child
    ]


def _children_in_visiting_order(m: Model, wanted: np.ndarray) -> list[list[int]]:
    """Puts the child that needs most slots last, which bounds the slots by log2(nbody)."""
    children: list[list[int]] = [[] for _ in range(m.nbody)]
    slots = [0] * m.nbody
    for body in reversed(np.flatnonzero(wanted).tolist()):
        own = children[body]
        own.sort(key=lambda child: (slots[child], child))
        slots[body] = max((slots[child] + (child != own[-1]) for child in own), default=0)
        if body:
            children[m.body_parentid[body]].append(body)
    return children


def below_a_rotation(m: Model, schedule: Schedule) -> np.ndarray:
    """For each link, whether a joint above it rotates."""
    rotates = m.jnt_type[m.dof_jntid] != SLIDE
    above = dof_mask(m)[schedule.body] & rotates
    own_or_later = (m.dof_jntid >= schedule.joint[:, None]) & (schedule.joint[:, None] != NONE)
    return (above & ~own_or_later).any(axis=1)
