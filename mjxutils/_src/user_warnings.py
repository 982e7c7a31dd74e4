"""The warning for a call that is valid, but can be seen to do nothing or to mislead."""

import inspect
import pathlib
import traceback
import warnings

import jax

_LIBRARY_FOLDERS = (pathlib.Path(__file__).parents[1], pathlib.Path(jax.__file__).parent)


class MjxutilsWarning(UserWarning):
    """A call runs, but will not do what its caller most likely wants.

    JAX functions issue it while tracing, and the model tools when they leave something out. Its
    message gives the cause. Python's `warnings` module can silence it, or turn it into an error.

    Example:
        >>> import warnings
        >>> with warnings.catch_warnings(action="error", category=mxu.MjxutilsWarning):
        ...     mxu.is_touching(m, d, "foot_left", "body", "shin_left")
        Traceback (most recent call last):
        mjxutils.MjxutilsWarning: body 'foot_left' can never touch body 'shin_left'...
    """

    __module__ = "mjxutils"  # so that a traceback shows the name to filter by


def warn(message: str) -> None:
    """Issues an `MjxutilsWarning` that points at the user's own line of code."""
    level = 1
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        file = pathlib.Path(frame.f_code.co_filename)
        if file.name != "contextlib.py" and not any(map(file.is_relative_to, _LIBRARY_FOLDERS)):
            break
        level += 1
    warnings.warn(message, MjxutilsWarning, stacklevel=level)
