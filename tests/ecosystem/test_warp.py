"""On MJX's Warp back end, which runs on a CPU too. `make test-ecosystem` installs it."""

import jax
import mujoco
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils.cli.robots import HUMANOID, draw_states
from tests.mjcf.files import forward
from tests.oracles import assert_close

pytest.importorskip("warp")


def readings(lib, m, d):
    hands = ["hand_left", "hand_right"], "body"
    getters = lib.get_frame_velocity, lib.get_frame_jacobian, lib.get_frame_jacobian_dot
    return (
        lib.get_frame_pose(m, d, *hands),
        [read(m, d, *hands, ref=ref) for read in getters for ref in mxu.SUPPORTED_REFS],
        lib.get_frame_acceleration(m, d, *hands),
        lib.get_subtree_com_jacobian(m, d),
        lib.get_actuator_power(m, d),
        lib.height_scan(m, d, "torso", "body", [0, 1], [0]),
    )


def test_the_getters_agree_with_c_and_the_rest_name_the_back_end():
    mj_model = mujoco.MjModel.from_xml_path(str(HUMANOID))
    mj_model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
    (qpos,), (qvel,) = draw_states(mj_model, 1)
    state = {"qpos": qpos, "qvel": qvel, "ctrl": qvel[6:]}
    m = mjx.put_model(mj_model, impl="warp")
    d = mjx.make_data(mj_model, impl="warp")
    d = d.replace(**{field: jax.numpy.array(x, "float32") for field, x in state.items()})
    ours = jax.jit(lambda d: readings(mxu, m, mjx.forward(m, d)))(d)
    assert_close(ours, readings(mxu.reference, mj_model, forward(mj_model, **state)), 1e-4)
    with pytest.raises(NotImplementedError, match="warp"):
        mxu.is_touching(m, d, "torso", "body")


def test_reset_keeps_the_contacts_that_the_environments_share():
    mj_model = mujoco.MjModel.from_xml_path(str(HUMANOID))
    fresh = mjx.make_data(mj_model, impl="warp", naconmax=64, njmax=20)
    batch = jax.vmap(lambda x: fresh.replace(time=x))(jax.numpy.array([1, 2, 3], "float32"))
    for restart in (fresh, batch.replace(time=0 * batch.time)):
        after = mxu.motors.reset({"data": batch}, {"data": restart}, [False, True, False])["data"]
        assert after.time.tolist() == [1, 0, 3]
        assert jax.tree.map(jax.numpy.shape, after) == jax.tree.map(jax.numpy.shape, batch)
