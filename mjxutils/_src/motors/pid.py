"""Servos whose torque acts at once: an ideal PD controller, and MuJoCo's `pid` actuator."""

import math

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import float_type, standard_promotion
from mjxutils._src.motors.inputs import as_motor_arrays, check_type, or_zero, read_inputs
from mjxutils._src.motors.limits import clamp_if_set, clamp_symmetric
from mjxutils._src.motors.parameters import Parameters, PerMotor
from mjxutils._src.validation import check_not_negative, check_positive, check_values
from mjxutils.types import Command, PIDState, Values


@standard_promotion()
def ideal_pd(
    command: Command,
    pos: Values,
    vel: Values,
    *,
    kp: Values,
    kd: Values,
    effort_limit: Values = math.inf,
) -> jax.Array:
    """Returns the torque of a proportional-derivative (PD) controller with feedforward.

    It is `kp (command.pos - pos) + kd (command.vel - vel) + command.ff`, within `±effort_limit`.

    Args:
        command: The targets `pos` and `vel`, and the feedforward torque `ff`. Those that are left
            out count as zero.
        pos: The position of each motor, in rad. All other arguments broadcast to its shape.
        vel: The velocity of each motor, in rad/s.
        kp: The stiffness, in N m/rad.
        kd: The damping, in N m s/rad.
        effort_limit: The largest torque, in N m. Zero means no torque.

    Returns:
        The torque of each motor, in N m, with the shape of `pos`.

    Raises:
        ValueError: If the command has a `voltage`.

    Example:
        >>> command = mxu.motors.Command(pos=[1, 9])
        >>> mxu.motors.ideal_pd(command, [0, 0], [2, 2], kp=10, kd=1, effort_limit=50).tolist()
        [8.0, 50.0]
    """
    check_not_negative(effort_limit=effort_limit)
    command, pos, vel = read_inputs(command, pos, vel)
    torque = _pd_torque(
        command, pos, vel, as_motor_arrays(pos, "kp", kp), as_motor_arrays(pos, "kd", kd)
    )
    return clamp_symmetric(torque, as_motor_arrays(pos, "effort_limit", effort_limit))


def _pd_torque(
    command: Command, pos: jax.Array, vel: jax.Array, kp: jax.Array, kd: jax.Array
) -> jax.Array:
    pos_error = or_zero(command.pos) - pos
    vel_error = or_zero(command.vel) - vel
    return pos_error * kp + vel_error * kd + or_zero(command.ff)


class PID(Parameters):
    """The gains and limits of MuJoCo's `pid` actuator, and of the controller in its `dcmotor`.

    Each is one number, or has an entry for each motor.

    Attributes:
        kp: The proportional gain, in N m/rad. It defaults to 0, where MJCF has 1.
        kd: The derivative gain, in N m s/rad. It is the `kv` of `<pid>`.
        ki: The integral gain, in N m/(rad s).
        imax: The bound on the integral of the position error, in rad s. Zero means no limit.
        slewmax: How far the setpoint may move in a second. Zero means no limit.

    Example:
        >>> mxu.motors.PID(kp=20.0, kd=0.5).replace(ki=1.0)
        PID(kp=20.0, kd=0.5, ki=1.0, imax=0.0, slewmax=0.0)
    """

    kp: PerMotor = 0.0
    kd: PerMotor = 0.0
    ki: PerMotor = 0.0
    imax: PerMotor = 0.0
    slewmax: PerMotor = 0.0


def pid_init(pos: Values) -> PIDState:
    """Returns the first state for `pid_step`: that of motors which hold their position.

    MuJoCo starts the setpoint at zero instead. Pass zeros to match it.

    Args:
        pos: The position of each motor, in rad.

    Returns:
        A state whose setpoint is `pos` and whose integral is zero.

    Example:
        >>> state = mxu.motors.pid_init([0.5, 1.0])
        >>> state.setpoint.tolist(), state.integral.tolist()
        ([0.5, 1.0], [0.0, 0.0])
    """
    # A copy, because JAX may share the memory of a NumPy array, such as an `MjData`'s `qpos`.
    setpoint = jnp.array(pos, float_type(pos), copy=True)
    return PIDState(setpoint, jnp.zeros_like(setpoint))


@standard_promotion()
def pid_step(
    pid: PID, state: PIDState, command: Command, pos: Values, vel: Values, dt: Values
) -> tuple[jax.Array, PIDState]:
    """Advances MuJoCo's `pid` actuator by one physics step.

    The setpoint first moves toward `command.pos`, at no more than `slewmax`. The torque is then
    that of `ideal_pd`, plus `ki` times the integral of the position error. The integral stops
    growing once it is past `±imax` (anti-windup).

    Args:
        pid: The gains and limits.
        state: The state from `pid_init`, or from the previous step.
        command: The targets `pos` and `vel`, and the feedforward torque `ff`, each optional.
        pos: The position of each motor, in rad. All other arguments broadcast to its shape.
        vel: The velocity of each motor, in rad/s.
        dt: The physics timestep, in seconds.

    Returns:
        The torque of each motor, in N m, and the next state.

    Raises:
        ValueError: If the command has a `voltage`, or has no `pos` although `ki` or `slewmax`
            is set.

    Example:
        In 0.25 s, the slew limit lets the setpoint move by 0.5 rad.

        >>> from mjxutils.motors import PID, Command, pid_init, pid_step
        >>> pid = PID(kp=10, slewmax=2)
        >>> torque, state = pid_step(pid, pid_init(0), Command(pos=1), pos=0, vel=0, dt=0.25)
        >>> float(state.setpoint), float(torque)
        (0.5, 5.0)
    """
    check_positive(dt=dt)
    command, pos, vel = read_inputs(command, pos, vel)
    check_pid("pid", pid)
    check_type("state", state, PIDState)
    if command.pos is None:
        for name in ("ki", "slewmax"):
            check_values(name, getattr(pid, name), "0 for a command without pos", lambda x: x == 0)
    pid = as_motor_arrays(pos, "pid", pid)
    state = as_motor_arrays(pos, "state", state)
    return advance_controller(pid, state, command, pos, vel, as_motor_arrays(pos, "dt", dt))


def check_pid(name: str, pid: PID) -> None:
    """Raises unless `pid` is a `PID` whose integral gain and limits are zero or more."""
    check_type(name, pid, PID)
    check_not_negative(ki=pid.ki, imax=pid.imax, slewmax=pid.slewmax)


def advance_controller(
    pid: PID, state: PIDState, command: Command, pos: jax.Array, vel: jax.Array, dt: jax.Array
) -> tuple[jax.Array, PIDState]:
    """Returns the controller's torque and next state. The inputs must be arrays already."""
    setpoint = jnp.broadcast_to(state.setpoint, pos.shape)
    integral = jnp.broadcast_to(state.integral, pos.shape)

    # As in MuJoCo, the slew limit acts on the first of these inputs that the command has.
    given = [name for name in ("pos", "vel", "ff") if getattr(command, name) is not None]
    if given:
        target = getattr(command, given[0])
        rate = (target - setpoint) / dt
        allowed_rate = clamp_if_set(rate, pid.slewmax)
        setpoint = jnp.where(allowed_rate == rate, target, setpoint + dt * allowed_rate)
        command = command._replace(**{given[0]: setpoint})

    torque = _pd_torque(command, pos, vel, pid.kp, pid.kd) + integral * pid.ki
    if command.pos is not None:
        error = jnp.asarray(command.pos) - pos
        is_saturated = (pid.imax > 0) & (jnp.abs(integral) >= pid.imax) & (integral * error > 0)
        integral += jnp.where(is_saturated, 0, dt * error)
    return torque, PIDState(setpoint, integral)
