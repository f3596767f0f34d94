"""What `match` produced, read back to be scored."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from ..base.arrays import Floats, Ints, ranges_of, starts_of
from ..base.errors import InputError
from ..base.projection import Projection
from ..storage.reader import ResultReader
from .lines import Lines
from .truth import TripKeys

_COLUMNS = {
    "trips": ["trip_id", "user_id", "start", "end", "records"],
    "routes": ["trip_id", "part", "confidence", "geometry"],
    "route_links": ["trip_id", "part", "seq", "length_m", "confidence"],
}


@dataclass(frozen=True)
class MatchResult:
    """Trips, their routes and the routes' legs, each in the order of the one before."""

    name: str  # for messages
    credit: dict[str, str]  # that of its roads, or nothing
    projection: Projection
    trips: pd.DataFrame  # trip_id, user_id, start_s, end_s, duration_s, records
    routes: Lines
    confidence: Floats  # of each route
    legs: pd.DataFrame  # route, length_m, confidence

    @property
    def keys(self) -> TripKeys:
        """What the truth needs to know of the trips."""
        ids = (self.trips[name].to_numpy() for name in ("trip_id", "user_id"))
        times = (self.trips[name].to_numpy() for name in ("start_s", "end_s"))
        return TripKeys(*(pa.array(i, pa.string(), from_pandas=True) for i in ids), *times)

    def take(self, trips: Ints) -> Self:
        """Return these trips, numbered anew."""
        trip, routes = _owned_by(trips, self.routes.owner)
        route, legs = _owned_by(routes, self.legs["route"].to_numpy())
        return replace(
            self,
            trips=self.trips.iloc[trips].reset_index(drop=True),
            routes=self.routes.take(routes)._replace(owner=trip),
            confidence=self.confidence[routes],
            legs=self.legs.iloc[legs].assign(route=route),
        )

    def by_user(self) -> Self:
        """Return one trip for each user, made of all of theirs."""
        known = self.trips["user_id"].dropna().sort_values(kind="stable")
        taken = self.take(known.index.to_numpy())
        users = taken.trips.groupby("user_id", sort=False)
        how = {"start_s": "min", "end_s": "max", "duration_s": "sum", "records": "sum"}
        merged = users.agg(how)
        owner = users.ngroup().to_numpy()[taken.routes.owner]
        trips = merged.reset_index().assign(trip_id=None)
        return replace(taken, trips=trips, routes=taken.routes._replace(owner=owner))


def _owned_by(owners: Ints, owner: Ints) -> tuple[Ints, Ints]:
    """Return the rows of these owners, after each one's place in `owners`. `owner` is sorted."""
    first = np.searchsorted(owner, owners)
    counts = np.searchsorted(owner, owners, "right") - first
    return np.repeat(np.arange(len(owners)), counts), ranges_of(first, counts)


def has_given_trips(stored: ResultReader) -> bool:
    """Say whether a result's records came cut into trips."""
    return "stays" not in stored.layers


def read_match_result(stored: ResultReader) -> MatchResult:
    """Read a result's file, or the layers that `celltrail.match` returned."""
    name = stored.name
    layers = {name: stored.table(name, columns).to_pandas() for name, columns in _COLUMNS.items()}
    layers["routes"]["geometry"] = shapely.from_wkb(layers["routes"]["geometry"].to_numpy())
    trips = _trips(layers["trips"].drop_duplicates("trip_id"))
    routes = _with_owners(layers["routes"], trips[["trip_id"]], "part")
    routes = routes[shapely.get_num_coordinates(routes["geometry"].to_numpy()) > 1]
    if routes.empty:
        raise InputError(f"{name} has no routes to score. Its layer unmatched says why.")
    legs = _with_owners(layers["route_links"], routes[["trip_id", "part"]], "seq")

    shapes = routes["geometry"].to_numpy()
    start, lonlat = starts_of(shapely.get_num_coordinates(shapes)), shapely.get_coordinates(shapes)
    projection = Projection.around(*lonlat.T)
    return MatchResult(
        name,
        {key: text for key, text in stored.facts.items() if key == "credit"},
        projection,
        trips,
        Lines.from_degrees(routes["owner"].to_numpy(), start, lonlat, projection),
        routes["confidence"].to_numpy(float),
        legs[["length_m", "confidence"]].fillna({"length_m": 0}).assign(route=legs["owner"]),
    )


def _trips(layer: pd.DataFrame) -> pd.DataFrame:
    start_s, end_s = (
        (pd.to_datetime(layer[name], utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        for name in ("start", "end")
    )
    trips = layer[["trip_id", "user_id", "records"]].assign(start_s=start_s, end_s=end_s)
    return trips.assign(duration_s=end_s - start_s).reset_index(drop=True)


def _with_owners(rows: pd.DataFrame, keys: pd.DataFrame, order: str) -> pd.DataFrame:
    """Number each row's `owner` among the keys, and sort by that. Rows without one are dropped."""
    owners = keys.assign(owner=np.arange(len(keys))).drop_duplicates(list(keys.columns))
    own = rows[keys.columns]
    is_first = own.ne(own.shift()).any(axis=1).to_numpy()  # only the first of a run is looked up
    owner = own[is_first].merge(owners, "left")["owner"].fillna(-1).to_numpy(np.int64)
    owner = owner[np.cumsum(is_first) - 1]
    kept = np.lexsort((rows[order].to_numpy(float), owner))[np.count_nonzero(owner < 0) :]
    return rows.assign(owner=owner).iloc[kept]
