import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial import ConvexHull

import mjxutils as mxu
from tests.oracles import assert_close
from tests.tiers import in_tiers

reference = mxu.reference.geometry
SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0.5, 0.5], [0.5, 0]])


def corners(hull):
    return hull.indices[: hull.count].tolist()


@jax.jit
@jax.vmap
def everything(point, points, mask):
    def margin(point, points):
        return mxu.geometry.support_margin(point, points, mask=mask, if_empty=-1)

    nearest = mxu.geometry.nearest_in_hull(point, points, mask=mask)
    gradients = jax.grad(lambda *args: margin(*args).sum(), (0, 1))(point, points)
    return mxu.geometry.hull_2d(points, mask=mask), nearest, margin(point, points), gradients


def test_project_to_segment(lib):
    found = lib.geometry.project_to_segment(
        [[0.5, 1, 0], [3, 1, 1], [-1, 1, 1]], [0, 0, 0], [2, 0, 0]
    )
    assert_close(found, np.array([[0.5, 0, 0], [2, 0, 0], [0, 0, 0]]))
    assert_close(lib.geometry.project_to_segment([5, 5], [1, 2], [1, 2]), [1, 2])


def test_projection_at_a_tiny_scale_and_on_no_length():
    x = np.float32([1e-30, 1e-30])
    end = np.float32([2e-30, 0])
    assert_close(mxu.geometry.project_to_segment(x, 0 * x, end) * 1e30, [1, 0], 1e-6)
    gradients = jax.jacrev(mxu.geometry.project_to_segment, (0, 1, 2))(
        np.ones(2), np.zeros(2), np.zeros(2)
    )
    assert_close(gradients, (np.zeros((2, 2)), np.eye(2), np.zeros((2, 2))))


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        (SQUARE, [2, 3, 0, 1]),
        (1e-8 * SQUARE, [2, 3, 0, 1]),
        ([[0, 0], [1, 0], [2, 0]], [2, 0]),
        ([[0, 0], [1, 0]], [0, 1]),
        ([[1, 1]] * 3, [0]),
        ([[1, 1]] * 2, [0]),
        ([[1, 1]], [0]),
        ([], []),
    ],
)
def test_checked_hulls(lib, points, expected):
    assert corners(lib.geometry.hull_2d(points)) == expected


@pytest.mark.parametrize(
    ("points", "point", "nearest", "margin"),
    [
        (SQUARE, [2, 0.5], [1, 0.5], -1),
        (SQUARE, [2, 2], [1, 1], -np.sqrt(2)),
        (SQUARE, [0.3, 0.4], [0.3, 0.4], 0.3),
        ([[1, 1]], [4, 5], [1, 1], -5),
        ([[0, 0], [1, 0]], [5, 0], [1, 0], -4),
        ([[0, 0], [1, 0]], [0.5, 2], [0.5, 0], -2),
        ([], [4, 5], [4, 5], -np.inf),
    ],
)
def test_checked_approaches(lib, points, point, nearest, margin):
    assert_close(lib.geometry.nearest_in_hull(point, points), nearest)
    assert lib.geometry.support_margin(point, points) == pytest.approx(margin)


@pytest.mark.parametrize("n", in_tiers([8, 200, 3], thorough=1))
def test_against_qhull(n, tolerance):
    rng = np.random.default_rng(n)
    clouds = rng.normal(size=(20, n, 2))
    points = rng.normal(size=(20, 2))
    hulls, _, margins, _ = everything(points, clouds, np.ones((20, n), bool))
    for indices, count, margin, cloud, point in zip(*hulls, margins, clouds, points, strict=True):
        qhull = ConvexHull(cloud)
        start = np.argmax(cloud[qhull.vertices, 0])
        assert indices[:count].tolist() == np.roll(qhull.vertices, -start).tolist()
        depth = -np.max(qhull.equations @ [*point, 1])
        if depth > 0:
            assert_close(margin, depth, tolerance)


def degenerate(kind, rng):
    """Three hundred sets of six points, with some points to ask about."""
    if kind == "grid":  # repeats, straight edges and queries on them
        return rng.integers(0, 3, (300, 6, 2)) * 1.0, rng.integers(-2, 7, (300, 4, 2)) / 2
    noise = 10.0 ** rng.integers(-18, -3, (300, 1, 1)) * rng.normal(size=(300, 10, 2))
    if kind == "near duplicates":
        points = np.tile(rng.normal(size=(300, 3, 2)), (1, 2, 1))
        return points + noise[:, :6], rng.normal(size=(300, 4, 2))
    direction = rng.normal(size=(300, 1, 2)) * rng.choice([0, 1, 1], (300, 1, 2))
    line = rng.normal(size=(300, 1, 2)) + rng.normal(size=(300, 10, 1)) * direction + noise
    line[:, 9] += rng.normal(size=(300, 2))
    return line[:, :6], line[:, 6:]


@pytest.mark.parametrize("kind", ["grid", "line", "near duplicates"])
@pytest.mark.parametrize(
    ("dtype", "scale", "bound"),
    [
        ("float64", 1.0, 1e-9),
        ("float32", 1.0, 1e-4),
        pytest.param("float32", 2.0**-70, 1e-4, marks=pytest.mark.thorough),
        pytest.param("float32", 2.0**70, 1e-4, marks=pytest.mark.thorough),
    ],
)
def test_degenerate_sets_against_exact_arithmetic(kind, dtype, scale, bound):
    rng = np.random.default_rng(0)
    clouds, points = (each.astype(dtype) for each in degenerate(kind, rng))
    masks = rng.uniform(size=(300, 6)) < rng.uniform(0.2, 1.5, (300, 1))
    hidden = np.where(masks[..., None], clouds, np.nan)
    hulls, nearest, margins, gradients = jax.device_get(
        everything(scale * points, scale * hidden, masks)
    )
    chex.assert_tree_all_finite(gradients)
    for i, (cloud, point, mask) in enumerate(zip(clouds, points, masks, strict=True)):
        listed = hulls.indices[i, : hulls.count[i]].tolist()
        assert len(set(listed)) == len(listed)
        assert mask[listed].all()
        if kind == "grid":
            assert hulls.indices[i].tolist() == reference.hull_2d(cloud, mask=mask).indices.tolist()
        assert_close(nearest[i] / scale, reference.nearest_in_hull(point, cloud, mask=mask), bound)
        expected = reference.support_margin(point, cloud, mask=mask, if_empty=-1 / scale)
        assert_close(margins[i] / scale, expected, bound)


@pytest.mark.parametrize(
    ("point", "gradient"),
    [([0.9, 0.5], [-1, 0]), ([1, 0.5], [-1, 0]), ([3, 0.5], [-1, 0]), ([4, 5], [-0.6, -0.8])],
)
def test_derivative_of_the_margin_inside_on_the_edge_and_outside(point, gradient):
    by_point, by_feet = jax.grad(mxu.geometry.support_margin, (0, 1))(
        jnp.array(point, float), SQUARE
    )
    assert_close((by_point, -by_feet.sum(axis=0)), (gradient, gradient))


def test_a_nan_foot_that_counts_gives_nan():
    feet = np.vstack([SQUARE, [np.nan, 0]])
    assert np.isnan(jax.jit(mxu.geometry.support_margin)(np.full(2, 0.5), feet))


def test_bad_input_raises(lib):
    with pytest.raises(ValueError, match=r"points has shape \(4, 3\), expected \(n, 2\)"):
        lib.geometry.hull_2d(np.zeros((4, 3)))
    with pytest.raises(ValueError, match=r"mask has shape \(2,\), expected \(6,\)"):
        lib.geometry.support_margin([0, 0], SQUARE, mask=[True, False])
