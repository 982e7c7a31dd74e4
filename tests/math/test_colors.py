import itertools

import jax
import numpy as np
import pytest

import mjxutils as mxu
from tests.oracles import assert_close, differences

BLUE = (0.2, 0.4, 0.8, 0.5)


def test_known_values(lib):
    colors = lib.colors
    assert colors.rgb_to_hsv(BLUE[:3]) == pytest.approx(colors.HSV(11 / 18, 0.75, 0.8))
    assert colors.hsv_to_rgb((-0.1, 1, 1)) == pytest.approx((1, 0, 0.6))
    assert colors.darken_rgba(BLUE) == pytest.approx((0.17, 0.34, 0.68, 0.5))
    assert colors.lighten_rgba(BLUE) == pytest.approx((0.32, 0.49, 0.83, 0.5))
    assert colors.adjust_saturation(BLUE, 0) == pytest.approx((0.8, 0.8, 0.8, 0.5))
    assert colors.adjust_saturation(BLUE, 2).g == pytest.approx(4 / 15)


def test_tuples_give_floats_and_may_be_traced():
    assert {
        type(x) for x in (*mxu.colors.rgb_to_hsv((1, 0, 0)), *mxu.colors.hsv_to_rgb([0, 1, 1]))
    } == {float}
    for function in (mxu.colors.darken_rgba, mxu.colors.adjust_saturation):
        assert_close(jax.jit(function)(mxu.colors.RGBA(*BLUE), 0.3), function(BLUE, 0.3))
        assert_close(jax.jit(lambda x, f=function: f(BLUE, x))(0.3), function(BLUE, 0.3))


def test_grays_and_ties(tolerance):
    rgb = np.array(list(itertools.product([0, 0.5, 1], repeat=3)))
    hsv = jax.jit(mxu.colors.rgb_to_hsv)(rgb)
    assert_close(hsv, mxu.reference.colors.rgb_to_hsv(rgb), tolerance)
    assert_close(jax.jit(mxu.colors.hsv_to_rgb)(hsv), rgb, tolerance)
    assert np.isfinite(jax.jit(jax.vmap(jax.jacrev(mxu.colors.rgb_to_hsv)))(rgb)).all()


def test_derivatives():
    def paler(lib):
        return lambda rgba: lib.colors.adjust_saturation(rgba, 0.6)

    assert_close(jax.jacrev(paler(mxu))(np.array(BLUE)), differences(paler(mxu.reference), BLUE))


def test_bad_input_raises():
    with pytest.raises(ValueError, match="factor must be from 0 to 1"):
        mxu.colors.lighten_rgba(BLUE, 1.5)
    for color in (BLUE, np.array(BLUE)):
        with pytest.raises(ValueError, match=r"\(\.\.\., 3\)"):
            mxu.colors.rgb_to_hsv(color)
