"""The engine as QGIS's child process.

Standard input brings one line, `{"version": text, "job": name, "parameters": {...}}`, so that no
id shows in the list of processes. Closing standard input cancels the job, which also ends it if
QGIS dies. Standard output carries JSON lines: `{"version": text}`, any number of
`{"done": 0.4, "message": text, "figures": {}}`, then `{"summary": {...}}` or `{"error": text}`.
A plugin of another version gets only the first.
"""

import _thread
import json
import os
import signal
import sys
import threading

from . import jobs
from .errors import InputError
from .parameters import VERSION


def main() -> int:
    """Run the requested job, and return the exit status."""
    request = json.loads(sys.stdin.buffer.readline())
    _send(version=VERSION)
    if request.get("version") != VERSION:
        return 2
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a parent may have ignored it
    threading.Thread(target=_interrupt_at_end_of_input, daemon=True).start()
    try:
        summary = jobs.run(
            request["job"],
            request["parameters"],
            lambda done, message, figures: _send(done=done, message=message, figures=figures),
        )
    except InputError as error:
        _send(error=str(error))
        return 2
    except KeyboardInterrupt:
        return 130
    _send(summary=summary)
    return 0


def _interrupt_at_end_of_input() -> None:
    # Unbuffered, because a thread that holds the buffer's lock aborts the interpreter's exit.
    while os.read(sys.stdin.fileno(), 1):
        pass
    _thread.interrupt_main()


def _send(**message: object) -> None:
    sys.stdout.write(json.dumps(message) + "\n")  # in one piece, as several threads may report
    sys.stdout.flush()


if __name__ == "__main__":
    sys.exit(main())
