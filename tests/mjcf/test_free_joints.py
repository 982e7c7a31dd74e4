import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx
from scipy.spatial.transform import Rotation

import mjxutils as mxu
from mjxutils import mjcf
from tests.mjcf.files import forward, spec_of
from tests.oracles import assert_close

BODIES = """<body name="table"><joint name="spindle"/><geom size=".3" pos="0 0 -2"/></body>
<frame pos="1 0 0" euler="0 0 20"><body name="plate" pos="0 .2 .3" euler="10 20 30">
  <frame euler="0 0 90"><freejoint name="float"/></frame>
  <geom type="box" size=".1 .15 .01" pos=".01 0 0" mass="1.24"/>
</body></frame>"""
SETTINGS = """<option integrator="RK4" timestep="2e-4" gravity="0 0 0"/>
<default><joint damping="3" range="-1 1"/><site pos="1 1 1"/></default>"""
DRIVES = """<actuator>
  <motor joint="float" gear="1 2 3"/><motor joint="float" gear="0 0 0 .03 .01 .02"/>
  <motor jointinparent="float" gear="1 0 0 0 .02 0"/><position joint="float" kp="2" kv=".3"/>
</actuator>
<keyframe><key qpos="0 1 2 3 .8 .2 .4 .4" qvel="0 .1 .2 .3 .4 .5 .6" ctrl="1 1 1 1"/><key/>
</keyframe>"""


def both_forms(rest):
    spec = spec_of(BODIES, SETTINGS + rest)
    free = spec.compile()
    joints = mjcf.split_free_joint(spec)
    assert [joint.name for joint in joints] == [f"float_{x}" for x in joints._fields]
    spec.compile()
    spec.compiler.savecompiled = False
    return free, mujoco.MjModel.from_xml_string(spec.to_xml())


@pytest.mark.parametrize("key", [0, 1])
def test_the_same_wrench_gives_the_same_motion(key):
    ends = []
    for m in both_forms(DRIVES):
        d = mujoco.MjData(m)
        mujoco.mj_resetDataKeyframe(m, d, key)
        d.xfrc_applied[2] = [1, 0, 2, 0.01, -0.005, 0.02]
        mujoco.mj_step(m, d, 2500)
        ends.append(d)
    free, split = ends
    assert np.abs(free.qvel[4:]).max() > 0.5
    assert_close(mxu.split_to_free_qpos(split.qpos[1:]), free.qpos[1:])
    assert_close(mxu.split_to_free_qvel(split.qpos[1:], split.qvel[1:]), free.qvel[1:])


@pytest.mark.thorough
def test_moved_actuators_work_in_mjx():
    m = both_forms(DRIVES)[1]
    d = forward(m, ctrl=1, qvel=0.3)
    assert_close(jax.jit(mjx.forward)(mjx.put_model(m), mjx.put_data(m, d)).qacc, d.qacc)


def test_conversions(lib):
    free_model, split_model = both_forms("")
    pose, rate, wrench = np.random.default_rng(0).uniform(-1, 1, (3, 6))
    qpos = lib.split_to_free_qpos(pose)
    qvel = lib.split_to_free_qvel(pose, rate)
    force = lib.free_to_split_qfrc(pose, wrench)

    def acceleration(m, *state):
        fields = ("qpos", "qvel", "qfrc_applied")
        return forward(m, **{f: np.r_[0, x] for f, x in zip(fields, state, strict=True)}).qacc[1:]

    free = acceleration(free_model, qpos, qvel, wrench)
    split = acceleration(split_model, pose, rate, force)
    assert_close(lib.free_to_split_qacc(pose, rate, free), split)
    assert_close(lib.split_to_free_qacc(pose, rate, split), free)
    assert_close(lib.free_to_split_qpos(qpos), pose)
    assert_close(lib.free_to_split_qvel(pose, np.stack([qvel] * 2)), np.stack([rate] * 2))
    assert_close(lib.split_to_free_qfrc(pose, force), wrench)


@pytest.mark.parametrize("ratio", [1, -2])
def test_coupled_yaw_follows_through_several_turns(ratio):
    spec = spec_of(BODIES.replace("<freejoint", '<joint type="free" damping=".01"'))
    spec.option.gravity = np.zeros(3)
    mjcf.couple_yaw(spec, "plate", "spindle", ratio=ratio)
    mjcf.create_velocity_actuator(spec, "spindle", damping=20)
    for name in ("float_pitch", "float_roll"):
        mjcf.create_position_actuator(spec, name, stiffness=5, damping=0.1)
    m = spec.compile()
    d = mujoco.MjData(m)
    angles = []
    for _ in range(3000):
        d.ctrl = 4, 0.4 * np.sin(3 * d.time), 0.4 * np.cos(2 * d.time)
        mujoco.mj_step(m, d)
        mujoco.mj_kinematics(m, d)
        angles.append([d.qpos[0], *Rotation.from_matrix(d.xmat[2].reshape(3, 3)).as_euler("ZYX")])
    spindle, yaw, pitch, _ = np.unwrap(angles, axis=0).T
    assert spindle[-1] > 6 * np.pi
    assert np.ptp(pitch) > 0.5
    assert np.abs(yaw - m.qpos0[4] - ratio * spindle).max() < 1e-3


@pytest.mark.parametrize(
    ("bodies", "rest", "message"),
    [
        ("", "", "has no free joint"),
        (BODIES + '<body name="b"><freejoint/><geom size="1"/></body>', "", "say which body"),
        (BODIES, '<compiler alignfree="true"/>', "align"),
        (BODIES.replace("10 20 30", "0 90 0"), "", "gimbal lock"),
        (BODIES, '<actuator><motor joint="float" gear="1 0 0 1"/></actuator>', "two actuators"),
        (BODIES, '<actuator><motor joint="float" armature="1"/></actuator>', "armature"),
    ],
)
def test_bad_input_raises(bodies, rest, message):
    spec = spec_of(bodies, rest)
    before = spec.compile().names
    with pytest.raises(ValueError, match=message):
        mjcf.split_free_joint(spec)
    assert spec.compile().names == before
