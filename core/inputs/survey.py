"""A survey: places where a phone really was while a cell served it."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..base.arrays import Floats, Ints
from ..base.errors import InputError
from ..base.options import ReadOptions
from ..tables.database import open_database
from ..tables.positions import Positions
from ..tables.roles import Roles, assign, missing
from ..tables.sources import open_table
from ..tables.table import Table
from ..tables.times import Times, zone_at
from .record_locations import TowerCells
from .towers import Cells


class Survey(NamedTuple):
    """The usable rows, in any order and from any number of phones."""

    name: str
    cells: Cells  # the tower table, and then the cells that only the survey names
    time_s: Floats
    cell: Ints
    lon: Floats
    lat: Floats
    set_aside: dict[str, int]
    towers_set_aside: dict[str, int]

    def among(self, cells: Cells, records_name: str) -> "Survey":
        """Number the cells as some records do, with those that only the survey names last."""
        listed = int(self.cells.has_position.sum())
        own, theirs = self.cells.id, cells.id
        if not own or not theirs or own[:listed] != theirs.filter(pa.array(cells.has_position)):
            raise InputError(
                f"{self.name} and {records_name} name cells in different ways. Choose the same"
                " parts as the cell_id of both in columns."
            )
        extra = own[listed:]
        every = cells.with_unlisted(extra.filter(pc.invert(pc.is_in(extra, theirs))))
        number = np.r_[np.arange(listed), pc.index_in(extra, every.id).to_numpy()]
        return self._replace(cells=every, cell=number[self.cell])


def read_survey(source: Any, towers: Any, options: ReadOptions) -> Survey:
    """Read a survey, and find its cells among the towers."""
    with open_database() as database:
        table = open_table(database, source, "survey")
        return survey_of(table, assign(table, "survey", options.columns), towers, options)


def survey_of(table: Table, roles: Roles, towers: Any, options: ReadOptions) -> Survey:
    """Do the same for a table that is open."""
    database = table.database
    if not table.head:
        raise InputError(f"{table.name} has no rows. Choose a log of cells and GPS positions.")
    if towers is None:
        raise InputError(f"{table.name} corrects a table of towers. Give the towers.")
    for role, meaning in {"time": "the time", "cell_id": "the serving cell"}.items():
        if role not in roles:
            raise missing(table, "survey", meaning, role)
    positions = Positions.needed(table, roles, "survey", options.crs)
    locator = TowerCells(table, roles, open_table(database, towers, "towers"), options, None)
    rows = table.arrow(f"""SELECT n, cell_key, lon AS gps_lon, lat AS gps_lat
        FROM {locator.rows(positions.rows(table.numbered()))} ORDER BY n""")  # nosec B608
    lon, lat = rows["gps_lon"].to_numpy(), rows["gps_lat"].to_numpy()
    if np.isnan(lon).mean() > 0.5:
        positions.refuse()
    positions.check_order(lon, lat, options.timezone)
    some = np.isfinite(lon).argmax()
    timezone = options.timezone or zone_at(lon[some], lat[some])
    time_s = Times(table, roles["time"], options).seconds(timezone)

    database.register("logged", rows.append_column("time_s", pa.array(time_s)))
    table.query("CREATE TABLE given AS FROM logged")
    located = locator.with_unlisted(locator.locate("time_s"))
    if rows["cell_key"].null_count > len(rows) / 2:
        locator.refuse()
    if locator.unlisted_rows > len(rows) / 2:
        locator.refuse_unknown()
    counts = table.query(f"""CREATE TABLE judged AS SELECT *, CASE
            WHEN isnan(time_s) THEN 'no time' WHEN gps_lon IS NULL THEN 'no position'
            ELSE unplaced END AS reason FROM {located};
        SELECT reason, count(*) FROM judged WHERE reason IS NOT NULL
        GROUP BY 1 ORDER BY 1""")  # nosec B608
    kept = table.arrow("""SELECT time_s, cell, gps_lon, gps_lat FROM judged
        WHERE reason IS NULL ORDER BY ALL""")
    time_s, cell, lon, lat = (np.array(column) for column in kept.columns)
    set_aside = dict(counts), locator.set_aside
    return Survey(table.name, locator.cells, time_s, cell, lon, lat, *set_aside)
