"""What the comparison on real robots does not reach: armature, derivatives and identification."""

import copy
import warnings

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils.cli.report import diagonal_error
from mjxutils.mjcf.sources import read_model
from tests import models
from tests.audit.audit_cases import ACROSS, OTHER, arm, driven, tendon
from tests.oracles import assert_close, differences, flat
from tests.tiers import in_tiers

SPATIAL = '<site site="post"/><site site="tip"/>'
GEARED = '<actuator><motor tendon="cord" gear="3" armature=".2"/></actuator>'


TERMS = {
    "mass matrix": lambda lib, m, q, v, a: lib.compute_mass_matrix(m, q),
    "bias": lambda lib, m, q, v, a: lib.compute_bias_forces(m, q, v),
    "gravity": lambda lib, m, q, v, a: lib.compute_gravity_torques(m, q, gravcomp=True),
    "inverse dynamics": lambda lib, m, q, v, a: lib.compute_inverse_dynamics(m, q, v, a),
}


def terms(lib, m, qpos, qvel, qacc):
    return {name: term(lib, m, qpos, qvel, qacc) for name, term in TERMS.items()}


def state_of(mj_model, seed=0):
    d = models.random_data(mj_model, seed)
    return d.qpos, d.qvel, d.qvel[::-1]


def with_gravcomp(xml):
    return xml.replace('"upper"', '"upper" gravcomp=".7"')


GEARED_TWICE = GEARED.replace("</actuator>", '<motor joint="b" gear="2" armature=".1"/></actuator>')
ADDITIONS = {
    "every armature": with_gravcomp(
        tendon('armature=".4"', rest=GEARED_TWICE, joint='armature=".3"')
    ),
    "across branches": tendon('armature=".4"', ACROSS, more=OTHER),
    "no gravity": arm(flag='gravity="disable"'),
    "no passive": with_gravcomp(arm(flag='spring="disable" damper="disable"')),
    "actuator": driven('joint="a" gear="3" armature=".2"'),
    "actuator on a tendon": tendon("", rest=GEARED),
}


@pytest.mark.parametrize("xml", in_tiers(ADDITIONS, thorough=3))
def test_all_that_c_adds(xml):

    mj_model = models.from_xml(xml)
    state = state_of(mj_model)
    ours = jax.jit(lambda *x: terms(mxu, mj_model, *x))(*state)
    assert_close(ours, terms(mxu.reference, mj_model, *state))


def test_inverse_dynamics_undoes_forward_dynamics():
    mj_model = models.random_tree(5)
    d = models.random_data(mj_model)
    d.qfrc_applied = np.cos(np.arange(mj_model.nv))
    mujoco.mj_forward(mj_model, d)
    forces = mxu.compute_inverse_dynamics(mj_model, d.qpos, d.qvel, d.qacc, **models.mocap_of(d))
    assert_close(forces, d.qfrc_applied)


def test_spatial_tendon_with_armature_raises_or_gives_nan():
    mj_model = models.from_xml(tendon('armature=".4"', SPATIAL))
    with pytest.raises(NotImplementedError, match="tendon 'cord' is spatial and has armature"):
        mxu.compute_mass_matrix(mj_model, mj_model.qpos0)
    assert np.isnan(jax.jit(mxu.compute_mass_matrix)(mjx.put_model(mj_model), mj_model.qpos0)).all()


DERIVATIVES = [
    ("inverse dynamics", "reverse"),
    ("mass matrix", "reverse"),
    ("inverse dynamics", "forward"),
    ("gravity", "reverse"),
    ("mass matrix", "forward"),
    ("gravity", "forward"),
    ("bias", "reverse"),
    ("bias", "forward"),
]


@pytest.mark.parametrize("case", in_tiers(DERIVATIVES, thorough=3))
def test_derivatives_by_state_and_by_parameters(zoo, case):
    name, mode = case
    fields = ("body_mass", "body_inertia", "body_ipos", "body_pos", "jnt_pos", "dof_armature")
    rng = np.random.default_rng(0)
    qpos, qvel, qacc = state_of(zoo.mj_model)
    # One random direction for each field, and for each part of the state.
    steps = {f: 0.1 * rng.normal(size=getattr(zoo.m, f).shape) for f in fields}
    steps["body_mass"] *= zoo.mj_model.body_mass
    steps["jnt_pos"][0] = 0
    moves = [rng.normal(size=x.shape) for x in (qpos, qvel, qacc)]

    def along(x, model):
        edits = {f: getattr(model, f) + x[i] * steps[f] for i, f in enumerate(fields)}
        state = zip((qpos, qvel, qacc), x[len(fields) :], moves, strict=True)
        return edits, [start + t * move for start, t, move in state]

    def ours(x):
        edits, state = along(x, zoo.m)
        return flat(TERMS[name](mxu, zoo.m.replace(**edits), *state), jnp)

    def in_c(x):
        mj_model = copy.copy(zoo.mj_model)
        edits, state = along(x, mj_model)
        for field, values in edits.items():
            setattr(mj_model, field, values)
        mj_model.body_sameframe[:] = 0
        mj_model.dof_simplenum[:] = 0
        return flat(TERMS[name](mxu.reference, mj_model, *state))

    zero = np.zeros(len(fields) + 3)
    expected = differences(in_c, zero)
    if mode == "forward":
        assert_close(jax.jit(jax.jacfwd(ours))(zero), expected, 1e-8)
    else:
        weights = rng.normal(size=len(expected))
        gradient = jax.jit(jax.grad(lambda x: weights @ ours(x)))(zero)
        assert_close(gradient, weights @ expected, 1e-8)


def test_float32_loses_nothing_far_from_the_origin(zoo):
    qpos, qvel, qacc = state_of(zoo.mj_model)
    expected = terms(mxu.reference, zoo.mj_model, qpos, qvel, qacc)
    qpos[:3] += 1e4
    state = (x.astype(np.float32) for x in (qpos, qvel, qacc))
    found = jax.jit(lambda *x: terms(mxu, zoo.mj_model, *x))(*state)
    assert_close(found, expected, 1e-5)
    # Each entry of the mass matrix against its own diagonal, so that light bodies count too.
    assert diagonal_error(found["mass matrix"], expected["mass matrix"]) <= 1e-5


def test_operational_space_inertia_of_a_point_mass():
    slides = "".join(f'<joint type="slide" axis="{a}"/>' for a in ("1 0 0", "0 1 1", "0 0 1"))
    m = models.from_xml(
        f'<mujoco><worldbody><body>{slides}<geom size=".1" mass="3"/></body></worldbody></mujoco>'
    )
    inertia = mxu.compute_operational_space_inertia(m, m.qpos0, 1, "body", part="linear")
    assert_close(inertia, 3 * np.eye(3))
    with pytest.raises(ValueError, match="damping"):
        mxu.compute_operational_space_inertia(m, m.qpos0, 1, "body")
    assert_close(
        mxu.compute_operational_space_inertia(m, m.qpos0, 1, "body", damping=0.5),
        np.diag([1.2] * 3 + [2.0] * 3),
    )


def chain(*joints):
    """Bodies in a row, each on one joint. The last has a site."""
    bodies = "".join(f'<body pos=".3 0 .1"><joint {x}/><geom size=".1"/>' for x in joints)
    bodies += '<site name="tip" pos=".2 .1 0"/>' + "</body>" * len(joints)
    return models.from_xml(
        f'<mujoco><worldbody><body euler="9 8 7">{bodies}</body></worldbody></mujoco>'
    )


X, Y, Z = 'axis="1 0 0"', 'axis="0 1 0"', 'axis="0 0 1"'


@pytest.mark.parametrize(
    ("joints", "part", "rank"),
    [
        ((Z, Z, Z), "linear", 2),
        ((Z, Z, Z, 'type="slide"'), "linear", 3),
        ((Z, Z, Z, 'type="slide"'), "angular", 1),
        ((Z, Y, Y, Y, Y, X), "both", 5),
        ((Z, Y, Y, X, Y, X), "both", 6),
        (('type="ball"',), "linear", 2),
        (('type="ball"', 'type="ball"'), "both", 5),
    ],
)
def test_an_arm_that_is_singular_in_every_pose_warns(joints, part, rank):
    m = chain(*joints)
    qpos = models.random_data(m).qpos
    jacp, jacr = mxu.reference.compute_frame_jacobian(m, qpos, "tip", "site")
    jacobian = {"linear": jacp, "angular": jacr, "both": np.vstack([jacp, jacr])}[part]
    assert np.linalg.matrix_rank(jacobian) == rank

    def messages(damping):
        with warnings.catch_warnings(record=True, action="always") as caught:
            inertia = mxu.compute_operational_space_inertia
            jax.eval_shape(lambda: inertia(m, qpos, "tip", "site", part=part, damping=damping))
        return [str(x.message) for x in caught]

    assert not messages(damping=0.1)
    said = messages(damping=0)
    assert len(said) == (rank < len(jacobian))
    assert all(f"only {rank} of" in text and "give damping" in text for text in said)


def test_derivatives_of_the_operational_space_inertia_at_zero_damping():
    m = chain(Z, Y, Y)

    def ours(x):
        return mxu.compute_operational_space_inertia(
            m, x[:3], "tip", "site", part="linear", damping=x[3]
        )

    def expected(x):
        jacp, _ = mxu.reference.compute_frame_jacobian(m, x[:3], "tip", "site")
        inverse = jacp @ np.linalg.solve(mxu.reference.compute_mass_matrix(m, x[:3]), jacp.T)
        return np.linalg.inv(inverse + x[3] * np.eye(3))

    x = np.array([0.3, -0.4, 1.2, 0])
    assert_close(jax.jit(jax.jacrev(ours))(x), differences(expected, x, 1e-5), 1e-7)


@pytest.mark.thorough
def test_a_payload_is_recovered_from_torques(robots_folder):
    mj_model = read_model(robots_folder / "iiwa14/iiwa14.xml")
    m = mjx.put_model(mj_model)
    hand = mj_model.body("link7")
    truth = np.array([hand.mass[0] + 2.5, *(hand.ipos + np.array([0.03, -0.02, 0.08]))])
    loaded = mxu.reference.edit_model(
        mj_model, body_mass={"link7": truth[0]}, body_ipos={"link7": truth[1:]}
    )
    states = np.random.default_rng(0).normal(size=(32, 3, mj_model.nv))
    torques = np.array([mxu.reference.compute_inverse_dynamics(loaded, *x) for x in states])

    def unpack(x):
        return x[0], x[1:] / x[0]  # torques are nearly linear in the mass and its moment

    def loss(x):
        mass, center = unpack(x)
        guess = mxu.edit_model(m, body_mass={"link7": mass}, body_ipos={"link7": center})
        predicted = jax.vmap(lambda x: mxu.compute_inverse_dynamics(guess, *x))(states)
        return jnp.mean((predicted - torques) ** 2)

    gradient = jax.jit(jax.grad(loss))
    x = np.array([hand.mass[0], *(hand.mass * hand.ipos)])
    for _ in range(600):
        x -= 0.005 * np.asarray(gradient(x))
    assert_close(flat(unpack(x)), truth, 1e-6)
