"""What the audit's rules share: their form, and the geoms that may touch."""

from typing import NamedTuple

import mujoco
import numpy as np


class Rule(NamedTuple):
    """One kind of finding. Every rule is stated for every model, whether it applies or not."""

    code: str
    kind: str
    """That of the elements which `applies` runs over, `"model"`, or `"contact"` for `GeomPairs`."""
    applies: np.ndarray | bool
    problem: str
    mend: str


def is_enabled(m: mujoco.MjModel, flag: str) -> bool:
    return bool(m.opt.enableflags & getattr(mujoco.mjtEnableBit, f"mjENBL_{flag.upper()}"))


def has_fluid(m: mujoco.MjModel) -> bool:
    return bool(m.opt.density > 0 or m.opt.viscosity > 0 or m.opt.wind.any())
