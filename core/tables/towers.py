"""The tower table: each cell's position, azimuth and range."""

from dataclasses import dataclass
from typing import NoReturn

import pyarrow as pa

from .. import limits
from ..arrays import Floats
from ..errors import InputError
from ..settings import Settings
from .database import Database
from .ids import identifier
from .numbers import number
from .positions import Positions
from .roles import Roles, missing, plain
from .screening import check_size
from .table import Table

_SAME_PLACE_DEG = 1e-4  # about 10 m: one mast, rounded in two ways
_LEAST_RANGE_M = 50  # of a table's largest cell: if none reaches this far, the unit is not metres


@dataclass(frozen=True)
class Cells:
    """The places that records name, in an order that does not depend on that of the rows."""

    id: pa.Array | None  # text; None where the cells are the records' distinct positions
    lon: Floats
    lat: Floats
    azimuth_deg: Floats  # NaN if unknown
    range_m: Floats  # NaN if unknown


def _fetch_cells(database: Database) -> Cells:
    """Return the database's table `cells`."""
    numbers = ", ".join(f"coalesce({c}, 'NaN')" for c in ("lon", "lat", "azimuth", "range"))
    data = database.sql(f"SELECT id, {numbers} FROM cells ORDER BY cell").to_arrow_table()  # nosec B608
    ids, *columns = (column.combine_chunks() for column in data.columns)
    return Cells(ids, *(c.to_numpy(False, writable=True) for c in columns))


class Towers:
    """A tower table, loaded into the database.

    `cells` has id, cell, lon, lat, azimuth and range. `conflicts` has the ids that are left out
    of it because they have more than one position.
    """

    def __init__(self, table: Table, roles: Roles, settings: Settings) -> None:
        if "cell_id" not in roles:
            raise missing(table, "towers", "the cell's id", "cell_id")
        check_size(table, "towers", limits.TOWERS)
        self.table = table
        self._id = identifier(table, roles["cell_id"])
        self._positions = Positions.needed(table, roles, "towers", settings.crs)
        azimuth = number(table.sql(*roles["azimuth"])) if "azimuth" in roles else "NULL::DOUBLE"
        range_m = _range_m(table, *roles["range"]) if "range" in roles else "NULL::DOUBLE"
        table.query(f"""
            CREATE TABLE tower_rows AS SELECT {self._id} AS id, lon, lat,
                {azimuth} AS azimuth, {range_m} AS range
            FROM {self._positions.rows(table.rows)};

            CREATE TABLE tower_ids AS SELECT id, count(*) AS copies, min(lon) AS lon,
                min(lat) AS lat, max(range) FILTER (range > 0) AS range,
                -- Tables mark an antenna that has no direction with -1, 999 and the like.
                CASE WHEN min(azimuth) = max(azimuth) AND min(azimuth) BETWEEN -180 AND 360
                    AND min(azimuth) != -1 THEN (min(azimuth) + 360) % 360 END AS azimuth,
                greatest(max(lon) - min(lon), max(lat) - min(lat)) > {_SAME_PLACE_DEG} AS conflict
            FROM tower_rows WHERE id IS NOT NULL AND lon IS NOT NULL GROUP BY id;

            CREATE VIEW conflicts AS SELECT id FROM tower_ids WHERE conflict;
            CREATE TABLE cells AS SELECT id, lon, lat, azimuth, range,
                (row_number() OVER (ORDER BY length(id), id) - 1)::INTEGER AS cell
            FROM tower_ids WHERE NOT conflict""")  # nosec B608
        [(rows, no_id, no_position, conflicts, duplicates)] = table.query("""
            FROM (SELECT count(*), count(*) - count(id), count(id) FILTER (lon IS NULL)
                FROM tower_rows),
            (SELECT sum(copies) FILTER (conflict), sum(copies - 1) FILTER (NOT conflict)
                FROM tower_ids)""")
        if no_id > rows / 2:
            table.refuse(
                f"({self._id}) IS NULL",
                "has no cell id, like most rows. Choose the cell_id in columns.",
            )
        if no_position > rows / 2:
            self._positions.refuse()
        counts = {
            "no id": no_id,
            "no position": no_position,
            "cell with several positions": conflicts,
            "duplicate": duplicates,
        }
        self.set_aside: dict[str, int] = {reason: n for reason, n in counts.items() if n}
        self.cells = _fetch_cells(table.database)

    def refuse_conflict(self, ids: str, cure: str) -> NoReturn:
        """Raise InputError for the first of the conflicting ids that the SQL query gives."""
        table = self.table
        [(cell, first, second)] = table.query(f"""
            SELECT {self._id} AS id, arg_min(n, (lon, lat, n)), arg_max(n, (lon, lat, -n))
            FROM {self._positions.rows(table.numbered())}
            WHERE lon IS NOT NULL AND id IN ({ids}) GROUP BY id ORDER BY min(n) LIMIT 1""")  # nosec B608
        places = " and ".join(map(table.place, sorted([first, second])))
        raise InputError(f"{table.name}, {places}, give cell {cell!r} two positions. {cure}")


def _range_m(table: Table, column: str) -> str:
    """Return SQL for the range: metres, unless the value or the column's name says km."""
    text, named_km = table.sql(column), plain(column).endswith("km")
    bare = f"regexp_replace({text}, '(?i) ?k?m$', '')"
    # No cell reaches only a metre or so: 1,500 and 1.500 are both 1500.
    whole = rf"regexp_replace({bare}, '^([1-9]\d?)[.,](\d{{3}})\b', '\1\2')"
    range_m = f"if({named_km} OR {text} ILIKE '%km', 1000 * {number(bare)}, {number(whole)})"
    [(longest_m,)] = table.query(f"SELECT max({range_m}) FROM {table.rows}")  # nosec B608
    if 0 < (longest_m or 0) < _LEAST_RANGE_M:
        table.refuse(
            f"{range_m} > 0",
            f"has the range {{}}, and no cell reaches {_LEAST_RANGE_M} m. If these are kilometres,"
            " name the column range_km. To do without it, give towers.range= in columns.",
            text,
        )
    return range_m
