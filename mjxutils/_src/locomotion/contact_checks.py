"""Warns when a contact query can only give zero, or forces that the solver has not found."""

from collections.abc import Sequence

import numpy as np
from mujoco import mjx

from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.model.element_types import is_disabled
from mjxutils._src.model.names import abridged
from mjxutils._src.user_warnings import warn

# From here on, the mean ground force of a legged robot is within a few percent. The manual's page
# on locomotion has the figures.
_MIN_ITERATIONS = 5


def warn_if_unconverged(m: mjx.Model) -> None:
    """Warns if the solver stops too early for the contact forces to mean anything."""
    if m.opt.iterations < _MIN_ITERATIONS:
        warn(
            f"with iterations={m.opt.iterations} the constraint solver may not converge, and "
            "contact forces can then be several times too large, in the C engine too. Set "
            f"iterations to {_MIN_ITERATIONS} or more in <option>, and check mxu.solver_residual"
        )


def warn_if_never_touching(
    m: mjx.Model, labels: Sequence[str], other_label: str, own: np.ndarray, other: np.ndarray
) -> None:
    """Warns about the sets of geoms that can collide with no geom of their other set.

    Args:
        m: The model.
        labels: How to name each of `n` sets.
        other_label: How to name what they might touch.
        own: A mask of each set's geoms, `(n, ngeom)`.
        other: A mask of the geoms that each might touch, `(n, ngeom)`.
    """
    pairs = GeomPairs.of(m)
    can_touch = (own[:, pairs.geoms] & other[:, pairs.geoms[:, ::-1]]).any(axis=(1, 2))
    labels_by_cause: dict[str, list[str]] = {}
    for i in np.flatnonzero(~(can_touch & pairs.active)).tolist():
        cause = _why_no_pair(m, np.flatnonzero(own[i]), np.flatnonzero(other[i]))
        labels_by_cause.setdefault(cause, []).append(labels[i])
    for cause, dead in labels_by_cause.items():
        warn(
            f"{abridged(dead)} can never touch {other_label}, so the result is always "
            f"False or zero: {cause}"
        )


def _why_no_pair(m: mjx.Model, own: np.ndarray, other: np.ndarray) -> str:
    """Applies MuJoCo's collision filters in turn, and names the one that leaves no pair."""
    for flag in ("contact", "constraint"):
        if is_disabled(m, flag):
            return f'the model has <flag {flag}="disable"/>'
    if not own.size:
        return "it has no geom"
    if not other.size:
        return "there is no such geom outside the first set"

    first, second = (ids.ravel() for ids in np.meshgrid(own, other))
    weld = m.body_weldid[m.geom_bodyid]
    is_left = weld[first] != weld[second]
    if not is_left.any():
        return "no joint lies between them"
    contype, conaffinity = m.geom_contype, m.geom_conaffinity
    is_left &= (contype[first] & conaffinity[second] | contype[second] & conaffinity[first]) != 0
    if not is_left.any():
        return "no contype of one shares a bit with a conaffinity of the other. Add a <pair>"
    parent = m.body_weldid[m.body_parentid[weld]]
    are_adjacent = (weld[first] == parent[second]) | (weld[second] == parent[first])
    are_filtered = are_adjacent & (weld[first] > 0) & (weld[second] > 0)
    if not is_disabled(m, "filterparent") and are_filtered[is_left].all():
        return "MuJoCo does not collide a body with its parent. Add a <pair>"
    return "an <exclude> keeps their bodies from colliding. Remove it, or add a <pair>"
