"""The XML that MuJoCo wrote, as a tree to edit, with a record of the edits."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import mujoco
import numpy as np


class Note(NamedTuple):
    """One line of a report, and the elements that it is about."""

    what: str
    elements: list[str]


class Document:
    """`model` is what the tree must still compile to."""

    def __init__(self, xml: str, model: mujoco.MjModel) -> None:
        keep_comments = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
        self.root, self.model = ElementTree.fromstring(xml, keep_comments), model
        self.changes: dict[str, list[Element]] = {}

    def note(self, what: str, *elements: Element) -> None:
        self.changes.setdefault(what, []).extend(elements)

    def write(self, element: Element, attribute: str, value: Any) -> None:
        """Sets an attribute, and records it if that is a change."""
        if element.get(attribute) != as_text(value):
            element.set(attribute, as_text(value))
            self.note(f"wrote out {attribute}", element)

    def section(self, tag: str) -> Element:
        if (found := self.root.find(tag)) is None:
            self.root.insert(0, found := Element(tag))
        return found

    def bodies(self) -> list[Element]:
        """By id, from the world."""
        return [self.section("worldbody"), *self.section("worldbody").iter("body")]

    def parts(self, *tags: str) -> list[Element]:
        """Joints or geoms, by id."""
        return [part for body in self.bodies() for part in own_parts(body, *tags)]

    def notes(self, record: dict[str, list[Element]]) -> list[Note]:
        owners = {part: body for body in self.bodies() for part in own_parts(body)}

        def label(element: Element) -> str:
            if "name" in element.attrib:
                return f"{element.tag} {element.get('name')!r}"
            return (
                f"{element.tag} in {label(owners[element])}" if element in owners else element.tag
            )

        return [Note(what, list(map(label, elements))) for what, elements in record.items()]

    def to_xml(self) -> str:
        ElementTree.indent(self.root)
        return ElementTree.tostring(self.root, encoding="unicode") + "\n"


def own_parts(body: Element, *tags: str) -> Iterator[Element]:
    """A body's children, with those in its frames. Without tags, all of them."""
    for child in body:
        if child.tag in tags or not tags:
            yield child
        if child.tag == "frame":
            yield from own_parts(child, *tags)


def numbers(element: Element, attribute: str, *default: float) -> np.ndarray:
    """MuJoCo fills up a short list from the default."""
    given = [float(word) for word in element.get(attribute, "").split()]
    return np.array([*given, *default[len(given) :]], float)


def as_text(value: Any) -> str:
    if isinstance(value, str | bool):
        return value if isinstance(value, str) else str(value).lower()
    return " ".join(f"{number + 0:.15g}" for number in np.ravel(value))
