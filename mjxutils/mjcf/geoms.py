"""The names, roles and materials of a compiled model's geoms."""

from typing import Any, NamedTuple, TypeAlias

import mujoco
import numpy as np

from mjxutils._src.model.names import resolve_one
from mjxutils.mjcf.specs import check_spec, find_element

MJCF_NO_ID = -1
"""The id by which MuJoCo means "none", as for a geom without a material."""

ElementView: TypeAlias = Any
"""What `model.body(...)` or `model.geom(...)` returns. MuJoCo's classes for these are private."""

Geom: TypeAlias = str | int | ElementView
"""A geom's name, its id, or what `model.geom(...)` returns."""

COLLISION_GROUP = 3  # by convention, and hidden in MuJoCo's viewer
_DEFAULT_RGBA = (0.5, 0.5, 0.5, 1)


class BodyGeoms(NamedTuple):
    """The geoms of one body, each as `model.geom(...)` returns it.

    Attributes:
        visual: The geoms that are only there to be seen. See `is_visual_geom`.
        collision: All the others.

    Example:
        >>> visual, collision = mxu.mjcf.build_body_geoms(mj_model)[0]
        >>> [geom.name for geom in collision]
        ['floor']
    """

    visual: list[ElementView]
    collision: list[ElementView]


class GeomMaterial(NamedTuple):
    """How a geom looks.

    Attributes:
        material_id: The id of its material, or `MJCF_NO_ID`.
        texture_id: The id of that material's RGB or RGBA texture, or `MJCF_NO_ID`.
        rgba: The color in which it is drawn, `(4,)`, from 0 to 1.

    Example:
        >>> material_id, texture_id, rgba = mxu.mjcf.get_geom_material(mj_model, "floor")
        >>> texture_id != mxu.mjcf.MJCF_NO_ID
        True
    """

    material_id: int
    texture_id: int
    rgba: np.ndarray


def check_compiled(model: mujoco.MjModel) -> None:
    """Raises unless the model is an `MjModel`."""
    if not isinstance(model, mujoco.MjModel):
        raise TypeError(f"model must be a compiled mujoco.MjModel, not {type(model).__name__}")


def resolve_geom(model: mujoco.MjModel, geom: Geom) -> int:
    """Returns a geom's id."""
    check_compiled(model)
    return resolve_one(model, "geom", getattr(geom, "id", geom))


def body_name(body: ElementView) -> str:
    """Returns a body's name, or one made from its id if it has none.

    Args:
        body: What `model.body(...)` returns.

    Returns:
        The name, or `body_<id>`.

    Example:
        >>> mxu.mjcf.body_name(mj_model.body(1))
        'torso'
    """
    return body.name or f"body_{body.id}"


def geom_name(geom: ElementView) -> str:
    """Returns a geom's name, or one made from its id if it has none.

    Args:
        geom: What `model.geom(...)` returns.

    Returns:
        The name, or `geom_<id>`.

    Example:
        >>> xml = '<mujoco><worldbody><geom size="1"/></worldbody></mujoco>'
        >>> mxu.mjcf.geom_name(mujoco.MjModel.from_xml_string(xml).geom(0))
        'geom_0'
    """
    return geom.name or f"geom_{geom.id}"


def is_visual_geom(model: mujoco.MjModel, geom: Geom) -> bool:
    """Tells whether a geom is only there to be seen.

    Args:
        model: The compiled model.
        geom: A name, an id, or what `model.geom(...)` returns.

    Returns:
        True if the geom has no `contype` or `conaffinity`, is in no `<pair>`, and is not in group
            3, which by convention holds collision geoms.

    Example:
        >>> mxu.mjcf.is_visual_geom(mj_model, "floor")
        False
    """
    geom_id = resolve_geom(model, geom)
    has_contact_bits = model.geom_contype[geom_id] or model.geom_conaffinity[geom_id]
    is_in_pair = geom_id in model.pair_geom1 or geom_id in model.pair_geom2
    return not (has_contact_bits or is_in_pair or model.geom_group[geom_id] == COLLISION_GROUP)


def build_body_geoms(model: mujoco.MjModel) -> dict[int, BodyGeoms]:
    """Sorts each body's geoms into visual and collision geoms, as `is_visual_geom` does.

    Args:
        model: The compiled model.

    Returns:
        A `(visual, collision)` pair for every body id, including the bodies without geoms.

    Example:
        >>> world = mxu.mjcf.build_body_geoms(mj_model)[0]
        >>> len(world.visual), len(world.collision)
        (0, 1)
    """
    check_compiled(model)
    geoms = {body_id: BodyGeoms([], []) for body_id in range(model.nbody)}
    for geom_id, body_id in enumerate(model.geom_bodyid):
        if is_visual_geom(model, geom_id):
            geoms[body_id].visual.append(model.geom(geom_id))
        else:
            geoms[body_id].collision.append(model.geom(geom_id))
    return geoms


def get_geom_material(model: mujoco.MjModel, geom: Geom) -> GeomMaterial:
    """Returns a geom's material, its texture, and the color in which MuJoCo draws it.

    The color is the geom's own `rgba`. If that is the default gray and the geom has a material,
    it is the material's `rgba` instead.

    Args:
        model: The compiled model.
        geom: A name, an id, or what `model.geom(...)` returns.

    Returns:
        The ids of the material and the texture, each `MJCF_NO_ID` if there is none, and the color.

    Example:
        >>> look = mxu.mjcf.get_geom_material(mj_model, "floor")
        >>> mj_model.material(look.material_id).name, look.rgba.tolist()
        ('grid', [1.0, 1.0, 1.0, 1.0])
    """
    geom_id = resolve_geom(model, geom)
    material_id = int(model.geom_matid[geom_id])
    rgba = model.geom_rgba[geom_id]
    if material_id == MJCF_NO_ID:
        return GeomMaterial(MJCF_NO_ID, MJCF_NO_ID, rgba.copy())

    texture_by_role = model.mat_texid[material_id]
    texture_id = texture_by_role[int(mujoco.mjtTextureRole.mjTEXROLE_RGB)]
    if texture_id == MJCF_NO_ID:
        texture_id = texture_by_role[int(mujoco.mjtTextureRole.mjTEXROLE_RGBA)]
    if np.array_equal(rgba, _DEFAULT_RGBA):
        rgba = model.mat_rgba[material_id]
    return GeomMaterial(material_id, int(texture_id), rgba.copy())


def is_builtin_texture(spec: mujoco.MjSpec, texture: str | int) -> bool:
    """Tells whether MuJoCo generates a texture, such as a checkerboard, or is given its pixels.

    Args:
        spec: The spec. A compiled model does not keep this information.
        texture: The texture's name or id. It may be `MJCF_NO_ID`, as from `get_geom_material`.

    Returns:
        True for a built-in texture, and False for any other and for `MJCF_NO_ID`.

    Raises:
        ValueError: If the spec has no such texture.

    Example:
        >>> spec = mujoco.MjSpec()
        >>> tiles = spec.add_texture(name="tiles", builtin=mujoco.mjtBuiltin.mjBUILTIN_CHECKER)
        >>> mxu.mjcf.is_builtin_texture(spec, "tiles")
        True
    """
    check_spec(spec)
    if isinstance(texture, str):
        element = find_element(spec, "texture", texture)
    elif texture == MJCF_NO_ID:
        return False
    elif 0 <= texture < len(spec.textures):
        element = spec.textures[texture]
    else:
        raise ValueError(f"texture id {texture} is out of range: the spec has {len(spec.textures)}")
    return int(element.builtin) != int(mujoco.mjtBuiltin.mjBUILTIN_NONE)
