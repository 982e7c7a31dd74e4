import itertools

import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils._src.collision.triangle_grid import TriangleGrid
from tests.locomotion.shapes import ASSETS, SHAPES
from tests.mjcf.files import forward, spec_of
from tests.oracles import assert_close, differences

ROBOT = """<body name="robot" pos="0 0 .3"><freejoint/>
  <geom size=".2" group="5" contype="0" conaffinity="0"/></body>"""
POINTS = np.random.default_rng(1).uniform([-0.6, -0.6, -0.9], [0.6, 0.6, 0.3], (20, 20, 3))


def by_mj_ray(mj_model, mj_data, points):
    """The robot is in group 5. For the rays that start inside a geom, it takes the reference."""
    starts = points + np.array([0, 0, 0.5])
    groups = np.uint8([1, 1, 1, 1, 1, 0])
    distance = np.apply_along_axis(
        lambda x: mujoco.mj_ray(mj_model, mj_data, x.copy(), [0, 0, -1], groups, 1, -1, None),
        -1,
        starts,
    )
    top, hit = mxu.reference.ground_height(mj_model, mj_data, points)
    outside = np.where(distance >= 0, starts[..., 2] - distance, 0)
    return np.where(hit & (top > starts[..., 2]), top, outside), distance >= 0


def put(bodies, rest=ASSETS):
    mj_model = spec_of(bodies + ROBOT, rest).compile()
    return mj_model, mjx.put_model(mj_model), mjx.make_data(mj_model)


@pytest.mark.parametrize("geom", SHAPES.values(), ids=SHAPES)
def test_on_a_mocap_body_in_any_pose(geom):
    mj_model, m, d = put(f'<body mocap="true"><body pos="0 .1 0"><geom {geom}/></body></body>')
    ours = jax.jit(lambda quat: mxu.ground_height(m, d.replace(mocap_quat=quat[None]), POINTS))
    square = [[1, 0, 0, 0], [0, 1, 0, 0], [1, 1, 0, 0], [1, 0, 1, 0], [1, 0.05, 0, 0.3]]
    hits = 0
    for quat in (*np.array(square, float), *np.random.default_rng(0).normal(size=(8, 4))):
        expected = by_mj_ray(mj_model, forward(mj_model, mocap_quat=quat), POINTS)
        assert_close(tuple(ours(quat)), expected, 1e-6)
        hits += expected[1].sum()
    assert hits > 200


@pytest.fixture(scope="module")
def yard():
    """Each shape twice, upright and tilted."""
    spots = np.random.default_rng(2).uniform(-0.5, 0.5, (len(SHAPES), 2))
    geoms = [
        f'<geom {geom} pos="{side * x} {y} -.6" euler="{tilt} 0 20"/>'
        for geom, (x, y) in zip(SHAPES.values(), 3 * spots, strict=True)
        for side, tilt in ((1, 0), (-1, 15))
    ]
    return put(f'<body pos="0 0 .1" euler="0 0 5">{"".join(geoms)}</body>')


def test_fixed_to_the_world(yard, tolerance):
    mj_model = yard[0]
    points = POINTS * [3, 3, 1]
    expected = by_mj_ray(mj_model, forward(mj_model), points)
    d = mjx.make_data(mj_model)
    ours = jax.jit(lambda x: mxu.ground_height(mj_model, d, x))(points)
    assert ours.height.dtype == d.qpos.dtype
    assert_close(tuple(ours), expected, max(tolerance, 1e-6))
    assert_close(tuple(mxu.reference.ground_height(mj_model, forward(mj_model), points)), expected)


@pytest.mark.thorough
def test_derivatives_and_traced_models(yard):
    mj_model, m, d = yard
    points = POINTS[:5] * [3, 3, 1]

    def in_c(shift):
        return by_mj_ray(mj_model, forward(mj_model), points - shift)[0].sum() + 100 * shift[2]

    def total(shift):
        moved = m.replace(body_pos=m.body_pos.at[1].add(shift))
        return mxu.ground_height(moved, d, points, if_missed=shift[2]).height.sum()

    assert_close(jax.jit(jax.grad(total))(np.zeros(3)), differences(in_c, np.zeros(3), 1e-6), 1e-5)


def test_a_hill_and_a_batch_of_terrains():
    hill = '<hfield name="h" nrow="3" ncol="3" size="1 1 .3 .1" elevation="0 0 0 0 1 0 0 0 0"/>'
    _, m, d = put('<geom type="hfield" hfield="h"/>', f"<asset>{hill}</asset>")

    def heights(scale):
        points = [[0.1, 0.2, 0], [0, 0, 0], [1, 1, 0], [np.nan, 0, 0]]
        return mxu.ground_height(
            m.replace(hfield_data=scale * m.hfield_data), d, points, if_missed=-1
        ).height

    assert_close(
        jax.vmap(heights)(np.array([1, 0.5])), np.array([[0.24, 0.3, 0, -1], [0.12, 0.15, 0, -1]])
    )


def test_groups_invisible_geoms_and_infinite_planes(lib):
    mj_model, m, d = put(
        '<geom type="plane" size="1 1 1"/><geom size=".2" group="4" rgba="0 0 0 0"/>'
    )
    m, d = (m, d) if lib is mxu else (mj_model, mujoco.MjData(mj_model))
    points = [[0, 0, 0], [9, 9, 0]]
    assert_close(lib.ground_height(m, d, points).height, [0.2, 0])
    assert lib.ground_height(m, d, points).hit.all()
    assert_close(lib.ground_height(m, d, points, groups=[0]).height, [0, 0])
    assert_close(
        lib.ground_height(m, d, points, groups={4}, above=0.1, if_missed=7).height, [0.2, 7]
    )
    assert not lib.ground_height(m, d, points, groups=[]).hit.any()


def box_mesh(name, half_size):
    corners = np.array(list(itertools.product([-1, 1], repeat=3))) * half_size
    return f'<mesh name="{name}" vertex="{" ".join(map(str, corners.ravel()))}"/>'


def test_a_ray_that_starts_inside_a_wall_gives_its_top_and_one_under_a_roof_does_not(lib):
    assets = f"""<asset>{box_mesh("wall", [0.5, 0.6, 1])}{box_mesh("roof", [9, 8, 0.1])}
      <mesh name="tent" inertia="shell" vertex="-9 -8 0  9 -8 0  9 8 0  -9 8 0  1 2 1"
        face="0 1 4  1 2 4  2 3 4  3 0 4"/>
      <hfield name="h" nrow="2" ncol="2" size=".5 .5 4 1" elevation="0 1 0 1"/></asset>"""
    walls = [
        'type="box" size=".5 .5 1"',
        'type="cylinder" size=".5 1"',
        'type="capsule" size=".5 .5"',
        'type="ellipsoid" size=".5 .5 1"',
        'type="mesh" mesh="wall"',
    ]
    geoms = [f'<geom {wall} pos="{2 * i - 6} 0 .9"/>' for i, wall in enumerate(walls)]
    geoms += [
        '<geom type="hfield" hfield="h" pos="4 0 -.1"/>',
        '<geom type="plane" size="1 1 1"/>',
        '<geom type="box" size="9 9 .1" pos="0 0 1.7"/>',
        '<geom type="mesh" mesh="roof" pos="0 0 1.4"/>',
        '<geom type="mesh" mesh="tent" pos="0 0 3"/>',
    ]
    mj_model = spec_of("".join(geoms), assets).compile()
    d = mjx.make_data(mj_model) if lib is mxu else mujoco.MjData(mj_model)
    # Each ray passes through the center of a face, where two of a mesh's triangles meet.
    ground = lib.ground_height(mj_model, d, [[2 * i - 6, 0, 0] for i in range(7)] + [[0, 0, -9]])
    assert_close(ground.height, [1.9] * 6 + [0, 0], 1e-6)
    assert ground.hit.tolist() == [True] * 7 + [False]


def test_the_grid_of_a_mesh_grows_as_its_triangles():
    rng = np.random.default_rng(0)
    rock = rng.uniform(0, 0.5, (3000, 1, 3)) + rng.uniform(0, 0.01, (3000, 3, 3))
    floor = 50.0 * np.array([[[-1, -1, 0], [1, -1, 0], [1, 1, 0]]])
    needles = rng.uniform(-50, 50, (3000, 3, 3))
    for meshes in ([rock, floor], [needles]):
        grid = TriangleGrid.of(meshes)
        assert sum(x.size for x in jax.tree.leaves(grid)) < 21 * 3000
    assert TriangleGrid.of([rock, floor]).counts.max() < 100  # so no ray is slow


def test_a_scan_follows_position_and_heading_alone(lib):
    mj_model, m, d = put('<geom type="plane" size="0 0 1" zaxis="-.1 -.2 1"/>')
    qpos = np.r_[1, 2, 3, mxu.reference.rotations.euler_to_quat([np.pi / 2, 0.3, 0.4], "zyx")]
    m, d = (m, d.replace(qpos=qpos)) if lib is mxu else (mj_model, forward(mj_model, qpos=qpos))
    scan = lib.height_scan(m, d, "robot", "body", [0, 1, 2], [0, 1])
    assert_close(scan.height, 0.5 + np.add.outer([0, 0.2, 0.4], [0, -0.1]))
