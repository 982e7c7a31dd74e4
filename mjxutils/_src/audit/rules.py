"""The form of an audit rule, and the queries and advice that the rules share."""

from typing import NamedTuple

import mujoco
import numpy as np

from mjxutils._src.collision.geom_pairs import GEOM_TYPES, GeomPairs
from mjxutils._src.compat import mjx_private

AT_A_STABLE_TIMESTEP = ", at a timestep that the doctor finds stable"
"""Follows the integrators that a fix names, since a change of integrator can make a model explode.

The audit does not simulate. The doctor, `mjcf.diagnose`, does, and replaces these words with what
it found.
"""

USE_EXPLICIT = f"Euler or RK4{AT_A_STABLE_TIMESTEP}"
ON_GEOMS_OR_PAIR = "on both geoms (on their <pair>, if they have one)"


class Rule(NamedTuple):
    """One kind of finding, and the elements of a model that it applies to.

    Every rule is yielded for every model, even if it applies to nothing. That is how the manual's
    table and the tests get the full list.

    Attributes:
        code: The finding's code.
        kind: What `applies` is indexed by: a kind of element such as `"joint"`, or `"contact"` for
            the rows of `GeomPairs`, or `"model"` for the model as a whole.
        applies: A mask over those elements, or one bool for `"model"`. False stands for none.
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


def has_collider(pairs: GeomPairs) -> np.ndarray:
    """Whether MJX has a collision function for each pair."""
    combinations = np.stack(np.meshgrid(GEOM_TYPES, GEOM_TYPES, indexing="ij"), axis=-1)
    table = mjx_private.has_collider(combinations.reshape(-1, 2)).reshape(len(GEOM_TYPES), -1)
    return table[pairs.types[:, 0], pairs.types[:, 1]]


def has_actuator_damping(m: mujoco.MjModel) -> np.ndarray:
    """Whether each actuator has damping of its own, linear or polynomial."""
    return (m.actuator_damping != 0) | m.actuator_dampingpoly.any(axis=1)


def contact_budgets(m: mujoco.MjModel) -> dict[str, float | None]:
    """Returns the limits on contacts that MJX takes from `<custom>`, or None where one is unset."""
    budgets = {}
    for name in ("max_contact_points", "max_geom_pairs"):
        numeric = mujoco.mj_name2id(m, mujoco.mjtObj.mjOBJ_NUMERIC, name)
        budgets[name] = m.numeric_data[m.numeric_adr[numeric]] if numeric >= 0 else None
    return budgets


def has_fluid(m: mujoco.MjModel) -> bool:
    """Whether the model has density, viscosity or wind."""
    return bool(m.opt.density > 0 or m.opt.viscosity > 0 or m.opt.wind.any())
