"""Refuses values for a model's fields that are not physical, or that would not take effect."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import mujoco
import numpy as np

from mjxutils._src.compat import mjx_private
from mjxutils._src.editing.field_rows import describe_row, table_shape
from mjxutils._src.editing.locked_rows import locks
from mjxutils._src.model.element_types import body_equalities, is_one_of, is_spatial
from mjxutils.types import Model

PLACEHOLDER = mujoco.mjMINVAL
"""Stands for zero where MJX leaves out what is zero."""

_Rules: TypeAlias = Iterable[tuple[np.ndarray, str]]
"""The rows that break each rule."""

_NOT_NEGATIVE = (
    "_mass _inertia _armature _damping _friction _frictionloss _capstan _size _cutoff "
    "opt.density opt.viscosity tolerance"
)
_POSITIVE = ("opt.timestep", "opt.impratio")

# Room for the rounding of a flat body's inertia in float32.
_TRIANGLE_SLACK = 1e-5


def is_direction(field: str) -> bool:
    """Whether a field's rows must have unit length."""
    return field.endswith(("quat", "_axis"))


def is_range(field: str) -> bool:
    return field.endswith(("range", "lengthspring"))


def check_unlocked(m: Model, field: str, rows: np.ndarray, *, is_whole: bool = False) -> None:
    """Refuses an edit of the marked rows, if one of them is locked.

    `is_whole` is for a whole field of traced values, whose changed rows cannot be told.
    """
    hint = ". If only other elements change, give those by name" if is_whole else ""
    for lock in locks(m, field):
        if not (is_whole and lock.is_unused) and (found := rows & lock.rows).any():
            row = describe_row(m, field, found.argmax())
            raise ValueError(f"cannot edit {row}: {lock.reason}{hint}")


def check_edit(m: Model, field: str, old: np.ndarray, new: np.ndarray) -> None:
    """Checks the rows that change. Rounding to float32 is no change."""
    old, new = (x.reshape(table_shape(field, x.shape)) for x in (old, new))
    differs = old.astype(np.float32) != new.astype(np.float32)
    changed = differs.any(axis=1)
    check_unlocked(m, field, changed)
    _refuse(m, field, new, changed, (*_entry_rules(field, new), *_rules(m, field, new, differs)))


def check_physical(m: Model, field: str, new: np.ndarray) -> None:
    """The checks that need no other entry of the field, which may be traced."""
    new = new.reshape(table_shape(field, new.shape))
    _refuse(m, field, new, True, _entry_rules(field, new))


def _refuse(m: Model, field: str, new: np.ndarray, changed: Any, rules: _Rules) -> None:
    for broken, rule in rules:
        if (found := broken & changed).any():
            row = found.argmax()
            values = " ".join(f"{x:g}" for x in new[row])
            raise ValueError(f"{describe_row(m, field, row)} cannot be {values}: {rule}")


def _entry_rules(field: str, new: np.ndarray) -> _Rules:
    is_undefined = np.isnan(new) if is_range(field) else ~np.isfinite(new)
    yield is_undefined.any(axis=1), "it must be a number"
    if field.endswith(tuple(_NOT_NEGATIVE.split())):
        yield (new < 0).any(axis=1), "it must not be negative"
    if field in _POSITIVE:
        yield new[:, 0] <= 0, "it must be positive"


def _rules(m: Model, field: str, new: np.ndarray, differs: np.ndarray) -> _Rules:
    is_moving_leaf = ~np.isin(np.arange(m.nbody), m.body_parentid) & (m.body_dofnum > 0)
    if "_solref" in field:
        yield (new[:, 0] > 0) != (new[:, 1] > 0), "both numbers are positive, or neither"
    if is_range(field):
        yield new[:, 0] > new[:, 1], "the lower end comes first"
    if is_direction(field):
        yield ~new.any(axis=1), "it has no direction"
    if field == "body_mass":
        yield is_moving_leaf & (new[:, 0] == 0), "a moving body needs mass"
    elif field == "body_inertia":
        yield is_moving_leaf & ~new.any(axis=1), "a moving body needs inertia"
        too_long = 2 * new.max(axis=1) > (1 + _TRIANGLE_SLACK) * new.sum(axis=1)
        yield too_long, "no moment of a real body exceeds the sum of the other two"
    elif field == "hfield_data":
        yield (new[:, 0] < 0) | (new[:, 0] > 1), "heights go from 0 to 1"
    elif field == "tendon_lengthspring":
        is_cable = is_spatial(m) & (new[:, 0] == 0) & (new[:, 1] > 0)
        rule = "the compiled range decides whether it is a cable, so change it in an MjSpec"
        yield is_cable != mjx_private.is_cable(m), rule
    elif field == "eq_data":
        connects, welds = body_equalities(m)
        yield connects & differs[:, 3:6].any(axis=1), "the second anchor follows from the first"
        follows = welds & (new[:, 11] != 0) & differs[:, 3:10].any(axis=1)
        yield follows, "its relative pose follows from qpos0, unless its last entry is 0"
    elif field == "geom_size":
        yield (
            (new[:, 0] == 0) & ~is_one_of(m.geom_type, mujoco.mjtGeom.mjGEOM_PLANE),
            "it has no size",
        )
        rule = "MJX would miss contacts with a height field. Compile it at its largest size"
        yield _outgrows_height_field(m, new), rule


def _outgrows_height_field(m: Model, size: np.ndarray) -> np.ndarray:
    """MJX fixes how many cells it searches under a geom from the size that it was put with."""
    geom = mujoco.mjtGeom
    terrain = is_one_of(m.geom_type, geom.mjGEOM_HFIELD)
    types, affinities = m.geom_contype[:, None], m.geom_conaffinity[:, None]
    meets = ((types & m.geom_conaffinity | affinities & m.geom_contype)[:, terrain]).any(axis=1)
    radius = np.select(
        [m.geom_type == int(t) for t in (geom.mjGEOM_SPHERE, geom.mjGEOM_CAPSULE, geom.mjGEOM_BOX)],
        [size[:, 0], size[:, 0] + size[:, 1], np.linalg.norm(size, axis=1)],
    )
    return meets & (radius > (1 + 1e-6) * mjx_private.radii_for_height_fields(m))
