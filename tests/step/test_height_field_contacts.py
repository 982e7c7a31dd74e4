"""A sphere on a height field: its distance by brute force, and its forces against C."""

import jax
import numpy as np
import pytest
import trimesh
from mujoco import mjx

import mjxutils as mxu
from tests.mjcf.files import forward, spec_of
from tests.oracles import assert_close, differences

RADIUS = 0.1


def scene(elevation, pose=""):
    nrow, ncol = np.shape(elevation)
    numbers = " ".join(map(str, np.ravel(elevation)))
    return spec_of(
        f"""<geom type="hfield" hfield="h" {pose}/>
        <body><freejoint/><geom size="{RADIUS}"/></body>""",
        f"""<option tolerance="1e-14"/><asset><hfield name="h" nrow="{nrow}" ncol="{ncol}"
          size=".6 .4 .2 .3" elevation="{numbers}"/></asset>""",
    ).compile()


def at(center):
    return np.r_[center, 1, 0, 0, 0]


def test_the_depth_is_that_of_the_nearest_triangle():
    mj_model = scene(np.random.default_rng(0).uniform(size=(7, 9)), 'pos="1 2 3" euler="20 0 30"')
    m, d = mjx.put_model(mj_model), mjx.make_data(mj_model)
    x, y = np.meshgrid(np.linspace(-0.6, 0.6, 9), np.linspace(-0.4, 0.4, 7))
    vertices = np.stack([x, y, 0.2 * mj_model.hfield_data.reshape(7, 9).astype(float)], axis=-1)
    first, last = vertices[:-1, :-1], vertices[1:, 1:]
    halves = [np.stack([first, x, last], axis=-2) for x in (vertices[1:, :-1], vertices[:-1, 1:])]
    triangles = np.reshape(halves, (-1, 3, 3))

    centers = np.random.default_rng(1).uniform([-0.6, -0.4, 0.1], [0.6, 0.4, 0.3], (200, 3))
    distances = []
    for center in centers:
        nearest = trimesh.triangles.closest_point(triangles, np.tile(center, (len(triangles), 1)))
        distances.append(np.linalg.norm(nearest - center, axis=1).min())
    mj_data = forward(mj_model)
    axes = mj_data.geom_xmat[0].reshape(3, 3)
    centers = mj_data.geom_xpos[0] + centers @ axes.T
    up = mxu.reference.cast_rays(mj_model, mj_data, centers, axes[:, 2], exclude_bodies=1)
    is_under = up.distance >= 0
    expected = np.where(is_under, -1, 1) * distances - RADIUS

    def depth(qpos):
        return mxu.forward(m, d.replace(qpos=qpos))._impl.contact.dist.min()

    found = jax.jit(jax.vmap(depth))(np.array([at(center) for center in centers]))
    assert_close(np.minimum(found, 0), np.minimum(expected, 0))
    assert min(is_under.sum(), (expected > 0).sum()) > 10


@pytest.fixture(scope="module")
def gutter():
    """Level on the left, then a ridge, then a valley."""
    return scene([[0.5, 0.5, 0.5, 1, 0, 1, 1]] * 3)


SPOTS = {
    "a face": ([-0.52, 0.1, 0.195], 1),
    "a vertex of level ground": ([-0.4, 0, 0.195], 1),
    "a ridge": ([0.001, 0.13, 0.295], 1),
    "a valley": ([0.2, 0.13, 0.135], 2),
    "a wall": ([0.695, 0.1, 0.05], 1),
    "the air": ([0.2, 0.1, 0.5], 0),
}


def test_contacts_and_accelerations_equal_cs(gutter):
    m, d = mjx.put_model(gutter), mjx.make_data(gutter)
    qposes = np.array([at(center) for center, _ in SPOTS.values()])
    ours = jax.jit(jax.vmap(lambda qpos: mxu.forward(m, d.replace(qpos=qpos))))(qposes)
    assert (ours._impl.contact.dist < 0).sum(axis=1).tolist() == [x for _, x in SPOTS.values()]
    assert_close(ours.qacc, np.array([forward(gutter, qpos=qpos).qacc for qpos in qposes]), 1e-4)


@pytest.mark.thorough
def test_derivatives_by_the_pose_and_the_heights(gutter):
    m, d = mjx.put_model(gutter), mjx.make_data(gutter)
    heights = np.asarray(m.hfield_data, float)

    def acceleration(x, center):
        tilted = heights + x[3] * np.tile(np.arange(7.0), 3)
        moved = d.replace(qpos=jax.numpy.array(at([0, 0, 0]), float).at[:3].set(center + x[:3]))
        return mxu.forward(m.replace(hfield_data=tilted), moved).qacc

    centers = np.array([center for center, _ in SPOTS.values()])[[0, 2, 3, 4, 5]]
    values = jax.jit(jax.vmap(acceleration, (None, 0)))
    expected = differences(lambda x: values(x, centers), np.zeros(4), 1e-6)
    assert_close(jax.jit(jax.jacrev(values))(np.zeros(4), centers), expected, 1e-6)
