"""Zero-order hold, linear interpolation and cubic Hermite splines.

A spline's value is written as one row of `ys`, plus a weighted sum of the differences between
neighboring rows. The weights depend only on `x` and `xs`, so splines with the same knots share that
work. A query reads at most four rows, however many knots there are.
"""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.compat.shard_map import jvp
from mjxutils._src.math.arrays import float_type, leading
from mjxutils._src.math.search import rows
from mjxutils._src.math.segments import Segments, differences_at, find_segments, unrounded
from mjxutils._src.validation import check_count, check_real, check_rows
from mjxutils.types import Spline, Values

_ResultT = TypeVar("_ResultT")


def zero_order_hold(x: Values, xs: Values, ys: Values, *, derivative: int = 0) -> jax.Array:
    """Returns the value at the last knot that is not above `x`.

    Before the first knot, it is the first value. The comparison is exact, so a query that rounds to
    just below a knot gets the value before that knot.

    Args:
        x: The queries, of any shape.
        xs: The knots, `(n,)`, sorted.
        ys: The values at the knots, `(n, ...)`. Integers and booleans keep their type.
        derivative: The order of the derivative with respect to `x`. Every derivative is zero.

    Returns:
        The values, of shape `x.shape + ys.shape[1:]`. If `ys` holds floats, a NaN in `x` gives NaN.

    Raises:
        ValueError: If there are no knots, or if concrete ones are not finite and sorted.

    Example:
        >>> mxu.zero_order_hold([-1, 0.5, 1, 9], [0, 1, 3], [10, 20, 30]).tolist()
        [10, 10, 20, 30]
    """
    check_count("derivative", derivative)
    segments = find_segments(x, xs, float_type(x, xs))
    check_real("ys", ys)
    table = jnp.asarray(ys)
    check_rows("ys", table.shape, segments.knot_count)
    if derivative > 0:
        table = jnp.zeros_like(table)
    values = rows(table, segments.knot)
    if not jnp.issubdtype(table.dtype, jnp.floating):
        return values
    return jnp.where(leading(jnp.isnan(segments.offset), values), jnp.nan, values)


def linear_interpolation(x: Values, xs: Values, ys: Values, *, derivative: int = 0) -> jax.Array:
    """Interpolates along straight lines between knots.

    The derivative at a knot is that of the line that starts there, or at the last knot, of the line
    that ends there. The ends and repeated knots behave as in `cubic_interpolation`.

    Args:
        x: The queries, of any shape.
        xs: The knots, `(n,)`, sorted.
        ys: The values at the knots, `(n, ...)`.
        derivative: The order of the derivative with respect to `x`: 1 gives the velocity.

    Returns:
        The values or derivatives, of shape `x.shape + ys.shape[1:]`. A NaN in `x` gives NaN.

    Raises:
        ValueError: If there are no knots, or if concrete ones are not finite and sorted.

    Example:
        >>> mxu.linear_interpolation([-1, 0.5, 2], [0, 1, 3], [0, 2, 1]).tolist()
        [0.0, 1.0, 1.5]
    """
    return _interpolate(x, xs, ys, "linear", derivative)


def cubic_interpolation(x: Values, xs: Values, ys: Values, *, derivative: int = 0) -> jax.Array:
    """Interpolates with a cubic Hermite spline, which has a continuous first derivative.

    The derivative at a knot is the mean of the two secants that meet there. At the first and last
    knots, it is the one secant. With evenly spaced knots, this is the Catmull-Rom spline.

    Outside the knots, the value is that of the nearer end and the derivative is zero. A repeated
    knot is a jump: its last row is the value there, and the two sides are separate splines.

    Args:
        x: The queries, of any shape.
        xs: The knots, `(n,)`, sorted.
        ys: The values at the knots, `(n, ...)`.
        derivative: The order of the derivative with respect to `x`: 1 gives the velocity, and 2
            the acceleration.

    Returns:
        The values or derivatives, of shape `x.shape + ys.shape[1:]`. A NaN in `x` gives NaN.

    Raises:
        ValueError: If there are no knots, or if concrete ones are not finite and sorted.

    Example:
        >>> mxu.cubic_interpolation([-1, 0.5, 2], [0, 1, 3, 4], [0, 2, 1, 5]).tolist()
        [0.0, 1.15625, 1.25]
    """
    return _interpolate(x, xs, ys, "cubic", derivative)


def _interpolate(x: Values, xs: Values, ys: Values, method: Spline, derivative: int) -> jax.Array:
    check_count("derivative", derivative)
    dtype = float_type(x, xs, ys)
    segments = find_segments(x, xs, dtype)
    table = jnp.asarray(ys, dtype)
    check_rows("ys", table.shape, segments.knot_count)
    return make_stencil(segments, method).evaluate(table, unrounded(ys, dtype), derivative)


class Stencil(NamedTuple):
    """The knots around each query: two for a linear spline, and four for a cubic one.

    The query's own segment lies between the middle two.

    Attributes:
        indices: The index of each of those knots, with the shape of the queries. An index may lie
            past an end, and `rows` clips it.
        offset: Each query's distance from the start of its segment.
        weights: Maps the offsets to a weight for the difference between each knot's row and the
            next. It is a function so that it can be differentiated.
        at_end: Whether the query is at or past the end of its segment.
    """

    indices: list[jax.Array]
    offset: jax.Array
    weights: Callable[[jax.Array], list[jax.Array]]
    at_end: jax.Array

    def evaluate(self, table: jax.Array, exact: np.ndarray | None, derivative: int) -> jax.Array:
        """Returns the spline through the rows of `table`, or one of its derivatives.

        `exact` is the table before rounding, if that is known. A derivative is made of differences
        alone, and takes them from there.
        """
        weights = list(differentiated(self.weights, derivative)(self.offset))
        near = [rows(table, i) for i in self.indices]
        steps = [after - before for before, after in itertools.pairwise(near)]
        terms = []
        if derivative == 0:
            # At the end, start from the last row instead of stepping to it, so that it is exact.
            own = len(weights) // 2
            terms.append(jnp.where(leading(self.at_end, near[0]), near[own + 1], near[own]))
            weights[own] -= jnp.where(self.at_end, jnp.ones_like(weights[own]), 0)
        elif exact is not None:
            steps = differences_at(exact, self.indices[:-1], table.dtype)
        terms += [leading(weight, step) * step for weight, step in zip(weights, steps, strict=True)]
        return functools.reduce(jnp.add, terms)


def make_stencil(segments: Segments, method: Spline) -> Stencil:
    """Returns the stencil of each query, given its segment."""
    indices = [segments.start + i for i in ((0, 1) if method == "linear" else (-1, 0, 1, 2))]
    width_before, width, width_after = segments.widths
    at_end = segments.offset >= width
    is_clamped = (segments.offset < 0) | (segments.offset > width) | ((width == 0) & at_end)

    def weights(offset: jax.Array) -> list[jax.Array]:
        # `t` runs from 0 to 1 over the segment. `clip` would halve its derivative at the end knots.
        unclamped = jnp.where(is_clamped, 0, offset) / _one_if_zero(width)
        t = jnp.where(is_clamped, jnp.where(at_end, jnp.ones_like(unclamped), 0), unclamped)
        if method == "linear":
            # This factor makes the derivative NaN too, where the query is.
            return [t * jnp.where(jnp.isnan(offset), jnp.nan, jnp.ones_like(t))]

        # The Hermite basis functions for the derivatives at the segment's ends are halved, since
        # each neighboring secant makes up half of that derivative. Past an end or a repeated knot
        # there is no neighboring secant, and the segment's own takes its place.
        bulge = 0.5 * t * (1 - t)
        start_basis = jnp.where(width_before > 0, bulge * (1 - t), 0)
        end_basis = jnp.where(width_after > 0, -bulge * t, 0)
        return [
            start_basis * width / _one_if_zero(width_before),
            t - start_basis - end_basis,
            end_basis * width / _one_if_zero(width_after),
        ]

    return Stencil(indices, segments.offset, weights, at_end)


def _one_if_zero(width: jax.Array) -> jax.Array:
    return jnp.where(width > 0, width, 1)


def differentiated(
    function: Callable[[jax.Array], _ResultT], order: int
) -> Callable[[jax.Array], _ResultT]:
    """Returns a derivative of an elementwise function, whose result may be a pytree."""
    if order == 0:
        return function
    lower_order = differentiated(function, order - 1)
    return lambda x: jvp(lower_order, (x,), (jnp.ones_like(x),))[1]
