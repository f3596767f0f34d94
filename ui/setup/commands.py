"""Running the programs that set the engine up."""

from __future__ import annotations

import subprocess  # nosec B404
import threading
from collections.abc import Callable, Mapping
from typing import IO, NamedTuple, cast

from ..engine import NO_WINDOW
from ..errors import CancelledError

_POLL_S = 0.1


class Outcome(NamedTuple):
    """How a program ended."""

    succeeded: bool
    lines: list[str]


class Commands(NamedTuple):
    """Runs programs, without a shell, until `stop` is set."""

    environment: Mapping[str, str]
    stop: threading.Event

    def run(self, *command: object, on_line: Callable[[str], None] = lambda line: None) -> Outcome:
        """Run a program to its end, or kill it and raise `CancelledError`."""
        try:
            child = subprocess.Popen(  # nosec B603
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=self.environment,
                creationflags=NO_WINDOW,
            )
        except OSError as error:
            return Outcome(False, [str(error)])
        lines: list[str] = []

        def listen() -> None:
            with cast("IO[bytes]", child.stdout) as output:
                for line in output:
                    lines.append(line.decode(errors="replace").strip())
                    on_line(lines[-1])

        (listener := threading.Thread(target=listen, daemon=True)).start()
        while listener.is_alive() and not self.stop.is_set():
            listener.join(_POLL_S)
        if self.stop.is_set():
            child.kill()
            child.wait()
            raise CancelledError
        return Outcome(child.wait() == 0, lines)
