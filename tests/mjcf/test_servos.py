"""With the gains that `servos_to_motors` returns, the motors do what the servos did."""

import mujoco
import numpy as np
import pytest

import mjxutils as mxu
from tests.mjcf.files import spec_of
from tests.oracles import assert_close

ARM = """<body><joint name="a" range="-20 40"/><geom size=".1" pos=".2 0 0"/>
  <body pos=".3 0 0"><joint name="b" axis="0 1 0"/><geom size=".1" pos=".2 0 0"/></body></body>"""
ACTUATORS = """<default><general forcerange="-4 4"/></default><actuator>
  <position name="shoulder" joint="a" kp="20" dampratio="1" inheritrange="1"/>
  <velocity name="brake" joint="a" kv=".1"/>
  <general name="elbow" joint="b" gear="2" gainprm="5" biastype="affine" biasprm="0 -5 -.3"
    forcelimited="false"/>
  <intvelocity joint="b" actrange="-1 1"/>
</actuator><keyframe><key qpos=".1 .2" ctrl=".2 .5 1 .3"/></keyframe>"""


def test_the_same_motion_in_c():
    spec = spec_of(ARM, ACTUATORS)
    before = spec.compile()
    servos = mxu.mjcf.servos_to_motors(spec)
    after = mujoco.MjModel.from_xml_string(spec.to_xml())
    assert servos.ids.tolist() == [0, 2]
    assert servos.effort_limit.tolist() == [4, np.inf]
    assert_close(after.key_ctrl[0], [20 * (0.2 - 0.1), 0.5, 5 * (1 - 2 * 0.2), 0.3], 1e-6)

    def controller(d, ctrl):
        target = np.clip(ctrl[servos.ids], *servos.target_range.T)
        gear = np.array([1, 2])
        ctrl = ctrl.copy()
        ctrl[servos.ids] = servos.kp * (target - gear * d.qpos) - servos.kd * gear * d.qvel
        return ctrl

    controls = np.random.default_rng(0).normal(size=(10, 4))
    options = {"controls": controls, "substeps": 20}
    expected = mxu.reference.rollout(before, mujoco.MjData(before), **options)
    run = mxu.reference.rollout(after, mujoco.MjData(after), controller=controller, **options)
    assert_close(run.outputs, expected.outputs, 1e-5)  # MJCF has six digits


def test_a_choice_of_servos_and_the_errors():
    spec = spec_of(ARM, ACTUATORS.replace('inheritrange="1"', 'timeconst=".1"'))
    for actuators, message in ((None, "'shoulder' filters"), ("b*", "'brake' is not a position")):
        with pytest.raises(ValueError, match=message):
            mxu.mjcf.servos_to_motors(spec, actuators)
    assert mxu.mjcf.servos_to_motors(spec, "elbow").kp.tolist() == [5]
    assert spec.compile().actuator_gainprm[:, 0].tolist() == [20, 0.1, 1, 1]
    with pytest.raises(ValueError, match="no position servo"):
        mxu.mjcf.servos_to_motors(spec_of(ARM))
