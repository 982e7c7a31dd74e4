"""Splines through knots.

Each is a knot's row plus a weighted sum of the steps between nearby rows. The weights depend on
`x` and `xs` alone, so splines that share them share that work, and a query reads four rows at
most, however many knots there are.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import as_floats, leading
from mjxutils._src.math.knots import check_given_knots, knot_below, rows
from mjxutils._src.validation import check_count, check_real, check_rows
from mjxutils.types import Spline, Values


def zero_order_hold(x: Values, xs: Values, ys: Values, *, derivative: int = 0) -> jax.Array:
    """The row of the last knot that is not above `x`. Integers and booleans keep their type.

    The arguments are those of `cubic_interpolation`. Every derivative is zero.
    """
    check_count("derivative", derivative)
    queries, knots = as_floats(x, xs)
    check_real("ys", ys)
    table = jnp.asarray(ys)
    check_given_knots("xs", xs, knots)
    check_rows("ys", table.shape, len(knots))
    held = rows(jnp.zeros_like(table) if derivative else table, knot_below(queries, knots))
    if not jnp.issubdtype(table.dtype, jnp.floating):
        return held
    return jnp.where(leading(jnp.isnan(queries), held), jnp.nan, held)


def linear_interpolation(x: Values, xs: Values, ys: Values, *, derivative: int = 0) -> jax.Array:
    """Straight lines between knots. The arguments are those of `cubic_interpolation`.

    The slope at a knot is that of the line which starts there, or at the last knot, ends there.
    """
    return _interpolate(x, xs, ys, "linear", derivative)


def cubic_interpolation(x: Values, xs: Values, ys: Values, *, derivative: int = 0) -> jax.Array:
    """The Hermite spline whose slope at each knot is the mean of the secants that meet there.

    `x` has any shape, `xs` is `(n,)` and sorted, `ys` is `(n, ...)`, and the result is
    `x.shape + ys.shape[1:]`. `derivative=1` gives velocity and 2 acceleration.

    Outside the knots the ends hold, with zero slope; at the end knots the slope is the inner one.
    A repeated knot is a jump: there the last of its rows counts, and the two sides are splines of
    their own. A NaN in `x` gives NaN.

    >>> mxu.cubic_interpolation([-1, 0.5, 2], [0, 1, 3, 4], [0, 2, 1, 5]).tolist()
    [0.0, 1.15625, 1.25]
    """
    return _interpolate(x, xs, ys, "cubic", derivative)


def _interpolate(x: Values, xs: Values, ys: Values, method: Spline, derivative: int) -> jax.Array:
    check_count("derivative", derivative)
    queries, knots, table = as_floats(x, xs, ys)
    check_given_knots("xs", xs, knots)
    check_rows("ys", table.shape, len(knots))
    stencil = locate(queries, knots, method)
    weights = differentiated(stencil.weights, derivative)(queries)
    return stencil.blend([rows(table, i) for i in stencil.indices], weights, derivative == 0)


class Stencil(NamedTuple):
    """The two or four knots around each query, and the weights of the steps between them."""

    indices: list[jax.Array]
    weights: Callable[[jax.Array], list[jax.Array]]
    at_end: jax.Array

    def blend(self, near: list[jax.Array], weights: list[jax.Array], is_value: bool) -> jax.Array:
        """Sums the weighted steps between the rows `near`, from a knot's row or from zero."""
        middle, terms, weights = len(weights) // 2, [], list(weights)
        if is_value:
            # Starting from the last row itself, rather than stepping to it, makes it exact.
            terms.append(jnp.where(leading(self.at_end, near[0]), near[middle + 1], near[middle]))
            weights[middle] -= self.at_end
        terms += [leading(w, near[0]) * (near[i + 1] - near[i]) for i, w in enumerate(weights)]
        return functools.reduce(jnp.add, terms)


def locate(x: jax.Array, xs: jax.Array, method: Spline) -> Stencil:
    piece = jnp.minimum(knot_below(x, xs), max(len(xs) - 2, 0))
    indices = [piece + offset for offset in ((0, 1) if method == "linear" else (-1, 0, 1, 2))]
    near = [rows(xs, i) for i in indices]
    start, end = near if method == "linear" else near[1:3]
    width, at_end = end - start, x >= end
    is_held = (x < start) | (x > end) | ((width == 0) & at_end)

    def weights(x: jax.Array) -> list[jax.Array]:
        # Not `clip`, which would halve the slope at the end knots.
        t = jnp.where(is_held, at_end, jnp.where(is_held, 0, x - start) / _nonzero(width))
        if method == "linear":
            return [t * jnp.where(jnp.isnan(x), jnp.nan, jnp.ones_like(t))]  # the slope is NaN too
        # Past an end or a repeated knot there is no secant, and the piece's own one stands in.
        before, after = near[1] - near[0], near[3] - near[2]
        bulge = 0.5 * t * (1 - t)
        early, late = jnp.where(before > 0, bulge * (1 - t), 0), jnp.where(after > 0, -bulge * t, 0)
        return [early * width / _nonzero(before), t - early - late, late * width / _nonzero(after)]

    return Stencil(indices, weights, at_end)


def _nonzero(gap: jax.Array) -> jax.Array:
    return jnp.where(gap > 0, gap, 1)


def differentiated(function: Callable[[jax.Array], Any], order: int) -> Callable[[jax.Array], Any]:
    """A derivative of a function that treats each entry of its argument alone."""
    if not order:
        return function
    lower = differentiated(function, order - 1)
    return lambda x: jax.jvp(lower, (x,), (jnp.ones_like(x),))[1]
