"""The application's `allow`, `setup` and `on_event`, held to their types.

Nothing awaits them, and a coroutine is true: unchecked, an async `allow` would permit every tool.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from toolscout.errors import InputError

T = TypeVar("T")

_GIVES_TEXT = "setup"


def checked(name: str, callback: Callable[[T], Any] | None) -> Callable[[T], Any] | None:
    if callback is None:
        return None
    if not callable(callback):
        raise InputError(f"{name} must be a function, not a {type(callback).__name__}")
    if inspect.iscoroutinefunction(callback):
        raise _is_async(name)

    def call(argument: T) -> Any:
        given = callback(argument)
        if hasattr(given, "__await__"):
            if inspect.iscoroutine(given):
                given.close()
            raise _is_async(name)
        if name == _GIVES_TEXT and given and not isinstance(given, str):
            raise InputError(f"setup gave {given!r}; give what the user must do as text, or None")
        return given

    return call


def _is_async(name: str) -> InputError:
    return InputError(
        f"{name} cannot be async; fetch what it needs first, and pass a plain function"
    )
