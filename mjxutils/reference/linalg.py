"""Reference for `mjxutils.linalg`, by MuJoCo's band matrix functions, NumPy and SciPy."""

import itertools

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from mjxutils._src.validation import (
    check_band_block,
    check_block,
    check_count,
    check_positive,
    check_square,
)
from mjxutils.reference.c_interface import call
from mjxutils.types import Values

__all__ = [
    "add_block",
    "band_nonzeros",
    "band_to_dense",
    "dense_to_band",
    "dense_to_block_band",
    "determinant3",
    "inverse3",
    "log_scale",
    "principal_eigenvector4",
    "quat_mean",
    "set_block",
    "set_block_in_band",
    "solve_wahba",
]


def set_block(
    matrix: ArrayLike, block: ArrayLike, row: int, col: int, *, scale: ArrayLike = 1
) -> np.ndarray:
    """Reference for `mxu.linalg.set_block`: assigns to a slice of a copy."""
    result = np.array(matrix, float)
    scaled = np.multiply(scale, block)
    check_block(result.shape, scaled.shape, row, col)
    result[row : row + scaled.shape[0], col : col + scaled.shape[1]] = scaled
    return result


def add_block(
    matrix: ArrayLike, block: ArrayLike, row: int, col: int, *, scale: ArrayLike = 1
) -> np.ndarray:
    """Reference for `mxu.linalg.add_block`: adds a matrix that is zero outside the block."""
    return np.add(matrix, set_block(np.zeros(np.shape(matrix)), block, row, col, scale=scale))


def set_block_in_band(
    band: ArrayLike,
    block: ArrayLike,
    shift: int,
    *,
    scale: ArrayLike = 1,
    row_skip: int = 0,
    add: bool = True,
) -> np.ndarray:
    """Reference for `mxu.linalg.set_block_in_band`: writes the lower triangle row by row."""
    result = np.array(band, float)
    scaled = np.multiply(scale, block)
    check_band_block(result.shape, scaled.shape, row_skip)
    check_block(result.shape, scaled.shape, shift, 0)
    for i in range(row_skip, len(scaled)):
        entries = result[shift + i, -i - 1 :]
        entries[:] = scaled[i, : i + 1] + (entries if add else 0)
    return result


def dense_to_band(matrix: ArrayLike, nband: int) -> np.ndarray:
    """Reference for `mxu.linalg.dense_to_band`, by `mju_dense2Band`."""
    dense = np.asarray(matrix, float)
    check_square("matrix", dense.shape)
    check_count("nband", nband, least=1)
    n = len(dense)
    band = call(mujoco.mju_dense2Band, n * nband, dense, n, nband, 0)
    return band.reshape(-1, nband)


def band_to_dense(band: ArrayLike, *, symmetric: bool = True) -> np.ndarray:
    """Reference for `mxu.linalg.band_to_dense`, by `mju_band2Dense`."""
    n, nband = np.shape(band)
    dense = np.zeros((n, n))
    mujoco.mju_band2Dense(dense, np.ravel(band).astype(float), n, nband, 0, symmetric)
    return dense


def dense_to_block_band(matrix: ArrayLike, block_size: int, num_blocks: int) -> np.ndarray:
    """Reference for `mxu.linalg.dense_to_block_band`: zeroes each block outside the band."""
    result = np.array(matrix, float)
    zeros = np.zeros((block_size, block_size))
    for i, j in itertools.product(range(len(result) // block_size), repeat=2):
        if abs(i - j) >= num_blocks:
            result = set_block(result, zeros, i * block_size, j * block_size)
    return result


def band_nonzeros(n: int, nband: int) -> int:
    """Reference for `mxu.linalg.band_nonzeros`: adds up the lengths of the band's diagonals."""
    return sum(max(n - abs(offset), 0) for offset in range(1 - nband, nband))


def determinant3(matrix: ArrayLike) -> np.ndarray:
    """Reference for `mxu.linalg.determinant3`, by `np.linalg.det`."""
    return np.linalg.det(np.asarray(matrix, float))


def inverse3(matrix: ArrayLike) -> np.ndarray:
    """Reference for `mxu.linalg.inverse3`, by `np.linalg.inv`."""
    return np.linalg.inv(np.asarray(matrix, float))


def _with_canonical_sign(vector: np.ndarray) -> np.ndarray:
    """Flips a unit vector, if needed, so that its first entry larger than 1e-5 is positive."""
    return vector * np.sign(next(entry for entry in vector if abs(entry) > 1e-5))


def principal_eigenvector4(matrix: ArrayLike) -> np.ndarray:
    """Reference for `mxu.linalg.principal_eigenvector4`, by `np.linalg.eigh`."""
    vector = np.linalg.eigh(np.asarray(matrix, float)).eigenvectors[..., -1]
    # Here the last entry decides the sign.
    return np.apply_along_axis(lambda each: _with_canonical_sign(each[::-1])[::-1], -1, vector)


def log_scale(max_value: Values, min_value: Values, n: int) -> np.ndarray:
    """Reference for `mxu.linalg.log_scale`, by `np.geomspace`."""
    check_positive(max_value=max_value, min_value=min_value)
    return np.geomspace(np.asarray(min_value, float), np.asarray(max_value, float), n, axis=-1)


def quat_mean(quats: ArrayLike, *, weights: ArrayLike | None = None) -> np.ndarray:
    """Reference for `mxu.linalg.quat_mean`, by SciPy's `Rotation.mean`."""
    mean = Rotation.from_quat(quats, scalar_first=True).mean(weights)
    return _with_canonical_sign(mean.as_quat(scalar_first=True))


def solve_wahba(
    world: ArrayLike, body: ArrayLike, *, weights: ArrayLike | None = None
) -> np.ndarray:
    """Reference for `mxu.linalg.solve_wahba`, by SciPy's `Rotation.align_vectors`."""
    rotation, _ = Rotation.align_vectors(world, body, weights)
    return _with_canonical_sign(rotation.as_quat(scalar_first=True))
