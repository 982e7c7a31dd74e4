"""Estimates derivatives from finite differences at many step sizes, and judges autodiff by them.

One step size cannot tell a wrong derivative from a poor difference. Rounding error dominates at
small steps and truncation error at large ones. Between them, the difference quotients form a
plateau. Its level is the derivative, and its spread is the uncertainty.

Everything here is NumPy, in float64.
"""

from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Verdict: TypeAlias = Literal["ok", "noise", "kink", "wrong"]

# From best to worst.
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

# A window is this many consecutive step sizes. Each window gives one estimate.
_WINDOW = 4
# A window is a plateau if its spread is below this fraction of its derivative.
_PLATEAU_SPREAD = 0.01
# A disagreement is significant if it is this many times the uncertainty.
_SIGNIFICANT = 10


class Estimate(NamedTuple):
    """What finite differences say about a Jacobian. Every field is `(inputs, outputs)`.

    Attributes:
        derivative: The central difference.
        uncertainty: How far `derivative` may be from the truth.
        left: The derivative from below.
        right: The derivative from above.
        has_jump: Whether the function is discontinuous, or undefined on one side.
        is_quantized: Whether the function is constant at the chosen steps but not at others, as a
            coarsely rounded function is.
    """

    derivative: np.ndarray
    uncertainty: np.ndarray
    left: np.ndarray
    right: np.ndarray
    has_jump: np.ndarray
    is_quantized: np.ndarray


@np.errstate(all="ignore")
def estimate_derivatives(
    below: np.ndarray, value: np.ndarray, above: np.ndarray, steps: np.ndarray, eps: float
) -> Estimate:
    """Estimates each entry of a Jacobian from the window of step sizes that suits it best.

    Args:
        below: `f(x - steps)`, `(sizes, inputs, outputs)`.
        value: `f(x)`, `(outputs,)`.
        above: `f(x + steps)`, `(sizes, inputs, outputs)`.
        steps: `(sizes, inputs, 1)`, increasing along the first axis.
        eps: The machine epsilon of `f`.
    """
    # One estimate for each window, along the first axis. It is that of the window's second step.
    lefts = _extrapolated_quotients(value - below, steps)
    rights = _extrapolated_quotients(above - value, steps)
    left = lefts[..., 1]
    right = rights[..., 1]
    rounding = eps * np.maximum(np.abs(below), np.abs(above))
    spread = np.maximum(np.ptp(lefts, axis=-1), np.ptp(rights, axis=-1))
    uncertainty = spread + _windows(rounding / steps)[..., 1]
    uncertainty = np.nan_to_num(uncertainty, nan=np.inf, posinf=np.inf)
    central = _windows((above - below) / (2 * steps))[..., 1]
    # Where the second derivative jumps, a central difference is off and the one-sided ones are not.
    lowest = np.fmin(left, right) - uncertainty
    highest = np.fmax(left, right) + uncertainty
    derivative = np.clip(central, lowest, highest)

    # The plateau at the largest steps overrules any window that it contradicts. Such a window is an
    # artifact of coarse rounding inside the function, or of a guard around zero.
    unevenness = np.maximum(uncertainty, np.abs(left - right))
    is_plateau = unevenness < _PLATEAU_SPREAD * np.abs(derivative)
    has_plateau = is_plateau.any(axis=0)
    last_plateau = len(derivative) - 1 - np.argmax(is_plateau[::-1], axis=0)
    margin = uncertainty + _SIGNIFICANT * _pick(unevenness, last_plateau)
    is_overruled = has_plateau & (np.abs(derivative - _pick(derivative, last_plateau)) > margin)
    best = np.argmin(np.where(is_overruled, np.inf, uncertainty), axis=0)

    # A jump that is too small to disturb a plateau is put down to rounding.
    is_discontinuous = _is_discontinuous(above - below, rounding) & ~has_plateau
    is_undefined = np.isinf(uncertainty).all(axis=0)
    changes = (below != value) | (above != value)
    changes_in_best = _pick(_windows(changes).any(axis=-1), best)
    return Estimate(
        derivative=_pick(derivative, best),
        uncertainty=_pick(uncertainty, best),
        left=_pick(left, best),
        right=_pick(right, best),
        has_jump=is_discontinuous | is_undefined,
        is_quantized=changes.any(axis=0) & ~changes_in_best,
    )


def _windows(array: np.ndarray, length: int = _WINDOW) -> np.ndarray:
    """Returns sliding windows over the first axis, with each one's entries on a new last axis."""
    return sliding_window_view(array, length, axis=0)


def _pick(by_window: np.ndarray, window: np.ndarray) -> np.ndarray:
    """Returns, for each entry of the Jacobian, its value in the window that `window` gives."""
    return np.take_along_axis(by_window, window[None], axis=0)[0]


def _extrapolated_quotients(change: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Returns windows of one-sided difference quotients, without their first-order error.

    This is Richardson extrapolation: the line through the quotients at two neighboring step sizes
    is followed to a step of zero.
    """
    quotient = change / steps
    error = np.diff(quotient, axis=0) * steps[:-1] / np.diff(steps, axis=0)
    return _windows(quotient[:-1] - error, _WINDOW - 1)


def _is_discontinuous(gaps: np.ndarray, rounding: np.ndarray) -> np.ndarray:
    """Returns whether the gaps `f(x + h) - f(x - h)` fail to close as `h` shrinks."""
    drift = np.ptp(gaps[:_WINDOW], axis=0)
    stays_open = np.abs(gaps[0]) > _SIGNIFICANT * (drift + _SIGNIFICANT * rounding[0])
    # A rounded function jumps too, but as a staircase: a large step crosses several of its stairs.
    is_staircase = (drift == 0) & (gaps[-1] / gaps[0] >= 2)
    return stays_open & ~is_staircase


@np.errstate(all="ignore")
def judge(
    jacobians: np.ndarray, estimate: Estimate, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Compares the Jacobians from autodiff with each other and with finite differences.

    Args:
        jacobians: `(modes, inputs, outputs)`, from forward mode, reverse mode or both.
        estimate: The finite differences.
        tolerance: The relative error that is allowed.

    Returns:
        Each entry's verdict as an index into `VERDICTS`, and its error. Both are
        `(inputs, outputs)`.
    """
    size = np.abs(estimate.derivative)
    is_reliable = np.isfinite(size) & ~estimate.has_jump
    output_scale = size.max(axis=0, initial=1, where=is_reliable)
    overall_tolerance = tolerance * output_scale.max()
    error = np.nan_to_num(np.abs(jacobians - estimate.derivative).max(axis=0), nan=np.inf)

    # Each entry is judged relative to its own size, down to a floor for the rounding in its output.
    allowed = np.maximum(tolerance * size, tolerance**1.5 * output_scale)
    allowed = np.maximum(allowed, _SIGNIFICANT * estimate.uncertainty)
    low = np.minimum(estimate.left, estimate.right)
    high = np.maximum(estimate.left, estimate.right)
    is_kink = estimate.has_jump | (high - low > allowed)

    is_outside = np.maximum(low - jacobians, jacobians - high).max(axis=0) > allowed
    contradicts_differences = is_outside & ~estimate.has_jump & ~estimate.is_quantized
    # Written as a negation so that a NaN counts as a disagreement.
    modes_disagree = ~(np.ptp(jacobians, axis=0) <= overall_tolerance)
    is_wrong = contradicts_differences | (modes_disagree & ~is_kink)

    verdicts = np.select(
        [is_wrong, is_kink, error > overall_tolerance],
        [VERDICTS.index("wrong"), VERDICTS.index("kink"), VERDICTS.index("noise")],
        default=VERDICTS.index("ok"),
    )
    return verdicts, error
