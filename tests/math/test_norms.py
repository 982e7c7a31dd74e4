import functools

import jax
import numpy as np
import pytest

import mjxutils as mxu
from mjxutils.norms import NormType
from tests.oracles import assert_close, differences

reference = mxu.reference.norms

# Parameters; and at x = (1, -2) the value, the gradient and H11, H12, H22.
CHECKED = {
    -1: ({}, [1, 1, 0, 0, 0, 0]),
    0: ({}, [2.5, 1, -2, 1, 0, 1]),
    1: ({"p": 0.5, "q": 3}, [1.7443704, 0.443911, -0.887822, 0.3570921, 0.1736378, 0.0966353]),
    2: ({"p": 0.5}, [1.7912878, 0.4364358, -0.8728716, 0.3533052, 0.1662612, 0.1039133]),
    3: ({"p": 2}, [2.6828264, 1.0421906, -2.3504024, 1.127626, 0, 1.5430806]),
    5: ({"p": 3}, [9, 3, -12, 6, 0, 12]),
    6: ({"p": 0.5}, [2.1795868, 0.8944272, -0.9701425, 0.1788854, 0, 0.0285336]),
    7: ({"p": 0.5, "q": 3}, [2.0504048, 0.9244817, -0.9897171, 0.2054404, 0, 0.0152264]),
    8: ({"p": 0.5}, [1.072539, 0.8807971, 0.0179862, 0.2099872, 0, 0.0353254]),
}


def closed_forms(norms, x, kind, **parameters):
    functions = norms.norm, norms.norm_gradient, norms.norm_hessian
    return [function(x, kind, **parameters) for function in functions]


@functools.partial(jax.jit, static_argnums=1)
def by_autodiff(x, kind, **parameters):
    norm = functools.partial(mxu.norms.norm, norm_type=kind, **parameters)
    return [norm(x), jax.grad(norm)(x), jax.hessian(norm)(x)]


@pytest.mark.parametrize("kind", NormType, ids=lambda kind: kind.name)
def test_checked_values(lib, kind):
    parameters, (value, g1, g2, h11, h12, h22) = CHECKED[kind]
    expected = [np.array(value), np.array([g1, g2]), np.array([[h11, h12], [h12, h22]])]
    assert_close(closed_forms(lib.norms, [1, -2], kind, **parameters), expected, 1e-7)
    assert_close(by_autodiff(np.array([1.0, -2.0]), kind, **parameters), expected, 1e-7)


@pytest.mark.parametrize(
    ("kind", "parameters", "curvature"),
    [
        *[(kind, {"p": p}, c) for kind in (2, 6) for p, c in ((0.5, 2), (0.0, 0))],
        *[
            (kind, {"p": p, "q": q}, c)
            for kind in (1, 7)
            for p, q, c in (
                (0.5, 2.0, 2),
                (0.5, 3.0, 0),
                (0.5, 1.5, 0),
                (0.5, 1.0, 0),
                (0.0, 2.0, 0),
            )
        ],
        (3, {"p": 0.5}, 1),
        *[(5, {"p": p}, c) for p, c in ((1.0, 0), (1.5, 0), (2.0, 2), (3.0, 0))],
        (8, {"p": 0.0}, 0),
    ],
)
def test_limits_at_zero(kind, parameters, curvature):
    x = np.zeros(2)
    expected = [np.array(0), np.zeros(2), curvature * np.eye(2)]
    for norms in (mxu.norms, reference):
        assert_close(closed_forms(norms, x, kind, **parameters), expected)
    assert_close(by_autodiff(x, kind, **parameters), expected)


@pytest.mark.parametrize(
    "kind", [kind for kind in NormType if CHECKED[kind][0]], ids=lambda kind: kind.name
)
def test_derivatives_by_parameters(kind):
    """With an entry at zero, one at `p` and one beyond."""
    parameters = CHECKED[kind][0]
    x = np.array([0, parameters["p"], -3.0])
    start = np.array(list(parameters.values()), float)

    def outputs(norms, z):
        return closed_forms(norms, x, kind, **dict(zip(parameters, z, strict=True)))

    found = jax.jit(jax.jacrev(functools.partial(outputs, mxu.norms)))(start)
    assert_close(
        found,
        [differences(lambda z, i=i: outputs(reference, z)[i], start, 1e-4) for i in range(3)],
        1e-8,
    )


@pytest.mark.parametrize(
    ("kind", "parameters", "x", "expected"),
    [
        (8, {"p": 0.01}, 10, [10, 1, 0]),
        (8, {"p": 0.01}, -0.5, [1.92875e-24, 1.92875e-22, 1.92875e-20]),
        (8, {"p": -1}, 3, [3, 1, 0]),
        (2, {"p": 1}, 1e30, [1e30, 1, None]),
        (2, {"p": 0}, 1e-30, [1e-30, 1, None]),
        (2, {"p": 1}, 1e-10, [5e-21, 1e-10, 1]),
        (6, {"p": 1}, 1e10, [1e10, 1, 1e-30]),
        (1, {"p": 1, "q": 50}, 1e3, [999, 1, None]),
        (7, {"p": 1, "q": 3}, 1e-5, [1e-15 / 3, 1e-10, 2e-5]),
        (3, {"p": 1}, 1e-6, [5e-13, 1e-6, 1]),
        (3, {"p": 2**-10}, 90 * 2**-10, [np.cosh(90) * 2**-20, np.sinh(90) * 2**-10, None]),
    ],
)
def test_extremes_keep_their_digits_in_float32(kind, parameters, x, expected):
    for found, want in zip(
        closed_forms(mxu.norms, np.float32([x]), kind, **parameters), expected, strict=True
    ):
        assert found.dtype == np.float32
        if want is not None:
            np.testing.assert_allclose(found, want, rtol=2e-5)


def test_leading_axes_broadcast():
    x = np.random.default_rng(0).normal(size=(4, 3))
    p = np.array([[0.5], [2]])
    found = closed_forms(mxu.norms, x, NormType.L22, p=p, q=3)
    assert found[2].shape == (2, 4, 3, 3)
    assert_close(found, closed_forms(reference, x, NormType.L22, p=p, q=3))


@pytest.mark.parametrize(
    ("kind", "parameters", "message"),
    [
        (4, {}, "one of NULL, QUADRATIC"),
        ("L2", {}, "must be a NormType"),
        (1, {"p": 1}, "L22 takes p and q, but was given p"),
        (0, {"p": 1}, "QUADRATIC takes no parameter"),
        (3, {"p": 0}, "p must be positive, not 0"),
        (2, {"p": -1}, "p must be zero or more"),
    ],
)
def test_bad_input_raises(lib, kind, parameters, message):
    with pytest.raises(ValueError, match=message):
        lib.norms.norm([1, 2], kind, **parameters)


@pytest.mark.parametrize("p", [0, 1])
def test_a_diverged_rollout_has_no_finite_cost(p):
    assert np.isnan(mxu.norms.norm([np.nan, 1.0], mxu.norms.NormType.RECTIFY_LOSS, p=p))
