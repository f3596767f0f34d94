"""The buttons that start jobs, with the progress and the outcome of the one that runs."""

from __future__ import annotations

import html
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from qgis.core import QgsApplication, QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtWidgets import QMessageBox, QProgressBar, QPushButton, QVBoxLayout, QWidget

from ..core.parameters import Job
from . import results
from .errors import JobError
from .run import Run
from .task import JobTask
from .widgets import plain_label, row


class JobRunner(QWidget):
    """Runs one job at a time, and adds the layers of its GeoPackage to the project."""

    busy_changed = pyqtSignal(bool)
    loaded = pyqtSignal()

    def __init__(
        self, iface: QgisInterface, jobs: Mapping[str, Job], values: Callable[[Job], dict[str, Any]]
    ) -> None:
        """`jobs` go by their buttons' texts. `values` gives parameters, or raises `JobError`."""
        super().__init__()
        self._iface = iface
        self._values = values
        self.task: JobTask | None = None
        self.buttons: dict[str, QPushButton] = {}
        for text, job in jobs.items():
            button = QPushButton(QgsApplication.getThemeIcon("mActionStart.svg"), text)
            button.setToolTip(job.help)
            button.clicked.connect(lambda _, job=job: self._start(job))
            self.buttons[job.name] = button
        self._button_row = row(*self.buttons.values())
        self.cancel_button = QPushButton("Cancel")
        self.cancel_button.setToolTip("Stop the job. Nothing is written.")
        self.cancel_button.clicked.connect(self._cancel)
        self.progress = QProgressBar()
        self._progress_row = row(self.progress, self.cancel_button)
        self._message = plain_label()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self._button_row, self._progress_row, self._message):
            layout.addWidget(widget)
        self._set_task(None)
        QgsProject.instance().cleared.connect(self._abandon)

    def _start(self, job: Job) -> None:
        try:
            values = self._values(job)
            out = _output_path(values.get("out"), job)
            overwrite = "out" in values and out.exists()
            run = Run(job, {**values, "out": str(out), "overwrite": overwrite})
        except JobError as error:
            self._complain(str(error))
            return
        if overwrite:
            if not self._may_replace(out):
                return
            results.remove_file(out)
        task = JobTask(run)
        task.reported.connect(self._show_progress)
        task.ended.connect(self._finish)
        self._set_task(task)
        task.start()

    def _may_replace(self, path: Path) -> bool:
        answers = QMessageBox.StandardButton
        question = QMessageBox(self)
        question.setWindowTitle("CellTrail")
        question.setIcon(QMessageBox.Icon.Question)
        question.setTextFormat(Qt.TextFormat.PlainText)
        question.setText(f"{path} exists. Replace it, with all its layers?")
        question.setStandardButtons(answers.Yes | answers.No)
        question.setDefaultButton(answers.No)
        return question.exec() == answers.Yes

    def _cancel(self) -> None:
        if self.task:
            self._message.setText("Cancelling…")
            self.task.cancel()

    def _abandon(self) -> None:
        """Keep the job of a closed project out of the next one."""
        self._cancel()
        self._set_task(None)

    def _finish(self, task: JobTask) -> None:
        if task is not self.task:
            return
        self._set_task(None)
        if task.error:
            self._complain(task.error)
        elif task.summary:
            results.add_group(task.layers, Path(task.summary["out"]).stem)
            self.loaded.emit()

    def _set_task(self, task: JobTask | None) -> None:
        self.task = task
        busy = task is not None
        self._show_progress(0, "Starting…")
        self._button_row.setVisible(not busy)
        self._progress_row.setVisible(busy)
        self._message.setVisible(busy)
        self.busy_changed.emit(busy)

    def _show_progress(self, percent: int, message: str) -> None:
        self.progress.setValue(percent)
        self._message.setText(message)

    def _complain(self, message: str) -> None:
        self._iface.messageBar().pushCritical("CellTrail", html.escape(message, quote=False))


def _output_path(chosen: str | None, job: Job) -> Path:
    """Return the chosen file, or a new one: beside the project, or else in the user's profile."""
    folder = Path(QgsProject.instance().homePath() or QgsApplication.qgisSettingsDirPath())
    if not chosen:
        return folder / "celltrail-results" / f"{job.name} {datetime.now():%Y-%m-%d %H.%M.%S}.gpkg"
    return folder / (chosen if chosen.lower().endswith(".gpkg") else f"{chosen}.gpkg")
