"""Picking one trip, in a result of records that came cut into trips."""

from __future__ import annotations

from qgis.core import QgsFeature, QgsVectorLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QTimeZone
from qgis.PyQt.QtWidgets import QVBoxLayout, QWidget

from . import results
from .diary import describe_trip
from .widgets import arrows, id_box, plain_label, row


class TripPicker(QWidget):
    """Shows the selected trip, and selects others."""

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__()
        self._iface = iface
        self.trip_id = id_box("trip", self._find)
        self.previous, self.next = arrows("route", self._step)
        self.details = plain_label()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(self.trip_id, self.previous, self.next))
        layout.addWidget(self.details)
        self.use("", QTimeZone.utc())

    def use(self, result: str, zone: QTimeZone) -> None:
        """Turn to a result, with no trip picked."""
        self._result, self._zone = result, zone
        self.pick(None)

    def pick(self, trip: QgsFeature | None) -> None:
        """Show a route or an unmatched trip, or none."""
        trip_id = "" if trip is None else trip["trip_id"]
        results.show_picked(self._result, trip_id, [trip_id] if trip_id else [])
        self.trip_id.setText(trip_id)
        self.details.setText(self._describe(trip))

    def _describe(self, trip: QgsFeature | None) -> str:
        if trip is None:
            return "Pick a trip to see its records."
        if not trip.hasGeometry():
            return f"Unmatched: {describe_trip(trip)}"
        start, end = (trip[edge].toTimeZone(self._zone) for edge in ("start", "end"))
        day = start.toString("ddd d MMM yyyy, HH:mm")
        return f"{describe_trip(trip)}\n{day} to {end.toString('HH:mm')}"

    def _find(self, trip_id: str) -> None:
        layers = results.layers_of(self._result)
        for style in ("routes", "unmatched"):
            for trip in results.rows(layers.get(style), "trip_id", trip_id):
                self._select(layers[style], trip.id())
                return
        results.clear_selection(self._result)
        self.pick(None)
        if trip_id:
            self.trip_id.setText(trip_id)
            self.details.setText("This result has no trip with that id.")

    def _step(self, step: int) -> None:
        routes = results.layers_of(self._result).get("routes")
        if routes is not None and (count := results.summary_of(routes)["routes"]):
            # Feature ids run from 1 to the count.
            current = min(routes.selectedFeatureIds(), default=0 if step > 0 else 1)
            self._select(routes, (current + step - 1) % count + 1)

    def _select(self, layer: QgsVectorLayer, feature_id: int) -> None:
        layer.selectByIds([feature_id])
        results.zoom(self._iface, [layer.boundingBoxOfSelected()])
