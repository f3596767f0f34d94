"""Scoring a result's routes and their confidence against the truth, a batch of users at a time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.arrays import Floats, Ints
from .lines import Lines
from .overlap import Overlap, Stretches, overlap_in_detail
from .result import MatchResult
from .scores import f1_of, groups_of

_STEPS = 10  # confidence is rounded to the nearest tenth

_BATCH_TRIPS = 1000


class Calibration(NamedTuple):
    """Lines added up by their confidence: of the length marked about 0.8, how much is right."""

    sums_m: Floats  # (3, steps): all, expected to be right, and right

    @classmethod
    def of(cls, length_m: Floats, confidence: Floats, right: Floats) -> "Calibration":
        """Count the lines that have a confidence, given the share of each that is `right`."""
        known = (confidence >= 0) & (confidence <= 1)
        length_m, confidence = length_m[known], confidence[known]
        step = np.floor(confidence * _STEPS + 0.5).astype(int)
        amounts_m = length_m, length_m * confidence, length_m * right[known]
        return cls(np.array([np.bincount(step, own_m, _STEPS + 1) for own_m in amounts_m]))

    def table(self) -> pd.DataFrame:
        """Return a row for each tenth that has any length."""
        step = np.flatnonzero(self.sums_m[0])
        length_m, expected_m, right_m = self.sums_m[:, step]
        return pd.DataFrame(
            {
                "about": step / _STEPS,
                "length_km": length_m / 1000,
                "confidence": expected_m / length_m,
                "right": right_m / length_m,
            }
        )

    def error(self) -> float:
        """Return the mean gap between confidence and the share that is right, by length."""
        length_m, expected_m, right_m = self.sums_m
        return float(np.abs(expected_m - right_m).sum() / max(length_m.sum(), 1e-9))


def batches(matched: MatchResult, trips: Ints) -> list[Ints]:
    """Split these trips, keeping each user's together."""
    group = groups_of(matched.keys.user_id)[trips]
    order = np.argsort(group, kind="stable")
    firsts = np.unique(np.searchsorted(group[order], group[order][::_BATCH_TRIPS]))
    return np.split(trips[order], firsts[1:])


class Scorecard(NamedTuple):
    """A row for each trip that was scored, and the calibration of links and of routes."""

    trips: pd.DataFrame
    calibrations: dict[str, Calibration]

    @classmethod
    def of(cls, batch: MatchResult, true: Lines) -> "Scorecard":
        """Score the trips that have true lines."""
        trips, owner = np.unique(true.owner, return_inverse=True)
        batch, true = batch.take(trips), true._replace(owner=owner)
        legs = Stretches.in_proportion(*(batch.legs[n].to_numpy() for n in ("route", "length_m")))
        scores = overlap_in_detail(batch.routes, true, len(trips), legs)
        route_m, of_legs = batch.routes.lengths_m(), batch.legs["confidence"].to_numpy(float)
        leg_m = route_m[legs.line] * (legs.end - legs.start)
        calibrations = {
            "link": Calibration.of(leg_m, of_legs, scores.of_stretches),
            "route": Calibration.of(route_m, batch.confidence, scores.of_lines),
        }
        return cls(_scored(batch, true, scores), calibrations)

    @classmethod
    def joined(cls, parts: Iterable["Scorecard"]) -> "Scorecard":
        """Put batches together."""
        trips, calibrations = zip(*parts, strict=True)
        joined = {
            of: Calibration(np.sum([own[of].sums_m for own in calibrations], axis=0))
            for of in calibrations[0]
        }
        return cls(pd.concat(trips, ignore_index=True), joined)

    def calibration(self) -> pd.DataFrame:
        """Return the calibrations as one table, whose column `of` says which a row is from."""
        tables = {name: calibration.table() for name, calibration in self.calibrations.items()}
        return pd.concat(tables, names=["of"]).reset_index("of")


def _scored(batch: MatchResult, true: Lines, scores: Overlap) -> pd.DataFrame:
    trips, count = batch.trips, len(batch.trips)

    def lengths_km(lines: Lines) -> Floats:
        return np.bincount(lines.owner, lines.lengths_m(), count) / 1000

    precision, recall = scores[:2]
    true_km, minutes = lengths_km(true), trips["duration_s"].where(trips["duration_s"] > 0) / 60
    return trips[["trip_id", "user_id"]].assign(
        precision=precision,
        recall=recall,
        f1=f1_of(precision, recall),
        route_km=lengths_km(batch.routes),
        true_km=true_km,
        records=trips["records"],
        records_per_min=(trips["records"] - 1) / minutes,
        speed_kmh=60 * true_km / minutes,
    )
