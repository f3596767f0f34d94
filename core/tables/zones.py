"""A layer of zones."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import shapely

from .. import limits
from ..arrays import Floats, Shapes
from ..errors import InputError
from ..settings import Settings
from .ids import identifier
from .numbers import amount
from .positions import shapes_in_degrees
from .roles import Roles
from .screening import check_size, screened
from .table import Table

OUTSIDE_ID = "outside"  # of all that lies in no zone
_POLYGONS = (shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON)


class ZoneTable(NamedTuple):
    """Polygons in longitude and latitude."""

    name: str  # for messages
    zone_id: pa.Array
    shape: Shapes
    population: Floats  # NaN if unknown
    set_aside: dict[str, int]


def read_zones(table: Table, roles: Roles, settings: Settings) -> ZoneTable:
    """Read polygons. Without a column of ids, they are named by their feature ids or rows."""
    check_size(table, "zones", limits.ZONES)
    no_polygons = InputError(f"{table.name} has no polygons. Choose a layer of zones.")
    if not table.has_geometry:
        raise no_polygons
    zone = identifier(table, roles["zone_id"]) if "zone_id" in roles else "coalesce(fid, n::TEXT)"
    population = "NULL::DOUBLE"
    if "population" in roles:
        population = amount(table, roles["population"][0], is_whole=True)
    rows = table.arrow(f"""
        SELECT n, {zone} AS zone_id, {population} AS population, ST_AsWKB(geometry) AS wkb
        FROM {table.numbered()} ORDER BY n""").to_pandas()  # nosec B608
    shapes = shapes_in_degrees(table, rows, settings.crs)
    faults = {
        "no polygon": ~np.isin(shapely.get_type_id(shapes), _POLYGONS) | shapely.is_empty(shapes),
        "no id": rows["zone_id"].isna().to_numpy(),
        "duplicate": rows.duplicated(["zone_id", "population", "wkb"]).to_numpy(),
    }
    rows, set_aside = screened(rows.assign(shape=shapes), faults)
    if rows.empty:
        raise no_polygons
    for row in rows["n"][rows["zone_id"].duplicated() | (rows["zone_id"] == OUTSIDE_ID)][:1]:
        problem = "has the id {}, which is taken. Merge a zone's parts, or choose another zone_id."
        table.refuse(f"n = {row}", problem, zone)
    return ZoneTable(
        table.name,
        pa.array(rows["zone_id"].tolist(), pa.string()),
        shapely.make_valid(rows["shape"].to_numpy(), method="structure", keep_collapsed=False),
        rows["population"].where(rows["population"] >= 0).to_numpy(float),
        set_aside,
    )
