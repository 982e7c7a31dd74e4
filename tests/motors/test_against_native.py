"""Our models driving a plain motor in MJX, beside the C engine's own actuators."""

import functools
from typing import NamedTuple

import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx

from mjxutils import motors
from mjxutils.motors import PID, Cogging, Command, DCMotor, LuGre, Thermal
from tests import models
from tests.oracles import assert_close

DT = 0.005
STEPS = 200
PENDULUM = f"""
<mujoco>
  <option timestep="{DT}" gravity="0 0 -1"/>
  <worldbody>
    <body><joint name="j" axis="0 1 0"/><geom size=".05" pos=".2 0 0" mass="1"/></body>
  </worldbody>
  <actuator>ACTUATOR</actuator>
</mujoco>
"""


class Case(NamedTuple):
    xml: str
    model: PID | DCMotor | None = None
    inputs: str = "ff"
    delay: tuple[float, int, str] | None = None


def pid(xml="", inputs="pos vel ff", **options):
    return Case(f'pid kp="3" kv=".4" input="{inputs}" {xml}', PID(kp=3, kd=0.4, **options), inputs)


def dcmotor(xml="", inputs="voltage", **options):
    motor = DCMotor(resistance=2, motorconst=0.6, **options)
    return Case(f'dcmotor resistance="2" motorconst=".4 .9" input="{inputs}" {xml}', motor, inputs)


def driven(xml="", inputs="pos vel ff", vmax=0, ki=0, slewmax=0, imax=0, **options):
    controller = PID(kp=3, kd=0.4, ki=ki, slewmax=slewmax, imax=imax)
    xml += f' controller="3 {ki} .4 {slewmax} {imax} {vmax}"'
    return dcmotor(xml, inputs, controller=controller, vmax=vmax, **options)


def delayed(case, delay, nsample, interp="zoh"):
    xml = f'{case.xml} delay="{delay}" nsample="{nsample}" interp="{interp}"'
    return case._replace(xml=xml, delay=(delay / DT, nsample, interp))


HEAT = (
    'thermal="3 .05 0 .04 20 25"',
    Thermal(resistance=3, capacitance=0.05, tempcoef=0.04, reftemp=20, ambient=25),
)
COGGING = 'cogging=".05 12 .3"', Cogging(amplitude=0.05, poles=12, phase=0.3)
LUGRE = (
    'lugre="20 .1 .05 .08 .3"',
    LuGre(stiffness=20, damping=0.1, coulomb=0.05, static=0.08, stribeck=0.3),
)
WHOLE_PID = pid('ki="5" imax=".02" slewmax="4"', ki=5, imax=0.02, slewmax=4)
WHOLE_MOTOR = driven(
    f'inductance=".03 0" saturation=".7 0 40" {HEAT[0]} {COGGING[0]} {LUGRE[0]}',
    "pos vel ff voltage",
    **{"ki": 5, "imax": 0.02, "slewmax": 4, "vmax": 3},
    **{"inductance": 0.03, "effort_limit": 0.7, "current_rate": 40},
    **{"thermal": HEAT[1], "cogging": COGGING[1], "lugre": LUGRE[1]},
)
CASES = {
    "pid": pid(),
    "pid, position only": pid(inputs="pos"),
    "pid, integral": pid('ki="5"', ki=5),
    "pid, integral clamp": pid('ki="5" imax=".02"', ki=5, imax=0.02),
    "pid, slew": pid('slewmax="4"', slewmax=4),
    "pid, all": WHOLE_PID,
    "pid, all, delayed": delayed(WHOLE_PID, 0.0135, 5, "linear"),
    "dcmotor": dcmotor(),
    "dcmotor, nominal": Case(
        'dcmotor nominal="12 3 20"', DCMotor.from_nominal(12, 3, 20), "voltage"
    ),
    "dcmotor, shorted": dcmotor(inputs="none"),
    "dcmotor, inductance": dcmotor('inductance=".03 0"', inductance=0.03),
    "dcmotor, current rate": dcmotor(
        'inductance=".03 0" saturation="0 0 10"', inductance=0.03, current_rate=10
    ),
    "dcmotor, heating": dcmotor(HEAT[0], thermal=HEAT[1]),
    "dcmotor, saturation": dcmotor('saturation=".1 0 0"', effort_limit=0.1),
    "dcmotor, cogging": dcmotor(COGGING[0], cogging=COGGING[1]),
    "dcmotor, LuGre": dcmotor(LUGRE[0], lugre=LUGRE[1]),
    "dcmotor, torque": dcmotor(inputs="ff"),
    "dcmotor, controller": driven(),
    "dcmotor, integral": driven(ki=5),
    "dcmotor, integral clamp": driven(ki=5, imax=0.02),
    "dcmotor, slew": driven(slewmax=4),
    "dcmotor, slew of speed": driven(inputs="vel", slewmax=4),
    "dcmotor, vmax": driven(vmax=3),
    "dcmotor, all": WHOLE_MOTOR,
    "dcmotor, all, delayed": delayed(WHOLE_MOTOR, 0.0135, 5, "cubic"),
    **{
        f"delay of {delay} s, {nsample} samples, {interp}": delayed(
            Case("motor"), delay, nsample, interp
        )
        for delay, nsample in ((0.02, 6), (0.035, 7), (0.0135, 3), (0.006, 4), (0.002, 1))
        for interp in ("zoh", "linear", "cubic")
    },
}


@functools.cache
def plain_motor():
    """A compiled step, which all cases share, and the state to start from."""
    mj_model = models.from_xml(PENDULUM.replace("ACTUATOR", '<motor joint="j"/>'))
    m = mjx.put_model(mj_model)

    @jax.jit
    def step(qpos, qvel, torque):
        d = mjx.step(m, mjx.make_data(mj_model).replace(qpos=qpos, qvel=qvel, ctrl=torque))
        return d.qpos, d.qvel

    return step


def in_mjx(case, controls):
    names = case.inputs.replace("none", "").split()
    qpos = np.zeros(1)
    is_pid = isinstance(case.model, PID)

    def command_of(control):
        return Command(**{name: control[i : i + 1] for i, name in enumerate(names)})

    @jax.jit
    def actuate(state, line, control, qpos, qvel):
        command = command_of(control)
        if case.delay:
            command, line = motors.delay_step(line, command, interp=case.delay[2])
        if case.model is None:
            return command.ff, state, line
        step = motors.pid_step if is_pid else motors.dcmotor_step
        return *step(case.model, state, command, qpos, qvel, DT), line

    state = (motors.pid_init if is_pid else motors.dcmotor_init)(qpos)
    qvel = np.zeros(1)
    rows = []
    line = case.delay and motors.delay_init(
        command_of(0 * controls[0]), case.delay[0], nsample=case.delay[1]
    )
    for control in controls:
        torque, state, line = actuate(state, line, control, qpos, qvel)
        qpos, qvel = plain_motor()(qpos, qvel, torque)
        rows.append(np.concatenate([torque, qpos, qvel]))
    return np.array(rows)


@pytest.mark.parametrize("name", CASES)
def test_two_hundred_steps(name):
    m = models.from_xml(PENDULUM.replace("ACTUATOR", f'<{CASES[name].xml} joint="j"/>'))
    rng = np.random.default_rng(0)
    d = mujoco.MjData(m)
    expected = []
    controls = rng.normal(size=(5, m.nu)).repeat(STEPS // 5, 0) + 0.1 * rng.normal(
        size=(STEPS, m.nu)
    )
    for d.ctrl in controls:
        mujoco.mj_step(m, d)
        expected.append(np.concatenate([d.actuator_force, d.qpos, d.qvel]))
    np.testing.assert_allclose(in_mjx(CASES[name], controls), expected, rtol=0, atol=1e-8)


def test_the_delay_that_mjx_ignores():
    """A motor with a delay of four steps, which MJX runs at once."""
    xml = PENDULUM.replace("ACTUATOR", '<motor joint="j" delay="0.02" nsample="6"/>')
    mj_model = models.from_xml(xml.replace("0 0 -1", "0 0 0"))
    m = mjx.put_model(mj_model)
    d = mjx.make_data(mj_model)
    lag = mj_model.actuator_delay / mj_model.opt.timestep

    def step(carry, _):
        ctrl, line = motors.delay_step(carry[1], np.ones(1))
        d = mjx.step(m, carry[0].replace(ctrl=ctrl))
        return (d, line), d.qvel[0]

    _, speeds = jax.lax.scan(step, (d, motors.delay_init(d.ctrl, lag)), length=7)
    assert_close(speeds, np.array([0, 0, 0, 0, 1, 2, 3]) * DT / 0.041)
