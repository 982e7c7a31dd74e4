import copy
import functools

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils import reference
from tests import models
from tests.oracles import assert_close, differences
from tests.tiers import in_tiers

GETTERS = [
    "get_frame_pose",
    "get_frame_velocity",
    "get_frame_acceleration",
    "get_frame_jacobian",
    "get_frame_jacobian_dot",
]


@pytest.fixture(params=["jax", "reference"])
def side(request, zoo):
    """A library with its own kind of model and data."""
    return (mxu, zoo.m, zoo.d) if request.param == "jax" else (reference, zoo.mj_model, zoo.mj_data)


def test_agrees_with_mujocos_sensors(side, zoo):
    library, m, d = side

    def sensed(*names):
        return tuple(zoo.mj_data.sensor(name).data for name in names)

    grip = m, d, "grip", "site"
    assert_close(library.get_frame_pose(*grip).quat, *sensed("attitude"))
    assert_close(library.get_relative_pose(*grip, "upper", "geom"), sensed("offset", "twist"))
    assert_close(library.get_frame_velocity(*grip, ref="local"), sensed("speed", "spin"))
    proper = library.get_frame_acceleration(*grip, ref="local", proper=True)
    assert_close(proper.linear, *sensed("felt"))


@pytest.mark.thorough
def test_reads_what_mjx_forward_wrote(zoo):
    def read(library, m, d):
        return [getattr(library, name)(m, d, "eye", "camera") for name in GETTERS]

    blank = mjx.make_data(zoo.mj_model).replace(qpos=zoo.d.qpos, qvel=zoo.d.qvel)
    forwarded = jax.jit(lambda d: mjx.fwd_velocity(zoo.m, mjx.fwd_position(zoo.m, d)))(blank)
    ours = jax.jit(lambda d: read(mxu, zoo.m, d))(forwarded.replace(qacc=zoo.d.qacc))
    assert_close(ours, read(reference, zoo.mj_model, zoo.mj_data))


@pytest.mark.parametrize("ref", mxu.SUPPORTED_REFS)
def test_jacobian_dot_is_the_rate_of_the_jacobian(side, zoo, ref):
    """The hand slides after its ball joint, where `mj_jacDot` alone is wrong."""
    library, m, d = side

    def jacobian(time):
        qpos = reference.integrate_pos(zoo.mj_model, zoo.mj_data.qpos, zoo.mj_data.qvel, time[0])
        return np.array(
            reference.compute_frame_jacobian(zoo.mj_model, qpos, "grip", "site", ref=ref)
        )

    found = library.get_frame_jacobian_dot(m, d, "grip", "site", ref=ref)
    assert_close(np.array(found), differences(jacobian, [0.0])[..., 0])


@pytest.mark.parametrize(
    ("disable", "gravity"), [(0, -9.81), (mujoco.mjtDisableBit.mjDSBL_GRAVITY, 0)]
)
def test_gravity_at_rest_and_in_free_fall(disable, gravity):
    mj_model = models.from_xml(
        '<mujoco><worldbody><body><freejoint/><geom size=".1"/></body></worldbody></mujoco>'
    )
    mj_model.opt.disableflags = int(disable)
    _, mj_data, m, d = models.scene(mj_model)
    for library, *state in ((mxu, m, d), (reference, mj_model, mj_data)):
        plain = library.get_frame_acceleration(*state, [0, 1], "body").linear
        proper = library.get_frame_acceleration(*state, [0, 1], "body", proper=True).linear
        assert_close(plain, np.array([[0, 0, 0], [0, 0, gravity]]))
        assert_close(proper, np.array([[0, 0, -gravity], [0, 0, 0]]))


@pytest.mark.parametrize("case", in_tiers([("site", [-1, 2]), ("camera", [0, 7])], thorough=1))
def test_traced_ids(zoo, case):
    """Id 1 is good. The others are out of range, or a camera that tracks."""
    frame_type, bad = case

    def read(library, m, d, ids):
        return [getattr(library, name)(m, d, ids, frame_type) for name in GETTERS]

    ours = functools.partial(read, mxu, zoo.m, zoo.d)
    expected = read(reference, zoo.mj_model, zoo.mj_data, 1)
    for function in (ours, jax.vmap(ours)):
        found = jax.device_get(jax.jit(function)(jnp.array([1, *bad])))
        assert_close(jax.tree.map(lambda x: x[0], found), expected)
        assert all(np.isnan(leaf[1:]).all() for leaf in jax.tree.leaves(found))


def test_traced_bodies(zoo):
    def read(library, m, d, body):
        points = np.arange(6.0).reshape(2, 3)
        return library.get_point_jacobian(m, d, points, body), library.get_subtree_com_jacobian(
            m, d, body
        )

    ours = jax.jit(lambda body: read(mxu, zoo.m, zoo.d, body))
    for body in (3, 4):
        assert_close(ours(body), read(reference, zoo.mj_model, zoo.mj_data, body))
    assert all(np.isnan(leaf).all() for leaf in jax.tree.leaves(ours(-1)))


def test_point_jacobian_of_a_frames_origin(side, zoo):
    library, m, d = side
    expected = reference.get_frame_jacobian(zoo.mj_model, zoo.mj_data, "grip", "site")
    assert_close(library.get_point_jacobian(m, d, d.site_xpos[1], "hand"), expected)


def test_com_jacobian_follows_edited_masses(zoo):
    heavier = copy.copy(zoo.mj_model)
    heavier.body_mass[3] *= 5
    mujoco.mj_setConst(heavier, mujoco.MjData(heavier))
    m = zoo.m.replace(body_mass=jnp.array(heavier.body_mass))
    expected = reference.compute_com_jacobian(heavier, zoo.mj_data.qpos, "base")
    assert_close(mxu.get_subtree_com_jacobian(m, zoo.d, "base"), expected)


def test_mocap_moves_to_a_frame(side, zoo):
    library, m, d = side
    before = np.array(d.mocap_pos)
    moved = library.move_mocap_to_frame(m, d, "handle", "grip", "site")
    expected = zoo.mj_data.site("grip").xpos, zoo.mj_data.sensor("attitude").data
    assert_close((moved.mocap_pos[0], moved.mocap_quat[0]), expected)
    assert_close(d.mocap_pos, before)
