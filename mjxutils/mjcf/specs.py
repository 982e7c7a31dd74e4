"""Small questions and edits on an `MjSpec`."""

from typing import Any

import mujoco

from mjxutils._src.model.addresses import FREE
from mjxutils._src.model.names import not_found

_IDENTITY = {"name", "classname", "info", "plugin"}


def get_free_joint(spec: mujoco.MjSpec) -> mujoco.MjsJoint | None:
    """The first free joint, or None."""
    return next((joint for joint in spec.joints if int(joint.type) == FREE), None)


def get_non_free_joints(spec: mujoco.MjSpec) -> tuple[mujoco.MjsJoint, ...]:
    """The hinges, slides and ball joints."""
    return tuple(joint for joint in spec.joints if int(joint.type) != FREE)


def disable_collision(geom: mujoco.MjsGeom) -> None:
    """Clears `contype` and `conaffinity`. An explicit `<pair>` still makes the geom collide."""
    geom.contype = geom.conaffinity = 0


def is_joint_limited(joint: mujoco.MjsJoint) -> bool:
    """Whether the joint will be limited once it is compiled."""
    if int(joint.type) == FREE:
        return False
    if int(joint.limited) == int(mujoco.mjtLimited.mjLIMITED_AUTO):
        return bool(joint.range[0] < joint.range[1])
    return bool(int(joint.limited))


def disable_shadows_and_reflections(scene: mujoco.MjvScene) -> None:
    """For a passive viewer's `user_scn`, or a `Renderer`'s `scene`."""
    scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
    scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False


def find(spec: mujoco.MjSpec, kind: str, name: str) -> Any:
    """The element of this name, or an error that lists the nearest names."""
    if not isinstance(spec, mujoco.MjSpec):
        raise TypeError(f"spec must be a mujoco.MjSpec, not {type(spec).__name__}")
    if not isinstance(name, str):
        raise TypeError(f"a {kind} is given by its name, not by {type(name).__name__}")
    named = {x.name: x for x in getattr(spec, "bodies" if kind == "body" else f"{kind}s") if x.name}
    if name not in named:
        raise ValueError(not_found(kind, name, named))
    return named[name]


def unique_name(wanted: str, taken: set[str]) -> str:
    """`wanted`, or it with the first number that is free. The name is added to `taken`."""
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted}_{number}"
    taken.add(name)
    return name


def copy_settings(source: Any, target: Any) -> None:
    """Gives an element the settings of another of its kind, whatever its class had given it."""
    for field, access in vars(type(source)).items():
        if isinstance(access, property) and access.fset and field not in _IDENTITY:
            value = getattr(source, field)
            is_vector = type(value).__name__.endswith("Vec")
            setattr(target, field, list(value) if is_vector else value)
