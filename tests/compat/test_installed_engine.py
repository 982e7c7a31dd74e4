"""Steps and edits agree with the installed C engine, on models where its versions differ."""

import copy

import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils._src.compat import versions
from mjxutils._src.editing.edit_rules import DERIVED
from tests.editing.editable_model import random_edits, rig
from tests.mjcf.files import forward, spec_of
from tests.oracles import assert_close
from tests.step.harness import by_reverse_mode, data_at, jacobian_in_c, put_state

# In CI, `make test-install` runs these on the oldest version.
pytestmark = [pytest.mark.exhaustive, pytest.mark.usefixtures("quiet_engine")]

GHOST = 'contype="0" conaffinity="0"'
POST = '<site name="post" pos="0 1 1"/>'
FREE = f"""<body pos="0 0 1"><freejoint/><geom type="box" size=".1 .2 .3" {GHOST}/>
  <site name="hook" pos=".1 0 0"/></body>"""
ARMS = f"""<body euler="40 10 5"><joint name="a" axis="0 1 0" stiffness="3" damping="2"/>
  <geom size=".1" pos=".3 0 0" {GHOST}/><site name="tip" pos=".1 0 .1" euler="20 30 50"/></body>
<body><joint name="b" range="10 20"/><geom size=".1" pos=".3 0 0" {GHOST}/></body>"""
RESTING = """<geom type="plane" size="1 1 1"/>
<body pos="0 0 .103"><freejoint/><geom size=".1" margin=".02" gap=".01"/></body>"""
SERVO = f'<body><joint name="j" type="ball"/><geom size=".1" pos=".1 0 0" {GHOST}/></body>'

# Each has the bodies, the options, and the other sections.
STEPS = {
    "RK4, a tendon's armature on a free body, a cable": (
        POST + FREE,
        '<option integrator="RK4"/>',
        """<tendon><spatial armature="1" stiffness="9" damping="3" springlength="0 .2">
          <site site="post"/><site site="hook"/></spatial></tendon>""",
    ),
    "implicitfast across branches, springs disabled": (
        ARMS,
        '<option integrator="implicitfast"><flag spring="disable"/></option>',
        """<tendon><fixed damping="9"><joint joint="a" coef="1"/><joint joint="b" coef="2"/>
        </fixed></tendon>""",
    ),
    "a sparse mass matrix, a contact with a gap, dampers disabled": (
        ARMS + RESTING,
        '<option jacobian="sparse" tolerance="1e-14"><flag damper="disable"/></option>',
        "",
    ),
}


def moving(mj_model, ctrl):
    return data_at(mj_model, qvel=np.cos(np.arange(mj_model.nv) + 1), ctrl=ctrl)


def assert_steps_as_c(mj_model):
    mj_data = moving(mj_model, ctrl=4)
    m = mjx.put_model(mj_model)
    ours = jax.jit(lambda d: mxu.get_state(m, mxu.step(m, d)))(put_state(mj_model, mj_data))
    mujoco.mj_step(mj_model, mj_data)
    assert_close(ours, mxu.reference.get_state(mj_model, mj_data), 1e-11)


@pytest.mark.parametrize("case", STEPS)
def test_one_step(case):
    bodies, options, rest = STEPS[case]
    assert_steps_as_c(spec_of(bodies, options + rest).compile())


def test_a_servo_on_a_ball_joint_follows_c_or_names_the_version():
    servo = '<actuator><position joint="j" gear="1 0 0" kp="9"/></actuator>'
    mj_model = spec_of(SERVO, servo).compile()
    if (3, 11) <= versions.MUJOCO < (3, 14):
        with pytest.raises(NotImplementedError, match=r"needs MuJoCo 3\.14"):
            assert_steps_as_c(mj_model)
    else:
        assert_steps_as_c(mj_model)


def test_derivatives_of_a_batch_with_a_limit_and_a_servo_between_sites():
    servo = '<actuator><position site="tip" refsite="post" gear="1 0 0 1 1 1" kp="9"/></actuator>'
    mj_model = spec_of(POST + ARMS, f'<option tolerance="1e-14"/>{servo}').compile()
    m = mjx.put_model(mj_model)
    states = [moving(mj_model, ctrl) for ctrl in (0.3, -1)]
    batch = jax.tree.map(lambda *x: np.stack(x), *(put_state(mj_model, x) for x in states))
    ours = jax.jit(jax.vmap(lambda d: by_reverse_mode(m, d)))(batch)
    assert_close(ours, np.array([jacobian_in_c(mj_model, x) for x in states]), 1e-7)


def test_edits_of_every_field_go_back_into_the_mj_model():
    mj_model = rig(linked=True)
    m = mjx.put_model(mj_model)
    edited = mxu.edit_model(m, **random_edits(m, 0))
    mxu.get_model_into(mj_model, edited)
    assert np.abs(mj_model.geom_rbound - m.geom_rbound).max() > 1e-4
    for field in DERIVED:
        assert_close(getattr(edited, field).ravel(), getattr(mj_model, field).ravel())


def test_c_sees_a_geom_that_has_left_its_bodys_frame():
    mj_model = spec_of(SERVO.replace('pos=".1 0 0"', "")).compile()
    edited = mxu.reference.edit_model(mj_model, geom_pos=[[0, 0, 1]])
    assert_close(forward(edited).geom_xpos, np.array([[0, 0, 1]]))


def test_unlocking_gravcomp_changes_nothing_else():
    mj_model = spec_of(FREE).compile()
    mj_model.body_mass *= 2  # which leaves the derived fields stale
    before = copy.copy(mj_model)
    unlocked = mxu.make_editable(mj_model, ["body_gravcomp"])
    for field in ("body_gravcomp", *DERIVED):
        assert_close(getattr(unlocked, field), getattr(before, field))
    edited = mxu.edit_model(mjx.put_model(unlocked), body_gravcomp=[0, 1])
    mxu.get_model_into(unlocked, edited)
    assert_close(forward(unlocked).qacc, np.zeros(6))
