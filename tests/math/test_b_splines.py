import jax
import numpy as np
import pytest

import mjxutils as mxu
from mjxutils import reference
from tests.oracles import assert_close

POINTS = np.random.default_rng(0).normal(size=(7, 2))


@pytest.mark.parametrize(("degree", "at_rest"), [(0, 0), (1, 0), (2, 1), (3, 0), (5, 2)])
def test_against_scipy_with_traced_knots(degree, at_rest):
    knots = np.cumsum(np.random.default_rng(0).uniform(0.2, 1, 8 + 2 * at_rest - degree))
    x = np.r_[knots, np.linspace(knots[0] - 1, knots[-1] + 1, 50)]

    def derivatives(lib, knots):
        options = {"degree": degree, "at_rest": at_rest}
        return [
            lib.b_spline(x, xs, POINTS, derivative=order, **options)
            for order in range(degree + 2)
            for xs in [knots, [knots[0] - 0.01, knots[-1] + 0.02]][: 1 + (order == 1)]
        ]

    found = jax.jit(lambda knots: derivatives(mxu, knots))(knots)
    assert_close(found, derivatives(reference, knots))


def test_the_ends_are_at_rest_and_the_acceleration_is_continuous(lib):
    def spline(x, order):
        return lib.b_spline(x, [1, 5], POINTS, at_rest=2, derivative=order)

    assert_close(spline([1, 5], 0), POINTS[[0, -1]])
    assert_close([spline([1, 5], order) for order in (1, 2)], [np.zeros((2, 2))] * 2)
    knots = np.linspace(1, 5, 9)
    assert_close(spline(knots - 1e-9, 2), spline(knots + 1e-9, 2), 1e-7)


def test_automatic_derivatives_at_knots_and_ends():
    x = np.linspace(0, 4, 5)
    found = jax.jit(jax.vmap(jax.jacrev(lambda x: mxu.b_spline(x, [0, 4], POINTS))))(x)
    assert_close(found, reference.b_spline(x, [0, 4], POINTS, derivative=1))


def test_late_times_keep_their_digits_in_float32():
    x = 1.7e9 + np.linspace(0, 1, 9)
    with jax.enable_x64(False):
        found = mxu.b_spline(x, x[[0, -1]], POINTS)
    assert_close(found, reference.b_spline(x, x[[0, -1]], POINTS), 1e-5)


@pytest.mark.parametrize(
    ("xs", "options", "message"),
    [
        ([0, 1, 2], {}, r"give \[start, end\], or 5"),
        ([1, 1], {}, "must be positive"),
        ([0, 1], {"degree": 7}, "needs 8 control points"),
        ([0, 1], {"at_rest": 3}, "the degree must be 4 or more"),
    ],
)
def test_bad_input_raises(lib, xs, options, message):
    with pytest.raises(ValueError, match=message):
        lib.b_spline(0.5, xs, POINTS, **options)
