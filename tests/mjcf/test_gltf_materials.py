"""Exported materials, read as the glTF 2.0 specification says."""

import io
import json
import struct

import numpy as np
import pytest
from PIL import Image

from mjxutils import mjcf
from tests.mjcf.files import PIXELS, save_srgb, spec_of
from tests.oracles import assert_close


class Glb:
    def __init__(self, path):
        content = path.read_bytes()
        (size,) = struct.unpack_from("<I", content, 12)
        self.json = json.loads(content[20 : 20 + size])
        self.buffer = content[28 + size :]

    def material(self):
        material = self.json["materials"][0]
        return material | material["pbrMetallicRoughness"]

    def texels(self, slot):
        assert "TEXCOORD_0" in self.json["meshes"][0]["primitives"][0]["attributes"]
        image = self.json["images"][self.json["textures"][self.material()[slot]["index"]]["source"]]
        view = self.json["bufferViews"][image["bufferView"]]
        png = self.buffer[view["byteOffset"] :][: view["byteLength"]]
        return np.array(Image.open(io.BytesIO(png)))


@pytest.fixture
def export(tmp_path):
    def export(assets, compiler=""):
        rest = f'<compiler texturedir="{tmp_path}" {compiler}/><asset>{assets}</asset>'
        m = spec_of('<geom size="1" material="paint"/>', rest).compile()
        pixels = m.tex_data.copy()
        mjcf.export_glb(m, tmp_path / "scene.glb")
        np.testing.assert_equal(m.tex_data, pixels)
        return Glb(tmp_path / "scene.glb")

    Image.fromarray(PIXELS).save(tmp_path / "plain.png")
    Image.fromarray(PIXELS[..., 0]).save(tmp_path / "gray.png")
    save_srgb(PIXELS, tmp_path / "srgb.png")
    return export


def decode_srgb(values):
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


@pytest.mark.parametrize("compiler", ["", 'passthrough="textures"'])
@pytest.mark.parametrize(
    ("texture", "is_srgb"),
    [
        ('file="plain.png"', False),
        ('file="plain.png" colorspace="sRGB"', True),
        ('file="srgb.png"', True),
        ('file="srgb.png" colorspace="linear"', False),
    ],
)
def test_a_texture_keeps_its_color(export, compiler, texture, is_srgb):
    assets = f'<texture name="t" type="2d" {texture}/><material name="paint" texture="t"/>'
    texels = export(assets, compiler).texels("baseColorTexture")
    color = decode_srgb(PIXELS / 255) if is_srgb else PIXELS / 255
    # Each byte is the nearest one.
    assert (decode_srgb((texels - 0.5) / 255) <= color).all()
    assert (decode_srgb((texels + 0.5) / 255) >= color).all()


def test_a_missing_texture_that_is_held_by_reference(export):
    assets = '<texture type="2d" file="gone.png"/><material name="paint" texture="gone"/>'
    with pytest.raises(ValueError, match=r"texture 'gone'.*gone\.png"):
        export(assets, 'passthrough="textures"')


@pytest.mark.parametrize("emission", [0.5, 4])
def test_coefficients(export, emission):
    glb = export(
        f'<material name="paint" rgba=".9 .5 .001 1" metallic=".7" roughness=".1" '
        f'emission="{emission}"/>'
    )
    material = glb.material()
    assert_close(material["baseColorFactor"], [0.9, 0.5, 0.001, 1], 1e-7)
    assert_close([material["metallicFactor"], material["roughnessFactor"]], [0.7, 0.1], 1e-7)
    strength = 1
    for extension in glb.json.get("extensionsUsed", []):
        strength = material["extensions"][extension]["emissiveStrength"]
    assert max(material["emissiveFactor"]) <= 1
    glow = strength * np.array(material["emissiveFactor"])
    assert_close(glow, emission * np.array([0.9, 0.5, 0.001]), 1e-7)


def test_layers(export):
    def layered(**textures):
        layers = "".join(f'<layer role="{role}" texture="{x}"/>' for role, x in textures.items())
        return export(
            '<texture type="2d" file="plain.png"/><texture type="2d" file="srgb.png"/>'
            '<texture type="2d" file="gray.png" nchannel="1"/>'
            f'<material name="paint">{layers}</material>'
        )

    glb = layered(orm="plain", normal="plain", emissive="srgb")
    np.testing.assert_equal(glb.texels("metallicRoughnessTexture")[..., 1:], PIXELS[..., 1:])
    np.testing.assert_equal(glb.texels("occlusionTexture"), PIXELS[..., 0])
    np.testing.assert_equal(glb.texels("normalTexture"), PIXELS)
    np.testing.assert_equal(glb.texels("emissiveTexture"), PIXELS)
    assert (glb.material()["metallicFactor"], glb.material()["emissiveFactor"]) == (1, [1, 1, 1])

    glb = layered(rgb="srgb", opacity="gray", roughness="gray")
    np.testing.assert_equal(glb.texels("baseColorTexture"), np.dstack([PIXELS, PIXELS[..., 0]]))
    np.testing.assert_equal(glb.texels("metallicRoughnessTexture")[..., 1], PIXELS[..., 0])
    assert (glb.material()["metallicFactor"], glb.material()["alphaMode"]) == (0, "BLEND")
