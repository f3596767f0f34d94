"""The engine as a child process that runs one job after another. `ui/client` is the other end.

Both ways go JSON lines, so that no id shows in the list of processes.

| In | Out |
|---|---|
| First `{"version": text, "scratch": folder}` | `{"version": text}`. Another version ends here. |
| `{"job": name, "parameters": {...}}` | Any number of `{"done": 0.4, "message": text, "figures": {}}`, then `{"summary": {...}}` or `{"error": text}` |
| The same for `trip-records`, which is no job of the user's | The summary `{"records": [...]}`: see `storage/trip_records.py` |
| `{"job": null}` | Nothing. It loads libraries and kernels, until a job comes. |

The end of standard input cancels any job, removes the scratch folder and ends the process. So
nothing is left if QGIS dies.
"""  # noqa: E501

import _thread
import gc
import json
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from . import jobs
from .base import memo
from .base.errors import CellTrailError
from .base.progress import log_to_standard_error
from .parameters import FLOWS, VERSION

Request = dict[str, Any]

_POLL_S = 0.01
_GRACE_S = 30.0  # for a job to stop, when no parent is left to kill it


def main() -> int:
    """Serve requests until standard input ends, and return the exit status."""
    requests = _requests()
    greeting = next(requests, {})
    _send(version=VERSION)
    if greeting.get("version") != VERSION:
        return 2
    log_to_standard_error()
    waiting: SimpleQueue[Request] = SimpleQueue()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a parent may have ignored it
    try:
        with suppress(KeyboardInterrupt):
            listening = requests, waiting, greeting["scratch"]
            threading.Thread(target=_listen, args=listening, daemon=True).start()
            _serve(waiting)
    finally:
        shutil.rmtree(greeting["scratch"], ignore_errors=True)
    return 0


def _serve(waiting: SimpleQueue[Request]) -> None:
    warming = _warm_up()
    while request := waiting.get():
        if request["job"]:
            _send(**_outcome(request))
            if waiting.empty() and request["job"] == FLOWS.name:
                with suppress(Exception):  # the question that meets the same fault will explain it
                    memo.recall().prepare()
            gc.collect()  # so that no cycle keeps records while the worker idles
        else:
            with memo.set_aside():
                while waiting.empty() and next(warming, False):
                    pass


def _warm_up() -> Iterator[bool]:
    with suppress(Exception):  # the job that meets the same fault will explain it
        from .jobs.check import warm_up

        yield from (True for _ in warm_up())


def _outcome(request: Request) -> dict[str, Any]:
    try:
        if request["job"] == "trip-records":
            from .storage.trip_records import trip_records

            return {"summary": {"records": trip_records(**request["parameters"])}}
        summary = jobs.run(
            request["job"],
            request["parameters"],
            lambda done, message, figures: _send(done=done, message=message, figures=figures),
        )
    except CellTrailError as error:
        return {"error": str(error)}
    return {"summary": summary}


def _listen(requests: Iterator[Request], waiting: SimpleQueue[Request], scratch: str) -> None:
    for request in requests:
        waiting.put(request)
    _thread.interrupt_main()
    waiting.put({})  # which wakes an idle main thread
    time.sleep(_GRACE_S)
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


def _requests() -> Iterator[Request]:
    begun = b""
    while chunk := _read_input():
        *lines, begun = (begun + chunk).split(b"\n")
        yield from map(json.loads, lines)


def _read_input() -> bytes:
    if sys.platform == "win32":
        # While a read waits, Windows blocks all else on that pipe, such as the look that numpy's
        # and scipy's Fortran runtime takes at it as it loads.
        import _winapi
        import msvcrt

        try:
            while not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(0))[0]:
                time.sleep(_POLL_S)
        except BrokenPipeError:
            return b""
    # Unbuffered, because a thread that holds the buffer's lock aborts the interpreter's exit.
    return os.read(0, 1 << 20)


def _send(**message: object) -> None:
    # In one piece, as several threads may report, and on a line of its own after a library's text.
    with suppress(OSError):  # the parent is gone, which the end of the input will show
        sys.stdout.write(f"\n{json.dumps(message)}\n")
        sys.stdout.flush()


if __name__ == "__main__":
    sys.exit(main())
