"""Decides which equalities and pairs of geoms matter to an IK problem, and which joints move."""

from collections.abc import Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from mjxutils._src.model.addresses import FREE, HINGE
from mjxutils._src.model.element_types import (
    WRAPPED_GEOMS,
    equality_bodies,
    is_disabled,
    is_one_of,
    tendons_with,
)
from mjxutils._src.model.frames import frame_bodies, resolve_frames
from mjxutils._src.model.names import describe, resolve, resolve_distinct, resolve_one
from mjxutils._src.model.selections import base_body, distance_pairs
from mjxutils._src.model.tendon_paths import tendon_path
from mjxutils._src.model.tree import dof_mask, relative_motion, subtree_mask
from mjxutils._src.user_warnings import warn
from mjxutils.types import Element, Elements, FrameType, Model, Pairs

WORLD = -1
"""Stands for the world among the frames that targets are relative to."""

CLOSURES = (mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtEq.mjEQ_WELD)
COUPLINGS = (mujoco.mjtEq.mjEQ_JOINT, mujoco.mjtEq.mjEQ_TENDON)


class Names(NamedTuple):
    """The arguments of `solve_ik` that name parts of the model."""

    frame_name: Elements | None
    frame_type: FrameType
    relative_to: Element | Sequence[Element | None] | None
    relative_type: FrameType | None
    com_body: Element | None
    joints: Elements | None
    equalities: bool | Elements
    avoid: Pairs | None


class Structure(NamedTuple):
    """The ids that those names stand for.

    Attributes:
        frames: The frames that have targets, `()` or `(n,)`.
        references: For each, the frame that its target is relative to, or `WORLD`.
        com_body: The root of the subtree whose center of mass has a target, if there is one.
        equalities: Those to hold.
        pairs: The pairs of geoms to keep apart, `(n, 2)`.
        is_pair_kept: For each pair in `avoid`, whether it is among them.
        joints: Those that may move, sorted.
        moves_target: For each degree of freedom, whether it moves something that has a target.
    """

    frames: np.ndarray
    references: np.ndarray
    com_body: int | None
    equalities: np.ndarray
    pairs: np.ndarray
    is_pair_kept: np.ndarray
    joints: np.ndarray
    moves_target: np.ndarray


def resolve_structure(m: Model, names: Names, has_com: bool, has_posture: bool) -> Structure:
    """A joint that has no bearing on any task is left out, unless a posture gives it a target."""
    if names.frame_name is None and not has_com:
        raise ValueError("there is no target: name a frame, or give com")
    frame_name = [] if names.frame_name is None else names.frame_name
    frames = resolve_frames(m, frame_name, names.frame_type)
    references = _references(m, names, frames.shape)
    bodies = frame_bodies(m, names.frame_type)[frames.ravel()]
    anchors = reference_bodies(m, names.relative_type or names.frame_type, references.ravel())
    moves_own = dof_mask(m)[bodies].any(axis=0)
    moves_target = relative_motion(m, anchors, bodies).any(axis=0)
    com_body = None
    if has_com:
        root = m.body_rootid[bodies[0] if bodies.size else base_body(m)]
        com_body = resolve_one(m, "body", root if names.com_body is None else names.com_body)
        moves_com = dof_mask(m)[subtree_mask(m)[com_body]].any(axis=0)
        moves_own, moves_target = moves_own | moves_com, moves_target | moves_com

    equalities = _chosen_equalities(m, names.equalities)
    couples = np.array([_equality_dofs(m, i) for i in equalities], bool).reshape(-1, m.nv)
    pairs = np.zeros((0, 2), int)
    if names.avoid is not None:
        pairs = distance_pairs(m, names.avoid, "avoid").reshape(-1, 2)
    if names.joints is None:
        # A frame of reference may be on a second arm, which helps, or on a loose object.
        is_loose = _in_trees_of(m, m.jnt_bodyid[m.jnt_type == FREE])
        is_robot = _linked_trees(m, moves_own | (moves_target & ~is_loose), couples)
        is_allowed = is_robot | ~_in_trees_of(m, np.append(anchors, m.geom_bodyid[pairs]))
    else:
        is_robot = is_allowed = np.isin(m.dof_jntid, resolve_distinct(m, "joint", names.joints))
    if not (is_allowed & moves_target).any():
        among = "" if names.joints is None else f" among {names.joints!r}"
        target = f"{names.frame_type} {frame_name!r}" if bodies.size else "the center of mass"
        raise ValueError(f"no joint{among} moves {target}")

    is_held = (couples & (is_allowed if has_posture else is_robot)).any(axis=1)
    is_held[is_held] = [_can_hold(m, i) for i in equalities[is_held]]
    moves_pair = (relative_motion(m, *m.geom_bodyid[pairs.T]) != 0) & is_robot
    if pairs.size and not moves_pair.any():
        raise ValueError("no joint that may move changes the distance of any pair in avoid")
    is_pair_kept = moves_pair.any(axis=1)

    is_useful = moves_target | couples[is_held].any(axis=0) | moves_pair.any(axis=0) | has_posture
    joints = np.unique(m.dof_jntid[is_allowed & is_useful])
    return Structure(
        frames,
        references,
        com_body,
        equalities[is_held],
        pairs[is_pair_kept],
        is_pair_kept,
        joints,
        moves_target,
    )


def periodic_hinges(m: Model, structure: Structure) -> np.ndarray:
    """Returns the hinges that may move, and of which a whole turn changes no task."""
    hinges = structure.joints[m.jnt_type[structure.joints] == HINGE]
    for equality in structure.equalities[is_one_of(m.eq_type[structure.equalities], *COUPLINGS)]:
        hinges = np.setdiff1d(hinges, m.dof_jntid[_equality_dofs(m, equality)])
    return hinges


def reference_bodies(m: Model, frame_type: FrameType, references: np.ndarray) -> np.ndarray:
    """Returns the body of each frame, and 0 for `WORLD`."""
    return np.pad(frame_bodies(m, frame_type), (0, 1))[references]


def _references(m: Model, names: Names, shape: tuple[int, ...]) -> np.ndarray:
    def find(name: Element | None) -> int:
        if name is None:
            return WORLD
        ids = resolve_frames(m, name, names.relative_type or names.frame_type)
        if ids.ndim:
            raise ValueError(f"relative_to takes one frame for each target, not {name!r}")
        return int(ids)

    given = np.array(names.relative_to, object)
    if given.ndim and given.shape != shape:
        raise ValueError(f"relative_to has shape {given.shape}, expected one frame or {shape}")
    return np.broadcast_to(np.reshape([*map(find, given.flat)], given.shape), shape).astype(int)


def _chosen_equalities(m: Model, equalities: bool | Elements) -> np.ndarray:
    """By default those that are active, but for those by which a mocap body drags a robot."""
    is_known = is_one_of(m.eq_type, *CLOSURES, *COUPLINGS)
    if not isinstance(equalities, bool | np.bool_):
        ids = np.unique(resolve(m, "equality", equalities))
        for unknown in ids[~is_known[ids]]:
            raise ValueError(
                f"{describe(m, 'equality', unknown)} is not a connect, weld, joint or tendon"
            )
        return ids
    is_enabled = equalities and not is_disabled(m, "equality") and not is_disabled(m, "constraint")
    is_chosen = is_known & np.asarray(m.eq_active0, bool) & is_enabled
    closures = np.flatnonzero(is_one_of(m.eq_type, *CLOSURES))
    rides_mocap = (m.body_mocapid[m.body_rootid] >= 0) & ~dof_mask(m).any(axis=1)
    bodies = equality_bodies(m, closures)
    is_in_one_tree = np.equal(*m.body_rootid[bodies])
    is_chosen[closures] &= is_in_one_tree | ~rides_mocap[bodies].any(axis=0)
    return np.flatnonzero(is_chosen)


def _coupled(m: Model, equality: int) -> list[int]:
    """Returns the one or two joints or tendons of a coupling."""
    return [i for i in (m.eq_obj1id[equality], m.eq_obj2id[equality]) if i >= 0]


def _equality_dofs(m: Model, equality: int) -> np.ndarray:
    """Returns a mask of the degrees of freedom that an equality's error depends on."""
    if is_one_of(m.eq_type[equality], *CLOSURES):
        return relative_motion(m, *equality_bodies(m, np.array([equality])))[0] != 0
    if is_one_of(m.eq_type[equality], mujoco.mjtEq.mjEQ_JOINT):
        return np.isin(m.dof_jntid, _coupled(m, equality))
    paths = [tendon_path(m, tendon) for tendon in _coupled(m, equality)]
    sites = np.concatenate([path.sites for path in paths])
    joints = np.concatenate([path.joints for path in paths])
    return relative_motion(m, *m.site_bodyid[sites.T]).any(axis=0) | np.isin(m.dof_jntid, joints)


def _can_hold(m: Model, equality: int) -> bool:
    is_tendon = is_one_of(m.eq_type[equality], mujoco.mjtEq.mjEQ_TENDON)
    if is_tendon and tendons_with(m, *WRAPPED_GEOMS)[_coupled(m, equality)].any():
        warn(
            f"inverse kinematics cannot hold {describe(m, 'equality', equality)}, whose tendon "
            "wraps around a geom, and leaves it out. To confirm that, list the others"
            " in `equalities`"
        )
        return False
    return True


def _in_trees_of(m: Model, bodies: np.ndarray) -> np.ndarray:
    """Returns a mask of the degrees of freedom in the kinematic trees that have these bodies."""
    return np.isin(m.body_rootid[m.dof_bodyid], m.body_rootid[bodies])


def _linked_trees(m: Model, is_marked: np.ndarray, couples: np.ndarray) -> np.ndarray:
    """Extends a mask of degrees of freedom to their whole trees, and along equalities to others."""
    while True:
        in_trees = _in_trees_of(m, m.dof_bodyid[is_marked])
        is_marked = in_trees | couples[(couples & in_trees).any(axis=1)].any(axis=0)
        if (is_marked == in_trees).all():
            return in_trees
