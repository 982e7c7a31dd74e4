"""Reference for `mjxutils.motors`, by MuJoCo's native `<pid>` and `<dcmotor>` actuators.

Each motor becomes an actuator in a small model of its own, which the C engine steps once. The
functions take the parameter classes of `mjxutils.motors`. Those are typed as `Any` here, because
this package does not import the JAX code.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.compat import c_api, versions
from mjxutils.reference.state import reset_where
from mjxutils.types import Command, DCMotorState, DelayState, Interp, PIDState, PyTree

__all__ = [
    "dcmotor_init",
    "dcmotor_step",
    "delay_init",
    "delay_step",
    "ideal_pd",
    "limit_torque_speed",
    "pid_init",
    "pid_step",
    "reset",
]

# C stores a state, such as the integral, only if its parameter is nonzero. These values replace
# zero: they keep the state, and have no effect on the force.
_ALMOST_ZERO = 1e-300
_NO_SLEW_LIMIT = 1e300

# One motor's entries of `act`, by name. They are floats, and stand in for arrays in the states.
_Activations: TypeAlias = dict[str, Any]


def _as_arrays(tree: PyTree) -> PyTree:
    """Converts a pytree's leaves to float64 arrays. A nested list of numbers is one leaf."""

    def is_numbers(node: PyTree) -> bool:
        return type(node) in (list, tuple) and all(np.isscalar(x) or is_numbers(x) for x in node)

    return jax.tree.map(lambda leaf: np.asarray(leaf, float), tree, is_leaf=is_numbers)


def _each_motor(function: Callable[..., PyTree], pos: ArrayLike, *others: PyTree) -> PyTree:
    """Calls a function on one motor's numbers at a time, and stacks the pytrees that it returns."""
    shape = np.shape(pos)
    args = [_as_arrays(arg) for arg in (pos, *others)]
    results = []
    for index in np.ndindex(shape):
        own_args = jax.tree.map(lambda leaf, i=index: float(np.broadcast_to(leaf, shape)[i]), args)
        results.append(function(*own_args))
    return jax.tree.map(lambda *entries: np.reshape(entries, shape), *results)


def _test_model() -> tuple[mujoco.MjSpec, mujoco.MjsActuator]:
    """Returns a spec and its one actuator, on a joint so heavy that it barely moves."""
    spec = mujoco.MjSpec()
    body = spec.worldbody.add_body()
    body.add_joint(name="shaft", armature=1e9)
    body.add_geom(size=[1, 0, 0])
    return spec, spec.add_actuator(trntype=mujoco.mjtTrn.mjTRN_JOINT, target="shaft")


def _input_flags(command: Command) -> int:
    """Returns the `mjtCtrlInput` flags of a command. Their bits are in the order of its fields."""
    flags = sum(1 << i for i, value in enumerate(command) if value is not None)
    return flags or int(mujoco.mjtCtrlInput.mjINPUT_NONE)


def _step_actuator(
    spec: mujoco.MjSpec, act: _Activations, command: Command, pos: float, vel: float, dt: float
) -> tuple[float, _Activations]:
    """Runs `mj_step` once, and returns the actuator's force and its next activations by name."""
    spec.option.timestep = dt
    m = spec.compile()
    d = mujoco.MjData(m)
    d.qpos = [pos]
    d.qvel = [vel]
    d.act = list(act.values())
    d.ctrl = [value for value in command if value is not None]
    mujoco.mj_step(m, d)
    return d.actuator_force[0], dict(zip(act, d.act, strict=True))


def ideal_pd(
    command: Command,
    pos: ArrayLike,
    vel: ArrayLike,
    *,
    kp: ArrayLike,
    kd: ArrayLike,
    effort_limit: ArrayLike = math.inf,
) -> np.ndarray:
    """Reference for `mxu.motors.ideal_pd`.

    The torque is `kp (command.pos - pos) + kd (command.vel - vel) + command.ff`, clipped to
    `effort_limit`.
    """
    target_pos, target_vel, feedforward = (0.0 if value is None else value for value in command[:3])
    proportional = np.multiply(kp, np.subtract(target_pos, pos))
    damping = np.multiply(kd, np.subtract(target_vel, vel))
    return np.clip(proportional + damping + feedforward, np.negative(effort_limit), effort_limit)


def limit_torque_speed(
    torque: ArrayLike,
    vel: ArrayLike,
    *,
    stall_torque: ArrayLike,
    no_load_speed: ArrayLike,
    effort_limit: ArrayLike = math.inf,
) -> np.ndarray:
    """Reference for `mxu.motors.limit_torque_speed`: clips to a linear torque-speed curve."""
    stall = np.asarray(stall_torque, float)
    limit = np.asarray(effort_limit, float)
    # At this multiple of the no-load speed, the upper and lower bounds of the torque meet.
    max_speed = 1 + limit / stall
    speed = np.clip(np.divide(vel, no_load_speed), -max_speed, max_speed)
    lower = np.maximum(-limit, -stall * (1 + speed))
    upper = np.minimum(limit, stall * (1 - speed))
    return np.clip(torque, lower, upper)


def pid_init(pos: ArrayLike) -> PIDState:
    """Reference for `mxu.motors.pid_init`: the setpoint is `pos`, and the integral is zero."""
    return PIDState(np.array(pos, float), np.zeros(np.shape(pos)))


def pid_step(
    pid: Any, state: PIDState, command: Command, pos: ArrayLike, vel: ArrayLike, dt: ArrayLike
) -> tuple[np.ndarray, PIDState]:
    """Reference for `mxu.motors.pid_step`, by one `mj_step` of a `<pid>` actuator.

    The native actuator needs a position target, so `command.pos` must be given.
    """
    versions.require("reference.motors.pid_step")

    def step(
        pos: float, vel: float, dt: float, pid: Any, state: PIDState, command: Command
    ) -> tuple[float, PIDState]:
        spec, actuator = _test_model()
        ki = pid.ki or _ALMOST_ZERO
        slewmax = pid.slewmax or _NO_SLEW_LIMIT
        actuator.set_to_pid(
            pid.kp, pid.kd, ki=ki, imax=pid.imax, slewmax=slewmax, ctrlspec=_input_flags(command)
        )
        force, act = _step_actuator(spec, state._asdict(), command, pos, vel, dt)
        return force, PIDState(**act)

    return _each_motor(step, pos, vel, dt, pid, state, command)


def dcmotor_init(pos: ArrayLike) -> DCMotorState:
    """Reference for `mxu.motors.dcmotor_init`: every state is zero except the setpoint."""
    return DCMotorState(pid_init(pos), *np.zeros((3, *np.shape(pos))))


def dcmotor_step(
    motor: Any, state: DCMotorState, command: Command, pos: ArrayLike, vel: ArrayLike, dt: ArrayLike
) -> tuple[np.ndarray, DCMotorState]:
    """Reference for `mxu.motors.dcmotor_step`, by one `mj_step` of a `<dcmotor>` actuator."""
    versions.require("reference.motors.dcmotor_step")
    return _each_motor(_step_dcmotor, pos, vel, dt, motor, state, command)


def _dcmotor_attributes(
    motor: Any, state: DCMotorState, command: Command
) -> tuple[dict[str, list[float]], _Activations]:
    """Returns one motor's optional MJCF attributes, and its activations in C's order."""
    attributes = {}
    act: _Activations = {}
    uses_controller = any(value is not None for value in command[:3])
    if uses_controller:
        kp, ki, kd, slewmax, imax = (
            getattr(motor.controller, name, 0) for name in ("kp", "ki", "kd", "slewmax", "imax")
        )
        ki = 0 if command.pos is None else ki or _ALMOST_ZERO
        attributes["controller"] = [kp, ki, kd, slewmax or _NO_SLEW_LIMIT, imax, motor.vmax]
        act = state.controller._asdict() if ki else {"setpoint": state.controller.setpoint}
    if motor.thermal:
        thermal = motor.thermal
        attributes["thermal"] = [
            thermal.resistance,
            thermal.capacitance,
            0,  # The time constant, which the two values above determine.
            thermal.tempcoef,
            thermal.reftemp,
            thermal.ambient,
        ]
        act["temperature"] = state.temperature
    if motor.cogging:
        attributes["cogging"] = [motor.cogging.amplitude, motor.cogging.poles, motor.cogging.phase]
    if motor.lugre:
        lugre = motor.lugre
        stiffness = lugre.stiffness or _ALMOST_ZERO
        damping = lugre.damping if lugre.stiffness else 0
        attributes["lugre"] = [stiffness, damping, lugre.coulomb, lugre.static, lugre.stribeck]
        act["bristle"] = state.bristle
    if motor.inductance:
        attributes["inductance"] = [motor.inductance, 0]
        act["current"] = state.current
    return attributes, act


def _step_dcmotor(
    pos: float, vel: float, dt: float, motor: Any, state: DCMotorState, command: Command
) -> tuple[float, DCMotorState]:
    """Steps one motor, whose parameters and states are all Python floats."""
    attributes, act = _dcmotor_attributes(motor, state, command)

    def step(effort_limit: float, **overrides: list[float]) -> tuple[float, _Activations]:
        spec, actuator = _test_model()
        current_rate = motor.current_rate if motor.inductance else 0
        actuator.set_to_dcmotor(
            [motor.motorconst, 0],
            motor.resistance,
            saturation=[effort_limit, 0, current_rate],
            ctrlspec=_input_flags(command),
            **(attributes | overrides),
        )
        return _step_actuator(spec, act, command, pos, vel, dt)

    # In C, a limit of zero means no limit. In `DCMotor`, it means no torque.
    effort_limit = 0 if math.isinf(motor.effort_limit) else motor.effort_limit or _ALMOST_ZERO
    torque, next_act = step(effort_limit)

    if not motor.inductance:
        # Without inductance, C stores no current. It is recovered from the torque of a second
        # step, which has no effort limit, cogging or friction.
        overrides: dict[str, list[float]] = {"cogging": [0, 0, 0]}
        if motor.lugre:
            overrides["lugre"] = [_ALMOST_ZERO, 0, 1, 1, 1]
        electrical_torque, _ = step(0, **overrides)
        next_act["current"] = electrical_torque / (motor.motorconst or 1)

    controller_act = {name: next_act.pop(name) for name in PIDState._fields if name in next_act}
    controller = state.controller._replace(**controller_act)
    return torque, state._replace(controller=controller, **next_act)


def delay_init(command: PyTree, lag: ArrayLike = 0, *, nsample: int | None = None) -> DelayState:
    """Reference for `mxu.motors.delay_init`: a history of `nsample` copies of the command."""
    count = math.ceil(np.asarray(lag, float).max()) + 1 if nsample is None else nsample
    history = jax.tree.map(lambda leaf: np.stack([leaf] * count), _as_arrays(command))
    return DelayState(history, np.asarray(lag, float), np.array(0))


def delay_step(
    state: DelayState, command: PyTree, *, interp: Interp = "zoh", backfill: bool = False
) -> tuple[PyTree, DelayState]:
    """Reference for `mxu.motors.delay_step`, by `mj_readCtrl`.

    The model's timestep is one second, so a lag in steps is also a delay in seconds.
    """
    command = _as_arrays(command)
    history = state.history
    nsample = len(jax.tree.leaves(history)[0])
    if backfill and state.steps == 0:
        history = delay_init(command, nsample=nsample).history
    spec, actuator = _test_model()
    actuator.nsample = nsample
    spec.option.timestep = 1
    m = spec.compile()
    d = mujoco.MjData(m)
    order = ("zoh", "linear", "cubic").index(interp)

    def read(past: np.ndarray, now: np.ndarray) -> np.ndarray:
        delayed = now.copy()
        lags = np.broadcast_to(state.lag, now.shape)
        for i in np.ndindex(now.shape):
            if lags[i] > 0:
                oldest_first = past[::-1, *i].reshape(-1, 1).astype(float)
                mujoco.mj_initCtrlHistory(m, d, 0, None, oldest_first)
                time = -round(float(lags[i]), 12)
                delayed[i] = c_api.read_ctrl(m, d, 0, time, order)
        return delayed

    shifted = jax.tree.map(lambda past, now: np.stack([now, *past[:-1]]), history, command)
    return jax.tree.map(read, history, command), DelayState(shifted, state.lag, state.steps + 1)


def reset(state: PyTree, fresh: PyTree, done: ArrayLike) -> PyTree:
    """Reference for `mxu.motors.reset`."""
    return reset_where(done, fresh, state)
