"""A match's counts, and picking one of its trips."""

from __future__ import annotations

import html
from collections.abc import Iterable
from typing import cast

from qgis.core import QgsFeature, QgsProject, QgsRectangle, QgsVectorLayer
from qgis.gui import QgisInterface, QgsFeaturePickerWidget
from qgis.PyQt.QtWidgets import QFormLayout, QGroupBox, QPushButton

from . import results
from .run import Summary
from .widgets import by_reason, plain_label, row, tool_button

_LISTED_TRIPS = 500  # more would slow the list down; typing finds the rest
_MARGIN = 1.3  # around what the map zooms to, which leaves room for a route's towers


class ResultBox(QGroupBox):
    """Shows the newest result, or the one in which the user last selected a trip."""

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__("Result")
        self._iface = iface
        self._result = ""
        self.counts = plain_label()
        self.unmatched_button = QPushButton("List the unmatched trips")
        self.unmatched_button.setToolTip("Open their table. Select a row to see a trip's records.")
        self.unmatched_button.clicked.connect(self._list_unmatched)
        self.trips = QgsFeaturePickerWidget()
        self.trips.setToolTip("Pick a trip to see its records. Type part of its id to find it.")
        self.trips.setAllowNull(True)
        self.trips.setShowBrowserButtons(True)
        self.trips.setFetchGeometry(False)
        self.trips.setFetchLimit(_LISTED_TRIPS)
        self.trips.featureChanged.connect(self._select_route)
        self.trip = plain_label()
        on_map = tool_button("mActionSelect.svg", "Pick a route on the map", self._pick_on_map)
        layout = QFormLayout(self)
        layout.addRow(self.counts)
        layout.addRow(self.unmatched_button)
        layout.addRow("Trip", row(self.trips, on_map))
        layout.addRow(self.trip)
        project = QgsProject.instance()
        project.layersAdded.connect(self._watch)
        project.layersRemoved.connect(self._show_topmost)
        project.readProject.connect(self._show_topmost)
        self._watch(results.all_layers())
        self._show_topmost()

    @property
    def routes(self) -> QgsVectorLayer | None:
        """The routes of the result that is shown."""
        return results.layers_of(self._result).get("routes")

    def zoom_to_routes(self) -> None:
        """Bring all routes into view."""
        if self.routes:
            self._zoom(self.routes.extent())

    def _watch(self, layers: Iterable[QgsVectorLayer]) -> None:
        for layer in layers:
            style = results.style_of(layer)
            if style in ("routes", "unmatched"):
                layer.selectionChanged.connect(self._follow_selection)
            if style == "routes":
                results.show_trip(results.result_of(layer), "")  # projects save no selection
                self._show(results.result_of(layer))

    def _show_topmost(self) -> None:
        layers = (node.layer() for node in QgsProject.instance().layerTreeRoot().findLayers())
        routes = (layer for layer in layers if layer and results.style_of(layer) == "routes")
        self._show(next(map(results.result_of, routes), ""))

    def _show(self, result: str) -> None:
        self._result = result
        routes = self.routes
        self.setVisible(routes is not None)
        if routes is self.trips.layer():
            return
        self.trips.setLayer(routes)
        self.trips.setDisplayExpression("trip_id")
        self.trip.setText(_describe([]))
        if routes is not None:
            summary = results.summary_of(routes)
            self.counts.setText(_tally(summary))
            self.counts.setToolTip(f"<p>Saved in {html.escape(summary['out'])}</p>")
            self.unmatched_button.setVisible(any(summary["unmatched"].values()))

    def _follow_selection(self) -> None:
        layer = cast("QgsVectorLayer", self.sender())
        count = layer.selectedFeatureCount()
        if count:
            self._show(results.result_of(layer))
        picked = layer.selectedFeatures() if count == 1 else []
        results.show_trip(results.result_of(layer), picked[0]["trip_id"] if picked else "")
        self.trip.setText(_describe(picked))
        if layer is self.routes:
            self.trips.setFeature(picked[0].id() if picked else QgsFeature().id())

    def _select_route(self, listed: QgsFeature) -> None:
        routes = self.routes
        if routes is not None and listed.isValid() and routes.selectedFeatureIds() != [listed.id()]:
            routes.selectByIds([listed.id()])
            self._zoom(routes.boundingBoxOfSelected())

    def _zoom(self, extent: QgsRectangle) -> None:
        if not extent.isNull():
            canvas = self._iface.mapCanvas()
            shown = canvas.mapSettings().layerExtentToOutputExtent(self.routes, extent)
            canvas.setExtent(shown.scaled(_MARGIN))
            canvas.refresh()

    def _pick_on_map(self) -> None:
        self._iface.setActiveLayer(self.routes)
        self._iface.actionSelect().trigger()

    def _list_unmatched(self) -> None:
        if (unmatched := results.layers_of(self._result).get("unmatched")) is not None:
            self._iface.showAttributeTable(unmatched)


def _tally(summary: Summary) -> str:
    return "\n".join(
        [
            f"Trips matched: {summary['routes']:,} of {summary['trips']:,}",
            *by_reason("Unmatched:", summary["unmatched"]),
            f"Records used: {summary['records_kept']:,} of {summary['records']:,}",
            *by_reason("Set aside:", summary["set_aside"]),
        ]
    )


def _describe(picked: list[QgsFeature]) -> str:
    if not picked:
        return "Pick a trip, here or on the map, to see its records."
    trip = picked[0]
    if not trip.hasGeometry():
        return f"Trip {trip['trip_id']} is unmatched: {trip['reason']}."
    start = trip["start"].toUTC().toString("yyyy-MM-dd HH:mm")
    minutes = trip["start"].secsTo(trip["end"]) / 60
    return (
        f"{trip['length_m'] / 1000:.1f} km in {minutes:.0f} min from {start} UTC;"
        f" confidence {trip['confidence']:.2f}"
    )
