"""What a report needs to judge the flows by: totals of the trips, and the size of the sample."""

import json
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..base.arrays import Floats, Ints
from ..base.projection import Projection
from ..inputs.zones import ZoneTable
from ..parameters import LENGTH_BANDS_KM
from ..parameters.modes import MODES
from ..storage.columns import numbers
from ..storage.reader import ResultReader
from .expansion import days_seen, homes_of
from .matrices import OUTSIDE, TripCounter, locate
from .protection import Protection, TableKey
from .slots import Calendar
from .tally import WHOLE, Observations, Sums, hash_texts, tally_all
from .trips import Users


def trip_totals(result: ResultReader, counter: TripCounter) -> pa.Table:
    """Return the protected trips by period, purpose, length, mode, and whether they got a route."""
    calendar, profile, trips = counter.calendar, counter.profile, counter.trips
    rows = [("period", name, profile @ calendar.averaging(name)) for name in calendar.titles]
    rows += [("all", "trips", profile.sum())]
    if len(calendar.purposes) > 1:
        by_purpose = np.bincount(calendar.axes["purpose"], profile)
        rows += [("purpose", *own) for own in zip(calendar.purposes, by_purpose, strict=True)]
    lon, lat = trips.ends.reshape(-1, 2).T
    xy = Projection.around(lon, lat).to_metres(lon, lat) if len(lon) else np.zeros((0, 2))
    band = np.digitize(np.hypot(*(xy[1::2] - xy[::2]).T) / 1000, LENGTH_BANDS_KM[1:])
    groups = {"length": (band, [str(km) for km in LENGTH_BANDS_KM])}
    columns = result.columns("trips")
    if "mode" in columns:
        groups["mode"] = trips.mode.astype(np.int64), list(MODES)
    if "route_links" in result.layers and "reason" in columns:
        reason, reasons = pd.factorize(trips.reason, sort=True)
        groups["route"] = reason, list(reasons)
    for by, (group, names) in groups.items():
        counted = counter.count("trips", group, hash_texts(f"{by} {n}" for n in names), False)[1]
        rows += [
            (by, names[n], value) for n, value in zip(counted.entity, counted.value, strict=True)
        ]
    kinds, labels, totals = zip(*rows, strict=True)
    table = pa.table({"by": kinds, "name": labels, "trips": numbers(np.array(totals), 2)})
    return table if profile.any() else table[:0]


class Sample:
    """The people who are seen on an average day of all the records, before any fit to counts."""

    def __init__(
        self, users: Users, protection: Protection, calendar: Calendar, start_ms: Ints
    ) -> None:
        self._users, self._calendar, self._start_ms = users, calendar, start_ms
        self._people = protection.people
        self._protection = replace(protection, people=protection.people.unweighted())

    @cached_property
    def _share(self) -> Floats:
        return days_seen(self._users, self._calendar, self._start_ms)

    def facts(self) -> dict[str, float]:
        """Return their protected number and their mean weight, unless they are unknown or few."""
        if self._users.ids.empty:
            return {}
        person, weight = np.arange(len(self._share)), self._people.weight
        [seen] = self._count(person, np.zeros(len(person), np.int64), 1)
        mean = self._people.unit * weight[weight > 0].mean()
        return {} if np.isnan(seen) else {"people": round(seen, 1), "weight": float(f"{mean:.4g}")}

    def by_zone(self, result: ResultReader, zones: ZoneTable, expansion: str) -> pa.Table:
        """Return each zone's population, its protected residents, and their mean weight."""
        homes, count = homes_of(result), len(zones.shape)
        person, zone = (
            self._users.ids.get_indexer(homes.index),
            locate(zones.shape, homes.to_numpy()),
        )
        is_resident = (person >= 0) & (zone != OUTSIDE)
        person, zone = person[is_resident], zone[is_resident]
        residents, weight = self._count(person, zone, count), np.full(count, self._people.unit)
        if expansion == "population":  # the weight that was used would tell the exact residents
            weight = zones.population / residents
        elif expansion == "weights":
            own = self._people.unit * self._people.weight[person]
            means = self._protection.means(*self._tally("weights", person, zone, count, own))
            weight = means.totals(count)
        return pa.table(
            {
                "zone_id": zones.zone_id,
                "population": numbers(zones.population, 0),
                "residents": numbers(residents, 1),
                "weight": numbers(np.where(np.isnan(residents), np.nan, weight), 2),
            }
        )

    def _count(self, person: Ints, zone: Ints, zones: int) -> Floats:
        sums, table = self._tally("people", person, zone, zones, self._share[person])
        return self._protection.counts(sums, table).totals(zones)

    def _tally(
        self, subject: str, person: Ints, zone: Ints, zones: int, size: Floats
    ) -> tuple[Sums, TableKey]:
        name = np.zeros(zones, np.uint64)
        np.maximum.at(name, zone, self._people.name[person])  # a zone's new id draws no new noise
        seen = Observations(zone, np.zeros(len(zone), np.int64), person, size)
        sums = tally_all(seen, zones, WHOLE, self._protection.people)
        return sums, TableKey.of(subject, name, sums)


def records_facts(result: ResultReader) -> dict[str, Any]:
    """Return how many records were read and set aside, too coarsely to tell of any one person."""
    if not (records := int(result.facts.get("records", 0))):
        return {}
    set_aside = json.loads(result.facts["records_set_aside"])
    shares = {reason: round(number / records, 2) for reason, number in set_aside.items()}
    return {
        "records": float(f"{records:.2g}"),
        "records_set_aside": {reason: share for reason, share in shares.items() if share},
    }
