"""Clicking on a stay, a route or a link, whichever layer is active, and drawing a question."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFeatureRequest,
    QgsGeometry,
    QgsIdentifyContext,
    QgsPointXY,
    QgsProject,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.gui import (
    QgisInterface,
    QgsMapMouseEvent,
    QgsMapTool,
    QgsMapToolIdentify,
    QgsRubberBand,
)
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor

from . import bands

# From the top down, each layer that a click can hit, and the layer in which to select the feature.
_TARGETS = {
    "picked_stays": "stays",
    "picked_route": "routes",
    "stays": "stays",
    "routes": "routes",
    "places": "places",
}


class PickTool(QgsMapToolIdentify):
    """Selects the topmost stay or route that is drawn under the pointer."""

    def __init__(
        self, iface: QgisInterface, layers: Callable[[], Mapping[str, QgsVectorLayer]]
    ) -> None:
        super().__init__(iface.mapCanvas())
        self._layers = layers

    def canvasReleaseEvent(self, event: QgsMapMouseEvent | None) -> None:
        """Pick at a click."""
        layers, point = self._layers(), event.pixelPoint()
        context = QgsIdentifyContext()
        if self.canvas().mapSettings().isTemporal():
            context.setTemporalRange(self.canvas().temporalRange())
        mode: Any = QgsMapToolIdentify.IdentifyMode.TopDownStopAtFirst
        for style, target in _TARGETS.items():
            if {style, target} <= layers.keys() and layers[style] in self.canvas().layers():
                for hit in self.identify(point.x(), point.y(), [layers[style]], mode, context):
                    layers[target].selectByIds([hit.mFeature["fid"]])
                    return


_REACH_MM = 2.0  # from a band's edge
_WIDEST_MM = 3.0  # more than any band


class LinkTool(QgsMapTool):
    """Picks the link whose band is drawn on top at a click, or else is nearest to it."""

    picked = pyqtSignal(str)  # its id

    def __init__(self, iface: QgisInterface, links: Callable[[], QgsVectorLayer | None]) -> None:
        super().__init__(iface.mapCanvas())
        self._links = links
        self.look = bands.Look()

    def canvasReleaseEvent(self, event: QgsMapMouseEvent | None) -> None:
        """Pick at a click."""
        if (layer := self._links()) is None:
            return
        settings, at = self.canvas().mapSettings(), event.mapPoint()
        per_mm = settings.mapUnitsPerPixel() * settings.outputDpi() / 25.4
        reach = (_WIDEST_MM + _REACH_MM) * per_mm
        around = QgsRectangle(at.x() - reach, at.y() - reach, at.x() + reach, at.y() + reach)
        edges, to_map = bands.band_mm(layer, self.look.period), settings.layerTransform(layer)
        found = []
        for link in layer.getFeatures(QgsFeatureRequest(self.toLayerCoordinates(layer, around))):
            if volume := link[self.look.period]:  # or it is not drawn
                line = link.geometry()
                line.transform(to_map)
                squared, _, _, side = line.closestSegmentWithContext(at)
                is_own_side = ((side or 0) < 0) == self.look.keeps_left
                across_mm = math.sqrt(squared) / per_mm * (1 if is_own_side else -1)
                inner_mm, outer_mm = edges(volume)
                miss_mm = max(inner_mm - across_mm, across_mm - outer_mm, 0)
                found.append((miss_mm, -volume, link["link_id"]))
        if found and min(found)[0] <= _REACH_MM:
            self.picked.emit(min(found)[2])


class SketchTool(QgsMapTool):
    """Takes points on the map: so many, or else until a right click, as QGIS's own tools do."""

    drawn = pyqtSignal(list)  # the points, in degrees

    def __init__(self, iface: QgisInterface, points: int = 0, *, closes: bool = False) -> None:
        super().__init__(iface.mapCanvas())
        self._wanted, self._closes = points, closes
        self._points: list[QgsPointXY] = []
        self._band: QgsRubberBand | None = None
        self.setCursor(Qt.CursorShape.CrossCursor)

    def canvasReleaseEvent(self, event: QgsMapMouseEvent | None) -> None:
        """Add a point, or finish."""
        if event.button() == Qt.MouseButton.RightButton:
            self._finish()
            return
        if event.mapPoint() not in self._points[-1:]:
            self._points.append(event.mapPoint())
        if len(self._points) == self._wanted:
            self._finish()

    def canvasMoveEvent(self, event: QgsMapMouseEvent | None) -> None:
        """Show the line so far."""
        if self._points:
            if self._band is None:
                self._band = QgsRubberBand(self.canvas())
                self._band.setColor(QColor(bands.ASKED))
                self._band.setWidth(3)
            line = [*self._points, event.mapPoint(), *self._points[: self._closes]]
            self._band.setToGeometry(QgsGeometry.fromPolylineXY(line), None)

    def keyPressEvent(self, event: Any) -> None:
        """Start afresh on Escape."""
        if event.key() == Qt.Key.Key_Escape:
            self._clear()

    def deactivate(self) -> None:
        """Leave nothing on the map."""
        self._clear()
        super().deactivate()

    def _finish(self) -> None:
        points = self._points
        self._clear()
        if len(points) >= (self._wanted or 2 + self._closes):
            to_degrees = QgsCoordinateTransform(
                self.canvas().mapSettings().destinationCrs(),
                QgsCoordinateReferenceSystem("EPSG:4326"),
                QgsProject.instance(),
            )
            self.drawn.emit([to_degrees.transform(point) for point in points])

    def _clear(self) -> None:
        if self._band is not None:
            self.canvas().scene().removeItem(self._band)
        self._points, self._band = [], None
