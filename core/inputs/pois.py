"""A table of POIs, as points or polygons, and a log of map queries or visits to them."""

import unicodedata
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from ..base import limits
from ..base.arrays import Floats
from ..base.errors import InputError
from ..base.options import ReadOptions
from ..base.projection import M_PER_DEGREE
from ..tables.positions import Positions, shapes_in_degrees
from ..tables.roles import Roles, missing
from ..tables.table import Table, check_size, screen_rows
from ..tables.times import Times
from ..tables.values import amount, identifier


class PoiTable(NamedTuple):
    """Usable POIs, in the order of their ids.

    The columns are `poi_id`, `name`, `category`, `lon`, `lat`, `radius_m` and `popularity`.
    """

    name: str
    rows: pd.DataFrame
    activity: Floats  # (POIs, 12), counts by two hours of the day; empty if unknown
    set_aside: dict[str, int]


def read_pois(table: Table, roles: Roles, options: ReadOptions) -> PoiTable:
    """Read POIs. Without a column of ids, they are named by their feature ids or rows."""
    check_size(table, "POIs", limits.POIS)
    positions = Positions.needed(table, roles, "pois", options.crs)
    slots = roles.get("activity", [])
    if len(slots) not in (0, 12, 24):
        raise InputError(f"{table.name}: activity is 12 or 24 columns, from midnight on.")
    has_fid = "fid" in table.database.sql(f"FROM {table.view}").columns
    poi = identifier(table, roles["poi_id"]) if "poi_id" in roles else "fid" if has_fid else "n"
    name, category = (
        table.sql(*roles[role]) if role in roles else "NULL::VARCHAR"
        for role in ("name", "category")
    )
    popularity = "NULL::DOUBLE"
    if "popularity" in roles:
        popularity = amount(table, roles["popularity"][0], is_whole=True)
    counts = "".join(f"{amount(table, c, is_whole=True)} AS slot{n}, " for n, c in enumerate(slots))
    has_areas = _has_areas(table, roles)
    rows = table.arrow(f"""
        SELECT ({poi})::VARCHAR AS poi_id, {name} AS name, {category} AS category, lon, lat,
            0.0::DOUBLE AS radius_m, {popularity} AS popularity, {counts} n
            {", ST_AsWKB(geometry) AS wkb" * has_areas}
        FROM {positions.rows(table.numbered())} ORDER BY n""").to_pandas()  # nosec B608
    if has_areas:
        rows[["lon", "lat", "radius_m"]] = discs(shapes_in_degrees(table, rows, options.crs))
        del rows["wkb"]
    if rows["lon"].isna().mean() > 0.5:
        positions.refuse()
    positions.check_order(rows["lon"].to_numpy(), rows["lat"].to_numpy(), options.timezone)
    if rows["poi_id"].isna().mean() > 0.5:
        table.refuse(f"({poi}) IS NULL", "has no id, like most rows. Choose the poi_id in columns.")
    return poi_table(table.name, rows.drop(columns="n"))


def poi_table(name: str, rows: pd.DataFrame) -> PoiTable:
    """Screen rows that have the table's columns, and any slots."""
    is_copy = rows.duplicated().to_numpy()
    faults = {
        "no id": rows["poi_id"].isna().to_numpy(),
        "no position": rows["lon"].isna().to_numpy(),
        "duplicate": is_copy,
        "id of several POIs": rows["poi_id"].mask(is_copy).duplicated(keep=False).to_numpy(),
    }
    rows, set_aside = screen_rows(rows, faults)
    if set_aside.get("id of several POIs", 0) > len(rows):
        raise InputError(f"Most POIs of {name} share their id. Choose another poi_id in columns.")
    rows = rows.sort_values("poi_id", ignore_index=True)
    rows["category"] = _as_most_spell(rows["category"])
    slots = rows.filter(like="slot")
    counts = (
        slots.to_numpy(float, na_value=0).clip(min=0).reshape(len(rows), 12, slots.shape[1] // 12)
    )
    activity = counts.sum(axis=2) if counts.size else np.zeros((0, 12))
    return PoiTable(name, rows.drop(columns=slots.columns), activity, set_aside)


def _as_most_spell(labels: "pd.Series[str]") -> "pd.Series[str]":
    """Make one label of those that differ only in case, or in how Unicode writes their letters."""
    usual: dict[str, str] = {}
    spellings = {
        label: usual.setdefault(unicodedata.normalize("NFKC", label).casefold(), label)
        for label in labels.value_counts().index
    }
    return labels.replace({own: most for own, most in spellings.items() if own != most})


def discs(shapes: NDArray[np.object_]) -> Floats:
    """Return a point within each shape in degrees, and the radius of a disc of its area: (n, 3)."""
    lon, lat = shapely.bounds(shapely.point_on_surface(shapes)).T[:2]
    area_m2 = shapely.area(shapes) * M_PER_DEGREE**2 * np.cos(np.radians(lat))
    return np.column_stack([lon, lat, np.sqrt(area_m2 / np.pi)])


def _has_areas(table: Table, roles: Roles) -> bool:
    if not table.has_geometry or "lon" in roles:
        return False
    return bool(
        table.query(
            f"SELECT 1 FROM {table.rows} WHERE ST_AsText(geometry) NOT LIKE 'POINT%' LIMIT 1"  # nosec B608
        )
    )


def read_visit_log(table: Table, roles: Roles, options: ReadOptions, timezone: str) -> pd.DataFrame:
    """Return `poi_id` and `time_s`, either of which may be missing in a row."""
    check_size(table, "visits", limits.VISITS)
    if "poi_id" not in roles:
        raise missing(table, "visits", "the POI", "poi_id")
    poi = identifier(table, roles["poi_id"])
    rows: pd.DataFrame = table.arrow(
        f"SELECT {poi} AS poi_id FROM {table.numbered()} ORDER BY n"  # nosec B608
    ).to_pandas()
    has_time = "time" in roles
    return rows.assign(
        time_s=Times(table, roles["time"], options).seconds(timezone) if has_time else np.nan
    )
