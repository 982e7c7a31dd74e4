"""Adapts a flattened model to the Zeno simulator, which reads a subset of MJCF.

Zeno's defaults differ from MuJoCo's, so the values that it reads are written out.
"""

import copy
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from mjxutils.mjcf.portable.document import (
    Document,
    ElementsByRemark,
    as_text,
    body_parts,
    read_numbers,
    read_orientation,
)
from mjxutils.mjcf.portable.flatten import replace_freejoint_tags

# The subset of MJCF that Zeno reads.
_ACTUATORS = ("motor", "position", "velocity")
_IN_A_BODY = ("body", "joint", "geom", "site")
_SUPPORTED_CHILDREN = {
    "mujoco": (
        "compiler",
        "option",
        "asset",
        "worldbody",
        "tendon",
        "equality",
        "actuator",
        "sensor",
    ),
    "worldbody": _IN_A_BODY,
    "body": _IN_A_BODY,
    "frame": _IN_A_BODY,
    "asset": ("mesh", "hfield"),
    "tendon": ("fixed", "spatial"),
    "fixed": ("joint",),
    "spatial": ("site", "geom", "pulley"),
    "equality": ("weld", "connect", "joint", "tendon"),
    "actuator": _ACTUATORS,
    "sensor": ("jointpos", "jointvel", "accelerometer", "gyro", "framepos", "framequat"),
}
_ON_ACTUATORS = ("joint", "gear", "ctrlrange")
_ON_TENDONS = ("name", "stiffness", "damping", "limited", "range")
_SUPPORTED_ATTRIBUTES = {
    "compiler": ("angle",),
    "option": ("timestep", "gravity"),
    "body": ("name", "pos", "quat"),
    "joint": ("name", "type", "axis", "range", "damping", "stiffness"),
    "geom": ("name", "type", "size", "mass", "friction", "pos", "fromto", "mesh", "hfield"),
    "motor": _ON_ACTUATORS,
    "position": (*_ON_ACTUATORS, "kp"),
    "velocity": (*_ON_ACTUATORS, "kv"),
    "fixed": _ON_TENDONS,
    "spatial": _ON_TENDONS,
}
# Inside these parents, a tag such as <joint> refers to an element that is defined elsewhere.
_SUPPORTED_ATTRIBUTES_BY_PARENT: dict[str, dict[str, tuple[str, ...]]] = {
    "equality": {
        "weld": ("body1", "body2"),
        "connect": ("body1", "body2", "anchor"),
        "joint": ("joint1", "joint2", "polycoef"),
        "tendon": ("tendon1",),
    },
    "fixed": {"joint": ("joint", "coef")},
    "spatial": {"site": ("site",), "geom": ("geom",), "pulley": ("divisor",)},
}
_SINGLE_NUMBERS = ("gear", "damping", "stiffness")  # MuJoCo takes a list for each
_SUPPORTED_SHAPES = ("sphere", "capsule", "box", "cylinder", "plane", "mesh", "hfield")
_SUPPORTED_MESH_FILES = (".stl", ".obj")


def adapt_for_zeno(document: Document, assets: dict[str, bytes]) -> None:
    """Writes out every value that Zeno reads. `assets` are the spec's in-memory files."""
    document.section("compiler").attrib.pop("autolimits", None)
    document.write(document.section("option"), "timestep", document.model.opt.timestep)
    document.write(document.section("option"), "gravity", document.model.opt.gravity)
    replace_freejoint_tags(document)
    _write_joints(document)
    _write_geoms(document, assets)
    _apply_total_mass(document)
    _write_tendon_limits(document)
    _write_actuators(document)


def _write_joints(document: Document) -> None:
    for joint in document.parts("joint"):
        document.write(joint, "type", joint.get("type", "hinge"))
        if joint.get("type") in ("hinge", "slide"):
            document.write(joint, "axis", read_numbers(joint, "axis", 0, 0, 1))
        if joint.get("limited") == "true" or "range" not in joint.attrib:
            joint.attrib.pop("limited", None)  # it follows from whether there is a range


def _write_geoms(document: Document, assets: dict[str, bytes]) -> None:
    for geom, mass in zip(document.parts("geom"), _geom_masses(document, assets), strict=True):
        geom.attrib.pop("density", None)
        document.write(geom, "type", geom.get("type", "sphere"))
        document.write(geom, "mass", mass)
        document.write(geom, "friction", read_numbers(geom, "friction", 1, 0.005, 0.0001))
        _replace_quat_with_fromto(document, geom)


def _write_tendon_limits(document: Document) -> None:
    """In Zeno, a `range` alone does not limit a tendon."""
    tendons = document.root.findall("tendon/*")
    for tendon, is_limited in zip(tendons, document.model.tendon_limited, strict=True):
        document.write(tendon, "limited", bool(is_limited))


def _write_actuators(document: Document) -> None:
    """Zeno's default `ctrlrange` is -1 to 1, so an unlimited control needs an infinite one."""
    m = document.model
    actuators = document.root.findall("actuator/*")
    for actuator, control in zip(actuators, m.actuator_ctrladr, strict=True):
        if actuator.tag not in _ACTUATORS:
            continue
        is_limited = bool(m.actuator_ctrllimited[control])
        if not is_limited:
            document.write(actuator, "ctrlrange", "-inf inf")
        elif "ctrlrange" not in actuator.attrib:
            document.write(actuator, "ctrlrange", m.actuator_ctrlrange[control])
        actuator.attrib.pop("inheritrange", None)
        if is_limited:
            actuator.attrib.pop("ctrllimited", None)  # it follows from the range
        else:
            actuator.set("ctrllimited", "false")
        if actuator.tag == "position" and not read_numbers(actuator, "kv").any():
            actuator.attrib.pop("kv", None)


def _geom_masses(document: Document, assets: dict[str, bytes]) -> list[float]:
    """Returns the mass to write for each geom, so that a body's geoms add up to its mass."""
    compiler = document.section("compiler")
    first_group, last_group = read_numbers(compiler, "inertiagrouprange", 0, 5)
    own_masses = dict(zip(document.parts("geom"), _weigh_geoms(document, assets), strict=True))

    result: list[float] = []
    for body in document.bodies():
        geoms = list(body_parts(body, "geom"))
        masses = np.zeros(len(geoms))
        for i, geom in enumerate(geoms):
            if first_group <= int(geom.get("group", 0)) <= last_group:
                masses[i] = own_masses[geom]
        # Zeno may ignore an <inertial>, so its mass is shared out among the geoms.
        inertial = next(body_parts(body, "inertial"), None)
        if inertial is not None and compiler.get("inertiafromgeom") != "true":
            shares = masses if masses.any() else np.ones_like(masses)
            masses = read_numbers(inertial, "mass") * shares / shares.sum()
        result.extend(masses)
    return result


def _weigh_geoms(document: Document, assets: dict[str, bytes]) -> np.ndarray:
    """Returns each geom's own mass, by compiling a model with one body for each geom."""
    root = Element("mujoco")
    fitaabb = document.section("compiler").get("fitaabb", "false")
    ElementTree.SubElement(root, "compiler", fitaabb=fitaabb)
    for section in document.root:
        if section.tag in ("asset", "extension"):
            root.append(copy.deepcopy(section))
    world = ElementTree.SubElement(root, "worldbody")
    for original in document.parts("geom"):
        geom = copy.deepcopy(original)
        geom.attrib.pop("group", None)
        ElementTree.SubElement(world, "body").append(geom)

    # The plugin instance of an actuator would not compile without that actuator.
    plugin_users = (*world.iter("plugin"), *root.iterfind("asset//plugin"))
    used_instances = {user.get("instance") for user in plugin_users}
    for plugin in root.iterfind("extension/plugin"):
        plugin[:] = [instance for instance in plugin if instance.get("name") in used_instances]

    xml = ElementTree.tostring(root, encoding="unicode")
    return mujoco.MjModel.from_xml_string(xml, assets).body_mass[1:]


def _apply_total_mass(document: Document) -> None:
    """Scales the written masses as `settotalmass` would, so that it has no further effect."""
    if "settotalmass" not in document.section("compiler").attrib:
        return
    bodies = document.bodies()[1:]
    written_total = 0.0
    for body in bodies:
        parts_with_mass = list(body_parts(body, "inertial")) or list(body_parts(body, "geom"))
        for part in parts_with_mass:
            written_total += read_numbers(part, "mass")[0]

    total = document.model.body_mass.sum()
    geoms = [geom for body in bodies for geom in body_parts(body, "geom")]
    for element in (*geoms, *document.parts("inertial")):
        for attribute in ("mass", "diaginertia"):
            if attribute in element.attrib:
                scaled = read_numbers(element, attribute) * total / written_total
                element.set(attribute, as_text(scaled))


def _replace_quat_with_fromto(document: Document, geom: Element) -> None:
    """Zeno does not read a geom's `quat`, so use `fromto` wherever it gives the same frame."""
    has_length = geom.get("type") in ("capsule", "cylinder")
    if not has_length or "mesh" in geom.attrib or "quat" not in geom.attrib:
        return
    rotation = read_orientation(geom)
    quat_of_fromto = np.zeros(4)
    mujoco.mju_quatZ2Vec(quat_of_fromto, rotation.apply([0, 0, 1]))
    is_same_frame = abs(quat_of_fromto @ rotation.as_quat(scalar_first=True)) > 1 - 1e-15
    if not is_same_frame:
        return

    radius, half_length = read_numbers(geom, "size")[:2]
    center = read_numbers(geom, "pos", 0, 0, 0)
    half_axis = rotation.apply([0, 0, half_length])
    document.write(geom, "fromto", np.concatenate([center + half_axis, center - half_axis]))
    geom.set("size", as_text(radius))
    del geom.attrib["quat"]
    geom.attrib.pop("pos", None)


def unsupported_by_zeno(document: Document) -> ElementsByRemark:
    """Returns the elements and attributes that Zeno may ignore, grouped by feature."""
    report: ElementsByRemark = {}
    for feature, element in _unsupported_below(document.root):
        report.setdefault(feature, []).append(element)
    return report


def _unsupported_below(parent: Element) -> Iterator[tuple[str, Element]]:
    for element in parent:
        tag = element.tag
        if not isinstance(tag, str):  # a comment
            continue
        if tag not in _SUPPORTED_CHILDREN.get(parent.tag, ()):
            yield f"<{tag}> in <{parent.tag}>", element
            if tag != "frame":  # a frame's children are reported by themselves
                continue
        else:
            for feature in _unsupported_attributes(element, parent):
                yield feature, element

        if tag == "geom":
            shape = element.get("type", "sphere")
            if shape not in _SUPPORTED_SHAPES:
                yield f"<geom> of type {shape}", element
            elif shape != "mesh" and "mesh" in element.attrib:
                yield "<geom> that is fitted to a mesh", element
        elif tag == "mesh" and not element.get("file", "").lower().endswith(_SUPPORTED_MESH_FILES):
            yield "<mesh> that is not an STL or OBJ file", element
        yield from _unsupported_below(element)


def _unsupported_attributes(element: Element, parent: Element) -> Iterator[str]:
    label = f"<{element.tag}>"
    if parent.tag in _SUPPORTED_ATTRIBUTES_BY_PARENT:
        supported = _SUPPORTED_ATTRIBUTES_BY_PARENT[parent.tag][element.tag]
        label += f" in <{parent.tag}>"
    elif element.tag in _SUPPORTED_ATTRIBUTES:
        supported = _SUPPORTED_ATTRIBUTES[element.tag]
    else:
        return
    for attribute in element.attrib:
        if attribute not in supported:
            yield f"{attribute} of {label}"
        elif attribute in _SINGLE_NUMBERS and read_numbers(element, attribute)[1:].any():
            yield f"{attribute} of {label} with more than one number"
    if element.tag in _ACTUATORS and "joint" not in element.attrib:
        yield f"{label} without a joint"
