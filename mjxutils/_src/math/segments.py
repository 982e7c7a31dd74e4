"""Finds where a spline's queries lie among its knots, without losing the digits of late times.

An hour into a log, float32 rounds a time by a tenth of a millisecond. So times that are given in
float64 are subtracted in NumPy while tracing, and only their differences are rounded.
"""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.search import knot_below, rows
from mjxutils._src.validation import check_knots, is_concrete
from mjxutils.types import Values

# Rounding is harmless if it is below this fraction of the shortest segment.
_HARMLESS_ROUNDING = 2e-5
# A query this close to a knot, as a fraction of the shortest segment, is meant to be on it.
_ON_KNOT = 1e-6


class Segments(NamedTuple):
    """For each query, its place among the knots.

    Attributes:
        knot: The last knot that is not above it, or 0 if all are.
        start: The knot at which its segment starts. That is never the last of several knots.
        offset: Its distance from the knot `start`, which is negative before the first knot.
        widths: The widths of the segment before, its own and the one after. Zero if there is none.
        knot_count: The number of knots.
    """

    knot: jax.Array
    start: jax.Array
    offset: jax.Array
    widths: list[jax.Array]
    knot_count: int


def find_segments(x: Values, xs: Values, dtype: np.dtype, name: str = "xs") -> Segments:
    """Checks the knots `xs`, and finds the segment of each query `x`, in the precision `dtype`."""
    knots = jnp.asarray(xs, dtype)
    exact = unrounded(xs, dtype)
    is_never_rounded = exact is not None and unrounded(x, dtype) is not None
    check_knots(name, xs if is_concrete(xs) else knots, float if is_never_rounded else dtype)
    last_segment = max(len(knots) - 2, 0)
    if exact is None or not _needs_all_digits(exact, dtype):
        queries = jnp.asarray(x, dtype)
        knot = knot_below(queries, knots)
        start = jnp.minimum(knot, last_segment)
        near = [rows(knots, start + i) for i in (-1, 0, 1, 2)]
        widths = [after - before for before, after in itertools.pairwise(near)]
        return Segments(knot, start, queries - near[1], widths, len(knots))

    knot, from_knot = _measure_from_knots(x, exact, dtype)
    start = jnp.minimum(knot, last_segment)
    widths = differences_at(exact, [start - 1, start, start + 1], dtype)
    offset = from_knot + jnp.where(knot > start, widths[1], 0)
    return Segments(knot, start, offset, widths, len(knots))


def unrounded(values: Values, dtype: np.dtype) -> np.ndarray | None:
    """Returns concrete values in float64, if they were given with more digits than `dtype` has."""
    if isinstance(values, jax.Array) or not is_concrete(values):
        return None
    array = np.asarray(values)
    return array.astype(float, copy=False) if array.itemsize > np.dtype(dtype).itemsize else None


def differences_at(table: np.ndarray, indices: list[jax.Array], dtype: np.dtype) -> list[jax.Array]:
    """Returns `table[i + 1] - table[i]`, rounded after the subtraction. Past the ends it is 0."""
    padded = jnp.asarray(np.diff(table, axis=0, prepend=table[:1], append=table[-1:]), dtype)
    return [rows(padded, i + 1) for i in indices]


def _shortest_segment(xs: np.ndarray) -> float:
    widths = np.diff(xs)
    return widths[widths > 0].min(initial=np.inf)


def _needs_all_digits(xs: np.ndarray, dtype: np.dtype) -> bool:
    rounding = float(jnp.finfo(dtype).eps) * np.abs(xs).max()
    return rounding > _HARMLESS_ROUNDING * _shortest_segment(xs)


def _measure_from_knots(x: Values, xs: np.ndarray, dtype: np.dtype) -> tuple[jax.Array, jax.Array]:
    """Returns the last knot that is not above each query, and the query's distance from it."""
    exact = unrounded(x, dtype)
    if exact is not None:
        slack = _ON_KNOT * _shortest_segment(xs)
        knot = np.searchsorted(xs[1:], exact + slack, side="right")
        distance = exact - xs[knot]
        distance = np.where(np.abs(distance) <= slack, 0, distance)
        return jnp.asarray(knot, jnp.int32), jnp.asarray(distance, dtype)

    # The queries are rounded already. One that equals a rounded knot is taken to be on that knot.
    queries = jnp.asarray(x, dtype)
    rounded = xs.astype(dtype)
    index = knot_below(queries, jnp.asarray(rounded))
    start = rows(jnp.asarray(rounded), index)
    remainder = rows(jnp.asarray(xs - rounded, dtype), index)
    return index, (queries - start) - jnp.where(queries == start, 0, remainder)
