"""Choosing the Python that runs the engine."""

from __future__ import annotations

from qgis.core import QgsSettings
from qgis.gui import QgsCollapsibleGroupBox, QgsFileWidget
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtGui import QShowEvent
from qgis.PyQt.QtWidgets import QFileDialog, QFormLayout

from . import engine
from .errors import JobError
from .widgets import Status


class EngineBox(QgsCollapsibleGroupBox):
    """Folded away, unless the engine is missing."""

    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__("Engine")
        self.setToolTip("CellTrail works in a Python environment of its own, outside QGIS.")
        self.setSaveCollapsedState(False)
        self.setCollapsed(True)
        self.status = Status()
        self.python = QgsFileWidget()
        self.python.setToolTip("The python of an environment in which CellTrail is installed.")
        # A virtual environment's python is a link, whose target knows nothing of the environment.
        self.python.setOptions(QFileDialog.Option.DontResolveSymlinks)
        self.python.lineEdit().setPlaceholderText("The plugin's .venv")
        self.python.setFilePath(QgsSettings().value(engine.PYTHON_SETTING, ""))
        self.python.fileChanged.connect(self._choose)
        layout = QFormLayout(self)
        layout.addRow(self.status)
        layout.addRow("Python", self.python)

    def showEvent(self, event: QShowEvent | None) -> None:
        """Look for the engine, which loading the plugin does not."""
        super().showEvent(event)
        self._check()

    def _choose(self, path: str) -> None:
        QgsSettings().setValue(engine.PYTHON_SETTING, path)
        self._check()
        self.changed.emit()

    def _check(self) -> None:
        try:
            self.status.tell(f"Jobs run in {engine.python()}")
        except JobError as error:
            self.status.tell(str(error), "mIconWarning.svg")
            self.setCollapsed(False)
