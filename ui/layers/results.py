"""The results in the project, each a group of layers.

Each layer carries its result's id and summary, so a saved project needs nothing else to find them.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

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

from ...core.parameters import Job
from ...core.parameters.summaries import Summary
from .. import project_format
from . import backdrop, sources

MANY_FEATURES = 100_000  # a layer with more is drawn only close up
_FOLDED = ("picked_records", "picked_stays", "picked_route", "towers", "candidates")
_RESULT, _STYLE, _SUMMARY = "celltrail/result", "celltrail/style", "celltrail/summary"
_SHOWN = "celltrail/shown"  # rises with each result that is brought to the map
_WITHIN = "/"  # in the id of an answer, after that of the result that was asked
# Room for the towers around a route and for the labels of stays, also if there is only one.
_ZOOM_SCALE, _ZOOM_MARGIN_DEG = 1.2, 0.005


def mark(layer: QgsVectorLayer, result: str, style: str, summary: Summary) -> None:
    """Make a layer part of a result."""
    project_format.stamp(layer)
    layer.setCustomProperty(_RESULT, result)
    layer.setCustomProperty(_STYLE, style)
    layer.setCustomProperty(_SUMMARY, json.dumps(summary))
    credit(layer, summary)


def credit(layer: QgsVectorLayer, summary: Summary) -> None:
    """Note whom a map of the layer must credit."""
    if "credit" in summary:
        metadata = layer.metadata()
        metadata.setRights([summary["credit"]])
        layer.setMetadata(metadata)


def add_group(layers: list[QgsVectorLayer], name: str) -> None:
    """Put a result on top of the map, and any roads that came with it under all results."""
    project = QgsProject.instance()
    root = project.layerTreeRoot()
    for roads in filter(backdrop.is_backdrop, layers):
        places = [n + 1 for n, node in enumerate(root.children()) if node.customProperty(_RESULT)]
        backdrop.put_on_top(roads, max(places, default=0))
    layers = [layer for layer in layers if result_of(layer)]
    project.addMapLayers(layers, False)
    group = QgsLayerTreeGroup(name)
    group.setCustomProperty(_RESULT, result_of(layers[0]))
    for layer in layers:
        node = group.addLayer(layer)
        node.setExpanded(style_of(layer) not in _FOLDED)
        node.setItemVisibilityChecked(not is_slow_to_filter(layer))
    group.setExpanded(False)  # QGIS 3.22 opens a group only on a change
    root.insertChildNode(0, group)
    bring_forward(result_of(layers[0]))


def put_on_map(
    iface: QgisInterface, layers: list[QgsVectorLayer], name: str, inputs: Iterable[object]
) -> None:
    """Add a result, and a fitting CRS if the project maps nothing else but the `inputs`."""
    extents = (layer.extent() for layer in layers if layer.isSpatial())
    centres = [extent.center() for extent in extents if not extent.isNull()]
    lacks_crs = backdrop.lacks_crs(list(inputs))
    add_group(layers, name)
    backdrop.settle(iface, centres[0] if lacks_crs and centres else None)


def add_answer(layers: list[QgsVectorLayer], name: str, asked: str) -> None:
    """Put the answer to a question on top of the result that was `asked`, in its group."""
    project = QgsProject.instance()
    answer = f"{asked}{_WITHIN}{result_of(layers[0])}"
    group = QgsLayerTreeGroup(name)
    for layer in layers:
        layer.setCustomProperty(_RESULT, answer)
        project.addMapLayer(layer, False)
        node = group.addLayer(layer)
        node.setItemVisibilityChecked(layer is layers[0])
        node.setExpanded(False)  # the panel explains it
    parent = group_of(asked)
    for earlier in answers_of(asked):
        if earlier != answer and (node := group_of(earlier)) is not None:
            node.setItemVisibilityChecked(False)
            node.setExpanded(False)
    (project.layerTreeRoot() if parent is None else parent).insertChildNode(0, group)


def answers_of(asked: str) -> list[str]:
    """Return the ids of the answers that a result has given, from the top."""
    ids = map(result_of, QgsProject.instance().layerTreeRoot().layerOrder())
    return [own for own in dict.fromkeys(ids) if asked and own.startswith(asked + _WITHIN)]


def group_of(result: str) -> Any:
    """Return the group in the Layers panel that holds a result or an answer, if any."""
    root = QgsProject.instance().layerTreeRoot()
    nodes = (root.findLayer(layer) for layer in layers_of(result).values())
    return next(
        (node.parent() for node in nodes if node is not None and node.parent() != root), None
    )


def remove(result: str) -> None:
    """Take a result with its answers, or one answer, out of the project."""
    for own in (*answers_of(result), result):
        group = group_of(own)
        QgsProject.instance().removeMapLayers([layer.id() for layer in layers_of(own).values()])
        if group is not None and not group.findLayers():
            group.parent().removeChildNode(group)


def facts_of(result: str) -> dict[str, Any]:
    """Return a result's summary, or nothing if it is gone."""
    return next((dict(summary_of(layer)) for layer in layers_of(result).values()), {})


def amend(layers: Iterable[QgsMapLayer], **facts: Any) -> None:
    """Add to the summary that layers carry."""
    for layer in layers:
        layer.setCustomProperty(_SUMMARY, json.dumps({**summary_of(layer), **facts}))


def set_shown(layer: QgsVectorLayer, shown: bool) -> None:
    """Tick a layer in the Layers panel, or untick it."""
    if node := QgsProject.instance().layerTreeRoot().findLayer(layer):
        node.setItemVisibilityChecked(shown)
        node.setExpanded(shown)


def bring_forward(result: str) -> None:
    """Switch a result on, and the others off, which would show through or hide it."""
    note_shown(result)
    groups = [
        g for g in QgsProject.instance().layerTreeRoot().findGroups() if g.customProperty(_RESULT)
    ]
    if any(group.customProperty(_RESULT) == result for group in groups):
        for group in groups:
            group.setItemVisibilityChecked(is_it := group.customProperty(_RESULT) == result)
            group.setExpanded(is_it)


def note_shown(result: str) -> None:
    """Remember that of all results, this one was on the map last."""
    latest = max((int(layer.customProperty(_SHOWN, 0)) for layer in all_layers()), default=0)
    for layer in layers_of(result).values():
        layer.setCustomProperty(_SHOWN, latest + 1)


def is_ticked(layer: QgsMapLayer) -> bool:
    """Say whether a layer is ticked, whatever its groups are."""
    node = QgsProject.instance().layerTreeRoot().findLayer(layer)
    return node is not None and node.itemVisibilityChecked()


def is_on_map(layer: QgsMapLayer) -> bool:
    """Say whether a layer is drawn: it is ticked, as are its groups."""
    node = QgsProject.instance().layerTreeRoot().findLayer(layer)
    return node is not None and node.isVisible() and layer.isSpatial()


def remove_file(path: Path) -> None:
    """Take a file's results out of the project, so that the file can be replaced."""
    layers = [layer for layer in all_layers(backdrops=True) if sources.reads_file(layer, path)]
    removed = {result_of(layer) for layer in layers} - {""}
    QgsProject.instance().removeMapLayers([own.id() for own in layers if not result_of(own)])
    for result in removed:
        remove(result)


def all_layers(*, backdrops: bool = False) -> list[QgsVectorLayer]:
    """Return the project's layers that belong to any result, and the grey roads if asked."""
    return [
        layer
        for layer in QgsProject.instance().mapLayers().values()
        if isinstance(layer, QgsVectorLayer)
        and (result_of(layer) or (backdrops and backdrop.is_backdrop(layer)))
    ]


def layers_of(result: str) -> dict[str, QgsVectorLayer]:
    """Return a result's layers that are still in the project, by style."""
    return {style_of(layer): layer for layer in all_layers() if result_of(layer) == result}


def result_of(layer: QgsMapLayer) -> str:
    """Return the id of the result that a layer belongs to, or "" if none that can be read."""
    return "" if project_format.is_later(layer) else str(layer.customProperty(_RESULT, ""))


def results_of(layers: Iterable[Any], *jobs: Job) -> list[str]:
    """Return the results of these jobs that any of the layers belong to, in their order."""
    names = [job.name for job in jobs]
    own = (layer for layer in layers if result_of(layer) and summary_of(layer)["job"] in names)
    return [result for result in dict.fromkeys(map(result_of, own)) if _WITHIN not in result]


def by_recency(*jobs: Job) -> list[str]:
    """Return the results of these jobs: first those on the map, and then those last there."""
    layers = QgsProject.instance().layerTreeRoot().layerOrder()
    layers.sort(key=lambda layer: (not is_on_map(layer), -int(layer.customProperty(_SHOWN, 0))))
    return results_of(layers, *jobs)


def current(*jobs: Job) -> str:
    """Return the first of those, which the panel shows, or ""."""
    return next(iter(by_recency(*jobs)), "")


def style_of(layer: QgsMapLayer) -> str:
    """Return which of its result's layers this is, or ""."""
    return str(layer.customProperty(_STYLE, ""))


def file_of(layer: QgsMapLayer) -> str:
    """Return where a result's GeoPackage is now. A moved project's summary has the old path."""
    stored = layers_of(result_of(layer)).values() if is_copy(layer) else [layer]
    return next(
        (own.source().partition("|layername=")[0] for own in stored if not is_copy(own)), ""
    )


def is_copy(layer: QgsMapLayer) -> bool:
    """Say whether a layer holds only what is picked of a large result, in memory."""
    return layer.providerType() == "memory"


def located(layer: QgsMapLayer, path: str) -> str:
    """Return where a file that a layer's summary names is now, if they have moved together."""
    file, bar, part = path.partition("|")
    was, now = Path(summary_of(layer)["out"]).parent, Path(file_of(layer)).parent
    try:
        moved = Path(os.path.normpath(now / os.path.relpath(file, was)))
    except ValueError:  # on another drive
        return path
    return f"{moved}{bar}{part}" if Path(file).is_absolute() and moved.exists() else path


def summary_of(layer: QgsMapLayer) -> Summary:
    """Return the summary of the job that wrote a layer."""
    stored = json.loads(layer.customProperty(_SUMMARY))
    return cast("Summary", project_format.migrated(stored, project_format.version_of(layer)))


def rows(layer: QgsVectorLayer | None, column: str, value: str) -> list[QgsFeature]:
    """Return the features with an id, which the file has an index on. No layer has none."""
    request = QgsFeatureRequest(QgsExpression(f"{column} = {QgsExpression.quotedString(value)}"))
    return [] if layer is None else list(layer.getFeatures(request))


def is_slow_to_filter(layer: QgsVectorLayer) -> bool:
    """Say whether a layer reads so many rows that it is on only while something is picked."""
    return style_of(layer).startswith("picked_") and layer.featureCount() > MANY_FEATURES


def set_variables(layer: QgsVectorLayer, **texts: str) -> None:
    """Set variables that a layer's style reads, and draw it afresh."""
    for name, text in texts.items():
        QgsExpressionContextUtils.setLayerVariable(layer, name, text)
    layer.triggerRepaint()


def zoom(iface: QgisInterface, parts: Iterable[QgsRectangle], scale: float = _ZOOM_SCALE) -> None:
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
        canvas.setReferencedExtent(QgsReferencedRectangle(extent.scaled(scale), degrees))
        canvas.refresh()
