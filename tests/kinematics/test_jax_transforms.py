"""Derivatives in both modes, batches of models, and precision."""

import copy
import operator
import re

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils import reference
from mjxutils.cli.cases import CASES
from mjxutils.cli.samples import Sample, draw_inputs
from tests import models
from tests.oracles import assert_close, differences, flat
from tests.tiers import in_tiers

PARAMETERS = ("body_pos", "site_pos", "body_ipos", "jnt_pos", "qpos0", "body_mass")
GRIP = "grip", "site"


def from_qpos(lib, m, d):
    return (
        lib.compute_frame_pose(m, d.qpos, *GRIP),
        lib.compute_body_poses(m, d.qpos, **models.mocap_of(d)),
        lib.compute_frame_jacobian(m, d.qpos, *GRIP, ref="local"),
        lib.compute_com(m, d.qpos),
        lib.compute_com_jacobian(m, d.qpos, "base"),
    )


def from_qvel(lib, m, d):
    return (
        lib.compute_frame_velocity(m, d.qpos, d.qvel, *GRIP, ref="world"),
        lib.compute_frame_jacobian_dot(m, d.qpos, d.qvel, *GRIP),
    )


def from_data(lib, m, d):
    d = lib.refresh_kinematics(m, d)
    return (
        lib.get_relative_pose(m, d, *GRIP, "tip", "body"),
        lib.get_frame_velocity(m, d, *GRIP),
        lib.get_frame_acceleration(m, d, *GRIP, ref="local"),
        lib.get_frame_jacobian(m, d, ["hand", "tail"], "inertial", ref="local"),
        lib.get_frame_jacobian_dot(m, d, *GRIP),
        lib.get_subtree_com_jacobian(m, d, "arm"),
    )


def on_the_manifold(lib, m, d):
    return (
        lib.integrate_pos(m, d.qpos, d.qvel, 0.1),
        lib.differentiate_pos(m, m.qpos0, d.qpos, 0.1),
        lib.qdot_to_qvel_matrix(m, d.qpos),
    )


def states(zoo):
    """At the identity and at rest; nearly a half turn from there; and anywhere."""
    m = zoo.mj_model
    turn = np.zeros(zoo.m.nv)
    turn[3:6] = turn[7:10] = (np.pi - 0.05) * np.array([2, -3, 6]) / 7
    yield m.qpos0, np.zeros(m.nv)
    yield reference.integrate_pos(m, m.qpos0, turn, 1.0), np.zeros(m.nv)
    yield zoo.mj_data.qpos, zoo.mj_data.qvel


def edited_in_c(zoo, values):
    m = copy.copy(zoo.mj_model)
    d = copy.copy(zoo.mj_data)
    for name, value in values.items():
        getattr(m if name in PARAMETERS else d, name)[:] = value
    # By hand, since mj_setConst would also move the free joint's qpos0 and reject some edits.
    m.body_subtreemass[:] = [
        m.body_mass[reference.get_subtree_body_ids(m, b)].sum() for b in range(m.nbody)
    ]
    for flags in (m.body_sameframe, m.geom_sameframe, m.site_sameframe):
        flags[:] = int(mujoco.mjtSameFrame.mjSAMEFRAME_NONE)
    return m, d


def edited_in_mjx(zoo, values):
    return (
        zoo.m.replace(**{name: x for name, x in values.items() if name in PARAMETERS}),
        zoo.d.replace(**{name: x for name, x in values.items() if name not in PARAMETERS}),
    )


# The quantities, and the highest order of derivative.
DERIVATIVES = {
    "manifold, second order": (on_the_manifold, 2),
    "from qpos, first order": (from_qpos, 1),
    "from qpos, second order": (from_qpos, 2),
    "from qvel, second order": (from_qvel, 2),
    "from data, second order": (from_data, 2),
}


@pytest.mark.parametrize("case", in_tiers(DERIVATIVES, quick=0, thorough=2))
def test_derivatives_by_state_and_parameters(zoo, case):
    """Along random directions, one for each input, and for a random blend of the outputs."""
    quantities, order = case
    rng = np.random.default_rng(0)
    start = {name: getattr(zoo.mj_model, name) for name in PARAMETERS} | models.mocap_of(
        zoo.mj_data
    )
    shapes = {name: x.shape for name, x in start.items()} | {"qpos": zoo.m.nq, "qvel": zoo.m.nv}
    directions = {name: 0.3 * rng.normal(size=shape) for name, shape in shapes.items()}
    directions["body_mass"] *= zoo.mj_model.body_mass
    directions["jnt_pos"][0] = 0  # a free joint has no anchor
    weights = rng.normal(size=flat(quantities(reference, zoo.mj_model, zoo.mj_data)).size)

    def moved(x, at):
        return {name: at[name] + x[i] * directions[name] for i, name in enumerate(directions)}

    def ours(x, at):
        return flat(quantities(mxu, *edited_in_mjx(zoo, moved(x, at))), jnp) @ weights

    @jax.jit
    def derivatives(x, at):
        if order == 1:
            return jax.jacfwd(ours)(x, at), jax.grad(ours)(x, at), None
        reverse, second = jax.jvp(lambda y: jax.grad(ours)(y, at), (x,), (jnp.ones_like(x),))
        return jax.jacfwd(ours)(x, at), reverse, second

    zero = np.zeros(len(directions))
    for qpos, qvel in states(zoo):
        at = start | {"qpos": qpos, "qvel": qvel}

        def gradient_in_c(x, at=at):
            return differences(
                lambda y: flat(quantities(reference, *edited_in_c(zoo, moved(y, at)))) @ weights, x
            )

        forward, reverse, second = derivatives(zero, at)
        assert_close((forward, reverse), (gradient_in_c(zero),) * 2, 1e-8)
        if order == 2:
            expected = differences(lambda t: gradient_in_c(zero + t), [0.0])[:, 0]
            assert_close(second, expected, 1e-6)


@pytest.mark.parametrize("quantities", in_tiers([from_qpos, from_qvel, from_data], thorough=2))
def test_vmap_over_models(zoo, quantities):
    rng = np.random.default_rng(0)
    batch = {
        name: getattr(zoo.mj_model, name) * rng.uniform(0.5, 1.5, (3, *getattr(zoo.m, name).shape))
        for name in PARAMETERS
    }
    in_axes = jax.tree.map(lambda _: None, zoo.m).replace(**dict.fromkeys(batch, 0))
    found = jax.jit(jax.vmap(lambda m: quantities(mxu, m, zoo.d), (in_axes,)))(
        zoo.m.replace(**batch)
    )
    for i in range(3):
        pick = operator.itemgetter(i)
        assert_close(
            jax.tree.map(pick, found),
            quantities(reference, *edited_in_c(zoo, jax.tree.map(pick, batch))),
        )


@pytest.mark.thorough
def test_derivatives_by_axes_and_orientations(zoo):
    """Turning a hinge's axis, its body and a site, as a calibration would."""

    def pose(library, m, edit, turn):
        rotations = library.rotations
        quat = library.rotations.quat_exp(turn)
        turned = {
            "jnt_axis": rotations.rotate(m.jnt_axis, quat),
            "body_quat": rotations.quat_mul(m.body_quat, quat),
            "site_quat": rotations.quat_mul(m.site_quat, quat),
        }
        return library.compute_frame_pose(edit(turned), zoo.mj_data.qpos, *GRIP)

    def in_c(values):
        m = copy.copy(zoo.mj_model)
        for name, value in values.items():
            getattr(m, name)[:] = value
        return m

    def ours(turn):
        return flat(pose(mxu, zoo.m, lambda values: zoo.m.replace(**values), turn), jnp)

    expected = differences(
        lambda turn: flat(pose(reference, zoo.mj_model, in_c, turn)), np.zeros(3)
    )
    assert_close(jax.jit(jax.jacrev(ours))(jnp.zeros(3)), expected)


def test_gradient_of_a_batch_is_the_jacobian(zoo):
    qposes = np.stack([qpos for qpos, _ in states(zoo)])

    def total_height(batch):
        return jax.vmap(lambda q: mxu.compute_body_poses(zoo.m, q).pos[3, 2])(batch).sum()

    gradients = jax.device_get(jax.jit(jax.grad(total_height))(qposes))
    for qpos, gradient in zip(qposes, gradients, strict=True):
        jacp, _ = reference.compute_frame_jacobian(zoo.mj_model, qpos, "hand", "body")
        assert_close(gradient @ reference.qvel_to_qdot_matrix(zoo.mj_model, qpos), jacp[2])


# These take no state, and keep the model's precision.
OF_THE_MODEL = (
    "get_inertial_parameters",
    "custom_configuration_vector",
    "set_const",
    "edit_model",
    "make_differentiable",
)


@pytest.mark.parametrize("name", [name for name in CASES if name not in OF_THE_MODEL])
def test_float32_state_gives_float32_at_full_precision(zoo, name):
    """The model is float64, and so is JAX's default."""
    inputs = draw_inputs(zoo.mj_model, 0)
    inputs["data"] = mjx.put_data(zoo.mj_model, inputs["data"])
    inputs = jax.tree.map(lambda x: x.astype(np.float32) if x.dtype == np.float64 else x, inputs)
    function = operator.attrgetter(name)(mxu)
    program = jax.make_jaxpr(lambda x: CASES[name](function, Sample(zoo.m, **x)))(inputs)
    assert {aval.dtype.name for aval in program.out_avals} <= {"float32", "int32", "bool"}
    assert set(re.findall(r"precision=\(?([\w.]+)", str(program))) <= {"Precision.HIGHEST"}
