"""Motor models that MJX lacks or ignores: PD and PID servos, DC motors and command delay.

Give the model plain `<motor>` actuators, and write the torque that these functions return to
`ctrl`. `pos` and `vel` have an entry for each motor. Commands and parameters broadcast against
them, and may be traced. Units are given for hinges: for a slide joint, read m for rad and N for
N m.

State is explicit: `*_init` makes it, `*_step` returns the next one, and `reset` restarts chosen
environments. Call `*_step` once for each physics step.
"""

from mjxutils._src.motors.dc_motor import (
    Cogging,
    DCMotor,
    LuGre,
    Thermal,
    dcmotor_init,
    dcmotor_step,
)
from mjxutils._src.motors.delay import delay_init, delay_step, randomize_delay
from mjxutils._src.motors.limits import limit_torque_speed
from mjxutils._src.motors.pid import PID, ideal_pd, pid_init, pid_step
from mjxutils._src.motors.reset import reset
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
