"""Controllers that give a torque at once: PD, its torque-speed envelope, and MuJoCo's `pid`."""

import math
from typing import Any

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import as_floats
from mjxutils._src.motors.common import (
    Parameters,
    check_type,
    clamp,
    clamp_if_set,
    or_zero,
    per_motor,
    read_inputs,
)
from mjxutils._src.validation import check_not_negative, check_positive, check_values
from mjxutils.types import Command, PIDState, Values


def ideal_pd(
    command: Command,
    pos: Values,
    vel: Values,
    *,
    kp: Values,
    kd: Values,
    effort_limit: Values = math.inf,
) -> jax.Array:
    """`kp (command.pos - pos) + kd (command.vel - vel) + command.ff`, within `±effort_limit`.

    >>> command = mxu.motors.Command(pos=[1, 9])
    >>> mxu.motors.ideal_pd(command, [0, 0], [2, 2], kp=10, kd=1, effort_limit=50).tolist()
    [8.0, 50.0]
    """
    check_not_negative(effort_limit=effort_limit)
    command, pos, vel = read_inputs(command, pos, vel)
    torque = _pd(command, pos, vel, per_motor(pos, "kp", kp), per_motor(pos, "kd", kd))
    return clamp(torque, per_motor(pos, "effort_limit", effort_limit))


def _pd(command: Command, pos: jax.Array, vel: jax.Array, kp: Values, kd: Values) -> jax.Array:
    return (
        (or_zero(command.pos) - pos) * kp + (or_zero(command.vel) - vel) * kd + or_zero(command.ff)
    )


def limit_torque_speed(
    torque: Values,
    vel: Values,
    *,
    stall_torque: Values,
    no_load_speed: Values,
    effort_limit: Values = math.inf,
) -> jax.Array:
    """Clips a torque to what a DC motor can give at a speed.

    That is `stall_torque (±1 - vel / no_load_speed)`, and never beyond `±effort_limit`. Past its
    no-load speed the motor brakes, whatever it is told.

    >>> limits = {"stall_torque": 10, "no_load_speed": 20, "effort_limit": 6}
    >>> mxu.motors.limit_torque_speed([9, 9], [10, 40], **limits).tolist()
    [5.0, -6.0]
    """
    check_positive(no_load_speed=no_load_speed)
    check_not_negative(stall_torque=stall_torque, effort_limit=effort_limit)
    torque, vel = jnp.broadcast_arrays(*as_floats(torque, vel))
    stall = per_motor(vel, "stall_torque", stall_torque)
    drag = stall * vel / per_motor(vel, "no_load_speed", no_load_speed)
    most, least = stall - drag, -stall - drag
    torque = jnp.where(torque > most, most, jnp.where(torque < least, least, torque))
    return clamp(
        jnp.where(jnp.isnan(vel), vel, torque), per_motor(vel, "effort_limit", effort_limit)
    )


class PID(Parameters):
    """The gains and limits of MuJoCo's `pid`, and of the controller in its `dcmotor`."""

    kp: Any = 0.0
    kd: Any = 0.0
    """The `kv` of `<pid>`."""
    ki: Any = 0.0
    imax: Any = 0.0
    """The bound on the integral of the position error. Zero is none."""
    slewmax: Any = 0.0
    """How fast the setpoint may move, a second. Zero is no limit."""


def pid_init(pos: Values) -> PIDState:
    """The state of motors that hold `pos`. MuJoCo starts the setpoint at zero instead."""
    (setpoint,) = as_floats(pos)
    return PIDState(setpoint, jnp.zeros_like(setpoint))


def pid_step(
    pid: PID, state: PIDState, command: Command, pos: Values, vel: Values, dt: Values
) -> tuple[jax.Array, PIDState]:
    """The force of MuJoCo's `pid` actuator for one physics step, and the next state.

    It is `ideal_pd` plus `ki` times the integral, after the slew limit. The integral stops growing
    once it is past `±imax`.
    """
    check_positive(dt=dt)
    command, pos, vel = read_inputs(command, pos, vel)
    check_pid("pid", pid)
    check_type("state", state, PIDState)
    if command.pos is None:
        for name in ("ki", "slewmax"):
            check_values(name, getattr(pid, name), "0 for a command without pos", lambda x: x == 0)
    pid, state = per_motor(pos, "pid", pid), per_motor(pos, "state", state)
    return control(pid, state, command, pos, vel, per_motor(pos, "dt", dt))


def check_pid(name: str, pid: PID) -> None:
    check_type(name, pid, PID)
    check_not_negative(ki=pid.ki, imax=pid.imax, slewmax=pid.slewmax)


def control(
    pid: PID, state: PIDState, command: Command, pos: jax.Array, vel: jax.Array, dt: jax.Array
) -> tuple[jax.Array, PIDState]:
    """One step of the controller, on inputs that have been read."""
    setpoint, integral = (jnp.broadcast_to(each, pos.shape) for each in state)
    # As in MuJoCo, the slew limit acts on the first input that is there.
    if slewed := next(
        (name for name in ("pos", "vel", "ff") if getattr(command, name) is not None), None
    ):
        wish = getattr(command, slewed)
        rate = (wish - setpoint) / dt
        allowed = clamp_if_set(rate, pid.slewmax)
        setpoint = jnp.where(allowed == rate, wish, setpoint + dt * allowed)
        command = command._replace(**{slewed: setpoint})

    torque = _pd(command, pos, vel, pid.kp, pid.kd) + integral * pid.ki
    if command.pos is not None:
        error = command.pos - pos
        is_full = (pid.imax > 0) & (jnp.abs(integral) >= pid.imax) & (integral * error > 0)
        integral += jnp.where(is_full, 0, dt * error)
    return torque, PIDState(setpoint, integral)
