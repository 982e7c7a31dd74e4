"""The step's own code traces without implicit rank or dtype promotion. MJX's stages are exempt."""

import functools
import inspect

import jax
import jax.numpy as jnp
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils._src.compat import mjx_private
from mjxutils._src.math.arrays import standard_promotion
from tests import models
from tests.step import derivative_cases as cases
from tests.step.test_follows_c import ACTUATED

SHAPES = cases.CYLINDERS.replace("<worldbody>", f"<worldbody>{cases.FLOOR}<geom {cases.BRICK}/>")

# The ways into MJX's private code. Its public functions are found from the `mjx` module.
PRIVATE_ENTRIES = (
    "collide",
    "contact_by_descent",
    "contact_parameters",
    "constraint_forces",
    "nearest_setpoints",
    "refresh_capstans",
    "solve_mass",
    "velocity_derivative",
)


def with_standard_promotion(function):
    @functools.wraps(function)
    def call(*args, **kwargs):
        with standard_promotion():
            return function(*args, **kwargs)

    return call


@pytest.fixture
def trace_strictly(monkeypatch):
    """Gives `jax.eval_shape` under strict promotion, which is relaxed inside calls to MJX."""
    entries = [(mjx, name) for name, _ in inspect.getmembers(mjx, inspect.isfunction)]
    entries += [(mjx_private, name) for name in PRIVATE_ENTRIES]
    for module, name in entries:
        monkeypatch.setattr(module, name, with_standard_promotion(getattr(module, name)))

    def trace(function, *args):
        with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
            return jax.eval_shape(lambda *args: function(*args), *args)

    return trace


def put(xml):
    mj_model = models.from_xml(xml)
    return mjx.put_model(mj_model), mjx.make_data(mj_model)


@pytest.mark.parametrize(
    ("xml", "x64"),
    [
        pytest.param(cases.cart('integrator="implicitfast"'), False, id="contacts and limits"),
        pytest.param(cases.ZERO_ROTATION, False, id="springs, servos and a rangefinder"),
        pytest.param(SHAPES, False, id="colliders"),
        pytest.param(ACTUATED, False, id="limits of actuators"),
        pytest.param(cases.SPRUNG_SLIDER, True, id="a tendon spring in float64"),
    ],
)
def test_forward_with_a_traced_model(trace_strictly, xml, x64):
    with jax.enable_x64(x64):
        m, d = put(xml)
        assert trace_strictly(mxu.forward, m, d).qacc.dtype == d.qacc.dtype


@pytest.mark.parametrize("integrator", ["Euler", "implicitfast", "RK4"])
def test_step_and_its_residual(trace_strictly, integrator):
    with jax.enable_x64(False):
        m, d = put(cases.on_floor('size=".1"', 1, option=f'integrator="{integrator}"'))
        residual = trace_strictly(lambda d: mxu.solver_residual(m, mxu.step(m, d)), d)
    assert (residual.shape, residual.dtype) == ((), jnp.float32)


@pytest.mark.parametrize(
    ("function", "xml"),
    [
        pytest.param(mxu.linearize, cases.LIMITED_HINGE, id="linearize through the solver"),
        pytest.param(mxu.transition_fd, cases.SPRUNG_SLIDER, id="transition_fd at a control limit"),
    ],
)
def test_jacobians_of_a_step(trace_strictly, function, xml):
    with jax.enable_x64(False):
        m, d = put(xml)
        jacobians = trace_strictly(functools.partial(function, m, sensors=True), d)
    assert [x.shape for x in jacobians] == [(2, 2), (2, m.nu), (0, 2), (0, m.nu)]


def test_gradient_of_a_checkpointed_rollout(trace_strictly):
    def travel(controls):
        return mxu.rollout(m, d, controls, substeps=2, checkpoint=2).outputs[-1, 0]

    with jax.enable_x64(False):
        m, d = put(cases.SPRUNG_SLIDER)
        assert trace_strictly(jax.grad(travel), jnp.ones((3, 1))).shape == (3, 1)


def test_constraint_jacobian_functions(trace_strictly):
    def there_and_back(d):
        jacobian, _ = mxu.get_constraint_jacobian(m, d)
        return jacobian, mxu.mul_jac_t_vec(m, d, mxu.mul_jac_vec(m, d, d.qvel))

    with jax.enable_x64(False):
        m, d = put(cases.cart())
        jacobian, product = trace_strictly(there_and_back, d)
    assert jacobian.shape[1:] == product.shape == (m.nv,)


def test_the_exemption_ends_when_mjx_returns(trace_strictly):
    m, d = put(cases.LIMITED_HINGE)
    with pytest.raises(ValueError, match="rank_promotion='raise'"):
        trace_strictly(lambda d: mjx.kinematics(m, d).xpos + jnp.ones(3), d)
