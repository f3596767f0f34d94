"""How a job tells its interface where it is, and how long each phase took."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Figures = dict[str, float]
"""The newest point of each curve that a job draws, such as its loss, by name."""

Listener = Callable[[float, str, Figures], None]
"""Receives the share of the job that is done, from 0 to 1, and what is happening now."""


class Progress:
    """A job's channel to whoever started it, and its stopwatch."""

    def __init__(self, listener: Listener | None = None) -> None:
        self._listener = listener
        self.seconds: dict[str, float] = {}

    def report(self, done: float, message: str, **figures: float) -> None:
        """Say how far the job is."""
        if self._listener:
            self._listener(done, message, figures)

    def total_s(self) -> float:
        """Return the time of all phases that have ended."""
        return sum(self.seconds.values())

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Add the time spent in the block to the phase's total."""
        start = time.perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start
