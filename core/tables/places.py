"""Where records are: at the cell that they name, or at the position that they carry.

Each kind first says what to keep of a row (`rows`, `fields`), and then, once those are in the
table `given`, ties them to the table `cells` (`locate`).
"""

from typing import NoReturn

import numpy as np
import pyarrow as pa

from ..arrays import Bools
from ..settings import Settings
from .database import extend
from .ids import Key, identifier, loose, shared_key
from .positions import Positions
from .roles import Roles, assign, choose, missing, no_such_column, plain
from .sources import open_table
from .table import Table
from .towers import Cells, Towers

_SQUARE_DEG = 0.0005  # about 50 m
_GPS_POSITIONS_PER_SQUARE = 2.0  # towers come alone or nearly so, and GPS fixes in crowds


class NamedCells:
    """Cell ids with no tower table yet. It is enough to check the records."""

    fields = "cell_key"
    lack = "no cell"
    cells: Cells | None = None

    def __init__(self, table: Table, columns: list[str]) -> None:
        self._table = table
        self._key = identifier(table, columns)
        self.set_aside: dict[str, int] = {}

    def rows(self, rows: str) -> str:
        """Return SQL that adds `fields` to the rows."""
        return extend(rows, f"{self._key} AS cell_key")

    def locate(self) -> str:
        """Return SQL for `given` with `cell`, `lon`, `lat` and `unplaced`, a reason or NULL."""
        return extend(
            "given",
            "dense_rank() OVER (ORDER BY cell_key) AS cell",
            "NULL::DOUBLE AS lon, NULL::DOUBLE AS lat",
            f"if(cell_key IS NULL, '{self.lack}', NULL) AS unplaced",
        )

    def refuse(self) -> NoReturn:
        """Explain why most rows have no place."""
        self._table.refuse(
            f"({self._key}) IS NULL",
            "names no cell, like most rows. Choose the cell_id in columns.",
        )


class TowerCells(NamedCells):
    """Cell ids that a tower table explains."""

    def __init__(self, table: Table, columns: list[str], towers: Table, settings: Settings) -> None:
        roles = assign(towers, "towers", settings.columns)
        is_chosen = "cell_id" in choose(towers, "towers", settings.columns)
        if len(roles.get("cell_id", [])) < 2 and not is_chosen:
            # Of antenna_id and tower_id, say, the right one is the one that the records have.
            namesakes = [c for c in towers.columns if [plain(c)] == list(map(plain, columns))]
            roles |= {"cell_id": namesakes[:1]} if namesakes else {}
        if "cell_id" not in roles:
            raise missing(towers, "towers", "the cell's id", "cell_id")
        key = shared_key(table, towers, Key(columns, roles["cell_id"]))
        self._unused = [column for column in roles["cell_id"] if column not in key.towers]
        super().__init__(table, key.records)
        self._towers = Towers(towers, roles | {"cell_id": key.towers}, settings)
        self.cells, self.set_aside = self._towers.cells, self._towers.set_aside

    def locate(self) -> str:
        """Match each id as it is written or, failing that, loosely to a single cell."""
        [(conflict,)] = self._table.query(f"""
            CREATE TABLE keys AS SELECT cell_key, coalesce(exact.id, near.id) AS id
            FROM (SELECT DISTINCT cell_key FROM given)
            LEFT JOIN tower_ids AS exact ON exact.id = cell_key
            LEFT JOIN (SELECT {loose("id")} AS form, min(id) AS id FROM tower_ids
                GROUP BY form HAVING count(*) = 1) AS near ON form = {loose("cell_key")};
            SELECT count(*) FROM keys JOIN conflicts USING (id)""")  # nosec B608
        if conflict:
            self._towers.refuse_conflict(
                "SELECT id FROM keys JOIN conflicts USING (id)",
                f"The records lack {' + '.join(self._unused)} to tell them apart: add that to the"
                " records, or keep only your network's and area's towers."
                if self._unused
                else "Remove the wrong row, or add what tells them apart, such as the LAC, to the"
                " cell_id in columns.",
            )
        return f"""(SELECT given.*, cell, lon, lat, CASE WHEN cell_key IS NULL THEN '{self.lack}'
                WHEN cell IS NULL THEN 'unknown cell' END AS unplaced
            FROM given LEFT JOIN (FROM keys JOIN cells USING (id)) USING (cell_key))"""  # nosec B608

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


class OwnPositions:
    """Positions in the records. Where they are towers', the distinct ones become the cells."""

    fields = "lon, lat"
    lack = "no position"
    cells: Cells | None = None

    def __init__(self, table: Table, roles: Roles, settings: Settings) -> None:
        self._table = table
        positions = Positions(table, roles, settings.crs)
        self.rows, self.refuse = positions.rows, positions.refuse
        self.set_aside: dict[str, int] = {}

    def locate(self) -> str:
        """Return SQL for `given` with `cell` and `unplaced`, a reason or NULL."""
        distinct = "(SELECT DISTINCT lon, lat FROM given WHERE lon IS NOT NULL)"
        [(crowding,)] = self._table.query(f"""
            SELECT avg(n) FROM (SELECT count(*) AS n FROM {distinct}
                GROUP BY floor(lon / {_SQUARE_DEG}), floor(lat / {_SQUARE_DEG}))""")  # nosec B608
        if (crowding or 0) > _GPS_POSITIONS_PER_SQUARE:
            return self.locate_among(None)
        lon, lat = map(np.array, self._table.arrow(f"FROM {distinct} ORDER BY lon, lat").columns)
        return self.locate_among(Cells(None, lon, lat, *np.full((2, len(lon)), np.nan)))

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


def used_cells(table: Table, located: str, cells: Cells | None) -> Bools:
    """Say which cells any row of the SQL that `locate` returned names."""
    used = np.zeros(len(cells.lon) if cells else 0, bool)
    if cells:
        named = table.arrow(f"SELECT DISTINCT cell FROM {located} WHERE cell IS NOT NULL")  # nosec B608
        used[named["cell"].to_numpy()] = True
    return used


def choose_places(table: Table, roles: Roles, settings: Settings) -> NamedCells | OwnPositions:
    """Prefer cells that towers explain, since those may have azimuths."""
    towers, choices = None, settings.columns or {}
    used = choose(table, "records", choices)
    if settings.towers is not None:
        towers = open_table(table.database, settings.towers, "towers")
        used |= choose(towers, "towers", choices)
    for role in ("cell_id", "lon", "lat"):  # a choice that names no table must suit one of the two
        if role in choices and role not in used:
            raise no_such_column(table, role, choices[role])

    if towers and "cell_id" in roles:
        return TowerCells(table, roles["cell_id"], towers, settings)
    if Positions.exist(table, roles):
        return OwnPositions(table, roles, settings)
    if "cell_id" in roles:
        return NamedCells(table, roles["cell_id"])
    raise missing(table, "records", "the cell, nor a longitude and a latitude", "cell_id")
