"""Float32 keeps its digits where a result is small beside the numbers that it is made from."""

import warnings

import jax
import numpy as np
import pytest
from scipy.interpolate import make_interp_spline

import mjxutils as mxu
from mjxutils import motors
from tests import models
from tests.mjcf.files import spec_of
from tests.oracles import assert_close


@pytest.fixture(autouse=True)
def float32():
    with jax.enable_x64(False):
        yield


ARM = """<geom size=".1" pos=".1 0 0"/>
<body name="arm" pos=".3 0 .1"><joint type="ball"/><geom size=".05" pos=".2 0 0"/>
  <body name="hand" pos=".4 0 0"><joint axis="0 1 0"/><geom size=".03" pos="0 0 .1"/></body>
</body>"""
PLANAR = '<joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 1 0"/><joint/>'
# Each robot is 8 km from the origin, by the first two entries of qpos or by its place in the model.
FAR_ROBOTS = {
    "floating": f'<body name="base"><freejoint/>{ARM}</body>',
    "wheeled": f'<body name="base">{PLANAR}{ARM}</body>',
    "fixed": f'<body pos="8000 -8000 0"><body name="base"><joint/>{ARM}</body></body>',
}


def whatever_the_position(lib, m, qpos, qvel):
    hand = "hand", "body"
    return {
        "Jacobian": lib.compute_frame_jacobian(m, qpos, *hand),
        "Jacobians": lib.compute_frame_jacobian(m, qpos, ["arm", "hand"], "inertial", ref="local"),
        "its rate": lib.compute_frame_jacobian_dot(m, qpos, qvel, *hand),
        "velocity": lib.compute_frame_velocity(m, qpos, qvel, *hand),
        "com Jacobian": lib.compute_com_jacobian(m, qpos),
        "com velocity": lib.compute_com_velocity(m, qpos, qvel),
        "momentum": lib.compute_angular_momentum(m, qpos, qvel, ["world", "base", "arm"]),
        "mass matrix": lib.compute_mass_matrix(m, qpos),
        "torques": lib.compute_inverse_dynamics(m, qpos, qvel, qvel),
        "inertia": lib.compute_operational_space_inertia(m, qpos, *hand, part="linear"),
    }


@pytest.mark.parametrize("robot", FAR_ROBOTS)
def test_what_does_not_depend_on_position_is_exact_far_away(robot):
    m = spec_of(FAR_ROBOTS[robot]).compile()
    d = models.random_data(m)
    if robot != "fixed":
        d.qpos[:2] += 8000
    state = d.qpos.astype(np.float32), d.qvel.astype(np.float32)
    ours = jax.jit(lambda *state: whatever_the_position(mxu, m, *state))(*state)
    assert_close(ours, whatever_the_position(mxu.reference, m, *map(np.float64, state)), 1e-5)


def test_each_entry_of_the_mass_matrix_is_exact_at_the_end_of_a_long_boom():
    m = spec_of("""<body><joint/><geom type="capsule" fromto="0 0 0 300 0 0" size=".2"/>
      <body pos="300 0 0"><joint type="ball"/><geom size=".03" pos="0 0 -.1"/>
        <body pos="0 0 -.2"><joint axis="1 0 0"/><geom type="box" size=".01 .02 .03"/></body>
    </body></body>""").compile()
    qpos = models.random_data(m).qpos.astype(np.float32)
    expected = mxu.reference.compute_mass_matrix(m, np.float64(qpos))
    scale = np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
    ours = jax.jit(lambda qpos: mxu.compute_mass_matrix(m, qpos))(qpos)
    assert_close(np.diag(ours) / np.diag(expected), np.ones(m.nv), 1e-4)
    assert_close(ours / scale, expected / scale, 1e-3)


def test_the_operational_space_inertia_of_a_light_tool():
    tool = (
        '<body name="tool" pos=".1 0 0"><joint/><geom size=".02" pos=".03 0 0" mass="1e-3"/></body>'
    )
    base = (
        f'<body><freejoint/><geom size=".2"/>{ARM.replace("</body>", tool + "</body>", 1)}</body>'
    )
    m = spec_of(base).compile()
    ours = jax.jit(lambda qpos: mxu.compute_operational_space_inertia(m, qpos, "tool", "inertial"))
    for seed in range(4):
        qpos = models.random_data(m, seed).qpos.astype(np.float32)
        exact = mxu.reference.compute_operational_space_inertia(
            m, np.float64(qpos), "tool", "inertial"
        )
        assert_close(ours(qpos), exact, 1e-4)


# Twenty minutes at 500 Hz, of a wheel that turns at a changing speed.
TIMES = 0.002 * np.arange(600_000)
ANGLES = 3 * TIMES + np.sin(5 * TIMES)


def test_splines_late_in_a_long_log():
    x = np.random.default_rng(0).uniform(1190, 1199, 200)
    exact = make_interp_spline(TIMES[-9000:], ANGLES[-9000:], k=1)
    assert_close(mxu.linear_interpolation(x, TIMES, ANGLES, derivative=1), exact(x, 1), 1e-6)
    assert_close(mxu.linear_interpolation(x, TIMES, np.sin(5 * TIMES)), exact(x) - 3 * x, 1e-6)
    velocity = mxu.cubic_interpolation(x, TIMES, ANGLES, derivative=1)
    assert_close(velocity, 3 + 5 * np.cos(5 * x), 1e-4)
    row = (x // 0.002).astype(int)
    assert mxu.find_interval(TIMES, x).lower.tolist() == row.tolist()
    assert mxu.zero_order_hold(x, TIMES, np.arange(len(TIMES))).tolist() == row.tolist()

    m = spec_of('<body><joint/><geom size=".1"/></body>').compile()
    qvel = mxu.interpolate_qpos(m, x, TIMES, ANGLES[:, None], method="cubic", derivative=1)
    assert_close(qvel[:, 0], velocity, 1e-6)


def test_unix_timestamps():
    xs = 1.8e9 + np.arange(100) / 512
    x = xs[10:20] + 1 / 1024
    assert_close(mxu.linear_interpolation(x, xs, np.arange(100.0)), np.arange(10.5, 20), 1e-6)
    with pytest.raises(ValueError, match="float32 cannot tell apart"):
        mxu.linear_interpolation(np.float32(x), xs, np.arange(100.0))


def test_traced_queries_late_in_a_log():
    xs = TIMES[-100:]
    x = np.float32(np.r_[xs[0], xs[40], xs[-1], xs[:-1] + 0.0007])

    def ramp(x):
        return mxu.cubic_interpolation(x, xs, xs - xs[0])

    values, velocities = jax.jit(jax.vmap(jax.value_and_grad(ramp)))(x)
    assert_close(velocities, np.ones(len(x)), 1e-5)
    assert_close(values[:3], xs[[0, 40, -1]] - xs[0], 1e-7)  # a rounded knot is still that knot
    assert_close(values[3:], x[3:] - xs[0], 1e-7)


def test_late_queries_at_knots_and_past_the_ends():
    xs = TIMES[-100:]
    rows = np.arange(100)
    for x in (np.nextafter(xs, 0), np.float32(xs)):
        assert mxu.zero_order_hold(x, xs, rows).tolist() == rows.tolist()
    x = [xs[0] - 1e-5, xs[0], xs[-1], xs[-1] + 1e-5, np.nan]
    np.testing.assert_allclose(mxu.linear_interpolation(x, xs, rows), [0, 0, 99, 99, np.nan])
    velocity = mxu.linear_interpolation(x, xs, rows, derivative=1)
    np.testing.assert_allclose(velocity, [0, 500, 500, 0, np.nan], rtol=1e-6)


HOUSING = motors.Thermal(resistance=1.5, capacitance=2000.0)


def test_a_slow_winding_warms_and_cools_by_less_than_a_digit_a_step():
    motor = motors.DCMotor(resistance=2.0, motorconst=0.1, thermal=HOUSING)
    command = motors.Command(voltage=np.array([10.0, 0]))

    def step(_, state):
        return motors.dcmotor_step(motor, state, command, np.zeros(2), np.zeros(2), 1e-4)[1]

    start = motors.dcmotor_init(np.zeros(2))._replace(temperature=np.float32([70, 70]))
    end = jax.lax.fori_loop(0, 300_000, step, start)
    final = np.array([10**2 / 2 * 1.5, 0])
    assert_close(end.temperature, final + (70 - final) * np.exp(-30 / 3000), 1e-6)


def test_a_slow_winding_with_friction_warns():
    friction = motors.LuGre(stiffness=100, coulomb=0.05, static=0.08, stribeck=1)
    motor = motors.DCMotor(resistance=2.0, motorconst=0.1, thermal=HOUSING, lugre=friction)

    def step(dt):
        return motors.dcmotor_step(motor, motors.dcmotor_init(0.0), motors.Command(), 0.0, 0.0, dt)

    with pytest.warns(mxu.MjxutilsWarning, match="stall up to 18% short"):
        step(1e-3)
    with warnings.catch_warnings(action="error"):
        step(0.1)
