"""Rollouts: their options, their gradients, and environments that diverge."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from tests.audit.audit_cases import driven
from tests.models import from_xml
from tests.oracles import assert_close, differences
from tests.tiers import in_tiers

CONTROLS = np.cos(np.arange(7.0))[:, None]


@pytest.fixture(scope="module")
def arm():
    mj_model = from_xml(driven('joint="a" gear="9"', joint='range="-1 .05" damping=".1"'))
    return mj_model, mujoco.MjData(mj_model), mjx.put_model(mj_model), mjx.make_data(mj_model)


def test_states_and_the_last_data(arm):
    mj_model, mj_data, m, d = arm
    ours = jax.jit(lambda u: mxu.rollout(m, d, u, substeps=3))(CONTROLS)
    expected = mxu.reference.rollout(mj_model, mj_data, CONTROLS, substeps=3)
    assert expected.data.nefc == 1
    assert_close((ours.outputs, ours.data.time), (expected.outputs, 21 * 0.002))
    assert not ours.diverged
    assert ours.diverged_at == -1


@pytest.mark.parametrize("checkpoint", in_tiers([3, None]))
def test_the_gradient_of_a_policy(arm, checkpoint):
    def loss(lib, m, d, gains):
        def policy(d, inputs):
            fade = (1 - d.time / 0.04) ** 0.5  # NaN past the last control step
            return fade * gains[0] * (inputs["target"] - d.qpos[:1]) - gains[1] * d.qvel[:1]

        options = {"policy": policy, "observe": lambda d: {"speed": d.qvel}, "substeps": 3}
        result = lib.rollout(m, d, {"target": CONTROLS}, checkpoint=checkpoint, **options)
        return (result.outputs["speed"] ** 2).sum() + result.data.qpos[0]

    gains = np.array([2.0, 0.5])
    value, gradient = jax.jit(jax.value_and_grad(lambda x: loss(mxu, *arm[2:], x)))(gains)
    assert_close(value, loss(mxu.reference, *arm[:2], gains))
    assert_close(
        gradient, differences(lambda x: loss(mxu.reference, *arm[:2], x), gains, 1e-5), 1e-7
    )


@pytest.mark.thorough
def test_diverged_environments_spoil_nothing(arm, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # where C logs its warnings
    mj_model, mj_data, m, d = arm
    batch = np.stack([CONTROLS] * 3)
    batch[1, 4] = np.nan
    batch[2, 2] = 1e200

    def loss(gain):
        results = jax.vmap(
            lambda u: mxu.rollout(m, d, u, policy=lambda d, u: gain * u - d.qvel[:1])
        )(batch)
        return jnp.sum(results.outputs**2), results._replace(data=None)

    def in_c(gain, u):
        return mxu.reference.rollout(
            mj_model, mj_data, u, policy=lambda d, u: gain * u - d.qvel[:1]
        )

    derivative, results = jax.jit(jax.grad(loss, has_aux=True))(1.0)
    assert results.diverged_at.tolist() == [in_c(1, u).diverged_at for u in batch] == [-1, 4, 2]
    assert results.diverged.tolist() == [False, True, True]
    assert_close(results.outputs, np.array([in_c(1, u).outputs for u in batch]))
    assert_close(
        derivative, differences(lambda x: np.sum(in_c(x, CONTROLS).outputs ** 2), [1])[0], 1e-8
    )


@pytest.mark.exhaustive
def test_second_order(arm):
    def loss(lib, m, d):
        return lambda u: lib.rollout(m, d, u[:, None], substeps=9).outputs[-1, 2] ** 2

    start = np.array([1.0, 2.0])
    gradient = jax.jit(jax.hessian(loss(mxu, *arm[2:])))(start)
    in_c = loss(mxu.reference, *arm[:2])
    assert_close(gradient, differences(lambda x: differences(in_c, x), start), 1e-7)


@pytest.mark.parametrize(
    ("controls", "options", "message"),
    [
        (np.zeros((5, 2)), {}, r"\(5, 2\), expected \(steps, 1\)"),
        (np.zeros((3, 5, 1)), {}, "vmap"),
        (np.zeros((0, 1)), {}, "at least one"),
        (None, {"policy": lambda d, _: d.ctrl}, "jnp.arange"),
        (np.arange(3), {"policy": lambda d, _: d.qvel}, "the policy's control has shape"),
        (CONTROLS, {"substeps": 0}, "substeps"),
        (CONTROLS, {"checkpoint": True}, "checkpoint"),
    ],
)
def test_bad_input_raises(arm, controls, options, message):
    with pytest.raises(ValueError, match=message):
        mxu.rollout(*arm[2:], controls, **options)


def test_a_delayed_pid_runs_at_every_substep(arm):
    def run(lib, m, d, kp):
        def policy(d, target, carry):
            return mxu.motors.Command(pos=target - d.qpos[:1]), carry | {"n": carry["n"] + 1}

        def controller(d, command, carry):
            command, delay = lib.motors.delay_step(carry["delay"], command)
            pid = mxu.motors.PID(kp=kp, ki=5.0)
            torque, state = mxu.motors.pid_step(
                pid, carry["pid"], command, d.qpos[:1], d.qvel[:1], 0.002
            )
            return torque, carry | {"delay": delay, "pid": state}

        delay = lib.motors.delay_init(mxu.motors.Command(pos=np.zeros(1)), 2)
        carry = {"n": 0, "delay": delay, "pid": mxu.motors.pid_init(np.zeros(1))}
        options = {"policy": policy, "controller": controller, "carry": carry, "substeps": 3}
        return lib.rollout(m, d, CONTROLS, observe=lambda d, x: (d.qvel, x["pid"]), **options)

    mj_model, mj_data, m, d = arm
    ours = jax.jit(lambda kp: run(mxu, m, d, kp))(2.0)
    expected = run(mxu.reference, mj_model, mj_data, 2.0)
    assert_close((ours.outputs, ours.carry["pid"]), (expected.outputs, expected.carry["pid"]))
    assert ours.carry["n"] == 7
    assert np.abs(ours.outputs[0]).max() > 0.01


def test_the_carry_stops_with_a_divergence_and_must_be_returned(arm):
    *_, m, d = arm

    def controller(d, command, count):
        return jnp.where(count < 5, command, jnp.nan), count + 1

    run = jax.jit(lambda: mxu.rollout(m, d, CONTROLS, substeps=2, controller=controller, carry=0))()
    assert (run.diverged_at, run.carry) == (2, 4)
    with pytest.raises(TypeError, match=r"the controller must return a pair \(result, carry\)"):
        mxu.rollout(m, d, CONTROLS, controller=lambda d, command, _: command, carry=0)
    with pytest.raises(ValueError, match=r"got a carry of shape \(\), and returned one of \(1,\)"):
        mxu.rollout(m, d, CONTROLS, controller=lambda d, x, total: (x, total + x), carry=0.0)


def test_data_from_the_c_engine_can_be_rolled_out_in_float64():
    scene = '<geom type="plane" size="1 1 1"/><body><freejoint/><geom size=".1"/></body>'
    mj_model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{scene}</worldbody></mujoco>")
    m, d = mjx.put_model(mj_model), mjx.put_data(mj_model, mujoco.MjData(mj_model))
    assert jax.eval_shape(lambda: mxu.rollout(m, d, np.zeros((3, 0))).outputs).shape == (3, 13)
