"""The cost norms of MuJoCo MPC (Howell et al., 2022), with their gradients and Hessians.

In the formulas, `r` is the length of the vector `x`, and sums run over its entries:

    NULL              x[0]
    QUADRATIC         r² / 2
    L22               (r^q + p^q)^(1/q) - p
    L2                √(r² + p²) - p
    COSH              Σ p² (cosh(x / p) - 1)
    POWER_LOSS        Σ |x|^p
    SMOOTH_ABS_LOSS   Σ (√(x² + p²) - p)
    SMOOTH_ABS2_LOSS  Σ ((|x|^q + p^q)^(1/q) - p)
    RECTIFY_LOSS      Σ p log(1 + exp(x / p)), or Σ max(x, 0) if p <= 0
"""

from mjxutils._src.math.norms import norm, norm_gradient, norm_hessian
from mjxutils.types import NormType

__all__ = ["NormType", "norm", "norm_gradient", "norm_hessian"]
