import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.optimize
import scipy.special

import mjxutils as mxu
from tests import models
from tests.oracles import assert_close, differences, second_differences
from tests.tiers import in_tiers

KINDS = {
    "finite_difference_gradient": jax.grad,
    "finite_difference_jacobian": jax.jacobian,
    "finite_difference_hessian": jax.hessian,
}
ARM = models.tree_of(range(5))


def cubic(x):
    return x[0] ** 3 + x[0] * x[1] ** 2


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def softmax_jacobian(x):
    weights = scipy.special.softmax(x)
    return np.diag(weights) - np.outer(weights, weights)


def tip(lib, qpos):
    return lib.compute_frame_pose(ARM, qpos, 5, "body").pos


SMOOTH = {
    "Rosenbrock": (rosenbrock, scipy.optimize.rosen_der, scipy.optimize.rosen_hess),
    "log-sum-exp": (jax.nn.logsumexp, scipy.special.softmax, softmax_jacobian),
    "frame position": (
        functools.partial(tip, mxu),
        functools.partial(differences, functools.partial(tip, mxu.reference)),
        functools.partial(second_differences, functools.partial(tip, mxu.reference)),
    ),
}


@pytest.mark.parametrize("name", in_tiers(list(SMOOTH), quick=2))
@pytest.mark.parametrize(
    ("dtype", "bounds"), [("float64", (1e-8, 1e-5)), ("float32", (1e-3, 5e-2))]
)
def test_default_steps(name, dtype, bounds):
    """At zero, at Rosenbrock's minimum, and at random."""
    points = np.vstack([np.zeros(5), np.ones(5), np.random.default_rng(0).uniform(-3, 3, (6, 5))])
    function, *exact = SMOOTH[name]
    ours = mxu.finite_difference_jacobian, mxu.finite_difference_hessian
    for by_differences, derivative, bound in zip(ours, exact, bounds, strict=True):
        found = jax.jit(jax.vmap(functools.partial(by_differences, function)))(points.astype(dtype))
        assert found.dtype == dtype
        assert_close(
            list(found), [derivative(x) for x in points.astype(dtype).astype(float)], bound
        )


@pytest.mark.parametrize("method", ["central", "forward"])
def test_integers_in_both_precisions(lib, method, tolerance):
    x = np.array([1, 2])
    # Forward differences keep half the digits of a gradient, and a third of those of a Hessian.
    first, second = (1e-7, 3e-5) if tolerance < 1e-6 else (1e-3, 1e-2)
    assert_close(lib.finite_difference_gradient(cubic, x, method=method), [7, 4], first)
    hessian = lib.finite_difference_hessian(cubic, x, method=method)
    assert_close(hessian, np.array([[6, 4], [4, 2]]), second)


def test_given_steps(lib):
    x = np.array([1, 2])
    forward = lib.finite_difference_hessian(cubic, x, epsilon=0.01, method="forward")
    assert_close(forward, np.array([[6.06, 4.01], [4.01, 2]]))
    assert_close(lib.finite_difference_hessian(cubic, x, epsilon=0.01), np.array([[6, 4], [4, 2]]))
    assert_close(lib.finite_difference_gradient(cubic, x, epsilon=0.1), [7.01, 4])
    assert_close(
        lib.finite_difference_gradient(cubic, x, epsilon=np.array([0.1, 1]), method="forward"),
        [7.31, 5],
    )


def test_steps_grow_with_x_and_are_taken_exactly():
    x = np.float32([3e7, -0.3, 1e-30])
    assert_close(
        jax.jit(lambda x: mxu.finite_difference_jacobian(jnp.negative, x))(x), -np.eye(3), 1e-6
    )
    near = jax.jit(lambda x: mxu.finite_difference_gradient(jnp.negative, x, epsilon=1e-4))
    assert near(np.float32(100.1)) == -1


@pytest.mark.parametrize("name", KINDS)
def test_pytrees_are_laid_out_as_in_jax(lib, name):
    def function(x):
        value = x["gain"] * (x["state"][0] ** 2).sum() + x["state"][1][0] ** 3
        return (
            value if "gradient" in name else {"cost": value, "next": x["gain"] * x["state"][0] ** 2}
        )

    x = {"gain": 2, "state": (np.arange(6).reshape(2, 3), np.array([0.5]))}
    found = getattr(lib, name)(function, x)
    expected = jax.jit(KINDS[name](function))(jax.tree.map(jnp.float64, x))
    chex.assert_trees_all_equal_structs(found, expected)
    assert_close(found, expected, 1e-6)


def test_a_step_for_each_leaf(lib):
    found = lib.finite_difference_gradient(
        lambda x: x["a"] ** 3 + (x["b"] ** 3).sum(),
        {"a": 0, "b": np.zeros(2)},
        epsilon={"a": 1, "b": 2},
    )
    assert_close(found, {"a": 1, "b": [4, 4]})


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("batch_size", [None, 1, 4, 1000])
def test_the_function_is_traced_once_whatever_the_batch_size(name, batch_size):
    calls = []
    x = np.linspace(-1, 1, 5)

    def counted(x):
        calls.append(x.shape)
        return rosenbrock(x)

    found = jax.jit(lambda x: getattr(mxu, name)(counted, x, batch_size=batch_size))(x)
    exact = scipy.optimize.rosen_hess if "hessian" in name else scipy.optimize.rosen_der
    assert_close(found, exact(x), 1e-6)
    assert calls == [(5,)]


def test_differences_can_be_differentiated():
    derivative = jax.jacobian(functools.partial(mxu.finite_difference_gradient, cubic))
    assert_close(derivative(np.array([1.0, 2.0])), np.array([[6, 4], [4, 2]]), 1e-8)


@pytest.mark.parametrize(
    ("function", "x", "options", "message"),
    [
        (jnp.sin, np.ones(2), {}, r"one number, not shapes \(2,\)"),
        (jnp.sum, np.ones(0), {}, "x has no entries"),
        (jnp.sum, np.ones(2), {"epsilon": 0}, "epsilon must be positive"),
        (jnp.sum, np.ones(2), {"epsilon": np.ones(3)}, "a pytree like x"),
        (jnp.sum, np.float32([0, 1e3]), {"epsilon": 1e-5}, "too small to change the entry 1000"),
        (jnp.sum, np.ones(2), {"method": "backward"}, "'central', 'forward'"),
        (jnp.sum, np.ones(2), {"batch_size": 0}, "batch_size must be an integer from 1"),
    ],
)
def test_bad_input_raises(function, x, options, message):
    with pytest.raises(ValueError, match=message):
        mxu.finite_difference_gradient(function, x, **options)


def test_an_infinite_limit_has_no_derivative(lib):
    def limited(x):
        return x[0] / (1 + (x[0] / x[1]) ** 2)

    assert_close(lib.finite_difference_gradient(limited, np.array([0.3, np.inf])), [1, 0])
