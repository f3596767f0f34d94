"""Picking one trip, in a result of records that came cut into trips."""

from __future__ import annotations

from qgis.core import QgsFeature, QgsVectorLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QTimeZone, pyqtSignal
from qgis.PyQt.QtWidgets import QWidget

from ...layers import picking, results
from ...translation import tr
from ...widgets.basic import arrows, id_box, plain_label, row, stack
from .diary import describe_trip


class TripPicker(QWidget):
    """Shows the selected trip, and selects others."""

    picked = pyqtSignal(str, str)  # the result, and the trip's id or ""

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__()
        self._iface = iface
        self.trip_id = id_box(tr("Trip id"), self._find)
        self.previous, self.next = arrows(tr("Previous trip"), tr("Next trip"), self._step)
        self.details = plain_label()
        stack(self, row(self.trip_id, self.previous, self.next), self.details)
        self.use("", QTimeZone.utc())

    def use(self, result: str, zone: QTimeZone) -> None:
        """Turn to a result, with no trip picked."""
        self._result, self._zone = result, zone
        self.pick(None)

    def pick(self, trip: QgsFeature | None) -> None:
        """Show the trip of a route, with any other routes it has, or an unmatched trip, or none."""
        trip_id = "" if trip is None else trip["trip_id"]
        self._routes = results.rows(self._layer("routes") if trip_id else None, "trip_id", trip_id)
        picking.show_picked(self._result, trip_id, [trip_id] if trip_id else [])
        self.picked.emit(self._result, trip_id)
        self.trip_id.setText(trip_id)
        if trip is None:
            self.details.setText(tr("Pick a trip to see its records."))
        elif self._routes:
            self.details.setText("\n".join(map(self._describe, self._routes)))
        else:
            self.details.setText(tr("Unmatched: {}", trip["reason"]))

    def _layer(self, style: str) -> QgsVectorLayer | None:
        return results.layers_of(self._result).get(style)

    def _describe(self, route: QgsFeature) -> str:
        start, end = (route[edge].toTimeZone(self._zone) for edge in ("start", "end"))
        day = start.toString(tr("ddd d MMM yyyy, HH:mm"))
        return tr("{0}\n{1} to {2}", describe_trip(route), day, end.toString("HH:mm"))

    def _find(self, trip_id: str) -> None:
        for style in ("routes", "unmatched"):
            for trip in results.rows(self._layer(style), "trip_id", trip_id):
                self._select(style, trip)
                return
        picking.clear_selection(self._result)
        self.pick(None)
        if trip_id:
            self.trip_id.setText(trip_id)
            self.details.setText(tr("This result has no trip with that id."))

    def _step(self, step: int) -> None:
        if (route := picking.neighbour(self._layer("routes"), self._routes, step)) is not None:
            self._select("routes", route)

    def _select(self, style: str, trip: QgsFeature) -> None:
        self._layer(style).selectByIds([trip.id()])  # which comes back as a `pick`
        results.zoom(self._iface, (route.geometry().boundingBox() for route in self._routes))
