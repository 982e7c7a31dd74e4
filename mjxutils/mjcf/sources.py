"""Reads model files through MuJoCo's loaders, with errors that name the file."""

import contextlib
import os
import pathlib
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import mujoco

from mjxutils.mjcf.urdf.complete import complete_urdf
from mjxutils.mjcf.urdf.packages import MISSING_PACKAGE_FIX, resolve_uris
from mjxutils.mjcf.urdf.text import filenames, is_urdf, without_comments

PathLike: TypeAlias = str | os.PathLike[str]

Source: TypeAlias = PathLike | mujoco.MjSpec
"""The path of a model file, or a spec, which is not changed."""

PackageDirs: TypeAlias = PathLike | Sequence[PathLike]
"""Where to look for the packages of a URDF's `package://` paths."""

_MEGABYTE = 2**20
MAX_BYTES = 1024 * _MEGABYTE

_XML_SUFFIXES = (".xml", ".urdf", ".mjcf")
# `MjSpec.from_file` chooses its parser by the suffix, and knows only these, in lower case.
_SUFFIXES_THAT_MUJOCO_KNOWS = (".xml", ".urdf")

SHELL_INERTIA_FIX = (
    'Remove shellinertia from the geom or its class, and set inertia="shell" on the mesh'
)
# For the messages of MuJoCo that do not say what to change.
_FIXES = {
    "Error opening file 'package:/": MISSING_PACKAGE_FIX,
    "inertia should be specified in the mesh asset": SHELL_INERTIA_FIX,
}


def is_binary(source: Source) -> bool:
    """Whether the source is the path of a compiled MJB file."""
    return isinstance(source, str | os.PathLike) and pathlib.Path(source).suffix.lower() == ".mjb"


def existing_file(path: PathLike) -> str:
    """Checks that a path names a file of a reasonable size, and returns it as an absolute path.

    Given a relative path, MuJoCo looks for the assets of included files in the wrong place.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"expected a path or a mujoco.MjSpec, not {type(path).__name__}")
    if isinstance(path, str) and path.lstrip().startswith("<"):
        raise ValueError("expected a path, not XML: pass mujoco.MjSpec.from_string(xml)")
    if not os.path.isfile(path):
        cause = "not a file" if os.path.exists(path) else "no such file"
        raise ValueError(f"cannot load {path}: {cause}")
    size = os.path.getsize(path)
    if size > MAX_BYTES:
        raise ValueError(
            f"{path} has {size // _MEGABYTE} MB, and the limit is {MAX_BYTES // _MEGABYTE} MB"
        )
    return os.path.abspath(path)


def existing_folders(package_dirs: PackageDirs) -> list[pathlib.Path]:
    """Checks that each of the package folders exists, and returns their absolute paths."""
    folders = [package_dirs] if isinstance(package_dirs, str | os.PathLike) else list(package_dirs)
    for folder in folders:
        if not os.path.isdir(folder):
            raise ValueError(f"cannot look for packages in {folder}: no such folder")
    return [pathlib.Path(os.path.abspath(folder)) for folder in folders]


def _describe(source: Source) -> str:
    return "the spec" if isinstance(source, mujoco.MjSpec) else str(source)


@contextlib.contextmanager
def encoding_errors(source: Source) -> Iterator[None]:
    """Names the source if its text is not UTF-8, which shows only when Python reads it."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise ValueError(f"cannot load {_describe(source)}: {_not_utf8(error)}") from error


def _not_utf8(error: UnicodeDecodeError) -> str:
    near = error.object[max(error.start - 15, 0) : error.end + 15].decode(errors="backslashreplace")
    return f'the text "{near}" is not UTF-8. Save the file, and those that it includes, as UTF-8'


@contextlib.contextmanager
def load_errors(source: Source, verb: str = "load") -> Iterator[None]:
    """Turns MuJoCo's errors inside the block into a `ValueError` that names the source."""
    try:
        yield
    except (ValueError, mujoco.FatalError) as error:
        cause = _not_utf8(error) if isinstance(error, UnicodeDecodeError) else str(error)
        cause += "".join(f". {fix}" for message, fix in _FIXES.items() if message in cause)
        raise ValueError(f"cannot {verb} {_describe(source)}: {cause}") from error


def read_urdf_text(path: PathLike) -> bytes | None:
    """Returns a URDF file without its comments, or None for a file of any other format."""
    file = pathlib.Path(path)
    if file.suffix.lower() not in _XML_SUFFIXES:
        return None
    text = without_comments(file.read_bytes())
    return text if is_urdf(text) else None


def read_spec(
    source: Source, package_dirs: PackageDirs = (), *, urdf_visuals: bool = True
) -> mujoco.MjSpec:
    """Parses an MJCF or URDF file, or copies a spec. The caller may edit the result."""
    folders = existing_folders(package_dirs)
    if isinstance(source, mujoco.MjSpec):
        return source.copy()
    path = existing_file(source)
    if is_binary(path):
        raise ValueError(f"{source} is a compiled model, and this needs its MJCF or URDF source")
    file = pathlib.Path(path)
    with load_errors(source):
        if file.stat().st_size == 0:  # MuJoCo's own message would show the alias below
            raise ValueError("the file is empty")
        if file.suffix.lower() in _XML_SUFFIXES and file.suffix not in _SUFFIXES_THAT_MUJOCO_KNOWS:
            alias = f"{path}.xml"
            spec = mujoco.MjSpec.from_file(alias, include={alias: file.read_bytes()})
        else:
            spec = mujoco.MjSpec.from_file(path)
        if urdf := read_urdf_text(file):
            complete_urdf(spec, urdf, file, folders, visuals=urdf_visuals)
    return spec


def read_model(source: Source, package_dirs: PackageDirs = ()) -> mujoco.MjModel:
    """Compiles an MJCF or URDF file or a spec, or reads an MJB file."""
    if is_binary(source):
        path = existing_file(source)
        with load_errors(source):
            return mujoco.MjModel.from_binary_path(path)
    spec = read_spec(source, package_dirs)
    with load_errors(source):
        return spec.compile()


def input_files(source: PathLike, package_dirs: PackageDirs = ()) -> list[PathLike]:
    """Returns a model file and the files that it names. Some of them may not exist."""
    file = pathlib.Path(existing_file(source))
    if urdf := read_urdf_text(file):
        names = filenames(urdf, "mesh") + filenames(urdf, "texture")
        paths = resolve_uris(names, file, existing_folders(package_dirs))
        return [file, *(file.parent / paths.get(name, name) for name in names)]
    if file.suffix.lower() in _XML_SUFFIXES:
        return [file, *mujoco.mju_getXMLDependencies(str(file))]
    return [file]
