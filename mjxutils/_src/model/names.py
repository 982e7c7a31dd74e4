"""Resolves the names and ids of a model's elements, and words the errors for unknown ones."""

import difflib
import fnmatch
from collections.abc import Iterable, Sequence
from typing import TypeVar

import jax
import numpy as np

from mjxutils._src.compat import model_fields
from mjxutils._src.validation import check_model
from mjxutils.types import Element, Elements, Model

T = TypeVar("T")

# For each kind of element, the field that says where its names start in `m.names`.
_NAME_ADDRESSES = {
    "body": "name_bodyadr",
    "joint": "name_jntadr",
    "geom": "name_geomadr",
    "site": "name_siteadr",
    "camera": "name_camadr",
    "actuator": "name_actuatoradr",
    "tendon": "name_tendonadr",
    "equality": "name_eqadr",
    "pair": "name_pairadr",
    "flex": "name_flexadr",
    "sensor": "name_sensoradr",
    "keyframe": "name_keyadr",
}


def element_names(m: Model, kind: str) -> list[str]:
    """Returns the names of all elements of a kind, by id. An unnamed one has the empty string."""
    text = m.names
    starts = model_fields.name_addresses(m, _NAME_ADDRESSES[kind])
    return [text[i : text.index(b"\0", i)].decode(errors="replace") for i in starts]


def describe(m: Model, kind: str, element_id: int) -> str:
    """Returns an element's label for messages: `site 'palm'`, or `site 3` if it has no name."""
    return _label(kind, element_id, element_names(m, kind)[element_id])


def describe_each(m: Model, kind: str) -> list[str]:
    """Returns what `describe` gives for every element of a kind, in one pass over the names."""
    return [_label(kind, i, name) for i, name in enumerate(element_names(m, kind))]


def _label(kind: str, element_id: int, name: str) -> str:
    return f"{kind} {name!r}" if name else f"{kind} {int(element_id)}"


def resolve(m: Model, kind: str, elements: Elements) -> np.ndarray:
    """Returns checked ids, of shape `()` for one name or id and `(n,)` for a sequence of them.

    A shell pattern, such as `"*_hip"`, stands for the sequence of its matches in the model's order.
    It never matches the world body. A string that is an element's name is not a pattern.
    """
    check_model(m)
    names = element_names(m, kind)
    ids = {name: i for i, name in enumerate(names) if name}
    candidates = [name for name in ids if ids[name] or kind != "body"]

    def find(element: object) -> int | list[int]:
        element = _as_python(kind, element)
        if isinstance(element, str):
            if element in ids:
                return ids[element]
            matches = [ids[name] for name in candidates if fnmatch.fnmatchcase(name, element)]
            if not matches:
                raise ValueError(_unknown_name(m, kind, element))
            return matches
        if not isinstance(element, int) or isinstance(element, bool):
            raise TypeError(f"a {kind} is given by its name or integer id, not by {element!r}")
        if not 0 <= element < len(names):
            raise ValueError(f"{kind} id {element} is out of range: the model has {len(names)}")
        return element

    given = _as_python(kind, elements)
    if isinstance(given, Sequence) and not isinstance(given, str | bytes):
        return np.hstack([np.zeros(0, int), *map(find, given)])
    return np.array(find(given))


def resolve_one(m: Model, kind: str, element: Element) -> int:
    """Returns the id of one element, and rejects a sequence or a pattern."""
    ids = resolve(m, kind, element)
    if ids.ndim and isinstance(element, str):
        raise ValueError(f"expected the name of one {kind}, not the pattern {element!r}")
    if ids.ndim:
        raise TypeError(f"expected one {kind}, not the sequence {element!r}")
    return int(ids)


def resolve_distinct(m: Model, kind: str, elements: Elements) -> np.ndarray:
    """Does what `resolve` does, and rejects repeats, which would lose a value that is written."""
    ids = resolve(m, kind, elements)
    _reject_repeats(m, kind, ids.ravel())
    return ids


def resolve_keys(
    m: Model, kind: str, items: Iterable[tuple[Element, T]]
) -> list[tuple[np.ndarray, T]]:
    """Resolves the keys of values that are given by name, id or pattern.

    Returns:
        Each key's ids with its value. The patterns come first, so that when the values are
        written in turn, an exact name wins. Any other overlap is rejected.
    """
    resolved = [(resolve(m, kind, key), value) for key, value in items]
    patterns = [(ids, value) for ids, value in resolved if ids.ndim]
    exact = [(ids, value) for ids, value in resolved if not ids.ndim]
    for group in (patterns, exact):
        _reject_repeats(m, kind, np.hstack([np.zeros(0, int), *(ids for ids, _ in group)]))
    return patterns + exact


def _reject_repeats(m: Model, kind: str, ids: np.ndarray) -> None:
    repeated = np.flatnonzero(np.bincount(ids) > 1)
    if repeated.size:
        raise ValueError(f"{describe(m, kind, repeated[0])} is given more than once")


def _as_python(kind: str, value: object) -> object:
    """Converts an array to Python's numbers, strings and lists, and rejects a traced one."""
    if isinstance(value, jax.core.Tracer):
        raise TypeError(
            f"this {kind} must be known while tracing: close over it, or make it a static "
            "argument of jit. Only the get_* functions for frames take traced ids, as one array"
        )
    return value.tolist() if isinstance(value, np.ndarray | np.generic | jax.Array) else value


def _unknown_name(m: Model, kind: str, name: str) -> str:
    """Returns the message of `not_found`, and says if another kind of element has the name."""
    message = not_found(kind, name, element_names(m, kind))
    other_kinds = [other for other in _NAME_ADDRESSES if name and name in element_names(m, other)]
    if other_kinds:
        message += f". The model has a {' and a '.join(other_kinds)} of that name"
    return message


def not_found(kind: str, name: str, known: Iterable[str]) -> str:
    """Returns the message for an unknown name, which lists the nearest known ones."""
    names = [each for each in known if each]
    nearest = difflib.get_close_matches(name, names, n=5, cutoff=0)
    hint = f"the nearest are {', '.join(map(repr, nearest))}" if names else "none has a name"
    relation = "matches" if set(name) & set("*?") else "is named"
    return f"no {kind} {relation} {name!r}: {hint}"


def abridged(names: Sequence[str], max_count: int = 3) -> str:
    """Lists at most `max_count` names and counts the rest, as in `a, b and 3 more`."""
    more = f" and {len(names) - max_count} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + more
