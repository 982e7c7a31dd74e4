"""The asset files that a model refers to, and placeholders that let it compile without them."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

import mujoco
import numpy as np

_LIST_IN_SPEC = {"mesh": "meshes", "hfield": "hfields", "texture": "textures", "skin": "skins"}
_TETRAHEDRON = np.array([[0, 0, 0], [3, 0, 0], [0, 2, 0], [0, 0, 1.0]])


class Asset(NamedTuple):
    """One file of an asset. It also identifies that asset in copies of the spec.

    Attributes:
        kind: `"mesh"`, `"hfield"`, `"texture"` or `"skin"`.
        position: The asset's index in the spec's list of that kind.
        file: The file's name as written in the model. A cube texture can have six.
    """

    kind: str
    position: int
    file: str

    def element(self, spec: mujoco.MjSpec) -> mujoco.MjsElement:
        """Returns the asset's element in a spec."""
        return getattr(spec, _LIST_IN_SPEC[self.kind])[self.position]


def file_assets(spec: mujoco.MjSpec) -> list[Asset]:
    """Lists every file that a spec's assets are read from."""
    assets = []
    for kind, list_name in _LIST_IN_SPEC.items():
        for position, element in enumerate(getattr(spec, list_name)):
            files = [element.file, *getattr(element, "cubefiles", ())]
            assets += [Asset(kind, position, file) for file in files if file]
    return assets


def with_placeholders(
    spec: mujoco.MjSpec, assets: Iterable[Asset], *, size: float = 0.1
) -> mujoco.MjSpec:
    """Returns a copy of a spec in which these assets need no files.

    A mesh becomes a tetrahedron of about `size` meters, a height field a 2 by 2 grid, and a
    texture one pixel. A skin is deleted.
    """
    spec = spec.copy()
    # Take the lists first, because deleting a skin shifts the positions of the others.
    elements = {kind: getattr(spec, list_name) for kind, list_name in _LIST_IN_SPEC.items()}
    for kind, position in {(asset.kind, asset.position) for asset in assets}:
        element = elements[kind][position]
        if kind == "skin":
            spec.delete(element)
            continue
        element.file = ""
        element.content_type = ""
        if kind == "mesh":
            element.uservert = (size * _TETRAHEDRON / np.abs(element.scale)).ravel()
        elif kind == "hfield":
            element.nrow = 2
            element.ncol = 2
            element.userdata = [0, 1, 0, 0]
        else:
            element.cubefiles = [""] * 6
            element.builtin = mujoco.mjtBuiltin.mjBUILTIN_FLAT
            element.width = 1
            element.height = 1
            element.nchannel = 3
    return spec


def find_missing(spec: mujoco.MjSpec) -> dict[Asset, str]:
    """Returns the assets whose files are missing, each with the path that MuJoCo tried.

    MuJoCo reports one missing file at a time. So this replaces each one with a placeholder and
    compiles again, until that succeeds or fails for another reason.
    """
    missing: dict[Asset, str] = {}
    assets = file_assets(spec)
    while True:
        path = _first_missing_path(spec, missing)
        if path is None:
            return missing
        found = _best_matches(path, [asset for asset in assets if asset not in missing])
        if not found:
            return missing
        missing |= dict.fromkeys(found, path)


def _first_missing_path(spec: mujoco.MjSpec, replaced: Iterable[Asset]) -> str | None:
    try:
        with_placeholders(spec, replaced).compile()
    except ValueError as error:
        match = re.search(r"Error opening file '(.*)'", str(error))
        if match:
            return match[1]
    return None


def _best_matches(path: str, assets: list[Asset]) -> list[Asset]:
    """Returns the assets whose file names share the most trailing components with a path."""
    scores = [_common_trailing_components(path, asset.file) for asset in assets]
    best = max(scores, default=0)
    if best == 0:
        return []
    return [asset for asset, score in zip(assets, scores, strict=True) if score == best]


def _common_trailing_components(path1: str, path2: str) -> int:
    components1 = re.split(r"[/\\]+", path1)
    components2 = re.split(r"[/\\]+", path2)
    count = 0
    for one, other in zip(reversed(components1), reversed(components2), strict=False):
        if one != other:
            break
        count += 1
    return count


def absolute_path(spec: mujoco.MjSpec, m: mujoco.MjModel, asset: Asset) -> str:
    """Returns the path from which an asset's file was read when `spec` was compiled to `m`."""
    element = asset.element(spec)
    is_texture = asset.kind == "texture"
    path_addresses = m.tex_pathadr if is_texture else getattr(m, f"{asset.kind}_pathadr")
    start = path_addresses[element.id]
    compiled_path = os.fsdecode(m.paths[start:].partition(b"\0")[0]) if start >= 0 else asset.file

    folder = element.compiler.texturedir if is_texture else element.compiler.meshdir
    file = os.path.basename(asset.file) if spec.strippath else asset.file
    beside_main_file = os.path.join(spec.modelfiledir, folder, file)
    # An attached model has its own folder, which only the compiled path shows.
    if os.path.isabs(compiled_path) or not os.path.isfile(beside_main_file):
        return os.path.abspath(compiled_path)
    return os.path.abspath(beside_main_file)
