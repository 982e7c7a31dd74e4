"""`GeomPairs` against MJX's own list, and against the contacts of the C engine."""

import copy
import itertools

import mujoco
import numpy as np
import pytest
from mujoco import mjx
from mujoco.mjx._src import collision_driver

import mjxutils as mxu
from mjxutils._src.collision.geom_pairs import GeomPairs
from tests.mjcf.files import ROBOTS, forward, spec_of

SHAPES = [mujoco.mjtGeom.mjGEOM_SPHERE, mujoco.mjtGeom.mjGEOM_CAPSULE, mujoco.mjtGeom.mjGEOM_BOX]


def random_tree(seed):
    """Static, mocap, welded and moving bodies in one heap, with every filter of collisions."""
    rng = np.random.default_rng(seed)
    spec = mujoco.MjSpec.from_string("""<mujoco>
      <asset><hfield name="hill" nrow="2" ncol="2" size="1 1 1 1"/></asset>
      <worldbody><geom name="floor" type="plane" size="1 1 1"/>
        <body name="lift" mocap="true"><geom name="lid" type="plane" size="1 1 1"/>
          <geom name="hill" type="hfield" hfield="hill"/></body>
      </worldbody></mujoco>""")
    spec.compiler.boundmass = spec.compiler.boundinertia = 1
    spec.option.disableflags = int(mujoco.mjtDisableBit.mjDSBL_FILTERPARENT) * (seed % 3 == 0)
    bodies = list(spec.bodies)
    for i in range(12):
        body = bodies[rng.integers(len(bodies))].add_body(name=f"body {i}")
        bodies.append(body)
        if rng.random() < 0.6:
            body.add_joint()
        for j in range(rng.integers(4)):
            geom = body.add_geom(name=f"geom {i} {j}", type=SHAPES[rng.integers(3)], size=[1, 1, 1])
            geom.pos = rng.uniform(-0.1, 0.1, 3)
            geom.contype, geom.conaffinity = rng.integers(4, size=2)
            geom.priority = rng.integers(2)
            geom.condim = rng.choice([1, 3, 4, 6])
            geom.margin = rng.uniform(0, 0.01)
    for first, second in rng.choice([body.name for body in bodies], (4, 2), replace=False):
        spec.add_exclude(bodyname1=first, bodyname2=second)
    for first, second in rng.choice([geom.name for geom in spec.geoms[3:]], (2, 2), replace=False):
        spec.add_pair(geomname1=first, geomname2=second, condim=4, margin=0.03)
    return spec.compile()


def assert_same_as_mjx(m):
    pairs = GeomPairs.of(m)
    rows = np.column_stack([pairs.geoms, pairs.explicit])
    np.testing.assert_array_equal(
        rows, np.array(list(collision_driver.geom_pairs(m)), int).reshape(-1, 3), strict=True
    )


@pytest.mark.parametrize("seed", range(20))
def test_the_pairs_are_those_of_mjx(seed):
    assert_same_as_mjx(random_tree(seed))


@pytest.mark.thorough
@pytest.mark.parametrize("robot", ROBOTS)
def test_the_pairs_of_real_robots_are_those_of_mjx(robots_folder, robot):
    assert_same_as_mjx(mujoco.MjModel.from_xml_path(str(robots_folder / robot)))


def test_an_mjx_model_and_an_empty_model():
    mj_model = mujoco.MjModel.from_xml_string("""<mujoco><worldbody>
      <geom name="floor" type="plane" size="1 1 1"/>
      <body name="a"><joint/><geom name="ball" size="1"/></body>
      <body name="b"><joint/><geom size="1"/></body></worldbody>
      <contact><pair geom1="ball" geom2="floor"/><exclude body1="b" body2="a"/></contact>
    </mujoco>""")
    pairs = GeomPairs.of(mjx.put_model(mj_model))
    assert (pairs.geoms.tolist(), pairs.explicit.tolist()) == ([[0, 1], [0, 2]], [0, -1])
    assert_same_as_mjx(mujoco.MjSpec().compile())


@pytest.mark.parametrize("seed", range(3))
def test_contact_parameters_are_those_of_c(seed):
    m = random_tree(seed)
    pairs = GeomPairs.of(m)
    rows = dict(zip(map(frozenset, pairs.geoms.tolist()), itertools.count()))
    contacts = forward(m).contact
    touching = pairs.select(np.array([rows[frozenset(geoms)] for geoms in contacts.geom.tolist()]))
    np.testing.assert_array_equal(touching.condim(m), contacts.dim)
    np.testing.assert_allclose(
        touching.summed(m.pair_margin, m.geom_margin), contacts.includemargin
    )


def pairs_that_c_tries(m):
    """With spheres whose margin spans the scene, every pair that C tries gives a contact."""
    m = copy.copy(m)
    m.geom_margin[:] = m.pair_margin[:] = 5
    m.geom_type[:] = np.minimum(m.geom_type, int(mujoco.mjtGeom.mjGEOM_SPHERE))
    mujoco.mj_setConst(m, mujoco.MjData(m))
    d = mujoco.MjData(m)
    mujoco.mj_kinematics(m, d)
    mujoco.mj_collision(m, d)
    return sorted({tuple(sorted(geoms)) for geoms in d.contact.geom.tolist()})


def assert_same_as_c(m):
    assert sorted(map(tuple, np.sort(mxu.get_geom_pairs(m)).tolist())) == pairs_that_c_tries(m)


@pytest.mark.parametrize("seed", range(20))
def test_the_pairs_are_those_that_c_tries(seed):
    assert_same_as_c(random_tree(seed))


@pytest.mark.thorough
@pytest.mark.parametrize("robot", ROBOTS[:7])
def test_the_pairs_of_real_robots_are_those_that_c_tries(robots_folder, robot):
    assert_same_as_c(mujoco.MjModel.from_xml_path(str(robots_folder / robot)))


ARM = spec_of(
    """<geom name="floor" type="plane" size="1 1 1"/><geom name="post" size="1"/>
    <body name="arm"><joint/><geom name="upper" size="1"/>
    <body><joint/><geom name="lower" size="1"/>
    <body name="hand"><joint/><geom name="palm" size="1"/></body></body></body>"""
).compile()


@pytest.mark.parametrize(
    ("sets", "expected"),
    [
        (("palm",), "palm-floor palm-post palm-upper"),
        (("hand", "body", "p*", "geom"), "palm-post"),
        (("post", None, "arm", "subtree"), "post-upper post-lower post-palm"),
        (("arm", "subtree", "arm"), "upper-palm"),
        (("world", "body", "hand"), "floor-palm post-palm"),
    ],
)
def test_sets_narrow_the_pairs_and_order_them(sets, expected):
    found = [f"{ARM.geom(a).name}-{ARM.geom(b).name}" for a, b in mxu.get_geom_pairs(ARM, *sets)]
    assert sorted(found) == sorted(expected.split())


def test_finding_no_pair_warns_and_a_stray_argument_raises():
    with pytest.warns(mxu.MjxutilsWarning, match="tries no such pair"):
        assert mxu.get_geom_pairs(ARM, "palm", "geom", "lower").shape == (0, 2)
    disabled = copy.copy(ARM)
    disabled.opt.disableflags = mujoco.mjtDisableBit.mjDSBL_CONTACT
    with pytest.warns(mxu.MjxutilsWarning, match="flags disable contacts"):
        assert mxu.get_geom_pairs(disabled).shape == (0, 2)
    with pytest.raises(ValueError, match="name the first set"):
        mxu.get_geom_pairs(ARM, other_name="post")
