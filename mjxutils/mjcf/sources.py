"""Reads model files through MuJoCo's loaders, and writes output files atomically."""

import contextlib
import os
import pathlib
import secrets
from collections.abc import Iterator
from typing import TypeAlias

import mujoco

PathLike: TypeAlias = str | os.PathLike[str]

Source: TypeAlias = PathLike | mujoco.MjSpec
"""The path of a model file, or a spec, which is not changed."""

_MEGABYTE = 2**20
MAX_BYTES = 1024 * _MEGABYTE

_XML_SUFFIXES = (".xml", ".urdf", ".mjcf")
# `MjSpec.from_file` chooses its parser by the suffix, and knows only these, in lower case.
_SUFFIXES_THAT_MUJOCO_KNOWS = (".xml", ".urdf")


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


@contextlib.contextmanager
def load_errors(source: Source) -> Iterator[None]:
    """Turns MuJoCo's errors inside the block into a `ValueError` that names the source."""
    try:
        yield
    except (ValueError, mujoco.FatalError) as error:
        name = "the spec" if isinstance(source, mujoco.MjSpec) else source
        raise ValueError(f"cannot load {name}: {error}") from error


def read_spec(source: Source) -> mujoco.MjSpec:
    """Parses an MJCF or URDF file, or copies a spec. The caller may edit the result."""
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
            return mujoco.MjSpec.from_file(alias, include={alias: file.read_bytes()})
        return mujoco.MjSpec.from_file(path)


def read_model(source: Source) -> mujoco.MjModel:
    """Compiles an MJCF or URDF file or a spec, or reads an MJB file."""
    if is_binary(source):
        path = existing_file(source)
        with load_errors(source):
            return mujoco.MjModel.from_binary_path(path)
    spec = read_spec(source)
    with load_errors(source):
        return spec.compile()


def write_atomically(path: PathLike, content: bytes) -> None:
    """Writes a temporary file and renames it, so that a failure leaves the old file intact."""
    target = pathlib.Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: not a regular file")
    temporary = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        temporary.write_bytes(content)
        temporary.replace(target)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
