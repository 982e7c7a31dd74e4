"""Removes the parts of MJCF that other parsers may lack: classes, frames and `<general>`."""

from xml.etree.ElementTree import Element

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from mjxutils.mjcf.portable.document import Document, as_text, parse, read_numbers, read_orientation
from mjxutils.mjcf.specs import reset_settings

_KINDS_WITH_DEFAULTS = (
    "actuator",
    "camera",
    "equality",
    "flex",
    "geom",
    "joint",
    "light",
    "material",
    "mesh",
    "pair",
    "site",
    "tendon",
    "texture",
)
# The elements that have a direction and no orientation: that attribute, and its default.
_DIRECTIONS = {"joint": ("axis", (0, 0, 1)), "light": ("dir", (0, 0, -1))}
# The attributes of <general> that <motor>, <position> and <velocity> cannot express.
_ONLY_IN_GENERAL = {"dyntype", "dynprm", "gaintype", "actdim", "actearly", "actrange", "body"}


def write_without_classes(spec: mujoco.MjSpec, model: mujoco.MjModel) -> Document:
    """Returns a spec's XML with every inherited value written out. The spec is changed too.

    MuJoCo writes only what differs from an element's default class. So resetting every class to
    the built-in defaults makes it write everything else.
    """
    spec.compiler.savecompiled = False  # keep every digit
    spec.compiler.savecanonical = True  # write radians and quaternions
    classes = parse(spec.to_xml()).iter("default")
    for name in {element.get("class", "main") for element in classes}:
        default_class = spec.find_default(name)
        for kind in _KINDS_WITH_DEFAULTS:
            reset_settings(getattr(default_class, kind), kind)

    document = Document(spec.to_xml(), model)
    for section in document.root.findall("default"):
        document.root.remove(section)
    for element in document.root.iter():
        element.attrib.pop("class", None)
        element.attrib.pop("childclass", None)
    document.record("resolved includes and classes, and wrote angles in radians and quaternions")
    return document


def remove_frames(document: Document, parent: Element) -> None:
    """Replaces each `<frame>` below an element with its children, moved by the frame's pose.

    A frame that also scales its children has to stay.
    """
    children: list[Element] = []
    for child in parent:
        remove_frames(document, child)
        scales = "scale" in child.attrib or "massscale" in child.attrib
        if child.tag != "frame" or scales:
            children.append(child)
            continue
        for element in child:
            _apply_pose(element, read_numbers(child, "pos", 0, 0, 0), read_orientation(child))
        children.extend(child)
        document.record("moved the pose of a frame into its children", child)
    parent[:] = children


def _apply_pose(element: Element, translation: np.ndarray, rotation: Rotation) -> None:
    if element.tag in ("freejoint", "plugin") or element.get("type") == "free":
        return  # these have no pose
    if translation.any() or "pos" in element.attrib:
        pos = translation + rotation.apply(read_numbers(element, "pos", 0, 0, 0))
        element.set("pos", as_text(pos))
    if rotation.magnitude() == 0:
        return
    if element.tag not in _DIRECTIONS:
        quat = (rotation * read_orientation(element)).as_quat(scalar_first=True)
        element.set("quat", as_text(quat))
    elif element.get("type") != "ball":
        attribute, default = _DIRECTIONS[element.tag]
        element.set(attribute, as_text(rotation.apply(read_numbers(element, attribute, *default))))


def use_actuator_shortcuts(document: Document) -> None:
    """Rewrites each `<general>` as a `<motor>`, `<position>` or `<velocity>`, if it is one."""
    m = document.model
    for i, element in enumerate(document.root.findall("actuator/*")):
        if element.tag != "general" or _ONLY_IN_GENERAL.intersection(element.attrib):
            continue
        gain, *other_gains = read_numbers(element, "gainprm", 1)
        biasprm = read_numbers(element, "biasprm", 0, 0, 0)
        constant, per_length, per_velocity, *other_biases = biasprm
        if constant or any(other_biases) or any(other_gains) or gain <= 0:
            continue

        bias_type = element.get("biastype", "none")
        if bias_type == "none" and gain == 1 and per_length == 0 and per_velocity == 0:
            element.tag = "motor"
        elif bias_type == "affine" and per_length == 0 and per_velocity == -gain:
            element.tag = "velocity"
            element.set("kv", as_text(gain))
        elif bias_type == "affine" and per_length == -gain:
            # The compiled model has the damping that a `dampratio` stands for.
            kv = -gain * m.actuator_biasprm[i, 2] / m.actuator_gainprm[i, 0]
            element.tag = "position"
            element.set("kp", as_text(gain))
            element.set("kv", as_text(kv))
        else:
            continue
        for attribute in ("gainprm", "biasprm", "biastype", "input"):
            element.attrib.pop(attribute, None)


def replace_freejoint_tags(document: Document) -> None:
    """Rewrites `<freejoint>` as `<joint type="free">`, which can take a joint's attributes.

    Only `<freejoint>` has `align`, so one whose `align` overrides the compiler's setting stays.
    """
    for joint in document.parts("freejoint"):
        align = joint.get("align", "auto")
        if align == "true":
            continue
        if align == "false" and "alignfree" in document.section("compiler").attrib:
            continue
        joint.tag = "joint"
        joint.set("type", "free")
        joint.attrib.pop("align", None)
        document.record("wrote freejoint as a joint of type free", joint)
