"""Values and derivatives of the simulation on real robots."""

import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from tests.oracles import assert_close, differences
from tests.step.harness import put_state
from tests.tiers import in_tiers

ROBOTS = {
    "Go1": "go1/go1.xml",
    "Panda": "panda/panda_cube.xml",
    "Cassie": "cassie/cassie.xml",
    "hopper": "dm_hopper/hopper.xml",
    "drone": "skydio_x2/scene.xml",
}


@pytest.mark.parametrize("path", in_tiers(ROBOTS, quick=0, thorough=1))
def test_values_and_derivatives(robots_folder, path):
    mj_model = mujoco.MjModel.from_xml_path(str(robots_folder / path))
    mj_model.opt.iterations = 100
    mj_model.opt.ls_iterations = 50
    mj_model.opt.tolerance = 1e-15
    mj_data = mujoco.MjData(mj_model)
    if mj_model.nkey:
        mujoco.mj_resetDataKeyframe(mj_model, mj_data, 0)
    mujoco.mj_step(mj_model, mj_data, 50)
    m = mjx.put_model(mj_model)
    d = put_state(mj_model, mj_data)
    rng = np.random.default_rng(0)
    controls = mj_data.ctrl + 0.01 * rng.uniform(0.1, 1, (100, m.nu))
    start = mxu.get_state(m, d)
    weights = rng.normal(size=m.nq + m.nv + m.na)

    @jax.jit
    def mjx_step(state, warm, ctrl):
        after = mjx.step(m, mxu.set_state(m, d, state).replace(ctrl=ctrl, qacc_warmstart=warm))
        return mxu.get_state(m, after), after.qacc_warmstart

    def mjx_states(controls, state=start):
        warm = d.qacc_warmstart
        states = []
        for ctrl in controls:
            state, warm = mjx_step(state, warm, ctrl)
            states.append(state)
        return np.array(states)

    def loss(controls):
        states = mxu.rollout(m, d, controls).outputs
        return weights @ states[19], states

    gradient, states = jax.jit(jax.grad(loss, has_aux=True))(controls)
    assert_close(states, mjx_states(controls))
    ways = rng.normal(size=(20, m.nu, 3))
    expected = differences(
        lambda x: weights @ mjx_states(controls[:20] + ways @ x)[-1], np.zeros(3), 1e-6
    )
    assert np.abs(expected).max() > 0.01
    assert_close(np.tensordot(gradient[:20], ways), expected, 1e-5)

    def next_state(perturbation):
        state = mxu.reference.state_add(mj_model, start, perturbation[: -m.nu])
        return mjx_states([controls[0] + perturbation[-m.nu :]], state)[0]

    zero = np.zeros(2 * m.nv + m.na + m.nu)
    expected = differences(
        lambda x: mxu.reference.state_difference(mj_model, states[0], next_state(x)), zero, 1e-7
    )
    ours = jax.jit(lambda d: mxu.linearize(m, d))(d.replace(ctrl=controls[0]))
    assert_close(tuple(ours), np.hsplit(expected, [-m.nu]), 1e-5)

    if path not in (ROBOTS["Panda"], ROBOTS["Cassie"]):  # MJX's boxes and connects are not C's
        mj_data.ctrl = controls[0]
        assert_close(ours, mxu.reference.linearize(mj_model, mj_data), 1e-5)


@pytest.mark.exhaustive
@pytest.mark.parametrize("iterations", [1, 3, 100])
@pytest.mark.parametrize("path", ["g1/g1.xml", ROBOTS["Cassie"]])
def test_a_batch_takes_mjxs_newton_steps(robots_folder, path, iterations):
    """MJX's solver gets our rows, since some of our contacts follow C and not MJX."""
    mj_model = mujoco.MjModel.from_xml_path(str(robots_folder / path))
    mj_model.opt.iterations, mj_model.opt.ls_iterations = iterations, 50
    mj_model.opt.ls_tolerance = 1e-10
    m = mjx.put_model(mj_model)
    mj_data = mujoco.MjData(mj_model)
    mujoco.mj_resetDataKeyframe(mj_model, mj_data, 0)
    rng = np.random.default_rng(0)
    states = []
    for _ in range(6):
        mujoco.mj_step(mj_model, mj_data, 30)
        mj_data.ctrl += 0.1 * rng.normal(size=m.nu)
        states.append(put_state(mj_model, mj_data))

    def both(d):
        ours = mxu.forward(m, d)
        return [(x.qacc, x.qfrc_constraint) for x in (ours, mjx.solve(m, ours))]

    ours, theirs = jax.jit(jax.vmap(both))(jax.tree.map(lambda *x: np.stack(x), *states))
    assert np.abs(theirs[1]).max() > 1
    assert_close(ours, theirs)
