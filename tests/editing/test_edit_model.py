"""`edit_model`'s arguments and errors, and the way there and back."""

import chex
import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils._src.editing.edit_rules import DERIVED, EDITABLE
from mjxutils._src.editing.field_access import read_field
from tests.audit.audit_cases import MESH, resting, tendon, world
from tests.editing.editable_model import random_edits, rig
from tests.models import from_xml
from tests.oracles import assert_close
from tests.tiers import in_tiers

HINGE = """<body name="link"><joint name="j" axis="0 1 0"/>
  <geom size=".05" pos=".2 0 0" mass="1"/></body>"""
PLAIN_HINGE = world(HINGE, option='gravity="0 0 0"')
BALL = world('<body name="ball"><freejoint/><geom size=".1"/></body>')

forward = jax.jit(mjx.forward)


@pytest.fixture(scope="module")
def m():
    return mjx.put_model(rig(linked=True))


def accelerations(mj_model, m):
    """By MJX on `m` and by C on `mj_model`, at unit velocity."""
    mj_data = mujoco.MjData(mj_model)
    mj_data.qvel = 1
    mujoco.mj_forward(mj_model, mj_data)
    return forward(m, mjx.make_data(m).replace(qvel=mj_data.qvel)).qacc, mj_data.qacc


def test_by_name(m):
    edited = mxu.edit_model(
        m,
        dof_damping={"wrist": [1, 2, 3], "flex": 4},
        geom_friction={"wheel": [0.5, 0.1], 0: 0.7},
        jnt_range={"shoulder": [0, 1]},
        gravity=[0, 0, -1],
    )
    assert edited.dof_damping[6:12].tolist() == [0.3, 4, 0, 1, 2, 3]
    assert edited.geom_friction[:3].tolist() == [
        [0.7, 0.005, 1e-4],
        [1, 0.005, 1e-4],
        [0.5, 0.1, 1e-4],
    ]
    assert (edited.jnt_range[1].tolist(), edited.opt.gravity.tolist()) == ([0, 1], [0, 0, -1])
    chex.assert_trees_all_equal_structs(edited, m)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"body_mas": 1}, "no field 'body_mas': the nearest are body_mass"),
        ({"jnt_type": 0}, "change it in an MjSpec"),
        ({"body_invweight0": 0}, "derived from other fields"),
        ({"geom_gap": 0}, "never reads it"),
        ({"body_mass": {"crat": 1}}, "no body is named 'crat': the nearest are 'cart'"),
        ({"body_mass": {"cart": -1}}, "body_mass of body 'cart' cannot be -1"),
        ({"body_mass": {"cart": np.nan}}, "must be a number"),
        ({"body_mass": {"cart": 1, 1: 2}}, "more than once"),
        ({"body_mass": np.ones(3)}, r"\(3,\).*\(7,\)"),
        ({"body_inertia": {"cart": [1, 1, 3]}}, "sum of the other two"),
        ({"body_pos": {"cart": [0, 0, 1]}}, "qpos0"),
        ({"jnt_range": {"flex": [0, 1]}}, "no such limit"),
        ({"jnt_range": {"shoulder": [1, 0]}}, "lower end comes first"),
        ({"jnt_axis": {"flex": [0, 0, 0]}}, "no direction"),
        ({"dof_frictionloss": {"flex": 1}}, "joint 'flex'.*make_editable"),
        ({"dof_frictionloss": {"root": 1}}, "free joint was compiled with none"),
        ({"body_inertia": {"bob": [0, 0, 0]}}, "needs inertia"),
        ({"geom_solref": {"floor": -1000}}, "positive, or neither"),
        ({"body_pos": {"world": [0, 0, 1]}}, "the world is fixed"),
        ({"geom_size": {"wheel": 0}}, "no size"),
        ({"actuator_biasprm": {"jet": 1}}, "actuator_biastype is none"),
        ({"timestep": 0}, "must be positive"),
    ],
)
def test_bad_input_raises(m, changes, message):
    with pytest.raises(ValueError, match=message):
        mxu.edit_model(m, **changes)


def test_a_traced_value_is_still_rejected_where_it_would_be_ignored(m):
    with pytest.raises(ValueError, match="make_editable"):
        jax.jit(lambda x: mxu.edit_model(m, dof_frictionloss={"flex": x}))(1.0)


def test_a_known_value_is_checked_beside_traced_ones(m):
    with pytest.raises(ValueError, match="body 'cart' cannot be -1"):
        jax.jit(lambda x: mxu.edit_model(m, body_mass={"bob": x, "cart": -1}))(1.0)


def test_a_batch_of_models_is_rejected(m):
    with pytest.raises(ValueError, match="vmap"):
        mxu.edit_model(m.replace(geom_friction=m.geom_friction[None]), geom_friction={0: 0.3})


def test_a_margin_against_a_mesh_is_rejected():
    with pytest.raises(ValueError, match="no margins in contacts with meshes"):
        mxu.edit_model(mjx.put_model(from_xml(resting(floor=MESH))), geom_margin={"top": 0.1})


def test_friction_loss_to_zero_frees_the_joint_and_keeps_its_derivative():
    mj_model = from_xml(PLAIN_HINGE.replace('name="j"', 'name="j" frictionloss=".3"'))
    m = mjx.put_model(mj_model)
    d = mjx.make_data(mj_model).replace(qvel=np.ones(1))

    def qacc(loss):
        return mxu.forward(mxu.edit_model(m, dof_frictionloss={"j": loss}), d).qacc[0]

    assert_close(jax.jit(jax.value_and_grad(qacc))(0.0), (0, -1 / 0.041))
    assert mxu.set_const(m.replace(dof_frictionloss=0 * m.dof_frictionloss)).dof_frictionloss > 0
    with pytest.raises(ValueError, match="make_editable"):
        mxu.set_const(mjx.put_model(from_xml(PLAIN_HINGE)).replace(dof_frictionloss=np.ones(1)))


def test_make_editable_keeps_a_solve_of_one_iteration(robots_folder):
    spec = mujoco.MjSpec.from_file(str(robots_folder / "go1/go1.xml"))

    def state(mj_model):
        mj_data = mujoco.MjData(mj_model)
        mujoco.mj_resetDataKeyframe(mj_model, mj_data, 0)
        mujoco.mj_step(mj_model, mj_data, 10)
        return mj_data.qvel

    assert_close(state(mxu.make_editable(spec)), state(spec.compile()))


def test_friction_loss_from_zero():
    mj_model = mxu.make_editable(from_xml(PLAIN_HINGE))
    edited = mxu.edit_model(mjx.put_model(mj_model), dof_frictionloss={"j": 0.3})
    assert accelerations(mj_model, edited)[0][0] == pytest.approx(-7.317, abs=5e-4)


# A model, a field that it locks, a change of that field, and the same change made in the XML.
LOCKED = {
    "tendon friction": (tendon(""), "tendon_frictionloss", {"cord": 2}, tendon('frictionloss="2"')),
    "gravcomp": (
        BALL,
        "body_gravcomp",
        {"ball": 0.5},
        BALL.replace('"ball"', '"ball" gravcomp=".5"'),
    ),
    "simple body": (
        BALL,
        "body_ipos",
        {"ball": [0.1, 0, 0]},
        BALL.replace('".1"', '".1" pos=".1 0 0"'),
    ),
    "fluid": (BALL, "viscosity", 2.0, BALL.replace("<option", '<option viscosity="2"')),
}


@pytest.mark.parametrize("case", in_tiers(LOCKED, thorough=1))
def test_make_editable_unlocks_and_keeps_the_physics(case):
    xml, field, change, same_in_xml = case

    original = from_xml(xml)
    with pytest.raises(ValueError, match="make_editable"):
        mxu.edit_model(mjx.put_model(original), **{field: change})
    m = mjx.put_model(mxu.make_editable(mujoco.MjSpec.from_string(xml), [field]))
    assert_close(*accelerations(original, m))
    edited = jax.jit(lambda change: mxu.edit_model(m, **{field: change}))(change)
    assert_close(*accelerations(from_xml(same_in_xml), edited))


@pytest.mark.thorough
def test_make_editable_keeps_contacts_as_they_were():
    xml = resting(height=0.09)
    m = mjx.put_model(mxu.make_editable(mujoco.MjSpec.from_string(xml)))
    assert_close(*accelerations(from_xml(xml), m))


def test_edits_go_back_into_the_mj_model(m):
    mj_model = rig(linked=True)
    edits = random_edits(m, 0)
    expected = mxu.reference.edit_model(mj_model, **edits)
    mxu.get_model_into(mj_model, mxu.edit_model(m, **edits))
    for field in (*EDITABLE, *DERIVED):
        assert_close(read_field(mj_model, field), read_field(expected, field))


def test_a_fitted_model_is_saved_without_rounding_or_placeholders():
    spec = mujoco.MjSpec.from_string(PLAIN_HINGE)
    mj_model = spec.compile()
    original = spec.compile()
    with jax.enable_x64(False):
        fitted = mxu.edit_model(mjx.put_model(mxu.make_editable(spec)), body_mass={"link": 2.5})
        mxu.get_model_into(mj_model, fitted)
    assert mj_model.dof_frictionloss.tolist() == [0]
    assert mj_model.body_ipos.tolist() == original.body_ipos.tolist()
    spec.copy_back(mj_model)
    assert from_xml(spec.to_xml()).body_mass.tolist() == [0, 2.5]


def test_a_failed_copy_leaves_the_model_as_it_was():
    spec = mujoco.MjSpec.from_string(BALL)
    mj_model = spec.compile()
    m = mjx.put_model(mxu.make_editable(spec))
    with pytest.raises(ValueError, match="`simple` set to False"):
        mxu.get_model_into(mj_model, mxu.edit_model(m, body_ipos={"ball": [0.1, 0, 0]}))
    assert not mj_model.body_ipos.any()
    with pytest.raises(ValueError, match="not the model that m was made from"):
        mxu.get_model_into(from_xml(PLAIN_HINGE), m)


def test_every_array_that_mjx_can_batch_has_a_rule_that_says_so(m):
    leaves = [
        jax.tree_util.keystr(path)[1:]
        for path, x in jax.tree.leaves_with_path(m)
        if x.dtype == float
    ]
    fields = [
        name for name in leaves if "_impl" not in name and not name.startswith(("stat.", "_"))
    ]
    assert [field for field in fields if mxu.get_edit_rule(field).kind == "recompile"] == []


def test_make_differentiable_starts_the_impedance_from_zero():
    mj_model = from_xml(resting(height=0.0999))
    mxu.get_model_into(mj_model, mxu.make_differentiable(mjx.put_model(mj_model)))
    mj_data = mujoco.MjData(mj_model)
    mujoco.mj_forward(mj_model, mj_data)
    assert mj_data.efc_KBIP[0, 2] == pytest.approx(0.019098, abs=1e-6)


def test_an_option_is_given_once():
    m = mjx.put_model(mujoco.MjModel.from_xml_string(PLAIN_HINGE))
    with pytest.raises(ValueError, match="with and without `opt"):
        mxu.edit_model(m, gravity=[0, 0, 1], **{"opt.gravity": [0, 0, 2]})
