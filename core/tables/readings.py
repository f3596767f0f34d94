"""How a job read its inputs, for its summary. Every job imports this, so it needs no library."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .positions import Positions

_noted: ContextVar[dict[str, Any]] = ContextVar("readings")
_two_way: ContextVar[list["Positions"]] = ContextVar("positions")


def note_roles(what: str, roles: dict[str, list[str]]) -> None:
    """Report the roles of the job's first input of a kind. Its reader may still amend them."""
    _noted.get({}).setdefault("roles", {}).setdefault(what, roles)


def note_positions(kind: str | None) -> None:
    """Report whether any positions in the records are taken for `gps` or for `towers`."""
    if kind:
        _noted.get({}).setdefault("positions", kind)


def note_two_way(positions: "Positions") -> None:
    """Remember positions that nobody vouches for, and that would be on land if swapped too."""
    _two_way.get([]).append(positions)


def two_way_positions() -> "Positions | None":
    """Return the first of those that the job has read."""
    return next(iter(_two_way.get([])), None)


@contextmanager
def collect_readings() -> Iterator[dict[str, Any]]:
    """Yield the summary's entries, which fill as inputs are read during the block."""
    tokens = _noted.set({}), _two_way.set([])
    try:
        yield _noted.get()
    finally:
        _noted.reset(tokens[0])
        _two_way.reset(tokens[1])
