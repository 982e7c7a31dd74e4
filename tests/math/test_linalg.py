import functools

import jax
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import mjxutils as mxu
from tests.oracles import assert_close, differences, second_differences

reference = mxu.reference.linalg
BLOCK = np.array([[1, 2], [2, 3]])
wahba_jacobian = jax.jit(jax.jacrev(mxu.linalg.solve_wahba))


def test_blocks(lib):
    ones = np.ones((3, 4))
    assert lib.linalg.set_block(ones, BLOCK, 1, 2, scale=2).tolist() == [
        [1, 1, 1, 1],
        [1, 1, 2, 4],
        [1, 1, 4, 6],
    ]
    assert lib.linalg.add_block(ones, BLOCK, 0, 1).tolist() == [
        [1, 2, 3, 1],
        [1, 3, 4, 1],
        [1, 1, 1, 1],
    ]


@pytest.mark.parametrize("place", [(-1, 0), (2, 0), (0, 3)])
def test_a_block_that_does_not_fit(lib, place):
    with pytest.raises(ValueError, match=r"does not fit in \(3, 4\)"):
        lib.linalg.add_block(np.ones((3, 4)), BLOCK, *place)
    assert np.isnan(jax.jit(mxu.linalg.add_block)(np.ones((3, 4)), BLOCK, *place)).any()


def test_block_band(lib):
    assert lib.linalg.dense_to_block_band(np.ones((6, 6)), 2, 2).sum() == 28
    assert lib.linalg.dense_to_block_band(np.ones((7, 7)), 2, 2).sum() == 28 + 13


def test_block_in_band(lib):
    write = functools.partial(lib.linalg.set_block_in_band, block=BLOCK, shift=1, scale=2)
    assert write(np.zeros((4, 3))).tolist() == [[0, 0, 0], [0, 0, 2], [0, 4, 6], [0, 0, 0]]
    assert write(np.ones((4, 3)))[1:3].tolist() == [[1, 1, 3], [1, 5, 7]]
    assert write(np.ones((4, 3)), add=False)[1:3].tolist() == [[1, 1, 2], [1, 4, 6]]
    assert write(np.zeros((4, 3)), row_skip=1).tolist() == [
        [0, 0, 0],
        [0, 0, 0],
        [0, 4, 6],
        [0, 0, 0],
    ]
    with pytest.raises(ValueError, match="wider than the band"):
        write(np.zeros((4, 1)))


def test_a_band_assembled_in_a_scan_is_the_dense_matrix():
    blocks = np.random.default_rng(0).normal(size=(4, 3, 3))
    blocks += blocks.mT

    def add(band, item):
        return mxu.linalg.set_block_in_band(band, *item), None

    band, _ = jax.lax.scan(add, np.zeros((6, 4)), (blocks, np.arange(4)))
    dense = sum(np.pad(block, (i, 3 - i)) for i, block in enumerate(blocks))
    assert_close(mxu.linalg.band_to_dense(band), dense)


@pytest.mark.parametrize("nband", [1, 2, 4, 6])
def test_band_storage_is_mujocos(nband):
    matrix = np.random.default_rng(0).normal(size=(4, 4))
    band = reference.dense_to_band(matrix, nband)
    assert_close(mxu.linalg.dense_to_band(matrix, nband), band)
    for symmetric in (False, True):
        dense = reference.band_to_dense(band, symmetric=symmetric)
        assert_close(mxu.linalg.band_to_dense(band, symmetric=symmetric), dense)
    assert mxu.linalg.band_nonzeros(4, nband) == np.count_nonzero(dense)


def test_band_nonzeros(lib):
    assert [lib.linalg.band_nonzeros(*size) for size in ((4, 2), (2, 5), (4, 0))] == [10, 4, 0]


def test_three_by_three(lib):
    matrix = [[1, 2, 3], [0, 1, 4], [5, 6, 0]]
    assert_close(lib.linalg.determinant3(matrix), 1)
    assert_close(lib.linalg.inverse3(matrix), np.array([[-24, 18, 5], [20, -15, -4], [-5, 4, 1]]))
    with pytest.raises(ValueError, match="ingular"):
        lib.linalg.inverse3(np.ones((3, 3)))


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_inverse_at_any_scale_in_float32(scale):
    matrices = np.float32(
        scale * (3 * np.eye(3) + np.random.default_rng(0).uniform(size=(2, 5, 3, 3)))
    )
    assert_close(
        scale * jax.jit(mxu.linalg.inverse3)(matrices), scale * reference.inverse3(matrices), 1e-6
    )


@pytest.mark.parametrize("quat", [[1, 2, 3, 4], [1, 0, 0, 0], [1, 2, 3, 0]])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (100, 0), (0.01, 0), (1, 5), (1, -5)])
def test_principal_eigenvector(lib, quat, scale, shift):
    quat = quat / np.linalg.norm(quat)
    matrix = scale * (4 * np.outer(quat, quat) - np.eye(4)) + shift * np.eye(4)
    assert_close(lib.linalg.principal_eigenvector4(matrix), quat)


def test_log_scale(lib):
    assert_close(lib.linalg.log_scale(100, 1, 3), [1, 10, 100])
    assert_close(lib.linalg.log_scale(5, 2, 1), [2])
    with pytest.raises(ValueError, match="min_value must be positive, not 0"):
        lib.linalg.log_scale(1, 0, 3)


def test_derivatives_of_the_mean_where_all_agree():
    """Three eigenvalues are equal there."""

    def mean(linalg, z):
        return linalg.quat_mean(z[:8].reshape(2, 4), weights=z[8:])

    start = np.array([1.0, 0, 0, 0, -1, 0, 0, 0, 1, 2])
    ours = functools.partial(mean, mxu.linalg)
    theirs = functools.partial(mean, reference)
    assert_close(jax.jit(jax.jacrev(ours))(start), differences(theirs, start))
    assert_close(jax.jit(jax.hessian(ours))(start), second_differences(theirs, start), 1e-7)


@pytest.mark.parametrize("rotvec", [[0, 0, 0], [0.3, -1, 2], [0, np.pi, 0]])
def test_wahba_recovers_a_rotation(rotvec, tolerance):
    rotation = Rotation.from_rotvec(rotvec)
    body = np.array([[1.0, 0, 0], [0, 2, 1]])
    found = mxu.linalg.solve_wahba(rotation.apply(body), body)
    assert_close(found, rotation.as_quat(scalar_first=True), tolerance)


@pytest.mark.parametrize("weights", [[1.0, 0], [0.0, 0]])
def test_wahba_with_too_little_to_go_on(weights):
    world = np.eye(3)[:2]
    body = np.eye(3)[1:]
    quat = mxu.linalg.solve_wahba(world, body, weights=weights)
    assert_close(mxu.rotations.rotate(body[0], quat), world[0] if weights[0] else body[0])
    assert np.isfinite(wahba_jacobian(world, body, weights=np.array(weights))).all()


def test_bad_weights_are_rejected():
    with pytest.raises(ValueError, match="weights must be zero or more"):
        mxu.linalg.quat_mean(np.eye(4), weights=[1, 1, 1, -1])
    with pytest.raises(ValueError, match=r"weights has shape \(2,\), expected \(4,\)"):
        mxu.linalg.quat_mean(np.eye(4), weights=[1, 1])
