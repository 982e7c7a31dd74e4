"""The pairs of geoms that may collide."""

from typing import NamedTuple

import mujoco
import numpy as np

from mjxutils._src.compat import mjx_private
from mjxutils._src.model.element_types import is_disabled, is_shape


class GeomPairs(NamedTuple):
    """The pairs of geoms that MJX considers, with the lower geom type first."""

    geoms: np.ndarray
    types: np.ndarray
    explicit: np.ndarray
    """The id of the `<pair>`, or -1."""
    active: bool
    """Whether contacts are switched on."""

    @classmethod
    def of(cls, m: mujoco.MjModel) -> "GeomPairs":
        rows = mjx_private.geom_pairs(m)
        active = not is_disabled(m, "contact") and not is_disabled(m, "constraint")
        return cls(rows[:, :2], m.geom_type[rows[:, :2]], rows[:, 2], active)

    def between(self, first: str, second: str) -> np.ndarray:
        """The pairs with one geom of a type in each list, such as `"box mesh"`."""
        one, other = is_shape(self.types, first), is_shape(self.types, second)
        return (one & other[:, ::-1]).any(axis=1)

    def setting(self, of_pairs: np.ndarray, mixed: np.ndarray) -> np.ndarray:
        """For each pair, the value in its `<pair>`, or else the one mixed from its geoms."""
        is_explicit, values = self.explicit >= 0, mixed.copy()
        values[is_explicit] = of_pairs[self.explicit[is_explicit]]
        return values

    def touching(self, m: mujoco.MjModel) -> np.ndarray:
        """For each geom, whether it may be in a contact."""
        return np.isin(np.arange(m.ngeom), self.geoms) & self.active
