"""Stepping through a result's trips and users, and showing the picked one."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby
from typing import Any

from qgis.core import (
    QgsFeature,
    QgsGeometry,
    QgsMapLayer,
    QgsObjectCustomProperties,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDateTime, QSignalBlocker, QTimeZone

from .results import (
    all_layers,
    is_copy,
    is_slow_to_filter,
    layers_of,
    rows,
    set_shown,
    set_variables,
    style_of,
)

# The layer and the id by which a large result's picks are found.
COPIED_FROM = {"picked_route": ("routes", "trip_id"), "picked_stays": ("stays", "stay_id")}
_OF_PICKS = ("picked_", "case_", "candidates")  # the styles whose variables describe a person
_VARIABLES = ("variableNames", "variableValues")  # the properties in which QGIS keeps them
_FADED_OPACITY = {"stays": 0.2, "leaving": 0.2, "routes": 0.2, "cells": 0.0, "link_changes": 0.0}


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
    which happens in the background. A layer's variables hold only text. A large result's picks are
    copied into layers of their own first.
    """
    layers = layers_of(result)
    for style, ids in (("picked_route", routes), ("picked_stays", stays or {})):
        if style in layers and is_copy(layers[style]):
            source, column = COPIED_FROM[style]
            found = [rows(layers.get(source), column, own) for own in dict.fromkeys(ids)]
            _refill(layers[style], chain.from_iterable(found))
    if (records := layers.get("picked_records")) is not None and is_copy(records):
        _refill(records, rows(records, "trip_id", trip))  # those of a new trip come later
    labels = record_labels(rows(records, "trip_id", trip) if trip else [])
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
            if is_slow_to_filter(layer):
                set_shown(layer, bool(trip or routes or stays))
        elif style in _FADED_OPACITY:
            layer.setOpacity(_FADED_OPACITY[style] if trip or routes or stays else 1)


def show_records(result: str, records: Iterable[Mapping[str, Any]]) -> None:
    """Show the picked trip's records, as the engine has read them from a large result."""
    if (layer := layers_of(result).get("picked_records")) is None:
        return
    features = []
    for record in records:
        values = {**record, "time": QDateTime.fromMSecsSinceEpoch(record["time"], QTimeZone.utc())}
        feature, point = QgsFeature(layer.fields()), QgsGeometry()
        feature.setAttributes([values.get(name) for name in layer.fields().names()])
        point.fromWkb(bytes.fromhex(record["geometry"]))
        feature.setGeometry(point)
        features.append(feature)
    _refill(layer, features)
    set_variables(layer, celltrail_labels=json.dumps(record_labels(features)))


def _refill(layer: QgsVectorLayer, features: Iterable[QgsFeature]) -> None:
    layer.dataProvider().truncate()
    layer.dataProvider().addFeatures(list(features))
    layer.updateExtents()


def leave_out_picks(layer: QgsMapLayer, element: Any, document: Any) -> None:
    """Keep the ids, times and places of what is picked out of a layer's XML in a project."""
    if style_of(layer).startswith(_OF_PICKS):
        properties = QgsObjectCustomProperties()
        for key in set(layer.customPropertyKeys()) - set(_VARIABLES):
            properties.setValue(key, layer.customProperty(key))
        properties.writeXml(element, document)
        for tag in ("extent", "wgs84extent") if is_copy(layer) else ():
            element.removeChild(element.firstChildElement(tag))


def forget_picks() -> None:
    """Clear them from the layers, for when the plugin is not there to leave them out."""
    for layer in all_layers():
        if style_of(layer).startswith(_OF_PICKS):
            for key in _VARIABLES:
                layer.removeCustomProperty(key)
            if is_copy(layer):
                _refill(layer, [])


_RUNS_SHOWN = 3  # a phone that flickers between towers would cover the map with numbers


def record_labels(records: Iterable[QgsFeature]) -> dict[str, str]:
    """Return one label for each place, by the number of the first record there."""
    places: dict[str, list[int]] = {}
    for record in sorted(records, key=lambda record: record["seq"]):
        places.setdefault(record.geometry().asWkt(), []).append(record["seq"])
    return {str(numbers[0]): as_runs(numbers) for numbers in places.values()}


def as_runs(numbers: list[int]) -> str:
    """Return rising numbers with each unbroken run as its two ends."""
    runs = []
    for _, members in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *others = (number for _, number in members)
        runs.append(f"{first}\N{EN DASH}{others[-1]}" if others else str(first))
    return ", ".join(runs[:_RUNS_SHOWN]) + ("…" if runs[_RUNS_SHOWN:] else "")
