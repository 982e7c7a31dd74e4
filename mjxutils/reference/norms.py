"""Reference for `mjxutils.norms`: the closed-form value and derivatives, one vector at a time."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from mjxutils._src.validation import check_norm
from mjxutils.types import NormType, Values

__all__ = ["NormType", "norm", "norm_gradient", "norm_hessian"]


def norm(
    x: ArrayLike, norm_type: NormType, *, p: Values | None = None, q: Values | None = None
) -> np.ndarray:
    """Reference for `mxu.norms.norm`: evaluates the norm's formula directly."""
    return _value_gradient_hessian(x, norm_type, p, q)[0]


def norm_gradient(
    x: ArrayLike, norm_type: NormType, *, p: Values | None = None, q: Values | None = None
) -> np.ndarray:
    """Reference for `mxu.norms.norm_gradient`: evaluates a closed-form gradient."""
    return _value_gradient_hessian(x, norm_type, p, q)[1]


def norm_hessian(
    x: ArrayLike, norm_type: NormType, *, p: Values | None = None, q: Values | None = None
) -> np.ndarray:
    """Reference for `mxu.norms.norm_hessian`: evaluates a closed-form Hessian."""
    return _value_gradient_hessian(x, norm_type, p, q)[2]


def _value_gradient_hessian(
    x: ArrayLike, norm_type: NormType, p: Values | None, q: Values | None
) -> tuple[np.ndarray, ...]:
    kind = check_norm(norm_type, p, q)

    def of_vector(x: np.ndarray, p: float, q: float) -> tuple[float, np.ndarray, np.ndarray]:
        if kind == NormType.NULL:
            return x[0], np.eye(len(x))[0], np.zeros((len(x), len(x)))
        if kind in (NormType.L22, NormType.L2):
            return _smooth_length(x, p, q)
        # The other norms are sums over the entries, so their Hessians are diagonal.
        terms = [_of_entry(kind, entry, p, q) for entry in x]
        values, gradient, second_derivatives = np.reshape(terms, (-1, 3)).T
        return values.sum(), gradient, np.diag(second_derivatives)

    over_leading_axes = np.vectorize(of_vector, [float] * 3, signature="(n),(),()->(),(n),(n,n)")
    return over_leading_axes(np.asarray(x, float), 0.0 if p is None else p, 2.0 if q is None else q)


def _smooth_length(x: np.ndarray, p: float, q: float) -> tuple[float, np.ndarray, np.ndarray]:
    """Returns `(|x|^q + p^q)^(1/q) - p`, with its gradient and Hessian."""
    r = math.hypot(*x)
    identity = np.eye(len(x))
    if r == 0:
        curvature = 1 / p if q == 2 and p > 0 else 0
        return 0.0, np.zeros(len(x)), identity * curvature
    direction = x / r
    # The norm is homogeneous in (r, p), so it is evaluated at a scale where no power overflows.
    scale = max(r, p)
    r = r / scale
    p = p / scale
    total = r**q + p**q
    gain = total ** (1 / q - 1) * r ** (q - 2)
    radial = (1 - q) * r**q / total + q - 2
    hessian = gain * (identity + radial * np.outer(direction, direction))
    return scale * (total ** (1 / q) - p), gain * r * direction, hessian / scale


def _of_entry(kind: NormType, x: float, p: float, q: float) -> tuple[float, float, float]:
    """Returns one entry's term of a norm, with its first and second derivative."""
    match kind:
        case NormType.QUADRATIC:
            return x * x / 2, x, 1
        case NormType.COSH:
            return p * p * (np.cosh(x / p) - 1), p * np.sinh(x / p), np.cosh(x / p)
        case NormType.POWER_LOSS if x == 0:
            return 0, 0, 2 if p == 2 else 0
        case NormType.POWER_LOSS:
            return abs(x) ** p, p * np.sign(x) * abs(x) ** (p - 1), p * (p - 1) * abs(x) ** (p - 2)
        case NormType.RECTIFY_LOSS if p <= 0:
            return max(x, 0), 1 if x > 0 else 0, 0
        case NormType.RECTIFY_LOSS:
            return p * np.logaddexp(0, x / p), expit(x / p), expit(x / p) * expit(-x / p) / p
    value, gradient, hessian = _smooth_length(np.array([x]), p, q)
    return value, gradient[0], hessian[0, 0]
