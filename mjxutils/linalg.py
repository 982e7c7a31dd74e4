"""Blocks, band matrices, small matrices, and the rotations that fit data best."""

from mjxutils.numerics.attitude import principal_eigenvector4, quat_mean, solve_wahba
from mjxutils.numerics.bands import (
    add_block,
    band_nonzeros,
    band_to_dense,
    dense_to_band,
    dense_to_block_band,
    set_block,
    set_block_in_band,
)
from mjxutils.numerics.knots import log_scale
from mjxutils.numerics.small_matrices import determinant3, inverse3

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
