"""What a compiled model's geoms are for, and how they look."""

from typing import Any, NamedTuple

import mujoco
import numpy as np

from mjxutils._src.model.names import resolve_one
from mjxutils.mjcf.specs import find

MJCF_NO_ID = -1
_COLLISION_GROUP = 3
_Role = mujoco.mjtTextureRole
_UNSET_RGBA = (0.5, 0.5, 0.5, 1)


class BodyGeoms(NamedTuple):
    """A body's geoms, as `model.geom` gives them."""

    visual: list[Any]
    collision: list[Any]


class GeomMaterial(NamedTuple):
    """The ids of a material and its RGB(A) texture, or `MJCF_NO_ID`; and the colour drawn."""

    material_id: int
    texture_id: int
    rgba: np.ndarray


def check_compiled(model: mujoco.MjModel) -> None:
    if not isinstance(model, mujoco.MjModel):
        raise TypeError(f"model must be a compiled mujoco.MjModel, not {type(model).__name__}")


def geom_id(model: mujoco.MjModel, geom: Any) -> int:
    """From a name, an id, or what `model.geom` gives."""
    check_compiled(model)
    return resolve_one(model, "geom", getattr(geom, "id", geom))


def body_name(body: Any) -> str:
    """The name of `model.body(...)`, or else `body_<id>`."""
    return body.name or f"body_{body.id}"


def geom_name(geom: Any) -> str:
    """The name of `model.geom(...)`, or else `geom_<id>`."""
    return geom.name or f"geom_{geom.id}"


def is_visual_geom(model: mujoco.MjModel, geom: Any) -> bool:
    """Whether it is only there to be seen: it collides with nothing, and is not in group 3."""
    i = geom_id(model, geom)
    collides = model.geom_contype[i] or model.geom_conaffinity[i]
    is_paired = i in model.pair_geom1 or i in model.pair_geom2
    return not (collides or is_paired or model.geom_group[i] == _COLLISION_GROUP)


def build_body_geoms(model: mujoco.MjModel) -> dict[int, BodyGeoms]:
    """Each body's `(visual, collision)` geoms, by its id."""
    check_compiled(model)
    geoms = {body: BodyGeoms([], []) for body in range(model.nbody)}
    for i, body in enumerate(model.geom_bodyid):
        visual, collision = geoms[body]
        (visual if is_visual_geom(model, i) else collision).append(model.geom(i))
    return geoms


def get_geom_material(model: mujoco.MjModel, geom: Any) -> GeomMaterial:
    """The geom's own `rgba` is drawn, unless it is the default grey and there is a material."""
    i = geom_id(model, geom)
    material, rgba = int(model.geom_matid[i]), model.geom_rgba[i]
    if material == MJCF_NO_ID:
        return GeomMaterial(MJCF_NO_ID, MJCF_NO_ID, rgba.copy())
    rgb, with_alpha = model.mat_texid[
        material, [int(_Role.mjTEXROLE_RGB), int(_Role.mjTEXROLE_RGBA)]
    ]
    texture = int(with_alpha if rgb == MJCF_NO_ID else rgb)
    drawn = model.mat_rgba[material] if np.array_equal(rgba, _UNSET_RGBA) else rgba
    return GeomMaterial(material, texture, drawn.copy())


def is_builtin_texture(spec: mujoco.MjSpec, texture: str | int) -> bool:
    """Whether MuJoCo generates the texture. Only the spec knows. `MJCF_NO_ID` gives False."""
    if isinstance(texture, str) or not isinstance(spec, mujoco.MjSpec):
        return bool(int(find(spec, "texture", texture).builtin))  # type: ignore[arg-type]
    if not MJCF_NO_ID <= texture < len(spec.textures):
        raise ValueError(f"texture id {texture} is out of range: the spec has {len(spec.textures)}")
    return bool(texture != MJCF_NO_ID and int(spec.textures[texture].builtin))
