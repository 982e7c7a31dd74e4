"""Runs a step on the Warp back end, which has its own solver and no derivatives."""

from collections.abc import Callable

from mujoco import mjx

from mjxutils._src.compat import warp
from mjxutils._src.step.inputs import check_step_inputs
from mjxutils._src.validation import check_step_options
from mjxutils.types import Precontact, Solver


def run_on_warp(
    stage: Callable[[mjx.Model, mjx.Data], mjx.Data],
    m: mjx.Model,
    d: mjx.Data,
    solver: Solver,
    precontact: Precontact | None = None,
) -> mjx.Data:
    """Checks the arguments, and calls `mjx.forward` or `mjx.step`. The options change no value."""
    check_step_inputs(m, d)
    check_step_options(solver, precontact)
    return stage(*warp.rejecting_derivatives(m, d))
