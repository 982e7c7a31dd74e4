import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils._src.kinematics.schedule import make_schedule
from mjxutils._src.model.names import resolve
from tests import models

BY_BODY = ["get_body_children", "get_body_geom_ids", "get_subtree_body_ids", "get_subtree_geom_ids"]


@pytest.fixture(params=["m", "mj_model"])
def m(request, zoo):
    return getattr(zoo, request.param)


def test_tree(m):
    assert mxu.get_body_children(m, "world") == [1, 6]
    assert mxu.get_body_children(m, "marker") == []
    assert mxu.get_body_geom_ids(m, "hand") == [2]
    assert mxu.get_body_geom_ids(m, "marker") == []
    assert mxu.get_subtree_body_ids(m, "arm") == [2, 3, 4]
    assert mxu.get_subtree_geom_ids(m, "arm") == [1, 2]


def test_joint_indices(m):
    qpos, dof = mxu.get_joint_indices(m, ["wag", "wrist"])
    assert (qpos.tolist(), dof.tolist()) == ([13, 8, 9, 10, 11], [11, 7, 8, 9])
    qpos, dof = mxu.get_freejoint_dims(m)
    assert (qpos.tolist(), dof.tolist()) == (list(range(7)), list(range(6)))
    assert np.zeros(m.nq)[mxu.get_joint_indices(m, []).qpos].shape == (0,)


@pytest.mark.parametrize("seed", range(10))
def test_agrees_with_the_reference(seed):
    m = models.random_tree(seed, 20, joints=seed > 0)
    for name in BY_BODY:
        for body in range(m.nbody):
            assert getattr(mxu, name)(m, body) == getattr(mxu.reference, name)(m, body)
    joints = np.random.default_rng(seed).permutation(m.njnt)
    np.testing.assert_equal(
        mxu.get_joint_indices(m, joints), mxu.reference.get_joint_indices(m, joints)
    )
    np.testing.assert_equal(mxu.get_freejoint_dims(m), mxu.reference.get_freejoint_dims(m))


@pytest.mark.parametrize("library", [mxu, mxu.reference])
@pytest.mark.parametrize("spelling", [int, np.int32, mujoco.mjtJoint, mjx.JointType])
def test_widths(library, spelling):
    types = [spelling(i) for i in range(4)]
    assert [library.qpos_width(t) for t in types] == [7, 4, 1, 1]
    assert [library.dof_width(t) for t in types] == [6, 3, 1, 1]


@pytest.mark.parametrize("joint_type", [4, -1, "hinge"])
def test_unknown_joint_type(joint_type):
    with pytest.raises(ValueError, match="mjtJoint"):
        mxu.dof_width(joint_type)


def test_names_and_ids_mix(m):
    assert resolve(m, "body", ("hand", 1, np.int32(2), jnp.array(5))).tolist() == [3, 1, 2, 5]
    assert resolve(m, "body", np.array(["arm", "base"])).tolist() == [2, 1]
    assert resolve(m, "body", range(2)).tolist() == [0, 1]


def test_names_beyond_ascii():
    m = models.from_xml(
        '<mujoco><worldbody><body name="épaule"/><body name="手"/></worldbody></mujoco>'
    )
    assert resolve(mjx.put_model(m), "body", ["手", "épaule"]).tolist() == [2, 1]


@pytest.mark.parametrize(
    ("kind", "element", "error", "message"),
    [
        ("body", "hnad", ValueError, "no body is named 'hnad': the nearest are 'hand'"),
        ("site", "hand", ValueError, "has a body of that name"),
        ("geom", "", ValueError, "no geom is named ''"),
        ("body", -1, ValueError, "id -1 is out of range"),
        ("body", [0, 8], ValueError, "id 8 is out of range: the model has 8"),
        ("body", 1.0, TypeError, "name or integer id"),
        ("body", np.ones(8, bool), TypeError, "name or integer id"),
        ("body", [[1]], TypeError, "name or integer id"),
        ("body", None, TypeError, "name or integer id"),
    ],
)
def test_bad_elements(m, kind, element, error, message):
    with pytest.raises(error, match=message):
        resolve(m, kind, element)


def test_structure_needs_one_known_body(m):
    with pytest.raises(TypeError, match="known while tracing"):
        jax.jit(lambda body: mxu.get_body_children(m, body))(1)
    with pytest.raises(TypeError, match="one body"):
        mxu.get_body_children(m, [1, 2])


def test_slots_stay_few_whatever_the_order_of_bodies():
    # A spine whose every vertebra declares the next one before its own leg.
    centipede = models.tree_of([*range(40), *range(1, 41)])
    assert make_schedule(centipede, np.arange(centipede.nbody)).source.max() <= 1
    binary = models.tree_of([(i + 1) // 2 for i in range(127)])
    assert make_schedule(binary, np.arange(binary.nbody)).source.max() < np.log2(binary.nbody)
