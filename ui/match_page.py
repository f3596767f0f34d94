"""The dock's way from towers, records and roads to routes."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProject, QgsVectorLayer
from qgis.gui import QgisInterface, QgsCollapsibleGroupBox
from qgis.PyQt.QtGui import QShowEvent
from qgis.PyQt.QtWidgets import QCheckBox, QFormLayout, QVBoxLayout, QWidget

from ..core.parameters import MATCH
from .choices import Choices, with_layers
from .errors import JobError
from .fields import Field
from .input_box import InputBox
from .inspection import READING
from .job_runner import JobRunner
from .result_box import ResultBox
from .sources import Selection

# These have controls of their own. Every other parameter is listed under Settings.
_PLACED = {*READING, *READING["records"], "columns", "place", "extent", "only", "overwrite"}


class MatchPage(QWidget):
    """The inputs, the settings, the Match button and the result."""

    def __init__(self, iface: QgisInterface, choices: Choices) -> None:
        super().__init__()
        self._choices = choices
        self.inputs = {table: InputBox(table, choices, iface) for table in READING}
        self.settings = QgsCollapsibleGroupBox("Settings")
        self.settings.setToolTip("Where the result goes, and settings that seldom need a change.")
        form = QFormLayout(self.settings)
        for parameter in sorted(MATCH.parameters, key=lambda parameter: not parameter.required):
            if parameter.name not in _PLACED and len(parameter.choices) != 1:
                form.addRow(parameter.label, Field(parameter, choices))
        self.settings.setCollapsed(True)
        self.only_selected = QCheckBox("Selected trips only")
        self.only_selected.setToolTip(
            "Match the whole trips of the features selected in the records layer or, if there are"
            " none, of the selected routes. Where records name no trip, their users are matched."
        )
        self.runner = JobRunner(iface, MATCH, self._values)
        self.result = ResultBox(iface)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for part in (*self.inputs.values(), self.settings, self.only_selected, self.runner):
            layout.addWidget(part)
        layout.addWidget(self.result)
        layout.addStretch()
        self.runner.busy_changed.connect(self.inspect_inputs)
        self.runner.loaded.connect(self.result.zoom_to_routes)

    def showEvent(self, event: QShowEvent) -> None:
        """Start on the inputs only once the user can see them."""
        super().showEvent(event)
        self.inspect_inputs()

    def inspect_inputs(self) -> None:
        """Inspect the inputs that need it, unless a match wants the processor."""
        for box in self.inputs.values():
            box.inspection.set_active(self.isVisible() and not self.runner.task)

    def _values(self) -> dict[str, Any]:
        values = with_layers(self._choices.for_job(MATCH))
        if "records" not in values:
            raise JobError("Choose the records to match.")
        if not values.keys() & {"roads", "place", "extent"}:
            raise JobError("Choose the roads, or a place or extent to download them for.")
        if self.only_selected.isChecked():
            values["only"] = self._selection()
        return values

    def _selection(self) -> Selection:
        summary = self.inputs["records"].inspection.summary
        roles = summary.get("roles", {})
        role = "trip_id" if roles.get("trip_id") else "user_id"
        if not roles.get(role):
            raise JobError(summary.get("problem") or "The records are still being read. Try again.")
        records = QgsProject.instance().mapLayer(self._choices.values["records"])
        for layer, column in ((records, roles[role][0]), (self.result.routes, role)):
            if isinstance(layer, QgsVectorLayer) and layer.selectedFeatureCount():
                return Selection(layer, column)
        raise JobError("Select some records or routes first, or untick “Selected trips only”.")
