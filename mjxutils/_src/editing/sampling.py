"""Resolves a variation to the rows and columns of a field, checks it, and samples from it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from mujoco import mjx

from mjxutils._src.editing.arguments import concrete_or_nan
from mjxutils._src.editing.contact_edits import warn_if_no_contact_changes
from mjxutils._src.editing.field_access import read_field
from mjxutils._src.editing.field_rows import (
    element_kind,
    is_parameter_list,
    row_owners,
    table_shape,
)
from mjxutils._src.editing.locked_rows import locks
from mjxutils._src.editing.value_checks import PLACEHOLDER, check_edit, check_unlocked, is_range
from mjxutils._src.editing.variations import Scale, Variation
from mjxutils._src.math.arrays import to_rank
from mjxutils._src.model.addresses import FREE
from mjxutils._src.model.inputs import shape_of
from mjxutils._src.model.names import resolve
from mjxutils._src.validation import check_positive, check_values, is_concrete
from mjxutils.types import Elements


class FieldSampler(NamedTuple):
    """A variation, and the indices of the rows and columns of one field that it applies to."""

    variation: Variation
    rows: np.ndarray
    columns: np.ndarray
    table_shape: tuple[int, int]

    def randomize(self, key: jax.Array, values: jax.Array) -> jax.Array:
        """Returns the field's values with one sample of the variation applied."""
        drawn = self._sample(key, values.dtype)
        table = values.reshape(self.table_shape)
        selected = np.ix_(self.rows, self.columns)
        table = table.at[selected].set(self.variation.combine(table[selected], drawn))
        return table.reshape(values.shape)

    def _sample(self, key: jax.Array, dtype: np.dtype) -> jax.Array:
        """Returns random numbers that broadcast to the selected rows and columns."""
        variation = self.variation
        low = jnp.asarray(variation.low, dtype)
        high = jnp.asarray(variation.high, dtype)
        columns_share_factor = isinstance(variation, Scale) and low.ndim == high.ndim == 0
        num_rows = 1 if variation.shared else len(self.rows)
        num_columns = 1 if columns_share_factor else len(self.columns)
        fraction = jax.random.uniform(key, (num_rows, num_columns), dtype)
        low = to_rank(low, fraction.ndim)
        high = to_rank(high, fraction.ndim)
        if variation.log:
            return low * (high / low) ** fraction
        return low + (high - low) * fraction


def make_sampler(m: mjx.Model, field: str, variation: Variation) -> FieldSampler:
    """Finds the entries of a field that a variation selects, and checks that they may vary."""
    if not isinstance(variation, Variation):
        raise TypeError(f"{field} needs a Scale, a Shift or a Resample, not {variation!r}")
    old = read_field(m, field)
    num_rows, num_columns = table_shape(field, np.shape(old))
    if variation.names is None:
        is_selected = _default_rows(m, field, num_rows)
    else:
        is_selected = _named_rows(m, field, variation.names)
        if not is_selected.any():
            raise ValueError(f"names selects no row of {field}: give a name, or leave names out")
    if not is_selected.any():
        raise ValueError(f"the model has no {field} to randomize")

    is_changed = is_selected
    if isinstance(variation, Scale) and is_concrete(old):
        # Scaling leaves a row of zeros as it is, so it does not matter whether that row is locked.
        is_changed = is_selected & np.asarray(old).reshape(num_rows, num_columns).any(axis=1)
    check_unlocked(m, field, is_changed)

    columns = selected_columns(field, variation, num_columns)
    if is_concrete(variation.low, variation.high):
        span = np.subtract(np.asarray(variation.high), np.asarray(variation.low))
        check_values(f"high - low for {field}", span, "zero or more", lambda x: x >= 0)
    if variation.log:
        check_positive(**{f"low for {field}, with log=True,": variation.low})
    return FieldSampler(variation, np.flatnonzero(is_selected), columns, (num_rows, num_columns))


def _default_rows(m: mjx.Model, field: str, num_rows: int) -> np.ndarray:
    """A mask of all the rows but those of free joints and those that the engine does not use."""
    is_selected = np.ones(num_rows, bool)
    if element_kind(field) == "joint":
        is_selected = m.jnt_type[row_owners(m, field)] != FREE
    for lock in locks(m, field):
        if lock.is_unused:
            is_selected &= np.logical_not(lock.rows)
    return is_selected


def _named_rows(m: mjx.Model, field: str, names: Elements) -> np.ndarray:
    """A mask of the rows that belong to the given names, ids and patterns."""
    return np.isin(row_owners(m, field), resolve(m, str(element_kind(field)), names))


def _each_name(names: Elements) -> np.ndarray:
    return np.atleast_1d(np.asarray(names, object))


def selected_columns(field: str, variation: Variation, width: int) -> np.ndarray:
    """Returns the indices of the columns to vary, and checks that the bounds fit them."""
    bound_shapes = {shape_of(variation.low), shape_of(variation.high)} - {()}
    if variation.columns is not None:
        columns = np.atleast_1d(variation.columns)
    elif is_parameter_list(field):
        num_bounds = max(bound_shapes)[0] if bound_shapes else 1
        columns = np.arange(min(num_bounds, width))
    else:
        columns = np.arange(width)

    are_in_range = np.issubdtype(columns.dtype, np.integer) and set(columns) <= set(range(width))
    are_distinct = len(set(columns)) == len(columns)
    if not (columns.size and are_in_range and are_distinct):
        raise ValueError(
            f"columns of {field} must be distinct integers from 0 to {width - 1}, not {columns}"
        )
    wrong_shapes = bound_shapes - {columns.shape}
    if wrong_shapes:
        raise ValueError(
            f"low and high for {field} must be numbers, or one for each of its {len(columns)} "
            f"columns, not of shape {max(wrong_shapes)}"
        )
    return columns


def _extremes(old: np.ndarray, samplers: list[FieldSampler]) -> tuple[np.ndarray, np.ndarray]:
    """Returns each entry's smallest and largest possible value, or NaN if that is traced."""
    smallest = old.copy()
    largest = old.copy()
    for variation, rows, columns, _ in samplers:
        selected = np.ix_(rows, columns)
        outcomes = [
            variation.combine(values[selected], concrete_or_nan(bound))
            for values in (smallest, largest)
            for bound in (variation.low, variation.high)
        ]
        smallest[selected] = np.min(outcomes, axis=0)
        largest[selected] = np.max(outcomes, axis=0)
    return smallest, largest


def check_contact_variations(m: mjx.Model, field: str, samplers: list[FieldSampler]) -> None:
    """Warns about each name, pattern or whole field whose samples all give the same contacts."""
    old = concrete_or_nan(read_field(m, field)).reshape(m.ngeom, -1)
    smallest, largest = _extremes(old, samplers)
    selections = []
    for variation, rows, columns, _ in samplers:
        in_columns = np.isin(np.arange(old.shape[1]), columns)
        if variation.names is None:
            masks = [np.isin(np.arange(m.ngeom), rows)]
        else:
            masks = [_named_rows(m, field, name) for name in _each_name(variation.names)]
        selections += [np.outer(mask, in_columns) for mask in masks]
    # A range of one value is an edit, and is compared with the old value.
    smallest = np.where(smallest == largest, old, smallest)
    warn_if_no_contact_changes(m, field, smallest, largest, selections)


def check_extremes(m: mjx.Model, field: str, samplers: list[FieldSampler]) -> None:
    """Raises if a sample could be a value that `edit_model` rejects, or if zeros are scaled."""
    old = read_field(m, field)
    all_bounds = [(sampler.variation.low, sampler.variation.high) for sampler in samplers]
    if not samplers or not is_concrete(old, all_bounds):
        return
    old = np.asarray(old, float).reshape(samplers[0].table_shape)
    for i, (variation, rows, columns, _) in enumerate(samplers):
        so_far = [values[np.ix_(rows, columns)] for values in _extremes(old, samplers[:i])]
        if isinstance(variation, Scale) and np.abs(so_far).max() <= 2 * PLACEHOLDER:
            raise ValueError(
                f"{field} is zero in columns {columns.tolist()}, so Scale would do nothing: "
                "use Resample or Shift, or give other `columns`"
            )

    smallest, largest = _extremes(old, samplers)
    if field == "body_inertia":
        # The triangle inequality needs no check, because `randomize_model` enforces it.
        check_values("the smallest body_inertia", smallest, "zero or more", lambda x: x >= 0)
        return
    check_edit(m, field, old, smallest)
    check_edit(m, field, old, largest)
    if is_range(field):
        narrowest = np.stack([largest[:, 0], smallest[:, 1]], axis=1)
        check_edit(m, field, old, narrowest)
