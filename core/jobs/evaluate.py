"""The `evaluate` job: a result's routes scored against true routes or GPS."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from ..base.arrays import Ints
from ..base.errors import InputError
from ..base.options import ReadOptions
from ..base.progress import Progress
from ..base.threads import thread_map
from ..evaluation.report import DECIMALS, as_rows, breakdown, write_all
from ..evaluation.result import MatchResult, has_given_trips, read_match_result
from ..evaluation.scorecard import Scorecard, batches
from ..evaluation.truth import Truth, read_truth
from ..parameters import ROLES
from ..parameters.summaries import EvaluateSummary
from ..storage.files import check_free
from ..storage.reader import ResultReader
from .settings import Settings

if TYPE_CHECKING:  # these take half a second to import, and true routes need neither
    from ..dmm.model_file import CellVectors
    from ..evaluation.gps import JoinedGps, MatchedGps

_TABLES = ("scores", "trip_scores", "calibration")
_PLOTS = ("accuracy", "sampling", "confidence")
_FAR_M = 50_000.0  # no matcher misses by this much, so the inputs must be at fault


def run(settings: Settings, progress: Progress) -> EvaluateSummary:
    """Score every trip that has truth, write the tables and plots, and return the figures."""
    cells = _cell_vectors(settings)
    tables = _paths(settings, _TABLES, ".csv")
    plots = _paths(settings, (*_PLOTS, "cells") if cells else _PLOTS, ".png")
    check_free(settings.target, [*tables.values(), *plots.values()])
    progress.report(0, "Reading the routes and the truth")
    with progress.phase("read"):
        matched, truth = _read(settings)
        paired = _paired_trips(matched, truth)
    with progress.phase("roads"):
        gps, credit = _gps_reader(settings, progress) if truth.is_gps else (None, {})
    with progress.phase("score"):
        scorecard = _score(matched, paired, truth, gps, settings.threads, progress)
        trips, calibration = scorecard.trips, scorecard.calibration()
        if gps and len(trips) < len(paired) / 2:
            raise InputError(
                f"{truth.name} cannot be used for most trips ({gps.failure}). {gps.cure}"
            )
        scores = breakdown(trips)
    if settings.out:
        progress.report(0.9, "Drawing the plots")
        with progress.phase("write"):
            _write([*tables.values(), *plots.values()], scores, trips, calibration, cells)

    rows, unusable = as_rows(scores), len(paired) - len(trips)
    summary = {
        **{name: rows[0][name] for name in ("precision", "recall", "f1", "f1_low", "f1_high")},
        "paired_by": truth.paired_by,
        "scored": len(trips),
        "without_route": int((trips["route_km"] == 0).sum()),
        "without_truth": len(matched.trips) - len(paired),
        "unusable_truth": {gps.failure: unusable} if gps and unusable else {},
        "truth_without_trip": truth.unpaired(matched.keys),
        "truth_set_aside": truth.set_aside,
        "table": rows,
        "calibration": as_rows(calibration),
        "calibration_error": {
            k: round(c.error(), DECIMALS) for k, c in scorecard.calibrations.items()
        },
        "files": {name: str(path) for name, path in tables.items()},
        "plots": {name: str(path) for name, path in plots.items()},
        **({"out": str(settings.out)} if settings.out else {}),
        **(matched.credit | credit),
    }
    return cast(EvaluateSummary, summary)


def _cell_vectors(settings: Settings) -> "CellVectors | None":
    if settings.model is None:
        return None
    from ..dmm.model_file import read_model

    cells = read_model(settings.model).cells
    if cells is None:
        raise InputError(
            f"{settings.model.name} has no cell vectors to plot. Only a model that was trained on"
            " your own towers has them, and the shipped one was not. Choose such a model, or none."
        )
    if not settings.out:
        raise InputError("The model's cell vectors are plotted to a file. Give the folder as out.")
    return cells


def _paths(settings: Settings, names: tuple[str, ...], suffix: str) -> dict[str, Path]:
    return {name: settings.out / (name + suffix) for name in names} if settings.out else {}


def _reading(settings: Settings) -> ReadOptions:
    # A choice that names no table can only mean the truth, unless it is a role of the roads.
    columns = {
        f"truth.{key}" if any(key == role.name for role in ROLES["truth"]) else key: column
        for key, column in settings.reading.columns.items()
    }
    return replace(settings.reading, columns=columns)


def _read(settings: Settings) -> tuple[MatchResult, Truth]:
    stored = ResultReader(settings.routes, "match")
    reading = _reading(settings).in_timezone(settings.timezone or stored.facts.get("timezone"))
    with ThreadPoolExecutor(1) as pool:
        read = pool.submit(read_match_result, stored)
        try:
            truth = read_truth(settings.truth, reading, has_given_trips(stored))
        finally:  # a fault of the routes is the one to tell
            matched = read.result()
    return matched.by_user() if truth.paired_by == "user" else matched, truth


def _paired_trips(matched: MatchResult, truth: Truth) -> Ints:
    """Return the trips that have truth, and refuse truth that cannot be theirs."""
    pairs = truth.pairs(matched.keys)
    if not len(pairs.trip):
        raise InputError(truth.mismatch(matched.name))
    lonlat = truth.traces.lonlat[pairs.first]
    xy, routes_xy = matched.projection.to_metres(*lonlat.T), matched.routes.xy
    is_near = (xy > routes_xy.min(axis=0) - _FAR_M) & (xy < routes_xy.max(axis=0) + _FAR_M)
    if not is_near.all(axis=1).any():
        raise InputError(
            f"{truth.name} lies far from the routes, which are around longitude"
            f" {matched.projection.lon:.1f}, latitude {matched.projection.lat:.1f}. Check its CRS,"
            " and that longitude and latitude are not swapped."
        )
    return np.unique(pairs.trip)


def _gps_reader(
    settings: Settings, progress: Progress
) -> tuple["MatchedGps | JoinedGps", dict[str, str]]:
    """Return what makes lines of GPS, and the credit of any roads that it uses."""
    from ..evaluation.gps import JoinedGps, MatchedGps
    from ..roads.sources import load_roads

    if not settings.road_source.is_given:
        return JoinedGps(), {}
    progress.report(0.1, "Preparing the roads")
    roads = load_roads(replace(settings.road_source, reading=_reading(settings)))
    return MatchedGps(roads.network, settings.threads), roads.credit


def _score(
    matched: MatchResult,
    trips: Ints,
    truth: Truth,
    gps: "MatchedGps | JoinedGps | None",
    threads: int,
    progress: Progress,
) -> Scorecard:
    def score(own: Ints) -> Scorecard:
        batch = matched.take(own)
        if gps:
            return Scorecard.of(batch, gps.lines(truth.gps(batch.keys), batch.projection))
        return Scorecard.of(batch, truth.lines(batch.keys, batch.projection))

    split, parts = batches(matched, trips), []
    # The search has threads of its own.
    for part in map(score, split) if gps else thread_map(score, split, threads):
        parts.append(part)
        progress.report(0.2 + 0.6 * len(parts) / len(split), "Scoring")
    return Scorecard.joined(parts)


def _write(
    paths: list[Path],
    scores: pd.DataFrame,
    trips: pd.DataFrame,
    calibration: pd.DataFrame,
    cells: "CellVectors | None",
) -> None:
    from ..evaluation.plots import plot_accuracy, plot_cell_vectors, plot_confidence, plot_sampling

    figures = [plot_accuracy(scores), plot_sampling(trips), plot_confidence(calibration)]
    if cells:
        figures.append(plot_cell_vectors(cells.lonlat, cells.vector.astype(float)))
    write_all(dict(zip(paths, (scores, trips, calibration, *figures), strict=True)))
