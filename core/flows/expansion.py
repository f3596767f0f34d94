"""From the sample to the population: how many people each user stands for."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import shapely

from ..base.arrays import Floats, Ints
from ..base.errors import InputError
from ..base.shares import Distribution, Shares
from ..inputs.zones import ZoneTable
from ..storage.reader import ResultReader
from .matrices import OUTSIDE, locate
from .presence import Terms
from .trips import Users


class Census(NamedTuple):
    """Everyone, with where they live and how often they are seen."""

    name: str  # of the result, for messages
    results: Shares[ResultReader]
    users: Shares[Users]
    has_homes: bool
    terms: Terms
    per_day: Floats  # see `Terms.per_day`

    def days_seen(self) -> Shares[Floats]:
        """Return the share of the days on which each user is seen."""
        terms, per_day = self.terms, self.per_day
        return self.users.map(lambda own: own.seen.on_average_day(len(own.ids), terms, per_day))

    def homes(self, zones: ZoneTable) -> Shares[tuple[Ints, Ints]]:
        """Return each home's user, or -1 for a phone that makes no trip, and its zone."""
        shape = zones.shape

        def located(result: ResultReader, users: Users) -> tuple[Ints, Ints]:
            homes = _homes_of(result)
            return users.ids.get_indexer(homes.index), locate(shape, homes.to_numpy())

        return self.results.map(located, self.users)


class Expansion(NamedTuple):
    """The weights of some users. Any other gets `usual`."""

    known: "Shares[pd.Series[float]]"  # by user id, of those with trips
    usual: float
    facts: dict[str, Any]  # for the summary
    listed: "pd.Series[float] | None" = None  # the user's own table, if that gives them

    def of(self, users: "pd.Index[str]") -> Floats:
        """Return the weights of any users, for which all that are known come to this machine."""
        known = self.listed
        if known is None:
            known = pd.concat(self.known.total(lambda own: [own]))
        return weights_of(known, users, len(users), self.usual)


def weights_of(
    known: "pd.Series[float]", users: "pd.Index[str]", people: int, usual: float
) -> Floats:
    """Return the weights of so many people, who are these users if there are any."""
    if known.empty:
        return np.full(people, usual)
    return np.array(known.reindex(users).fillna(usual), float)


def by_factor(census: Census, factor: float) -> Expansion:
    """Give everyone the same weight."""
    facts = {"expansion": "none" if factor == 1 else "factor"}
    return Expansion(census.users.map(lambda _: pd.Series(dtype=float)), factor, facts)


def by_weights(
    census: Census, name: str, listed: "pd.Series[float]", set_aside: dict[str, int]
) -> Expansion:
    """Take the weights of a table."""
    known = census.users.map(lambda own: listed.reindex(own.ids).dropna())
    weights, lacking = _found(census, known)
    if lacking > weights.size:
        raise InputError(
            f"{name} has no weight for most users of {census.name}. Check that the ids agree,"
            " with any leading zeros."
        )
    facts = {"expansion": "weights", "weights_set_aside": set_aside}
    return Expansion(known, weights.mean(), facts | {"users_with_mean_weight": lacking}, listed)


def by_population(census: Census, zones: ZoneTable | None) -> Expansion:
    """Share each zone's population among the residents who are seen on an average day.

    A phone that makes no trip at all, such as a meter, is no resident.
    """
    if zones is None or np.isnan(zones.population).all():
        raise InputError("Expanding by population needs zones with a column named population.")
    if not census.has_homes:
        raise InputError(
            f"{census.name} has no homes, as its records came cut into trips. Expand by a factor"
            " or by weights."
        )
    homes, count = census.homes(zones), len(zones.population)

    def seen(homes: tuple[Ints, Ints], share: Floats) -> tuple[Floats, int]:
        person, zone = residents_of(homes)
        return np.bincount(zone, share[person], count).astype(float), int((homes[0] < 0).sum())

    def known_of(homes: tuple[Ints, Ints], users: Users) -> "pd.Series[float]":
        person, zone = residents_of(homes)
        return pd.Series(weight[zone], users.ids[person]).dropna()

    residents, still = homes.total(seen, census.days_seen())
    weight = zones.population / np.where(residents, residents, np.nan)
    weights, lacking = _found(census, known := homes.map(known_of, census.users))
    if not weights.size:
        raise InputError(f"No home in {census.name} lies in a zone with a population.")
    facts = {
        "expansion": "population",
        "population_without_users": round(float(np.nansum(zones.population[residents == 0]))),
        "phones_that_never_move": still,
        "users_with_mean_weight": lacking,
    }
    return Expansion(known, weights.mean(), facts)


def residents_of(homes: tuple[Ints, Ints]) -> tuple[Ints, Ints]:
    """Return the users and the zones of those of `Census.homes` that have both."""
    person, zone = homes
    is_resident = (person >= 0) & (zone != OUTSIDE)
    return person[is_resident], zone[is_resident]


def _found(census: Census, known: "Shares[pd.Series[float]]") -> tuple[Distribution, int]:
    """Return the known weights, and how many users have none."""
    return known.total(
        lambda own, users: (Distribution.of(own.to_numpy()), len(users.ids) - len(own)),
        census.users,
    )


def _homes_of(result: ResultReader) -> pd.DataFrame:
    """Return the longitude and latitude of each home, by user id."""
    stays = result.table("stays", ["user_id", "kind", "geometry"])
    stays = stays.filter(pc.equal(stays["kind"], "home"))
    lonlat = shapely.get_coordinates(shapely.from_wkb(stays["geometry"].to_numpy()))
    return pd.DataFrame(lonlat).groupby(stays["user_id"].to_numpy()).median()
