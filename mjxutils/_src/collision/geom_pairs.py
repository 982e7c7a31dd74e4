"""The pairs of geoms that may collide, and the parameters of their contacts."""

from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from mjxutils._src.model.element_types import is_disabled, is_shape
from mjxutils._src.model.selections import geom_set
from mjxutils._src.model.tree import dof_mask
from mjxutils._src.user_warnings import warn
from mjxutils._src.validation import check_model
from mjxutils.types import Elements, Model, SetType

GEOM_TYPES = np.arange(int(mujoco.mjtGeom.mjNGEOMTYPES))
"""Every type that a model's geom can have."""

_PLANE = int(mujoco.mjtGeom.mjGEOM_PLANE)
_HEIGHT_FIELD = int(mujoco.mjtGeom.mjGEOM_HFIELD)
_BODY_BITS = 16  # an `exclude_signature` has one body's id in each half


def get_geom_pairs(
    m: Model,
    name: Elements | None = None,
    set_type: SetType | None = None,
    other_name: Elements | None = None,
    other_type: SetType | None = None,
) -> np.ndarray:
    """Returns the pairs of geoms that MuJoCo tries to collide.

    They are the model's `<pair>` elements, and the pairs that pass its filters: `contype` and
    `conaffinity`, `<exclude>`, and those for parents, for bodies without a joint between them, and
    for bodies that no joint moves. It uses NumPy alone, and warns if it finds no pair.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        name: Keeps the pairs that have a geom of this set: a name, id or pattern, or a sequence.
        set_type: `"geom"`, `"body"` or `"subtree"`. By default, `"geom"`.
        other_name: Keeps those whose other geom is in this set. By default, any geom outside the
            first set. Name the same set twice for a robot's collisions with itself.
        other_type: The other set's type. By default, `set_type`.

    Returns:
        Geom ids, `(n, 2)`. Each pair's first geom is in the first set, if there is one.

    Example:
        >>> mxu.get_geom_pairs(m, "foot_left", "body", "floor", "geom").tolist()
        [[12, 0], [13, 0]]
    """
    check_model(m)
    if name is None and (set_type or other_name is not None):
        raise ValueError("name the first set of geoms: set_type and other_name narrow it down")
    if other_name is None and other_type:
        raise ValueError("other_type has no effect without other_name")
    listed = GeomPairs.of(m)
    if not listed.active:
        warn("there is no pair of geoms, because the model's flags disable contacts")
        return listed.geoms[:0]

    # MJX keeps the pairs of a mocap body and a fixed one, and those of two height fields.
    can_move = dof_mask(m)[m.geom_bodyid].any(axis=1)[listed.geoms].any(axis=1)
    is_ground = listed.between("plane hfield", "plane hfield")
    pairs = listed.geoms[(can_move | (listed.explicit >= 0)) & ~is_ground]
    if name is not None:
        own = geom_set(m, name, set_type or "geom")
        other = ~own
        if other_name is not None:
            other = geom_set(m, other_name, other_type or set_type or "geom")
        first, second = pairs.T
        is_in_order = own[first] & other[second]
        is_kept = is_in_order | (own[second] & other[first])
        pairs = np.where(is_in_order[:, None], pairs, pairs[:, ::-1])[is_kept]
    if not pairs.size:
        warn(
            "MuJoCo tries no such pair of geoms: see their contype and conaffinity. "
            "The functions for distances also take pairs that you list yourself"
        )
    return pairs


class GeomPairs(NamedTuple):
    """The pairs of geoms that MJX tests for collision, in its order.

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
    def of(cls, m: Model) -> "GeomPairs":
        """Returns the pairs of an `MjModel` or an `mjx.Model`."""
        listed = _lower_type_first(m, m.pair_geom1, m.pair_geom2)
        geoms = np.concatenate([listed, *_automatic_pairs(m)])
        explicit = np.full(len(geoms), -1)
        explicit[: m.npair] = np.arange(m.npair)
        if m.npair:  # a <pair> replaces the automatic pair of the same geoms
            keys = geoms[:, 0] * m.ngeom + geoms[:, 1]
            is_kept = (explicit >= 0) | ~np.isin(keys, keys[: m.npair])
            geoms = geoms[is_kept]
            explicit = explicit[is_kept]
        active = not is_disabled(m, "contact") and not is_disabled(m, "constraint")
        return cls(geoms, types=m.geom_type[geoms], explicit=explicit, active=active)

    def select(self, rows: np.ndarray) -> "GeomPairs":
        """Returns the pairs that a mask or an array of indices selects."""
        return GeomPairs(self.geoms[rows], self.types[rows], self.explicit[rows], self.active)

    def involving(self, geom_is_marked: np.ndarray) -> "GeomPairs":
        """Returns the pairs that have one of the geoms in a mask `(ngeom,)`."""
        return self.select(geom_is_marked[self.geoms[:, 0]] | geom_is_marked[self.geoms[:, 1]])

    def between(self, first: str, second: str) -> np.ndarray:
        """Returns a mask of the pairs that have one geom of a type in each of two lists.

        A list is a string of type names with spaces between them, such as `"box mesh"`.
        """
        matches = np.outer(is_shape(GEOM_TYPES, first), is_shape(GEOM_TYPES, second))
        return (matches | matches.T)[self.types[:, 0], self.types[:, 1]]

    def touching(self, m: Model) -> np.ndarray:
        """Returns a mask of the geoms that may be in a contact, `(ngeom,)`."""
        return (np.bincount(self.geoms.ravel(), minlength=m.ngeom) > 0) & self.active

    def has_priority(self, m: Model) -> np.ndarray:
        """Returns which geoms take part in mixing the parameters of each contact, `(n, 2)`.

        That is the geom with the higher `priority`, or both if they tie, or neither in a `<pair>`.
        """
        priority = m.geom_priority[self.geoms]
        return (priority >= priority[:, ::-1]) & (self.explicit < 0)[:, None]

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

    def summed(self, of_pairs: np.ndarray, of_geoms: np.ndarray) -> np.ndarray:
        """Returns each pair's margin or gap. Those of two geoms add, whatever their priority."""
        return self.setting(of_pairs, of_geoms[self.geoms[:, 0]] + of_geoms[self.geoms[:, 1]])

    def by_priority(self, m: Model, of_geoms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the two values that each contact mixes: the same one twice if a geom outranks."""
        first, second = np.where(self.has_priority(m), self.geoms, self.geoms[:, ::-1]).T
        return of_geoms[first], of_geoms[second]

    def condim(self, m: Model) -> np.ndarray:
        """Returns the dimension of each pair's contacts."""
        return self.setting(m.pair_dim, np.maximum(*self.by_priority(m, m.geom_condim)))


def _automatic_pairs(m: Model) -> Iterator[np.ndarray]:
    """Yields, for each body, the pairs `(n, 2)` that it forms with the bodies after it.

    The filters are those under "Collision detection" in MuJoCo's manual.
    """
    geoms = np.flatnonzero(m.geom_contype | m.geom_conaffinity)
    contype = m.geom_contype[geoms]
    conaffinity = m.geom_conaffinity[geoms]
    bodies = m.geom_bodyid[geoms]
    welds = m.body_weldid[bodies]
    parent_welds = m.body_weldid[m.body_parentid[welds]]
    filters_parents = not is_disabled(m, "filterparent")
    excluders, excluded = np.divmod(m.exclude_signature, 1 << _BODY_BITS)

    # Geoms are numbered body by body.
    for body, start, count in zip(
        *np.unique(bodies, return_index=True, return_counts=True), strict=True
    ):
        own = slice(start, start + count)
        is_candidate = (bodies > body) & (welds != welds[start])
        if filters_parents and welds[start] != 0:
            is_related = (parent_welds == welds[start]) | (welds == parent_welds[start])
            is_candidate &= ~is_related | (welds == 0)
        if body in excluders:
            is_candidate &= ~np.isin(bodies, excluded[excluders == body])
        others = np.flatnonzero(is_candidate)

        shared_bits = contype[own, None] & conaffinity[others]
        shared_bits |= conaffinity[own, None] & contype[others]
        rows, columns = np.nonzero(shared_bits)
        order = np.argsort(bodies[others[columns]], kind="stable")
        pairs = _lower_type_first(m, geoms[start + rows[order]], geoms[others[columns[order]]])

        first_type, second_type = m.geom_type[pairs].T
        is_ground_on_ground = (first_type == _PLANE) & (second_type <= _HEIGHT_FIELD)
        yield pairs.compress(~is_ground_on_ground, axis=0)


def _lower_type_first(m: Model, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Returns two arrays of geoms as pairs `(n, 2)`, each in the order of its types."""
    swap = m.geom_type[first] > m.geom_type[second]
    return np.stack([np.where(swap, second, first), np.where(swap, first, second)], 1, dtype=int)
