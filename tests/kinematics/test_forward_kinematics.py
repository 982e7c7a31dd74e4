"""Forward kinematics on the trees and frames that the comparison of all frames misses."""

import chex
import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils import reference
from tests import models
from tests.oracles import assert_close
from tests.tiers import in_tiers, precisions


def everything(library, m, qpos, qvel, frames, frame_type, ref="local_world_aligned", **mocap):
    frame = frames, frame_type
    return (
        library.compute_frame_pose(m, qpos, *frame, **mocap),
        library.compute_frame_jacobian(m, qpos, *frame, ref=ref, **mocap),
        library.compute_frame_velocity(m, qpos, qvel, *frame, ref=ref, **mocap),
        library.compute_frame_jacobian_dot(m, qpos, qvel, *frame, ref=ref, **mocap),
    )


def assert_like_c(m, d, *frame, tolerance=1e-9):
    def ours(qpos, qvel, mocap):
        return everything(mxu, m, qpos, qvel, *frame, **mocap)

    mocap = models.mocap_of(d)
    expected = everything(reference, m, d.qpos, d.qvel, *frame, **mocap)
    assert_close(jax.jit(ours)(d.qpos, d.qvel, mocap), expected, tolerance)


@pytest.mark.parametrize("seed", in_tiers(range(15), quick=2, thorough=3))
def test_a_few_frames_of_a_random_tree(seed):
    """Fifteen seeds run through each type in each convention, for one frame or for three."""
    m = models.random_tree(100 + seed, 16)
    rng = np.random.default_rng(seed)
    frames = rng.integers(16, size=3) if seed % 2 else int(rng.integers(3, 16))
    view = mxu.SUPPORTED_FRAMES[seed % 5], mxu.SUPPORTED_REFS[seed % 3]
    assert_like_c(m, models.random_data(m, seed), frames, *view)


EDGE_FRAMES = [
    [],
    "world",
    "tip",
    ["hand", "hand"],
    "handle",
    "base",
    "marker",
    ["hand"],
    ["world", "world"],
]


@pytest.mark.parametrize("frames", in_tiers(EDGE_FRAMES, quick=3, thorough=2))
def test_edge_frames(zoo, frames):
    assert_like_c(zoo.mj_model, zoo.mj_data, frames, "body", "local")


TREES = {
    "centipede": [*range(20), *range(1, 21)],
    "chain": range(300),
    "binary": [(i + 1) // 2 for i in range(63)],
    "forest": [0] * 20,
}


@precisions("float64", thorough=1)
@pytest.mark.parametrize("parents", TREES.values(), ids=TREES)
def test_shapes_of_tree(parents, tolerance):
    m = models.tree_of(parents)
    qpos = models.random_data(m).qpos
    frame = (m.nbody - 1, "body")

    def run(library, qpos):
        return library.compute_body_poses(m, qpos), library.compute_frame_jacobian(m, qpos, *frame)

    assert_close(jax.jit(lambda q: run(mxu, q))(qpos), run(reference, qpos), tolerance)


def test_program_does_not_grow_with_depth():
    def size(links):
        m = models.tree_of(range(links))
        return len(
            jax.make_jaxpr(lambda q: mxu.compute_frame_jacobian(m, q, links, "body"))(m.qpos0).eqns
        )

    assert size(300) == size(30)


def test_child_of_a_mocap_body_follows_it():
    mj_model = models.from_xml(models.MOCAP_CHILD)
    m = mjx.put_model(mj_model)
    d = mjx.make_data(mj_model)
    d = d.replace(mocap_pos=jnp.array([[5.0, 5, 5]]))
    assert_close(mxu.compute_frame_pose(m, d.qpos, "tip", "body").pos, [0, 2, 2])
    moved = mxu.compute_frame_pose(m, d.qpos, "tip", "body", mocap_pos=d.mocap_pos)
    assert_close(moved.pos, [5, 5, 6])
    assert_close(mxu.get_frame_pose(m, mxu.refresh_kinematics(m, d), "tip", "body").pos, [5, 5, 6])


def test_quaternions_are_normalized_on_reading(zoo):
    frames = ["hand", "tip"], "body"

    @jax.jit
    def ours(qpos, qvel, mocap):
        return everything(mxu, zoo.mj_model, qpos, qvel, *frames, **mocap)

    for factor in (0.0, 3.0):
        d = models.random_data(zoo.mj_model)
        d.qpos[[*range(3, 7), *range(8, 12)]] *= factor
        d.mocap_quat *= factor
        mocap = models.mocap_of(d)
        expected = everything(reference, zoo.mj_model, d.qpos, d.qvel, *frames, **mocap)
        assert_close(ours(d.qpos, d.qvel, mocap), expected)


@pytest.mark.parametrize(
    "path",
    in_tiers(["anymal_c/anymal_c.xml", "shadow_hand/scene_right.xml", "dm_cartpole/cartpole.xml"]),
)
def test_robots_that_mjx_rejects(robots_folder, path):
    m = mujoco.MjModel.from_xml_path(str(robots_folder / path))
    with pytest.raises(NotImplementedError):
        mjx.put_model(m)
    assert_like_c(m, models.random_data(m), m.ngeom - 1, "geom")


@pytest.mark.parametrize(
    "body", in_tiers(["arm", [], "marker", "world", "handle"], quick=2, thorough=3)
)
def test_center_of_mass_of_one_subtree(zoo, body):
    def run(library, qpos):
        m = zoo.mj_model
        return library.compute_com(m, qpos, body), library.compute_com_jacobian(m, qpos, body)

    assert_close(jax.jit(lambda q: run(mxu, q))(zoo.d.qpos), run(reference, zoo.mj_data.qpos))


def test_refresh_updates_the_frames_that_a_step_left_stale():
    mj_model = models.tree_of([0, 1])
    _, mj_data, m, d = models.scene(mj_model)
    stepped = jax.jit(lambda d: mjx.step(m, d))(d)
    mujoco.mj_step(mj_model, mj_data)
    mujoco.mj_forward(mj_model, mj_data)

    def observe(library, m, d):
        return library.get_frame_pose(m, d, 2, "body"), library.get_frame_velocity(m, d, 2, "body")

    assert np.abs(stepped.xpos - mj_data.xpos).max() > 1e-6
    fresh = jax.jit(lambda d: mxu.refresh_kinematics(m, d))(stepped)
    assert_close(observe(mxu, m, fresh), observe(reference, mj_model, mj_data))
    chex.assert_trees_all_equal_shapes_and_dtypes(fresh, stepped)


def test_integer_qpos_is_read_as_floats():
    m = models.tree_of([0, 1])
    assert_close(mxu.compute_body_poses(m, [1, 2]), reference.compute_body_poses(m, [1, 2]))


def test_a_distant_body_costs_its_neighbors_no_precision():
    mj_model = models.from_xml("""<mujoco><worldbody>
      <body name="far" pos="1e5 0 0"><freejoint/><geom size="1"/></body>
      <body name="near"><joint axis="1 2 3"/><geom size=".1" pos=".3 .2 .1"/></body>
    </worldbody></mujoco>""")
    with jax.enable_x64(False):
        _, mj_data, m, d = models.scene(mj_model)

        @jax.jit
        def jacobians(d):
            frames = ["far", "near"], "inertial"
            fresh = mxu.refresh_kinematics(m, d)
            return mxu.compute_frame_jacobian(m, d.qpos, *frames), mxu.get_frame_jacobian(
                m, fresh, *frames
            )

        expected = reference.get_frame_jacobian(mj_model, mj_data, "near", "inertial").jacp
        for jacobian in jacobians(d):
            assert_close(jacobian.jacp[1], expected, 1e-6)


def test_refresh_follows_the_precision_of_qpos(zoo):
    d = zoo.d.replace(qpos=zoo.d.qpos.astype(jnp.float32))
    fresh = jax.jit(lambda d: mxu.refresh_kinematics(zoo.m, d))(d)
    assert fresh.xpos.dtype == fresh.cvel.dtype == jnp.float32
    assert_close((fresh.xpos, fresh.cvel), (zoo.mj_data.xpos, zoo.mj_data.cvel), 1e-4)
