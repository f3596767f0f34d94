"""The tower table: each cell's position, azimuth, range and dates of service."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pyarrow as pa

from ..base import limits
from ..base.arrays import Bools, Floats
from ..base.errors import InputError
from ..base.options import ReadOptions
from ..tables.database import Database
from ..tables.names import find, plain
from ..tables.positions import Positions
from ..tables.roles import Roles, missing
from ..tables.table import Table, check_size
from ..tables.values import identifier, number
from .cell_keys import LONG, Key, marked_unknown, own_key

_SAME_PLACE_DEG = 1e-4  # about 10 m: one mast, rounded in two ways
_SAME_CELL_DEG = 0.05  # about 5 km: two estimates of one cell's position
_LEAST_RANGE_M = 50  # of a table's largest cell: if none reaches this far, the unit is not metres
MARKED_UNKNOWN = "code for an unknown cell"

# Where rows overlap, the one that began last holds, or else the one that ends first.
_PERIODS = """
    CREATE TABLE periods AS SELECT changes.id, at_s AS from_s,
        arg_max(cells.cell, (held.from_s, -held.to_s)) AS cell
    FROM (SELECT DISTINCT id, unnest([from_s, to_s]) AS at_s FROM tower_ids) AS changes
    LEFT JOIN tower_ids AS held ON held.id = changes.id AND held.from_s <= at_s AND at_s < to_s
    LEFT JOIN cells ON cells.id = held.id AND cells.lon = held.lon AND cells.lat = held.lat
        AND cells.azimuth IS NOT DISTINCT FROM held.azimuth
    GROUP BY changes.id, at_s"""

_DAY_S = 86_400
_CLEAR = ["%Y%m%d", "%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y"]
_ORDERS = {
    "day-first": ["%d/%m/%y", "%d/%m/%Y"],
    "month-first": ["%m/%d/%y", "%m/%d/%Y"],
}


@dataclass(frozen=True)
class Cells:
    """The places that records name, in an order that does not depend on that of the rows."""

    id: pa.Array | None  # text; None where the cells are the records' distinct positions
    lon: Floats  # NaN for a cell that the tower table lacks
    lat: Floats
    azimuth_deg: Floats  # NaN if unknown
    range_m: Floats  # NaN if unknown

    @property
    def has_position(self) -> Bools:
        """Which cells have a tower."""
        return np.isfinite(self.lon)

    def with_unlisted(self, ids: pa.Array) -> "Cells":
        """Return these cells, and after them some that have only an id."""
        columns = self.lon, self.lat, self.azimuth_deg, self.range_m
        unknown = np.full(len(ids), np.nan)
        return Cells(pa.concat_arrays([self.id, ids]), *(np.r_[c, unknown] for c in columns))


def _fetch_cells(database: Database) -> Cells:
    """Return the database's table `cells`."""
    numbers = ", ".join(f"coalesce({c}, 'NaN')" for c in ("lon", "lat", "azimuth", "range"))
    data = database.sql(f"SELECT id, {numbers} FROM cells ORDER BY cell").to_arrow_table()  # nosec B608
    ids, *columns = (column.combine_chunks() for column in data.columns)
    return Cells(ids, *(c.to_numpy(False, writable=True) for c in columns))


class Towers:
    """A tower table, loaded into the database.

    `cells` has id, cell, lon, lat, azimuth and range. `conflicts` has the ids that are left out
    of it because they have more than one position at once. If the table `is_dated`, an id may have
    several cells, and `periods` says which of them, if any, it names from each `from_s` on.
    """

    def __init__(
        self, table: Table, roles: Roles, options: ReadOptions, key: Key | None = None
    ) -> None:
        if "cell_id" not in roles:
            raise missing(table, "towers", "the cell's id", "cell_id")
        check_size(table, "towers", limits.TOWERS)
        key = key or own_key(table, roles["cell_id"])
        self.table, self._id = table, key.towers
        self.is_dated = bool(roles.keys() & {"valid_from", "valid_to"})
        self._positions = Positions.needed(table, roles, "towers", options.crs)
        azimuth = number(table.sql(*roles["azimuth"])) if "azimuth" in roles else "NULL::DOUBLE"
        range_m = _range_m(table, *roles["range"]) if "range" in roles else "NULL::DOUBLE"
        from_s, to_s = service_s(table, roles, options.date_order)
        samples = find(table.columns, "samples")
        table.query(f"""
            CREATE TABLE tower_rows AS SELECT {self._id} AS id, lon, lat,
                {azimuth} AS azimuth, {range_m} AS range, {from_s} AS from_s, {to_s} AS to_s,
                {marked_unknown("id", key)} AS is_code, {_network(key)} AS network,
                {key.tower_parts.get("radio", "NULL::VARCHAR")} AS radio,
                try_cast({table.sql(samples) if samples else 0} AS DOUBLE) AS samples
            FROM {self._positions.rows(table.rows)};

            CREATE TABLE tower_ids AS SELECT id, from_s, to_s, count(*) AS copies,
                greatest(max(lon) - min(lon), max(lat) - min(lat)) AS spread,
                -- One cell that is listed in two areas lies where it was measured most.
                spread > {_SAME_PLACE_DEG} AND count(network) = count(*)
                    AND min(network) = max(network)
                    AND (spread < {_SAME_CELL_DEG} OR max(samples) > min(samples)) AS is_relisted,
                spread > {_SAME_PLACE_DEG} AND NOT coalesce(is_relisted, false) AS conflict,
                if(is_relisted, arg_max(lon, (samples, lon, lat)), min(lon)) AS lon,
                if(is_relisted, arg_max(lat, (samples, lon, lat)), min(lat)) AS lat,
                max(range) FILTER (range > 0) AS range,
                if(min(radio) = max(radio), min(radio), NULL) AS radio,
                -- Tables mark an antenna that has no direction with -1, 999 and the like.
                CASE WHEN min(azimuth) = max(azimuth) AND min(azimuth) BETWEEN -180 AND 360
                    AND min(azimuth) != -1 THEN (min(azimuth) + 360) % 360 END AS azimuth
            FROM tower_rows WHERE NOT is_code AND lon IS NOT NULL GROUP BY id, from_s, to_s;

            CREATE VIEW conflicts AS SELECT DISTINCT id FROM tower_ids WHERE conflict;
            CREATE TABLE cells AS SELECT id, lon, lat, azimuth, max(range) AS range,
                (row_number() OVER (ORDER BY length(id), id, lon, lat, azimuth) - 1)::INTEGER
                AS cell
            FROM tower_ids WHERE NOT conflict GROUP BY id, lon, lat, azimuth;
            {_PERIODS * self.is_dated}""")  # nosec B608
        [(rows, no_id, codes, no_position, conflicts, duplicates)] = table.query("""
            FROM (SELECT count(*), count(*) - count(id), count(*) FILTER (is_code),
                count(*) FILTER (NOT is_code AND lon IS NULL) FROM tower_rows),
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
            MARKED_UNKNOWN: codes,
            "no position": no_position,
            "cell with several positions": conflicts,
            "duplicate": duplicates,
        }
        self.set_aside: dict[str, int] = {reason: n for reason, n in counts.items() if n}
        self.cells = _fetch_cells(table.database)
        self._positions.check_order(self.cells.lon, self.cells.lat, options.timezone)

    def refuse_conflict(self, ids: str, cure: str) -> NoReturn:
        """Raise InputError for the first of the conflicting ids that the SQL query gives."""
        table = self.table
        [(cell, first, second)] = table.query(f"""
            SELECT {self._id} AS id, arg_min(n, (lon, lat, n)), arg_max(n, (lon, lat, -n))
            FROM {self._positions.rows(table.numbered())}
            WHERE lon IS NOT NULL AND id IN ({ids}) GROUP BY id ORDER BY min(n) LIMIT 1""")  # nosec B608
        places = " and ".join(map(table.place, sorted([first, second])))
        raise InputError(f"{table.name}, {places}, give cell {cell!r} two positions. {cure}")


def _network(key: Key) -> str:
    """Return SQL for the radio and network of a cell whose id needs no area, or else NULL."""
    parts = key.tower_parts
    if "lac" in key.parts or "lac" not in parts:
        return "NULL::VARCHAR"
    radio = parts.get("radio", "NULL")
    is_unique = f"""try_cast({parts["cell_id"]} AS BIGINT) >= {LONG}
        OR {"mnc" in key.parts} AND {radio} IN ('LTE', 'NR')"""
    network = ", ".join(parts.get(part, "''") for part in ("radio", "mcc", "mnc"))
    return f"if({is_unique}, concat_ws('-', {network}), NULL)"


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


def service_s(table: Table, roles: Roles, date_order: str | None) -> tuple[str, str]:
    """Return SQL for when each row begins and ceases to hold, in seconds since 1970."""
    texts = [identifier(table, roles.get(role)) for role in ("valid_from", "valid_to")]
    order = date_order or "day-first"
    if roles.keys() & {"valid_from", "valid_to"}:
        order = _checked_order(table, texts, date_order)
    first, last = (_seconds(text, order) if text != "NULL::VARCHAR" else "NULL" for text in texts)
    whole_day = f"{last} + if({last} % {_DAY_S} = 0, {_DAY_S}, 0)"
    return f"coalesce({first}, '-inf'::DOUBLE)", f"coalesce({whole_day}, 'inf'::DOUBLE)"


def _seconds(text: str, order: str) -> str:
    day = rf"regexp_replace({text}, ' \d\d?:\d\d.*', '')"
    slashed = f"translate({day}, '.-', '//')"
    return rf"""CASE WHEN regexp_full_match({text}, '\d{{9,10}}') THEN {text}::DOUBLE
        WHEN regexp_matches({text}, '^\d{{4}}[-/]') THEN epoch(try_cast({text} AS TIMESTAMP))
        ELSE epoch(coalesce(try_strptime({day}, {_CLEAR}),
            try_strptime({slashed}, {_ORDERS[order]}))) END"""


def _checked_order(table: Table, texts: list[str], given: str | None) -> str:
    """Return the order of day and month in which all dates can be read, unless that is open."""
    unread = {
        order: " OR ".join(f"({t} IS NOT NULL AND {_seconds(t, order)} IS NULL)" for t in texts)
        for order in _ORDERS
    }
    differs = " OR ".join(" != ".join(_seconds(t, order) for order in _ORDERS) for t in texts)
    tests = ", ".join(f"count(*) FILTER ({test})" for test in (*unread.values(), differs))
    [(*faults, open_to_both)] = table.query(f"SELECT {tests} FROM {table.rows}")  # nosec B608
    counts = dict(zip(_ORDERS, faults, strict=True))
    order = min(counts, key=lambda order: (counts[order], order != given))
    if counts[order]:
        table.refuse(
            unread[order],
            "has a date of service that cannot be read. Write it as 2024-03-05, or give"
            " towers.valid_from= towers.valid_to= in columns to do without these dates.",
        )
    if open_to_both and not given and not any(faults):
        table.refuse(
            differs,
            "has a date of service in which the day or the month may come first."
            " Set date_order to day-first or month-first.",
        )
    return order
