"""Collects the warnings of one thread, and leaves those of other threads alone.

Python and MuJoCo each have one warning handler for the whole process. While any thread collects,
both are replaced by handlers that ask which thread is warning. The last thread to finish puts the
old ones back.
"""

import contextlib
import contextvars
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import mujoco

from mjxutils._src.compat import c_api

# The list of the innermost `collected_warnings` block. Each thread has its own value.
_messages = contextvars.ContextVar[list[str] | None]("messages", default=None)


@contextlib.contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Collects the texts of the warnings that Python and MuJoCo give in this thread.

    MuJoCo would otherwise print its warnings, and write them to a log file.
    """
    messages: list[str] = []
    with _HANDLERS.installed():
        token = _messages.set(messages)
        try:
            yield messages
        finally:
            _messages.reset(token)


def distinct_messages(messages: list[str]) -> list[str]:
    """Returns collected warnings in order and without repeats."""
    return list(dict.fromkeys(messages))


class _MatchesWhileCollecting(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _messages.get() is not None and issubclass(category, UserWarning)


class _CollectedWarning(Warning, metaclass=_MatchesWhileCollecting):
    """A filter for this category applies to the `UserWarning`s of collecting threads only."""


class _Handlers:
    """Our two handlers, and the ones that they replaced."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._num_users = 0
        self._old_python_handler: Callable[..., None] = warnings.showwarning
        self._old_mujoco_handler: Callable[[str], None] | None = None

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        with self._lock:
            if self._num_users == 0:
                self._install()
            self._num_users += 1
        try:
            yield
        finally:
            with self._lock:
                self._num_users -= 1
                if self._num_users == 0:
                    self._restore()

    def _install(self) -> None:
        # Without this filter, the program's own could drop a warning or make it an exception.
        warnings.simplefilter("always", _CollectedWarning)
        # Another thread's `catch_warnings` may have saved our handler, and put it back since.
        if warnings.showwarning != self._on_python_warning:
            self._old_python_handler = warnings.showwarning
            warnings.showwarning = self._on_python_warning
        if mujoco.get_mju_user_warning() != self._on_mujoco_warning:
            self._old_mujoco_handler = mujoco.get_mju_user_warning()
            mujoco.set_mju_user_warning(self._on_mujoco_warning)

    def _restore(self) -> None:
        """Removes what is ours, and keeps whatever the program has set in the meantime."""
        warnings.filters[:] = [  # type: ignore[index]
            each for each in warnings.filters if _CollectedWarning not in each
        ]
        if warnings.showwarning == self._on_python_warning:
            warnings.showwarning = self._old_python_handler
        if mujoco.get_mju_user_warning() == self._on_mujoco_warning:
            mujoco.set_mju_user_warning(self._old_mujoco_handler)

    def _on_python_warning(self, message: Warning | str, *details: Any, **more: Any) -> None:
        messages = _messages.get()
        if messages is not None:
            messages.append(str(message))
        else:
            self._old_python_handler(message, *details, **more)

    def _on_mujoco_warning(self, message: str) -> None:
        messages = _messages.get()
        if messages is not None:
            messages.append(message)
        elif self._old_mujoco_handler is not None:
            self._old_mujoco_handler(message)
        else:
            c_api.log_warning(message)


_HANDLERS = _Handlers()
