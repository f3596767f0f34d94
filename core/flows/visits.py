"""Visits per POI, from the layers of `annotate`. A prediction is shared among its candidates."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from ..base.arrays import Floats
from ..base.shares import Distribution, OneShare
from ..storage.columns import geometry_column, milliseconds
from ..storage.reader import ResultReader
from .estimation import fill_in
from .presence import SeenPeriods, Terms
from .protection import Protection, Secret, TableKey, Weighting
from .slots import Calendar
from .tally import WHOLE, Observations, People, Sums, hash_texts, tally_all

_STAY, _POI = ["stay_id", "user_id"], ["poi_id", "poi_name", "category"]
_STAY_COLUMNS = [*_STAY, *_POI, "start", "end", "poi_lon", "poi_lat", "poi_source", "geometry"]
_CANDIDATE_COLUMNS = [*_STAY, *_POI, "probability"]


class Visits(NamedTuple):
    """Who was at which POI when, and how likely."""

    users: "pd.Index[str]"
    stays: SeenPeriods
    pois: pd.DataFrame  # `poi_id`, `poi_name`, `category`, `lon` and `lat`
    chances: pd.DataFrame  # `stay`, `poi` and `probability`
    secret: Secret

    @classmethod
    def joined(cls, shares: Sequence["Visits"]) -> "Visits":
        """Put together the visits of different users."""
        pois = _distinct(pd.concat([share.pois for share in shares]))
        ids, stays, chances, users, first = pd.Index(pois["poi_id"]), [], [], 0, 0
        for share in shares:
            stays.append(share.stays._replace(person=share.stays.person + users))
            poi = ids.get_indexer(pd.Index(share.pois["poi_id"]))[share.chances["poi"]]
            chances.append(share.chances.assign(poi=poi, stay=share.chances["stay"] + first))
            users, first = users + len(share.users), first + len(share.stays.person)
        return cls(
            pd.Index(np.concatenate([share.users for share in shares])),
            SeenPeriods._make(map(np.concatenate, zip(*stays, strict=True))),
            pois,
            pd.concat(chances),
            reduce(Secret.joined, (share.secret for share in shares)),
        )

    def protected(self, timezone: str, fewest: int, weight: Floats) -> tuple[People, Protection]:
        """Return the users, who have these weights, and their protection."""
        seen, count = self.stays, len(self.users)
        presence = seen.presence(count, Terms.of(OneShare(seen), timezone))
        weighting = Weighting.of(Distribution.of(weight[weight > 0]), fewest)
        people = People(hash_texts(self.users), presence, weighting.in_units(weight))
        return people, Protection.of(self.secret, fewest, Distribution.of(presence), weighting)

    def tally(self, people: People, calendar: Calendar | None = None) -> tuple[Sums, TableKey]:
        """Add up the visits by POI, and by the time of arrival if there is a calendar."""
        breakdown = calendar.breakdown if calendar else WHOLE
        sums = tally_all(self._observations(calendar), len(self.pois), breakdown, people)
        return sums, TableKey.of("visits", hash_texts(self.pois["poi_id"]), sums)

    def profile(self, people: People, protection: Protection, calendar: Calendar) -> Floats:
        """Return the protected visits to all POIs together, by slot."""
        seen = self._observations(calendar)
        sums = tally_all(seen._replace(entity=0 * seen.entity), 1, calendar.breakdown, people)
        counted = protection.counts(sums, TableKey.of("visits", hash_texts(["all"]), sums))
        figures = fill_in(protection, sums, counted, calendar.exposure)
        return np.asarray(figures.trips.sum(axis=0))

    def visitors(self, people: People, protection: Protection) -> Floats:
        """Return how many users are expected to have been at each POI, protected."""
        seen = self._observations(None)
        never = pd.Series(1 - seen.size).groupby([seen.entity, seen.person]).prod()
        poi, person = (never.index.get_level_values(n).to_numpy() for n in range(2))
        once = Observations(poi, 0 * poi, person, np.asarray(1 - never, float), are_chances=True)
        sums = tally_all(once, len(self.pois), WHOLE, people)
        table = TableKey.of("visitors", hash_texts(self.pois["poi_id"]), sums)
        return protection.counts(sums, table, withhold=False).totals(len(self.pois))

    def _observations(self, calendar: Calendar | None) -> Observations:
        stay, poi, chance = (self.chances[n].to_numpy() for n in ("stay", "poi", "probability"))
        slot = calendar.slots(self.stays.start_ms[stay]) if calendar else np.zeros(len(stay), int)
        return Observations(poi, slot, self.stays.person[stay], chance, are_chances=True)


def read_visits(result: ResultReader) -> Visits:
    """Read the visits in a result of `annotate`."""
    stays = result.table("stays", _STAY_COLUMNS)
    candidates = result.table("candidates", [*_CANDIDATE_COLUMNS, "geometry"])
    has_others = "other_candidates" in result.layers  # results of release 0.1.0 have none
    return visits_of(stays, candidates, result.table("other_candidates") if has_others else None)


def visits_of(stays: pa.Table, candidates: pa.Table, others: pa.Table | None) -> Visits:
    """Count each stay with a POI as one visit, which a prediction shares among its candidates."""
    user = stays["user_id"].combine_chunks().dictionary_encode("encode")
    start_ms = milliseconds(stays["start"])
    end_ms = np.maximum(milliseconds(stays["end"]), start_ms)
    numbered = stays.append_column("stay", pa.array(np.arange(len(stays))))
    is_predicted = pc.equal(stays["poi_source"], "predicted").fill_null(False)

    sure = numbered.filter(pc.and_not(pc.is_valid(stays["poi_lon"]), is_predicted))
    known = sure.select(["stay", *_POI, "poi_lon", "poi_lat"]).to_pandas().assign(probability=1.0)
    likely = [candidates.select(_CANDIDATE_COLUMNS).to_pandas()]
    best = likely[0].drop_duplicates("poi_id")[_POI]
    best[["poi_lon", "poi_lat"]] = _lonlat(candidates.take(best.index.to_numpy()))
    likely += [others.to_pandas()] if others else []
    listed = pd.concat([own.drop_duplicates("poi_id") for own in (known, best, *likely[1:])])
    pois = _distinct(listed.rename(columns={"poi_lon": "lon", "poi_lat": "lat"}))
    predicted = numbered.filter(is_predicted).select([*_STAY, "stay"]).to_pandas()
    shares = (own[[*_STAY, "poi_id", "probability"]].merge(predicted) for own in likely)
    chances = pd.concat([own[["stay", "poi_id", "probability"]] for own in (known, *shares)])
    stay, chance = chances["stay"].to_numpy(), chances["probability"].to_numpy(float)
    chance = np.where(np.bincount(stay, chance)[stay] > 0, chance, 1)  # all were rounded to 0
    chances["probability"] = chance / np.bincount(stay, chance)[stay]
    chances["poi"] = pd.Index(pois["poi_id"]).get_indexer(pd.Index(chances.pop("poi_id")))
    place = np.round(1e6 * np.nan_to_num(_lonlat(stays))).astype(np.int64)
    return Visits(
        pd.Index(user.dictionary.to_pandas()),
        SeenPeriods(user.indices.to_numpy(), start_ms, end_ms),
        pois,
        chances,
        Secret.of(start_ms, *place.T),
    )


def _distinct(pois: pd.DataFrame) -> pd.DataFrame:
    pois = pois[[*_POI, "lon", "lat"]].drop_duplicates("poi_id")
    return pois.sort_values("poi_id", ignore_index=True)


def _lonlat(layer: pa.Table) -> Floats:
    points = shapely.from_wkb(layer[geometry_column(layer) or "geometry"].to_numpy())
    return np.asarray(shapely.bounds(points)[:, :2])
