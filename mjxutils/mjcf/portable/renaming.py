"""Renames joints and tendons, with all that refers to them."""

import collections
from collections.abc import Mapping

from mjxutils.mjcf.portable.document import Document

_REFERENCES = ("joint", "jointinparent", "joint1", "joint2", "tendon", "tendon1", "tendon2")


def rename_joints_and_tendons(document: Document, names: Mapping[str, str]) -> None:
    kinds = {
        "joint": document.parts("joint", "freejoint"),
        "tendon": document.root.findall("tendon/*"),
    }
    known = {element.get("name") for elements in kinds.values() for element in elements}
    for old, new in names.items():
        if old not in known or not old:
            raise ValueError(f"cannot rename {old!r}: no joint or tendon has that name")
        if not isinstance(new, str) or not new or not new.isprintable():
            raise ValueError(f"cannot rename {old!r} to {new!r}: a name is printable text")
    for kind, elements in kinds.items():
        for element in elements:
            if (old := element.get("name", "")) in names:
                element.set("name", names[old])
                document.note(f"renamed {old!r}", element)
        for name, count in collections.Counter(x.get("name") for x in elements).items():
            if name and count > 1:
                raise ValueError(f"the renaming leaves {count} {kind}s named {name!r}")
    for element in document.root.iter():
        typed = [f"{role}name" for role in ("obj", "ref") if element.get(f"{role}type") in kinds]
        for attribute in (*_REFERENCES, *typed):
            if (old := element.get(attribute, "")) in names:
                element.set(attribute, names[old])
