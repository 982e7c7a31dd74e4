import jax
import jax.numpy as jnp
import numpy as np
import pytest
from mujoco.mjx._src import math as mjx_math

import mjxutils as mxu
from tests.oracles import assert_close
from tests.tiers import precisions


def with_derivative_times(factor, function):
    def scaled(x):
        value = function(x)
        return jax.lax.stop_gradient(value) + factor * (value - jax.lax.stop_gradient(value))

    return scaled


CASES = {
    "smooth": (jnp.sin, 0.3, "ok"),
    "flat": (lambda x: x**3, 0.0, "ok"),
    "constant by cancelling": (lambda x: jnp.sin(x) ** 2 + jnp.cos(x) ** 2 - 1, 0.7, "ok"),
    "sharp": (lambda x: jnp.tanh(300 * x), 1e-3, "ok"),
    "large": (jnp.square, 1e6, "ok"),
    "near a kink": (jax.nn.relu, -2e-3, "ok"),
    "near the domain's edge": (jnp.log, 0.02, "ok"),
    "drag at rest": (lambda v: -v - v * jnp.abs(v), 0.0, "ok"),
    "squared hinge": (lambda x: jnp.maximum(x, 0) ** 2, 0.0, "ok"),
    "infinite limit": (lambda x: jnp.minimum(x[0], x[1]), np.array([0.3, np.inf]), "ok"),
    "beside a large output": (
        lambda x: jnp.array([1e10 * x[0], jax.lax.stop_gradient(x[1])]),
        np.array([1.0, 2.0]),
        "wrong",
    ),
    "absolute value": (jnp.abs, 0.0, "kink"),
    "small kink on a curve": (lambda x: jnp.exp(x) + 0.1 * jax.nn.relu(x - 1), 1.0, "kink"),
    "jump": (lambda x: x + jnp.floor(x), 1.0, "kink"),
    "jump between flats": (jnp.sign, 0.0, "kink"),
    "small jump": (lambda x: x + 0.01 * jnp.floor(x), 1.0, "kink"),
    "edge of the domain": (jnp.sqrt, 0.0, "kink"),
    "tip of a cone": (jnp.linalg.norm, np.zeros(2), "kink"),
    "off by 2 %": (with_derivative_times(1.02, jnp.sin), 0.3, "wrong"),
    "small and off": (with_derivative_times(2, lambda x: 1e-3 * x), 0.3, "wrong"),
    "off at a kink": (with_derivative_times(3, lambda x: 2 * x + jnp.abs(x)), 0.0, "wrong"),
    "NaN from a dead branch": (lambda x: jnp.where(x < 0, x, jnp.sqrt(x)), -1.0, "wrong"),
    "MJX's rotation at rest": (
        lambda v: mjx_math.quat_integrate(jnp.eye(4)[0], v, 1.0),
        np.zeros(3),
        "wrong",
    ),
}


@pytest.mark.usefixtures("tolerance")
@pytest.mark.parametrize("name", CASES)
def test_verdicts(name):
    function, x, verdict = CASES[name]
    report = mxu.check_gradient(function, x)
    assert report.verdict == verdict, report
    assert bool(report) == (verdict == "ok")
    assert str(report).startswith(verdict)


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (lambda x: 1e6 + jnp.sin(x), "float32"),
        (lambda x: jnp.log(jax.lax.optimization_barrier(jnp.exp(1e-5 * x))) * 1e5, "float32"),
        (lambda x: 1e13 + jnp.sin(x), "float64"),
        (lambda x: jnp.sin(x.astype("float32")).astype("float64") + x, "float64"),
    ],
)
def test_rounding_is_not_blamed_on_the_derivative(function, dtype):
    x = np.random.default_rng(0).uniform(-1, 1, 100).astype(dtype)
    report = mxu.check_gradient(function, x)
    assert report.verdict == "noise", report


@pytest.mark.usefixtures("tolerance")
@precisions("float32", quick=0, thorough=1)
def test_no_false_alarm_on_thousands_of_entries(zoo):
    report = mxu.check_gradient(
        lambda qpos: mxu.compute_frame_jacobian(zoo.m, qpos, [2, 3, 5], "body"), zoo.mj_data.qpos
    )
    assert report, report


def test_names_the_worst_entry_even_beside_a_large_one():
    def function(x):
        slipped = x["q"].at[1, 2].set(jax.lax.stop_gradient(x["q"][1, 2]))
        return mxu.Pose(1e5 * x["mass"], jnp.sin(slipped).sum(axis=1))

    report = mxu.check_gradient(function, {"mass": 2, "q": np.zeros((2, 3))}, batch_size=5)
    assert (report.verdict, report.entry) == ("wrong", "d f.quat[1] / d x['q'][1, 2]")
    assert_close([report.forward, report.reverse, report.differences], [0, 0, 1], 1e-8)
    assert report.entry in str(report)


def test_a_kink_shows_both_derivatives():
    report = mxu.check_gradient(lambda x: jnp.maximum(2 * x, -x), 0.0)
    assert_close([report.left, report.right], [-1, 2])


def test_a_mode_that_jax_rejects_is_reported_and_the_other_checked():
    report = mxu.check_gradient(
        lambda x: jax.lax.while_loop(lambda y: y < 5, lambda y: 2 * y, x), 1.0
    )
    assert (report.verdict, report.forward, report.reverse) == ("ok", 8, None)
    assert "reverse mode:" in str(report)

    twice = jax.custom_vjp(lambda x: 2 * x)
    twice.defvjp(lambda x: (2 * x, None), lambda _, cotangent: (3 * cotangent,))
    report = mxu.check_gradient(twice, 1.0)
    assert (report.verdict, report.forward, report.reverse) == ("wrong", None, 3)


def test_epsilon_reaches_a_small_scale():
    def function(x):
        return jnp.sin(1e7 * x)

    assert not mxu.check_gradient(function, np.float32(1e-7))
    assert mxu.check_gradient(function, np.float32(1e-7), epsilon=1e-9)


def test_bad_input_raises():
    with pytest.raises(ValueError, match=r"f\[1\] is not finite"):
        mxu.check_gradient(jnp.log, np.array([1, -1]))
    with pytest.raises(TypeError, match="outside jit"):
        jax.jit(lambda x: mxu.check_gradient(jnp.sin, x))(1.0)


def test_an_error_without_a_message_is_reported_by_its_type():
    @jax.custom_jvp
    def unfinished(x):
        return x

    @unfinished.defjvp
    def unfinished_jvp(primals, tangents):
        raise NotImplementedError

    with pytest.raises(ValueError, match="forward mode: NotImplementedError"):
        mxu.check_gradient(unfinished, 1.0)
