"""Reads models through MuJoCo's loaders, and writes files whole or not at all."""

import contextlib
import os
import pathlib
import secrets
import warnings
from collections.abc import Iterator
from typing import TypeAlias

import mujoco

MAX_BYTES = 1 << 30
_KNOWN_AS_XML = (".xml", ".urdf")  # `MjSpec` chooses its parser by the suffix, in lower case only

PathLike: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = PathLike | mujoco.MjSpec
"""The path of an MJCF or URDF file, or a spec, which is left as it was."""


def is_binary(source: Source) -> bool:
    return isinstance(source, str | os.PathLike) and pathlib.Path(source).suffix.lower() == ".mjb"


def existing_file(path: PathLike) -> str:
    """The absolute path: from a relative one, MuJoCo misplaces the assets of included files."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"expected a path or a mujoco.MjSpec, not {type(path).__name__}")
    if isinstance(path, str) and path.lstrip().startswith("<"):
        raise ValueError("expected a path, not XML: pass mujoco.MjSpec.from_string(xml)")
    if not os.path.isfile(path):
        cause = "not a file" if os.path.exists(path) else "no such file"
        raise ValueError(f"cannot load {path}: {cause}")
    if (size := os.path.getsize(path)) > MAX_BYTES:
        raise ValueError(f"{path} has {size >> 20} MB, and the limit is {MAX_BYTES >> 20} MB")
    return os.path.abspath(path)


@contextlib.contextmanager
def loading(source: Source) -> Iterator[None]:
    """Names the source in MuJoCo's errors, and gives them one type."""
    try:
        yield
    except (ValueError, mujoco.FatalError) as error:
        name = "the spec" if isinstance(source, mujoco.MjSpec) else source
        raise ValueError(f"cannot load {name}: {error}") from error


def read_spec(source: Source) -> mujoco.MjSpec:
    """A spec that the caller may edit."""
    if isinstance(source, mujoco.MjSpec):
        return source.copy()
    path = existing_file(source)
    if is_binary(path):
        raise ValueError(f"{source} is a compiled model, and this needs its MJCF or URDF source")
    file = pathlib.Path(path)
    with loading(source):
        if not file.stat().st_size:  # MuJoCo's message would show the name made up below
            raise ValueError("the file is empty")
        if file.suffix.lower() in (".xml", ".urdf", ".mjcf") and file.suffix not in _KNOWN_AS_XML:
            return mujoco.MjSpec.from_file(
                f"{path}.xml", include={f"{path}.xml": file.read_bytes()}
            )
        return mujoco.MjSpec.from_file(path)


def read_model(source: Source) -> mujoco.MjModel:
    """Compiles a source, or reads an MJB file."""
    if is_binary(source):
        path = existing_file(source)
        with loading(source):
            return mujoco.MjModel.from_binary_path(path)
    spec = read_spec(source)
    with loading(source):
        return spec.compile()


@contextlib.contextmanager
def collected_warnings() -> Iterator[list[warnings.WarningMessage]]:
    """MuJoCo would print its warnings on standard output, and write them to a log file."""
    previous = mujoco.get_mju_user_warning()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        mujoco.set_mju_user_warning(warnings.warn)
        try:
            yield caught
        finally:
            mujoco.set_mju_user_warning(previous)


def write_whole(path: PathLike, content: bytes) -> None:
    """Replaces the file in one move, so that a failure leaves what was there."""
    target = pathlib.Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: not a regular file")
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        draft.write_bytes(content)
        draft.replace(target)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
