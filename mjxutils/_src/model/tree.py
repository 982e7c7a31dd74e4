"""The kinematic tree: children, subtrees, and which degrees of freedom move which bodies."""

import numpy as np

from mjxutils._src.model.names import resolve_one
from mjxutils.types import Element, Model


def get_body_children(m: Model, body: Element) -> list[int]:
    """Returns the ids of a body's direct children.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        body: The body's name or id.

    Returns:
        Body ids, in increasing order.

    Example:
        >>> mxu.get_body_children(m, "upper_arm_left")
        [15]
    """
    parent = resolve_one(m, "body", body)
    # Skip the world, which MuJoCo records as its own parent.
    return (np.flatnonzero(m.body_parentid[1:] == parent) + 1).tolist()


def get_body_geom_ids(m: Model, body: Element) -> list[int]:
    """Returns the ids of a body's own geoms.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        body: The body's name or id.

    Returns:
        Geom ids, in increasing order.

    Example:
        >>> [mj_model.geom(i).name for i in mxu.get_body_geom_ids(m, "world")]
        ['floor']
    """
    body_id = resolve_one(m, "body", body)
    return np.flatnonzero(m.geom_bodyid == body_id).tolist()


def get_subtree_body_ids(m: Model, body: Element) -> list[int]:
    """Returns the ids of a body and all its descendants.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        body: The name or id of the subtree's root.

    Returns:
        Body ids, in increasing order, so the root comes first.

    Example:
        >>> mxu.get_subtree_body_ids(m, "upper_arm_left")
        [14, 15, 16]
    """
    root = resolve_one(m, "body", body)
    return list(range(root, _subtree_ends(m)[root]))


def get_subtree_geom_ids(m: Model, body: Element) -> list[int]:
    """Returns the ids of the geoms of a body and all its descendants.

    Args:
        m: An `mjx.Model` or an `MjModel`.
        body: The name or id of the subtree's root.

    Returns:
        Geom ids, in increasing order.

    Example:
        >>> [mj_model.geom(i).name for i in mxu.get_subtree_geom_ids(m, "lower_arm_left")]
        ['lower_arm_left', 'hand_left']
    """
    bodies = get_subtree_body_ids(m, body)
    return np.flatnonzero(np.isin(m.geom_bodyid, bodies)).tolist()


def _subtree_ends(m: Model) -> np.ndarray:
    """Returns, for each body, one more than the last id in its subtree.

    MuJoCo numbers bodies depth first, so a subtree is `range(root, ends[root])`.
    """
    ends = np.arange(1, m.nbody + 1)
    parents = m.body_parentid
    for body in range(m.nbody - 1, 0, -1):
        ends[parents[body]] = max(ends[parents[body]], ends[body])
    return ends


def subtree_mask(m: Model) -> np.ndarray:
    """Returns a mask `(nbody, nbody)` whose `[i, j]` says if body `j` is in the subtree of `i`."""
    bodies = np.arange(m.nbody)
    return (bodies[:, None] <= bodies) & (bodies < _subtree_ends(m)[:, None])


def dof_mask(m: Model) -> np.ndarray:
    """Returns a mask `(nbody, nv)` whose `[i, j]` says if degree of freedom `j` moves body `i`."""
    return subtree_mask(m)[m.dof_bodyid].T


def relative_motion(m: Model, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For pairs of bodies, `(n, nv)`: 1 if a dof moves only the second, -1 if only the first."""
    moves = dof_mask(m).astype(np.int8)
    return moves[second] - moves[first]


def moving_bodies(m: Model) -> np.ndarray:
    """Returns the ids of the bodies that some joint moves."""
    return np.flatnonzero(dof_mask(m).any(axis=1))
