"""On MJX's Warp back end, which runs on a CPU too. `make test-ecosystem` installs it.

Warp compiles its kernels for each set of features, so these tests share two models.
"""

import contextlib
import copy
import inspect
import pathlib
import re

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils._src.editing.edit_rules import DERIVED, EDITABLE
from mjxutils._src.editing.field_access import read_field
from tests.calls import OTHERS, valid_call
from tests.editing.editable_model import RIG, random_edits
from tests.locomotion import stool
from tests.mjcf.files import forward, spec_of
from tests.models import ZOO, from_xml
from tests.oracles import assert_close
from tests.step.derivative_cases import cart

pytest.importorskip("warp")

FLOAT32 = 2e-4
TABLE = (pathlib.Path(__file__).parents[2] / "docs" / "versions.md").read_text()


@pytest.fixture(autouse=True)
def float32():
    with jax.enable_x64(False):
        yield


def put(mj_model):
    data = mjx.make_data(mj_model, impl="warp", naconmax=64, njmax=64)
    return mjx.put_model(mj_model, impl="warp"), data


def without_sensors(xml):
    """MJX cannot pass some types of sensor to Warp in 32 bits."""
    return from_xml(re.sub(r"<sensor>.*</sensor>", "", xml, flags=re.DOTALL))


def stool_model(cone="pyramidal"):
    motor = '<actuator><motor site="thruster" gear="0 0 1 0 0 0"/></actuator>'
    bodies = stool.STOOL.replace('<geom name="a"', '<site name="thruster"/><geom name="a"')
    return spec_of(bodies, f'<option cone="{cone}" tolerance="1e-8"/>{motor}').compile()


def frame_readings(lib, m, d):
    bodies = ["stool", "ball"], "body"
    getters = lib.get_frame_velocity, lib.get_frame_jacobian, lib.get_frame_jacobian_dot
    return (
        lib.get_frame_pose(m, d, *bodies),
        [read(m, d, *bodies, ref=ref) for read in getters for ref in mxu.SUPPORTED_REFS],
        lib.get_frame_acceleration(m, d, *bodies),
        lib.get_subtree_com_jacobian(m, d),
        lib.get_actuator_power(m, d),
        lib.height_scan(m, d, "stool", "body", [0, 1], [0]),
        lib.cast_rays(m, d, [[0.3, 0.01, 2], [0.55, 0.15, 2], [1, 1, 2]], [0, 0, -1]),
    )


def entry(tree, i):
    return jax.tree.map(lambda x: x[i], tree)


@pytest.mark.parametrize("cone", ["pyramidal", "elliptic"])
def test_each_environment_reads_its_own_frames_and_contacts(cone):
    mj_model = stool_model(cone)
    m, d = put(mj_model)
    qposes = np.tile(mj_model.qpos0, (3, 1))
    qposes[1, 2] += 1  # one stool is in the air, and one has lost its ball
    qposes[2, 7] += 2
    qvel, ctrl = 0.02 * np.cos(np.arange(12)), np.ones(1)

    def read(qpos):
        moved = mxu.forward(m, d.replace(qpos=qpos, qvel=jnp.array(qvel), ctrl=jnp.array(ctrl)))
        return frame_readings(mxu, m, moved), stool.readings(mxu, m, moved)

    batch = jax.jit(jax.vmap(read))(qposes)
    for i, qpos in enumerate(qposes):
        state = mxu.reference, mj_model, forward(mj_model, qpos=qpos, qvel=qvel, ctrl=ctrl)
        assert_close(entry(batch, i), (frame_readings(*state), stool.readings(*state)), 5 * FLOAT32)
    assert batch[1][0][0].tolist() == [True, False, True]
    assert_close(jax.jit(read)(qposes[0]), entry(batch, 0), FLOAT32)


def test_randomized_rollouts_agree_with_the_jax_back_end():
    mj_model = stool_model()
    variations = {"body_mass": mxu.Scale(0.5, 2), "impratio": mxu.Resample(1, 3)}

    def simulate(m, d):
        def run(m):
            return mxu.rollout(
                m,
                d,
                jnp.array([[10.0], [30.0]]),
                substeps=3,
                controller=lambda d, command, count: (command * count, count + 1),
                observe=lambda d, _: (d.qvel, mxu.get_contact_wrench(m, d, "ball", "body").force),
                carry=0.0,
            )

        models, in_axes = mxu.randomize_model(m, jax.random.key(0), 3, **variations)
        result = jax.jit(jax.vmap(run, (in_axes,)))(models)
        return result.outputs, result.carry, result.diverged

    on_warp = simulate(*put(mj_model))
    assert_close(on_warp, simulate(mjx.put_model(mj_model), mjx.make_data(mj_model)), 5 * FLOAT32)
    assert np.ptp(on_warp[0][1][:, -1, 2]) > 1


def test_reset_keeps_the_pool_and_the_other_environments_contacts():
    m, fresh = put(stool_model())
    batch = jax.jit(jax.vmap(lambda x: mxu.forward(m, fresh.replace(time=x))))(jnp.arange(1.0, 4))
    is_touching = jax.vmap(lambda d: mxu.is_touching(m, d, "ball", "body"))
    for restart in (fresh, batch.replace(time=0 * batch.time)):
        after = mxu.reset_where([False, True, False], {"data": restart}, {"data": batch})["data"]
        assert after.time.tolist() == [1, 0, 3]
        assert jax.tree.map(jnp.shape, after) == jax.tree.map(jnp.shape, batch)
        assert is_touching(after).tolist() == [True, False, True]


def test_a_derivative_raises_with_the_reason():
    m, d = put(stool_model())
    with pytest.raises(NotImplementedError, match="Warp back end has no derivatives"):
        jax.grad(jax.jit(lambda x: mxu.rollout(m, d, x, substeps=2).outputs.sum()))(
            jnp.ones((2, 1))
        )
    with pytest.raises(NotImplementedError, match="Warp back end has no derivatives"):
        jax.jacfwd(lambda x: mxu.step(mxu.edit_model(m, body_mass={"ball": x}), d).qvel)(1.0)
    with pytest.raises(NotImplementedError, match="JAX back end, not warp"):
        mxu.linearize(m, d)


def test_every_edit_has_the_effect_that_it_has_in_c():
    mj_model = without_sensors(RIG.format(linked="true", capstan=""))
    mj_model.opt.tolerance = 1e-8
    m, d = put(mj_model)
    edits = random_edits(m, 0) | {"opt.impratio": np.float32(3)}
    edited = mxu.edit_model(m, **edits)
    expected = mxu.reference.edit_model(mj_model, **edits)
    in_one_go = mxu.set_const(m.tree_replace({x: jnp.array(edits[x]) for x in ("body_mass",)}))
    only_masses = mxu.reference.edit_model(mj_model, body_mass=edits["body_mass"])
    for ours, theirs in ((edited, expected), (in_one_go, only_masses)):
        for field in DERIVED:
            assert_close(getattr(ours, field).ravel(), getattr(theirs, field).ravel(), FLOAT32)

    qvel = np.cos(np.arange(m.nv))
    qacc = jax.jit(mxu.forward)(edited, d.replace(qvel=jnp.array(qvel))).qacc
    state = {"qpos": d.qpos, "qvel": qvel, "mocap_pos": d.mocap_pos, "mocap_quat": d.mocap_quat}
    assert_close(qacc, forward(expected, **state).qacc, FLOAT32)
    assert np.abs(qacc - forward(mj_model, **state).qacc).max() > 50 * FLOAT32 * np.abs(qacc).max()

    saved = copy.copy(mj_model)
    mxu.get_model_into(saved, edited)
    for field in EDITABLE:
        assert_close(read_field(saved, field), read_field(expected, field), FLOAT32)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"geom_pos": {"floor": [0, 0, 1]}}, "fixed to the world only once"),
        ({"body_quat": {"shelf": [1, 1, 0, 0]}}, "fixed to the world only once"),
        ({"tendon_damping": 1.0}, "no tendon was compiled with any"),
        ({"viscosity": 1.0}, "make_editable"),
    ],
)
def test_an_edit_that_warp_would_ignore_raises(changes, message):
    bodies = """<geom name="floor" type="plane" size="1 1 1"/>
      <body name="shelf"><body><geom size=".1"/></body></body>
      <body><joint name="hinge"/><geom size=".1"/></body>"""
    tendon = '<tendon><fixed><joint joint="hinge" coef="1"/></fixed></tendon>'
    m = mjx.put_model(spec_of(bodies, tendon).compile(), impl="warp")
    with pytest.raises(ValueError, match=message):
        mxu.edit_model(m, **changes)
    assert mxu.edit_model(m, dof_frictionloss=0.5).dof_frictionloss.tolist() == [0.5]


def test_the_environments_share_their_terrain():
    spec = mujoco.MjSpec()
    mxu.mjcf.add_terrain(spec, mxu.terrain.noise(jax.random.key(0), size=2))
    spec.worldbody.add_body().add_geom(size=[0.1, 0, 0]).parent.add_freejoint()
    m = mjx.put_model(spec.compile(), impl="warp")
    with pytest.raises(ValueError, match="share hfield_data"):
        mxu.sample_model_fields(m, jax.random.key(0), hfield_data=mxu.Scale(0.5, 1))


@pytest.mark.parametrize(("name", "works"), re.findall(r"`(\w+)` \| \S+ \| (yes|no) ", TABLE))
def test_the_table_of_versions_is_true(name, works):
    """The tests above compare the values."""
    function, bound = valid_call(name)
    mj_model = without_sensors(cart() if name in OTHERS else ZOO)
    on_warp = dict(zip("md", put(mj_model), strict=True))
    arguments = {key: on_warp.get(key, value) for key, value in bound.arguments.items()}
    call = inspect.BoundArguments(bound.signature, arguments)
    with contextlib.nullcontext() if works == "yes" else pytest.raises(NotImplementedError):
        assert jax.eval_shape(lambda: function(*call.args, **call.kwargs)) is not None
