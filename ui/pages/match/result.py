"""A job's result in the dock."""

from __future__ import annotations

from typing import Union

from qgis.core import QgsDateTimeRange, QgsVectorLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QTimeZone
from qgis.PyQt.QtWidgets import QVBoxLayout

from ....core.parameters import MATCH, STAYS
from ....core.parameters.summaries import MatchSummary, StaysSummary
from ...layers import picking, results
from ...layers.map_tools import PickTool
from ...reports import match_report
from ...translation import tr
from ...widgets.basic import row, tool_button
from ...widgets.playback import Player, period_of
from ..base import ResultView
from .day_picker import DayPicker
from .picked_records import PickedRecords
from .trip_picker import TripPicker


class MatchResult(ResultView[Union[MatchSummary, StaysSummary]]):
    """The counts, and the way through the result's trips or days."""

    JOBS = MATCH, STAYS
    PICKABLE = "stays", "routes", "trips", "unmatched"

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__(iface)
        self.trips, self.days = TripPicker(iface), DayPicker(iface)
        self._picker: TripPicker | DayPicker = self.trips
        self.records = PickedRecords(iface, self)
        self.trips.picked.connect(self.records.show)
        self.days.picked.connect(self.records.show)
        self.player = Player(iface, self._period)
        self.days.changed.connect(self.player.follow)
        self.tool = PickTool(iface, lambda: self.layers)
        self.tool.setParent(self)  # or it would outlive the plugin
        on_map = tool_button(
            "mActionSelect.svg", tr("Pick a stay or a route on the map"), self._use_map
        )
        table = tool_button(
            "mActionOpenTable.svg", tr("List the trips without a route, and why"), self._list_trips
        )
        layout = QVBoxLayout(self)
        for widget in (self.counts, row(self.player, on_map, table), self.trips, self.days):
            layout.addWidget(widget)
        self.follow_project()

    def welcome(self) -> None:
        """Bring all stays and routes into view."""
        results.zoom(self._iface, (layer.extent() for layer in self._played_layers()))

    def _played_layers(self) -> list[QgsVectorLayer]:
        return [layer for style, layer in self.layers.items() if style in ("stays", "routes")]

    def _period(self) -> QgsDateTimeRange | None:
        return self.days.period() or period_of(self._played_layers())

    def _use(self, result: str) -> None:
        self._picker.use("", QTimeZone.utc())
        super()._use(result)

    def _show(self) -> None:
        self.counts.setText(match_report(self.summary))
        self.player.zone = QTimeZone(self.summary["timezone"].encode())
        self._picker = self.days if "stays" in self.summary["layers"] else self.trips
        self._picker.use(self.shown, self.player.zone)
        for picker in (self.trips, self.days):
            picker.setVisible(picker is self._picker)

    def _pick(self, layer: QgsVectorLayer) -> None:
        picking.clear_selection(self.shown, but=layer)
        self._picker.pick(
            layer.selectedFeatures()[0] if layer.selectedFeatureCount() == 1 else None
        )

    def _use_map(self) -> None:
        self._iface.mapCanvas().setMapTool(self.tool)

    def _list_trips(self) -> None:
        if (trips := self.layers.get("unmatched", self.layers.get("trips"))) is not None:
            self._iface.showAttributeTable(trips)
