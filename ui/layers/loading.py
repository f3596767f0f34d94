"""A job's GeoPackage as styled layers."""

from __future__ import annotations

import uuid
from pathlib import Path
from typing import Any, NamedTuple, cast

from qgis.core import Qgis, QgsMemoryProviderUtils, QgsVectorLayer

from ...core.parameters import ANNOTATE, COMPARE, COVERAGE, FLOWS, MATCH, STAYS, SWEEP, Job
from ...core.parameters.summaries import AnnotateSummary, Summary
from .. import compat
from ..reports import EXACT, is_exact
from ..translation import tr
from . import backdrop, bands, picking, results
from .mode_symbols import add_rail, draw_stations
from .symbols import (
    CASE_RENDERERS,
    cell_renderer,
    place_renderer,
    stay_renderer,
)

RESOURCES = Path(__file__).parents[2] / "resources"


class _Style(NamedTuple):
    """One way to draw a table."""

    table: str
    title: str = ""  # if it is not the table's
    needs: str = ""  # another table, without which it tells nothing


# Each job's layers from the top of the map down, by the name of the style.
_TRAVEL = {
    "picked_records": _Style("records", tr("Records of the picked trip"), "routes"),
    "picked_stays": _Style("stays", tr("Stays of the picked day")),
    "picked_route": _Style("routes", tr("Picked routes")),
    "stays": _Style("stays"),
    "stations": _Style("stations"),
    "routes": _Style("routes"),
    "leaving": _Style("routes", tr("Routes that leave the map")),
    "cells": _Style("cells"),
    "towers": _Style("towers"),
    "trips": _Style("trips", needs="stays"),
    "unmatched": _Style("unmatched"),
}
STYLES = {
    MATCH.name: _TRAVEL,
    STAYS.name: _TRAVEL,
    COVERAGE.name: {"cells": _Style("cells")},
    COMPARE.name: {
        "picked_records": _Style("case_records"),
        **{name: _Style(name) for name in ("case_turns", "case_routes", "link_changes", "cases")},
    },
    SWEEP.name: {"sweep": _Style("sweep")},
    FLOWS.name: {
        **{name: _Style(name) for name in ("screenlines", "turns", "journey_times")},
        **{name: _Style(name) for name in ("screenline_zones", "counts", "poi_visits")},
        **{name: _Style(name) for name in ("link_volumes", "boardings", "rail_volumes")},
        "speeds": _Style("link_volumes", tr("Speeds")),
        **{name: _Style(name) for name in ("link_differences", "od_differences", "desire_lines")},
        "regions": _Style("zones"),
    },
    ANNOTATE.name: {
        "candidates": _Style("candidates", tr("Candidates of the picked stay")),
        "places": _Style("stays", tr("Stays by place")),
        **{name: _Style(name) for name in ("poi_visits", "regions")},
    },
}
# The field whose largest value sets a style's scale. An aggregate in the style would read the
# layer from the thread that draws, and crash QGIS 3.22 if the layer is removed meanwhile.
_SCALED_BY = {"link_changes": "change", "poi_visits": "visits"}
_SHOWN_IF = {"leaving": "routes_leaving_map", "speeds": "links_with_speed"}  # the summary has any
_ZOOMED_IN = ("routes", "leaving", "stays", "places")
_RECORDS = "Point?crs=EPSG:4326&field=" + "&field=".join(
    (
        *("trip_id:string", "stay_id:string", "user_id:string", "seq:integer", "time:datetime"),
        *("cell_id:string", "route_lon:double", "route_lat:double", "outlier:boolean"),
    )
)
_CLOSE_SCALE = 25_000  # for a layer that has just too many features. The more, the closer


def open_layers(job: Job, summary: Summary) -> list[QgsVectorLayer]:
    """Open and style the layers that a job wrote, if any. Safe outside the main thread."""
    result = uuid.uuid4().hex
    options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
    if is_exact(summary):  # the project keeps the summary, and must hold no personal data
        summary = cast("Summary", {key: own for key, own in summary.items() if key != "profile"})
    titles, layers = {layer.name: tr(layer.title) for layer in job.layers}, []
    beside = {"records"} & summary.get("beside", {}).keys()  # which the engine reads for a pick
    for style, (table, title, needs) in STYLES.get(job.name, {}).items():
        is_written = {table, needs or table} <= {*summary["layers"], *beside}
        if is_written and summary.get(_SHOWN_IF.get(style, "layers")):
            layer = _open(summary, table, style, options)
            layer.setName(title or titles[table])
            _dress(layer, style, table, summary)
            results.mark(layer, result, style, summary)
            layers.append(layer)
    if layers and "network" in summary["layers"]:
        source = f"{summary['out']}|layername=network"
        layers.append(roads := QgsVectorLayer(source, titles["network"], "ogr", options))
        backdrop.dress(roads)
        results.credit(roads, summary)
    return layers


def _open(summary: Summary, table: str, style: str, options: Any) -> QgsVectorLayer:
    """Return a table's layer, or an empty one to copy picks into, if finding them would be slow."""
    if table in summary["layers"]:
        layer = QgsVectorLayer(f"{summary['out']}|layername={table}", table, "ogr", options)
        if style not in picking.COPIED_FROM or layer.featureCount() <= results.MANY_FEATURES:
            return layer
        alike = table, layer.fields(), layer.wkbType(), layer.crs()
        layer = cast("QgsVectorLayer", QgsMemoryProviderUtils.createMemoryLayer(*alike))
    else:
        layer = QgsVectorLayer(_RECORDS, table, "memory", options)
    layer.setReadOnly(True)
    layer.setCustomProperty("skipMemoryLayersCheck", 1)  # or QGIS asks about it on leaving
    return layer


def _dress(layer: QgsVectorLayer, style: str, table: str, summary: Summary) -> None:
    if (file := RESOURCES / "styles" / f"{style}.qml").exists():
        layer.loadNamedStyle(str(file))
    if style == "places":
        layer.setRenderer(place_renderer(cast("AnnotateSummary", summary)["categories"]))
    elif table == "stays":
        layer.setRenderer(stay_renderer(picked=style == "picked_stays"))
    if style in CASE_RENDERERS:
        layer.setRenderer(CASE_RENDERERS[style]())
    if is_exact(summary):
        metadata = layer.metadata()
        metadata.setAbstract(EXACT)
        layer.setMetadata(metadata)
    if summary["job"] == FLOWS.name:
        bands.dress(layer, style, summary)
    if style == "cells":
        layer.setRenderer(cell_renderer(is_backdrop=summary["job"] != COVERAGE.name))
    if style == "routes" and "stations" in summary["layers"]:
        add_rail(layer)
    if style == "stations":
        draw_stations(layer)
    if style in _ZOOMED_IN and layer.featureCount() > results.MANY_FEATURES:
        layer.setScaleBasedVisibility(True)
        layer.setMinimumScale(_CLOSE_SCALE * (results.MANY_FEATURES / layer.featureCount()) ** 0.5)
    if style in _SCALED_BY:
        field = layer.fields().indexOf(_SCALED_BY[style])
        most = max(abs(value or 1) for value in layer.minimumAndMaximumValue(field))
        results.set_variables(layer, celltrail_most=str(most))
    if table in ("stays", "routes"):
        make_temporal(layer)


def make_temporal(layer: QgsVectorLayer) -> None:
    """Have a layer's features appear from their start to their end."""
    times: Any = layer.temporalProperties()
    times.setMode(compat.FROM_START_TO_END)
    times.setStartField("start")
    times.setEndField("end")
    # Or a stay of no duration, on the edge between two frames, would be in neither.
    times.setLimitMode(Qgis.VectorTemporalLimitMode.IncludeBeginIncludeEnd)
    times.setIsActive(True)
