"""The settings of a training."""

from __future__ import annotations

from typing import Any

from qgis.gui import QgisInterface, QgsCollapsibleGroupBox
from qgis.PyQt.QtWidgets import QFormLayout, QGroupBox, QVBoxLayout, QWidget

from ..core.parameters import MATCH, Job
from .choices import Choices, ProjectChoices, source_name, with_layers
from .fields import Field
from .input_box import InputBox
from .widgets import plain_label

_OWN = {"model", "threads", "seed", "out"}  # Match has these too, but its own
_FROM_DOCK = {"truth", *(parameter.name for parameter in MATCH.parameters)} - _OWN
_BY_BUTTON = {"overwrite", "resume"}


class TrainForm(QWidget):
    """Names the data that the dock has, and edits the training's own choices."""

    def __init__(self, job: Job, iface: QgisInterface, data: Choices) -> None:
        super().__init__()
        self._job, self._data = job, data
        self.choices = ProjectChoices(self, job.name)
        self.inputs = {name: plain_label() for name in ("towers", "records", "roads")}
        self.truth = InputBox(job["truth"], data, iface)
        inputs, training = QGroupBox("Data, as chosen in the panel"), QGroupBox("Training")
        self.advanced = QgsCollapsibleGroupBox("Advanced")
        self.advanced.setToolTip("How the network learns.")
        named, plain, advanced = (QFormLayout(box) for box in (inputs, training, self.advanced))
        for name, label in self.inputs.items():
            named.addRow(job[name].label, label)
        for parameter in job.parameters:
            if parameter.name not in _FROM_DOCK | _BY_BUTTON:
                form = advanced if parameter.advanced else plain
                form.addRow(parameter.label, Field(parameter, self.choices))
        plain.addRow(plain_label("The model keeps the cells' positions, but no record."))
        self.advanced.setCollapsed(True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for box in (inputs, self.truth, training, self.advanced):
            layout.addWidget(box)
        layout.addStretch()
        self._name_inputs()
        data.changed.connect(self._name_inputs)

    def values(self) -> dict[str, Any]:
        """Return the job's parameters, or raise `JobError` if the dock lacks an input."""
        data = self._data.with_inputs_for(self._job)
        shared = {name: value for name, value in data.items() if name in _FROM_DOCK}
        return with_layers({**shared, **self.choices.values})

    def _name_inputs(self) -> None:
        values = self._data.values
        for name, label in self.inputs.items():
            label.setText(source_name(values[name]) if name in values else "None")
        if area := self._data.area_to_download():
            self.inputs["roads"].setText(f"“{area}”, which is sent to OpenStreetMap")
