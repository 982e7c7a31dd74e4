"""Looks up a private part of MJX when it is used, so that no change in MJX breaks the import."""

import functools
import importlib.metadata
import pkgutil
from typing import Any

from mjxutils._src.compat import versions
from mjxutils._src.user_warnings import warn

_NEWEST_TESTED = (4, 2)


def private_name(path: str) -> Any:
    """Returns a function, class or table of `mujoco.mjx._src`, such as `"smooth.solve_m"`."""
    _warn_once_if_untested()
    try:
        return pkgutil.resolve_name(f"mujoco.mjx._src.{path}")
    except (ImportError, AttributeError) as error:
        raise _missing(path) from error


def private_field(owner: Any, name: str) -> Any:
    """Returns a field from the private part of an `mjx.Model`, its `opt` or an `mjx.Data`."""
    _warn_once_if_untested()
    try:
        return getattr(owner._impl, name)
    except AttributeError as error:
        raise _missing(f"{type(owner).__name__}._impl.{name}") from error


def _missing(path: str) -> versions.VersionError:
    return versions.VersionError(
        f"{_installed()} has no {path}, a private part that mjxutils needs here. {_advice()}"
    )


@functools.cache
def _warn_once_if_untested() -> None:
    if versions.MUJOCO > _NEWEST_TESTED:
        warn(
            f"this uses private parts of MJX, and mjxutils is not tested with {_installed()}. "
            f"Run `mjxutils check`. {_advice()}"
        )


def _installed() -> str:
    return f"mujoco-mjx {importlib.metadata.version('mujoco-mjx')}"


def _advice() -> str:
    return "Upgrade mjxutils, or install mujoco-mjx {}.{}".format(*_NEWEST_TESTED)
