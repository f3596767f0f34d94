"""Reading all that the two POI jobs are given."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..errors import InputError
from ..progress import Progress
from ..roads.osm import is_osm
from ..roads.sources import load_network
from ..settings import Settings
from ..tables.database import open_database
from ..tables.pois import PoiTable, read_pois
from ..tables.roles import assign
from ..tables.sources import open_table
from ..tables.stays import StayTable, read_stays
from ..tables.visit_log import read_visit_log
from .osm import KEYS, read_osm_pois
from .regions import Regions, find_regions
from .visits import UNKNOWN, slot_counts


class Inputs(NamedTuple):
    """The tables, with corrections and any log worked in."""

    stays: StayTable
    pois: PoiTable
    label: Ints  # for each stay, its POI's row
    regions: Regions
    counts: dict[str, Any]  # for the summary


def read_inputs(settings: Settings, progress: Progress) -> Inputs:
    """Read and join the inputs."""
    progress.report(0, "Reading the stays and POIs")
    with progress.phase("read"):
        stays, pois = _stays(settings.stays, "stays", settings), _pois(settings)
        counts: dict[str, Any] = {
            "stays": len(stays.rows),
            "set_aside": stays.set_aside,
            "pois": len(pois.rows),
            "pois_set_aside": pois.set_aside,
            "timezone": stays.timezone,
            "popularity_from": "columns" if pois.rows["popularity"].notna().any() else "labels",
            "activity_from": "columns" if len(pois.activity) else "labels",
        }
        if settings.corrections is not None:
            plain = Settings(**vars(settings) | {"columns": None, "timezone": stays.timezone})
            fixes = _stays(settings.corrections, "corrections", plain)
            counts["corrections_without_stay"] = _correct(stays.rows, fixes.rows)
        if settings.visits is not None:
            pois = _with_log(pois, settings, stays.timezone, counts)
        label = rows_of(pois, stays.rows["poi_id"])
        counts["labels_of_unknown_pois"] = int((stays.rows["poi_id"].notna() & (label < 0)).sum())
    progress.report(0.05, "Cutting the regions")
    with progress.phase("regions"):
        has_roads = any(s is not None for s in (settings.roads, settings.place, settings.extent))
        links = load_network(settings)[0].links if has_roads else None
        regions = find_regions(stays.rows["lon"].to_numpy(), stays.rows["lat"].to_numpy(), links)
    return Inputs(stays, pois, label, regions, counts)


def rows_of(pois: PoiTable, ids: "pd.Series[str]") -> Ints:
    """Find POIs by id. A column of numbers with gaps is often saved as 17.0 for 17."""
    known = pd.Index(pois.rows["poi_id"])
    row: Ints = known.get_indexer(pd.Index(ids))
    again = (row == UNKNOWN) & ids.notna().to_numpy()
    row[again] = known.get_indexer(pd.Index(ids[again].str.replace(r"\.0+$", "", regex=True)))
    return row


def local_hours(time_s: Floats, timezone: str) -> Floats:
    """Return the hour of the local day, with its fraction."""
    clock = pd.to_datetime(time_s, unit="s", utc=True).tz_convert(timezone)
    return np.array(clock.hour + clock.minute / 60, float)


def _stays(source: object, what: str, settings: Settings) -> StayTable:
    with open_database() as database:
        table = open_table(database, source, what)
        return read_stays(table, assign(table, "stays", settings.columns), settings)


def _pois(settings: Settings) -> PoiTable:
    if sum(s is not None for s in (settings.pois, settings.poi_place, settings.poi_extent)) != 1:
        raise InputError("Give the POIs in one way: as a file or layer, a place or an extent.")
    if settings.pois is None:
        from ..roads.download import download_pois

        return read_osm_pois(download_pois(settings.poi_place, settings.poi_extent, KEYS))
    if is_osm(settings.pois):
        return read_osm_pois(Path(settings.pois))
    with open_database() as database:
        table = open_table(database, settings.pois, "pois")
        return read_pois(table, assign(table, "pois", settings.columns), settings)


def _correct(stays: pd.DataFrame, fixes: pd.DataFrame) -> int:
    """Label the stays in which the corrections' middles lie, and count those that lie in none.

    A correction goes by user and time, because another Match may number the stays differently.
    """
    middles = fixes[["user_id", "poi_id", "time_s"]]
    spans = stays[["user_id", "end_s"]].assign(time_s=stays["start_s"] - 0.001).reset_index()
    pairs = pd.merge_asof(
        middles.sort_values("time_s"), spans.sort_values("time_s"), on="time_s", by="user_id"
    )
    pairs = pairs[pairs["time_s"] <= pairs["end_s"] + 0.001]
    stay = pairs["index"].to_numpy(int)
    stays.loc[stay, "poi_id"], stays.loc[stay, "poi_source"] = (
        pairs["poi_id"].to_numpy(),
        "corrected",
    )
    return len(fixes) - len(pairs)


def _with_log(
    pois: PoiTable, settings: Settings, timezone: str, counts: dict[str, Any]
) -> PoiTable:
    with open_database() as database:
        table = open_table(database, settings.visits, "visits")
        log = read_visit_log(table, assign(table, "visits", settings.columns), settings, timezone)
    poi, time_s = rows_of(pois, log["poi_id"]), log["time_s"].to_numpy()
    if not (is_known := poi != UNKNOWN).any():
        raise InputError(f"{table.name} names no POI of {pois.name}. Check that the ids agree.")
    counts |= {"popularity_from": "visits", "visits_of_unknown_pois": int((~is_known).sum())}
    pois.rows["popularity"] = np.bincount(poi[is_known], minlength=len(pois.rows))
    if not (timed := is_known & ~np.isnan(time_s)).any():
        return pois
    counts["activity_from"] = "visits"
    by_slot = slot_counts(poi[timed], local_hours(time_s[timed], timezone), len(pois.rows))
    return pois._replace(activity=by_slot)
