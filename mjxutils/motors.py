"""Motor models that MJX lacks or ignores. Their torque is the `ctrl` of a plain `<motor>`.

`pos` and `vel` have an entry for each motor. Commands and parameters broadcast against them, and
may be traced. State is explicit: `*_init` makes it, `*_step` returns the next, and `reset` restarts
chosen environments.
"""

from mjxutils._src.motors.common import reset
from mjxutils._src.motors.dc_motor import (
    Cogging,
    DCMotor,
    LuGre,
    Thermal,
    dcmotor_init,
    dcmotor_step,
)
from mjxutils._src.motors.delay import delay_init, delay_step, randomize_delay
from mjxutils._src.motors.servos import PID, ideal_pd, limit_torque_speed, pid_init, pid_step
from mjxutils.types import Command, DCMotorState, DelayState, PIDState

__all__ = [
    "PID",
    "Cogging",
    "Command",
    "DCMotor",
    "DCMotorState",
    "DelayState",
    "LuGre",
    "PIDState",
    "Thermal",
    "dcmotor_init",
    "dcmotor_step",
    "delay_init",
    "delay_step",
    "ideal_pd",
    "limit_torque_speed",
    "pid_init",
    "pid_step",
    "randomize_delay",
    "reset",
]
