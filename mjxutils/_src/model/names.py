"""Resolves the names and ids of a model's elements, and words the errors for unknown ones."""

import difflib
from collections.abc import Iterable, Sequence

import jax
import numpy as np

from mjxutils._src.compat import model_fields
from mjxutils._src.validation import check_model
from mjxutils.types import Element, Elements, Model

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
    """Returns checked ids, of shape `()` for one name or id and `(n,)` for a sequence of them."""
    check_model(m)
    names = element_names(m, kind)
    ids = {name: i for i, name in enumerate(names) if name}

    def find(element: object) -> int:
        element = _as_python(kind, element)
        if isinstance(element, str):
            if element not in ids:
                raise ValueError(_unknown_name(m, kind, element))
            return ids[element]
        if not isinstance(element, int) or isinstance(element, bool):
            raise TypeError(f"a {kind} is given by its name or integer id, not by {element!r}")
        if not 0 <= element < len(names):
            raise ValueError(f"{kind} id {element} is out of range: the model has {len(names)}")
        return element

    given = _as_python(kind, elements)
    if isinstance(given, Sequence) and not isinstance(given, str | bytes):
        return np.array([find(element) for element in given], int)
    return np.array(find(given))


def resolve_one(m: Model, kind: str, element: Element) -> int:
    """Returns the id of one element, and rejects a sequence."""
    ids = resolve(m, kind, element)
    if ids.ndim:
        raise TypeError(f"expected one {kind}, not the sequence {element!r}")
    return int(ids)


def resolve_distinct(m: Model, kind: str, elements: Elements) -> np.ndarray:
    """Does what `resolve` does, and rejects repeats, which would lose a value that is written."""
    ids = resolve(m, kind, elements)
    repeated = np.flatnonzero(np.bincount(ids.ravel()) > 1)
    if repeated.size:
        raise ValueError(f"{describe(m, kind, repeated[0])} is given more than once")
    return ids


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
    return f"no {kind} is named {name!r}: {hint}"


def abridged(names: Sequence[str], max_count: int) -> str:
    """Lists at most `max_count` names and counts the rest, as in `a, b and 3 more`."""
    more = f" and {len(names) - max_count} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + more
