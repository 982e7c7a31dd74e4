"""Rejects values for a model's fields that are not physical, or that would have no effect."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import mujoco
import numpy as np

from mjxutils._src.compat import engine, mjx_private, model_fields, warp
from mjxutils._src.editing.field_rows import describe_row, table_shape
from mjxutils._src.editing.locked_rows import locks
from mjxutils._src.model.element_types import body_equalities, is_one_of, is_spatial
from mjxutils.types import Model

PLACEHOLDER = mujoco.mjMINVAL
"""A tiny number that stands in for zero where MJX would drop a feature whose value is zero."""

_Violation: TypeAlias = tuple[np.ndarray, str]
"""A mask of the rows that break a rule, and that rule in words."""

_NON_NEGATIVE_SUFFIXES = (
    "_mass",
    "_inertia",
    "_armature",
    "_damping",
    "_friction",
    "_frictionloss",
    "_capstan",
    "_size",
    "_cutoff",
    "opt.density",
    "opt.viscosity",
    "tolerance",
)
_POSITIVE_FIELDS = ("opt.timestep", "opt.impratio")

# A flat body meets the triangle inequality exactly, so rounding to float32 can just break it.
_TRIANGLE_TOLERANCE = 1e-5
_RADIUS_TOLERANCE = 1e-6


def is_direction(field: str) -> bool:
    """Whether a field's rows must have unit length."""
    return field.endswith(("quat", "_axis"))


def is_range(field: str) -> bool:
    """Whether a field's rows are a lower and an upper bound."""
    return field.endswith(("range", "lengthspring"))


def check_unlocked(
    m: Model, field: str, edited_rows: np.ndarray, *, is_whole_field: bool = False
) -> None:
    """Raises if one of the rows in the mask is locked.

    `is_whole_field` is for a traced value of the whole field, where nobody can tell which rows
    really change. Locked rows that the engine does not use are then let through.
    """
    hint = ". If only other elements change, give those by name" if is_whole_field else ""
    for lock in locks(m, field):
        if is_whole_field and lock.is_unused:
            continue
        is_blocked = edited_rows & lock.rows
        if is_blocked.any():
            name = describe_row(m, field, is_blocked.argmax())
            raise ValueError(f"cannot edit {name}: {lock.reason}{hint}")


def check_edit(m: Model, field: str, old: np.ndarray, new: np.ndarray) -> None:
    """Runs every check on the rows that change. Rounding to float32 does not count as a change."""
    old = old.reshape(table_shape(field, old.shape))
    new = new.reshape(table_shape(field, new.shape))
    changed_entries = old.astype(np.float32) != new.astype(np.float32)
    changed_rows = changed_entries.any(axis=1)
    check_unlocked(m, field, changed_rows)
    violations = [*_entry_violations(field, new), *_row_violations(m, field, new, changed_entries)]
    _raise_first(m, field, new, [(rows & changed_rows, rule) for rows, rule in violations])


def check_each_entry(m: Model, field: str, new: np.ndarray) -> None:
    """Runs only the checks that look at one entry at a time, for a field that is partly traced."""
    new = new.reshape(table_shape(field, new.shape))
    _raise_first(m, field, new, _entry_violations(field, new))


def _raise_first(m: Model, field: str, new: np.ndarray, violations: Iterable[_Violation]) -> None:
    for rows, rule in violations:
        if rows.any():
            row = int(rows.argmax())
            values = " ".join(f"{x:g}" for x in new[row])
            raise ValueError(f"{describe_row(m, field, row)} cannot be {values}: {rule}")


def _entry_violations(field: str, new: np.ndarray) -> Iterator[_Violation]:
    """The rules that each entry must meet by itself."""
    is_invalid = np.isnan(new) if is_range(field) else ~np.isfinite(new)  # ranges may be infinite
    yield is_invalid.any(axis=1), "it must be a number"
    if field.endswith(_NON_NEGATIVE_SUFFIXES):
        yield (new < 0).any(axis=1), "it must not be negative"
    if field in _POSITIVE_FIELDS:
        yield new[:, 0] <= 0, "it must be positive"


def _row_violations(
    m: Model, field: str, new: np.ndarray, changed_entries: np.ndarray
) -> Iterator[_Violation]:
    """The rules that relate the entries of a row to each other or to the rest of the model."""
    if "_solref" in field:
        yield (new[:, 0] > 0) != (new[:, 1] > 0), "both numbers must be positive, or neither"
    if is_range(field):
        yield new[:, 0] > new[:, 1], "the lower end comes first"
    if is_direction(field):
        yield ~new.any(axis=1), "a vector of zeros has no direction"

    if field == "body_mass":
        yield _is_moving_leaf(m) & (new[:, 0] == 0), "a moving body needs mass"
    elif field == "body_inertia":
        yield _is_moving_leaf(m) & ~new.any(axis=1), "a moving body needs inertia"
        breaks_triangle = 2 * new.max(axis=1) > (1 + _TRIANGLE_TOLERANCE) * new.sum(axis=1)
        yield breaks_triangle, "no principal moment may exceed the sum of the other two"
    elif field == "hfield_data":
        yield (new[:, 0] < 0) | (new[:, 0] > 1), "heights must be from 0 to 1"
    elif field == "tendon_lengthspring" and engine.HAS_CABLES and not warp.is_warp(m):
        would_be_cable = is_spatial(m) & (new[:, 0] == 0) & (new[:, 1] > 0)
        rule = "this changes whether the tendon is a cable, so set it in an MjSpec and recompile"
        yield would_be_cable != mjx_private.is_cable(m), rule
    elif field == "eq_data":
        is_connect, is_weld = body_equalities(m)
        rule = "its second anchor is computed from the first"
        yield is_connect & changed_entries[:, 3:6].any(axis=1), rule
        uses_qpos0 = is_weld & model_fields.welds_at_qpos0(new)
        rule = "its relative pose is computed from qpos0, unless its last entry is 0"
        yield uses_qpos0 & changed_entries[:, 3:10].any(axis=1), rule
    elif field == "geom_size":
        is_plane = is_one_of(m.geom_type, mujoco.mjtGeom.mjGEOM_PLANE)
        yield (new[:, 0] == 0) & ~is_plane, "the geom would have no size"
        rule = "MJX would miss contacts with a height field. Compile the geom at its largest size"
        if not warp.is_warp(m):
            yield _is_too_large_for_height_field(m, new), rule


def _is_moving_leaf(m: Model) -> np.ndarray:
    """For each body, whether it has joints and no children that could supply the mass."""
    has_children = np.isin(np.arange(m.nbody), m.body_parentid)
    return ~has_children & (m.body_dofnum > 0)


def _is_too_large_for_height_field(m: Model, size: np.ndarray) -> np.ndarray:
    """For each geom, whether it can touch a height field and has outgrown its search area.

    `mjx.put_model` fixes how many cells are searched under a geom from its size at that time.
    """
    geom = mujoco.mjtGeom
    is_height_field = is_one_of(m.geom_type, geom.mjGEOM_HFIELD)
    type_matches_affinity = (m.geom_contype[:, None] & m.geom_conaffinity[None, :]) != 0
    can_collide = type_matches_affinity | type_matches_affinity.T
    can_touch_height_field = can_collide[:, is_height_field].any(axis=1)
    radius_by_type = {
        geom.mjGEOM_SPHERE: size[:, 0],
        geom.mjGEOM_CAPSULE: size[:, 0] + size[:, 1],
        geom.mjGEOM_BOX: np.linalg.norm(size, axis=1),
    }
    radius = np.select(
        [is_one_of(m.geom_type, geom_type) for geom_type in radius_by_type],
        list(radius_by_type.values()),
    )
    searched_radius = mjx_private.radii_for_height_fields(m)
    return can_touch_height_field & (radius > (1 + _RADIUS_TOLERANCE) * searched_radius)
