"""Reads a derivative off a ladder of steps, in NumPy, and judges another value by it.

One step cannot tell a wrong derivative from a poor difference. Small steps drown in rounding and
large ones bend, but between them the slopes form a plateau. Its level is the derivative, and its
unevenness is how well that is known.
"""

from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Verdict = Literal["ok", "noise", "kink", "wrong"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)  # from best to worst

_PLATEAU = 4  # steps
_BEYOND_DOUBT = 10  # times the uncertainty
_EVEN = 0.01  # of a plateau's level


class Slopes(NamedTuple):
    """What differences say of each entry of a Jacobian."""

    level: np.ndarray
    uncertainty: np.ndarray
    left: np.ndarray
    right: np.ndarray
    jumps: np.ndarray  # or is undefined on one side
    unnoticed: np.ndarray  # flat only at small steps, as a coarsely rounded function is


def _runs(array: np.ndarray, length: int = _PLATEAU) -> np.ndarray:
    return sliding_window_view(array, length, axis=0)


@np.errstate(all="ignore")
def read_slopes(
    below: np.ndarray, value: np.ndarray, above: np.ndarray, steps: np.ndarray, eps: float
) -> Slopes:
    """From values at `x - steps`, `x` and `x + steps`, where steps grow along the first axis."""

    def without_curvature(rise: np.ndarray) -> np.ndarray:
        slope = rise / steps
        return _runs(
            slope[:-1] - np.diff(slope, axis=0) * steps[:-1] / np.diff(steps, axis=0), _PLATEAU - 1
        )

    lefts, rights = without_curvature(value - below), without_curvature(above - value)
    rounding = eps * np.maximum(np.abs(below), np.abs(above))
    uncertainty = np.maximum(np.ptp(lefts, axis=-1), np.ptp(rights, axis=-1))
    uncertainty = np.nan_to_num(
        uncertainty + _runs(rounding / steps)[..., 1], nan=np.inf, posinf=np.inf
    )
    level, left, right = _runs((above - below) / (2 * steps))[..., 1], lefts[..., 1], rights[..., 1]
    # Where the curvature jumps, a central difference is off and the two sides are not.
    level = np.clip(level, np.fmin(left, right) - uncertainty, np.fmax(left, right) + uncertainty)

    def at(runs: np.ndarray, array: np.ndarray) -> np.ndarray:
        return np.take_along_axis(array, runs[None], axis=0)[0]

    # A plateau at larger steps overrules one that it contradicts. That one is an artefact: of
    # coarse rounding inside the function, or of a guard around zero.
    is_even = np.maximum(uncertainty, np.abs(left - right)) < _EVEN * np.abs(level)
    last = len(level) - 1 - np.argmax(is_even[::-1], axis=0)
    margin = uncertainty + _BEYOND_DOUBT * at(last, np.maximum(uncertainty, np.abs(left - right)))
    overruled = is_even.any(axis=0) & (np.abs(level - at(last, level)) > margin)
    best = np.argmin(np.where(overruled, np.inf, uncertainty), axis=0)

    gaps, moved = above - below, (below != value) | (above != value)
    drift = np.ptp(gaps[:_PLATEAU], axis=0)
    stays_open = np.abs(gaps[0]) > _BEYOND_DOUBT * (drift + _BEYOND_DOUBT * rounding[0])
    # Rounding jumps too: in one stair of many, or by too little to disturb a plateau.
    is_stair = (drift == 0) & (gaps[-1] / gaps[0] >= 2)
    jumps = (stays_open & ~is_stair & ~is_even.any(axis=0)) | np.isinf(uncertainty).all(axis=0)
    unnoticed = moved.any(axis=0) & ~at(best, _runs(moved).any(axis=-1))
    return Slopes(
        at(best, level), at(best, uncertainty), at(best, left), at(best, right), jumps, unnoticed
    )


@np.errstate(all="ignore")
def judge(modes: np.ndarray, slopes: Slopes, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """For Jacobians stacked by mode, each entry's index in `VERDICTS` and its error."""
    is_sure = np.isfinite(slopes.level) & ~slopes.jumps
    output_scale = np.abs(slopes.level).max(axis=0, initial=1, where=is_sure)
    scale = output_scale.max()
    error = np.nan_to_num(np.abs(modes - slopes.level).max(axis=0), nan=np.inf)
    low, high = np.minimum(slopes.left, slopes.right), np.maximum(slopes.left, slopes.right)

    # Each entry is held to its own size, down to a floor for the rounding in its output.
    allowed = np.maximum(tolerance * np.abs(slopes.level), tolerance**1.5 * output_scale)
    allowed = np.maximum(allowed, _BEYOND_DOUBT * slopes.uncertainty)
    kink = slopes.jumps | (high - low > allowed)
    outside = np.maximum(low - modes, modes - high).max(axis=0) > allowed
    at_odds = ~(np.ptp(modes, axis=0) <= tolerance * scale)
    wrong = (outside & ~slopes.jumps & ~slopes.unnoticed) | (at_odds & ~kink)
    return np.select([wrong, kink, error > tolerance * scale], [3, 2, 1], 0), error
