"""Where records are: at the cell that they name, or at the position that they carry.

Each kind first says what to keep of a row (`rows`, `fields`), and then, once those are in the
table `given`, ties them to the table `cells` (`locate`).
"""

from collections.abc import Mapping
from typing import NoReturn

import numpy as np
import pyarrow as pa

from ..base.arrays import Bools
from ..base.options import ReadOptions, RecordSource
from ..tables.database import extend
from ..tables.names import find, plain, words
from ..tables.positions import Positions
from ..tables.roles import Roles, assign, choose, missing, no_such_column
from ..tables.sources import open_table
from ..tables.table import Table
from ..tables.values import identifier, loose_key
from .cell_keys import Key, cell_or_site, marked_unknown, near_matches, shared_key
from .towers import MARKED_UNKNOWN, Cells, Towers

UNKNOWN_CELL = "unknown cell"
OUT_OF_SERVICE = "cell not in service then"

_SQUARE_DEG = 0.001  # about 100 m: few hold more than one mast
_SPOT_DEG = 0.0002  # about 20 m: the antennas of a mast
_MOST_SPOTS = 3.0  # in the mean square: a track that crosses one fills five or more
_MOST_ANTENNAS = 30  # in the square of the mean record: a phone at rest gives far more fixes
_MOST_UNREPEATED = 9  # antennas in a square that are seen only once: more are a phone at rest
_MANY_POSITIONS = 50  # of so many towers, some are seen twice
_GPS_WORDS = {"gps", "gnss"}
_TOWER_WORDS = {"cell", "tower", "site", "antenna", "bts", "mast"}


class NamedCells:
    """Cell ids with no tower table yet. It is enough to check the records."""

    fields = "cell_key"
    lack = "no cell"
    cells: Cells | None = None
    positions: str | None = None
    key: Key | None = None

    def __init__(self, table: Table, key: str) -> None:
        self._table, self._key = table, key
        self.set_aside: dict[str, int] = {}

    def rows(self, rows: str) -> str:
        """Return SQL that adds `fields` to the rows."""
        return extend(rows, f"{self._key} AS cell_key")

    def locate(self, clock_s: str) -> str:
        """Return SQL for `given` with `cell`, `lon`, `lat` and `unplaced`, a reason or NULL.

        `clock_s` is SQL for each row's time as it is written.
        """
        return extend(
            "given",
            "dense_rank() OVER (ORDER BY cell_key) AS cell",
            "NULL::DOUBLE AS lon, NULL::DOUBLE AS lat",
            f"if(cell_key IS NULL, '{self.lack}', NULL) AS unplaced",
        )

    def used(self) -> Bools:
        """Say which cells any row names, once they are located."""
        return np.zeros(0, bool)

    def refuse(self) -> NoReturn:
        """Explain why most rows have no place."""
        self._table.refuse(
            f"({self._key}) IS NULL",
            "names no cell, like most rows. Choose the cell_id in columns.",
        )


class TowerCells(NamedCells):
    """Cell ids that a tower table explains."""

    key: Key
    cells: Cells

    def __init__(
        self, table: Table, roles: Roles, towers: Table, options: ReadOptions, key: Key | None
    ) -> None:
        own = assign(towers, "towers", options.columns)
        if key is None:
            ours, theirs = _key_columns(table, roles, towers, own, options.columns)
            key = shared_key(table, ours, towers, theirs)
        roles["cell_id"], own["cell_id"] = key.record_columns, key.tower_columns
        super().__init__(table, key.records)
        self.key, self.unlisted_rows = key, 0
        self._towers = Towers(towers, own, options, key)
        self.cells, self.set_aside = self._towers.cells, self._towers.set_aside

    def locate(self, clock_s: str) -> str:
        """Match each id as it is written or, failing that, in another form to a single cell."""
        ids = "(SELECT DISTINCT id FROM tower_ids)"
        [(unmatched,)] = self._table.query(f"""
            CREATE TABLE keys AS SELECT cell_key, coalesce(exact.id, near.id) AS id,
                {marked_unknown("cell_key", self.key)} AS is_code
            FROM (SELECT DISTINCT cell_key FROM given)
            LEFT JOIN {ids} AS exact ON exact.id = cell_key
            LEFT JOIN (SELECT {loose_key("id")} AS form, min(id) AS id FROM {ids}
                GROUP BY form HAVING count(*) = 1) AS near ON form = {loose_key("cell_key")};
            SELECT count(cell_key) FROM keys WHERE id IS NULL""")  # nosec B608
        rest = "(SELECT cell_key FROM keys WHERE id IS NULL AND NOT is_code)"
        if unmatched and (
            found := near_matches(self.key, rest, "(SELECT id, radio FROM tower_ids)")
        ):
            self._table.query(
                f"""UPDATE keys SET id = found.id FROM ({found}) AS found
                WHERE keys.cell_key = found.cell_key"""  # nosec B608
            )
        [(conflict,)] = self._table.query("SELECT count(*) FROM keys JOIN conflicts USING (id)")
        lacking = [p for p in self.key.tower_parts if p not in self.key.parts]
        unused = [column for part in lacking if (column := find(self.key.tower_columns, part))]
        if conflict:
            self._towers.refuse_conflict(
                "SELECT id FROM keys JOIN conflicts USING (id)",
                f"The records lack {' + '.join(unused)} to tell them apart: add that to the"
                " records, or keep only your network's and area's towers."
                if unused
                else "Remove the wrong row, or add what tells them apart, such as the LAC, to the"
                " cell_id in columns.",
            )
        cells = "LEFT JOIN (FROM keys LEFT JOIN cells USING (id)) USING (cell_key)"
        if self._towers.is_dated:
            cells = f"""LEFT JOIN keys USING (cell_key) ASOF LEFT JOIN periods
                ON periods.id = keys.id AND {clock_s} >= from_s
                LEFT JOIN (SELECT cell, lon, lat FROM cells) USING (cell)"""  # nosec B608
        is_listed = "keys.id IS NOT NULL" if self._towers.is_dated else "false"
        return f"""(SELECT given.*, cell, lon, lat, CASE WHEN cell_key IS NULL THEN '{self.lack}'
                WHEN is_code THEN '{MARKED_UNKNOWN}'
                WHEN cell IS NULL THEN if({is_listed}, '{OUT_OF_SERVICE}', '{UNKNOWN_CELL}')
                END AS unplaced
            FROM given {cells})"""  # nosec B608

    def with_unlisted(self, located: str, whole: Cells | None = None) -> str:
        """Return the located rows, with a cell of no position for each id that the towers lack.

        A share of an input numbers those as the `whole` does.
        """
        if whole and whole.id:
            ids = whole.id.filter(pa.array(~whole.has_position))
        else:
            ids = self._table.arrow("""SELECT cell_key FROM keys
                WHERE id IS NULL AND NOT is_code ORDER BY length(cell_key), cell_key""")[0]
            ids = ids.combine_chunks()
        if not len(ids):
            return located
        spare = np.arange(len(ids), dtype=np.int32) + len(self.cells.lon)
        self.cells = self.cells.with_unlisted(ids)
        self._table.database.register("spares", pa.table({"cell_key": ids, "spare": spare}))
        [(self.unlisted_rows,)] = self._table.query("""CREATE TABLE unlisted AS FROM spares;
            SELECT count(*) FROM given SEMI JOIN unlisted USING (cell_key)""")
        return f"""(SELECT * REPLACE (coalesce(cell, spare) AS cell,
                if(spare IS NULL, unplaced, NULL) AS unplaced)
            FROM {located} LEFT JOIN unlisted USING (cell_key))"""  # nosec B608

    def used(self) -> Bools:
        """Say which cells any row names, once they are located."""
        query = "SELECT id IN (SELECT id FROM keys WHERE id IS NOT NULL) FROM cells ORDER BY cell"
        used = ~self.cells.has_position
        used[~used] = np.array(self._table.arrow(query)[0], bool)
        return used

    def refuse_unknown(self) -> NoReturn:
        """Explain why most rows name unknown cells."""
        [(example,)] = self._table.query("SELECT min(id) FROM tower_ids")
        self._table.refuse(
            f"({self._key}) IN (SELECT cell_key FROM keys WHERE id IS NULL)",  # nosec B608
            f"names the cell {{}}, and most rows name cells that are not in"
            f" {self._towers.table.name}, whose ids look like {example!r}. Check that the towers"
            " are this network's, and the cell_id of both in columns.",
            self._key,
        )


def _key_columns(
    records: Table, roles: Roles, towers: Table, own: Roles, choices: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    """Return the columns of each table that name the same thing, be that a cell or its site."""
    ours, theirs = roles["cell_id"], own.get("cell_id", [])
    if len(theirs) < 2 and "cell_id" not in choose(towers, "towers", choices):
        own_id = next((column for column in towers.columns if plain(column) == "id"), None)
        site = find(towers.columns, "site")
        # Of antenna_id and tower_id, say, the right one is the one that the records have.
        if namesakes := [c for c in towers.columns if [plain(c)] == list(map(plain, ours))]:
            theirs = namesakes[:1]
        elif site and find(ours, "site") == ours[0]:
            theirs = [site]
        elif site and own_id and len(ours) == 1 and theirs[0] in (site, own_id):
            theirs = [cell_or_site(records, ours[0], towers, own_id, site)]
    if not theirs:
        raise missing(towers, "towers", "the cell's id", "cell_id")
    site = find(records.columns, "site")
    if site and find(theirs, "site") == theirs[-1]:  # the towers are sites, with no cells
        is_free = "cell_id" not in choose(records, "records", choices)
        ours = [site] if is_free and "callee_place" not in roles else ours
    return ours, theirs


class OwnPositions:
    """Positions in the records. Where they are towers', the distinct ones become the cells."""

    fields = "lon, lat"
    lack = "no position"
    key = None
    cells: Cells | None = None

    def __init__(self, table: Table, roles: Roles, options: ReadOptions, kind: str | None) -> None:
        self._table, self._coordinates = table, Positions(table, roles, options.crs)
        self.rows, self.refuse = self._coordinates.rows, self._coordinates.refuse
        self.set_aside: dict[str, int] = {}
        said = {word for column in roles.get("lon", []) for word in words(column)}
        named = "gps" if said & _GPS_WORDS else "towers" if said & _TOWER_WORDS else None
        self.positions, self._timezone = kind or named, options.timezone

    def locate(self, clock_s: str) -> str:
        """Return SQL for `given` with `cell` and `unplaced`, a reason or NULL."""
        placed = "FROM given WHERE lon IS NOT NULL"
        self.positions = self.positions or self._judge(clock_s)
        is_gps = self.positions == "gps"
        query = f"SELECT DISTINCT lon, lat {placed} ORDER BY lon, lat"
        rows = self._table.arrow(f"SELECT lon, lat {placed} LIMIT 100000" if is_gps else query)
        lon, lat = map(np.array, rows.columns)
        self._coordinates.check_order(lon, lat, self._timezone)
        unknown = np.full((2, len(lon)), np.nan)
        return self.locate_among(None if is_gps else Cells(None, lon, lat, *unknown))

    def _judge(self, clock_s: str) -> str:
        """Tell towers, whose positions recur exactly, from GPS fixes, which only come close."""
        [(positions, recurring, squares, spots, crowd, resting)] = self._table.query(f"""
            SELECT sum(positions), sum(recurring), count(*), avg(spots),
                sum(positions * records) / sum(records),
                sum(if(positions - recurring > {_MOST_UNREPEATED}, records, 0)) / sum(records)
            FROM (SELECT count(*) AS positions, count(*) FILTER (recurs) AS recurring,
                    count(DISTINCT (round(lon / {_SPOT_DEG}), round(lat / {_SPOT_DEG}))) AS spots,
                    sum(records) AS records
                FROM (SELECT lon, lat, count(*) AS records,
                        min({clock_s}) < max({clock_s}) AS recurs
                    FROM given WHERE lon IS NOT NULL GROUP BY lon, lat)
                GROUP BY round(lon / {_SQUARE_DEG}), round(lat / {_SQUARE_DEG}))""")  # nosec B608
        if not squares:
            return "towers"
        close = positions - squares
        is_crowded = spots > _MOST_SPOTS or crowd > _MOST_ANTENNAS or resting > 0.1
        is_scattered = close >= max(2, positions / 4) and recurring < close / 3
        is_fleeting = positions >= _MANY_POSITIONS and recurring < positions / 20
        return "gps" if is_crowded or is_scattered or is_fleeting else "towers"

    def used(self) -> Bools:
        """Say which cells any row names, once they are located."""
        return np.ones(len(self.cells.lon) if self.cells else 0, bool)

    def locate_among(self, cells: Cells | None) -> str:
        """Do the same, given the positions that are cells, or None for GPS."""
        self.cells, unplaced = cells, f"if(lon IS NULL, '{self.lack}', NULL) AS unplaced"
        if cells is None:
            return f"(SELECT *, -1 AS cell, {unplaced} FROM given)"  # nosec B608
        cell = np.arange(len(cells.lon), dtype=np.int32)
        positions = pa.table({"cell": cell, "lon": cells.lon, "lat": cells.lat})
        self._table.database.register("positions", positions)
        self._table.query("CREATE TABLE cells AS FROM positions")  # which every cursor can see
        return f"(SELECT given.*, cell, {unplaced} FROM given LEFT JOIN cells USING (lon, lat))"  # nosec B608


def choose_locator(
    table: Table, roles: Roles, source: RecordSource, key: Key | None
) -> NamedCells | OwnPositions:
    """Prefer cells that towers explain, since those may have azimuths."""
    towers, options, choices = None, source.reading, source.reading.columns
    used = choose(table, "records", choices)
    if source.towers is not None:
        towers = open_table(table.database, source.towers, "towers")
        used |= choose(towers, "towers", choices)
    for role in ("cell_id", "lon", "lat"):  # a choice that names no table must suit one of the two
        if role in choices and role not in used:
            raise no_such_column(table, role, choices[role])

    if towers and "cell_id" in roles:
        return TowerCells(table, roles, towers, options, key)
    if Positions.exist(table, roles):
        return OwnPositions(table, roles, options, source.positions)
    if "cell_id" in roles:
        return NamedCells(table, identifier(table, roles["cell_id"]))
    raise missing(table, "records", "the cell, nor a longitude and a latitude", "cell_id")
