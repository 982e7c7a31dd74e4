"""The pairs of geoms that may collide."""

from typing import NamedTuple

import mujoco
import numpy as np

from mjxutils._src.compat import mjx_private
from mjxutils._src.model.element_types import is_disabled, is_shape


class GeomPairs(NamedTuple):
    """The pairs of geoms that MJX tests for collision.

    Attributes:
        geoms: The ids of each pair's geoms, `(n, 2)`, with the lower geom type first.
        types: The types of those geoms, `(n, 2)`.
        explicit: The id of each pair's `<pair>` element, or -1 if it has none, `(n,)`.
        active: Whether the model has contacts enabled.
    """

    geoms: np.ndarray
    types: np.ndarray
    explicit: np.ndarray
    active: bool

    @classmethod
    def of(cls, m: mujoco.MjModel) -> "GeomPairs":
        """Returns the pairs of a model."""
        rows = mjx_private.geom_pairs(m)
        geoms = rows[:, :2]
        active = not is_disabled(m, "contact") and not is_disabled(m, "constraint")
        return cls(geoms, types=m.geom_type[geoms], explicit=rows[:, 2], active=active)

    def between(self, first: str, second: str) -> np.ndarray:
        """Returns a mask of the pairs that have one geom of a type in each of two lists.

        A list is a string of type names with spaces between them, such as `"box mesh"`.
        """
        in_first = is_shape(self.types, first)
        in_second = is_shape(self.types, second)
        return (in_first & in_second[:, ::-1]).any(axis=1)

    def setting(self, of_pairs: np.ndarray, mixed: np.ndarray) -> np.ndarray:
        """Returns a contact parameter of each pair, such as its margin.

        Args:
            of_pairs: The model's `pair_*` field, which applies to explicit pairs.
            mixed: For each pair, the value that MuJoCo would mix from its two geoms.
        """
        is_explicit = self.explicit >= 0
        values = mixed.copy()
        values[is_explicit] = of_pairs[self.explicit[is_explicit]]
        return values

    def touching(self, m: mujoco.MjModel) -> np.ndarray:
        """Returns a mask of the geoms that may be in a contact, `(ngeom,)`."""
        return np.isin(np.arange(m.ngeom), self.geoms) & self.active
