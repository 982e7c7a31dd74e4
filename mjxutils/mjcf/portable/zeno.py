"""For Zeno, which reads a subset of MJCF and has other defaults."""

import copy
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from mjxutils.mjcf.portable.document import Document, as_text, numbers, own_parts
from mjxutils.mjcf.portable.resolving import orientation, spell_free_joints

_ACTUATORS = "motor position velocity"
_BODY = "body joint geom site"
_CHILDREN = {
    "mujoco": "compiler option asset worldbody tendon equality actuator sensor",
    "worldbody": _BODY,
    "body": _BODY,
    "frame": _BODY,
    "asset": "mesh hfield",
    "tendon": "fixed spatial",
    "fixed": "joint",
    "spatial": "site geom pulley",
    "equality": "weld connect joint tendon",
    "actuator": _ACTUATORS,
    "sensor": "jointpos jointvel accelerometer gyro framepos framequat",
}
_ATTRIBUTES = {
    "compiler": "angle",
    "option": "timestep gravity",
    "body": "name pos quat",
    "joint": "name type axis range damping stiffness",
    "geom": "name type size mass friction pos fromto mesh hfield",
}
_SHAPES = ("sphere", "capsule", "box", "cylinder", "plane", "mesh", "hfield")


def adapt_for_zeno(document: Document, assets: dict[str, bytes]) -> None:
    m, root = document.model, document.root
    document.section("compiler").attrib.pop("autolimits", None)
    document.write(document.section("option"), "timestep", m.opt.timestep)
    document.write(document.section("option"), "gravity", m.opt.gravity)

    spell_free_joints(document)
    for joint in document.parts("joint"):
        document.write(joint, "type", joint.get("type", "hinge"))
        if joint.get("type") in ("hinge", "slide"):
            document.write(joint, "axis", numbers(joint, "axis", 0, 0, 1))
        if joint.get("limited") == "true" or "range" not in joint.attrib:
            joint.attrib.pop("limited", None)  # the range says it all

    for geom, mass in zip(document.parts("geom"), _geom_masses(document, assets), strict=True):
        geom.attrib.pop("density", None)
        document.write(geom, "type", geom.get("type", "sphere"))
        document.write(geom, "mass", mass)
        document.write(geom, "friction", numbers(geom, "friction", 1, 0.005, 0.0001))
        _write_fromto(document, geom)
    _apply_total_mass(document)

    for actuator, control in zip(root.findall("actuator/*"), m.actuator_ctrladr, strict=True):
        if actuator.tag in _ACTUATORS.split():
            is_limited = bool(m.actuator_ctrllimited[control])
            if not is_limited or "ctrlrange" not in actuator.attrib:
                limits = m.actuator_ctrlrange[control] if is_limited else "-inf inf"
                document.write(actuator, "ctrlrange", limits)
            actuator.attrib.pop("inheritrange", None)
            actuator.set("ctrllimited", as_text(is_limited))


def _geom_masses(document: Document, assets: dict[str, bytes]) -> Iterator[float]:
    """MuJoCo weighs each geom in a body of its own. Under an `inertial` they share its mass."""
    compiler = document.section("compiler")
    scales = Element("mujoco")
    ElementTree.SubElement(scales, "compiler", fitaabb=compiler.get("fitaabb", "false"))
    scales.extend(copy.deepcopy(x) for x in document.root if x.tag in ("asset", "extension"))
    world = ElementTree.SubElement(scales, "worldbody")
    for geom in map(copy.deepcopy, document.parts("geom")):
        geom.attrib.pop("group", None)
        ElementTree.SubElement(world, "body").append(geom)
    used = {x.get("instance") for x in (*world.iter("plugin"), *scales.iterfind("asset//plugin"))}
    for plugin in scales.iterfind("extension/plugin"):  # an actuator's would miss its actuator
        plugin[:] = [x for x in plugin if x.get("name") in used]
    xml = ElementTree.tostring(scales, encoding="unicode")
    weighed = iter(mujoco.MjModel.from_xml_string(xml, assets).body_mass[1:])

    low, high = numbers(compiler, "inertiagrouprange", 0, 5)
    for body in document.bodies():
        groups = [int(geom.get("group", 0)) for geom in own_parts(body, "geom")]
        masses = np.array([next(weighed) * (low <= group <= high) for group in groups])
        inertial = next(own_parts(body, "inertial"), None)
        if inertial is not None and compiler.get("inertiafromgeom") != "true":
            shares = masses if masses.any() else np.ones_like(masses)
            masses = numbers(inertial, "mass") * shares / shares.sum()
        yield from masses


def _apply_total_mass(document: Document) -> None:
    """Writes the masses that `settotalmass` gives, so that it has nothing left to do."""
    if "settotalmass" not in document.section("compiler").attrib:
        return
    geoms = [geom for body in document.bodies()[1:] for geom in own_parts(body, "geom")]
    inertials = document.parts("inertial")
    weighed = [
        list(own_parts(x, "inertial")) or own_parts(x, "geom") for x in document.bodies()[1:]
    ]
    total = sum(numbers(part, "mass")[0] for parts in weighed for part in parts)
    for element in (*geoms, *inertials):
        for attribute in {"mass", "diaginertia"} & element.attrib.keys():
            scaled = numbers(element, attribute) * document.model.body_mass.sum() / total
            element.set(attribute, as_text(scaled))


def _write_fromto(document: Document, geom: Element) -> None:
    """A geom's `quat` is outside the subset, so it goes wherever `fromto` gives the same."""
    if geom.get("type") not in ("capsule", "cylinder") or "mesh" in geom.attrib:
        return
    turn, implied = orientation(geom), np.zeros(4)
    mujoco.mju_quatZ2Vec(implied, turn.apply([0, 0, 1]))
    if "quat" in geom.attrib and abs(implied @ turn.as_quat(scalar_first=True)) > 1 - 1e-15:
        (radius, half), centre = numbers(geom, "size")[:2], numbers(geom, "pos", 0, 0, 0)
        reach = turn.apply([0, 0, half])
        document.write(geom, "fromto", np.r_[centre + reach, centre - reach])
        geom.set("size", as_text(radius))
        del geom.attrib["quat"]
        geom.attrib.pop("pos", None)


def outside_zeno(parent: Element) -> Iterator[tuple[str, Element]]:
    """Each element and attribute that Zeno may ignore."""
    for element in parent:
        if not isinstance(element.tag, str):  # a comment
            continue
        if element.tag not in _CHILDREN.get(parent.tag, "").split():
            yield f"<{element.tag}> in <{parent.tag}>", element
            if element.tag != "frame":
                continue
        elif element.tag in _ATTRIBUTES and parent.tag not in ("equality", "fixed", "spatial"):
            for attribute in element.attrib:
                if attribute not in _ATTRIBUTES[element.tag].split():
                    yield f"{attribute} of <{element.tag}>", element
        shape = element.get("type", "sphere")
        if element.tag == "geom" and shape not in _SHAPES:
            yield f"<geom> of type {shape}", element
        elif element.tag == "geom" and shape != "mesh" and "mesh" in element.attrib:
            yield "<geom> that is fitted to a mesh", element
        elif element.tag == "mesh" and not element.get("file", "").lower().endswith(
            (".stl", ".obj")
        ):
            yield "<mesh> that is not an STL or OBJ file", element
        yield from outside_zeno(element)
