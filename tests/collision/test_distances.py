"""Distances of convex geoms, against `mj_geomDistance`, or brute force where C is inexact."""

import functools

import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils import reference
from mjxutils.cli.robots import draw_states
from mjxutils.reference.kinematics_from_qpos import posed_data
from tests.collision.shapes import (
    EVERY_PAIR,
    aligned_poses,
    brute_force,
    gap,
    random_poses,
    reach,
    two_of_each,
)
from tests.mjcf.files import spec_of
from tests.oracles import assert_close
from tests.tiers import in_tiers, precisions

SCENE = two_of_each()
BATCH = 48
POSES = {
    "random": random_poses(BATCH, 0.12),
    "far": random_poses(BATCH, 1),
    "deep": random_poses(BATCH, 0.01),
    "aligned": aligned_poses(BATCH),
}


def assert_exact(m, pairs, qposes, found, bound):
    """The distance is the true one, the normal has that gap, and the points are on the surfaces."""
    for qpos, distances, fromtos, normals in zip(qposes, *map(np.float64, found), strict=True):
        d = posed_data(m, qpos=qpos)
        expected, _, c_normals = reference.get_geom_distances(m, d, pairs)
        for i in np.flatnonzero(~(np.abs(distances - expected) < bound)):
            expected[i] = brute_force(m, d, pairs[i], [normals[i], c_normals[i]])
        assert_close(distances, expected, bound)
        assert_close(fromtos[:, 3:] - fromtos[:, :3], distances[:, None] * normals, bound)
        assert_close([gap(m, d, *x) for x in zip(pairs, normals, strict=True)], distances, bound)
        for (first, second), fromto, normal in zip(pairs, fromtos, normals, strict=True):
            assert protrusion(m, d, first, fromto[:3], normal) < 10 * bound
            assert protrusion(m, d, second, fromto[3:], -normal) < 10 * bound


DIRECTIONS = np.random.default_rng(0).normal(size=(100, 3))


def protrusion(m, d, geom, point, normal):
    directions = np.vstack([DIRECTIONS, normal + 0.1 * DIRECTIONS])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return (directions @ point - reach(m, d, geom, directions)).max()


@functools.cache
def every_distance(_precision):
    return jax.jit(jax.vmap(lambda qpos: mxu.compute_geom_distances(SCENE, qpos, EVERY_PAIR)))


@precisions("float64", thorough=1)
def test_every_pair_of_shapes(tolerance):
    for name, qposes in POSES.items():
        found = every_distance(tolerance)(qposes)
        # In float32, EPA has too few vertices for shapes that are almost concentric.
        in_float32 = 1e-3 if name in ("deep", "aligned") else 1e-4
        bound = 1e-6 if found.distance.dtype == np.float64 else in_float32
        assert_exact(SCENE, EVERY_PAIR, qposes, found, bound)
    overlaps = every_distance(tolerance)(POSES["random"]).distance < 0
    assert overlaps.any(axis=0).all()
    assert not overlaps.all(axis=0).any()

    poisoned = POSES["aligned"].copy()
    poisoned[0] = np.nan
    after = every_distance(tolerance)(poisoned).distance
    assert np.isnan(after[0]).all()
    np.testing.assert_array_equal(after[1:], found.distance[1:])


ROBOTS = [
    "shadow_hand/scene_right.xml",
    "anymal_c/anymal_c.xml",
    "iiwa14/iiwa14.xml",
    "panda/panda_cube.xml",
    "g1/g1.xml",
]


@pytest.mark.parametrize("path", in_tiers(ROBOTS, quick=0, thorough=1))
def test_real_robots(robots_folder, path):
    m = mujoco.MjModel.from_xml_path(str(robots_folder / path))
    pairs = mxu.get_geom_pairs(m)
    qposes, _ = draw_states(m, 8, 0)
    found = jax.jit(jax.vmap(lambda qpos: mxu.compute_geom_distances(m, qpos, pairs)))(qposes)
    assert_exact(m, pairs, qposes, found, 1e-6)


@pytest.mark.thorough
def test_derivatives_by_qpos_sizes_and_poses():
    """Along a random direction for each pose. Reverse mode is the transpose of forward mode."""
    model = mjx.put_model(SCENE)
    rng = np.random.default_rng(0)

    def distances(qpos, size, pos, quat):
        m = model.replace(geom_size=size, geom_pos=pos, geom_quat=quat)
        return mxu.compute_geom_distances(m, qpos, EVERY_PAIR)

    @jax.jit
    @jax.vmap
    def both_modes(point, direction, weights):
        value, linear = jax.linearize(distances, *point)
        rate = linear(*direction)
        pulled = jax.linear_transpose(linear, *point)(weights)
        products = jax.tree.map(jax.numpy.vdot, [(*weights,), pulled], [(*rate,), direction])
        return value, rate, tuple(map(sum, products))

    def draw(tree):
        return jax.tree.map(lambda x: rng.normal(size=x.shape), tree)

    def at(qposes):
        fields = SCENE.geom_size, SCENE.geom_pos, SCENE.geom_quat
        return qposes, *(np.tile(x, (BATCH, 1, 1)) for x in fields)

    point = at(POSES["random"])
    direction = tuple(x * s for x, s in zip(draw(point), [1, 0.3, 1, 1], strict=True))
    weights = draw(jax.eval_shape(jax.vmap(distances), *point))
    _, rate, (forward, reverse) = both_modes(point, direction, weights)
    assert_close(reverse, forward, 1e-9)

    def moved(step):
        ahead = jax.tree.map(lambda x, v: x + step * v, point, direction)
        return both_modes(ahead, direction, weights)[0]

    def difference(step):
        return jax.tree.map(lambda x, y: (x - y) / (2 * step), moved(step), moved(-step))

    # A short step magnifies the search's tolerance, and a long one may cross a kink.
    misses = [np.abs(rate.distance - difference(step).distance) for step in (1e-7, 1e-5)]
    assert np.minimum(*misses).max() < 1e-4
    # On curved shapes the points have half the digits.
    expected = difference(1e-4)
    for got, want in zip(rate[1:], expected[1:], strict=True):
        errors = np.abs(got - want).max(axis=-1) / (1 + np.abs(want).max(axis=-1))
        assert (np.quantile(errors, 0.9, axis=0) < 1e-2).all()

    _, rate, (forward, reverse) = both_modes(at(POSES["aligned"]), direction, weights)
    assert all(np.isfinite(x).all() for x in (*rate, reverse))
    assert np.abs(rate.distance).max() < 30


@pytest.mark.thorough
def test_the_second_derivative_between_an_edge_and_a_rim():
    m = spec_of(
        """<geom type="box" size=".1 .2 .3" euler="10 20 30"/><body pos=".4 .3 0" euler="50 0 20">
        <joint axis="1 0 0"/><joint type="slide"/><geom type="cylinder" size=".1 .2"/></body>"""
    ).compile()
    hessian = jax.jit(jax.hessian(lambda q: mxu.compute_geom_distances(m, q, [0, 1]).distance))
    rows = [
        np.subtract(*(reference.compute_geom_distance_jacobian(m, x, [0, 1]) for x in (h, -h)))
        for h in 1e-2 * np.eye(2)
    ]
    assert np.abs(rows).max() > 1e-3
    assert_close(hessian(np.zeros(2)), np.array(rows) / 2e-2, 1e-3)


def test_nearly_parallel_capsules_have_the_derivative_of_their_distance():
    m = spec_of(
        """<geom type="capsule" size=".1 .2" euler="10 20 30"/><geom type="box" size=".1 .1 .2"
        euler="10 20 30"/><frame euler="10 20 30"><body pos=".5 0 .05"><joint axis="0 1 0"/>
        <joint type="slide" axis="1 0 0"/><geom type="capsule" size=".1 .2"/></body></frame>"""
    ).compile()
    pairs = [[0, 2], [1, 2]]
    jacobian = jax.jit(jax.jacrev(lambda q: mxu.compute_geom_distances(m, q, pairs).distance))
    for angle in (0, 1e-15, 1e-12, -1e-9, 1e-6, -1e-3):
        by_angle, by_slide = jacobian(np.array([angle, 0.0])).T
        assert_close(by_slide, [1, 1], 1e-5)
        assert np.abs(by_angle).max() <= 0.25 + 1e-3


TERRAIN = '<asset><hfield name="hill" nrow="2" ncol="2" size="1 1 1 1"/></asset>'
ODD = spec_of(
    """<geom name="floor" type="plane" size="1 1 1"/><geom name="hill" type="hfield" hfield="hill"/>
    <body pos="0 0 2"><joint/><geom name="crate" type="box" size="1 1 1"/></body>""",
    TERRAIN,
).compile()


def test_one_pair_by_name(lib):
    found = lib.compute_geom_distances(ODD, [0.0], ["crate", "floor"])
    assert_close((found.distance, found.normal, found.fromto[2::3]), (1, [0, 0, -1], [1, 0]))


@pytest.mark.parametrize(
    ("pairs", "error", "message"),
    [
        ([], ValueError, "pairs is empty"),
        ([0, 1, 2], ValueError, r"shape \(3,\), expected \(n, 2\)"),
        ([["floor", "crate"], ["floor"]], TypeError, "given by its name or integer id"),
        (["floor", "create"], ValueError, "the nearest are 'crate'"),
        (["floor", "*"], ValueError, "pass them to get_geom_pairs"),
        ([2, "crate"], ValueError, "'crate' is paired with itself"),
        (["floor", "hill"], NotImplementedError, "must be a convex solid"),
        (["crate", "hill"], NotImplementedError, r"'crate' \(box\) and geom 'hill' \(hfield\)"),
    ],
)
def test_bad_pairs_raise(lib, pairs, error, message):
    with pytest.raises(error, match=message):
        lib.compute_geom_distances(ODD, [0.0], pairs)


def test_traced_pairs_raise():
    with pytest.raises(TypeError, match="close over them"):
        jax.jit(lambda pairs: mxu.compute_geom_distances(ODD, [0.0], pairs))(np.array([0, 2]))
