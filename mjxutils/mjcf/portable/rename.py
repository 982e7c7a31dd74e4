"""Renames joints and tendons, and updates every reference to them."""

import collections
from collections.abc import Mapping

from mjxutils.mjcf.portable.document import Document

# The attributes that always name a joint or a tendon.
_REFERENCES = ("joint", "jointinparent", "joint1", "joint2", "tendon", "tendon1", "tendon2")


def rename_joints_and_tendons(document: Document, new_names: Mapping[str, str]) -> None:
    """Applies all the renamings at once, so that two elements can swap names."""
    elements_by_kind = {
        "joint": document.parts("joint", "freejoint"),
        "tendon": document.root.findall("tendon/*"),
    }
    existing = {element.get("name") for group in elements_by_kind.values() for element in group}
    for old, new in new_names.items():
        if not old or old not in existing:
            raise ValueError(f"cannot rename {old!r}: no joint or tendon has that name")
        if not isinstance(new, str) or not new or not new.isprintable():
            raise ValueError(f"cannot rename {old!r} to {new!r}: a name must be printable text")

    for kind, elements in elements_by_kind.items():
        for element in elements:
            old = element.get("name", "")
            if old in new_names:
                element.set("name", new_names[old])
                document.record(f"renamed {old!r}", element)
        counts = collections.Counter(element.get("name") for element in elements)
        for name, count in counts.items():
            if name and count > 1:
                raise ValueError(f"the renaming leaves {count} {kind}s named {name!r}")

    _update_references(document, new_names)


def _update_references(document: Document, new_names: Mapping[str, str]) -> None:
    for element in document.root.iter():
        attributes = list(_REFERENCES)
        # Sensors and tuples refer to an element by a type and a name.
        for role in ("obj", "ref"):
            if element.get(f"{role}type") in ("joint", "tendon"):
                attributes.append(f"{role}name")
        for attribute in attributes:
            old = element.get(attribute, "")
            if old in new_names:
                element.set(attribute, new_names[old])
