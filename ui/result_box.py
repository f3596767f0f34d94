"""A match's result in the dock."""

from __future__ import annotations

import html

from qgis.core import QgsProject, QgsVectorLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtWidgets import QGroupBox, QPushButton, QVBoxLayout

from . import results
from .run import Summary
from .trip_picker import TripPicker
from .widgets import by_reason, plain_label


class ResultBox(QGroupBox):
    """Shows the newest result, or the one in which the user last selected a trip."""

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__("Result")
        self._iface = iface
        self.counts = plain_label()
        self._unmatched = QPushButton("List the unmatched trips")
        self._unmatched.setToolTip("Open their table. Select a row to see a trip's records.")
        self._unmatched.clicked.connect(self._list_unmatched)
        self.picker = TripPicker(iface)
        layout = QVBoxLayout(self)
        for widget in (self.counts, self._unmatched, self.picker):
            layout.addWidget(widget)
        self.picker.result_changed.connect(self._show)
        QgsProject.instance().layersRemoved.connect(self._replace_if_gone)
        QgsProject.instance().readProject.connect(self._use_topmost)
        self._use_topmost()
        self._show()

    @property
    def routes(self) -> QgsVectorLayer | None:
        """The routes of the result that is shown."""
        return results.layers_of(self.picker.result).get("routes")

    def zoom_to_routes(self) -> None:
        """Bring all routes into view."""
        if (routes := self.routes) is not None:
            results.zoom(self._iface, routes, routes.extent())

    def _replace_if_gone(self) -> None:
        if self.routes is None:
            self._use_topmost()

    def _use_topmost(self) -> None:
        layers = QgsProject.instance().layerTreeRoot().layerOrder()
        routes = (layer for layer in layers if results.style_of(layer) == "routes")
        self.picker.use(next(map(results.result_of, routes), ""))

    def _show(self) -> None:
        routes = self.routes
        self.setVisible(routes is not None)
        if routes is not None:
            summary = results.summary_of(routes)
            self.counts.setText(_tally(summary))
            path = routes.source().partition("|")[0]
            self.counts.setToolTip(f"<p>Saved in {html.escape(path)}</p>")
            self._unmatched.setVisible(any(summary["unmatched"].values()))

    def _list_unmatched(self) -> None:
        if (unmatched := results.layers_of(self.picker.result).get("unmatched")) is not None:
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
