import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from tests.locomotion.stool import STOOL, readings
from tests.mjcf.files import forward, spec_of
from tests.oracles import assert_close, differences
from tests.step.harness import put_state
from tests.tiers import in_tiers


@pytest.mark.parametrize("cone", in_tiers(["pyramidal", "elliptic"], thorough=1))
def test_against_c(cone):
    bodies = STOOL.replace('condim="1"', 'condim="3"') if cone == "elliptic" else STOOL  # for MJX
    mj_model = spec_of(bodies, f'<option cone="{cone}" tolerance="1e-15"/>').compile()
    mj_data = forward(mj_model, qvel=0.02 * np.cos(np.arange(12)))
    m = mjx.put_model(mj_model)
    d = put_state(mj_model, mj_data)
    ours = jax.jit(lambda d: readings(mxu, m, mxu.forward(m, d)))(d)
    assert_close(ours, readings(mxu.reference, mj_model, mj_data), 1e-7)
    assert [x[0].tolist() for x in ours[2:4]] == [[True] * 5, [True, False]]
    assert not np.any(ours[4][2][0].force)  # contacts within a set do not count

    # The joint's own share of the constraint forces is the wrench, by another route.
    aligned, local, _ = ours[0][2]
    assert_close(np.r_[aligned.force, local.torque], mj_data.qfrc_constraint[:6], 1e-7)


@pytest.mark.thorough
def test_derivatives_through_a_step():
    mj_model = spec_of(STOOL, '<option tolerance="1e-15"/>').compile()
    m = mjx.put_model(mj_model)
    d = mjx.make_data(mj_model)

    def read(lib, m, d):
        pressure = lib.get_center_of_pressure(
            m, d, ["leg", "stool", "raised"], "body", "world", each=True
        )
        return lib.get_contact_wrench(m, d, "leg", "body").torque.sum() + pressure.pos.sum()

    gradient = jax.jit(jax.grad(lambda x: read(mxu, m, mxu.step(m, d.replace(qvel=x)))))
    qvel = 0.02 * np.cos(np.arange(12))
    expected = differences(
        lambda x: read(mxu.reference, mj_model, forward(mj_model, qvel=x)), qvel, 1e-6
    )
    assert_close(gradient(qvel), expected, 1e-5)


@pytest.mark.exhaustive
def test_a_standing_go1_is_carried_by_its_feet(robots_folder):
    mj_model = mujoco.MjModel.from_xml_path(str(robots_folder / "go1/go1.xml"))
    mj_model.opt.iterations = 100
    mj_model.opt.ls_iterations = 50
    mj_data = mujoco.MjData(mj_model)
    mujoco.mj_resetDataKeyframe(mj_model, mj_data, 0)
    mujoco.mj_step(mj_model, mj_data, 5000)
    m = mjx.put_model(mj_model)

    def read(d):
        d = mxu.forward(m, d)
        feet = mxu.get_contact_wrench(m, d, ["FR", "FL", "RR", "RL"], "geom", each=True)
        return feet.force.sum(axis=0), mxu.get_center_of_pressure(m, d, "trunk", "subtree").pos[:2]

    weight = 9.81 * mj_model.body_mass.sum()
    expected = [0, 0, weight], mj_data.subtree_com[1, :2]
    assert_close(jax.jit(read)(put_state(mj_model, mj_data)), expected, 1e-4)


def test_air_time(lib):
    current = np.zeros(2)
    landings = []
    for touching in ([0, 1], [0, 1], [1, 0], [1, 1]):
        current, landed = lib.update_air_time(current, touching, 0.5)
        landings.append(landed.tolist())
    assert landings == [[0, 0], [0, 0], [1, 0], [0, 0.5]]


def test_a_model_without_contacts_and_sets_without_geoms():
    mj_model = spec_of(
        '<body name="b"><joint/><geom size="1"/><body name="bare"/></body>'
    ).compile()
    m = mjx.put_model(mj_model)
    d = mjx.make_data(mj_model)
    with pytest.warns(mxu.MjxutilsWarning, match="can never touch"):
        readings = mxu.is_touching(m, d, "b", "body"), mxu.get_contact_wrench(m, d, "b", "body")
    assert not any(map(np.any, readings))
    with pytest.raises(ValueError, match="'bare' has no geom"):
        mxu.is_touching(m, d, "bare", "subtree")


def test_actuator_power_is_the_work_on_the_joints():
    mj_model = spec_of(
        '<body><joint name="j"/><geom size=".1"/></body>',
        '<actuator><motor joint="j" gear="3"/><velocity joint="j" kv="2"/></actuator>',
    ).compile()
    mj_data = forward(mj_model, qvel=0.5, ctrl=[4, 0])
    power = mxu.get_actuator_power(mjx.put_model(mj_model), mjx.put_data(mj_model, mj_data))
    assert_close((power, mxu.reference.get_actuator_power(mj_model, mj_data)), ([6, -0.5],) * 2)
    assert_close(power.sum(), mj_data.qfrc_actuator @ mj_data.qvel)
