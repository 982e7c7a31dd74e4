"""Turns a caller's names and defaults into the geoms, bodies and joints that a function uses."""

from collections.abc import Collection
from typing import get_args

import mujoco
import numpy as np

from mjxutils._src.model.element_types import is_shape
from mjxutils._src.model.frames import frame_bodies, resolve_frames
from mjxutils._src.model.names import describe, resolve, resolve_distinct
from mjxutils._src.model.tree import dof_mask, subtree_mask
from mjxutils._src.validation import check_choice, check_model
from mjxutils.types import Elements, FrameType, Model, SetType


def ground_geoms(m: Model, groups: Collection[int] | None) -> np.ndarray:
    """Returns the ids of the geoms that no joint moves, in these groups or by default in any."""
    body_moves = dof_mask(m).any(axis=1)
    return _in_groups(m, ~body_moves[m.geom_bodyid], m.geom_group, groups)


def ray_geoms(
    m: Model, groups: Collection[int] | None, include_static: bool, exclude_bodies: Elements | None
) -> np.ndarray:
    """Returns the ids of the geoms that pass the filters of `mj_ray`, apart from their alpha."""
    is_kept = include_static | (m.body_weldid[m.geom_bodyid] != 0)
    if exclude_bodies is not None:
        is_kept &= ~np.isin(m.geom_bodyid, resolve(m, "body", exclude_bodies))
    return _in_groups(m, is_kept, np.clip(m.geom_group, 0, mujoco.mjNGROUP - 1), groups)


def _in_groups(
    m: Model, is_kept: np.ndarray, geom_groups: np.ndarray, groups: Collection[int] | None
) -> np.ndarray:
    """Narrows a mask of geoms to some groups, and returns the ids. It rejects an SDF among them."""
    if groups is not None:
        if not isinstance(groups, Collection) or not all(map(_is_integer, groups)):
            raise TypeError(
                f"groups must be a list of group numbers, such as [0, 2], not {groups!r}"
            )
        is_kept = is_kept & np.isin(geom_groups, list(groups))
    sdfs = np.flatnonzero(is_kept & is_shape(m.geom_type, "sdf"))
    if sdfs.size:
        raise NotImplementedError(f"{describe(m, 'geom', sdfs[0])} is an SDF: leave out its group")
    return np.flatnonzero(is_kept)


def _is_integer(value: object) -> bool:
    return np.asarray(value).dtype.kind in "iu"


def frame_or_base(m: Model, frame_name: Elements | None, frame_type: FrameType) -> Elements:
    """Returns `frame_name`, or by default the base: the first body that has a joint."""
    check_model(m)
    if frame_name is not None:
        return frame_name
    if frame_type not in ("body", "inertial"):
        raise ValueError(f"name a {frame_type}: the default is the first body that has a joint")
    return base_body(m)


def base_body(m: Model) -> int:
    """Returns the first body that has a joint."""
    if not m.njnt:
        raise ValueError("name a body: the default is the first body that has a joint")
    return int(m.jnt_bodyid[0])


def joints_or_limited(m: Model, joints: Elements | None) -> np.ndarray:
    """Returns the ids of `joints`, or by default of all the joints that have limits."""
    check_model(m)
    return np.flatnonzero(m.jnt_limited) if joints is None else resolve(m, "joint", joints)


def contact_sides(
    m: Model,
    name: Elements,
    set_type: SetType,
    other_name: Elements | None,
    other_type: SetType | None,
    each: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Resolves the two sets of geoms in the arguments of `is_touching` and its relatives.

    Returns:
        The id of the geom or body whose frame represents the first set, a mask `(ngeom,)` of that
        set, and a mask of the other set. With `each`, all three have a leading axis for the names.
    """
    ids, own = _geom_masks(m, name, set_type)
    if not each:
        ids = np.asarray(ids.ravel()[0])
        own = _union(own)
    if other_name is None:
        return ids, own, ~own
    _, other = _geom_masks(m, other_name, other_type or set_type)
    return ids, own, _union(other) & ~own


def _geom_masks(m: Model, names: Elements, set_type: SetType) -> tuple[np.ndarray, np.ndarray]:
    """Returns the ids of the named geoms or bodies, and a mask of the geoms that each selects."""
    check_choice("the type of a set", set_type, get_args(SetType))
    ids = resolve(m, "geom" if set_type == "geom" else "body", names)
    if set_type == "geom":
        masks = ids[..., None] == np.arange(m.ngeom)
    elif set_type == "body":
        masks = ids[..., None] == m.geom_bodyid
    else:
        masks = subtree_mask(m)[ids][..., m.geom_bodyid]
    if not masks.any():
        raise ValueError(f"{set_type} {names!r} has no geom, so it can touch nothing")
    return ids, masks


def _union(masks: np.ndarray) -> np.ndarray:
    return np.atleast_2d(masks).any(axis=0)


def ik_joints(
    m: Model,
    frame_name: Elements,
    frame_type: FrameType,
    joints: Elements | None,
    has_posture: bool,
) -> np.ndarray:
    """Returns the sorted ids of the joints that inverse kinematics may move.

    A joint that moves none of the frames is left out, unless a posture gives it a target.
    """
    frames = resolve_frames(m, frame_name, frame_type).ravel()
    bodies = frame_bodies(m, frame_type)[frames]
    moves_a_frame = dof_mask(m)[bodies].any(axis=0)
    useful = np.unique(m.dof_jntid[moves_a_frame])
    allowed = np.arange(m.njnt) if joints is None else resolve_distinct(m, "joint", joints).ravel()
    if not np.isin(allowed, useful).any():
        among = "" if joints is None else f" among {joints!r}"
        raise ValueError(f"no joint{among} moves {frame_type} {frame_name!r}")
    return np.sort(allowed) if has_posture else np.intersect1d(allowed, useful)
