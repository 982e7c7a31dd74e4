"""Inputs on which MJX has a bug, and the step has the C engine's values."""

import functools

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils._src.compat.mjx_private import Geom
from mjxutils._src.kinematics.tendons import tendon
from mjxutils._src.step import actuation, colliders
from tests.audit.audit_cases import ACROSS, GHOST, OTHER, arm, resting, side_site, world
from tests.models import from_xml
from tests.oracles import assert_close, differences, flat
from tests.step.harness import data_at, put_state
from tests.tiers import in_tiers

EXACT = ["plane_capsule", "sphere_box", "sphere_cylinder", "sphere_capsule", "capsule_capsule"]
PAIRS = [*EXACT, "capsule_box", "plane_box", "plane_cylinder"]
RADIUS, HALF_LENGTH = 0.05, 0.2
MARGIN = 0.9
UPRIGHT, ALONG_X = (1, 0, 0, 0), (1, 0, 1, 0)


@functools.cache
def two_geoms(pair):
    first, second = pair.split("_")
    fixed = f'<geom type="{first}" size="{RADIUS} {HALF_LENGTH} 1" margin="{MARGIN}"/>'
    free = f'<body><freejoint/><geom type="{second}" size=".1 .15 .2"/></body>'
    return from_xml(world(fixed + free))


@functools.cache
def collider(pair):
    return jax.jit(getattr(colliders, pair))


def placed(pair, pos, quat):
    """The two geoms with the second at this pose, and C's contacts."""
    m = two_geoms(pair)
    d = mujoco.MjData(m)
    d.qpos = [*pos, *quat]
    mujoco.mj_kinematics(m, d)
    mujoco.mj_collision(m, d)
    geoms = [Geom(d.geom_xpos[i], d.geom_xmat[i].reshape(3, 3), m.geom_size[i]) for i in (0, 1)]
    return jax.tree.map(np.array, geoms), d.contact


def rows(contacts):
    """A row for each contact within the margin."""
    dist = np.reshape(contacts.dist, (-1, 1))
    table = np.hstack([dist, contacts.pos.reshape(-1, 3), contacts.frame.reshape(-1, 9)])
    return table[dist[:, 0] < MARGIN]


def random_poses(count):
    rng = np.random.default_rng(0)
    return [(rng.uniform(-0.3, 0.3, 3), rng.normal(size=4)) for _ in range(count)]


@pytest.mark.parametrize("pair", EXACT)
def test_contacts_inside_touching_and_apart(pair):
    aligned = [(pos, UPRIGHT) for pos in ([0, 0, 0.4], [0.3, 0, 0], [0.01, 0, 0], [0, 0, 0.14])]
    if pair == "capsule_capsule":  # crossed, and then with axes that meet
        aligned = [(pos, ALONG_X) for pos in ([0, 0, 0.4], [0, 0.1, 0], [0.5, 0, 0], [0, 0, 0])]
    for pose in aligned + random_poses(300):
        geoms, expected = placed(pair, *pose)
        assert_close(rows(collider(pair)(*geoms)), rows(expected))


@pytest.mark.parametrize("pair", ["plane_box", "plane_cylinder"])
def test_the_deepest_contacts_with_a_plane(pair):
    for pose in [([0, 0, 0.2], UPRIGHT), ([0, 0, 0.1], ALONG_X), *random_poses(300)]:
        geoms, in_c = placed(pair, *pose)
        ours, expected = rows(collider(pair)(*geoms)), rows(in_c)
        assert_close(np.sort(ours[:, 0]), np.sort(expected[:, 0])[: len(ours)])
        assert np.abs(ours[:, None] - expected).max(axis=2).min(axis=1).max() < 1e-9


@pytest.mark.parametrize("height", [0, 0.1, -0.3])
def test_parallel_capsules_touch_midway_between_cs_contacts(height, tolerance):
    geoms, in_c = placed("capsule_capsule", [0.14, 0, height], UPRIGHT)
    assert_close(rows(collider("capsule_capsule")(*geoms))[0], rows(in_c).mean(axis=0), tolerance)


def test_a_capsule_and_a_box_touching_and_apart():
    seconds_agree = []
    for pose in random_poses(600):
        geoms, in_c = placed("capsule_box", *pose)
        ours, expected = rows(collider("capsule_box")(*geoms)), rows(in_c)
        if ours[0, 0] > -RADIUS:  # the axis is outside the box
            assert_close(ours[0], expected[0])
            seconds_agree.append(ours.shape == expected.shape and np.allclose(ours, expected))
    # When an end is nearest to an edge, C sometimes places its second contact as for a vertex.
    assert len(seconds_agree) > 300
    assert np.mean(seconds_agree) > 0.95


@pytest.mark.parametrize("depth", [-0.1, 0.01, 0.07], ids=["apart", "touching", "axis inside"])
@pytest.mark.parametrize(
    ("quat", "reach", "shift", "ends"),
    [
        pytest.param(ALONG_X, 0.2, 0, [-0.1, 0.1], id="over both edges"),
        pytest.param(ALONG_X, 0.2, 0.15, [0.05, 0.2], id="over one edge"),
        pytest.param(UPRIGHT, 0.1, 0, [-0.2, 0.2], id="as long as the face"),
    ],
)
def test_a_capsule_flat_on_a_box_is_held_at_both_ends(quat, reach, shift, ends, depth, tolerance):
    geoms, _ = placed("capsule_box", [reach + RADIUS - depth, 0.02, shift], quat)
    dist, pos, frame = collider("capsule_box")(*geoms)
    assert_close(dist, [-depth] * 2, tolerance)
    assert_close(np.sort(pos[:, 2]), ends, tolerance)
    assert_close(frame[:, 0], np.array([[1, 0, 0]] * 2), tolerance)


@pytest.mark.parametrize("pair", in_tiers(PAIRS, quick=0, thorough=len(PAIRS)))
def test_derivatives_of_contacts(pair):
    def contacts(change, first, second):
        turn = mxu.rotations.quat_to_mat(jnp.concatenate([jnp.ones(1), change[3:6]]))
        moved = Geom(second.pos + change[:3], turn @ second.mat, second.size + change[6:9])
        return flat(collider(pair)(first._replace(size=first.size + change[9:]), moved), jnp)

    values, jacobian = jax.jit(contacts), jax.jit(jax.jacrev(contacts))
    for pose in random_poses(40):
        (first, second), _ = placed(pair, *pose)
        at_pose = functools.partial(values, first=first, second=second)
        expected = differences(at_pose, np.zeros(12), 1e-6)
        assert_close(jacobian(np.zeros(12), first, second), expected, 1e-7)

    # Aligned geoms have ties and zero lengths. The least distance has a derivative all the same.
    for pos in ([0, 0, 0.5], [0.3, 0, 0], [0, 0, 0], [0.1 + RADIUS, 0, 0], [0.1, 0, 0]):
        geoms, _ = placed(pair, pos, UPRIGHT)
        ours = jacobian(np.zeros(12), *geoms)
        assert np.isfinite(ours).all()
        assert_close(ours[0, :3], rows(collider(pair)(*geoms))[0, 4:7])


FILTER = '<general joint="a" dyntype="filter" dynprm=".01" actlimited="true" actrange="{}"/>'
ACTUATED = world(
    f"""<body gravcomp="1"><joint name="a" axis="0 1 0" actuatorfrcrange="-4 4"
      actuatorgravcomp="true"/><geom size=".02" pos=".3 0 0" {GHOST}/></body>
    <body><joint name="b" type="ball"/><geom size=".1" {GHOST}/></body>""",
    f"""<tendon><fixed name="t" actuatorfrclimited="true" actuatorfrcrange="-2 3">
      <joint joint="a" coef="1"/></fixed></tendon>
    <actuator>
      <motor tendon="t"/>{FILTER.format("0 1")}<motor tendon="t" forcerange="-1 2"/>
      <general joint="a" dyntype="filterexact" dynprm=".003" ctrlrange="-1 1"/>
      <position joint="b" gear="1 0 0" timeconst=".01"/>
    </actuator>""",
)


def test_limits_of_forces_and_activations():
    mj_model = from_xml(ACTUATED)
    m = mjx.put_model(mj_model)

    def in_c(ctrl, act):
        mj_data = data_at(mj_model, ctrl=ctrl, act=act)
        mujoco.mj_step(mj_model, mj_data)
        return flat([mj_data.actuator_force, mj_data.qfrc_actuator, mj_data.act])

    def ours(ctrl, act):
        forced = actuation.actuator_forces(m, d.replace(ctrl=ctrl, act=act))
        next_act = actuation.next_activation(m, forced, forced.act_dot)
        return flat([forced.actuator_force, forced.qfrc_actuator, next_act], jnp)

    d = mjx.put_data(mj_model, mxu.reference.forward(mj_model, data_at(mj_model)))
    rng = np.random.default_rng(0)
    values = jax.jit(ours)
    for _ in range(30):
        inputs = 4 * rng.normal(size=m.nu), 4 * rng.normal(size=m.na)
        assert_close(values(*inputs), in_c(*inputs))

    # At rest the tendon's force is zero, and the filter is at its lower limit.
    rest = np.zeros(m.nu), np.zeros(m.na)
    from_inside = [(in_c(1e-3 * unit, rest[1]) - in_c(*rest)) / 1e-3 for unit in np.eye(m.nu)]
    assert_close(jax.jit(jax.jacrev(ours))(*rest), np.transpose(from_inside))


@pytest.mark.parametrize("height", in_tiers({"outside": 0.3, "inside": 0.02}, quick=0, thorough=1))
def test_a_side_site_in_another_body(height):
    mj_model = from_xml(side_site(f"0 0 {height}", "0 0 0"))
    mj_data = mxu.reference.forward(mj_model, data_at(mj_model))
    d = mjx.put_data(mj_model, mj_data)
    ours = jax.jit(tendon)(mjx.put_model(mj_model), d.replace(ten_length=0 * d.ten_length))
    assert_close(ours.ten_length, mj_data.ten_length)


SLAB = 'type="box" size=".5 .5 .05" pos="0 0 -.05" margin=".02"'
RAMP = 'type="plane" size="2 2 .1" euler="20 0 0" friction=".3" priority="1"'
STEPS = {
    "actuation disabled": arm(
        f"<actuator>{FILTER.format('.5 1')}</actuator>", flag='actuation="disable"'
    ),
    "sphere in a box's margin": resting(floor=SLAB, height=0.11),
    "capsule in a box's margin": resting(
        'type="capsule" size=".1 .2" euler="0 89 9"', SLAB, height=0.11
    ),
    "upright capsule on a ramp": resting('type="capsule" size=".05 .1"', RAMP, height=0.152),
    "side site in another body": side_site("0 0 .3", "0 0 0"),
}


@pytest.mark.parametrize("xml", in_tiers(STEPS, quick=0, thorough=2))
def test_one_step(xml):
    mj_model = from_xml(xml)
    m = mjx.put_model(mj_model)
    mj_data = data_at(mj_model, qvel=-0.1, ctrl=1)
    ours = jax.jit(lambda d: mxu.step(m, d))(put_state(mj_model, mj_data))
    mujoco.mj_step(mj_model, mj_data)
    assert_close([ours.qvel, ours.act], [mj_data.qvel, mj_data.act])


def test_a_rangefinder_in_a_model_without_materials():
    mj_model = from_xml("""
    <mujoco><worldbody>
      <geom type="plane" size="2 2 .1"/>
      <body pos="0 0 1">
        <joint axis="0 1 0"/><geom size=".1"/>
        <site name="eye" euler="0 160 0"/>
      </body>
    </worldbody><sensor><rangefinder site="eye"/></sensor></mujoco>""")
    m = mjx.put_model(mj_model)
    ours = jax.jit(lambda d: mxu.step(m, d).sensordata)(mjx.make_data(mj_model))
    assert_close(ours, np.array([1 / np.cos(np.radians(20))]))


# The model is an argument, so models that differ only in their parameters share one program.
_step = jax.jit(mxu.step)


def assert_steps_as_c(mj_model, m=None, *, speed=1.0):
    """Compares one step. `m` is the model that we step, if not a copy of `mj_model`."""
    mj_data = data_at(mj_model, qvel=speed * np.cos(np.arange(mj_model.nv) + 1), ctrl=1)
    m = mjx.put_model(mj_model) if m is None else m
    d = mjx.make_data(m).replace(qvel=jnp.array(mj_data.qvel), ctrl=jnp.array(mj_data.ctrl))
    ours = _step(m, d)
    mujoco.mj_step(mj_model, mj_data)
    assert_close(ours.qvel, mj_data.qvel)


def ball(cone="pyramidal", condim=3, attributes="", **others):
    geom = f'size=".1" priority="1" condim="{condim}" {attributes}'
    return from_xml(resting(geom, option=f'cone="{cone}"', **others))


CONES = {
    f"{cone} {condim}": (cone, condim)
    for cone, condim in [("pyramidal", 3), ("elliptic", 6), ("elliptic", 3), ("pyramidal", 6)]
}


@pytest.mark.parametrize("contact", in_tiers(CONES, quick=1, thorough=1))
def test_no_friction(contact):
    for friction in ("0 0 0", "0 .01 .01", "1 0 0"):
        for speed in (0, 0.1):
            assert_steps_as_c(ball(*contact, f'friction="{friction}"'), speed=speed)


@pytest.mark.parametrize("contact", in_tiers(CONES, quick=0, thorough=2))
def test_a_ball_without_friction_stays_on_the_floor_in_float32(contact):
    mj_model = ball(*contact, 'friction="0 0 0"', height=0.1)
    with jax.enable_x64(False):
        m = mjx.put_model(mj_model)
        for qvel in ([0] * 6, [1, 0.5, 0, 0, 2, 1]):
            mj_data = data_at(mj_model, qvel=qvel)
            d = put_state(mj_model, mj_data)
            for _ in range(250):
                d = _step(m, d)
                assert abs(d.qpos[2] - 0.1) < 1e-3
            assert d.qpos.dtype == np.float32
            assert_close(d.qpos[:2], d.time * np.array(qvel[:2]), 1e-3)


@pytest.mark.parametrize(
    "solimp", [".95 .5 .02", ".95 .5 .001", ".95 .5 .02 .1 3", ".5 .95 0", ".95 .5 0", ".7 .7 .02"]
)
def test_impedance_that_falls_with_depth_or_has_no_width(solimp):
    assert_steps_as_c(ball(attributes=f'solimp="{solimp}"'), speed=0.1)


def branches(*, damping=(0, 0, 0), tendon="", kv=0, **settings):
    """Two trees, and a tendon with a servo that couples them."""
    path = f'{ACROSS}<joint joint="b" coef="-1"/>'
    rest = f"""<tendon><fixed name="t" {tendon}>{path}</fixed></tendon>
    <actuator><general tendon="t" biastype="affine" biasprm="0 -5 {-kv}"/></actuator>"""
    mj_model = from_xml(arm(rest, more=OTHER, joint='frictionloss=".5"', **settings))
    mj_model.dof_damping = damping
    return mj_model


@pytest.mark.parametrize("damping", [(-30, 0, 0), (-3, -2, -1), (-30, 2, 0), (0, 0, 0), (3, 2, 1)])
def test_damping_is_implicit_only_if_some_is_positive(damping):
    assert_steps_as_c(branches(damping=damping))


@pytest.mark.thorough
def test_euler_with_the_damper_disabled():
    assert_steps_as_c(branches(damping=(30, 20, 10), flag='damper="disable"'))


@pytest.mark.usefixtures("quiet_engine")
def test_a_tendons_armature_across_branches():
    assert_steps_as_c(branches(tendon='armature=".5"'))


@pytest.mark.thorough
@pytest.mark.usefixtures("quiet_engine")
def test_implicitfast_across_branches():
    for settings in ({"tendon": 'damping="20"'}, {"kv": 20}, {"tendon": 'armature=".5"', "kv": 5}):
        assert_steps_as_c(branches(**settings, option='integrator="implicitfast"'))


@pytest.mark.thorough
def test_implicitfast_with_a_damper_that_couples_the_dofs_of_a_free_ball():
    damper = '<actuator><velocity site="skin" gear="1 0 0 0 .1 0" kv="300"/></actuator>'
    assert_steps_as_c(from_xml(resting(rest=damper, option='integrator="implicitfast"')))


def test_a_friction_loss_edited_to_zero_exerts_no_force():
    mj_model = branches()
    m = mjx.put_model(mj_model)
    assert_steps_as_c(mj_model, m)
    mj_model.dof_frictionloss = 0
    assert_steps_as_c(mj_model, mxu.edit_model(m, dof_frictionloss={"a": 0}))
