"""Rays against `mj_ray`: every shape, from outside and from inside, with each filter."""

import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from tests.locomotion.shapes import ASSETS, SHAPES
from tests.mjcf.files import forward, spec_of
from tests.models import BARKOUR
from tests.oracles import assert_close, differences

STILL = 'contype="0" conaffinity="0"'


def random_rays(count, reach, seed=0):
    """Rays of any length that pass near the origin. Some run along an axis."""
    rng = np.random.default_rng(seed)
    origins = rng.uniform(-reach, reach, (count, 3))
    directions = rng.uniform(-reach, reach, (count, 3)) / 2 - origins
    directions[::5] = np.eye(3)[rng.integers(3, size=len(directions[::5]))]
    directions[::10] *= -1
    return origins, directions


def assert_same_hits(ours, theirs, tolerance=1e-6):
    np.testing.assert_array_equal(ours.geom_id, theirs.geom_id)
    assert_close(ours, theirs, tolerance)


def cast_in_both(mj_model, mj_data, rays, **options):
    m, d = mjx.put_model(mj_model), mjx.put_data(mj_model, mj_data)
    ours = jax.jit(lambda *rays: mxu.cast_rays(m, d, *rays, **options))(*rays)
    theirs = mxu.reference.cast_rays(mj_model, mj_data, *rays, **options)
    assert_same_hits(ours, theirs)
    return theirs


@pytest.fixture(scope="module")
def yard():
    """Each shape on a moving body, which is in the shape's group, above a finite floor."""
    rng = np.random.default_rng(1)
    bodies = [
        f"""<body name="{name}" pos="{x} {y} {z}" euler="{50 * x} {50 * y} 20"><freejoint/>
          <inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>
          <geom {geom} group="{i}" {STILL}/></body>"""
        for i, (name, geom) in enumerate(SHAPES.items())
        for x, y, z in [rng.uniform(-1, 1, 3)]
        if name != "plane"
    ]
    rest = f"""<geom type="plane" size="1 1.5 1" pos="0 0 -1" euler="5 0 0"/>
      <geom size="1" rgba="1 1 1 0"/><geom size="1" material="glass"/>
      <body><geom size=".2" material="paint" rgba="1 1 1 0"/></body>
      <body mocap="true" pos="1 1 1"><geom type="mesh" mesh="ring" {STILL}/></body>"""
    materials = '<asset><material name="glass" rgba="1 1 1 0"/><material name="paint"/></asset>'
    mj_model = spec_of("".join(bodies) + rest, ASSETS + materials).compile()
    return mj_model, forward(mj_model)


@pytest.mark.parametrize("geom", SHAPES.values(), ids=SHAPES)
def test_each_shape_from_outside_and_inside(geom):
    bodies = f'<geom {geom} pos=".01 .02 -.1"/><body><joint/><geom size=".01" {STILL}/></body>'
    mj_model = spec_of(bodies, ASSETS).compile()
    hits = cast_in_both(mj_model, forward(mj_model), random_rays(2000, 0.6))
    assert 200 < np.count_nonzero(hits.geom_id == 0) < 2000


def test_a_scene_of_every_shape(yard):
    hits = cast_in_both(*yard, random_rays(3000, 2))
    assert len(np.unique(hits.geom_id)) == yard[0].ngeom - 2 + 1  # two are invisible; and misses


@pytest.mark.thorough
@pytest.mark.parametrize(
    "options",
    [
        {"groups": [0, 5], "max_distance": 0.8},  # groups 6 and 7 count as 5
        {"include_static": False, "exclude_bodies": ["c*", "hfield"]},
    ],
    ids=["groups", "bodies"],
)
def test_filters(yard, options):
    rays = random_rays(1000, 2)
    unfiltered = mxu.reference.cast_rays(*yard, *rays)
    assert (cast_in_both(*yard, rays, **options).geom_id != unfiltered.geom_id).sum() > 50


def test_more_geoms_than_bits_in_a_traced_model():
    rng = np.random.default_rng(0)
    geoms = [
        f'<geom size=".2" pos="{x} {y} {z}" rgba="1 1 1 {int(i % 3 > 0)}"/>'
        for i, (x, y, z) in enumerate(rng.uniform(-1, 1, (70, 3)))
    ]
    mj_model = spec_of("".join(geoms) + "<body><joint/><geom size='.1'/></body>").compile()
    mj_data = forward(mj_model)
    origin, directions = [2, 0, 0], rng.normal([-4, 0, 0], size=(20, 15, 3))
    d = mjx.put_data(mj_model, mj_data)
    ours = jax.jit(mxu.cast_rays)(mjx.put_model(mj_model), d, np.array(origin), directions)
    assert_same_hits(ours, mxu.reference.cast_rays(mj_model, mj_data, origin, directions))
    assert ours.geom_id.max() >= 64


def test_long_rays_over_each_environments_own_terrain(tolerance):
    kinds = [mxu.terrain.noise, mxu.terrain.stairs, mxu.terrain.gaps]

    def draw(seed):
        return mxu.terrain.curriculum(jax.random.key(seed), kinds, [0, 1], size=3)

    spec = spec_of(f'<body pos="0 0 9"><joint/><geom size=".1" {STILL}/></body>')
    mxu.mjcf.add_terrain(spec, draw(0), height_range=(-1, 1))
    mj_model = spec.compile()
    mj_data = forward(mj_model)
    m, d = mjx.put_model(mj_model), mjx.put_data(mj_model, mj_data)
    fields = np.stack([mxu.terrain.to_hfield_data(m, draw(seed)) for seed in (1, 2)])
    rng = np.random.default_rng(0)
    origins = rng.uniform([-4, -5, 0.1], [4, 5, 1.2], (500, 3))
    rays = origins, rng.normal([0, 0, -0.1], [1, 1, 0.1], (500, 3))
    ours = jax.jit(jax.vmap(lambda x: mxu.cast_rays(m.replace(hfield_data=x), d, *rays)))(fields)
    for i, mj_model.hfield_data in enumerate(fields):
        theirs = mxu.reference.cast_rays(mj_model, mj_data, *rays)
        assert_same_hits(jax.tree.map(lambda x, i=i: x[i], ours), theirs, max(tolerance, 1e-6))
        assert theirs.distance.max() > 4


@pytest.mark.thorough
def test_derivatives_are_those_of_c(yard):
    """Along one direction each in the rays, the pose, the sizes and the heights."""
    mj_model, mj_data = yard
    m, d = mjx.put_model(mj_model), mjx.put_data(mj_model, mj_data)
    rays = np.array(random_rays(300, 2, seed=3))
    rng = np.random.default_rng(0)
    ray_rate, qpos_rate = rng.normal(size=rays.shape), rng.normal(size=m.nq)
    is_primitive = mj_model.geom_dataid[:, None] < 0

    def ours(x):
        model = m.replace(
            geom_size=m.geom_size * (1 + x[2] * is_primitive),
            hfield_data=m.hfield_data.astype(float) * (1 - x[3]),
        )
        moved = mxu.refresh_kinematics(model, d.replace(qpos=d.qpos + x[1] * qpos_rate))
        hits = mxu.cast_rays(model, moved, *(rays + x[0] * ray_rate))
        return jax.numpy.column_stack([hits.distance, hits.normal])

    def theirs(x):
        model = mj_model.__copy__()
        model.geom_size *= 1 + x[2] * is_primitive
        model.geom_rbound *= 1.1
        model.hfield_size[:, 2] *= 1 - x[3]
        moved = forward(model, qpos=mj_data.qpos + x[1] * qpos_rate)
        hits = mxu.reference.cast_rays(model, moved, *(rays + x[0] * ray_rate))
        return np.column_stack([hits.distance, hits.normal])

    x = np.zeros(4)
    expected = differences(theirs, x, 1e-6)
    assert np.abs(expected).max(axis=(0, 1)).min() > 0.1
    assert_close(jax.jit(jax.jacfwd(ours))(x), expected, 1e-6)
    weights = rng.normal(size=expected.shape[:2])
    gradient = jax.jit(jax.grad(lambda x: (weights * ours(x)).sum()))(x)
    assert_close(gradient, np.einsum("ij,ijk->k", weights, expected), 1e-6)


@pytest.mark.thorough
def test_the_meshes_of_a_real_robot():
    mj_model = mujoco.MjModel.from_xml_path(str(BARKOUR))
    mj_data = forward(mj_model, qpos=mj_model.key_qpos[0])
    origins, directions = random_rays(2000, 0.4)
    hits = cast_in_both(mj_model, mj_data, (origins + np.array([0, 0, 0.3]), directions))
    assert len(np.unique(hits.geom_id)) > 25


def test_no_rays_and_no_geoms(yard):
    m, d = mjx.put_model(yard[0]), mjx.put_data(*yard)
    assert mxu.cast_rays(m, d, np.zeros((0, 3)), [1, 0, 0]).normal.shape == (0, 3)
    assert_close(mxu.cast_rays(m, d, [0, 0, 0], [1, 0, 0], groups=[]), (-1, -1, [0, 0, 0]))


def test_no_direction_keeps_the_search_from_ending():
    mj_model = spec_of(f"<geom {SHAPES['hfield']}/>", ASSETS).compile()
    origins, directions = random_rays(50, 0.6)
    scales = np.array([1, 1e34, 1e36, 1e-40, 0, np.inf, np.nan])[:, None, None]
    with jax.enable_x64(False), np.errstate(all="ignore"):
        d = mjx.put_data(mj_model, forward(mj_model))
        hits = mxu.cast_rays(mj_model, d, origins, scales * directions)
    expected = mxu.reference.cast_rays(mj_model, forward(mj_model), origins, directions)
    assert_close(hits.distance[0], expected.distance, 1e-4)
