"""Properties of `randomize_model`."""

import jax
import numpy as np
import pytest
import scipy.stats
from mujoco import mjx

import mjxutils as mxu
from mjxutils import Resample, Scale, Shift
from mjxutils._src.editing.edit_rules import DERIVED
from mjxutils._src.editing.field_access import read_field
from tests.editing.editable_model import rig
from tests.models import tree_of
from tests.oracles import assert_close

KEY = jax.random.key(0)


@pytest.fixture(scope="module")
def m():
    return mjx.put_model(rig(linked=False))


def batched(in_axes):
    return {jax.tree_util.keystr(path)[1:] for path, _ in jax.tree.leaves_with_path(in_axes)}


@pytest.mark.thorough
def test_each_model_has_the_derived_fields_and_mass_matrix_of_c(m):
    def randomize(key):
        changes = {"body_mass": Scale(0.5, 2), "geom_size": Scale(1, 1.1, names="wheel")}
        return mxu.randomize_model(m, key, 3, inertia_follows_mass=True, **changes)

    models, in_axes = randomize(KEY)
    inertias = jax.jit(jax.vmap(mxu.compute_mass_matrix, (in_axes, None)))(models, m.qpos0)
    for i in range(3):
        one = models.replace(**{field: getattr(models, field)[i] for field in batched(in_axes)})
        edits = {f: getattr(one, f) for f in ("body_mass", "body_inertia", "geom_size")}
        expected = mxu.reference.edit_model(rig(linked=False), **edits)
        for field in DERIVED:
            assert_close(getattr(one, field).ravel(), getattr(expected, field).ravel())
        assert_close(
            one.body_inertia * m.body_mass[:, None], m.body_inertia * one.body_mass[:, None]
        )
        assert_close(inertias[i], mxu.reference.compute_mass_matrix(expected, m.qpos0))


def test_only_what_differs_is_batched(m):
    changes = {
        "geom_friction": Scale(0.5, 1),
        "gravity": Shift(-1, 1),
        "actuator_gear": Scale(1, 2),
    }
    _, in_axes = jax.eval_shape(lambda key: mxu.randomize_model(m, key, 2, **changes), KEY)
    assert batched(in_axes) == {"geom_friction", "opt.gravity", "actuator_gear", "actuator_acc0"}


def test_each_mass_gets_its_own_derived_fields():
    mj_model = tree_of([0, 1])
    m = mjx.put_model(mj_model)
    models, _ = jax.jit(lambda key: mxu.randomize_model(m, key, 2, body_mass=Scale(0.5, 2)))(KEY)
    for i, masses in enumerate(models.body_mass):
        expected = mxu.reference.edit_model(mj_model, body_mass=masses)
        assert_close(models.body_subtreemass[i], expected.body_subtreemass)
        assert_close(models.dof_invweight0[i], expected.dof_invweight0)


@pytest.mark.filterwarnings("ignore:geom_friction of geom .skid. changes no contact")
def test_distributions(m):
    models, _ = mxu.randomize_model(
        m,
        KEY,
        2000,
        dof_damping=[Resample(0.01, 10, names="fl*", log=True), Shift(1, 2, names="wrist")],
        geom_friction=Scale(0.5, 1.5, names=["wheel", "skid"], shared=True),
    )
    damping = np.asarray(models.dof_damping)
    friction = np.asarray(models.geom_friction)
    assert scipy.stats.kstest(damping[:, 7], scipy.stats.loguniform(0.01, 10).cdf).pvalue > 0.01
    assert scipy.stats.kstest(damping[:, 9], scipy.stats.uniform(1, 1).cdf).pvalue > 0.01
    assert abs(np.corrcoef(damping[:, 9], friction[:, 2, 0])[0, 1]) < 0.1
    assert np.flatnonzero(np.ptp(damping, axis=0)).tolist() == [7, 9, 10, 11]
    assert np.argwhere(np.ptp(friction, axis=0)).tolist() == [[2, 0], [3, 0]]
    assert (friction[:, 2] == friction[:, 3]).all()


def test_draws_depend_only_on_the_key_and_the_field(m):
    def damping(key, **others):
        return mxu.randomize_model(m, key, 4, dof_damping=Shift(0, 1), **others)[0].dof_damping

    assert_close(damping(KEY, geom_friction=Scale(1, 2)), damping(KEY), 0)
    assert_close(jax.jit(damping)(jax.random.split(jax.random.PRNGKey(0), 4)), damping(KEY))
    assert not np.allclose(damping(jax.random.key(1)), damping(KEY))


def test_scaling_passes_over_locked_zeros(m):
    models, _ = mxu.randomize_model(m, KEY, 4, dof_frictionloss=Scale(0.5, 2))
    assert np.flatnonzero(models.dof_frictionloss.any(axis=0)).tolist() == [6]


def test_inertias_stay_physical(m):
    @jax.jit
    def inertias():
        models, _ = mxu.randomize_model(m, KEY, 200, body_inertia=Scale([0.1] * 3, [9] * 3))
        return models.body_inertia

    moments = inertias()
    assert (2 * moments.max(axis=-1) <= moments.sum(axis=-1) + 1e-12).all()


@pytest.mark.parametrize(
    "changes",
    [{"actuator_gainprm": Scale(0.5, 2)}, {"actuator_biasprm": Scale(0.5, 2, columns=[1, 2])}],
)
def test_a_servos_gain_and_bias_move_together(m, changes):
    models, _ = mxu.randomize_model(m, KEY, 8, **changes)
    gain = models.actuator_gainprm[..., 0]
    bias = models.actuator_biasprm
    assert np.ptp(gain[:, 1]) > 1
    assert_close([bias[:, 1, 1], bias[:, 2, 2]], [-gain[:, 1], -gain[:, 2]], 0)
    assert not bias[:, 4].any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "nothing to randomize"),
        ({"dof_damping": Scale(0.5, 2, names=[])}, "names selects no row"),
        ({"body_mass": Scale(1, 2, names="leg*")}, "no body matches 'leg\\*'"),
        ({"body_mass": Scale(2, 1)}, "high - low"),
        ({"body_mass": Shift(-5, 5)}, "must not be negative"),
        ({"dof_damping": Scale(1, 2, names="flex")}, "Scale would do nothing"),
        ({"dof_damping": Resample(0, 1, log=True)}, "log=True"),
        ({"dof_frictionloss": Resample(0, 1)}, "make_editable"),
        ({"body_ipos": Shift([0, 0], [1, 1])}, "each of its 3 columns"),
        ({"geom_friction": Scale(1, 2, columns=3)}, "from 0 to 2"),
        ({"geom_friction": Scale(1, 2, columns=1.0)}, "distinct integers"),
        ({"geom_friction": Scale(1, 2, columns=[False, True])}, "distinct integers"),
    ],
)
def test_bad_input_raises(m, changes, message):
    with pytest.raises(ValueError, match=message):
        mxu.randomize_model(m, KEY, 2, **changes)


def test_sampled_fields_are_those_of_the_model_with_the_same_key(m):
    variations = {"body_mass": mxu.Scale(0.5, 2), "gravity": mxu.Scale(0.9, 1.1)}
    keys = jax.random.split(jax.random.key(0), 3)
    models, in_axes = mxu.randomize_model(m, keys, 3, **variations)
    fields = mxu.sample_model_fields(m, keys[1], **variations)
    assert len(fields) == len(jax.tree.leaves(in_axes))
    expected = mxu.reference.edit_model(
        rig(linked=True), body_mass=fields["body_mass"], gravity=fields["opt.gravity"]
    )
    drawn = m.tree_replace(fields)
    for field in fields:
        assert_close(read_field(drawn, field), read_field(models, field)[1])
        assert_close(read_field(drawn, field), read_field(expected, field))
    with pytest.raises(ValueError, match="vmap"):
        mxu.sample_model_fields(m, keys, **variations)
