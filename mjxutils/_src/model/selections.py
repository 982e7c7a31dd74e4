"""Turns a caller's names and defaults into the geoms, bodies and joints that a function uses."""

from collections.abc import Collection
from typing import get_args

import mujoco
import numpy as np

from mjxutils._src.model.element_types import is_shape, shape_name
from mjxutils._src.model.names import describe, resolve
from mjxutils._src.model.tree import dof_mask, subtree_mask
from mjxutils._src.validation import check_choice, check_model, is_concrete
from mjxutils.types import Elements, FrameType, Model, Pairs, SetType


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
    return ids, own, geom_set(m, other_name, other_type or set_type) & ~own


def geom_set(m: Model, names: Elements, set_type: SetType) -> np.ndarray:
    """Returns a mask `(ngeom,)` of the named geoms, or of those of the named bodies or subtrees."""
    return _union(_geom_masks(m, names, set_type)[1])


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


def distance_pairs(m: Model, pairs: Pairs, name: str = "pairs") -> np.ndarray:
    """Returns the checked ids of one pair of geoms, `(2,)`, or of several, `(n, 2)`."""
    check_model(m)
    if not is_concrete(pairs):
        raise TypeError(f"{name} must be known while tracing: close over them")
    given = np.array(pairs, object)
    if not given.size:
        raise ValueError(f"{name} is empty: there is no pair of geoms to measure")
    if given.ndim not in (1, 2) or given.shape[-1] != 2:
        raise ValueError(f"{name} has shape {given.shape}, expected (n, 2): two geoms for each")
    ids = resolve(m, "geom", given.ravel().tolist())
    if ids.size != given.size:
        raise ValueError(f"{name} takes no patterns: pass them to get_geom_pairs")

    rows = ids.reshape(-1, 2)
    lower, higher = np.sort(m.geom_type[rows], axis=1).T
    is_supported = is_shape(higher, "sphere capsule ellipsoid cylinder box mesh")
    is_supported &= ~is_shape(lower, "hfield") | is_shape(higher, "sphere capsule")
    for geom in rows[rows[:, 0] == rows[:, 1], 0]:
        raise ValueError(f"{describe(m, 'geom', geom)} is paired with itself")
    for pair in rows[~is_supported]:
        first, second = (f"{describe(m, 'geom', i)} ({shape_name(m.geom_type[i])})" for i in pair)
        raise NotImplementedError(
            f"there is no distance between {first} and {second}. One of the two must be a convex "
            "solid, a height field takes only spheres and capsules, and an SDF takes nothing"
        )
    return ids.reshape(given.shape)
