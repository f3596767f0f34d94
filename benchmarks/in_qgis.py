"""Time the cases of `interfaces.py` in the QGIS desktop that `scripts/desktop` starts.

Each line of the standard input asks for one, and is answered on the standard output.
"""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest import mock

from qgis import processing
from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtCore import QEventLoop
from qgis.utils import iface, plugins

from celltrail.core.parameters import ROLES
from celltrail.ui.pages.flows import report_button

QUIET_S = 0.25
QUESTIONS = {"screenline": "screenline", "junction": "junction", "corridor": "corridor"}
QUESTIONS["select-link"] = "link"
SET_BY_DOCK = ("out", "overwrite", "routes", "flows", "only_questions")

dock = plugins["celltrail"].dock
# Each job's runner, and the choices that hold its settings.
RUNNERS = {
    "stays": (dock.match.runner, dock.choices),
    "match": (dock.match.runner, dock.choices),
    "coverage": (dock.match.coverage.runner, dock.choices),
    "evaluate": (dock.match.evaluate.runner, dock.choices),
    "flows": (dock.flows.runner, dock.flows.choices),
    "report": (dock.flows.result.report_button, dock.flows.choices),
    "annotate": (dock.places.runner, dock.places.choices),
    "compare": (dock.case_study.runner, dock.case_study.choices),
    "sweep": (dock.case_study.runner, dock.case_study.choices),
    "sample": (dock.sample, dock.choices),
    "check": (dock.engine.runner, dock.choices),
    **{job: (page.runner, page.form.choices) for job, page in dock.training.pages.items()},
}


def wait(is_busy: Callable[[], object]) -> None:
    """Let QGIS work for as long as a condition holds."""
    while is_busy():
        QEventLoop().processEvents()
        time.sleep(0.005)


def engine_ticks() -> int:
    """Return the processor time of QGIS's children. Only Linux tells."""
    ticks = 0
    for children in Path("/proc/self/task").glob("*/children"):
        with suppress(OSError):  # the thread or the child has ended
            for child in children.read_text().split():
                fields = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()
                ticks += int(fields[11]) + int(fields[12])
    return ticks


def settle() -> None:
    """Wait until no preview, no drawing and no warming of the engine takes the processor."""
    tasks, canvas, ticks = QgsApplication.taskManager(), iface.mapCanvas(), None
    while ticks != (ticks := engine_ticks()):
        end = time.perf_counter() + QUIET_S
        wait(lambda end=end: time.perf_counter() < end)
        wait(lambda: tasks.countActiveTasks() or canvas.isDrawing())


def in_processing(case: str, job: str, settings: dict[str, Any]) -> float:
    """Return the seconds of an algorithm."""
    start = time.perf_counter()
    processing.run(f"celltrail:{job}", settings)
    return time.perf_counter() - start


def in_dock(case: str, job: str, settings: dict[str, Any]) -> float:
    """Return the seconds from a click, or for `inspect` from a choice, to the result."""
    chosen = {name: value for name, value in settings.items() if name not in SET_BY_DOCK}
    if case in QUESTIONS:
        return until_done(dock.flows.runner, lambda: dock.flows.ask(QUESTIONS[case], chosen))
    if job == "inspect":
        dock.choices.replace({"towers": settings["towers"]})
        settle()
        start = time.perf_counter()
        dock.choices.choose("records", settings["file"])
        wait(lambda: dock.match.inputs["records"].inspection.pending)
        return time.perf_counter() - start
    runner, own = RUNNERS[job]
    own.replace({})
    dock.choices.replace({name: value for name, value in chosen.items() if name in ROLES})
    own.update({name: value for name, value in chosen.items() if name not in ROLES})
    settle()
    # Nobody is there to name a report, or to read it.
    with mock.patch.multiple(report_button, QFileDialog=mock.Mock(), QDesktopServices=mock.Mock()):
        report_button.QFileDialog.getSaveFileName.return_value = [settings.get("out")]
        return until_done(runner, runner.buttons[job].click)


def until_done(runner: Any, click: Callable[[], None]) -> float:
    """Return the seconds from a click to its job's result."""
    start = time.perf_counter()
    click()
    if not (task := runner.task):
        raise RuntimeError("The dock has started no job.")
    wait(lambda: runner.task is task)
    if not task.summary:
        raise RuntimeError(task.error)
    return time.perf_counter() - start


def answer(seconds: float) -> None:
    """Answer once the processor is free for whatever is timed next."""
    settle()
    os.write(1, f"\n{json.dumps({'seconds': seconds})}\n".encode())


def main(folder: Path) -> None:
    """Serve until the input ends, and leave QGIS."""
    QgsProject.instance().setFileName(str(folder / "project.qgz"))
    dock.show()
    answer(0)
    with os.fdopen(0) as requests:
        for interface, *case in map(json.loads, requests):
            answer({"processing": in_processing, "dock": in_dock}[interface](*case))
    QgsProject.instance().clear()
    iface.actionExit().trigger()
