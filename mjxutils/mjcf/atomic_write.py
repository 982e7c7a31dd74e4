"""Writes an output file completely, or not at all."""

import contextlib
import pathlib
import secrets
import shutil

from mjxutils.mjcf.sources import PathLike


def write_atomically(path: PathLike, content: bytes) -> None:
    """Writes a temporary file and renames it, so that a failure leaves the old file intact.

    A file that is replaced keeps its permissions.
    """
    target = pathlib.Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: not a regular file")
    temporary = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        if target.exists():
            temporary.touch(mode=0o600)  # so that a private file's content is never exposed
        temporary.write_bytes(content)
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
