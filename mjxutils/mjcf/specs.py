"""Small queries and edits of an `MjSpec`."""

import mujoco

from mjxutils._src.model.addresses import FREE
from mjxutils._src.model.names import not_found

# These say which element it is, and not how it behaves.
_IDENTITY_FIELDS = {"name", "classname", "info", "plugin"}


def get_free_joint(spec: mujoco.MjSpec) -> mujoco.MjsJoint | None:
    """Returns the first free joint of a spec, such as a robot's floating base.

    Args:
        spec: The spec to search.

    Returns:
        The joint, or None if the spec has no free joint.

    Example:
        >>> spec = mujoco.MjSpec()
        >>> joint = spec.worldbody.add_body().add_freejoint(name="base")
        >>> mxu.mjcf.get_free_joint(spec).name
        'base'
    """
    for joint in spec.joints:
        if int(joint.type) == FREE:
            return joint
    return None


def get_non_free_joints(spec: mujoco.MjSpec) -> tuple[mujoco.MjsJoint, ...]:
    """Returns the hinge, slide and ball joints of a spec.

    Args:
        spec: The spec to search.

    Returns:
        The joints, in the order of `spec.joints`.

    Example:
        >>> spec = mujoco.MjSpec()
        >>> torso = spec.worldbody.add_body()
        >>> base = torso.add_freejoint(name="base")
        >>> hip = torso.add_body().add_joint(name="hip")
        >>> [joint.name for joint in mxu.mjcf.get_non_free_joints(spec)]
        ['hip']
    """
    return tuple(joint for joint in spec.joints if int(joint.type) != FREE)


def disable_collision(geom: mujoco.MjsGeom) -> None:
    """Turns off a geom's collisions, by setting its `contype` and `conaffinity` to zero.

    The geom still collides in an explicit `<pair>`.

    Args:
        geom: A geom of an `MjSpec`.

    Returns:
        Nothing. The geom is changed in place.

    Example:
        >>> spec = mujoco.MjSpec()
        >>> marker = spec.worldbody.add_geom(size=[0.1, 0, 0])
        >>> mxu.mjcf.disable_collision(marker)
        >>> marker.contype, marker.conaffinity
        (0, 0)
    """
    geom.contype = 0
    geom.conaffinity = 0


def is_joint_limited(joint: mujoco.MjsJoint) -> bool:
    """Tells whether a joint will have limits once its spec is compiled.

    A spec's `limited` is usually "auto", which the compiler resolves from the range.

    Args:
        joint: A joint of an `MjSpec`.

    Returns:
        What `jnt_limited` will be for this joint.

    Example:
        >>> spec = mujoco.MjSpec()
        >>> knee = spec.worldbody.add_body().add_joint(range=[0, 120])
        >>> mxu.mjcf.is_joint_limited(knee)
        True
    """
    if int(joint.type) == FREE:
        return False
    if int(joint.limited) == int(mujoco.mjtLimited.mjLIMITED_AUTO):
        return bool(joint.range[0] < joint.range[1])
    return bool(int(joint.limited))


def disable_shadows_and_reflections(scene: mujoco.MjvScene) -> None:
    """Turns off shadows and reflections, which makes rendering faster.

    Args:
        scene: The `user_scn` of a passive viewer, or the `scene` of a `mujoco.Renderer`.

    Returns:
        Nothing. The scene's flags are changed in place.

    Example:
        >>> scene = mujoco.MjvScene(mj_model, maxgeom=100)
        >>> mxu.mjcf.disable_shadows_and_reflections(scene)
        >>> bool(scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW])
        False
    """
    scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
    scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False


def check_spec(spec: mujoco.MjSpec) -> None:
    """Raises unless the argument is an `MjSpec`."""
    if not isinstance(spec, mujoco.MjSpec):
        raise TypeError(f"spec must be a mujoco.MjSpec, not {type(spec).__name__}")


def find_element(spec: mujoco.MjSpec, kind: str, name: str) -> mujoco.MjsElement:
    """Returns a body, joint, site, tendon or texture by name, or raises with the nearest names."""
    check_spec(spec)
    if not isinstance(name, str):
        raise TypeError(f"a {kind} is given by its name, not by {type(name).__name__}")
    elements = spec.bodies if kind == "body" else getattr(spec, f"{kind}s")
    by_name = {element.name: element for element in elements if element.name}
    if name not in by_name:
        raise ValueError(not_found(kind, name, by_name))
    return by_name[name]


def unique_name(wanted: str, taken: set[str]) -> str:
    """Returns the first of `wanted`, `wanted_2`, ... that is not in `taken`, and adds it there."""
    name = wanted
    number = 1
    while name in taken:
        number += 1
        name = f"{wanted}_{number}"
    taken.add(name)
    return name


def copy_settings(source: mujoco.MjsElement, target: mujoco.MjsElement) -> None:
    """Copies every setting between two elements of one kind, overriding the target's defaults."""
    for field, attribute in vars(type(source)).items():
        is_writable = isinstance(attribute, property) and attribute.fset is not None
        if not is_writable or field in _IDENTITY_FIELDS:
            continue
        value = getattr(source, field)
        # The bindings return wrappers such as `MjDoubleVec`, but accept only lists.
        if type(value).__name__.endswith("Vec"):
            value = list(value)
        setattr(target, field, value)


def reset_settings(element: mujoco.MjsElement, kind: str) -> None:
    """Gives an element, such as a `"geom"`, MuJoCo's built-in defaults in place of its class's."""
    empty_spec = mujoco.MjSpec()  # in a variable, so that it outlives the use of its defaults
    copy_settings(getattr(empty_spec.default, kind), element)
