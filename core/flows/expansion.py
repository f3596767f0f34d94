"""From the sample to the population: how many people each user stands for."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import shapely

from ..arrays import Floats, Ints
from ..errors import InputError
from ..results.stored import Stored
from ..settings import Settings
from ..tables.sources import read_as
from ..tables.weights import read_weights
from ..tables.zones import ZoneTable
from .zones import OUTSIDE, locate


class Expansion(NamedTuple):
    """The weights of some users. Any other gets `usual`."""

    known: "pd.Series[float]"  # by user id
    usual: float
    facts: dict[str, Any]  # for the summary

    def of(self, person: Ints, users: "pd.Index[str]") -> Floats:
        """Return the weights of persons, who are numbered from 1 among the users, if any."""
        if self.known.empty:
            return np.full(len(person), self.usual)
        return np.array(self.known.reindex(users).fillna(self.usual), float)[person - 1]


def expansion_of(
    settings: Settings, result: Stored, users: "pd.Index[str]", zones: ZoneTable | None
) -> Expansion:
    """Read or work out the weights, in whichever one way the settings name."""
    if (settings.factor != 1) + (settings.weights is not None) + settings.by_population > 1:
        raise InputError("Expand in one way: by a factor, by weights or by population.")
    if settings.weights is None and not settings.by_population:
        by = "none" if settings.factor == 1 else "factor"
        return Expansion(pd.Series(dtype=float), settings.factor, {"expansion": by})
    if users.empty:
        raise InputError(f"{result.name} names no users to give weights. Expand by a factor.")
    if settings.by_population:
        known, facts = _by_population(result, zones)
    else:
        name, known, set_aside = read_as(read_weights, settings.weights, "weights", settings)
        facts = {"expansion": "weights", "weights_set_aside": set_aside}
        if users.isin(known.index).mean() < 0.5:
            raise InputError(
                f"{name} has no weight for most users of {result.name}. Check that the ids agree,"
                " with any leading zeros."
            )
    found = known.reindex(users)
    facts["users_with_mean_weight"] = int(found.isna().sum())
    return Expansion(known, float(found.mean() if found.count() else known.mean()), facts)


def _by_population(
    result: Stored, zones: ZoneTable | None
) -> tuple["pd.Series[float]", dict[str, Any]]:
    """Share each zone's population among all users who live there, also those who never travel."""
    if zones is None or np.isnan(zones.population).all():
        raise InputError("Expanding by population needs zones with a column named population.")
    if "stays" not in result.layers:
        raise InputError(
            f"{result.name} has no homes, as its records came cut into trips. Expand by a factor"
            " or by weights."
        )
    stays = result.table("stays", ["user_id", "kind", "geometry"])
    stays = stays.filter(pc.equal(stays["kind"], "home"))
    lonlat = shapely.get_coordinates(shapely.from_wkb(stays["geometry"].to_numpy()))
    homes = pd.DataFrame(lonlat).groupby(stays["user_id"].to_numpy()).median()
    zone = locate(zones.shape, homes.to_numpy())
    residents = np.bincount(zone[zone != OUTSIDE], minlength=len(zones.population))
    weight = np.r_[zones.population / np.maximum(residents, 1), np.nan][zone]
    if np.isnan(weight).all():
        raise InputError(f"No home in {result.name} lies in a zone with a population.")
    unseen = round(float(np.nansum(zones.population[residents == 0])))
    facts = {"expansion": "population", "population_without_users": unseen}
    return pd.Series(weight, homes.index).dropna(), facts
