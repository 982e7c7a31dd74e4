"""The cost norms of MuJoCo MPC (Howell et al., 2022), with their gradients and Hessians.

`NormType` lists the norms and their formulas.
"""

from mjxutils._src.math.norms import norm, norm_gradient, norm_hessian
from mjxutils.types import NormType

__all__ = ["NormType", "norm", "norm_gradient", "norm_hessian"]
