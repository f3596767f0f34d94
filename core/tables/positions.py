"""Positions in degrees, from columns or point geometry in any CRS."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pyarrow as pa
from duckdb.func import PythonUDFType
from numpy.typing import NDArray

from ..base.arrays import Bools, Floats, Ints
from ..base.errors import InputError
from ..parameters import ROLES
from .database import extend
from .readings import note_two_way
from .roles import Roles, missing
from .table import Table
from .times import zone_at
from .values import coordinate

if TYPE_CHECKING:
    import pandas as pd

_POINT = r"^(?:MULTI)?POINT[ ZM]*\(+([^ ]+) ([^ )]+)[^,]*$"
_CHECKED_POSITIONS = 9
_ANTARCTIC_DEG, _ARCTIC_DEG = -60, 80  # of latitude: no town lies beyond these
_GROUPED = re.compile(r"\d([.,])\d{3}[.,]\d")


class Positions:
    """How to read a table's positions."""

    def __init__(self, table: Table, roles: Roles, crs: Any) -> None:
        self._table = table
        if "lon" in roles and "lat" in roles:
            columns, stated = roles["lon"] + roles["lat"], None
            self._texts = [table.sql(column) for column in columns]
        else:
            columns, stated = [], table.crs
            self._texts = [f"regexp_extract(ST_AsText(geometry), '{_POINT}', {i})" for i in (1, 2)]
        # Both columns count: 532,000 could be either number, but not beside 4,555,000.
        grouped = (_GROUPED.search(value) for column in columns for value in table.samples(column))
        thousands = next((found[1] for found in grouped if found), "")
        x = self._x = coordinate(self._texts[0], thousands, "EW")
        y = self._y = coordinate(self._texts[1], thousands, "NS")
        point = f"{{lon: {x}, lat: {y}}}"
        self._is_vouched = table_kind(table) in _by_input(crs)
        if stated or crs_for(table_kind(table), crs):
            [(small,)] = table.query(
                f"SELECT bool_and({_on_earth(x, y)}) FROM (FROM {table.rows} LIMIT 1000)"  # nosec B608
            )
            if projection := to_degrees(table, stated, crs, bool(small)):
                self._is_vouched = True
                point = f"{_define(table, projection)}({x}, {y})"
        self._point = point

    @staticmethod
    def exist(table: Table, roles: Roles) -> bool:
        """Say whether the table has positions."""
        return table.has_geometry or ("lon" in roles and "lat" in roles)

    @classmethod
    def needed(cls, table: Table, roles: Roles, what: str, crs: Any) -> "Positions":
        """Return the positions of a table of `what`, or refuse one that has none."""
        if not cls.exist(table, roles):
            raise missing(table, what, "the position", "lat" if "lon" in roles else "lon")
        return cls(table, roles, crs)

    def rows(self, rows: str) -> str:
        """Return SQL that adds `lon` and `lat` to the rows, NULL if missing, 0, 0 or impossible.

        They are rounded as `project` rounds, so that a table gives the same in any CRS.
        """
        return extend(
            rows,
            f"{self._point} AS point",
            f"{_on_earth('point.lon', 'point.lat')} AND (point.lon, point.lat) != (0, 0) AS placed",
            ", ".join(f"if(placed, round(point.{a}, 8), NULL) AS {a}" for a in ("lon", "lat")),
        )

    def check_order(self, lon: Floats, lat: Floats, timezone: str | None) -> None:
        """Refuse positions that only the other way round are on land, or in the given time zone."""
        placed = np.flatnonzero(np.isfinite(lon))
        if self._is_vouched or not len(placed):
            return
        some = placed[np.linspace(0, len(placed) - 1, _CHECKED_POSITIONS).astype(int)]
        points = list(zip(lon[some], lat[some], strict=True))
        two_way = [(x, y) for x, y in points if _is_settled(y, x)]
        swapped = [(x, y) for x, y in two_way if not _is_settled(x, y)]
        abroad = [(x, y) for x, y in two_way if zone_at(y, x) == timezone != zone_at(x, y)]
        if len(swapped) > len(points) / 2:
            self.refuse_order("in Antarctica" if swapped[0][1] < _ANTARCTIC_DEG else "at sea")
        if len(abroad) > len(points) / 2:
            self.refuse_order(f"in {zone_at(*abroad[0])}, and not in {timezone}")
        if len(two_way) > len(points) / 2 and zone_at(*two_way[0]) != timezone:
            note_two_way(self)

    def refuse_order(self, where: str) -> NoReturn:
        """Say that longitude and latitude look swapped, since the positions lie `where`."""
        what = table_kind(self._table)
        raise InputError(
            f"{self._table.name} has its positions {where}. Longitude and latitude look swapped:"
            f" choose them the other way in columns, as {what}.lon and {what}.lat. If they are"
            f" right, give crs as {what}=EPSG:4326."
        )

    def refuse(self) -> NoReturn:
        """Explain why most rows have no position."""
        table, x, y = self._table, self._x, self._y
        [(swapped, projected)] = table.query(
            f"""SELECT avg((NOT {_on_earth(x, y)} AND {_on_earth(y, x)})::INT) > 0.5,
                avg((NOT {_on_earth(x, y)})::INT) > 0.5 FROM {table.rows}"""  # nosec B608
        )
        cure = "Each row needs a point, or two numbers in the columns chosen as lon and lat."
        if swapped:
            cure = "Longitude and latitude look swapped: choose them the other way in columns."
        elif projected:
            cure = "If these are projected x and y, give their crs, such as"
            cure += f" {table_kind(table)}=EPSG:32629."
        table.refuse(
            "lon IS NULL",
            f"has the position {{}}, and most rows have no usable one. {cure}",
            "concat({}, ', ', {})".format(*self._texts),
            self.rows(table.numbered()),
        )


def _is_settled(lon: float, lat: float) -> bool:
    """Say whether a position is in some country's land or coastal waters."""
    is_between_poles = _ANTARCTIC_DEG < lat < _ARCTIC_DEG
    return is_between_poles and not zone_at(lon, lat).startswith(("Etc/", "UTC"))


def table_kind(table: Table) -> str:
    """Return the input that a table was opened as, such as towers."""
    return table.view.partition("_")[0]


def crs_for(what: str, crs: Any) -> Any:
    """Return the CRS that the parameter `crs` gives for one input, or for all, or None."""
    given = _by_input(crs)
    return given.get(what) or given.get("")


def _by_input(crs: Any) -> dict[str, Any]:
    """Return the CRS of each input that is named, and under "" that of all others."""
    if isinstance(crs, Mapping) and "type" not in crs and "proj" not in crs:  # or it is one CRS
        given = dict(crs)
    else:
        given = {}
        for one in crs if isinstance(crs, list) else [crs]:
            named = re.fullmatch(r"(?!proj=|init=)(\w+)=(.+)", str(one), re.DOTALL)
            given |= {named[1]: named[2]} if named else {"": one}
    if unknown := given.keys() - {"", *ROLES}:
        raise InputError(f"crs: {min(unknown)!r} is no input. The inputs are {', '.join(ROLES)}.")
    return given


def to_degrees(table: Table, stated: Any, crs: Any, small: bool) -> Any:
    """Return the pyproj transformer to WGS 84, or None if the coordinates are in it already.

    A CRS that is given for this input replaces the one that it states, and one that is given for
    all does not. Neither is applied, if it is projected, to coordinates `small` enough for degrees.
    """
    given = _by_input(crs)
    sources = [given.get(table_kind(table)), stated, given.get("")]
    if not any(sources):
        return None
    import pyproj

    try:
        for source in filter(None, sources):
            known = pyproj.CRS.from_user_input(source)
            if known.equals("OGC:CRS84", True):
                break
            if source is stated or not (small and known.is_projected):
                return pyproj.Transformer.from_crs(known, "OGC:CRS84", always_xy=True)
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"The CRS of {table.name} cannot be turned into longitude and latitude. Give it a known"
            " one, such as EPSG:32629."
        ) from None
    return None


def project(transformer: Any, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return degrees, rounded to a millimetre so that the CRS leaves no trace in a result."""
    lon, lat = transformer.transform(x, y)
    return lon.round(8), lat.round(8)


def vertices_in_degrees(table: Table, xy: Floats, row: Ints, crs: Any) -> Floats:
    """Return the vertices of a table's lines in degrees. `row` holds each one's `n`."""

    def on_earth(points: Floats) -> Bools:
        return np.asarray((np.abs(points) <= (180, 90)).all(axis=1))

    if transformer := to_degrees(table, table.crs, crs, bool(on_earth(xy).all())):
        xy = np.column_stack(project(transformer, *xy.T))
    if not (is_placed := on_earth(xy)).all():
        raise InputError(
            f"{table.name}, {table.place(int(row[is_placed.argmin()]))}, has coordinates that are"
            " no place on Earth. "
            + ("Correct the layer's CRS." if table.crs else "Give their crs, such as EPSG:32629.")
        )
    return xy


def shapes_in_degrees(table: Table, rows: "pd.DataFrame", crs: Any) -> NDArray[np.object_]:
    """Return the geometry of rows that have `n` and `wkb`, flat and in degrees. None if damaged."""
    import shapely

    shapes = shapely.force_2d(shapely.from_wkb(rows["wkb"].to_numpy(), on_invalid="ignore"))
    xy, row = shapely.get_coordinates(shapes, return_index=True)
    lonlat = vertices_in_degrees(table, xy, rows["n"].to_numpy()[row], crs)
    return np.asarray(shapely.set_coordinates(shapes, lonlat))


def _define(table: Table, transformer: Any) -> str:
    """Make the transformer an SQL function, and return its name."""

    def degrees(x: pa.ChunkedArray, y: pa.ChunkedArray) -> pa.StructArray:
        xs, ys = x.to_numpy(), y.to_numpy()
        lon, lat = project(transformer, xs, ys)
        unset = (xs == 0) & (ys == 0)
        lon[unset] = lat[unset] = 0
        return pa.StructArray.from_arrays([lon, lat], ["lon", "lat"])

    name, kind = f"{table.view}_degrees", table.database.sqltype
    double, point = kind("DOUBLE"), kind("STRUCT(lon DOUBLE, lat DOUBLE)")
    table.database.create_function(name, degrees, [double, double], point, type=PythonUDFType.ARROW)
    return name


def _on_earth(lon: str, lat: str) -> str:
    return f"(abs({lon}) <= 180 AND abs({lat}) <= 90)"
