"""After `place_on_ground`, the C engine finds the robot at the clearance from the ground."""

import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from tests.locomotion.shapes import ASSETS, SHAPES
from tests.mjcf.files import forward, spec_of
from tests.oracles import assert_close

FLOOR = '<geom name="floor" type="plane" size="1 1 1" pos="0 0 .2" euler="{tilt} 0 0"/>'
SOLIDS = [geom for name, geom in SHAPES.items() if name not in ("plane", "hfield")]


def gaps(mj_model, clearance=0.0, count=40):
    """For random poses, the distance of each geom from the first, by C."""
    blank = mjx.make_data(mj_model)

    def place(key):
        d = blank.replace(qpos=mxu.random_configuration(mj_model, key))
        return mxu.place_on_ground(mj_model, d, clearance=clearance, above=9.0).qpos

    qposes = jax.jit(jax.vmap(place))(jax.random.split(jax.random.key(0), count))
    return np.array(
        [
            [mujoco.mj_geomDistance(mj_model, d, 0, i, 9, None) for i in range(1, mj_model.ngeom)]
            for d in (forward(mj_model, qpos=qpos) for qpos in qposes)
        ]
    )


def test_whichever_shape_is_lowest_touches_level_ground():
    spots = [f"{x} {y} {z}" for x, y, z in np.r_[np.eye(3), -np.eye(3)]]
    geoms = "".join(f'<geom {geom} pos="{pos}"/>' for geom, pos in zip(SOLIDS, spots, strict=True))
    skirt = '<geom size="5" contype="0" conaffinity="0"/>'
    bodies = f"{FLOOR.format(tilt=0)}<body><freejoint/>{geoms}{skirt}</body>"
    distances = gaps(spec_of(bodies, ASSETS).compile(), clearance=0.01)[:, :-1]
    assert_close(distances.min(axis=1), np.full(40, 0.01), 1e-6)
    assert set(distances.argmin(axis=1)) == set(range(len(SOLIDS)))


def test_a_planar_robot_on_a_slope():
    joints = (
        '<joint type="slide" axis="0 1 0" range="-1 1"/><joint type="slide"/><joint axis="1 0 0"/>'
    )
    bodies = f'{FLOOR.format(tilt=25)}<body>{joints}<geom size=".1" pos="0 .3 0"/></body>'
    assert np.abs(gaps(spec_of(bodies).compile())).max() < 0.05 * 0.1


def test_without_ground_below_nothing_moves_and_errors_name_the_cause():
    robots = """<body name="ball" pos="5 0 1"><freejoint/><geom size=".1"/></body>
      <body name="arm"><joint/><geom size=".1"/></body>
      <body name="ghost"><freejoint/><geom size=".1" contype="0" conaffinity="0"/></body>"""
    m = spec_of('<geom type="box" size="1 1 .1"/>' + robots).compile()
    d = mjx.make_data(m)
    assert_close(mxu.place_on_ground(m, d).qpos, m.qpos0)
    with pytest.raises(ValueError, match="'arm' has no free or slide joint"):
        mxu.place_on_ground(m, d, "arm")
    with pytest.raises(ValueError, match=r"no geom of body 'ghost'.*can collide"):
        mxu.place_on_ground(m, d, "ghost")


def test_neither_a_roof_nor_a_marker_is_ground():
    spec = spec_of("""<geom type="plane" size="1 1 1"/>
      <geom type="box" size="1 1 .1" pos="0 0 2.2"/>
      <geom type="box" size="1 1 .01" pos="0 0 .6" contype="0" conaffinity="0"/>
      <body pos="0 0 1"><freejoint/><geom size=".1"/><geom size=".1" pos="0 0 .8"/></body>""")
    m = spec.compile()
    assert_close(mxu.place_on_ground(m, mjx.make_data(m)).qpos[2], 0.1)
