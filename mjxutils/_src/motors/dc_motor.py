"""MuJoCo's `dcmotor` actuator: a winding, its controller, its heat, and its gearbox's friction."""

import math
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.math.arrays import as_numbers, polynomial, standard_promotion
from mjxutils._src.motors.inputs import as_motor_arrays, check_type, or_zero, read_inputs
from mjxutils._src.motors.limits import clamp_if_set, clamp_symmetric
from mjxutils._src.motors.parameters import Parameters, PerMotor
from mjxutils._src.motors.pid import PID, advance_controller, check_pid, pid_init
from mjxutils._src.user_warnings import warn
from mjxutils._src.validation import check_not_negative, check_positive, is_concrete
from mjxutils.types import Command, DCMotorState, PIDState, Values

# The Taylor series of (1 - exp(-x)) / x, from the constant term up.
_MEAN_DECAY_SERIES = tuple((-1) ** k / math.factorial(k + 1) for k in range(7))
_MAX_TEMPERATURE_ERROR = 0.01  # as a fraction of the rise


class Thermal(Parameters):
    """A lumped thermal model of a winding, whose electrical resistance grows as it warms up.

    The rise `T` over the ambient temperature follows `capacitance dT/dt = R i² - T / resistance`.
    The winding's resistance `R` is its nominal one times `1 + tempcoef (T + ambient - reftemp)`.

    Attributes:
        resistance: The thermal resistance from the winding to the air, in K/W.
        capacitance: The heat capacity, in J/K.
        tempcoef: The temperature coefficient of the winding's resistance, in 1/K. Copper has
            0.0039.
        reftemp: The temperature at which the winding has its nominal resistance, in °C.
        ambient: The temperature of the air, in °C.

    Example:
        >>> thermal = mxu.motors.Thermal(resistance=2.0, capacitance=30.0, tempcoef=0.0039)
        >>> thermal.resistance * thermal.capacitance  # the thermal time constant, in seconds
        60.0
    """

    resistance: PerMotor
    capacitance: PerMotor
    tempcoef: PerMotor = 0.0
    reftemp: PerMotor = 0.0
    ambient: PerMotor = 0.0


class Cogging(Parameters):
    """Cogging: a ripple of `amplitude sin(poles pos + phase)` that is added to the torque.

    Attributes:
        amplitude: The largest torque of the ripple, in N m.
        poles: The number of its periods in one revolution.
        phase: Its phase at position zero, in rad.

    Example:
        >>> mxu.motors.Cogging(amplitude=0.01, poles=14)
        Cogging(amplitude=0.01, poles=14, phase=0.0)
    """

    amplitude: PerMotor
    poles: PerMotor
    phase: PerMotor = 0.0


class LuGre(Parameters):
    """The LuGre model of friction, as elastic bristles (Canudas de Wit et al., 1995).

    The friction is `stiffness z + damping dz/dt`. The bristles' deflection `z` follows
    `dz/dt = vel - stiffness |vel| z / g`, where `g` is the friction in steady sliding:
    `g = coulomb + (static - coulomb) exp(-(vel / stribeck)²)`.

    Attributes:
        stiffness: The bristles' stiffness, in N m/rad. Zero turns the friction off.
        damping: The bristles' damping, in N m s/rad.
        coulomb: The friction at high speed, in N m.
        static: The friction at rest, in N m.
        stribeck: The speed around which it falls from `static` to `coulomb`, in rad/s.

    Example:
        >>> friction = mxu.motors.LuGre(stiffness=1e3, coulomb=0.1, static=0.2, stribeck=0.05)
        >>> mxu.motors.DCMotor(resistance=2.0, motorconst=0.1, lugre=friction).lugre.static
        0.2
    """

    stiffness: PerMotor
    damping: PerMotor = 0.0
    coulomb: PerMotor
    static: PerMotor
    stribeck: PerMotor


class DCMotor(Parameters):
    """The parameters of a DC motor: the attributes of MJCF's `<dcmotor>`.

    Each number may also be an array with an entry for each motor. A part that is None is left out
    of the model, and costs nothing.

    Attributes:
        resistance: The winding's resistance, in ohms.
        motorconst: The motor constant, in N m/A. If the torque constant `Kt` and the back-EMF
            constant `Ke` differ, use `√(Kt Ke)`.
        inductance: The winding's inductance, in henries. With zero, the current follows the
            voltage at once.
        current_rate: The bound on the current's rate of change, in A/s. It acts only if there is
            inductance. Zero means no limit.
        effort_limit: The bound on the electrical torque, in N m: MJCF's `saturation`. Zero means
            no torque.
        controller: The gains that a command with `pos` or `vel` needs.
        vmax: The bound on the controller's voltage, in volts. Zero means no limit.
        thermal: The heating of the winding.
        cogging: The ripple in the torque.
        lugre: The friction.

    Example:
        >>> motor = mxu.motors.DCMotor.from_nominal(voltage=24, stall_torque=2, no_load_speed=48)
        >>> motor.resistance, motor.motorconst
        (6.0, 0.5)
    """

    resistance: PerMotor
    motorconst: PerMotor
    inductance: PerMotor = 0.0
    current_rate: PerMotor = 0.0
    effort_limit: PerMotor = math.inf
    controller: PID | None = None
    vmax: PerMotor = 0.0
    thermal: Thermal | None = None
    cogging: Cogging | None = None
    lugre: LuGre | None = None

    @classmethod
    def from_nominal(
        cls, voltage: Values, stall_torque: Values, no_load_speed: Values, **others: PerMotor
    ) -> Self:
        """Returns the motor that a data sheet describes, as MJCF's attribute `nominal` does.

        Args:
            voltage: The nominal voltage, in volts.
            stall_torque: The torque at rest with that voltage, in N m.
            no_load_speed: The speed without load at that voltage, in rad/s.
            **others: Any other attributes of `DCMotor`.

        Returns:
            A motor with `motorconst = voltage / no_load_speed` and
            `resistance = motorconst voltage / stall_torque`.
        """
        check_positive(voltage=voltage, stall_torque=stall_torque, no_load_speed=no_load_speed)
        motorconst = as_numbers(voltage) / as_numbers(no_load_speed)
        resistance = motorconst * as_numbers(voltage) / as_numbers(stall_torque)
        return cls(resistance=resistance, motorconst=motorconst, **others)


def dcmotor_init(pos: Values) -> DCMotorState:
    """Returns the first state for `dcmotor_step`: cold, idle motors whose controllers hold `pos`.

    Args:
        pos: The position of each motor, in rad. For commands without `pos`, the slew limit acts
            on `vel` or `ff`: pass the value from which that starts.

    Returns:
        A state with the controller of `pid_init`, and no heat, bristle deflection or current.

    Example:
        >>> state = mxu.motors.dcmotor_init([0.5, 1.0])
        >>> state.controller.setpoint.tolist(), state.current.tolist()
        ([0.5, 1.0], [0.0, 0.0])
    """
    controller = pid_init(pos)
    return DCMotorState(
        controller,
        temperature=jnp.zeros_like(controller.integral),
        bristle=jnp.zeros_like(controller.integral),
        current=jnp.zeros_like(controller.integral),
    )


@standard_promotion()
def dcmotor_step(
    motor: DCMotor, state: DCMotorState, command: Command, pos: Values, vel: Values, dt: Values
) -> tuple[jax.Array, DCMotorState]:
    """Advances MuJoCo's `dcmotor` actuator by one physics step.

    The current `i` follows `inductance di/dt = voltage - motorconst vel - resistance i`. The
    torque is `motorconst i` within `±effort_limit`, plus cogging, minus friction.

    Args:
        motor: The parameters.
        state: The state from `dcmotor_init`, or from the previous step.
        command: If it has `pos`, `vel` or `ff`, the controller turns them into a voltage that also
            makes up for the back-EMF. Its `voltage` is added to that. With an empty command the
            terminals are shorted, so the motor brakes.
        pos: The position of each motor, in rad. All other arguments broadcast to its shape.
        vel: The velocity of each motor, in rad/s.
        dt: The physics timestep, in seconds.

    Returns:
        The torque of each motor, in N m, and the next state.

    Raises:
        ValueError: If the command has `pos` or `vel` and the motor has no controller.

    Warns:
        MjxutilsWarning: If the motor has LuGre friction, and warms too slowly for float32.

    Example:
        >>> from mjxutils.motors import Command, DCMotor, dcmotor_init, dcmotor_step
        >>> motor = DCMotor(resistance=2, motorconst=0.1)
        >>> state = dcmotor_init(0)
        >>> torque, state = dcmotor_step(motor, state, Command(voltage=12), pos=0, vel=2, dt=0.002)
        >>> round(float(torque), 6)
        0.59
    """
    check_positive(dt=dt)
    command, pos, vel = read_inputs(command, pos, vel, takes_voltage=True)
    uses_controller = any(target is not None for target in (command.pos, command.vel, command.ff))
    _check_motor(motor, uses_controller)
    check_type("state", state, DCMotorState)
    if motor.thermal is not None and motor.lugre is not None:
        _warn_if_temperature_stalls(motor.thermal, dt, pos.dtype)
    motor = as_motor_arrays(pos, "motor", motor)
    controller, temperature, bristle, current = as_motor_arrays(pos, "state", state)
    timestep = as_motor_arrays(pos, "dt", dt)

    voltage = or_zero(command.voltage)
    if uses_controller:
        drive, controller = _controller_voltage(motor, controller, command, pos, vel, timestep)
        voltage += drive

    resistance = motor.resistance
    thermal = motor.thermal
    if thermal is not None:
        resistance *= 1 + thermal.tempcoef * (temperature + thermal.ambient - thermal.reftemp)
    steady_current = (voltage - motor.motorconst * vel) / resistance
    if thermal is not None:
        heating_current = jnp.where(motor.inductance > 0, current, steady_current)
        net_power = resistance * heating_current**2 - temperature / thermal.resistance
        warming = timestep * net_power / thermal.capacitance
        if motor.lugre is None and temperature.dtype == jnp.float32:
            # Without LuGre friction `bristle` is unused, so it carries the rounding error.
            temperature, bristle = _compensated_add(temperature, bristle, warming)
        else:
            temperature += warming
    current = jnp.broadcast_to(_next_current(motor, current, steady_current, timestep), pos.shape)

    torque = clamp_symmetric(motor.motorconst * current, motor.effort_limit)
    if motor.cogging is not None:
        torque += motor.cogging.amplitude * jnp.sin(motor.cogging.poles * pos + motor.cogging.phase)
    if motor.lugre is not None:
        friction, bristle = _lugre_friction(motor.lugre, bristle, vel, timestep)
        torque -= friction
    return torque, DCMotorState(controller, temperature, bristle, current)


def _check_motor(motor: DCMotor, uses_controller: bool) -> None:
    check_type("motor", motor, DCMotor)
    for name, expected in (("thermal", Thermal), ("cogging", Cogging), ("lugre", LuGre)):
        part = getattr(motor, name)
        if part is not None:
            check_type(f"motor.{name}", part, expected)

    check_positive(resistance=motor.resistance)
    if uses_controller:
        check_positive(motorconst=motor.motorconst)  # The controller divides by it.
    else:
        check_not_negative(motorconst=motor.motorconst)
    check_not_negative(
        inductance=motor.inductance,
        current_rate=motor.current_rate,
        effort_limit=motor.effort_limit,
        vmax=motor.vmax,
    )
    if motor.controller is not None:
        check_pid("motor.controller", motor.controller)
    thermal = motor.thermal
    if thermal is not None:
        check_positive(thermal_resistance=thermal.resistance, capacitance=thermal.capacitance)
    lugre = motor.lugre
    if lugre is not None:
        check_not_negative(stiffness=lugre.stiffness, damping=lugre.damping)
        check_positive(coulomb=lugre.coulomb, static=lugre.static, stribeck=lugre.stribeck)


def _compensated_add(
    total: jax.Array, remainder: jax.Array, term: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Adds a term that may be below the rounding of the total, by Kahan summation.

    Returns the new total, and the remainder that it could not hold.
    """
    term += jax.lax.stop_gradient(remainder)
    new_total = total + term
    return new_total, jax.lax.stop_gradient(term - (new_total - total))


def _warn_if_temperature_stalls(thermal: Thermal, dt: Values, dtype: np.dtype) -> None:
    """Without compensation, warming stops once a step adds less than half of the last digit."""
    if not is_concrete(thermal.resistance, thermal.capacitance, dt):
        return
    steps = np.max(np.multiply(thermal.resistance, thermal.capacitance) / np.asarray(dt))
    shortfall = steps * float(jnp.finfo(dtype).eps) / 2
    if shortfall > _MAX_TEMPERATURE_ERROR:
        warn(
            f"the thermal time constant is {steps:.0f} steps long, so in {dtype} the temperature "
            f"of a motor with LuGre friction may stall up to {min(shortfall, 1):.0%} short. Use "
            "float64, or leave out lugre"
        )


def _controller_voltage(
    motor: DCMotor, state: PIDState, command: Command, pos: jax.Array, vel: jax.Array, dt: jax.Array
) -> tuple[jax.Array, PIDState]:
    """Returns the controller's voltage and next state. It assumes the nominal resistance."""
    if motor.controller is None and (command.pos is not None or command.vel is not None):
        raise ValueError("a command with pos or vel needs gains: give the motor a controller")
    pid = motor.controller or PID()
    torque, (setpoint, integral) = advance_controller(pid, state, command, pos, vel, dt)
    voltage = torque * motor.resistance / motor.motorconst + motor.motorconst * vel
    # Unlike the integral of the `pid` actuator, this one never overshoots its bound.
    integral = clamp_if_set(jnp.asarray(integral), pid.imax)
    return clamp_if_set(voltage, motor.vmax), PIDState(setpoint, integral)


def _next_current(
    motor: DCMotor, current: jax.Array, steady_current: jax.Array, dt: jax.Array
) -> jax.Array:
    """Integrates the current exactly over one step, which is stable for any time constant."""
    has_inductance = motor.inductance > 0
    time_constant = jnp.where(has_inductance, motor.inductance / motor.resistance, 1)
    rate = clamp_if_set((steady_current - current) / time_constant, motor.current_rate)
    integrated = current - rate * time_constant * jnp.expm1(-dt / time_constant)
    return jnp.where(has_inductance, integrated, steady_current)


def _lugre_friction(
    lugre: LuGre, bristle: jax.Array, vel: jax.Array, dt: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Returns the friction, and the bristles' deflection after an exact step at this speed."""
    stribeck_factor = jnp.exp(-((vel / lugre.stribeck) ** 2))
    sliding_friction = lugre.coulomb + (lugre.static - lugre.coulomb) * stribeck_factor
    # sign(vel) vel is |vel|, with a derivative of zero at rest.
    decay_rate = lugre.stiffness * jnp.sign(vel) * vel / sliding_friction
    bristle_rate = vel - decay_rate * bristle
    friction = lugre.stiffness * bristle + lugre.damping * bristle_rate
    next_bristle = bristle + dt * bristle_rate * _mean_decay(decay_rate * dt)
    return jnp.where(lugre.stiffness > 0, friction, 0), next_bristle


def _mean_decay(x: jax.Array) -> jax.Array:
    """Returns `(1 - exp(-x)) / x`, with the right derivative at zero."""
    is_small = x < 1e-2
    # Each branch gets a harmless input where it is unused, so that no NaN reaches a gradient.
    small_x = jnp.where(is_small, x, 0)
    large_x = jnp.where(is_small, 1, x)
    series = polynomial(_MEAN_DECAY_SERIES, small_x)
    return jnp.where(is_small, series, -jnp.expm1(-large_x) / large_x)
