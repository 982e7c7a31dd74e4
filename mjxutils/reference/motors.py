"""Twins of `mjxutils.motors`. Each motor becomes a native actuator, which the C engine steps.

They take the parameter classes of `mjxutils.motors`.
"""

import math
from collections.abc import Callable
from typing import Any

import jax
import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils.types import Command, DCMotorState, DelayState, Interp, PIDState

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

# C keeps a state only for a part that is on, so parts that are off get these, which do nothing.
_NO_GAIN, _NO_SLEW_LIMIT = 1e-300, 1e300


def _arrays(tree: Any) -> Any:
    def is_numbers(node: Any) -> bool:
        return type(node) in (list, tuple) and all(np.isscalar(x) or is_numbers(x) for x in node)

    return jax.tree.map(lambda leaf: np.asarray(leaf, float), tree, is_leaf=is_numbers)


def _each_motor(function: Callable[..., Any], pos: ArrayLike, *others: Any) -> Any:
    """Calls a function on one motor's numbers at a time, and stacks the pytrees that it returns."""
    shape, args = np.shape(pos), [_arrays(each) for each in (pos, *others)]
    results = [
        function(*jax.tree.map(lambda leaf, i=i: float(np.broadcast_to(leaf, shape)[i]), args))
        for i in np.ndindex(shape)
    ]
    return jax.tree.map(lambda *entries: np.reshape(entries, shape), *results)


def _rig() -> tuple[mujoco.MjSpec, mujoco.MjsActuator]:
    """An actuator on a joint that is too heavy to mind it."""
    spec = mujoco.MjSpec()
    body = spec.worldbody.add_body()
    body.add_joint(name="shaft", armature=1e9)
    body.add_geom(size=[1, 0, 0])
    return spec, spec.add_actuator(trntype=mujoco.mjtTrn.mjTRN_JOINT, target="shaft")


def _inputs(command: Command) -> int:
    """The `mjtCtrlInput` flags, whose order is that of a command's fields."""
    flags = sum(1 << i for i, value in enumerate(command) if value is not None)
    return flags or int(mujoco.mjtCtrlInput.mjINPUT_NONE)


def _step(
    spec: mujoco.MjSpec, act: dict[str, float], command: Command, pos: float, vel: float, dt: float
) -> tuple[float, dict[str, float]]:
    """The actuator's force, and its next states by name."""
    spec.option.timestep = dt
    m = spec.compile()
    d = mujoco.MjData(m)
    d.qpos, d.qvel, d.act = [pos], [vel], list(act.values())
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
    """The formula, clipped."""
    target, speed, extra = (0.0 if each is None else each for each in command[:3])
    torque = np.multiply(kp, np.subtract(target, pos)) + np.multiply(kd, np.subtract(speed, vel))
    return np.clip(torque + extra, np.negative(effort_limit), effort_limit)


def limit_torque_speed(
    torque: ArrayLike,
    vel: ArrayLike,
    *,
    stall_torque: ArrayLike,
    no_load_speed: ArrayLike,
    effort_limit: ArrayLike = math.inf,
) -> np.ndarray:
    """Limits the speed to where the envelope closes, and clips to the bounds there."""
    stall, limit = np.asarray(stall_torque, float), np.asarray(effort_limit, float)
    speed = np.clip(np.divide(vel, no_load_speed), -1 - limit / stall, 1 + limit / stall)
    return np.clip(
        torque, np.maximum(-limit, -stall * (1 + speed)), np.minimum(limit, stall * (1 - speed))
    )


def pid_init(pos: ArrayLike) -> PIDState:
    """The setpoint at `pos`, and no integral."""
    return PIDState(np.array(pos, float), np.zeros(np.shape(pos)))


def pid_step(
    pid: Any, state: PIDState, command: Command, pos: ArrayLike, vel: ArrayLike, dt: ArrayLike
) -> tuple[np.ndarray, PIDState]:
    """One `mj_step` of a `<pid>`, which needs `command.pos`."""

    def step(pos: float, vel: float, dt: float, pid: Any, state: PIDState, command: Command) -> Any:
        spec, actuator = _rig()
        ki, slewmax = pid.ki or _NO_GAIN, pid.slewmax or _NO_SLEW_LIMIT
        actuator.set_to_pid(
            pid.kp, pid.kd, ki=ki, imax=pid.imax, slewmax=slewmax, ctrlspec=_inputs(command)
        )
        force, act = _step(spec, state._asdict(), command, pos, vel, dt)
        return force, PIDState(**act)

    return _each_motor(step, pos, vel, dt, pid, state, command)


def dcmotor_init(pos: ArrayLike) -> DCMotorState:
    """All zero but the setpoint."""
    return DCMotorState(pid_init(pos), *np.zeros((3, *np.shape(pos))))


def dcmotor_step(
    motor: Any, state: DCMotorState, command: Command, pos: ArrayLike, vel: ArrayLike, dt: ArrayLike
) -> tuple[np.ndarray, DCMotorState]:
    """One `mj_step` of a `<dcmotor>`."""
    return _each_motor(_step_dcmotor, pos, vel, dt, motor, state, command)


def _step_dcmotor(
    pos: float, vel: float, dt: float, motor: Any, state: DCMotorState, command: Command
) -> tuple[float, DCMotorState]:
    act, parts = {}, {}
    if any(each is not None for each in command[:3]):
        kp, ki, kd, slewmax, imax = (
            getattr(motor.controller, name, 0) for name in ("kp", "ki", "kd", "slewmax", "imax")
        )
        ki = 0 if command.pos is None else ki or _NO_GAIN
        parts["controller"] = [kp, ki, kd, slewmax or _NO_SLEW_LIMIT, imax, motor.vmax]
        act = state.controller._asdict() if ki else {"setpoint": state.controller.setpoint}
    if heat := motor.thermal:
        parts["thermal"] = [
            heat.resistance,
            heat.capacitance,
            0,
            heat.tempcoef,
            heat.reftemp,
            heat.ambient,
        ]
        act["temperature"] = state.temperature
    if cogging := motor.cogging:
        parts["cogging"] = [cogging.amplitude, cogging.poles, cogging.phase]
    if lugre := motor.lugre:
        damping = lugre.damping if lugre.stiffness else 0
        parts["lugre"] = [
            lugre.stiffness or _NO_GAIN,
            damping,
            lugre.coulomb,
            lugre.static,
            lugre.stribeck,
        ]
        act["bristle"] = state.bristle
    if motor.inductance:
        parts["inductance"] = [motor.inductance, 0]
        act["current"] = state.current

    def step(effort_limit: float, **changes: Any) -> tuple[float, dict[str, float]]:
        spec, actuator = _rig()
        saturation = [effort_limit, 0, motor.current_rate if motor.inductance else 0]
        actuator.set_to_dcmotor(
            [motor.motorconst, 0],
            motor.resistance,
            saturation=saturation,
            ctrlspec=_inputs(command),
            **parts | changes,
        )
        return _step(spec, act, command, pos, vel, dt)

    torque, after = step(0 if math.isinf(motor.effort_limit) else motor.effort_limit or _NO_GAIN)
    if not motor.inductance:
        # C keeps no current then. It is what makes the torque, without limit, ripple or friction.
        smooth = {"cogging": [0, 0, 0]} | ({"lugre": [_NO_GAIN, 0, 1, 1, 1]} if lugre else {})
        after["current"] = step(0, **smooth)[0] / (motor.motorconst or 1)
    controller = state.controller._replace(
        **{name: after.pop(name) for name in PIDState._fields if name in after}
    )
    return torque, state._replace(controller=controller, **after)


def delay_init(command: Any, lag: ArrayLike = 0, *, nsample: int | None = None) -> DelayState:
    """`nsample` copies of the command."""
    count = math.ceil(np.asarray(lag, float).max()) + 1 if nsample is None else nsample
    history = jax.tree.map(lambda leaf: np.stack([leaf] * count), _arrays(command))
    return DelayState(history, np.asarray(lag, float), np.array(0))


def delay_step(
    state: DelayState, command: Any, *, interp: Interp = "zoh", backfill: bool = False
) -> tuple[Any, DelayState]:
    """`mj_readCtrl`, on a history with one second between samples."""
    command, history = _arrays(command), state.history
    nsample = len(jax.tree.leaves(history)[0])
    if backfill and state.steps == 0:
        history = delay_init(command, nsample=nsample).history
    spec, actuator = _rig()
    actuator.nsample, spec.option.timestep = nsample, 1
    m = spec.compile()
    d, order = mujoco.MjData(m), ("zoh", "linear", "cubic").index(interp)

    def read(past: np.ndarray, now: np.ndarray) -> np.ndarray:
        arrived, lags = now.copy(), np.broadcast_to(state.lag, now.shape)
        for i in np.ndindex(now.shape):
            if lags[i] > 0:
                mujoco.mj_initCtrlHistory(
                    m, d, 0, None, past[::-1, *i].reshape(-1, 1).astype(float)
                )
                arrived[i] = mujoco.mj_readCtrl(
                    m, d, 0, -round(float(lags[i]), 12), np.zeros(1), order
                )[0]
        return arrived

    shifted = jax.tree.map(lambda past, now: np.stack([now, *past[:-1]]), history, command)
    return jax.tree.map(read, history, command), DelayState(shifted, state.lag, state.steps + 1)


def reset(state: Any, fresh: Any, done: ArrayLike) -> Any:
    """Assigns the fresh rows to a copy."""
    flags = np.asarray(done, bool)

    def choose(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        result = np.array(old)
        result[flags] = np.broadcast_to(new, result.shape)[flags]
        return result

    return jax.tree.map(choose, state, fresh)
