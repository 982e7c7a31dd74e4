"""Which bodies, geoms and degrees of freedom lie above and below which."""

import numpy as np

from mjxutils._src.model.names import resolve_one
from mjxutils.types import Element, Model


def get_body_children(m: Model, body: Element) -> list[int]:
    """The ids of a body's direct children, in increasing order."""
    parent = resolve_one(m, "body", body)
    # The world is recorded as its own parent.
    return (np.flatnonzero(m.body_parentid[1:] == parent) + 1).tolist()


def get_body_geom_ids(m: Model, body: Element) -> list[int]:
    """The ids of a body's own geoms, in increasing order."""
    owner = resolve_one(m, "body", body)
    return np.flatnonzero(m.geom_bodyid == owner).tolist()


def get_subtree_body_ids(m: Model, body: Element) -> list[int]:
    """The ids of a body and all its descendants, in increasing order.

    >>> mxu.get_subtree_body_ids(m, "upper_arm_left")
    [14, 15, 16]
    """
    root = resolve_one(m, "body", body)
    return list(range(root, _subtree_ends(m)[root]))


def get_subtree_geom_ids(m: Model, body: Element) -> list[int]:
    """The ids of the geoms of a body and all its descendants, in increasing order."""
    bodies = get_subtree_body_ids(m, body)
    return np.flatnonzero(np.isin(m.geom_bodyid, bodies)).tolist()


def _subtree_ends(m: Model) -> np.ndarray:
    """MuJoCo numbers bodies depth first, so a subtree is the ids from its root up to this."""
    ends, parents = np.arange(1, m.nbody + 1), m.body_parentid
    for body in range(m.nbody - 1, 0, -1):
        ends[parents[body]] = max(ends[parents[body]], ends[body])
    return ends


def subtree_mask(m: Model) -> np.ndarray:
    """`(nbody, nbody)`: whether the column's body is in the subtree of the row's."""
    bodies = np.arange(m.nbody)
    return (bodies[:, None] <= bodies) & (bodies < _subtree_ends(m)[:, None])


def dof_mask(m: Model) -> np.ndarray:
    """`(nbody, nv)`: whether the degree of freedom moves the body."""
    return subtree_mask(m)[m.dof_bodyid].T


def moving_bodies(m: Model) -> np.ndarray:
    """The ids of the bodies that some joint moves."""
    return np.flatnonzero(dof_mask(m).any(axis=1))
