"""Rewrites the paths of asset files, so that they work from where the output is written."""

import os

import mujoco

from mjxutils.mjcf.assets import absolute_path, file_assets
from mjxutils.mjcf.portable.document import Document
from mjxutils.mjcf.sources import PathLike

_CUBE_SIDES = ("right", "left", "up", "down", "front", "back")
_FILE_ATTRIBUTES = ("file", *(f"file{side}" for side in _CUBE_SIDES))


def make_absolute(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """Makes a spec's paths absolute, because each attached model has folders of its own."""
    # Find all the paths before changing any.
    paths = {asset: absolute_path(spec, model, asset) for asset in file_assets(spec)}
    for asset, path in paths.items():
        if not os.path.isfile(path):  # then it is in `spec.assets`
            continue
        element = asset.element(spec)
        if element.file:
            element.file = path
        else:
            element.cubefiles = [path if file == asset.file else file for file in element.cubefiles]


def make_relative(document: Document, directory: PathLike | None) -> None:
    """Makes the absolute paths relative to a folder. Without one, they stay absolute."""
    for attribute in ("meshdir", "texturedir", "strippath"):
        document.section("compiler").attrib.pop(attribute, None)
    for element in document.root.iter():
        for attribute in _FILE_ATTRIBUTES:
            path = element.get(attribute)
            if path is None:
                continue
            if not os.path.isabs(path):
                document.record("kept the name of a file that is only in memory", element)
            elif directory is None:
                document.record("made the path absolute", element)
            else:
                element.set(attribute, _relative_path(path, directory))
                document.record("made the path relative to the output", element)


def _relative_path(path: str, directory: PathLike) -> str:
    # Links to folders are resolved, so that ".." works. A link to a file keeps its own name.
    folder, file = os.path.split(path)
    real_path = os.path.join(os.path.realpath(folder), file)
    return os.path.relpath(real_path, os.path.realpath(directory)).replace(os.sep, "/")
