"""Parses the arguments of `edit_model`: which entries of a field each value is meant for."""

import math
from collections.abc import Iterator, Mapping
from types import EllipsisType
from typing import TypeAlias, TypeVar

import numpy as np

from mjxutils._src.editing.edit_rules import editable_field
from mjxutils._src.editing.field_access import read_field
from mjxutils._src.editing.field_rows import (
    describe_row,
    element_kind,
    is_parameter_list,
    row_owners,
)
from mjxutils._src.model.inputs import shape_of
from mjxutils._src.model.names import resolve_keys
from mjxutils._src.validation import check_shape, is_concrete
from mjxutils.types import Model, Values

Change: TypeAlias = Values | Mapping[str, Values] | Mapping[int, Values]
"""New values for a whole field, or for some elements by name, id or pattern."""

FieldIndex: TypeAlias = EllipsisType | np.ndarray | tuple[np.ndarray, slice]
"""Selects a whole field, some of its rows, or the first columns of some rows."""

T = TypeVar("T")


def with_full_field_names(changes: Mapping[str, T]) -> dict[str, T]:
    """Expands keys such as `gravity` to `opt.gravity`, and raises if one is not editable."""
    expanded = {editable_field(field): change for field, change in changes.items()}
    if len(expanded) < len(changes):
        raise ValueError(f"an option is given with and without `opt.`: {', '.join(changes)}")
    return expanded


def concrete_or_nan(value: Values) -> np.ndarray:
    """Returns the values as a new NumPy array, which is all NaN if they are traced."""
    return np.array(value, float) if is_concrete(value) else np.full(shape_of(value), np.nan)


def indexed_values(m: Model, field: str, change: Change) -> Iterator[tuple[FieldIndex, Values]]:
    """Yields pairs of an index into the field and the value to write there, checking shapes."""
    field_shape = np.shape(read_field(m, field))
    if not isinstance(change, Mapping):
        # A single number may fill a field that has one number for each element.
        has_scalar_rows = len(field_shape) <= 1 and not field.startswith(("opt.", "qpos"))
        if shape_of(change) or not has_scalar_rows:
            check_shape(field, shape_of(change), field_shape)
        yield ..., change
        return

    owners = row_owners(m, field)
    for ids, value in resolve_keys(m, str(element_kind(field)), change.items()):
        rows = np.flatnonzero(np.isin(owners, ids))
        name = describe_row(m, field, rows[0])
        value_shape = shape_of(value)
        if len(field_shape) == 1:
            # A single number may fill all of a joint's degrees of freedom, but not a quaternion.
            has_quaternion = field.startswith("qpos") and len(rows) > ids.size
            if value_shape or has_quaternion:
                check_shape(name, value_shape, rows.shape)
            yield rows, value
        elif is_parameter_list(field) or field.endswith("_size"):
            # As in MJCF, the first few entries may be given alone.
            width = min(math.prod(value_shape), field_shape[1])
            if value_shape:
                check_shape(name, value_shape, (width,))
            yield (rows, slice(width)), value
        else:
            width = field_shape[1]
            check_shape(name, value_shape, (width,))
            yield (rows, slice(width)), value
