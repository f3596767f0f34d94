"""Keeping one costly value from a job for the next one in the same process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from .notices import collected, warn

Value = TypeVar("Value")

_last: dict[str, tuple[Any, list[str]]] = {}


def remember(key: str, make: Callable[[], Value]) -> Value:
    """Return the value that was last made if it has this key, or else a new one in its place."""
    if (found := _last.get(key)) is None:
        forget()
        with collected() as said:
            found = _last[key] = make(), said
    for text in found[1]:
        warn(text)
    return cast(Value, found[0])


def recall() -> Any:
    """Return the value that is kept, if any."""
    return next((value for value, _ in _last.values()), None)


def forget() -> None:
    """Let go of it."""
    _last.clear()


@contextmanager
def set_aside() -> Iterator[None]:
    """Keep it safe from the jobs of the block."""
    kept = _last.copy()
    try:
        yield
    finally:
        forget()
        _last.update(kept)
