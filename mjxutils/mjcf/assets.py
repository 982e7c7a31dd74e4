"""The files that a model refers to, and stand-ins that let it compile without them."""

import itertools
import operator
import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import mujoco
import numpy as np

_LISTS = {"mesh": "meshes", "hfield": "hfields", "texture": "textures", "skin": "skins"}
_TETRAHEDRON = np.array([[0, 0, 0], [3, 0, 0], [0, 2, 0], [0, 0, 1.0]])


class Asset(NamedTuple):
    """One that is read from a file, by its place in the spec's list of its kind."""

    kind: str
    place: int
    file: str

    def element(self, spec: mujoco.MjSpec) -> Any:
        return getattr(spec, _LISTS[self.kind])[self.place]


def _files(element: Any) -> list[str]:
    return [file for file in (element.file, *getattr(element, "cubefiles", ())) if file]


def file_assets(spec: mujoco.MjSpec) -> list[Asset]:
    return [
        Asset(kind, place, file)
        for kind, elements in _LISTS.items()
        for place, element in enumerate(getattr(spec, elements))
        for file in _files(element)
    ]


def with_stand_ins(
    spec: mujoco.MjSpec, assets: Iterable[Asset], *, size: float = 0.1
) -> mujoco.MjSpec:
    """A copy that reads none of these files. Its meshes are tetrahedra of about this size."""
    spec = spec.copy()
    lists = {kind: getattr(spec, elements) for kind, elements in _LISTS.items()}
    for kind, place in {asset[:2] for asset in assets}:
        element = lists[kind][place]
        if kind == "skin":
            spec.delete(element)
            continue
        element.file = element.content_type = ""
        if kind == "mesh":
            element.uservert = (size * _TETRAHEDRON / np.abs(element.scale)).ravel()
        elif kind == "hfield":
            element.nrow = element.ncol = 2
            element.userdata = [0, 1, 0, 0]
        else:
            element.cubefiles = [""] * 6
            element.builtin = mujoco.mjtBuiltin.mjBUILTIN_FLAT
            element.width, element.height, element.nchannel = 1, 1, 3
    return spec


def find_missing(spec: mujoco.MjSpec) -> dict[Asset, str]:
    """Where MuJoCo looked for each file that is not there. It names one for each compilation."""
    missing: dict[Asset, str] = {}
    candidates = file_assets(spec)
    while True:
        try:
            with_stand_ins(spec, missing).compile()
        except ValueError as error:
            tried = re.search(r"Error opening file '(.*)'", str(error))
            found = (
                _named_by(tried[1], [x for x in candidates if x not in missing]) if tried else []
            )
            if tried and found:
                missing |= dict.fromkeys(found, tried[1])
                continue
        return missing


def _named_by(path: str, assets: list[Asset]) -> list[Asset]:
    """The assets whose file name has the longest ending in common with the path."""

    def shared_parts(file: str) -> int:
        ours, theirs = (reversed(re.split(r"[/\\]+", name)) for name in (file, path))
        return len(list(itertools.takewhile(bool, map(operator.eq, ours, theirs))))

    shared = [shared_parts(asset.file) for asset in assets]
    return [asset for asset, n in zip(assets, shared, strict=True) if n == max(shared) > 0]


def found_at(spec: mujoco.MjSpec, m: mujoco.MjModel, asset: Asset) -> str:
    """The path from which a file was read when `spec` was compiled to `m`."""
    element = asset.element(spec)
    start = getattr(m, f"{asset.kind.replace('texture', 'tex')}_pathadr")[element.id]
    path = os.fsdecode(m.paths[start:].partition(b"\0")[0]) if start >= 0 else asset.file
    folder = element.compiler.texturedir if asset.kind == "texture" else element.compiler.meshdir
    file = os.path.basename(asset.file) if spec.strippath else asset.file
    own = os.path.join(spec.modelfiledir, folder, file)
    # An attached model has its own folder, which only the compiled path shows.
    return os.path.abspath(path if os.path.isabs(path) or not os.path.isfile(own) else own)
