"""What every target gets: no classes, no frames, plain actuators, and paths that work."""

import os
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from mjxutils.mjcf.assets import file_assets, found_at
from mjxutils.mjcf.portable.document import Document, as_text, numbers
from mjxutils.mjcf.sources import PathLike
from mjxutils.mjcf.specs import copy_settings

_IN_A_CLASS = (
    "actuator camera equality flex geom joint light material mesh pair site tendon texture"
)
_CUBE_FILES = tuple(f"file{side}" for side in ("right", "left", "up", "down", "front", "back"))
_DIRECTIONS = {"joint": ("axis", (0, 0, 1)), "light": ("dir", (0, 0, -1))}
_ONLY_GENERAL = {"dyntype", "dynprm", "gaintype", "actdim", "actearly", "actrange", "body"}


def without_classes(spec: mujoco.MjSpec, model: mujoco.MjModel) -> Document:
    """MuJoCo writes what differs from an element's class, so blank classes make it write all."""
    spec.compiler.savecompiled, spec.compiler.savecanonical = False, True
    classes = list(ElementTree.fromstring(spec.to_xml()).iter("default"))
    blank = mujoco.MjSpec()
    for name in {element.get("class", "main") for element in classes}:
        for kind in _IN_A_CLASS.split():
            copy_settings(getattr(blank.default, kind), getattr(spec.find_default(name), kind))
    document = Document(spec.to_xml(), model)
    for section in document.root.findall("default"):
        document.root.remove(section)
    for element in document.root.iter():
        element.attrib.pop("class", None)
        element.attrib.pop("childclass", None)
        if element.tag == "text" and element.text:  # from CDATA, which ElementTree cannot write
            element.attrib["data"], element.text = element.text, None
    document.note("resolved includes and classes, and wrote angles in radians and quaternions")
    return document


def dissolve_frames(document: Document, parent: Element) -> None:
    """Moves a frame's pose into its children. One that also scales them has to stay."""
    children: list[Element] = []
    for child in parent:
        dissolve_frames(document, child)
        if child.tag != "frame" or {"scale", "massscale"} & child.attrib.keys():
            children.append(child)
            continue
        for inner in child:
            _move(inner, numbers(child, "pos", 0, 0, 0), orientation(child))
        children.extend(child)
        document.note("moved the pose of a frame into its children", child)
    parent[:] = children


def orientation(element: Element) -> Rotation:
    return Rotation.from_quat(numbers(element, "quat", 1, 0, 0, 0), scalar_first=True)


def _move(element: Element, shift: np.ndarray, turn: Rotation) -> None:
    if element.tag in ("freejoint", "plugin") or element.get("type") == "free":
        return
    if shift.any() or "pos" in element.attrib:
        element.set("pos", as_text(shift + turn.apply(numbers(element, "pos", 0, 0, 0))))
    if not turn.magnitude():
        return
    if element.tag not in _DIRECTIONS:
        element.set("quat", as_text((turn * orientation(element)).as_quat(scalar_first=True)))
    elif element.get("type") != "ball":
        attribute, default = _DIRECTIONS[element.tag]
        element.set(attribute, as_text(turn.apply(numbers(element, attribute, *default))))


def name_actuator_types(document: Document) -> None:
    """Writes `general` as `motor`, `position` or `velocity` wherever it is one."""
    for i, element in enumerate(document.root.findall("actuator/*")):
        if element.tag != "general" or _ONLY_GENERAL & element.attrib.keys():
            continue
        gain, *other_gains = numbers(element, "gainprm", 1)
        offset, spring, damper, *others = numbers(element, "biasprm", 0, 0, 0)
        bias = element.get("biastype", "none")
        if offset or any(others) or any(other_gains) or gain <= 0:
            continue
        if (bias, gain, spring, damper) == ("none", 1, 0, 0):
            element.tag = "motor"
        elif (bias, spring, damper) == ("affine", 0, -gain):
            element.tag, element.attrib["kv"] = "velocity", as_text(gain)
        elif (bias, spring) == ("affine", -gain):
            m = document.model  # which has `dampratio` resolved
            kv = -gain * m.actuator_biasprm[i, 2] / m.actuator_gainprm[i, 0]
            element.tag = "position"
            element.attrib.update(kp=as_text(gain), kv=as_text(kv))
        else:
            continue
        for attribute in ("gainprm", "biasprm", "biastype", "input"):
            element.attrib.pop(attribute, None)


def locate_files(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """Makes the paths absolute, since an attached model has folders of its own."""
    found = {asset: found_at(spec, model, asset) for asset in file_assets(spec)}
    for asset, path in found.items():
        if os.path.isfile(path):  # or else it is in `spec.assets`
            element = asset.element(spec)
            if element.file:
                element.file = path
            else:
                element.cubefiles = [path if x == asset.file else x for x in element.cubefiles]


def relocate_files(document: Document, directory: PathLike | None) -> None:
    for attribute in ("meshdir", "texturedir", "strippath"):
        document.section("compiler").attrib.pop(attribute, None)
    for element in document.root.iter():
        for attribute in {"file", *_CUBE_FILES} & element.attrib.keys():
            path = element.attrib[attribute]
            if not os.path.isabs(path):
                document.note("kept the name of a file that is only in memory", element)
            elif directory is None:
                document.note("made the path absolute", element)
            else:
                path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
                relative = os.path.relpath(path, os.path.realpath(directory))
                element.set(attribute, relative.replace(os.sep, "/"))
                document.note("made the path relative to the output", element)


def spell_free_joints(document: Document) -> None:
    """`freejoint` takes none of a joint's attributes. Only it can be aligned, though."""
    for joint in document.parts("freejoint"):
        if joint.get("align", "auto") == "auto" or (
            joint.get("align") == "false" and "alignfree" not in document.section("compiler").attrib
        ):
            joint.tag, joint.attrib["type"] = "joint", "free"
            joint.attrib.pop("align", None)
            document.note("wrote freejoint as a joint of type free", joint)
