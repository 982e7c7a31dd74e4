"""The ways in which `randomize_model` varies a field, and the entries that each one means."""

import dataclasses
import fnmatch
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.editing.arguments import read_field, shape_of
from mjxutils._src.editing.field_rows import (
    element_kind,
    is_parameter_list,
    row_owners,
    table_shape,
)
from mjxutils._src.editing.locked_rows import locks
from mjxutils._src.editing.value_checks import PLACEHOLDER, check_edit, check_unlocked, is_range
from mjxutils._src.model.addresses import FREE
from mjxutils._src.model.names import element_names, resolve_one
from mjxutils._src.validation import check_positive, check_values, is_concrete
from mjxutils.types import Elements, Values


@dataclasses.dataclass(frozen=True)
class Variation:
    """A uniform draw from `low` to `high`: numbers, or one for each column. They may be traced."""

    low: Values
    high: Values
    _: dataclasses.KW_ONLY
    names: Elements | None = None
    """Names, ids or patterns such as `"*_hip"`. By default all but the world and free joints."""
    columns: int | Sequence[int] | None = None
    """By default all of a vector, and the first of a list of parameters such as `geom_friction`."""
    shared: bool = False
    """Whether the elements of one model share a draw."""
    log: bool = False
    """Whether the logarithm is uniform instead, for a range over decades."""

    def combine(self, old: Any, drawn: Any) -> Any:
        raise NotImplementedError("use Scale, Shift or Resample")


class Scale(Variation):
    """Multiplies. With plain numbers as bounds, an element's columns share one factor."""

    def combine(self, old: Any, drawn: Any) -> Any:
        return old * drawn


class Shift(Variation):
    """Adds."""

    def combine(self, old: Any, drawn: Any) -> Any:
        return old + drawn


class Resample(Variation):
    """Replaces."""

    def combine(self, old: Any, drawn: Any) -> Any:
        return np.zeros(old.shape, old.dtype) + drawn


class Draw(NamedTuple):
    """A variation of one field, seen as a table."""

    variation: Variation
    rows: np.ndarray
    columns: np.ndarray
    table_shape: tuple[int, int]

    def sample(self, key: jax.Array, dtype: np.dtype) -> jax.Array:
        variation = self.variation
        low, high = jnp.asarray(variation.low, dtype), jnp.asarray(variation.high, dtype)
        is_one_factor = isinstance(variation, Scale) and not (low.ndim or high.ndim)
        shape = 1 if variation.shared else len(self.rows), 1 if is_one_factor else len(self.columns)
        t = jax.random.uniform(key, shape, dtype)
        return low * (high / low) ** t if variation.log else low + (high - low) * t

    def apply(self, values: jax.Array, drawn: jax.Array) -> jax.Array:
        table, at = values.reshape(self.table_shape), np.ix_(self.rows, self.columns)
        return table.at[at].set(self.variation.combine(table[at], drawn)).reshape(values.shape)


def plan(m: mjx.Model, field: str, variation: Variation) -> Draw:
    if not isinstance(variation, Variation):
        raise TypeError(f"{field} needs a Scale, a Shift or a Resample, not {variation!r}")
    count, width = table_shape(field, np.shape(read_field(m, field)))
    rows = _rows(m, field, variation.names, count)
    if not rows.any():
        raise ValueError(f"the model has no {field} to randomise")
    old, changed = read_field(m, field), rows
    if isinstance(variation, Scale) and is_concrete(old):
        changed = rows & np.asarray(old).reshape(count, width).any(axis=1)
    check_unlocked(m, field, changed)
    columns = _columns(field, variation, width)
    if is_concrete(variation.low, variation.high):
        span = np.subtract(np.asarray(variation.high), np.asarray(variation.low))
        check_values(f"high - low for {field}", span, "zero or more", lambda x: x >= 0)
    if variation.log:
        check_positive(**{f"low for {field}, with log=True,": variation.low})
    return Draw(variation, np.flatnonzero(rows), columns, (count, width))


def _rows(m: mjx.Model, field: str, names: Elements | None, count: int) -> np.ndarray:
    kind, rows = element_kind(field), np.ones(count, bool)
    if names is None:
        if kind == "joint":
            rows = m.jnt_type[row_owners(m, field)] != FREE
        for lock in locks(m, field):
            rows &= ~np.logical_and(lock.is_unused, lock.rows)
        return rows
    owners, ids = row_owners(m, field), []
    known = element_names(m, str(kind))
    for name in np.atleast_1d(np.asarray(names, object)):
        is_pattern = isinstance(name, str) and name not in known
        found = [
            i for i, x in enumerate(known) if is_pattern and x and fnmatch.fnmatchcase(x, name)
        ]
        if is_pattern and kind == "body" and 0 in found:
            found.remove(0)
        ids += found or [resolve_one(m, str(kind), name)]
    return np.isin(owners, ids)


def _columns(field: str, variation: Variation, width: int) -> np.ndarray:
    bounds = {shape_of(variation.low), shape_of(variation.high)} - {()}
    if variation.columns is not None:
        columns = np.atleast_1d(variation.columns)
    elif is_parameter_list(field):
        columns = np.arange(min(max(bounds, default=(1,))[0], width))
    else:
        columns = np.arange(width)
    if (
        not set(columns) <= set(range(width))
        or len(set(columns)) != len(columns)
        or not columns.size
    ):
        raise ValueError(
            f"columns of {field} must be distinct, from 0 to {width - 1}, not {columns}"
        )
    if bounds - {columns.shape}:
        raise ValueError(
            f"low and high for {field} must be numbers, or one for each of its {len(columns)} "
            f"columns, not of shape {max(bounds - {columns.shape})}"
        )
    return columns


def check_extremes(m: mjx.Model, field: str, draws: list[Draw]) -> None:
    """Refuses ranges whose ends `edit_model` would refuse, and factors for nothing but zeros."""
    old = read_field(m, field)
    if not draws or not is_concrete(old, [(x.variation.low, x.variation.high) for x in draws]):
        return
    old = np.asarray(old, float).reshape(draws[0].table_shape)
    least, most = old.copy(), old.copy()
    for variation, rows, columns, _ in draws:
        at = np.ix_(rows, columns)
        if isinstance(variation, Scale) and np.abs([least[at], most[at]]).max() <= 2 * PLACEHOLDER:
            raise ValueError(
                f"{field} is zero in columns {columns.tolist()}, so Scale would do nothing: "
                "use Resample or Shift, or give other `columns`"
            )
        bounds = np.asarray(variation.low, float), np.asarray(variation.high, float)
        ends = [variation.combine(x[at], bound) for x in (least, most) for bound in bounds]
        least[at], most[at] = np.min(ends, axis=0), np.max(ends, axis=0)
    if field == "body_inertia":  # its triangle inequality is mended afterwards
        check_values("the least body_inertia", least, "zero or more", lambda x: x >= 0)
        return
    corners = [least, most]
    if is_range(field):
        corners.append(np.stack([most[:, 0], least[:, 1]], axis=1))
    for corner in corners:
        check_edit(m, field, old, corner)
