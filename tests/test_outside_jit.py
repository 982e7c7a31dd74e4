"""Called outside `jit`, a function compiles only once and keeps none of its caller's memory."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils import motors
from tests.mjcf.files import spec_of
from tests.oracles import assert_close

ARM = """<body><joint/><geom size=".1"/>
  <body pos="1 0 0"><joint/><geom size=".1"/><site name="tip" pos="1 0 0"/></body></body>"""
GROUND = """<geom type="box" size="1 1 1"/><geom type="box" size="1 2 .5"/>
  <geom type="hfield" hfield="h" euler="9 0 0"/><geom type="mesh" mesh="m"/>"""
ASSETS = """<asset><hfield name="h" nrow="2" ncol="2" size="1 1 1 1"/>
  <mesh name="m" vertex="0 0 0 1 0 0 0 1 0 0 0 1"/></asset>"""


@pytest.fixture
def compilations():
    events = []

    def listen(event, *_, **__):
        if event.endswith("backend_compile_duration"):
            events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield events
    jax.monitoring.unregister_event_duration_listener(listen)


def test_splines_and_the_ground_compile_once(compilations):
    m = spec_of(GROUND, ASSETS).compile()
    d = mjx.make_data(m)
    xs = jnp.arange(77.0)

    def call(x):
        return mxu.cubic_interpolation(x, xs, xs), mxu.ground_height(m, d, [x, 0, 0])

    call(0.1)
    assert compilations
    compilations.clear()
    call(0.2)
    assert not compilations


def test_inverse_kinematics_compiles_again_only_for_a_changed_model(compilations):
    m = spec_of(ARM).compile()

    def reach(target):
        result = mxu.solve_ik(m, [0.1, 0.1], "tip", "site", target, position_tolerance=1e-7)
        tip = mxu.reference.compute_frame_pose(m, np.asarray(result.qpos), "tip", "site").pos
        assert_close(tip, target, 1e-6)

    reach([1.0, 1, 0])
    compilations.clear()
    reach([0.5, -1, 0])
    assert not compilations
    m.site_pos[0, 0] = 0.7
    reach([0.5, -1, 0])


@pytest.mark.thorough
def test_a_compiled_solver_does_not_see_later_changes_of_another_model():
    first, second = (spec_of(ARM).compile() for _ in range(2))
    target = np.array([1.0, 1, 0])
    expected = mxu.solve_ik(first, [0.1, 0.1], "tip", "site", target, restarts=0).qpos
    first.qpos0[:] = 0.3
    solve = jax.jit(lambda x: mxu.solve_ik(second, [0.1, 0.1], "tip", "site", x, restarts=0))
    assert_close(solve(target).qpos, expected)


def test_states_and_configurations_are_copies():
    m = spec_of(ARM, '<keyframe><key qpos=".3 .3"/></keyframe>').compile()
    d = mujoco.MjData(m)
    d.qpos[:] = m.qpos0[:] = 0.3
    results = jax.block_until_ready(
        [
            motors.pid_init(d.qpos).setpoint,
            motors.dcmotor_init(d.qpos).controller.setpoint,
            motors.delay_init(d.qpos, d.qpos, nsample=1).lag,
            mxu.custom_configuration_vector(m),
            mxu.custom_configuration_vector(m, 0),
        ]
    )
    d.qpos[:] = m.qpos0[:] = m.key_qpos[:] = 9
    assert np.array(results).tolist() == [[0.3, 0.3]] * 5


def test_reset_takes_keys_and_plain_numbers():
    keys = jax.random.split(jax.random.key(0))
    fresh = {"key": jax.random.key(1), "age": 0}
    state = motors.reset({"key": keys, "age": np.array([4.0, 5.0])}, fresh, [True, False])
    assert (state["key"] == jnp.stack([fresh["key"], keys[1]])).all()
    assert state["age"].tolist() == [0, 5]
