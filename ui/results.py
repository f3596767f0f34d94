"""A job's GeoPackage as styled layers.

Each layer carries its result's id and summary, so a saved project needs nothing else to find them.
"""

from __future__ import annotations

import json
import uuid
from pathlib import Path

from qgis.core import (
    QgsExpressionContextUtils,
    QgsLayerTreeGroup,
    QgsMapLayer,
    QgsProject,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.gui import QgisInterface

from . import sources
from .run import Summary

RESOURCES = Path(__file__).parents[1] / "resources"

# From the top of the map down: the style in resources/styles, then the table and the title.
_LAYERS = {
    "picked_records": ("records", "Records of the picked trip"),
    "picked_route": ("routes", "Picked route"),
    "routes": ("routes", "Routes"),
    "towers": ("towers", "Towers"),
    "unmatched": ("unmatched", "Unmatched trips"),
}
_RESULT, _STYLE, _SUMMARY = "celltrail/result", "celltrail/style", "celltrail/summary"
_ZOOM_MARGIN = 1.25  # leaves room for the towers around a route


def open_layers(summary: Summary) -> list[QgsVectorLayer]:
    """Open and style the layers that a job wrote, if any. Safe outside the main thread."""
    if not Path(summary.get("out", "")).is_file():
        return []
    result = uuid.uuid4().hex
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    layers = []
    for style, (table, title) in _LAYERS.items():
        layer = QgsVectorLayer(f"{summary['out']}|layername={table}", title, "ogr", options)
        if layer.isValid():  # not every result has every table
            layer.loadNamedStyle(str(RESOURCES / "styles" / f"{style}.qml"))
            layer.setCustomProperty(_RESULT, result)
            layer.setCustomProperty(_STYLE, style)
            layer.setCustomProperty(_SUMMARY, json.dumps(summary))
            layers.append(layer)
    return layers


def add_group(layers: list[QgsVectorLayer], name: str) -> None:
    """Put a result on top of the map, and switch off earlier ones, which would show through."""
    project = QgsProject.instance()
    root = project.layerTreeRoot()
    for earlier in root.findGroups():
        if earlier.customProperty(_RESULT):
            earlier.setItemVisibilityChecked(False)
            earlier.setExpanded(False)
    project.addMapLayers(layers, False)
    group = QgsLayerTreeGroup(name)
    group.setCustomProperty(_RESULT, result_of(layers[0]))
    for layer in layers:
        group.addLayer(layer)
    group.setExpanded(False)  # QGIS 3.22 opens a group only on a change
    root.insertChildNode(0, group)
    group.setExpanded(True)


def remove_file(path: Path) -> None:
    """Take a file's results out of the project, so that the file can be replaced."""
    project = QgsProject.instance()
    root = project.layerTreeRoot()
    layers = [layer for layer in all_layers() if sources.reads_file(layer, path)]
    removed = {result_of(layer) for layer in layers}
    project.removeMapLayers([layer.id() for layer in layers])
    for group in root.findGroups():
        if group.customProperty(_RESULT, "") in removed and not group.children():
            root.removeChildNode(group)


def all_layers() -> list[QgsVectorLayer]:
    """Return the project's layers that belong to any result."""
    layers = QgsProject.instance().mapLayers().values()
    return [layer for layer in layers if isinstance(layer, QgsVectorLayer) and result_of(layer)]


def layers_of(result: str) -> dict[str, QgsVectorLayer]:
    """Return a result's layers that are still in the project, by style."""
    return {style_of(layer): layer for layer in all_layers() if result_of(layer) == result}


def result_of(layer: QgsMapLayer) -> str:
    """Return the id of the result that a layer belongs to, or ""."""
    return str(layer.customProperty(_RESULT, ""))


def style_of(layer: QgsMapLayer) -> str:
    """Return which of its result's layers this is, or ""."""
    return str(layer.customProperty(_STYLE, ""))


def summary_of(layer: QgsMapLayer) -> Summary:
    """Return the summary of the job that wrote a layer."""
    return dict(json.loads(layer.customProperty(_SUMMARY)))


def show_trip(layer: QgsMapLayer, trip_id: str) -> None:
    """Tell a layer's style which trip is picked, or that none is with "".

    The styles filter on a variable, so the search for the trip's records is part of drawing the
    map, which happens in the background.
    """
    QgsExpressionContextUtils.setLayerVariable(layer, "celltrail_trip", trip_id)
    layer.triggerRepaint()


def zoom(iface: QgisInterface, layer: QgsMapLayer, extent: QgsRectangle) -> None:
    """Bring a part of a layer into view, if there is any."""
    if not extent.isNull():
        canvas = iface.mapCanvas()
        shown = canvas.mapSettings().layerExtentToOutputExtent(layer, extent)
        canvas.setExtent(shown.scaled(_ZOOM_MARGIN))
        canvas.refresh()
