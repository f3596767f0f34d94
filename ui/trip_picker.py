"""Picking one trip of a result, which is selecting its route or its row of unmatched trips."""

from __future__ import annotations

from typing import cast

from qgis.core import QgsExpression, QgsFeature, QgsFeatureRequest, QgsProject, QgsVectorLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QLineEdit, QVBoxLayout, QWidget

from . import results
from .widgets import plain_label, row, tool_button

_TRIP_LAYERS = ("routes", "unmatched")


class TripPicker(QWidget):
    """Shows the selected trip, wherever it was selected, and selects others."""

    result_changed = pyqtSignal()

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__()
        self._iface = iface
        self.result = ""
        self.trip_id = QLineEdit()
        self.trip_id.setPlaceholderText("Trip id")
        self.trip_id.setToolTip("Type a trip's id and press Enter to see its records.")
        self.trip_id.setClearButtonEnabled(True)
        self.trip_id.textEdited.connect(self._unpick_if_empty)
        self.trip_id.returnPressed.connect(self._find)
        self.previous = tool_button(
            "mActionArrowLeft.svg", "Previous route", lambda: self._step(-1)
        )
        self.next = tool_button("mActionArrowRight.svg", "Next route", lambda: self._step(1))
        on_map = tool_button("mActionSelect.svg", "Pick a route on the map", self._use_map)
        self.details = plain_label()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(self.trip_id, self.previous, self.next, on_map))
        layout.addWidget(self.details)
        QgsProject.instance().layersAdded.connect(self._watch)
        self._watch(results.all_layers())

    def use(self, result: str) -> None:
        """Turn to a result, with none of its trips picked."""
        if result != self.result:
            self.result = result
            self._show(None)
            self.result_changed.emit()

    def _watch(self, layers: list[QgsVectorLayer]) -> None:
        for layer in layers:
            if results.style_of(layer) in _TRIP_LAYERS:
                layer.selectionChanged.connect(self._follow_selection)
            if results.style_of(layer) == "routes":
                self.use(results.result_of(layer))
            if results.result_of(layer):
                results.show_trip(layer, "")  # a project saves the picked trip, but no selection

    def _follow_selection(self) -> None:
        layer = cast("QgsVectorLayer", self.sender())
        count = layer.selectedFeatureCount()
        self.use(results.result_of(layer))
        if count:
            for other in self._trip_layers():
                if other is not layer:
                    other.removeSelection()
        self._show(layer.selectedFeatures()[0] if count == 1 else None)

    def _show(self, trip: QgsFeature | None) -> None:
        trip_id = "" if trip is None else trip["trip_id"]
        for layer in results.layers_of(self.result).values():
            results.show_trip(layer, trip_id)
        self.trip_id.setText(trip_id)
        self.details.setText(_describe(trip))

    def _trip_layers(self) -> list[QgsVectorLayer]:
        layers = results.layers_of(self.result)
        return [layers[style] for style in _TRIP_LAYERS if style in layers]

    def _find(self) -> None:
        wanted = f"trip_id = {QgsExpression.quotedString(self.trip_id.text())}"
        request = QgsFeatureRequest().setFilterExpression(wanted).setLimit(1)
        for layer in self._trip_layers():
            for trip in layer.getFeatures(request):
                self._select(layer, trip.id())
                return
        self.details.setText("This result has no trip with that id.")

    def _unpick_if_empty(self, text: str) -> None:
        if not text:
            for layer in self._trip_layers():
                layer.removeSelection()

    def _step(self, step: int) -> None:
        routes = results.layers_of(self.result)["routes"]
        if count := results.summary_of(routes)["routes"]:  # whose feature ids run from 1 to this
            current = min(routes.selectedFeatureIds(), default=0 if step > 0 else 1)
            self._select(routes, (current + step - 1) % count + 1)

    def _select(self, layer: QgsVectorLayer, feature_id: int) -> None:
        layer.selectByIds([feature_id])
        results.zoom(self._iface, layer, layer.boundingBoxOfSelected())

    def _use_map(self) -> None:
        self._iface.setActiveLayer(results.layers_of(self.result)["routes"])
        self._iface.actionSelect().trigger()


def _describe(trip: QgsFeature | None) -> str:
    if trip is None:
        return "Pick a trip, here or on the map, to see its records."
    if not trip.hasGeometry():
        return f"Unmatched: {trip['reason']}"
    start = trip["start"].toUTC().toString("yyyy-MM-dd HH:mm")
    minutes = trip["start"].secsTo(trip["end"]) / 60
    return (
        f"{trip['length_m'] / 1000:.1f} km in {minutes:.0f} min, confidence"
        f" {trip['confidence']:.2f}\nFrom {start} UTC"
    )
