"""The geoms, bodies and joints that a function works on, from what its caller names."""

from collections.abc import Collection
from typing import Any

import mujoco
import numpy as np

from mjxutils._src.model.frames import frame_bodies, resolve_frames
from mjxutils._src.model.names import describe, resolve, resolve_distinct
from mjxutils._src.model.tree import dof_mask, subtree_mask
from mjxutils._src.validation import check_choice, check_model
from mjxutils.types import Elements, FrameType, Model, SetType


def ground_geoms(m: Model, groups: Collection[int] | None) -> np.ndarray:
    """The geoms in these groups that no joint moves."""
    is_ground = ~dof_mask(m).any(axis=1)[m.geom_bodyid]
    if groups is not None:
        if not isinstance(groups, Collection) or any(
            np.asarray(x).dtype.kind not in "iu" for x in groups
        ):
            raise TypeError(
                f"groups must be a list of group numbers, such as [0, 2], not {groups!r}"
            )
        is_ground &= np.isin(m.geom_group, list(groups))
    for i in np.flatnonzero(is_ground & (m.geom_type == int(mujoco.mjtGeom.mjGEOM_SDF))):
        raise NotImplementedError(f"{describe(m, 'geom', int(i))} is an SDF: leave out its group")
    return np.flatnonzero(is_ground)


def frame_or_base(m: Model, frame_name: Elements | None, frame_type: FrameType) -> Elements:
    """The frame that is named, or else the first body that has a joint."""
    check_model(m)
    if frame_name is not None:
        return frame_name
    if frame_type not in ("body", "inertial") or not m.njnt:
        raise ValueError(f"name a {frame_type}: the default is the first body that has a joint")
    return int(m.jnt_bodyid[0])


def joints_or_limited(m: Model, joints: Elements | None) -> np.ndarray:
    """The joints that are named, or else all that are limited."""
    check_model(m)
    return np.flatnonzero(m.jnt_limited) if joints is None else resolve(m, "joint", joints)


def _geom_sets(m: Model, names: Elements, set_type: Any) -> tuple[np.ndarray, np.ndarray]:
    check_choice("the type of a set", set_type, ("geom", "body", "subtree"))
    ids = resolve(m, "geom" if set_type == "geom" else "body", names)
    if set_type == "subtree":
        masks = subtree_mask(m)[ids][..., m.geom_bodyid]
    else:
        masks = ids[..., None] == (np.arange(m.ngeom) if set_type == "geom" else m.geom_bodyid)
    if not masks.any():
        raise ValueError(f"{set_type} {names!r} has no geom, so it can touch nothing")
    return ids, masks


def contact_sides(
    m: Model,
    name: Elements,
    set_type: SetType,
    other_name: Elements | None,
    other_type: SetType | None,
    each: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The elements whose frames stand for the sets, and masks of the geoms on the two sides."""
    ids, own = _geom_sets(m, name, set_type)
    if not each:
        ids, own = ids.ravel()[0], own.reshape(-1, m.ngeom).any(axis=0)
    if other_name is None:
        return np.asarray(ids), own, ~own
    other = _geom_sets(m, other_name, other_type or set_type)[1].reshape(-1, m.ngeom).any(axis=0)
    return np.asarray(ids), own, other & ~own


def ik_joints(
    m: Model,
    frame_name: Elements,
    frame_type: FrameType,
    joints: Elements | None,
    has_posture: bool,
) -> np.ndarray:
    """The joints that inverse kinematics may move. Those that move no frame need a posture."""
    bodies = frame_bodies(m, frame_type)[resolve_frames(m, frame_name, frame_type).ravel()]
    useful = np.unique(m.dof_jntid[dof_mask(m)[bodies].any(axis=0)])
    allowed = np.arange(m.njnt) if joints is None else resolve_distinct(m, "joint", joints).ravel()
    if not np.isin(allowed, useful).any():
        among = "" if joints is None else f" among {joints!r}"
        raise ValueError(f"no joint{among} moves {frame_type} {frame_name!r}")
    return np.sort(allowed) if has_posture else np.intersect1d(allowed, useful)
