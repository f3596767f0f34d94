"""The dock's way from stays and POIs to the place behind each stay."""

from __future__ import annotations

from qgis.gui import QgisInterface, QgsCollapsibleGroupBox
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QFormLayout, QPushButton, QWidget

from ....core.parameters import ANNOTATE, TRAIN_POI
from ...inputs.input_box import InputBox
from ...state import Choices
from ...translation import tr
from ...widgets.basic import plain_label, row, saved_in, stack, tool_button
from ...widgets.fields import Field
from ..base import Page
from .result import PlacesResult


class PlacesPage(Page):
    """Any roads of the Match page cut the regions."""

    training_asked = pyqtSignal()

    def __init__(self, iface: QgisInterface, data: Choices) -> None:
        super().__init__(iface, data, result := PlacesResult(iface, data))
        self.result = result
        self.inputs = {n: InputBox(ANNOTATE[n], data, iface) for n in ("stays", "pois", "visits")}
        self.train_button = QPushButton(tr("Train…"))
        self.train_button.setToolTip(tr(TRAIN_POI.help))
        self._offer(ANNOTATE, tr("Annotate"))
        self.forget_button = tool_button(
            "mActionDeleteSelected.svg",
            tr("Forget the corrections. Their file is kept."),
            lambda: data.choose("corrections", None),
        )
        self._corrections = row(plain_label(tr("Your corrections apply.")), self.forget_button)
        self._lay_out()
        self._show_corrections()
        self.train_button.clicked.connect(self.training_asked)
        result.reveal_asked.connect(self.reveal_asked)
        data.changed.connect(self._show_corrections)

    def use_model(self, path: str) -> None:
        """Annotate with a trained model from now on."""
        self.choices.choose("model", path)

    def _lay_out(self) -> None:
        settings = QgsCollapsibleGroupBox(tr("Log of visits, and settings"))
        settings.setToolTip(tr("What annotating can do without."))
        form = QFormLayout(settings)
        form.addRow(self.inputs["visits"])
        form.addRow(tr(ANNOTATE["homes"].label), Field(ANNOTATE["homes"], self._data))
        for name in ("threads", "out"):
            form.addRow(tr(ANNOTATE[name].label), Field(ANNOTATE[name], self.choices))
        settings.setCollapsed(True)
        model, field = QWidget(), Field(ANNOTATE["model"], self.choices)
        QFormLayout(model).addRow(tr(ANNOTATE["model"].label), row(field, self.train_button))
        model.layout().setContentsMargins(0, 0, 0, 0)
        # In a form, the result's wrapped text would lose its last lines.
        inputs = self.inputs["stays"], self.inputs["pois"]
        stack(self, self.result, *inputs, model, settings, self._corrections, self.runner)

    def _show_corrections(self) -> None:
        path = self._data.values.get("corrections", "")
        self._corrections.setVisible(bool(path))
        self._corrections.setToolTip(saved_in(path))
