import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline, make_interp_spline

import mjxutils as mxu
from tests.oracles import assert_close, differences
from tests.tiers import in_tiers

XS = [0, 1, 3, 4]
YS = [0, 2, 1, 5]
SPLINES = ["zero_order_hold", "linear_interpolation", "cubic_interpolation"]


def in_scipy(name, xs, ys):
    if name != "cubic_interpolation":
        return make_interp_spline(xs, ys, k=SPLINES.index(name))
    secants = list((np.diff(ys, axis=0).T / np.diff(xs)).T)
    derivatives = (np.array(secants[:1] + secants) + np.array(secants + secants[-1:])) / 2
    return CubicHermiteSpline(xs, ys, derivatives)


def test_linear_range(lib):
    assert_close(lib.linear_range(2, 0.5, 4), [2, 2.5, 3, 3.5])
    assert_close(lib.linear_range([0, 1], 2, 2), np.array([[0, 2], [1, 3]]))
    assert lib.linear_range(0, 1, 0).shape == (0,)


def test_find_interval(lib):
    lower, upper = lib.find_interval(XS, [-1, 0, 1, 4, 9, np.nan])
    assert (lower.tolist(), upper.tolist()) == ([0, 0, 1, 3, 3, 3], [0, 1, 2, 3, 3, 3])
    assert lib.find_interval([0, 1, 1, 2], 1) == (2, 3)
    assert lib.find_interval([5], 7) == (0, 0)


@pytest.mark.parametrize("n", [2, 8, 9, 32, 33, 64, 65, 1000])
def test_both_searches_agree_with_numpy(n):
    xs = np.sort(np.random.default_rng(n).integers(0, n, n))
    x = np.append(np.arange(-1, n + 1, 0.5), np.nan)
    expected = np.maximum(np.searchsorted(xs, x, side="right") - 1, 0)
    np.testing.assert_array_equal(jax.jit(mxu.find_interval)(xs, x).lower, expected)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("zero_order_hold", [0, 0, 2, 1, 5]),
        ("linear_interpolation", [0, 1, 1.5, 3, 5]),
        ("cubic_interpolation", [0, 1.15625, 1.25, 2.71875, 5]),
    ],
)
def test_checked_values(lib, name, expected):
    assert_close(getattr(lib, name)([-1, 0.5, 2, 3.5, 9], XS, YS), expected)


def test_a_cubic_through_two_knots_is_a_line(lib):
    assert_close(lib.cubic_interpolation(0.5, [0, 1], [0, 1]), 0.5)


@pytest.mark.parametrize("n", [3, 50])
@pytest.mark.parametrize("name", SPLINES)
def test_against_scipy_between_and_at_knots(name, n, tolerance):
    rng = np.random.default_rng(n)
    xs = np.cumsum(rng.integers(4, 24, n)) / 16
    ys = rng.normal(size=(n, 2, 3))
    x = np.stack([xs, rng.uniform(xs[0], xs[-1], n).astype(np.float32)])

    @jax.jit
    def orders(*args):
        return [getattr(mxu, name)(*args, derivative=order) for order in range(4)]

    expected = [in_scipy(name, xs, ys)(x, order) for order in range(4)]
    assert_close(orders(x, xs, ys), expected, tolerance)


@pytest.mark.parametrize("name", SPLINES)
def test_knots_and_clamped_ends_are_exact(name):
    rng = np.random.default_rng(0)
    xs = np.sort(rng.normal(size=9))
    ys = rng.normal(size=9) * 10.0 ** rng.integers(-5, 5, 9)
    x = np.array([-np.inf, -1e30, *xs, 1e30, np.inf])
    found = jax.jit(getattr(mxu, name))(x, xs, ys)
    np.testing.assert_array_equal(found, np.pad(ys, 2, "edge"))


@pytest.mark.parametrize("name", SPLINES[1:])
@pytest.mark.parametrize("mode", [jax.jacfwd, jax.jacrev])
def test_derivative_by_x_at_knots_and_outside(name, mode):
    derivative = jax.jit(jax.vmap(mode(lambda x: getattr(mxu, name)(x, XS, YS))))
    expected = [0, 0, *in_scipy(name, XS, YS)(XS, 1), 0, 0]
    assert_close(derivative(np.array([-np.inf, -1, *XS, 5, np.inf])), expected)


@pytest.mark.parametrize("name", SPLINES[1:])
def test_derivatives_by_knots_and_values(name):
    x = np.array([0.3, 1.7, 3.9])
    start = np.array(XS + YS, float)
    if name == "cubic_interpolation":
        x = np.append(x, 3)  # it is smooth in a knot that it stands on
    expected = differences(lambda z: in_scipy(name, z[:4], z[4:])(x), start, step=1e-7)
    found = jax.jit(jax.jacrev(lambda z: getattr(mxu, name)(x, z[:4], z[4:])))(start)
    assert_close(found, expected, 1e-6)


def test_a_repeated_knot_is_a_jump_between_two_splines(lib):
    x = np.linspace(0, 4, 17)
    xs = [0, 1, 2, 2, 2, 3, 4]
    ys = [0, 3, 1, 99, 7, 5, 6]
    before, after = (in_scipy(SPLINES[2], xs[run], ys[run]) for run in (slice(3), slice(4, 7)))
    for order in range(3):
        expected = np.where(x < 2, before(x, order), after(x, order))
        assert_close(lib.cubic_interpolation(x, xs, ys, derivative=order), expected)


@pytest.mark.parametrize("n", in_tiers([6, 1, 2], thorough=2))
@pytest.mark.parametrize("name", SPLINES)
def test_any_repeats_match_the_reference_and_give_no_nan(name, n):
    rng = np.random.default_rng(n)
    x = np.arange(-1, 4.5, 0.5)
    xs = np.sort(rng.integers(0, 4, (40, n))).astype(float)
    ys = rng.normal(size=(40, n))

    def orders(lib, xs, ys):
        return [getattr(lib, name)(x, xs, ys, derivative=order) for order in range(3)]

    found = jax.jit(jax.vmap(functools.partial(orders, mxu)))(xs, ys)
    expected = [orders(mxu.reference, *each) for each in zip(xs, ys, strict=True)]
    assert_close(np.stack(found, 1), np.array(expected))
    total = jax.grad(lambda args: getattr(mxu, name)(*args).sum())
    gradients = jax.jit(jax.vmap(lambda xs, ys: total((x, xs, ys))))(xs, ys)
    chex.assert_tree_all_finite(gradients)


@pytest.mark.parametrize("name", SPLINES)
def test_nan_stays_nan(lib, name):
    found = getattr(lib, name)([np.nan, 1], XS, np.array(YS, float))
    np.testing.assert_array_equal(found, [np.nan, 2])


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_any_time_scale_in_float32(scale):
    x = np.float32(0.5 * scale)
    xs = np.float32(scale) * np.float32(XS)
    assert_close(mxu.cubic_interpolation(x, xs, YS), 1.15625, 1e-6)


def test_hold_keeps_flags_as_flags(lib):
    found = lib.zero_order_hold([0.5, 1.5], [0, 1], [True, False])
    assert (found.dtype, found.tolist()) == (bool, [True, False])


@pytest.mark.parametrize("name", SPLINES)
@pytest.mark.parametrize(
    ("xs", "ys", "message"),
    [
        ([], [], "xs has no knots"),
        ([0, 2, 1], [0, 0, 0], r"sorted, but 1.0 at index 2 follows 2.0"),
        ([0, np.nan], [0, 0], "finite, not nan"),
        ([0, 1], [0, 0, 0], r"ys has shape \(3,\), expected \(2, ...\)"),
        ([[0, 1]], [0, 0], "jax.vmap"),
        (0, [0], r"xs has shape \(\), expected \(n,\)$"),
    ],
)
def test_bad_knots_are_rejected(lib, name, xs, ys, message):
    with pytest.raises(ValueError, match=message):
        getattr(lib, name)(0.5, xs, ys)


def test_known_knots_are_checked_under_jit():
    with pytest.raises(ValueError, match="sorted"):
        jax.jit(lambda x: mxu.cubic_interpolation(x, np.array([1, 0]), [0, 0]))(0.5)
    with pytest.raises(TypeError, match="derivative cannot be traced"):
        jax.jit(mxu.cubic_interpolation)(0.5, jnp.arange(2), jnp.arange(2), derivative=1)


def test_the_derivative_at_nan_is_nan(lib):
    assert np.isnan(lib.linear_interpolation(np.nan, [0, 1, 3], [0, 2, 1], derivative=1))
