"""MuJoCo's `dcmotor`: a winding, its driver, its heat, and the friction of its gearbox."""

import math
from typing import Any, Self

import jax
import jax.numpy as jnp

from mjxutils._src.math.arrays import as_numbers, polynomial
from mjxutils._src.motors.common import (
    Parameters,
    check_type,
    clamp,
    clamp_if_set,
    or_zero,
    per_motor,
    read_inputs,
)
from mjxutils._src.motors.servos import PID, check_pid, control, pid_init
from mjxutils._src.validation import check_not_negative, check_positive
from mjxutils.types import Command, DCMotorState, PIDState, Values

_MEAN_DECAY_SERIES = tuple((-1) ** k / math.factorial(k + 1) for k in range(7))


class Thermal(Parameters):
    """A winding that warms up: `R` becomes `R (1 + tempcoef (T + ambient - reftemp))`."""

    resistance: Any
    """To the air, in K/W."""
    capacitance: Any
    """J/K."""
    tempcoef: Any = 0.0
    """1/K. Copper has 0.0039."""
    reftemp: Any = 0.0
    ambient: Any = 0.0


class Cogging(Parameters):
    """A ripple of `amplitude sin(poles pos + phase)` in the torque."""

    amplitude: Any
    poles: Any
    phase: Any = 0.0


class LuGre(Parameters):
    """Friction of elastic bristles. It falls from `static` to `coulomb` at the speed `stribeck`."""

    stiffness: Any
    damping: Any = 0.0
    coulomb: Any
    static: Any
    stribeck: Any


class DCMotor(Parameters):
    """The attributes of `<dcmotor>`. A part that is None is left out, and costs nothing."""

    resistance: Any
    """Ohm."""
    motorconst: Any
    """N·m/A. From a torque constant and a back-EMF constant that differ, take `√(Kt Ke)`."""
    inductance: Any = 0.0
    """Henry. With zero, the current follows the voltage at once."""
    current_rate: Any = 0.0
    """The bound on the current's rate, in A/s, if there is inductance. Zero is none."""
    effort_limit: Any = math.inf
    """The bound on the electrical torque: the `saturation`."""
    controller: PID | None = None
    vmax: Any = 0.0
    """The bound on the controller's voltage. Zero is none."""
    thermal: Thermal | None = None
    cogging: Cogging | None = None
    lugre: LuGre | None = None

    @classmethod
    def from_nominal(
        cls, voltage: Any, stall_torque: Any, no_load_speed: Any, **others: Any
    ) -> Self:
        """From a data sheet's V, N·m and rad/s, as the attribute `nominal` does it."""
        check_positive(voltage=voltage, stall_torque=stall_torque, no_load_speed=no_load_speed)
        motorconst = as_numbers(voltage) / as_numbers(no_load_speed)
        resistance = motorconst * as_numbers(voltage) / as_numbers(stall_torque)
        return cls(resistance=resistance, motorconst=motorconst, **others)


def dcmotor_init(pos: Values) -> DCMotorState:
    """The state of cold, idle motors whose controllers hold `pos`.

    For commands without `pos`, the slew limit acts on `vel` or `ff`: pass where that starts.
    """
    controller = pid_init(pos)
    return DCMotorState(controller, *(jnp.zeros_like(controller.integral) for _ in range(3)))


def dcmotor_step(
    motor: DCMotor, state: DCMotorState, command: Command, pos: Values, vel: Values, dt: Values
) -> tuple[jax.Array, DCMotorState]:
    """The torque of MuJoCo's `dcmotor` for one physics step, and the next state.

    If the command has `pos`, `vel` or `ff`, the controller turns them into a voltage that makes up
    for the back-EMF. Its `voltage` is added to that. With an empty command the motor is shorted.

    >>> from mjxutils.motors import Command, DCMotor, dcmotor_init, dcmotor_step
    >>> motor, state = DCMotor(resistance=2, motorconst=0.1), dcmotor_init(0)
    >>> torque, state = dcmotor_step(motor, state, Command(voltage=12), pos=0, vel=2, dt=0.002)
    >>> round(float(torque), 6)
    0.59
    """
    check_positive(dt=dt)
    command, pos, vel = read_inputs(command, pos, vel, takes_voltage=True)
    is_driven = any(setpoint is not None for setpoint in command[:3])
    _check(motor, is_driven)
    check_type("state", state, DCMotorState)
    motor, state, step = (
        per_motor(pos, "motor", motor),
        per_motor(pos, "state", state),
        per_motor(pos, "dt", dt),
    )
    controller, temperature, bristle, current = state

    voltage = or_zero(command.voltage)
    if is_driven:
        drive, controller = _drive(motor, controller, command, pos, vel, step)
        voltage += drive

    resistance = motor.resistance
    if heat := motor.thermal:
        resistance *= 1 + heat.tempcoef * (temperature + heat.ambient - heat.reftemp)
    steady = (voltage - motor.motorconst * vel) / resistance
    if heat:
        flowing = jnp.where(motor.inductance > 0, current, steady)
        power = resistance * flowing**2 - temperature / heat.resistance
        temperature += step * power / heat.capacitance
    current = jnp.broadcast_to(_next_current(motor, current, steady, step), pos.shape)

    torque = clamp(motor.motorconst * current, motor.effort_limit)
    if cogging := motor.cogging:
        torque += cogging.amplitude * jnp.sin(cogging.poles * pos + cogging.phase)
    if motor.lugre:
        friction, bristle = _lugre(motor.lugre, bristle, vel, step)
        torque -= friction
    return torque, DCMotorState(controller, temperature, bristle, current)


def _check(motor: DCMotor, is_driven: bool) -> None:
    check_type("motor", motor, DCMotor)
    for name, kind in (("thermal", Thermal), ("cogging", Cogging), ("lugre", LuGre)):
        if (part := getattr(motor, name)) is not None:
            check_type(f"motor.{name}", part, kind)
    check_positive(resistance=motor.resistance)
    (check_positive if is_driven else check_not_negative)(motorconst=motor.motorconst)
    limits = ("inductance", "current_rate", "effort_limit", "vmax")
    check_not_negative(**{name: getattr(motor, name) for name in limits})
    if motor.controller is not None:
        check_pid("motor.controller", motor.controller)
    if heat := motor.thermal:
        check_positive(thermal_resistance=heat.resistance, capacitance=heat.capacitance)
    if lugre := motor.lugre:
        check_not_negative(stiffness=lugre.stiffness, damping=lugre.damping)
        check_positive(coulomb=lugre.coulomb, static=lugre.static, stribeck=lugre.stribeck)


def _drive(
    motor: DCMotor, state: PIDState, command: Command, pos: jax.Array, vel: jax.Array, dt: jax.Array
) -> tuple[jax.Array, PIDState]:
    """The controller's voltage. It knows the cold resistance only."""
    if motor.controller is None and (command.pos is not None or command.vel is not None):
        raise ValueError("a command with pos or vel needs gains: give the motor a controller")
    pid = motor.controller or PID()
    torque, (setpoint, integral) = control(pid, state, command, pos, vel, dt)
    voltage = torque * motor.resistance / motor.motorconst + motor.motorconst * vel
    # Unlike that of `pid`, this integral never overshoots its bound.
    return clamp_if_set(voltage, motor.vmax), PIDState(setpoint, clamp_if_set(integral, pid.imax))


def _next_current(
    motor: DCMotor, current: jax.Array, steady: jax.Array, dt: jax.Array
) -> jax.Array:
    """An exact step toward the steady current, so that any time constant is stable."""
    lags = motor.inductance > 0
    time_constant = jnp.where(lags, motor.inductance / motor.resistance, 1)
    rate = clamp_if_set((steady - current) / time_constant, motor.current_rate)
    return jnp.where(lags, current - rate * time_constant * jnp.expm1(-dt / time_constant), steady)


def _lugre(
    lugre: LuGre, bristle: jax.Array, vel: jax.Array, dt: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The friction, and the deflection after an exact step at this speed."""
    level = lugre.coulomb + (lugre.static - lugre.coulomb) * jnp.exp(-((vel / lugre.stribeck) ** 2))
    decay = lugre.stiffness * jnp.sign(vel) * vel / level
    rate = vel - decay * bristle
    friction = jnp.where(lugre.stiffness > 0, lugre.stiffness * bristle + lugre.damping * rate, 0)
    return friction, bristle + dt * rate * _mean_decay(decay * dt)


def _mean_decay(x: jax.Array) -> jax.Array:
    """`(1 - exp(-x)) / x`, with the right slope at zero."""
    small = x < 1e-2
    near, far = jnp.where(small, x, 0), jnp.where(small, 1, x)
    series = polynomial(_MEAN_DECAY_SERIES, near)
    return jnp.where(small, series, -jnp.expm1(-far) / far)
