"""What a report needs to judge the flows by: totals of the trips, and the size of the sample."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from ..base.arrays import Floats, Ints
from ..base.shares import Shares
from ..inputs.zones import ZoneTable
from ..parameters import LENGTH_BANDS_KM
from ..parameters.modes import MODES
from ..storage.columns import numbers
from ..storage.reader import ResultReader
from .expansion import Census, residents_of
from .matrices import Label, TripCounter
from .protection import Protection, TableKey
from .tally import WHOLE, Hashes, Observations, People, Sums, hash_texts, tally_all
from .trips import map_of


def trip_totals(result: ResultReader, counter: TripCounter) -> pa.Table:
    """Return the protected trips by period, purpose, length, mode, and whether they got a route."""
    calendar, profile, trips = counter.calendar, counter.profile, counter.trips
    rows = [("period", name, profile @ calendar.averaging(name)) for name in calendar.titles]
    rows += [("all", "trips", profile.sum())]
    if len(calendar.purposes) > 1:
        by_purpose = np.bincount(calendar.axes["purpose"], profile)
        rows += [("purpose", *own) for own in zip(calendar.purposes, by_purpose, strict=True)]
    plane, edges_km, columns = map_of(trips), LENGTH_BANDS_KM[1:], result.columns("trips")
    groups: dict[str, tuple[Label, list[str]]] = {}
    bands = [str(km) for km in LENGTH_BANDS_KM]
    groups["length"] = lambda own: np.digitize(own.lengths_km(plane), edges_km), bands
    if "mode" in columns:
        groups["mode"] = lambda own: own.mode.astype(np.int64), list(MODES)
    if "route_links" in result.layers and "reason" in columns:
        reasons = sorted(trips.total(lambda own: set(own.reason.unique())))
        groups["route"] = lambda own: own.reason.set_categories(reasons).codes.astype(int), reasons
    for by, (group, names) in groups.items():
        counted = counter.count("trips", group, hash_texts(f"{by} {n}" for n in names), False)[1]
        rows += [
            (by, names[n], value) for n, value in zip(counted.entity, counted.value, strict=True)
        ]
    kinds, labels, totals = zip(*rows, strict=True)
    table = pa.table({"by": kinds, "name": labels, "trips": numbers(np.array(totals), 2)})
    return table if profile.any() else table[:0]


@dataclass
class Sample:
    """The people who are seen on an average day of all the records, before any fit to counts."""

    census: Census
    people: Shares[People]
    protection: Protection

    def facts(self) -> dict[str, float]:
        """Return their protected number and their mean weight, unless they are few."""

        def everyone(share: Floats) -> tuple[Ints, Ints]:
            return np.arange(len(share)), np.zeros(len(share), np.int64)

        [seen] = self._count(self._share.map(everyone, keep=False), 1)
        mean = self.protection.unit * self.protection.mean_weight
        return {} if np.isnan(seen) else {"people": round(seen, 1), "weight": float(f"{mean:.4g}")}

    def by_zone(self, zones: ZoneTable, expansion: str) -> pa.Table:
        """Return each zone's population, its protected residents, and their mean weight."""
        homes, count = self.census.homes(zones).map(residents_of), len(zones.shape)
        residents, unit = self._count(homes, count), self.protection.unit
        weight = np.full(count, unit)
        if expansion == "population":  # the weight that was used would tell the exact residents
            weight = zones.population / residents
        elif expansion == "weights":
            own = self.people.map(lambda people: unit * people.weight, keep=False)
            weight = self._unweighted.means(*self._tally("weights", homes, count, own)).totals(
                count
            )
        return pa.table(
            {
                "zone_id": zones.zone_id,
                "population": numbers(zones.population, 0),
                "residents": numbers(residents, 1),
                "weight": numbers(np.where(np.isnan(residents), np.nan, weight), 2),
            }
        )

    @cached_property
    def _share(self) -> Shares[Floats]:
        return self.census.days_seen()

    @property
    def _unweighted(self) -> Protection:
        return replace(self.protection, unit=1.0, mean_weight=1.0)

    def _count(self, homes: Shares[tuple[Ints, Ints]], zones: int) -> Floats:
        sums, table = self._tally("people", homes, zones, self._share)
        return self._unweighted.counts(sums, table).totals(zones)

    def _tally(
        self, subject: str, homes: Shares[tuple[Ints, Ints]], zones: int, size: Shares[Floats]
    ) -> tuple[Sums, TableKey]:
        """Add up a size that each person has, given some people with their zones."""

        def names(homes: tuple[Ints, Ints], people: People) -> Hashes:
            name = np.zeros(zones, np.uint64)
            np.maximum.at(name, homes[1], people.name[homes[0]])  # a new id draws no new noise
            return name

        def tally(homes: tuple[Ints, Ints], people: People, size: Floats) -> Sums:
            seen = Observations(homes[1], 0 * homes[1], homes[0], size[homes[0]])
            return tally_all(seen, zones, WHOLE, people.unweighted())

        sums = homes.total(tally, self.people, size)
        return sums, TableKey.of(subject, homes.total(names, self.people, join=np.maximum), sums)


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
