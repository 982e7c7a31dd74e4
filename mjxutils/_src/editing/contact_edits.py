"""Warns about an edit of a geom's contact parameters that changes no contact.

A contact takes its parameters from its `<pair>` if it has one, or else from the geom of higher
priority. Only between geoms of equal priority are they mixed, by the options `fricmix` and
`solmix`. Margins are added whatever the priorities.
"""

from collections.abc import Sequence

import numpy as np
from mujoco import mjx

from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.compat import model_fields
from mjxutils._src.editing.arguments import FieldIndex, concrete_or_nan
from mjxutils._src.editing.field_access import read_field
from mjxutils._src.editing.field_rows import table_shape
from mjxutils._src.model.names import abridged, describe
from mjxutils._src.user_warnings import warn
from mjxutils.types import Values

CONTACT_FIELDS = ("geom_friction", "geom_solref", "geom_solimp", "geom_margin")

# The `condim` from which a contact uses sliding, torsional and rolling friction.
_CONDIM_FOR_FRICTION = np.array([3, 4, 6])
_FRICTION_MIXES = {
    "max": (np.maximum, "the larger friction"),
    "min": (np.minimum, "the smaller friction"),
    "geometric": (np.multiply, "the root of their product"),
}


def check_contact_edits(
    m: mjx.Model, field: str, edits: Sequence[tuple[FieldIndex, Values]]
) -> None:
    """Warns about each of `edit_model`'s writes to a field that changes no contact."""
    before = concrete_or_nan(read_field(m, field))
    after = before.copy()
    selections = np.zeros((len(edits), *before.shape), bool)
    for selection, (index, value) in zip(selections, edits, strict=True):
        after[index] = concrete_or_nan(value)
        selection[index] = True
    shape = table_shape(field, before.shape)
    masks = [selection.reshape(shape) for selection in selections]
    warn_if_no_contact_changes(m, field, before.reshape(shape), after.reshape(shape), masks)


def warn_if_no_contact_changes(
    m: mjx.Model,
    field: str,
    before: np.ndarray,
    after: np.ndarray,
    selections: Sequence[np.ndarray],
) -> None:
    """Warns about each selection of geoms whose new values change none of their contacts.

    Args:
        m: The model.
        field: One of `CONTACT_FIELDS`.
        before: The field's values, `(ngeom, width)`. NaN stands for a traced value.
        after: The values to compare with, in the same form.
        selections: For each name, pattern or whole field that the caller gave, a mask of the
            entries that it sets, `(ngeom, width)`.
    """
    pairs = GeomPairs.of(m)
    before, after = before.astype(np.float32), after.astype(np.float32)
    geoms_by_cause: dict[str, list[int]] = {}
    for selection in selections:
        is_edited = selection & (before != after)
        cause = _why_no_contact_changes(m, pairs, field, before, after, is_edited)
        if is_edited.any() and cause:
            geoms_by_cause.setdefault(cause, []).extend(np.flatnonzero(is_edited.any(axis=1)))
    for cause, geoms in geoms_by_cause.items():
        warn(f"{field} of {_describe_all(m, 'geom', geoms)} changes no contact: {cause}")


def _why_no_contact_changes(
    m: mjx.Model,
    pairs: GeomPairs,
    field: str,
    before: np.ndarray,
    after: np.ndarray,
    is_edited: np.ndarray,
) -> str | None:
    """Returns the causes and their fixes, or None if some contact does change."""
    if not pairs.active:
        return "the model's flags disable contacts"
    # Each pair is taken once from the side of each of its geoms that is edited.
    rows, sides = np.nonzero(is_edited.any(axis=1)[pairs.geoms])
    if not rows.size:
        return "no other geom can collide with it. Check contype, conaffinity and <exclude>"
    own = pairs.geoms[rows, sides]
    other = pairs.geoms[rows, 1 - sides]
    explicit = pairs.explicit[rows]

    # The entries of the contacts' parameters that may still change, as each rule is applied.
    may_change = is_edited[own]
    causes = []

    def rule_out(is_lost: np.ndarray) -> np.ndarray:
        """Takes out these entries, and returns a mask of the pairs that had some of them."""
        was_possible = (may_change & is_lost).any(axis=1)
        may_change[...] &= ~is_lost
        return was_possible

    if (lost := rule_out(explicit[:, None] >= 0)).any():
        pair_field = field.replace("geom", "pair")
        causes.append(
            f"it is set by {_describe_all(m, 'pair', explicit[lost])}, so edit {pair_field}"
        )
    if field != "geom_margin":
        priority = (m.geom_priority[own] - m.geom_priority[other])[:, None]
        if (lost := rule_out(priority < 0)).any():
            winners = _describe_all(m, "geom", other[lost])
            causes.append(f"the higher priority of {winners} wins, so edit that instead")
        if field == "geom_friction":
            condim = pairs.condim(m)[rows]
            if (lost := rule_out(condim[:, None] < _CONDIM_FOR_FRICTION)).any():
                causes.append(f"condim {condim[lost].max()} has no such friction, so raise condim")
        # The other geom may be edited too. So that only this geom's edit counts, the other is
        # kept at its old value, and then at its new one.
        is_same = np.ones_like(may_change)
        for other_values in (before[other], after[other]):
            pair_values = (np.stack([x[own], other_values]) for x in (before, after))
            rule, is_same_here = _mixes_to_the_same(m, field, *pair_values)
            is_same &= is_same_here
        if (lost := rule_out((priority == 0) & is_same)).any():
            winners = _describe_all(m, "geom", other[lost])
            causes.append(f"{winners} wins, because {rule}, so edit that too")
    return None if may_change.any() else "; ".join(causes)


def _mixes_to_the_same(
    m: mjx.Model, field: str, before: np.ndarray, after: np.ndarray
) -> tuple[str, np.ndarray]:
    """Returns the rule by which one geom can hide the other's change, and where it does so.

    `before` and `after` have the values of both geoms of each pair, `(2, n, width)`.
    """
    if field == "geom_friction":
        fricmix = model_fields.friction_mix(m)
        mix, result = _FRICTION_MIXES[fricmix]
        return f'fricmix="{fricmix}" takes {result}', mix(*before) == mix(*after)
    if field == "geom_solref" and model_fields.averages_solref(m):
        is_direct = (before[..., :1] <= 0).any(axis=0) & (after[..., :1] <= 0).any(axis=0)
        is_same = is_direct & (np.minimum(*before) == np.minimum(*after))
        return 'solmix="average" takes the most negative solref', is_same
    return "", np.zeros(before.shape[1:], bool)  # an average changes with either value


def _describe_all(m: mjx.Model, kind: str, ids: Sequence[int] | np.ndarray) -> str:
    return abridged([describe(m, kind, i) for i in np.unique(ids)])
