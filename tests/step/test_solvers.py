"""Our Newton solver beside MJX's, and the choice between them."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils._src.compat import mjx_private
from mjxutils._src.step import line_search
from mjxutils._src.step.options import read_options
from tests.audit.audit_cases import GHOST, world
from tests.models import from_xml
from tests.oracles import assert_close
from tests.step import derivative_cases as cases
from tests.step.harness import data_at, put_state
from tests.tiers import in_tiers

# The cone, its condim, `iterations` and `tolerance`.
SETTINGS = {
    "one iteration, even if solved": ("pyramidal", 3, 1, 1e6),
    "some are solved sooner": ("elliptic", 4, 50, 1e-3),
    "three iterations": ("elliptic", 6, 3, 1e-14),
    "two iterations with rolling friction": ("pyramidal", 6, 2, 1e-14),
}


@pytest.mark.parametrize("setting", in_tiers(SETTINGS, thorough=1))
def test_a_batch_of_models_takes_mjxs_newton_steps(setting):
    cone, condim, iterations, tolerance = setting
    mj_model = from_xml(cases.cart(f'cone="{cone}" ls_tolerance="1e-16"', condim))
    mj_model.opt.iterations, mj_model.opt.tolerance = iterations, tolerance
    m, d = mjx.put_model(mj_model), mjx.make_data(mj_model)
    rng = np.random.default_rng(0)
    qvel, warm = rng.normal(size=(2, 8, m.nv)) * np.logspace(-4, 1, 8)[:, None]

    def solve(forward):
        def one(qvel, warm, scale):
            scaled = m.replace(body_mass=scale * m.body_mass, geom_friction=m.geom_friction / scale)
            solved = forward(scaled, d.replace(qvel=qvel, qacc_warmstart=warm))
            return solved.qacc, solved.qfrc_constraint, mjx_private.field(solved, "efc_force")

        return jax.jit(jax.vmap(one))(qvel, warm, np.linspace(0.5, 2, 8))

    assert_close(solve(mxu.forward), solve(mjx.forward))


@pytest.mark.thorough
def test_mjxs_solver_ends_a_short_line_search_where_mjx_does():
    mj_model = from_xml(cases.cart('cone="elliptic" iterations="1" ls_iterations="1"'))
    m = mjx.put_model(mj_model)
    d = mjx.make_data(mj_model).replace(qvel=-np.cos(np.arange(m.nv)))
    ours = jax.jit(lambda d: mxu.step(m, d, solver="mjx").qvel)(d)
    assert_close(ours, jax.jit(lambda d: mjx.step(m, d).qvel)(d))


def chain(length):
    link = f'<body pos="0 0 .1"><joint range="-1 1"/><geom size=".01" {GHOST}/>'
    return length * link + length * "</body>"


def balls(count, collisions=""):
    ball = f'<freejoint/><geom size=".1" {collisions}/>'
    return "".join(f'<body pos="{i} 0 0">{ball}</body>' for i in range(count))


@pytest.mark.parametrize(
    ("xml", "uses_mjx"),
    [
        pytest.param(cases.cart(), False, id="Newton"),
        pytest.param(cases.cart('solver="CG"'), True, id="CG"),
        pytest.param(cases.CORDS, True, id="capstan"),
        pytest.param(world(chain(49)), True, id="a deep tree"),
        pytest.param(world(chain(30) + chain(30)), False, id="two shallow trees"),
        pytest.param(world(balls(9)), True, id="bodies that all collide"),
        pytest.param(world(cases.FLOOR + balls(9, 'conaffinity="0"')), False, id="on a floor only"),
    ],
)
def test_which_solver_is_chosen(xml, uses_mjx):
    mj_model = from_xml(xml)
    m, d = mjx.put_model(mj_model), mjx.make_data(mj_model)
    assert read_options(m, d, "auto").use_mjx == uses_mjx
    assert read_options(m, d, "mjx").use_mjx


def test_an_unknown_solver(lib, zoo):
    m, d = (zoo.m, zoo.d) if lib is mxu else (zoo.mj_model, zoo.mj_data)
    with pytest.raises(ValueError, match="solver must be one of 'auto', 'mjx', not 'newton'"):
        lib.step(m, d, solver="newton")


def test_no_constraint_row_is_dropped(monkeypatch):
    mj_model = from_xml(cases.LIMITED_HINGE)
    m, d = mjx.put_model(mj_model), mjx.make_data(mj_model)
    without_limits = mjx_private.with_flag_disabled(m, mjx.DisableBit.LIMIT)
    with pytest.raises(ValueError, match=r"the data has 1 constraint rows, but .* make 0"):
        jax.eval_shape(lambda: mxu.forward(without_limits, d))

    new_type = max(map(int, mujoco.mjtConstraint.__members__.values())) + 1
    monkeypatch.setattr(mjx_private, "row_types", lambda m, d: np.array([new_type]))
    with pytest.raises(NotImplementedError, match=f"rows of type {new_type}"):
        jax.eval_shape(lambda: mxu.forward(m, d))


def test_the_line_search_crosses_a_narrow_kink_or_at_least_descends():
    """Dry friction makes the derivative nearly a step, across which Newton's method cycles."""

    def derivative(size):
        return size - 0.5 + jnp.clip(1e4 * (size - 0.3), -1, 1)

    @jax.jit
    def search(max_evaluations):
        derivatives = jax.value_and_grad(derivative)
        return line_search.minimize(derivatives, derivative(0.0), 1e-12, max_evaluations, True)

    assert_close(derivative(search(50)), 0)
    assert all(derivative(search(count)) < 1e-9 for count in range(1, 10))


@pytest.mark.thorough
def test_a_cone_whose_regularizer_is_at_its_lower_bound():
    """A body that turns about its center of mass has no inverse mass, so its contacts are rigid."""
    ball = '<joint type="ball"/><geom size=".1" condim="4" friction="1 .02"/>'
    mj_model = from_xml(
        world(f'{cases.FLOOR}<body pos="0 0 .09">{ball}</body>', option='cone="elliptic"')
    )
    mj_data = mxu.reference.forward(mj_model, data_at(mj_model, qvel=[1, 2, 3]))
    m = mjx.put_model(mj_model)
    d = jax.jit(lambda d: mxu.forward(m, d))(put_state(mj_model, mj_data))
    assert mj_data.efc_D[0] == pytest.approx(1 / mujoco.mjMINVAL)
    np.testing.assert_allclose(mjx_private.field(d, "efc_D"), mj_data.efc_D, rtol=1e-9)
    assert_close(d.qacc, mj_data.qacc)


def test_a_model_without_joints():
    mj_model = from_xml(world('<geom size="1"/><body mocap="true"><geom size="1"/></body>'))
    with pytest.raises(ValueError, match="the model has no joints"):
        mxu.step(mjx.put_model(mj_model), mjx.make_data(mj_model))


def test_a_float32_model_with_float64_enabled():
    mj_model = from_xml(cases.DRY_FRICTION)
    with jax.enable_x64(False):
        m, d = mjx.put_model(mj_model), mjx.make_data(mj_model)
    assert jax.eval_shape(lambda d: mxu.step(m, d), d).qvel.shape == (m.nv,)
