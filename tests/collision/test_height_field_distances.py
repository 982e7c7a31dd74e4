"""Distances from a height field, against brute force over its triangles."""

import jax
import mujoco
import numpy as np
import pytest

import mjxutils as mxu
from mjxutils import reference
from mjxutils.reference.kinematics_from_qpos import posed_data
from tests.mjcf.files import spec_of
from tests.oracles import assert_close

RADIUS = 0.1
HALF_LENGTH = 0.25
TOP = 0.3
PAIRS = [["hill", "ball"], ["rod", "hill"]]
BATCH = 80

pytestmark = pytest.mark.thorough


def scene():
    spec = spec_of(
        f"""<geom name="hill" type="hfield" hfield="hill"/><body><freejoint/>
        <geom name="ball" size="{RADIUS}"/>
        <geom name="rod" type="capsule" size="{RADIUS} {HALF_LENGTH}"/></body>""",
        f'<asset><hfield name="hill" nrow="7" ncol="9" size="1.2 1 {TOP} .4"/></asset>',
    )
    spec.hfield("hill").userdata = np.random.default_rng(0).uniform(size=63)
    return spec.compile()


HILL = scene()


def poses(low, high):
    rng = np.random.default_rng(0)
    quats = rng.normal(size=(BATCH, 4))
    return np.c_[rng.uniform(low, high, (BATCH, 3)), quats / np.linalg.norm(quats, axis=1)[:, None]]


@pytest.fixture(scope="module")
def with_rates():
    def distances(qpos):
        return mxu.compute_geom_distances(HILL, qpos, PAIRS)

    def evaluate(qpos):
        return distances(qpos), jax.jacrev(lambda q: distances(q).distance)(qpos)

    return jax.jit(jax.vmap(evaluate))


@pytest.mark.parametrize(
    ("low", "high"),
    [([-1.8, -1.6, -0.9], [1.8, 1.6, 1.2]), ([-1.3, -1.1, -0.4], [1.3, 1.1, 0.4])],
    ids=["above, beside and below", "in the ground"],
)
def test_against_brute_force(with_rates, low, high):
    qposes = poses(low, high)
    found, _ = with_rates(qposes)
    rows = [reference.compute_geom_distances(HILL, qpos, PAIRS) for qpos in qposes]
    expected = jax.tree.map(lambda *x: np.stack(x), *rows)
    assert (expected.distance > 0).any()
    assert (expected.distance < -RADIUS).any()
    assert_close(found.distance, expected.distance, 1e-9)
    has_normal = np.abs(expected.distance + RADIUS) > 1e-6  # not so for an axis on a wall
    assert_close(*jax.tree.map(lambda x: x[has_normal], (found, expected)), 1e-5)


def test_the_surface_is_the_one_that_c_casts_rays_at():
    d = posed_data(HILL)
    for x, y in np.random.default_rng(0).uniform(-1, 1, (10, 2)):
        drop = mujoco.mj_rayHfield(HILL, d, 0, [x, y, 1], [0, 0, -1])
        found = reference.compute_geom_distances(HILL, [x, y, 1 - drop, 1, 0, 0, 0], PAIRS[0])
        assert_close(found.distance, -RADIUS, 1e-7)


def test_derivatives(with_rates):
    qposes = poses([-1.4, -1.2, -0.1], [1.4, 1.2, 0.6])
    direction = np.random.default_rng(1).normal(size=qposes.shape)
    _, jacobians = with_rates(qposes)
    ahead, behind = (with_rates(qposes + h * direction)[0].distance for h in (1e-7, -1e-7))
    assert_close(np.einsum("bpq,bq->bp", jacobians, direction), (ahead - behind) / 2e-7, 1e-6)

    # On a vertex of the grid, upright and level.
    qposes[:, :3] = 0, 0, TOP * float(HILL.hfield_data[31])
    qposes[:, 3:] = np.resize([[1, 0, 0, 0], [1, 1, 0, 0]], (BATCH, 4))
    found, jacobians = with_rates(qposes)
    assert_close(found.distance[0, 0], -RADIUS)
    assert np.isfinite(jacobians).all()


def test_a_capsule_that_enters_through_a_wall_is_pushed_out(with_rates):
    tilted = [np.cos(1.0), 0, np.sin(1.0), 0]  # it slopes down toward the wall
    found, jacobians = with_rates(np.tile([1.3, 0, -0.25, *tilted], (BATCH, 1)))
    assert_close(found.distance[0, 1], 0.1 - HALF_LENGTH * np.sin(2) - RADIUS)
    assert_close(jacobians[0, 1, :3], [1, 0, 0])
