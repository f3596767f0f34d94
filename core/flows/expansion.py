"""From the sample to the population: how many people each user stands for."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import shapely

from ..base.arrays import Floats, Ints
from ..base.errors import InputError
from ..inputs.zones import ZoneTable
from ..storage.reader import ResultReader
from .matrices import OUTSIDE, locate
from .slots import Calendar
from .trips import Users


class Expansion(NamedTuple):
    """The weights of some users. Any other gets `usual`."""

    known: "pd.Series[float]"  # by user id
    usual: float
    facts: dict[str, Any]  # for the summary

    def of(self, users: "pd.Index[str]", people: int) -> Floats:
        """Return the weights of so many people, who are these users if there are any."""
        if self.known.empty:
            return np.full(people, self.usual)
        return np.array(self.known.reindex(users).fillna(self.usual), float)


def by_factor(factor: float) -> Expansion:
    """Give everyone the same weight."""
    facts = {"expansion": "none" if factor == 1 else "factor"}
    return Expansion(pd.Series(dtype=float), factor, facts)


def by_weights(
    result: ResultReader,
    users: Users,
    name: str,
    known: "pd.Series[float]",
    set_aside: dict[str, int],
) -> Expansion:
    """Take the weights of a table."""
    if users.ids.isin(known.index).mean() < 0.5:
        raise InputError(
            f"{name} has no weight for most users of {result.name}. Check that the ids agree,"
            " with any leading zeros."
        )
    return _with_mean(known, users, {"expansion": "weights", "weights_set_aside": set_aside})


def by_population(
    result: ResultReader, users: Users, zones: ZoneTable | None, calendar: Calendar, start_ms: Ints
) -> Expansion:
    """Share each zone's population among the residents who are seen on an average day.

    A phone that makes no trip at all, such as a meter, is no resident. `start_ms` is of all trips.
    """
    if zones is None or np.isnan(zones.population).all():
        raise InputError("Expanding by population needs zones with a column named population.")
    if "stays" not in result.layers:
        raise InputError(
            f"{result.name} has no homes, as its records came cut into trips. Expand by a factor"
            " or by weights."
        )
    homes = homes_of(result)
    person = users.ids.get_indexer(homes.index)
    homes, still = homes[person >= 0], int((person < 0).sum())
    zone = locate(zones.shape, homes.to_numpy())
    share = days_seen(users, calendar, start_ms)[person[person >= 0]]
    residents = np.bincount(zone[zone != OUTSIDE], share[zone != OUTSIDE], len(zones.population))
    weight = np.r_[zones.population / np.where(residents, residents, np.nan), np.nan][zone]
    if np.isnan(weight).all():
        raise InputError(f"No home in {result.name} lies in a zone with a population.")
    facts = {
        "expansion": "population",
        "population_without_users": round(float(np.nansum(zones.population[residents == 0]))),
        "phones_that_never_move": still,
    }
    return _with_mean(pd.Series(weight, homes.index).dropna(), users, facts)


def homes_of(result: ResultReader) -> pd.DataFrame:
    """Return the longitude and latitude of each home, by user id."""
    stays = result.table("stays", ["user_id", "kind", "geometry"])
    stays = stays.filter(pc.equal(stays["kind"], "home"))
    lonlat = shapely.get_coordinates(shapely.from_wkb(stays["geometry"].to_numpy()))
    return pd.DataFrame(lonlat).groupby(stays["user_id"].to_numpy()).median()


def days_seen(users: Users, calendar: Calendar, start_ms: Ints) -> Floats:
    """Return the share of the days on which each user is seen. `start_ms` is of all trips."""
    per_day = calendar.averaging("day")[calendar.slots(start_ms)].mean()  # as the trips are divided
    return users.seen.on_average_day(len(users.ids), calendar.clock.timezone, start_ms, per_day)


def _with_mean(known: "pd.Series[float]", users: Users, facts: dict[str, Any]) -> Expansion:
    found = known.reindex(users.ids)
    facts = facts | {"users_with_mean_weight": int(found.isna().sum())}
    return Expansion(known, float(found.mean()), facts)
