"""Twins of `mjxutils.norms`: the formulas as they are written, a vector at a time."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from mjxutils._src.validation import check_norm
from mjxutils.types import NormType

__all__ = ["NormType", "norm", "norm_gradient", "norm_hessian"]


def norm(
    x: ArrayLike, norm_type: NormType, *, p: ArrayLike | None = None, q: ArrayLike | None = None
) -> np.ndarray:
    """The value."""
    return _expand(x, norm_type, p, q)[0]


def norm_gradient(
    x: ArrayLike, norm_type: NormType, *, p: ArrayLike | None = None, q: ArrayLike | None = None
) -> np.ndarray:
    """The gradient."""
    return _expand(x, norm_type, p, q)[1]


def norm_hessian(
    x: ArrayLike, norm_type: NormType, *, p: ArrayLike | None = None, q: ArrayLike | None = None
) -> np.ndarray:
    """The Hessian."""
    return _expand(x, norm_type, p, q)[2]


def _expand(x: ArrayLike, norm_type: NormType, p: Any, q: Any) -> tuple[np.ndarray, ...]:
    kind = check_norm(norm_type, p, q)

    def of_vector(x: np.ndarray, p: float, q: float) -> tuple[Any, ...]:
        if kind == NormType.NULL:
            return x[0], np.eye(len(x))[0], np.zeros((len(x), len(x)))
        if kind in (NormType.L22, NormType.L2):
            return _smooth_length(x, p, q)
        values, slopes, curvatures = np.reshape(
            [_of_entry(kind, entry, p, q) for entry in x], (-1, 3)
        ).T
        return values.sum(), slopes, np.diag(curvatures)

    over_leading_axes = np.vectorize(of_vector, [float] * 3, signature="(n),(),()->(),(n),(n,n)")
    return over_leading_axes(np.asarray(x, float), 0.0 if p is None else p, 2.0 if q is None else q)


def _smooth_length(x: np.ndarray, p: float, q: float) -> tuple[float, np.ndarray, np.ndarray]:
    r, identity = math.hypot(*x), np.eye(len(x))
    if r == 0:
        return 0.0, np.zeros(len(x)), identity * (1 / p if q == 2 and p > 0 else 0)
    # The norm is homogeneous, so it can be taken at a scale where no power overflows.
    size, unit = max(r, p), x / r
    r, p = r / size, p / size
    total = r**q + p**q
    gain = total ** (1 / q - 1) * r ** (q - 2)
    hessian = gain * (identity + ((1 - q) * r**q / total + q - 2) * np.outer(unit, unit))
    return size * (total ** (1 / q) - p), gain * r * unit, hessian / size


def _of_entry(kind: NormType, x: float, p: float, q: float) -> tuple[Any, Any, Any]:
    match kind:
        case NormType.QUADRATIC:
            return x * x / 2, x, 1
        case NormType.COSH:
            return p * p * (np.cosh(x / p) - 1), p * np.sinh(x / p), np.cosh(x / p)
        case NormType.POWER_LOSS if x == 0:
            return 0, 0, 2 * (p == 2)
        case NormType.POWER_LOSS:
            return abs(x) ** p, p * np.sign(x) * abs(x) ** (p - 1), p * (p - 1) * abs(x) ** (p - 2)
        case NormType.RECTIFY_LOSS if p <= 0:
            return max(x, 0), x > 0, 0
        case NormType.RECTIFY_LOSS:
            return p * np.logaddexp(0, x / p), expit(x / p), expit(x / p) * expit(-x / p) / p
    value, gradient, hessian = _smooth_length(np.array([x]), p, q)
    return value, gradient[0], hessian[0, 0]
