"""A job's GeoPackage as styled layers.

Each layer carries its result's id and summary, so a saved project needs nothing else to find them.
"""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsExpression,
    QgsExpressionContextUtils,
    QgsFeature,
    QgsFeatureRequest,
    QgsLayerTreeGroup,
    QgsMapLayer,
    QgsProject,
    QgsRectangle,
    QgsReferencedRectangle,
    QgsVectorLayer,
)
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QSignalBlocker

from ..core.parameters import Job
from . import playback, sources
from .case_symbols import CASE_RENDERERS
from .flow_symbols import BANDS, count_renderer, draw_bands
from .place_symbols import place_renderer
from .record_labels import record_labels
from .run import Summary
from .stay_symbols import stay_renderer

RESOURCES = Path(__file__).parents[1] / "resources"


class _Layer(NamedTuple):
    table: str
    title: str
    needs: str = "job"  # an entry of the summaries of those results that have the layer


# Each job's layers from the top of the map down, by the name of the style.
_TRAVEL = {
    "picked_records": _Layer("records", "Records of the picked trip", "routes"),
    "picked_stays": _Layer("stays", "Stays of the picked day", "stays"),
    "picked_route": _Layer("routes", "Picked routes", "routes"),
    "stays": _Layer("stays", "Stays", "stays"),
    "routes": _Layer("routes", "Routes", "routes"),
    "leaving": _Layer("routes", "Routes that leave the map", "routes_leaving_map"),
    "towers": _Layer("towers", "Towers"),
    "trips": _Layer("trips", "Trips", "stays"),
    "unmatched": _Layer("unmatched", "Unmatched trips", "unmatched"),
}
_LAYERS = {
    "match": _TRAVEL,
    "stays": _TRAVEL,
    "compare": {
        "picked_records": _Layer("case_records", "Records of the case"),
        "case_turns": _Layer("case_turns", "Turns of the case"),
        "case_routes": _Layer("case_routes", "Routes of the case"),
        "link_changes": _Layer("link_changes", "Links that changed"),
        "cases": _Layer("cases", "Cases"),
    },
    "flows": {
        "counts": _Layer("counts", "Traffic counts", "counts"),
        "poi_visits": _Layer("poi_visits", "Visits per POI", "pois"),
        "link_volumes": _Layer("link_volumes", "Link volumes", "links"),
        "desire_lines": _Layer("desire_lines", "Desire lines"),
        "regions": _Layer("zones", "Zones"),
    },
    "annotate": {
        "candidates": _Layer("candidates", "Candidates of the picked stay"),
        "places": _Layer("stays", "Stays by place"),
        "poi_visits": _Layer("poi_visits", "Visits per POI"),
        "regions": _Layer("regions", "Regions"),
    },
}
# The field whose largest value sets a style's scale. An aggregate in the style would read the
# layer from the thread that draws, and crash QGIS 3.22 if the layer is removed meanwhile.
_SCALED_BY = {"link_changes": "change", "poi_visits": "visits"}
_FADED_OPACITY = {"stays": 0.2, "leaving": 0.2, "routes": 0.2, "link_changes": 0.0}
_WITH_LEGEND = (*_FADED_OPACITY, *CASE_RENDERERS, "places", *BANDS, "counts")
# More features than this are drawn only close up, and the more there are, the closer.
_MANY_FEATURES, _CLOSE_SCALE = 100_000, 25_000
_ZOOMED_IN = ("routes", "leaving", "stays", "places")
_RESULT, _STYLE, _SUMMARY = "celltrail/result", "celltrail/style", "celltrail/summary"
# Room for the towers around a route and for the labels of stays, also if there is only one.
_ZOOM_SCALE, _ZOOM_MARGIN_DEG = 1.2, 0.005


def open_layers(summary: Summary) -> list[QgsVectorLayer]:
    """Open and style the layers that a job wrote, if any. Safe outside the main thread."""
    result = uuid.uuid4().hex
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    layers = []
    for style, (table, title, needs) in _LAYERS.get(summary.get("job", ""), {}).items():
        if needs not in summary or (style == "leaving" and not summary[needs]):
            continue
        layer = QgsVectorLayer(f"{summary['out']}|layername={table}", title, "ogr", options)
        if layer.isValid():  # there are no towers if the records carry positions
            _dress(layer, style, table, summary)
            layer.setCustomProperty(_RESULT, result)
            layer.setCustomProperty(_STYLE, style)
            layer.setCustomProperty(_SUMMARY, json.dumps(summary))
            layers.append(layer)
    return layers


def _dress(layer: QgsVectorLayer, style: str, table: str, summary: Summary) -> None:
    if (file := RESOURCES / "styles" / f"{style}.qml").exists():
        layer.loadNamedStyle(str(file))
    if style == "places":
        layer.setRenderer(place_renderer(summary["categories"]))
    elif table == "stays":
        layer.setRenderer(stay_renderer(picked=style == "picked_stays"))
    if style in CASE_RENDERERS:
        layer.setRenderer(CASE_RENDERERS[style]())
    if style in BANDS:
        draw_bands(layer, style)
    if style == "counts":
        layer.setRenderer(count_renderer())
    if style in _ZOOMED_IN and layer.featureCount() > _MANY_FEATURES:
        layer.setScaleBasedVisibility(True)
        layer.setMinimumScale(_CLOSE_SCALE * (_MANY_FEATURES / layer.featureCount()) ** 0.5)
    if style in _SCALED_BY:
        field = layer.fields().indexOf(_SCALED_BY[style])
        most = max(abs(value or 1) for value in layer.minimumAndMaximumValue(field))
        set_variables(layer, celltrail_most=str(most))
    if table in ("stays", "routes"):
        playback.enable(layer)


def add_group(layers: list[QgsVectorLayer], name: str) -> None:
    """Put a result on top of the map."""
    project = QgsProject.instance()
    project.addMapLayers(layers, False)
    group = QgsLayerTreeGroup(name)
    group.setCustomProperty(_RESULT, result_of(layers[0]))
    for layer in layers:
        node = group.addLayer(layer)
        node.setExpanded(style_of(layer) in _WITH_LEGEND)
        node.setItemVisibilityChecked(not _is_slow_to_filter(layer))
    group.setExpanded(False)  # QGIS 3.22 opens a group only on a change
    project.layerTreeRoot().insertChildNode(0, group)
    bring_forward(result_of(layers[0]))


def set_shown(layer: QgsVectorLayer, shown: bool) -> None:
    """Tick a layer in the Layers panel, or untick it."""
    if node := QgsProject.instance().layerTreeRoot().findLayer(layer):
        node.setItemVisibilityChecked(shown)
        node.setExpanded(shown)


def bring_forward(result: str) -> None:
    """Switch a result on, and the others off, which would show through or hide it."""
    groups = [
        g for g in QgsProject.instance().layerTreeRoot().findGroups() if g.customProperty(_RESULT)
    ]
    if any(group.customProperty(_RESULT) == result for group in groups):
        for group in groups:
            group.setItemVisibilityChecked(is_it := group.customProperty(_RESULT) == result)
            group.setExpanded(is_it)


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


def results_of(layers: Iterable[Any], *jobs: Job) -> list[str]:
    """Return the results of these jobs that any of the layers belong to, in their order."""
    names = [job.name for job in jobs]
    own = (layer for layer in layers if result_of(layer) and summary_of(layer)["job"] in names)
    return list(dict.fromkeys(map(result_of, own)))


def topmost(*jobs: Job) -> str:
    """Return the result of these jobs that is highest on the map, or ""."""
    return next(iter(results_of(QgsProject.instance().layerTreeRoot().layerOrder(), *jobs)), "")


def style_of(layer: QgsMapLayer) -> str:
    """Return which of its result's layers this is, or ""."""
    return str(layer.customProperty(_STYLE, ""))


def file_of(layer: QgsMapLayer) -> str:
    """Return where a result's GeoPackage is now. A moved project's summary has the old path."""
    return layer.source().partition("|")[0]


def summary_of(layer: QgsMapLayer) -> Summary:
    """Return the summary of the job that wrote a layer."""
    return dict(json.loads(layer.customProperty(_SUMMARY)))


def rows(layer: QgsVectorLayer | None, column: str, value: str) -> list[QgsFeature]:
    """Return the features with an id, which the file has an index on. No layer has none."""
    request = QgsFeatureRequest(QgsExpression(f"{column} = {QgsExpression.quotedString(value)}"))
    return [] if layer is None else list(layer.getFeatures(request))


def neighbour(
    layer: QgsVectorLayer | None, run: Sequence[QgsFeature], step: int
) -> QgsFeature | None:
    """Return the feature after (1) or before (-1) a user's or a trip's, going round at the ends."""
    if layer is None or not layer.featureCount():
        return None
    # Feature ids count from 1, user by user and trip by trip.
    last_id = layer.maximumValue(layer.fields().indexOf("fid"))
    ids = [feature.id() for feature in run]
    edge = max(ids, default=0) if step > 0 else min(ids, default=1)
    feature = layer.getFeature((edge + step - 1) % last_id + 1)
    return feature if feature.isValid() else None


def clear_selection(result: str, but: QgsVectorLayer | None = None) -> None:
    """Deselect a result's features, without that counting as a pick of nothing."""
    for layer in layers_of(result).values():
        if layer is not but and layer.selectedFeatureCount():
            with QSignalBlocker(layer):
                layer.removeSelection()
            layer.triggerRepaint()


def show_picked(
    result: str,
    trip: str = "",
    routes: Sequence[str] = (),
    stays: Mapping[str, Mapping[str, str]] | None = None,
) -> None:
    """Show one trip's records, some trips' routes and some stays, and fade the rest, if any.

    The styles filter on variables, so the search for the features is part of drawing the map,
    which happens in the background. A layer's variables hold only text.
    """
    layers = layers_of(result)
    labels = record_labels(rows(layers.get("picked_records"), "trip_id", trip) if trip else [])
    variables = {
        "picked_records": {"celltrail_trip": trip, "celltrail_labels": json.dumps(labels)},
        "case_routes": {"celltrail_trip": trip},
        "case_turns": {"celltrail_trip": trip},
        "picked_route": {"celltrail_routes": json.dumps(list(routes))},
        "picked_stays": {"celltrail_stays": json.dumps(stays or {})},
    }
    for style, layer in layers.items():
        if style in variables:
            set_variables(layer, **variables[style])
            if _is_slow_to_filter(layer):
                set_shown(layer, bool(trip or routes or stays))
        elif style in _FADED_OPACITY:
            layer.setOpacity(_FADED_OPACITY[style] if trip or routes or stays else 1)


def _is_slow_to_filter(layer: QgsVectorLayer) -> bool:
    """Such a style reads every row in view, so its layer is on only while something is picked."""
    return style_of(layer).startswith("picked_") and layer.featureCount() > _MANY_FEATURES


def set_variables(layer: QgsVectorLayer, **texts: str) -> None:
    """Set variables that a layer's style reads, and draw it afresh."""
    for name, text in texts.items():
        QgsExpressionContextUtils.setLayerVariable(layer, name, text)
    layer.triggerRepaint()


def zoom(iface: QgisInterface, parts: Iterable[QgsRectangle]) -> None:
    """Bring extents of a result's layers or features into view, if there are any."""
    if boxes := [part for part in parts if not part.isNull()]:
        extent = QgsRectangle(
            min(part.xMinimum() for part in boxes) - _ZOOM_MARGIN_DEG,
            min(part.yMinimum() for part in boxes) - _ZOOM_MARGIN_DEG,
            max(part.xMaximum() for part in boxes) + _ZOOM_MARGIN_DEG,
            max(part.yMaximum() for part in boxes) + _ZOOM_MARGIN_DEG,
        )
        degrees = QgsCoordinateReferenceSystem("EPSG:4326")
        canvas = iface.mapCanvas()
        canvas.setReferencedExtent(QgsReferencedRectangle(extent.scaled(_ZOOM_SCALE), degrees))
        canvas.refresh()
