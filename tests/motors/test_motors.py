import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mjxutils as mxu
from mjxutils import motors
from mjxutils.motors import PID, Cogging, Command, DCMotor, LuGre, PIDState, Thermal
from tests.oracles import assert_close, differences, flat

reference = mxu.reference.motors
AT = {"pos": 0.5, "vel": 2, "dt": 0.002}
VOLTS = Command(voltage=12)
FRICTION = LuGre(stiffness=100, damping=0.1, coulomb=0.05, static=0.08, stribeck=1)
WHOLE = DCMotor(
    resistance=2,
    motorconst=0.3,
    inductance=0.02,
    current_rate=1e4,
    effort_limit=50,
    controller=PID(kp=3, kd=0.4, ki=5, imax=1, slewmax=20),
    vmax=40,
    thermal=Thermal(resistance=3, capacitance=0.5, tempcoef=0.04, reftemp=20, ambient=25),
    cogging=Cogging(amplitude=0.05, poles=4, phase=0.3),
    lugre=FRICTION,
)


@pytest.mark.parametrize(
    ("kind", "order"),
    [
        (PID, "kp kd ki imax slewmax"),
        (Thermal, "resistance capacitance tempcoef reftemp ambient"),
        (Cogging, "amplitude poles phase"),
        (LuGre, "stiffness damping coulomb static stribeck"),
        (
            DCMotor,
            "resistance motorconst inductance current_rate effort_limit controller vmax thermal"
            " cogging lugre",
        ),
    ],
)
def test_parameter_leaves_keep_their_released_order(kind, order):
    """Users flatten parameters into vectors and checkpoints, which another order would scramble."""
    names = order.split()
    assert jax.tree.leaves(kind(**{name: name for name in names})) == names


def test_ideal_pd(lib):
    torque = functools.partial(lib.motors.ideal_pd, pos=[0.5] * 2, vel=[2] * 2, kp=10, kd=1)
    assert_close(torque(Command([1, -1], 3, 0.2)), [6.2, -13.8])
    assert_close(torque(Command([1, -1], 3, 0.2), effort_limit=[0, 7]), [0, -7])


@pytest.mark.parametrize(
    ("vel", "limit", "expected"),
    [
        (0, 6, [-6, 1, 6]),
        (10, 6, [-6, 1, 5]),
        (-10, 6, [-5, 1, 6]),
        (40, 6, [-6] * 3),
        (40, np.inf, [-30, -10, -10]),
    ],
)
def test_torque_speed_envelope(lib, vel, limit, expected):
    found = lib.motors.limit_torque_speed(
        [-99, 1, 99], vel, stall_torque=10, no_load_speed=20, effort_limit=limit
    )
    assert_close(found, expected)


def test_checked_pid(lib):
    force, state = lib.motors.pid_step(
        PID(kp=10, kd=1, ki=4), PIDState(0, 0.1), Command(1, 3, 0.2), **AT
    )
    assert_close((force, *state), (6.6, 1, 0.101))


@pytest.mark.parametrize(
    ("options", "state", "command", "torque"),
    [
        ({}, {}, VOLTS, 0.59),
        ({"inductance": 0.02}, {"current": 1}, VOLTS, 0.1888219),
        (
            {"thermal": Thermal(resistance=1, capacitance=1, tempcoef=0.004)},
            {"temperature": 50},
            VOLTS,
            0.4916667,
        ),
        ({"effort_limit": 0.3, "cogging": Cogging(amplitude=0.05, poles=4)}, {}, VOLTS, 0.3454649),
        ({"lugre": FRICTION}, {"bristle": 1e-4}, VOLTS, 0.4195652),
        ({}, {}, Command(ff=0.6), 0.6),
        ({"vmax": 6}, {}, Command(ff=0.6), 0.29),
        ({"effort_limit": 0}, {}, VOLTS, 0),
    ],
)
def test_checked_dcmotor(options, state, command, torque):
    args = (
        DCMotor(resistance=2, motorconst=0.1, **options),
        reference.dcmotor_init(0)._replace(**state),
        command,
    )
    found = motors.dcmotor_step(*args, **AT)
    assert_close(found[0], torque, 1e-7)
    assert_close(found, reference.dcmotor_step(*args, **AT))


def test_derivatives_by_every_parameter_at_rest_and_moving():
    leaves, structure = jax.tree.flatten(WHOLE)

    def step(lib, z, vel):
        scaled = [leaf * factor for leaf, factor in zip(leaves, z[1:], strict=True)]
        motor = structure.unflatten(scaled)
        state = motors.DCMotorState(PIDState(0.1, 0.2), 3.0, 1e-4 * vel, 0.5)
        moved = vel + 1e-2 * (z[0] - 1)
        return lib.dcmotor_step(motor, state, Command(1, 0.5, 0.2), 0.5, moved, 0.002)

    start = np.ones(len(leaves) + 1)
    jacobian = jax.jit(jax.jacrev(lambda z, vel: flat(step(motors, z, vel), jnp)))
    for vel in (0.0, 1e-3, 2.0):
        expected = differences(lambda z, vel=vel: flat(step(reference, z, vel)), start, 1e-5)
        assert_close(jacobian(start, vel), expected, 1e-8)


def test_parts_that_are_off_leave_no_nan_in_a_gradient():
    motor = jax.tree.map(float, DCMotor(resistance=2, motorconst=0.1, controller=PID(kp=1)))
    gradient = jax.grad(
        lambda m: motors.dcmotor_step(m, motors.dcmotor_init(0), Command(1), **AT)[0]
    )(motor)
    chex.assert_tree_all_finite(gradient)
    assert_close(gradient.controller.kp, 0.5)


def test_randomized_motors_in_a_scan_with_resets():
    resistances = np.array([[1.0, 2], [3, 4], [5, 6]])
    pos = np.zeros(2, np.float32)
    done = np.array([False, True, False])

    def run(resistance, state):
        def step(state, _):
            motor = WHOLE.replace(resistance=resistance)
            return motors.dcmotor_step(motor, state, Command(pos=1), pos, pos, 0.002)[::-1]

        return jax.lax.scan(step, state, length=20)

    fresh = jax.vmap(motors.dcmotor_init)(np.tile(pos, (3, 1)))
    run_all = jax.jit(jax.vmap(run))
    state, first = run_all(resistances, fresh)
    _, carried_on = run_all(resistances, state)
    _, second = run_all(resistances, motors.reset(state, motors.dcmotor_init(pos), done))
    assert first.dtype == np.float32
    assert not np.allclose(first, carried_on)
    np.testing.assert_array_equal(second, np.where(done[:, None, None], first, carried_on))


def test_reset_clears_a_nan_and_checks_shapes():
    state = PIDState(jnp.array([np.nan, 1]), jnp.ones(2))
    assert_close(motors.reset(state, motors.pid_init(0), [True, False]), ([0, 1], [0, 1]))
    with pytest.raises(ValueError, match=r"state.setpoint has shape \(2,\).*jax.vmap"):
        motors.reset(state, state, [True] * 3)


@pytest.mark.parametrize(
    ("changes", "command", "error", "message"),
    [
        ({}, 1.0, TypeError, "must be a Command"),
        ({}, Command(pos=[1, 2]), ValueError, r"command.pos has shape \(2,\)"),
        ({"resistance": 0}, VOLTS, ValueError, "resistance must be positive"),
        ({"motorconst": 0}, Command(ff=1), ValueError, "motorconst must be positive"),
        ({"controller": None}, Command(pos=1), ValueError, "give the motor a controller"),
        ({"controller": PID(imax=-1)}, VOLTS, ValueError, "imax must be zero or more"),
        (
            {"lugre": FRICTION.replace(coulomb=[1, 2])},
            VOLTS,
            ValueError,
            "motor.lugre.coulomb has shape",
        ),
    ],
)
def test_bad_input_raises(changes, command, error, message):
    with pytest.raises(error, match=message):
        motors.dcmotor_step(WHOLE.replace(**changes), motors.dcmotor_init(0), command, **AT)


def test_only_the_dcmotor_takes_a_voltage():
    with pytest.raises(ValueError, match="only dcmotor_step takes a voltage"):
        motors.pid_step(PID(), motors.pid_init(0), VOLTS, **AT)


def test_parts_that_do_not_fit_are_named():
    rest = (0.0, 0.0, 0.002)
    motor = motors.DCMotor(resistance=2, motorconst=0.1)
    with pytest.raises(ValueError, match="slewmax must be 0 for a command without pos"):
        motors.pid_step(motors.PID(slewmax=1), motors.pid_init(0), motors.Command(vel=1), *rest)
    with pytest.raises(TypeError, match="state must be a DCMotorState, not PIDState"):
        motors.dcmotor_step(motor, motors.pid_init(0), motors.Command(), *rest)
    with pytest.raises(TypeError, match="thermal must be a Thermal, not tuple"):
        motors.dcmotor_step(
            motor.replace(thermal=(1, 2)), motors.dcmotor_init(0), motors.Command(), *rest
        )
