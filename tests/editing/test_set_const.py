"""`set_const` beside `mj_setConst`."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils._src.editing.edit_rules import DERIVED, EDITABLE
from mjxutils._src.editing.field_access import read_field
from tests.editing.editable_model import random_edits, rig
from tests.models import from_xml
from tests.oracles import assert_close, differences, flat
from tests.tiers import in_tiers

TWO_MASSES = """
<mujoco><worldbody>
  <body name="b" pos="0 0 .1"><freejoint/><geom size=".1" mass="1"/>
    <body pos="0 0 .3"><geom size=".05" mass="1"/></body>
  </body>
</worldbody><sensor><subtreelinvel body="b"/></sensor></mujoco>"""

SPOOL = """
<mujoco><worldbody>
  <site name="guide" pos="1 0 0"/>
  <body name="drum"><joint axis="0 0 1"/><geom name="drum" type="cylinder" size=".1 .1"/>
    <site name="anchor" pos="0 .1 0"/>
  </body>
</worldbody><tendon><spatial>
  <site site="anchor"/><geom geom="drum" turns="{turns}"/><site site="guide"/>
</spatial></tendon></mujoco>"""


step = jax.jit(mjx.step)


def step_both(mj_model, m):
    """The velocities after a step from a moving state, by MJX and by C, and C's contacts."""
    mj_data = mujoco.MjData(mj_model)
    mj_data.qvel = -0.2 * np.cos(np.arange(m.nv))
    mj_data.ctrl = 0.5
    mj_data.act = 0.3
    d = step(m, mjx.put_data(mj_model, mj_data))
    mujoco.mj_step(mj_model, mj_data)
    return (
        (d.qvel, d.sensordata, d.cam_xpos),
        (mj_data.qvel, mj_data.sensordata, mj_data.cam_xpos),
        mj_data.ncon,
    )


def derived(m):
    return {field: getattr(m, field).ravel() for field in DERIVED}


@pytest.fixture(scope="module")
def linked():
    mj_model = rig(linked=True)
    return mj_model, mjx.put_model(mj_model)


@pytest.mark.parametrize("seed", range(3))
def test_random_edits_of_every_field(linked, seed):
    mj_model, m = linked
    edits = random_edits(m, seed)
    edited = mxu.edit_model(m, **edits)
    expected = mxu.reference.edit_model(mj_model, **edits)
    assert_close(derived(edited), derived(expected))
    assert_close(derived(mxu.set_const(edited)), derived(expected))


def test_a_model_with_tendons_and_welds_traces_under_strict_promotion(linked):
    _, m = linked
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        result = jax.eval_shape(mxu.set_const, m)
    assert result.tendon_length0.shape == m.tendon_length0.shape


def test_the_table_lists_every_field_derived_from_each_edit(linked):
    mj_model, m = linked
    for field, values in random_edits(m, 0).items():
        edited = mxu.reference.edit_model(mj_model, **{field: values})
        before = derived(mj_model)
        after = derived(edited)
        moved = {name for name in DERIVED if np.abs(after[name] - before[name]).max() > 1e-12}
        assert moved - {field} <= set(EDITABLE[field]), field


@pytest.mark.exhaustive
def test_a_step_in_contact_agrees_as_well_as_before():
    mj_model = rig(linked=False)
    m = mjx.put_model(mj_model)
    assert_close(*step_both(mj_model, m)[:2])

    edits = random_edits(m, 0)
    expected = mxu.reference.edit_model(mj_model, **edits)
    edited = mxu.edit_model(m, **edits)
    ours, in_c, contacts = step_both(expected, edited)
    assert contacts >= 2
    assert_close(ours, in_c)

    stale, *_ = step_both(expected, edited.replace(**{f: getattr(m, f) for f in DERIVED}))
    assert np.abs(stale[0] - in_c[0]).max() > 1e-5


@pytest.mark.thorough
def test_derivatives_under_vmap(linked):
    mj_model, m = linked
    fields = [field for field, updates in EDITABLE.items() if updates]
    fields = [field for field in fields if field not in ("tendon_armature", "wrap_prm")]
    edits = random_edits(m, 1)

    def between(t):
        starts = {field: np.asarray(read_field(m, field)) for field in fields}
        whole = {field: x + t[0] * (edits[field] - x) for field, x in starts.items()}
        belt = {"belt": 0.05 + 0.01 * t[0]}  # the other tendons' rows are locked
        return whole | {"tendon_armature": belt, "wrap_prm": belt}

    def in_c(t):
        return flat(derived(mxu.reference.edit_model(mj_model, **between(t))))

    def ours(t):
        return weights @ flat(derived(mxu.edit_model(m, **between(t))), jnp)

    points = np.array([[0.0], [0.7]])
    weights = 1 / np.maximum(np.abs(in_c(points[0])), 1)
    expected = [weights @ differences(in_c, t, 0.03) for t in points]
    assert_close(jax.jit(jax.vmap(jax.grad(ours)))(points), np.array(expected), 1e-8)


def test_heavier_bodies_keep_their_velocity():
    mj_model = from_xml(TWO_MASSES)
    m = mjx.put_model(mj_model)
    d = mjx.make_data(mj_model)
    heavier = m.replace(body_mass=1.2 * m.body_mass, body_inertia=1.2 * m.body_inertia)
    speed = jax.jit(lambda m: mjx.forward(m, d.replace(qvel=np.eye(6)[0])).sensordata[0])
    assert_close([speed(heavier), speed(mxu.set_const(heavier))], [np.array(1.2), np.array(1.0)])


@pytest.mark.parametrize("turns", in_tiers([2.3, -1.2]))
def test_a_spool_is_rewound(turns):
    mj_model = from_xml(SPOOL.format(turns=turns))
    edits = {"site_pos": {"guide": [0.6, 0.7, 0.05]}, "qpos0": [0.2]}
    expected = mxu.reference.edit_model(mj_model, **edits)
    assert abs(expected.wrap_prm[1] - mj_model.wrap_prm[1]) > 0.1
    assert_close(derived(mxu.edit_model(mjx.put_model(mj_model), **edits)), derived(expected))


@pytest.mark.thorough
def test_gravcomp_from_zero_is_switched_on():
    mj_model = from_xml(TWO_MASSES)
    m = mxu.set_const(mjx.put_model(mj_model).replace(body_gravcomp=jnp.array([0.0, 1, 1])))
    assert_close(jax.jit(mjx.forward)(m, mjx.make_data(mj_model)).qacc, np.zeros(6))
