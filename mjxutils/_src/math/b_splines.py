"""Clamped B-splines of any degree, by de Boor's algorithm (1972)."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.arrays import float_type, leading
from mjxutils._src.math.search import rows
from mjxutils._src.math.segments import find_segments
from mjxutils._src.validation import check_b_spline, check_real, is_concrete
from mjxutils.types import Values


def b_spline(
    x: Values, xs: Values, ys: Values, *, degree: int = 3, derivative: int = 0, at_rest: int = 0
) -> jax.Array:
    """Evaluates a B-spline, whose derivatives below its degree are all continuous.

    It starts at the first control point and ends at the last. In between it passes near the others,
    and stays within their range, so bounds on them bound the curve. Outside the knots, the value is
    that of the nearer end and the derivatives are zero. Matches SciPy's `BSpline`.

    Args:
        x: The queries, of any shape.
        xs: `[start, end]`, for evenly spaced knots. Or all the knots, in increasing order and with
            each end once: `len(ys) + 2 * at_rest - degree + 1` of them.
        ys: The control points, `(n, ...)`.
        degree: The degree of the pieces. With 3 the acceleration is continuous, and so are torques.
        derivative: The order of the derivative with respect to `x`.
        at_rest: How many derivatives are zero at both ends: 1 for the velocity, and 2 for the
            acceleration too. It must be less than the degree.

    Returns:
        The values or derivatives, of shape `x.shape + ys.shape[1:]`. A NaN in `x` gives NaN.

    Example:
        With two control points, degree 5 and both ends at rest, it is the minimum-jerk motion.

        >>> mxu.b_spline([0, 1, 2], [0, 2], [0, 16], degree=5, at_rest=2, derivative=1).tolist()
        [0.0, 15.0, 0.0]
    """
    check_real("ys", ys)
    dtype = float_type(x, xs, ys)
    points = jnp.asarray(ys, dtype)
    knot_count = check_b_spline(xs, points.shape, degree, derivative, at_rest)
    knots = np.asarray(xs, float) if is_concrete(xs) else jnp.asarray(xs, dtype)
    if len(knots) != knot_count:
        knots = (np if is_concrete(xs) else jnp).linspace(knots[0], knots[1], knot_count)
    segments = find_segments(x, knots, dtype)

    # Each segment's neighboring knots, from its own start. The ends repeat, and so do their points.
    near = np.arange(knot_count - 1)[:, None] + np.arange(1 - degree, degree + 1)
    table = jnp.asarray(knots[near.clip(0, knot_count - 1)] - knots[:-1, None], dtype)
    local_knots = jnp.unstack(rows(table, segments.start), axis=-1)
    values = [rows(points, segments.start + i - at_rest) for i in range(degree + 1)]
    width = segments.widths[1]
    is_before, is_after = segments.offset < 0, segments.offset > width
    offset = jnp.where(is_before, 0, jnp.where(is_after, width, segments.offset))

    # Each level has one value less: a difference while differentiating, and then a blend.
    for level in range(degree):
        blended = []
        for i, (before, after) in enumerate(itertools.pairwise(values)):
            low, high = local_knots[level + i], local_knots[degree + i]
            share = (degree - level if level < derivative else offset - low) / (high - low)
            change = leading(share, before) * (after - before)
            blended.append(change if level < derivative else before + change)
        values = blended

    (result,) = values
    if derivative:
        result = jnp.where(leading(is_before | is_after | (derivative > degree), result), 0, result)
    return jnp.where(leading(jnp.isnan(segments.offset), result), jnp.nan, result)
