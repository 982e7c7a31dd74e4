"""Access by name, and making configurations."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx
from scipy import stats
from scipy.spatial.transform import Rotation

import mjxutils as mxu
from tests import models
from tests.oracles import assert_close


@pytest.mark.parametrize("joint", ["root", "arm/swing", "wrist", "reach"])
def test_getters_agree_with_mujocos_views(zoo, joint):
    view = zoo.mj_data.joint(joint)
    assert_close(mxu.get_joint_qpos(zoo.m, zoo.d, joint), view.qpos)
    assert_close(mxu.get_joint_qvel(zoo.m, zoo.d, joint), view.qvel)
    assert_close(mxu.get_joint_qacc(zoo.m, zoo.d, joint), view.qacc)


def test_setters_touch_nothing_else(zoo):
    d = mxu.set_joint_qpos(zoo.m, zoo.d, "wrist", [0, 1, 0, 0])
    d = mxu.set_joint_qpos(zoo.m, d, ["wag", "reach"], 0.25)
    d = mxu.set_joint_qvel(zoo.m, d, "wrist", 0)
    d = mxu.set_actuator_ctrl(zoo.m, d, "push", 7)
    qpos, qvel, ctrl = (np.array(x) for x in (zoo.d.qpos, zoo.d.qvel, zoo.d.ctrl))
    qpos[8:14] = [0, 1, 0, 0, 0.25, 0.25]
    qvel[7:10] = 0
    ctrl[1] = 7
    assert_close((d.qpos, d.qvel, d.ctrl), (qpos, qvel, ctrl))


def test_setters_take_data_that_holds_numpy_integers(zoo):
    d = zoo.d.replace(qpos=np.zeros(zoo.m.nq, int), mocap_pos=np.zeros((1, 3), int))
    assert mxu.set_joint_qpos(zoo.m, d, "wag", 0.5).qpos[13] == 0.5
    moved = mxu.move_mocap_to_frame(zoo.m, d, "handle", "hand", "body")
    assert_close(moved.mocap_pos[0], zoo.mj_data.body("hand").xpos)


def test_control_of_an_actuator_after_one_with_several_inputs():
    xml = """<mujoco><worldbody><body><joint name="j"/><geom size=".1"/></body></worldbody>
      <actuator><pid name="pid" joint="j" kp="1"/><motor name="motor" joint="j"/></actuator>
    </mujoco>"""
    m = models.from_xml(xml)
    assert m.nu > m.nactuator
    d = mjx.make_data(models.tree_of([0])).replace(ctrl=jnp.zeros(m.nu))
    expected = mujoco.MjData(m)
    expected.actuator("motor").ctrl = 5
    assert_close(mxu.set_actuator_ctrl(m, d, "motor", 5).ctrl, expected.ctrl)


@pytest.mark.parametrize("library", [mxu, mxu.reference])
def test_custom_configuration(zoo, library):
    m = zoo.mj_model
    make = library.custom_configuration_vector
    rest = m.qpos0.copy()
    raised = m.key("raised").qpos.copy()
    assert_close(make(m), rest)
    rest[7] = 0.1
    raised[7:12] = [0.1, 0, 0, 1, 0]
    raised[13] = 2
    assert_close(make(m, {"arm/swing": 0.1}), rest)
    assert_close(make(m, "raised", {"arm/swing": 0.1}, wag=2, wrist=[0, 0, 1, 0]), raised)


def test_custom_configuration_is_differentiable(zoo):
    derivative = jax.jacrev(lambda x: mxu.custom_configuration_vector(zoo.m, "raised", wag=x))(0.0)
    assert_close(derivative, np.eye(zoo.m.nq)[13])


def draw(m, count=4000):
    keys = jax.random.split(jax.random.key(0), count)
    return np.asarray(jax.jit(jax.vmap(lambda key: mxu.random_configuration(m, key)))(keys))


def assert_uniform(values, low, high):
    assert low <= values.min()
    assert values.max() <= high
    assert stats.kstest(values, "uniform", (low, high - low)).pvalue > 1e-3


def assert_uniform_orientations(quats):
    assert_close(np.linalg.norm(quats, axis=1), np.ones(len(quats)))
    turns = Rotation.from_quat(quats, scalar_first=True)
    assert_uniform(turns.magnitude() - np.sin(turns.magnitude()), 0, np.pi)
    assert_uniform(turns.apply([1, 0, 0])[:, 2], -1, 1)


def test_random_configuration_follows_its_rules(zoo):
    qpos = draw(zoo.m)
    assert (qpos[:, [0, 1, 2, 14]] == zoo.mj_model.qpos0[[0, 1, 2, 14]]).all()
    assert_uniform_orientations(qpos[:, 3:7])
    assert_uniform(qpos[:, 7], *np.radians([-30, 60]))
    wrist = Rotation.from_quat(qpos[:, 8:12], scalar_first=True)
    assert_uniform(wrist.magnitude() ** 3, 0, np.radians(40) ** 3)
    assert_uniform(wrist.as_rotvec()[:, 0] / wrist.magnitude(), -1, 1)
    assert_uniform(qpos[:, 12], -0.2, 0.3)
    assert_uniform(qpos[:, 13], -np.pi, np.pi)
    assert np.abs(np.corrcoef(qpos[:, 3:14].T) - np.eye(11)).max() < 0.08


def test_random_configuration_of_an_unlimited_ball():
    xml = (
        '<mujoco><worldbody><body><joint type="ball"/><geom size="1"/></body></worldbody></mujoco>'
    )
    assert_uniform_orientations(draw(models.from_xml(xml)))


def test_random_configuration_without_joints():
    assert draw(models.random_tree(0, 4, joints=False), 2).shape == (2, 0)


def test_random_configurations_around_a_keyframe_with_a_heading():
    m = models.from_xml("""<mujoco><compiler angle="radian"/><worldbody>
      <body><freejoint/><geom size="1"/>
        <body><joint name="hip" range="0 1"/><joint name="ram" type="slide"/><geom size="1"/>
          <body><joint name="wrist" type="ball" range="0 .5"/><geom size="1"/></body>
      </body></body></worldbody>
      <keyframe><key name="home" qpos="1 2 3 .6 .8 0 0  .9 5  .98 .2 0 0"/></keyframe></mujoco>""")

    def draw(**options):
        keys = jax.random.split(jax.random.key(0), 2000)
        return np.array(jax.vmap(lambda key: mxu.random_configuration(m, key, **options))(keys))

    def is_uniform(values, low, high):
        return stats.kstest(values, stats.uniform(low, high - low).cdf).pvalue > 0.001

    def rotations(quats):
        return Rotation.from_quat(quats, scalar_first=True)

    home = m.key_qpos[0]
    qpos = draw(around="home", spread={"*": 0.3, "ram": 2}, heading=(-1, 2))
    assert (qpos[:, :3] == [1, 2, 3]).all()
    turns = (rotations(qpos[:, 3:7]) * rotations(home[3:7]).inv()).as_rotvec()
    assert_close(turns[:, :2], np.zeros((2000, 2)))
    assert is_uniform(turns[:, 2], -1, 2)
    assert is_uniform(qpos[:, 7], 0.6, 1)
    assert is_uniform(qpos[:, 8], 3, 7)
    assert abs(np.corrcoef(turns[:, 2], qpos[:, 7:].T)[0, 1:]).max() < 0.1
    assert_close(rotations(qpos[:, 9:]).magnitude().max(), 0.5)
    assert 0.29 < (rotations(qpos[:, 9:]).inv() * rotations(home[9:])).magnitude().max() <= 0.3

    assert_close(draw(around=home, spread=0)[0], home)
    assert_close(draw(heading=(0, 0))[:, 3:7], np.tile([1, 0, 0, 0], (2000, 1)))
    with pytest.raises(ValueError, match="spread needs a pose"):
        draw(spread=0.1)
