"""The dock's way from towers, records and roads to stays and routes."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProject, QgsVectorLayer
from qgis.gui import QgisInterface, QgsCollapsibleGroupBox
from qgis.PyQt.QtGui import QShowEvent
from qgis.PyQt.QtWidgets import QCheckBox, QFormLayout, QVBoxLayout, QWidget

from ..core.parameters import MATCH, STAYS, Job
from .choices import Choices, with_layers
from .errors import JobError
from .fields import Field
from .input_box import InputBox, RecordsBox
from .inspection import READING
from .job_runner import JobRunner
from .result_box import ResultBox
from .sources import Selection

# These have controls of their own. Every other parameter is listed under Settings.
_PLACED = {*READING, *READING["records"], "columns", "place", "extent", "only", "overwrite"}


class MatchPage(QWidget):
    """The inputs, the settings, the buttons and the result."""

    def __init__(self, iface: QgisInterface, choices: Choices) -> None:
        super().__init__()
        self._choices = choices
        self.inputs = {
            "towers": InputBox("towers", choices, iface),
            "records": RecordsBox(choices, iface),
            "roads": InputBox("roads", choices, iface),
        }
        self.settings = QgsCollapsibleGroupBox("Settings")
        self.settings.setToolTip("Where the result goes, and settings that seldom need a change.")
        form = QFormLayout(self.settings)
        for parameter in sorted(MATCH.parameters, key=lambda parameter: not parameter.required):
            if parameter.name not in _PLACED and len(parameter.choices) != 1:
                form.addRow(parameter.label, Field(parameter, choices))
        self.settings.setCollapsed(True)
        self.only_selected = QCheckBox("Match the selection only")
        self.only_selected.setToolTip(
            "Match the whole trips of the features selected in the records layer or, if there are"
            " none, in the result. Where records name no trip, their users are matched."
        )
        self.runner = JobRunner(iface, {"Match": MATCH, "Find stays": STAYS}, self._values)
        self.result = ResultBox(iface)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for part in (*self.inputs.values(), self.settings, self.only_selected, self.runner):
            layout.addWidget(part)
        layout.addWidget(self.result)
        layout.addStretch()
        self.runner.busy_changed.connect(self.inspect_inputs)
        self.runner.loaded.connect(self.result.zoom_to_all)

    def showEvent(self, event: QShowEvent) -> None:
        """Start on the inputs only once the user can see them."""
        super().showEvent(event)
        self.inspect_inputs()

    def inspect_inputs(self) -> None:
        """Inspect the inputs that need it, unless a job wants the processor."""
        for box in self.inputs.values():
            box.inspection.set_active(self.isVisible() and not self.runner.task)

    def _values(self, job: Job) -> dict[str, Any]:
        values = with_layers(self._choices.for_job(job))
        if "records" not in values:
            raise JobError("Choose the records.")
        if job is MATCH:
            if not values.keys() & {"roads", "place", "extent"}:
                raise JobError("Choose the roads, or a place or extent to download them for.")
            if self.only_selected.isChecked():
                values["only"] = self._selection()
        return values

    def _selection(self) -> Selection | list[str]:
        summary = self.inputs["records"].inspection.summary
        if "cut" not in summary:
            raise JobError(summary.get("problem") or "The records are still being read. Try again.")
        role = "trip_id" if summary["cut"] else "user_id"
        records = QgsProject.instance().mapLayer(self._choices.values["records"])
        places = [(records, summary["roles"][role][0])]
        places += [(layer, role) for layer in self.result.layers.values()]
        for layer, column in places:
            if isinstance(layer, QgsVectorLayer) and layer.selectedFeatureCount():
                return Selection(layer, column)
        if self.result.days.user and not summary["cut"]:
            return [self.result.days.user]
        raise JobError(
            "Select some records, stays or routes first, or untick “Match the selection only”."
        )
