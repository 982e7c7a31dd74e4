"""The derivatives of one step on small models, in both modes, beside C's differences."""

import copy

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils._src.editing.edit_rules import EDITABLE
from mjxutils._src.editing.field_access import read_field, write_field
from tests.models import from_xml
from tests.oracles import assert_close, differences, flat, second_differences
from tests.step import derivative_cases as cases
from tests.step.harness import (
    by_linearize,
    by_reverse_mode,
    compiled,
    data_at,
    jacobian_in_c,
    perturbed_step,
    put_state,
)
from tests.tiers import in_tiers

# A model, a state, an entry of `[A, B]`, and its right value.
KNOWN = {
    "reverse mode": (cases.LIMITED_HINGE, {"qvel": 1}, (0, 1), 0.005),
    "tendon at rest": (cases.SPRUNG_SLIDER, {}, (1, 0), -0.2),
    "force at its limit": (cases.SPRUNG_SLIDER, {}, (1, 2), 0.002),
    "warm contact": (cases.BOX_ON_FLOOR, {"warm": True}, (9, 3), -13.078),
    "warm friction": (cases.DRY_FRICTION, {"qpos": 1.5, "warm": True}, (1, 1), 0.52632),
    "free body at rest": (cases.FREE_BOX, {}, (3, 9), 0.005),
    "ball spring": (cases.BALL_SPRING, {}, (3, 0), -25),
    "ball servo": (cases.BALL_SERVO, {}, (3, 0), -25),
}


@pytest.mark.parametrize("case", in_tiers(KNOWN, quick=3, thorough=1))
def test_where_mjx_is_wrong(case):
    xml, state, entry, right = case

    model = compiled(xml)
    for jacobian in model.jacobians(data_at(model.mj_model, **state)):
        assert jacobian[entry] == pytest.approx(right, rel=1e-4)


@pytest.mark.exhaustive
def test_a_pushed_ball_after_100_steps():
    mj_model = from_xml(cases.BALL_ON_FLOOR)
    m = mjx.put_model(mj_model)
    mj_data = mujoco.MjData(mj_model)
    mujoco.mj_step(mj_model, mj_data, 400)
    d = put_state(mj_model, mj_data)

    def travel(push):
        pushed = d.replace(qfrc_applied=push * np.eye(6)[0])
        return mxu.rollout(m, pushed, np.zeros((100, 0))).outputs[-1, 0]

    for mode in (jax.jacfwd, jax.jacrev):
        assert jax.jit(mode(travel))(0.0) == pytest.approx(0.090157, rel=1e-5)


ELLIPTIC = cases.cart('integrator="implicitfast" cone="elliptic" impratio="3"', 6)
# Reverse mode transposes forward mode's rules, so it checks those too, and also shows a NaN from a
# branch that is not taken. Most models therefore need only that mode.
SMALL = {
    "Euler, pyramidal, linearize": (cases.cart(), by_linearize),
    "implicitfast, elliptic": (ELLIPTIC, by_reverse_mode),
    "zero rotation": (cases.ZERO_ROTATION, by_reverse_mode),
    "muscle and capstan": (cases.CORDS, by_reverse_mode),
    "Euler, pyramidal": (cases.cart(), by_reverse_mode),
    "zero rotation, linearize": (cases.ZERO_ROTATION, by_linearize),
    "RK4, sparse": (cases.cart('integrator="RK4" jacobian="sparse"', 4), by_reverse_mode),
    "CG, frictionless": (cases.cart('solver="CG" iterations="1000"', 1), by_reverse_mode),
}


def states_of(mj_model):
    """At rest and moving, each cold and warm. A muscle has a kink where nothing drives it."""
    has_muscle = (mj_model.actuator_dyntype == mujoco.mjtDyn.mjDYN_MUSCLE.value).any()
    drive = 0.3 if has_muscle else 0.0
    moving = {"qvel": -0.1 * np.cos(np.arange(mj_model.nv)), "ctrl": 0.3, "act": 0.2}
    for state in ({"ctrl": drive, "act": drive / 2}, moving):
        for warm in (False, True):
            yield data_at(mj_model, warm=warm, **state)


def converged_in_c(mj_model):
    """C's conjugate gradients stop too soon to take differences of."""
    mj_model = copy.copy(mj_model)
    mj_model.opt.solver = mujoco.mjtSolver.mjSOL_NEWTON
    mj_model.opt.tolerance = 1e-15
    return mj_model


@pytest.mark.parametrize("case", in_tiers(SMALL, quick=0, thorough=3))
def test_states_controls_and_sensors(case):
    xml, mode = case
    model = compiled(xml, (mode,))
    nx = 2 * model.m.nv + model.m.na
    for mj_data in states_of(model.mj_model):
        expected = np.vsplit(jacobian_in_c(converged_in_c(model.mj_model), mj_data), [nx])
        for jacobian in model.jacobians(mj_data):
            assert_close(np.vsplit(jacobian, [nx]), expected, 1e-5)


@pytest.mark.parametrize(
    "xml", in_tiers({"welds": cases.WELDED, "cylinders": cases.CYLINDERS}, quick=0)
)
def test_against_its_own_values_where_mjx_is_not_c(xml):
    model = compiled(xml, (by_reverse_mode,))
    by_differences = jax.jit(lambda d: mxu.transition_fd(model.m, d, epsilon=1e-7).A)
    for mj_data in states_of(model.mj_model):
        for jacobian in model.jacobians(mj_data):
            assert_close(jacobian, by_differences(put_state(model.mj_model, mj_data)), 1e-5)


@pytest.mark.thorough
def test_differences_match_cs_with_a_control_at_its_limit():
    mj_model = from_xml(cases.ZERO_ROTATION)
    m = mjx.put_model(mj_model)
    mj_data = data_at(mj_model)
    ours = jax.jit(lambda d: mxu.transition_fd(m, d, sensors=True, batch_size=16))
    for mj_data.ctrl[2] in (0, 1, 2):
        expected = mxu.reference.transition_fd(mj_model, mj_data, sensors=True)
        assert expected.B[:, 2].any() == (mj_data.ctrl[2] < 2)
        assert_close(ours(put_state(mj_model, mj_data)), expected, 1e-7)


@pytest.mark.parametrize(
    "xml", in_tiers({"contact": cases.cart(), "welds": cases.WELDED}, quick=0, thorough=1)
)
def test_parameters_forces_and_mocap_poses(xml):
    mj_model = from_xml(xml)
    m = mjx.put_model(mj_model)
    mj_data = data_at(mj_model, ctrl=0.3, qvel=0 if mj_model.nmocap else -0.05)
    d = put_state(mj_model, mj_data)
    rng = np.random.default_rng(0)
    weights = rng.normal(size=m.nv + m.nsensordata) / np.repeat([1, 100], [m.nv, m.nsensordata])
    inputs = {f: getattr(d, f) for f in ("qfrc_applied", "xfrc_applied", "mocap_pos", "mocap_quat")}

    def loss(m, inputs):
        after = mxu.step(m, d.replace(**inputs))
        return weights @ flat([after.qvel, after.sensordata], jnp)

    by_model, by_inputs = jax.jit(jax.grad(loss, (0, 1), allow_int=True))(m, inputs)
    assert [f for f in EDITABLE if not np.isfinite(read_field(by_model, f)).all()] == []

    def in_c(owner, field, direction):
        def value(t):
            model = copy.copy(mj_model)
            data = copy.copy(mj_data)
            if owner is mj_model:
                write_field(model, field, read_field(model, field) + t[0] * direction)
            else:
                setattr(data, field, getattr(data, field) + t[0] * direction)
            mujoco.mj_step(model, data)
            return weights @ flat([data.qvel, data.sensordata])

        return differences(value, [0.0], 1e-6)[0]

    fields = """body_inertia geom_friction geom_solref geom_solimp dof_damping dof_armature
    dof_frictionloss jnt_solref jnt_stiffness eq_solref actuator_gainprm actuator_biasprm
    opt.gravity opt.timestep"""
    for field in fields.split():
        direction = read_field(mj_model, field) * rng.uniform(
            0.5, 1, np.shape(read_field(m, field))
        )
        ours = np.sum(read_field(by_model, field) * direction)
        assert ours == pytest.approx(in_c(mj_model, field, direction), rel=1e-5, abs=1e-8), field
    for field, jacobian in by_inputs.items():
        direction = rng.normal(size=jacobian.shape)
        expected = in_c(mj_data, field, direction)
        assert np.sum(jacobian * direction) == pytest.approx(expected, rel=1e-5, abs=1e-8), field


@pytest.mark.thorough
def test_mass_through_set_const():
    mj_model = from_xml(cases.BALL_ON_FLOOR)
    m = mjx.put_model(mj_model)
    mj_data = data_at(mj_model, qvel=-0.05, qfrc_applied=1)
    d = put_state(mj_model, mj_data).replace(qfrc_applied=np.ones(6))

    def velocity(lib, m, d):
        return lambda mass: lib.step(lib.edit_model(m, body_mass={1: mass[0]}), d).qvel

    expected = differences(velocity(mxu.reference, mj_model, mj_data), [1.0])
    assert_close(jax.jit(jax.jacrev(velocity(mxu, m, d)))(np.ones(1)), expected, 1e-8)


@pytest.mark.thorough
def test_a_hessian_through_sliding_contact():
    mj_model = from_xml(cases.on_floor('size=".1"', 0.0997, option='cone="elliptic"'))
    m = mjx.put_model(mj_model)
    mj_data = data_at(mj_model, qvel=[0.5, 0.2, -0.1, 0, 0, 0], warm=True)
    scales = np.repeat([1e-3, 1, 1, 1], 3)
    weights = np.cos(np.arange(13))

    def loss(lib, m, d):
        return lambda x: weights @ perturbed_step(lib, m, d, scales * x)[0]

    expected = second_differences(loss(mxu.reference, mj_model, mj_data), np.zeros(12))
    assert np.abs(expected).max() > 0.1
    ours = loss(mxu, m, put_state(mj_model, mj_data))
    assert_close(jax.jit(jax.jacrev(jax.grad(ours)))(np.zeros(12)), expected, 1e-6)
