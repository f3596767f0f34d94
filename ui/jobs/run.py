"""A job, from the layers that it reads to the engine's answer."""

from __future__ import annotations

import shutil
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from weakref import WeakSet

from qgis.core import QgsMessageLog, QgsVectorLayer

from ...core.parameters import FLOWS, INSPECT, Job
from ...core.parameters.summaries import Summary
from ..client import worker
from ..client.worker import Figures, Listener
from ..errors import CancelledError, JobError
from ..layers import sources
from ..translation import tr
from . import chosen_engine

__all__ = ["Figures", "Listener", "RecordLookup", "Run", "Work"]

_runs: WeakSet[Work] = WeakSet()
# Previews come and go with every edit, and would use up the worker that waits for a click.
_for_jobs, _for_previews = worker.Standby(), worker.Standby()
_for_picks = worker.Standby()  # which must not wait for either


class Work(ABC):
    """What a task does. Create it where the layers live; `execute` it in any thread."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._stop = threading.Event()
        self._executing = threading.Lock()
        _runs.add(self)

    @property
    def is_executing(self) -> bool:
        """Whether a thread is at work on it."""
        return self._executing.locked()

    def execute(self, report: Listener) -> Summary:
        """Return the summary, or raise `JobError` or `CancelledError`."""
        try:
            with self._executing:
                return self._do(report)
        except JobError as error:
            if error.details:
                QgsMessageLog.logMessage(error.details, "CellTrail")
            raise
        except OSError as error:
            raise JobError(
                tr("{0}: {1}. Check that the disk has room.", tr(self.job.label), error)
            ) from error

    def cancel(self, *, wait: bool = False) -> None:
        """Stop, from any thread."""
        self._stop.set()
        if wait:
            with self._executing:
                pass

    def _stop_if_cancelled(self) -> None:
        """A task may begin after it was cancelled, and must then start no worker."""
        if self._stop.is_set():
            raise CancelledError

    @abstractmethod
    def _do(self, report: Listener) -> Summary: ...


class Run(Work):
    """One run of a job in the engine."""

    def __init__(self, job: Job, values: Mapping[str, Any]) -> None:
        super().__init__(job)
        self._engine = chosen_engine.chosen()
        self.out = Path(values["out"]) if "out" in values else None
        self._values = {name: self._captured(value) for name, value in values.items()}

    def _do(self, report: Listener) -> Summary:
        standby = _for_previews if self.job is INSPECT else _for_jobs
        try:
            self._stop_if_cancelled()
            lent = standby.worker(self._engine, has_sequel=self.job is FLOWS)
            with lent as own, ExitStack() as stack:
                # The worker removes its scratch folder even if QGIS dies.
                scratch = tempfile.mkdtemp(dir=own.scratch)
                stack.callback(shutil.rmtree, scratch, ignore_errors=True)
                parameters = dict(self._values)
                for name, value in self._values.items():
                    if isinstance(value, sources.Snapshot):
                        report(0, tr("Reading the layers"), {})
                        parameters[name] = value.read(Path(scratch, name), self._stop)
                self._stop_if_cancelled()
                return own.run(self.job.name, parameters, report, self._stop)
        finally:
            self._values.clear()  # snapshots keep their layers' files open

    def _captured(self, value: Any) -> Any:
        if not isinstance(value, QgsVectorLayer):
            return value
        # The engine guards its own inputs, but never sees the file behind an exported layer.
        if self.out and sources.reads_file(value, self.out):
            raise JobError(tr("{} is an input. Choose another file for the result.", self.out))
        return sources.plain_path(value) or sources.Export(value)


class RecordLookup(Work):
    """Reading one trip's records from a large result. It is as quiet as a preview."""

    def __init__(self, result: str, trip_id: str) -> None:
        super().__init__(INSPECT)
        self._engine = chosen_engine.chosen()
        self._values = {"result": result, "trip_id": trip_id}

    def _do(self, report: Listener) -> Summary:
        self._stop_if_cancelled()
        with _for_picks.worker(self._engine) as own:
            return own.run("trip-records", self._values, report, self._stop)


def left_by_cancel(job: Job) -> str:
    """Say what remains of a job that is cancelled."""
    if job.is_training:
        return tr("The best model so far, if any, is kept.")
    return tr("Nothing is written.")


def cancel_all() -> None:
    """Stop every job, and wait until its process and its temporary files are gone."""
    for wait in (False, True):
        for run in list(_runs):
            run.cancel(wait=wait)
    release_workers()


def warm_up() -> None:
    """Have a worker ready for the next click, unless a job is running or there is no engine."""
    if not any(run.is_executing and run.job is not INSPECT for run in list(_runs)):
        with suppress(JobError, OSError):
            _for_jobs.warm_up(chosen_engine.chosen())


def release_workers() -> None:
    """End the workers that wait."""
    for standby in (_for_jobs, _for_previews, _for_picks):
        standby.release()
