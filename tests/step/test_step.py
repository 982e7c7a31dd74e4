"""The values of a step beside MJX's, its residual and its constraint rows."""

import chex
import jax
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from tests.audit.audit_cases import world
from tests.editing.editable_model import rig_xml
from tests.models import MOCAP_CHILD, from_xml
from tests.oracles import assert_close
from tests.step import derivative_cases as cases
from tests.step.harness import data_at, put_state
from tests.tiers import in_tiers

MODELS = {
    "rig": rig_xml(linked=True),
    "RK4": cases.cart('integrator="RK4" jacobian="sparse"'),
    "rangefinder": cases.ZERO_ROTATION,
}


@pytest.mark.parametrize("xml", in_tiers(MODELS))
def test_every_field_is_mjxs(xml):
    mj_model = from_xml(xml)
    m = mjx.put_model(mj_model)
    d = put_state(mj_model, data_at(mj_model, qvel=-np.cos(np.arange(m.nv)), ctrl=1.5, act=0.2))
    d = d.replace(qpos=1.001 * d.qpos, xfrc_applied=d.xfrc_applied + np.arange(6) / 10)
    ours = jax.jit(lambda d: mxu.step(m, d))(d)
    theirs = jax.jit(lambda d: mjx.step(m, d))(d)
    chex.assert_trees_all_equal_dtypes(ours, theirs)
    assert_close(ours, theirs)


def test_children_of_mocap_bodies_follow_c():
    mj_model = from_xml(MOCAP_CHILD)
    d = mjx.make_data(mj_model).replace(mocap_pos=np.full((1, 3), 5.0))
    assert_close(jax.jit(mxu.forward)(mjx.put_model(mj_model), d).xpos[2], [5, 5, 6])


def test_the_residual_falls_with_iterations():
    """Each call makes one iteration, from where the last one ended."""
    mj_model = from_xml(cases.cart('iterations="1"'))
    m = mjx.put_model(mj_model)
    d = put_state(mj_model, data_at(mj_model, qvel=-np.cos(np.arange(9))))

    @jax.jit
    def iterate(start):
        solved = mxu.forward(m, d.replace(qacc_warmstart=start))
        return solved, mxu.solver_residual(m, solved)

    qacc = d.qacc_warmstart
    residuals = []
    for _ in range(20):
        solved, residual = iterate(qacc)
        in_c = mxu.reference.solver_residual(mj_model, mjx.get_data(mj_model, solved))
        assert_close(residual, in_c)
        qacc = solved.qacc
        residuals.append(residual)
    assert residuals[0] > 1e-3
    assert residuals[-1] < 1e-12


def test_the_active_rows_are_cs():
    # The slider's contact cannot move sideways, so two of its rows are zero.
    slider = '<body pos="1 0 .09"><joint type="slide"/><geom size=".1" condim="6"/></body>'
    mj_model = from_xml(
        cases.cart('cone="elliptic"').replace("</worldbody>", f"{slider}</worldbody>")
    )
    m = mjx.put_model(mj_model)
    mj_data = mxu.reference.forward(mj_model, data_at(mj_model))
    d = jax.jit(lambda d: mxu.forward(m, d))(mjx.make_data(mj_model))
    jacobian, active = mxu.get_constraint_jacobian(m, d)
    assert not active.all()
    assert_close(
        jacobian[active], mxu.reference.get_constraint_jacobian(mj_model, mj_data).jacobian
    )

    by_joint = np.cos(np.arange(m.nv))
    by_row = np.sin(np.arange(len(active)))
    expected = mxu.reference.mul_jac_vec(mj_model, mj_data, by_joint)
    assert_close(mxu.mul_jac_vec(m, d, by_joint)[active], expected)
    expected = mxu.reference.mul_jac_t_vec(mj_model, mj_data, by_row[active])
    assert_close(mxu.mul_jac_t_vec(m, d, by_row), expected)


def test_a_planar_connect_keeps_its_row_of_zeros_as_in_c():
    arm = """<body><joint axis="0 1 0"/><geom size=".1" pos=".3 0 0"/>
      <body name="b" pos=".6 0 0"><joint axis="0 1 0"/><geom size=".1" pos="0 0 .3"/></body>
    </body>"""
    equalities = '<connect body1="b" anchor="0 0 .5"/><weld body1="b" active="false"/>'
    mj_model = from_xml(world(arm, f"<equality>{equalities}</equality>"))
    m = mjx.put_model(mj_model)
    d = jax.jit(lambda d: mxu.forward(m, d))(mjx.make_data(mj_model))
    jacobian, active = mxu.get_constraint_jacobian(m, d)
    assert active.tolist() == 3 * [True] + 6 * [False]
    mj_data = mxu.reference.forward(mj_model, data_at(mj_model))
    assert_close(jacobian[:3], mxu.reference.get_constraint_jacobian(mj_model, mj_data).jacobian)
