"""The form of an audit rule, and the queries of a model's options that the rules share."""

from typing import NamedTuple

import mujoco
import numpy as np


class Rule(NamedTuple):
    """One kind of finding, and the elements of a model that it applies to.

    Every rule is yielded for every model, even if it applies to nothing. That is how the manual's
    table and the tests get the full list.

    Attributes:
        code: The finding's code.
        kind: What `applies` is indexed by: a kind of element such as `"joint"`, or `"contact"` for
            the rows of `GeomPairs`, or `"model"` for the model as a whole.
        applies: A mask over those elements, or one bool for `"model"`.
        problem: What goes wrong, as a clause in which "it" is the element.
        fix: What to do about it.
    """

    code: str
    kind: str
    applies: np.ndarray | bool
    problem: str
    fix: str


def is_enabled(m: mujoco.MjModel, flag: str) -> bool:
    """Whether an optional feature such as `"sleep"` is switched on."""
    return bool(m.opt.enableflags & getattr(mujoco.mjtEnableBit, f"mjENBL_{flag.upper()}"))


def has_fluid(m: mujoco.MjModel) -> bool:
    """Whether the model has density, viscosity or wind."""
    return bool(m.opt.density > 0 or m.opt.viscosity > 0 or m.opt.wind.any())
