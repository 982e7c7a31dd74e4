"""The XML that MuJoCo wrote, as an editable tree with a record of the edits."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from mjxutils.mjcf.xml_text import as_plain_text

AttributeValue: TypeAlias = str | bool | float | np.ndarray

ElementsByRemark: TypeAlias = dict[str, list[Element]]
"""A report in the making. Elements are named only at the end, since their names may change."""

# The attributes by which an unnamed actuator or equality can be recognized.
_TARGETS = ("joint", "jointinparent", "tendon", "site", "body1", "site1", "joint1", "tendon1")


class Note(NamedTuple):
    """One line of the report of `portable_xml`.

    Attributes:
        what: The change that was made, or the feature that the target may ignore.
        elements: The elements that it concerns, such as `"joint 'elbow'"`. The list is empty for a
            change to the whole file.

    Example:
        >>> spec = mujoco.MjSpec.from_string(
        ...     '<mujoco><worldbody><camera name="top"/></worldbody></mujoco>'
        ... )
        >>> mxu.mjcf.portable_xml(spec, target="zeno").unsupported[-1]
        Note(what='<camera> in <worldbody>', elements=["camera 'top'"])
    """

    what: str
    elements: list[str]


class Document:
    """An MJCF file that is being rewritten.

    Attributes:
        root: The `<mujoco>` element.
        model: The compiled original. The tree must keep compiling to the same physics.
        changes: The edits so far.
    """

    def __init__(self, xml: str, model: mujoco.MjModel) -> None:
        self.root = parse(xml)
        self.model = model
        self.changes: ElementsByRemark = {}

    def record(self, what: str, *elements: Element) -> None:
        """Records a change."""
        self.changes.setdefault(what, []).extend(elements)

    def write(self, element: Element, attribute: str, value: AttributeValue) -> None:
        """Sets an attribute, and records that if it is a change."""
        text = as_text(value)
        if element.get(attribute) != text:
            element.set(attribute, text)
            self.record(f"wrote out {attribute}", element)

    def section(self, tag: str) -> Element:
        """Returns a top-level section such as `<option>`, and adds it if it is missing."""
        section = self.root.find(tag)
        if section is None:
            section = Element(tag)
            self.root.insert(0, section)
        return section

    def bodies(self) -> list[Element]:
        """Returns the bodies in the order of their ids, starting with the world."""
        world = self.section("worldbody")
        return [world, *world.iter("body")]

    def parts(self, *tags: str) -> list[Element]:
        """Returns the parts of all bodies with these tags, such as geoms, in the order of ids."""
        return [part for body in self.bodies() for part in body_parts(body, *tags)]

    def to_notes(self, report: ElementsByRemark) -> list[Note]:
        """Replaces the elements in a report with descriptions of them."""
        owners = {part: body for body in self.bodies() for part in body_parts(body)}

        def describe(element: Element) -> str:
            if "name" in element.attrib:
                return f"{element.tag} {element.get('name')!r}"
            if element in owners:
                return f"{element.tag} in {describe(owners[element])}"
            for attribute in _TARGETS:
                if attribute in element.attrib:
                    return f"{element.tag} on {element.get(attribute)!r}"
            return element.tag

        return [Note(what, list(map(describe, elements))) for what, elements in report.items()]

    def to_xml(self) -> str:
        """Returns the indented text of the file."""
        ElementTree.indent(self.root)
        return as_plain_text(ElementTree.tostring(self.root, encoding="unicode")) + "\n"


def parse(xml: str) -> Element:
    """Parses what MuJoCo wrote. Comments are kept, because they often hold the model's license."""
    xml = as_plain_text(xml)
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    try:
        return ElementTree.fromstring(xml, parser)
    except ElementTree.ParseError as error:
        # MuJoCo accepts control characters that XML forbids even when they are escaped.
        line = xml.split("\n")[error.position[0] - 1].strip()
        raise ValueError(f"XML does not allow a character in {line}. Remove it") from error


def body_parts(body: Element, *tags: str) -> Iterator[Element]:
    """Yields a body's children with these tags, also from inside its frames. No tags means all."""
    for child in body:
        if not tags or child.tag in tags:
            yield child
        if child.tag == "frame":
            yield from body_parts(child, *tags)


def read_numbers(element: Element, attribute: str, *default: float) -> np.ndarray:
    """Parses an attribute. As in MuJoCo, a short or missing list is completed from the default."""
    given = [float(word) for word in element.get(attribute, "").split()]
    return np.array([*given, *default[len(given) :]], float)


def read_orientation(element: Element) -> Rotation:
    """Parses an element's `quat`."""
    return Rotation.from_quat(read_numbers(element, "quat", 1, 0, 0, 0), scalar_first=True)


def as_text(value: AttributeValue) -> str:
    """Formats a value for an attribute, with numbers to 15 digits."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    return " ".join(f"{number + 0:.15g}" for number in np.ravel(value))  # + 0 turns -0 into 0
