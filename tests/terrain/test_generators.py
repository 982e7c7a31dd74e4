"""Terrains have the shapes that they promise, and the same heights in the C engine."""

import functools

import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils import terrain
from tests.mjcf.files import forward, spec_of
from tests.oracles import assert_close

KINDS = [terrain.noise, terrain.slope, terrain.stairs, terrain.steps, terrain.gaps]
KEY = jax.random.key(0)


def heights_in_c(mj_model, xy):
    origins = np.column_stack([xy, np.full(len(xy), 10)])
    hits = mxu.reference.cast_rays(mj_model, forward(mj_model), origins, [0, 0, -1], groups=[0])
    return 10 - hits.distance


@pytest.mark.parametrize("kind", KINDS)
def test_a_tile_is_level_at_its_border_on_its_platform_and_at_difficulty_zero(kind):
    draw = jax.jit(jax.vmap(functools.partial(kind, size=3.0, platform=0.8), (0, None)))
    keys = jax.random.split(KEY, 8)
    flat, easy, hard = (draw(keys, difficulty) for difficulty in (0.0, 0.3, 1.0))
    assert hard.heights.shape == (8, 61, 61)
    assert not flat.heights.any()
    assert not hard.heights[:, [0, -1]].any()
    assert not hard.heights[:, :, [0, -1]].any()
    assert (hard.heights[:, 22:39, 22:39] == hard.spawn_points[:, 2, None, None]).all()
    assert 0 < np.abs(easy.heights).sum() < 0.4 * np.abs(hard.heights).sum()
    assert len(np.unique(hard.heights, axis=0)) > 1


def test_the_options_are_in_meters():
    def middle_row(kind, **options):
        return np.asarray(kind(KEY, 0.5, spacing=0.1, **options).heights[20, :16])

    assert_close(np.abs(np.diff(middle_row(terrain.slope, grade=0.6))), np.full(15, 0.03))
    risers = np.abs(np.diff(middle_row(terrain.stairs, rise=0.2, run=0.5)))
    assert_close(risers, np.tile([0.1, 0, 0, 0, 0], 3))
    blocks = middle_row(terrain.steps, width=0.5)[1:15]
    assert np.flatnonzero(np.diff(blocks)).tolist() == [3, 8]
    for kind in (terrain.noise, terrain.steps):
        assert 0.17 < np.ptp(kind(KEY, 0.5, height=0.4, size=8).heights) <= 0.2
    stones = terrain.gaps(KEY, 0.5, width=0.4, period=1, depth=2, size=20, platform=0).heights
    assert_close(stones[1:-1, 1:-1].mean(), -2 * (1 - 0.8**2), 0.01)


def test_a_curriculum_in_c_has_its_heights_and_its_spawn_points():
    ground = terrain.curriculum(KEY, KINDS, [0.2, 1], size=2.5, spacing=0.1)
    assert ground.spawn_points.shape == (2, 5, 3)
    spec = mujoco.MjSpec()
    mxu.mjcf.add_terrain(spec, ground)
    mj_model = mujoco.MjModel.from_xml_string(spec.to_xml())
    points = np.reshape(ground.spawn_points, (-1, 3))
    assert_close(heights_in_c(mj_model, points[:, :2]), points[:, 2], 1e-5)
    assert_close(abs(ground.spawn_points[:, 1, 2]), [0.2 * 0.4 * 0.7, 0.4 * 0.7])
    rows, columns = np.random.default_rng(0).integers(1, (125, 50), (200, 2)).T
    xy = 0.1 * np.column_stack([columns - 25, rows - 62.5]) + 1e-7
    assert_close(heights_in_c(mj_model, xy), ground.heights[rows, columns], 1e-5)


def test_a_floor_becomes_the_terrain_and_each_environment_has_its_own():
    spec = spec_of(
        """<frame pos="0 0 -.5" euler="0 0 90">
          <geom name="floor" type="plane" size="1 1 1" friction=".3" euler="9 0 0" pos="1 2 3"/>
        </frame>
        <geom type="hfield" hfield="other" pos="9 9 0"/>
        <body pos="0 0 5"><freejoint/><geom name="ball" size=".1" group="1"/></body>""",
        """<asset><hfield name="other" nrow="2" ncol="2" size="1 1 1 1" elevation="0 1 1 0"/>
        </asset><contact><pair geom1="floor" geom2="ball"/></contact>""",
    )
    for _ in range(2):  # the second replaces the first
        mxu.mjcf.add_terrain(spec, terrain.stairs(KEY, 0), "floor", height_range=(-1, 1))
    mj_model = spec.compile()
    assert (mj_model.nhfield, mj_model.npair, mj_model.geom_friction[0, 0]) == (2, 1, 0.3)
    m, d = mjx.put_model(mj_model), mjx.make_data(mj_model)

    def heights(key):
        tile = terrain.stairs(key)
        own = m.replace(hfield_data=terrain.to_hfield_data(m, tile, "floor"))
        points = [[0, 0, 1], [9.9, 8.1, 1]]
        return mxu.ground_height(own, d, points).height, tile.spawn_points[2]

    found, expected = jax.jit(jax.vmap(heights))(jax.random.split(KEY, 8))
    assert_close(found[:, 0], expected, 1e-6)
    assert_close(np.unique(expected), [-0.75, 0.75])
    assert_close(heights_in_c(mj_model, [[0, 0]]), [0], 1e-6)
    assert_close(found[:, 1], np.full(8, heights_in_c(mj_model, [[9.9, 8.1]])[0]), 1e-6)


def test_bad_input_names_its_cause():
    spec = spec_of('<body name="arm"><geom name="hand" size="1"/></body>')
    tile = terrain.noise(KEY)
    mxu.mjcf.add_terrain(spec, tile)
    m = spec.compile()
    finer = functools.partial(terrain.noise, spacing=0.04)
    calls = {
        "difficulty": lambda: terrain.noise(KEY, 2),
        "no room around a platform": lambda: terrain.slope(KEY, size=1),
        "run must be at least the spacing": lambda: terrain.stairs(KEY, run=0.01),
        "one shape and spacing": lambda: terrain.curriculum(KEY, [terrain.noise, finer], [1]),
        "at least one kind": lambda: terrain.curriculum(KEY, [], [1]),
        "wider height_range": lambda: terrain.to_hfield_data(m, terrain.stairs(KEY)),
        r"\(101, 101\).*\(81, 81\)": lambda: terrain.to_hfield_data(m, finer(KEY)),
        "spacing is 0.1": lambda: terrain.to_hfield_data(m, tile._replace(spacing=0.1)),
        "'hand' is not a height field": lambda: terrain.to_hfield_data(m, tile, "hand"),
        "on body 'arm'": lambda: mxu.mjcf.add_terrain(spec, tile, "hand"),
        "beyond the height_range": lambda: mxu.mjcf.add_terrain(spec, tile, height_range=(0, 1)),
    }
    before = spec.to_xml()
    for message, call in calls.items():
        with pytest.raises(ValueError, match=message):
            call()
    assert spec.to_xml() == before
