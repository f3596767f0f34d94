"""Running jobs in the engine, and keeping a worker ready. `core/worker.py` is the other end."""

from __future__ import annotations

import json
import shutil
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

from ...core.parameters import DRAFT, UNFINISHED, VERSION
from ...core.parameters.summaries import Summary
from ..translation import tr
from .child import Child
from .errors import CancelledError, JobError

Figures = dict[str, float]  # the newest point of each curve that the job draws, by name
Listener = Callable[[float, str, Figures], None]

GRACE_S = 3.0  # for a cancelled engine to tidy up before it is killed
IDLE_S = 300.0  # after which a waiting worker gives its memory back
_LONG_JOB_S = 20.0  # such a job leaves much memory with its process, which is then not kept
_LOGGED_LINES = 200


class Engine(NamedTuple):
    """A Python that has CellTrail, and the environment variables to start it with."""

    python: Path
    environment: Mapping[str, str]


class Worker:
    """One process of the engine, whose temporary files all lie in `scratch`."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.folder = engine, Path.cwd()
        self.scratch = Path(tempfile.mkdtemp(prefix="celltrail-"))
        command = engine.python, "-I", "-m", "celltrail.core.worker"
        try:
            self._child = Child(command, {**engine.environment, "TMPDIR": str(self.scratch)})
        except OSError as error:
            self.scratch.rmdir()
            raise JobError(tr("The engine cannot be started ({}). Click Repair.", error)) from error
        self._send(version=VERSION, scratch=str(self.scratch))

    @property
    def is_alive(self) -> bool:
        """Whether it can take a job."""
        return self._child.status is None

    def warm_up(self) -> None:
        """Have it load libraries and kernels while it waits."""
        self._send(job=None)

    def run(
        self, job: str, parameters: Mapping[str, Any], report: Listener, stop: threading.Event
    ) -> Summary:
        """Return a job's summary, or raise `JobError`. Setting `stop` ends the worker too."""
        self._send(job=job, parameters=parameters)
        log: deque[str] = deque(maxlen=_LOGGED_LINES)
        has_begun = False
        for line in self._child.lines(stop, GRACE_S):
            message = _message(line)
            if "done" in message:
                has_begun = True
                report(message["done"], message["message"], message.get("figures", {}))
            elif "summary" in message:
                return cast("Summary", message["summary"])
            elif "error" in message and not stop.is_set():
                raise JobError(message["error"])
            elif message.get("version", VERSION) != VERSION:
                self.end()
                raise JobError(
                    tr(
                        "The engine is CellTrail {0}, but the plugin is {1}. Click Repair in"
                        " the panel, under Engine.",
                        message["version"],
                        VERSION,
                    )
                )
            elif not message:
                log.append(line)
        if "out" in parameters:
            _remove_drafts(Path(parameters["out"]), has_begun and not parameters.get("resume"))
        if stop.is_set():
            raise CancelledError
        raise JobError(
            tr(
                "The engine stopped unexpectedly (status {}). It may have run out of memory."
                " The Log Messages panel has any details, and Check, under Engine, tests it.",
                self._child.status,
            ),
            "\n".join(log),
        )

    def end(self, grace_s: float = 0) -> None:
        """Leave no process and no scratch file."""
        self._child.end(grace_s)
        shutil.rmtree(self.scratch, ignore_errors=True)

    def _send(self, **request: object) -> None:
        self._child.send(json.dumps(request))


class Standby:
    """Keeps at most one worker waiting for the next job. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._waiting: Worker | None = None
        self._timer = threading.Timer(0, self.release)

    def warm_up(self, engine: Engine) -> None:
        """Get a worker ready, or keep the one that is for longer."""
        with self._lock:
            worker = self._take(engine)
            worker.warm_up()
            self._keep(worker)

    @contextmanager
    def worker(self, engine: Engine, *, has_sequel: bool = False) -> Iterator[Worker]:
        """Yield a worker for one job. It is kept only if that ends in good order, and soon.

        A job that `has_sequel` may take longer, since the next one goes on from what it has read.
        """
        worker, began_s, is_sound = self._take(engine), time.monotonic(), False
        try:
            yield worker
            is_sound = True
        except JobError:  # such as bad input
            is_sound = True
            raise
        finally:
            is_wanted = has_sequel or time.monotonic() - began_s < _LONG_JOB_S
            if is_sound and worker.is_alive and is_wanted:
                self._keep(worker)
            else:
                worker.end(GRACE_S)

    def release(self) -> None:
        """End the waiting worker, if there is one."""
        with self._lock:
            self._timer.cancel()
            if self._waiting:
                self._waiting.end()
            self._waiting = None

    def _take(self, engine: Engine) -> Worker:
        with self._lock:
            worker = self._waiting
            if (
                worker
                and worker.is_alive
                and (worker.engine, worker.folder) == (engine, Path.cwd())
            ):
                self._waiting = None
                self.release()
                return worker
            self.release()
        return Worker(engine)

    def _keep(self, worker: Worker) -> None:
        with self._lock:
            self.release()
            self._waiting = worker
            self._timer = threading.Timer(IDLE_S, self.release)
            self._timer.daemon = True
            self._timer.start()


def _message(line: str) -> dict[str, Any]:
    """Return nothing for a library's text, or for a line that was cut short."""
    with suppress(ValueError):
        if line.startswith('{"'):
            return dict(json.loads(line))
    return {}


def _remove_drafts(out: Path, is_ours: bool) -> None:
    """Remove what a stopped engine left beside the output, and no other job's draft."""
    if is_ours:
        shutil.rmtree(f"{out}{UNFINISHED}", ignore_errors=True)
    for folder in out.parent.glob(f"{DRAFT}*"):
        if (folder / out.name).exists():
            shutil.rmtree(folder, ignore_errors=True)
