"""Reads the arguments of `edit_model`: which entries of a field each value is for."""

import functools
import math
import operator
from collections.abc import Iterator, Mapping
from typing import Any

import mujoco
import numpy as np

from mjxutils._src.compat import mjx_private
from mjxutils._src.editing.edit_rules import EDITABLE, editable_field
from mjxutils._src.editing.field_rows import describe_row, is_parameter_list, rows_of
from mjxutils._src.validation import check_shape
from mjxutils.types import Model


def read_field(m: Model, field: str) -> Any:
    return operator.attrgetter(mjx_private.field_path(m, field))(m)


def write_field(m: mujoco.MjModel, field: str, values: np.ndarray) -> None:
    owner, _, name = field.rpartition(".")
    setattr(m.opt if owner else m, name, values)


def check_unbatched(m: Model) -> None:
    single = _empty_model()
    for field in EDITABLE:
        shape, rank = np.shape(read_field(m, field)), np.ndim(read_field(single, field))
        check_shape(f"m.{field}", shape, shape[len(shape) - rank :])


@functools.cache
def _empty_model() -> mujoco.MjModel:
    return mujoco.MjSpec().compile()


def with_full_field_names(changes: Mapping[str, Any]) -> dict[str, Any]:
    """The changes by their fields' full names, if all may be edited."""
    return {editable_field(field): change for field, change in changes.items()}


def shape_of(value: Any) -> tuple[int, ...]:
    """Also of a list that holds traced numbers."""
    if isinstance(value, list | tuple):
        return (len(value), *(shape_of(value[0]) if value else ()))
    return np.shape(value)


def indexed_values(m: Model, field: str, change: Any) -> Iterator[tuple[Any, Any]]:
    """GeomPairs of an index into the field and a value that fits there."""
    shape = np.shape(read_field(m, field))
    if not isinstance(change, Mapping):
        if shape_of(change) or len(shape) > 1 or field.startswith(("opt.", "qpos")):
            check_shape(field, shape_of(change), shape)
        yield ..., change
        return
    taken = np.zeros(shape[:1], bool)
    for element, value in change.items():
        rows, given = rows_of(m, field, element), shape_of(value)
        name = describe_row(m, field, rows[0])
        if taken[rows].any():
            raise ValueError(f"{name} is given more than once")
        taken[rows] = True
        if len(shape) == 1:
            if given or (field.startswith("qpos") and len(rows) > 1):
                check_shape(name, given, rows.shape)
            yield rows, value
            continue
        may_be_short = is_parameter_list(field) or field.endswith("_size")
        width = min(math.prod(given), shape[1]) if may_be_short else shape[1]
        if given or not may_be_short:
            check_shape(name, given, (width,))
        yield (rows, slice(width)), value
