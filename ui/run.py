"""Running a job in the engine's process. `core/worker.py` is the other end."""

from __future__ import annotations

import json
import shutil
import subprocess  # nosec B404
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast
from weakref import WeakSet

from qgis.core import QgsMessageLog, QgsVectorLayer

from ..core.parameters import UNFINISHED, VERSION, Job, Kind
from . import engine, sources
from .errors import CancelledError, JobError

Summary = dict[str, Any]
Figures = dict[str, float]  # the newest point of each curve that the job draws, by name
Listener = Callable[[float, str, Figures], None]

_GRACE_S = 3.0  # for a cancelled engine to tidy up before it is killed
_runs: WeakSet[Work] = WeakSet()


class Work(ABC):
    """What a task does. Create it where the layers live; `execute` it in any thread."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._stop = threading.Event()
        self._executing = threading.Lock()
        _runs.add(self)

    def execute(self, report: Listener) -> Summary:
        """Return the summary, or raise `JobError` or `CancelledError`."""
        try:
            with self._executing:
                return self._do(report)
        except OSError as error:
            raise JobError(f"{self.job.label}: {error}. Check that the disk has room.") from error

    def cancel(self, *, wait: bool = False) -> None:
        """Stop, from any thread."""
        self._stop.set()
        if wait:
            with self._executing:
                pass

    @abstractmethod
    def _do(self, report: Listener) -> Summary: ...


class Run(Work):
    """One run of a job in the engine."""

    def __init__(self, job: Job, values: Mapping[str, Any]) -> None:
        super().__init__(job)
        self._python = engine.python()
        self._environment = engine.environment()
        self.out = Path(values["out"]) if "out" in values else None
        self._values = {name: self._captured(value) for name, value in values.items()}

    def _do(self, report: Listener) -> Summary:
        try:
            with tempfile.TemporaryDirectory(prefix="celltrail-") as scratch:
                parameters = dict(self._values)
                for name, value in self._values.items():
                    if isinstance(value, sources.Snapshot):
                        report(0, "Reading the layers", {})
                        parameters[name] = value.read(Path(scratch, name), self._stop)
                if self._stop.is_set():
                    raise CancelledError
                return self._ask_engine(parameters, scratch, report)
        finally:
            self._values.clear()  # snapshots keep their layers' files open

    def _captured(self, value: Any) -> Any:
        if not isinstance(value, QgsVectorLayer):
            return value
        # The engine guards its own inputs, but never sees the file behind an exported layer.
        if self.out and sources.reads_file(value, self.out):
            raise JobError(f"{self.out} is an input. Choose another file for the result.")
        return sources.plain_path(value) or sources.Export(value)

    def _ask_engine(self, parameters: dict[str, Any], scratch: str, report: Listener) -> Summary:
        log = Path(scratch, "log")
        # The program is the user's own interpreter, and no shell is involved.
        with log.open("wb") as errors:
            child = subprocess.Popen(  # nosec B603
                [str(self._python), "-I", "-m", "celltrail.core.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env={**self._environment, "TMPDIR": scratch},
                creationflags=engine.NO_WINDOW,
            )
        request = {"version": VERSION, "job": self.job.name, "parameters": parameters}
        steering = threading.Thread(target=self._steer, args=(child, request))
        with child:
            steering.start()
            try:
                ending, has_begun = _listen(cast("IO[bytes]", child.stdout), report)
                cancelled = self._stop.is_set()
            finally:
                self._stop.set()
                steering.join()
        if ending.get("version", VERSION) != VERSION:
            raise JobError(
                f"The engine is CellTrail {ending['version']}, but the plugin is {VERSION}."
                " Click Repair in the panel, under Engine."
            )
        if "summary" in ending:
            return dict(ending["summary"])
        self._remove_drafts(is_ours=has_begun and not parameters.get("resume"))
        if cancelled:
            raise CancelledError
        if "error" in ending:
            raise JobError(ending["error"])
        QgsMessageLog.logMessage(log.read_text("utf-8", "replace"), "CellTrail")
        raise JobError(
            f"The engine stopped unexpectedly (status {child.returncode}). It may have run out of"
            " memory. The Log Messages panel has any details, and Check, under Engine, tests it."
        )

    def _steer(self, child: subprocess.Popen[bytes], request: dict[str, Any]) -> None:
        """Send the request, and hold the engine's input open until it is to stop."""
        # If the engine has died, the reader of its output says so.
        with suppress(OSError), cast("IO[bytes]", child.stdin) as stdin:
            stdin.write(json.dumps(request).encode() + b"\n")
            stdin.flush()
            self._stop.wait()
        try:
            child.wait(_GRACE_S)
        except subprocess.TimeoutExpired:
            child.kill()

    def _remove_drafts(self, is_ours: bool) -> None:
        """Remove what a stopped engine left beside the output, and no other job's draft."""
        if self.out:
            if is_ours:
                shutil.rmtree(f"{self.out}{UNFINISHED}", ignore_errors=True)
            for folder in self.out.parent.glob(".celltrail-*"):
                if (folder / self.out.name).exists():
                    shutil.rmtree(folder, ignore_errors=True)


def left_by_cancel(job: Job) -> str:
    """Say what remains of a job that is cancelled."""
    if any(parameter.kind is Kind.OUTPUT_MODEL for parameter in job.parameters):
        return "The best model so far, if any, is kept."
    return "Nothing is written."


def cancel_all() -> None:
    """Stop every job, and wait until its process and its temporary files are gone."""
    for wait in (False, True):
        for run in list(_runs):
            run.cancel(wait=wait)


def _listen(lines: IO[bytes], report: Listener) -> tuple[dict[str, Any], bool]:
    """Pass on the engine's progress. Return all else that it said, and whether it had begun."""
    ending: dict[str, Any] = {}
    has_begun = False
    for line in lines:
        if line.startswith(b"{") and line.endswith(b"\n"):  # not a library's, nor cut short
            message = json.loads(line)
            if "done" in message:
                has_begun = True
                report(message["done"], message["message"], message.get("figures", {}))
            else:
                ending |= message
    return ending, has_begun
