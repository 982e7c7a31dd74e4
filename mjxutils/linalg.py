"""Matrix blocks, band matrices, 3 by 3 matrices, and fitting rotations to data."""

from mjxutils._src.math.band_matrices import (
    add_block,
    band_nonzeros,
    band_to_dense,
    dense_to_band,
    dense_to_block_band,
    set_block,
    set_block_in_band,
)
from mjxutils._src.math.knots import log_scale
from mjxutils._src.math.matrix3 import determinant3, inverse3
from mjxutils._src.math.rotation_fitting import principal_eigenvector4, quat_mean, solve_wahba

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
