"""Converts MuJoCo's materials and textures to glTF's metallic-roughness materials."""

from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np

from mjxutils._src.compat import c_api
from mjxutils._src.user_warnings import warn
from mjxutils.mjcf.geoms import MJCF_NO_ID, GeomMaterial
from mjxutils.mjcf.specs import unique_name

if TYPE_CHECKING:
    from PIL import Image
    from trimesh.visual.material import PBRMaterial

_EMISSIVE_STRENGTH = "KHR_materials_emissive_strength"
_KTX_SIGNATURE = b"\xabKTX"


class Materials:
    """The materials of one file. Geoms that look alike share one."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._by_look: dict[tuple[float, ...], PBRMaterial] = {}
        self._colors_by_name: dict[str, tuple[np.ndarray, float]] = {}

    def get(self, look: GeomMaterial) -> "PBRMaterial":
        """Returns the material for a geom."""
        key = (look.material_id, *look.rgba)
        if key not in self._by_look:
            self._by_look[key] = self._convert(look)
        return self._by_look[key]

    def finish(self, gltf: dict[str, Any]) -> None:
        """Writes into the file's JSON what trimesh rounds to 8 bits or does not know."""
        for material in gltf["materials"]:
            rgba, strength = self._colors_by_name[material["name"]]
            material["pbrMetallicRoughness"]["baseColorFactor"] = rgba.tolist()
            if strength > 1:
                material["extensions"] = {_EMISSIVE_STRENGTH: {"emissiveStrength": strength}}
                gltf["extensionsUsed"] = [_EMISSIVE_STRENGTH]

    def _convert(self, look: GeomMaterial) -> "PBRMaterial":
        from trimesh.visual.material import PBRMaterial

        m = self._model
        rgba = np.clip(look.rgba, 0, 1).astype(float)
        settings: dict[str, Any] = {"metallicFactor": 0.0}
        name = "color"
        emission = 0.0
        if look.material_id != MJCF_NO_ID:
            name = m.material(look.material_id).name
            emission = float(m.mat_emission[look.material_id])
            settings = _material_settings(m, look.material_id, rgba, emission)
        name = unique_name(name, set(self._colors_by_name))
        self._colors_by_name[name] = (rgba, emission)

        texture = settings.get("baseColorTexture")
        is_translucent = rgba[3] < 1 or (texture is not None and texture.mode == "RGBA")
        return PBRMaterial(name=name, alphaMode="BLEND" if is_translucent else "OPAQUE", **settings)


def _material_settings(
    m: mujoco.MjModel, material_id: int, rgba: np.ndarray, emission: float
) -> dict[str, Any]:
    """Returns the arguments of trimesh's material, all but the base color's factor."""
    from PIL import Image

    layers = _read_layers(m, material_id)
    if "orm" in layers:
        channels = layers["orm"].convert("RGB").split()
        layers = dict(zip(("occlusion", "roughness", "metallic"), channels, strict=True)) | layers

    base = layers.get("rgb", layers.get("rgba"))
    if "opacity" in layers:
        opacity = layers["opacity"].convert("L")
        base = Image.new("RGB", opacity.size, "white") if base is None else base.copy()
        base.putalpha(opacity.resize(base.size))
    settings: dict[str, Any] = {
        "baseColorTexture": base,
        "normalTexture": layers.get("normal"),
        "occlusionTexture": layers.get("occlusion"),
        "metallicRoughnessTexture": _pack_metallic_roughness(layers),
    }

    # A negative coefficient is not given. A texture then applies as it is.
    metallic = float(m.mat_metallic[material_id])
    roughness = float(m.mat_roughness[material_id])
    settings["metallicFactor"] = (
        min(metallic, 1.0) if metallic >= 0 else float("metallic" in layers)
    )
    settings["roughnessFactor"] = min(roughness, 1.0) if roughness >= 0 else 1.0

    if "emissive" in layers:
        settings["emissiveTexture"] = layers["emissive"].convert("RGB")
        settings["emissiveFactor"] = np.full(3, min(emission, 1.0) if emission > 0 else 1.0)
    elif emission > 0:  # the surface glows in its own color
        settings["emissiveTexture"] = base
        settings["emissiveFactor"] = min(emission, 1.0) * rgba[:3]
    return settings


def _pack_metallic_roughness(layers: dict[str, "Image.Image"]) -> "Image.Image | None":
    """In glTF, one image has the roughness in its green channel and the metalness in its blue."""
    from PIL import Image

    sizes = [layers[role].size for role in ("roughness", "metallic") if role in layers]
    if not sizes:
        return None
    white = Image.new("L", max(sizes), 255)
    green = layers.get("roughness", white).convert("L").resize(white.size)
    blue = layers.get("metallic", white).convert("L").resize(white.size)
    return Image.merge("RGB", [white, green, blue])


def _read_layers(m: mujoco.MjModel, material_id: int) -> dict[str, "Image.Image"]:
    """Returns a material's images by their roles in MJCF, in the color spaces that glTF sets."""
    from PIL import Image

    layers = {}
    for role_id, texture_id in enumerate(m.mat_texid[material_id]):
        role = mujoco.mjtTextureRole(role_id).name.removeprefix("mjTEXROLE_").lower()
        if texture_id == MJCF_NO_ID or role == "user":
            continue
        texture = f"texture {m.texture(texture_id).name!r}"
        try:
            pixels, color_space = c_api.load_texture(m, texture_id)
        except (ValueError, mujoco.FatalError) as error:
            raise ValueError(f"cannot read {texture}: {error}") from error
        if pixels.ravel()[: len(_KTX_SIGNATURE)].tobytes() == _KTX_SIGNATURE:
            warn(f"left out {texture}: convert it from KTX to PNG")
            continue

        # glTF reads colors as sRGB, and all other data as linear.
        is_color = role in ("rgb", "rgba", "emissive")
        is_srgb = color_space == int(mujoco.mjtColorSpace.mjCOLORSPACE_SRGB)
        if is_color and not is_srgb:
            pixels[..., :3] = _linear_to_srgb()[pixels[..., :3]]
        layers[role] = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    return layers


def _linear_to_srgb() -> np.ndarray:
    """Returns the sRGB byte for each linear byte (IEC 61966-2-1)."""
    linear = np.arange(256) / 255
    srgb = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.round(255 * srgb).astype(np.uint8)
