"""Vector files, workbooks and data frames, as Arrow tables."""

import re
import warnings
import zipfile
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyogrio

from ..base import limits
from ..base.errors import InputError
from ..base.notices import warn
from ..storage.damage import check_geopackage
from .folders import WORKBOOKS
from .header import HEADER_SEARCH_ROWS, Header, find_header
from .names import is_known

_TOO_LARGE = "Save it as CSV or Parquet, or cut it down to the area."
# Other scripts, read as Western, give runs of accented letters, or signs that no name has.
_NOT_WESTERN = r"[^\x00-\x7f]{3}|[\x81\x8d\x8f\x90\x9d]|(^|\s)[^\x00-\x7f]{2}($|\s)"

_ROAD_TAGS = {  # and their values. Any other direction would stop the job
    "oneway": "yes|true|1|-1|reverse|no|false|0|reversible|alternating",
    **dict.fromkeys(("junction", "maxspeed", "access", "vehicle", "motor_vehicle", "motorcar"), ""),
}
_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d")  # as GDAL spells a cell that is a date


class Layer(NamedTuple):
    """A source held in memory."""

    columns: list[str]
    data: pa.Table  # those columns, then the feature id, then WKB if there is geometry
    crs: Any
    noun: str  # what the feature id counts
    name: str = ""  # for messages, if it has one of its own

    @property
    def has_geometry(self) -> bool:
        """Whether the last column is geometry."""
        return bool(self.data.num_columns > len(self.columns) + 1)


class UnknownFormatError(InputError):
    """GDAL cannot open a file."""


def from_file(path: Path, layer: str | None, usual: str) -> Layer:
    """Read a layer of any file that GDAL opens: the named one, or else the `usual` or only one."""
    from pyogrio.errors import DataLayerError, DataSourceError

    from ..storage.geopackage import readable

    if path.suffix.lower() in WORKBOOKS:
        check_unpacked_size(path)
    elif path.suffix.lower() != ".gpkg":  # of which only one layer is read
        limits.check_limit(path.name, path.stat().st_size, limits.LOADED_BYTES, "bytes", _TOO_LARGE)
    try:
        with readable(path) as file:
            layer = _chosen(file, file.stem if layer == path.stem != file.stem else layer, usual)
            if path.suffix.lower() == ".gpkg":
                check_geopackage(path, layer)
            if path.suffix.lower() not in WORKBOOKS:
                return _features(file, layer)
            header, cells = read_sheet(file, layer)
    except (DataSourceError, DataLayerError, OSError):
        raise UnknownFormatError(
            f"{path.name} cannot be opened. Check that it is whole, or export it as CSV, Parquet"
            " or GeoPackage."
        ) from None
    rows = range(header.first_row + 1, header.first_row + len(cells) + 1)
    return _layer(header.columns, cells.columns, rows, None, None, "row")


def _chosen(path: Path, layer: str | None, usual: str) -> str:
    import pyogrio

    names = list(pyogrio.list_layers(path)[:, 0])
    layer = layer or (usual if usual in names else None)
    if path.suffix.lower() in WORKBOOKS and not layer and len(names) > 1:
        layer = only_table(path, names)
    if layer not in names and (layer or len(names) != 1):
        raise InputError(
            f"{path.name} has the layers {', '.join(names) or '(none)'}."
            f" Name one, as in {path.name}|layername={names[0] if names else 'name'}."
        )
    return layer or str(names[0])


def _features(path: Path, layer: str) -> Layer:
    import pyogrio

    try:
        about = pyogrio.read_info(path, layer=layer)
        limits.check_limit(path.name, about["features"], limits.FEATURES, "features", _TOO_LARGE)
        data = _attributes(path, layer, about)
    except (UnicodeDecodeError, pa.ArrowInvalid):
        raise InputError(
            f"{path.name} has text that is not UTF-8, and does not name its encoding rightly. Set"
            " the layer's encoding in QGIS, or for a shapefile, write it in a .cpg file of the same"
            " name, such as GBK or 1251."
        ) from None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Measured")  # M values are not needed
        # Unlike the Arrow reader, this one turns curves into lines.
        meta, fids, wkb, _ = pyogrio.raw.read(path, layer=layer, columns=[], return_fids=True)
    # The feature id comes first. Under a name of its own it is a field, and may hold the cell ids.
    skipped = int(data.column_names[0] in ("OGC_FID", "fid"))
    return _layer(
        data.column_names[skipped:], data.columns[skipped:], fids, wkb, meta["crs"], "feature"
    )


def _attributes(path: Path, layer: str, about: dict[str, Any]) -> pa.Table:
    """Return a layer's fields. The Arrow reader passes on whatever bytes a file has as text."""
    import pyogrio

    def read(encoding: str | None) -> pa.Table:
        data = pyogrio.read_arrow(
            path,
            layer=layer,
            encoding=encoding,
            read_geometry=False,
            return_fids=True,
            datetime_as_string=True,
        )[1]
        data.validate(full=True)
        return data.rename_columns(data.column_names)  # which decodes those

    try:
        return read(None)
    except (UnicodeDecodeError, pa.ArrowInvalid):
        if about["driver"] != "ESRI Shapefile" or about["encoding"] == "UTF-8":  # it has a .cpg
            raise
        data = read("ISO-8859-1")
        texts = (column for column in data.columns if column.type == pa.string())
        if any(pc.any(pc.match_substring_regex(text, _NOT_WESTERN)).as_py() for text in texts):
            raise
    warn(
        f"{path.name} does not name its encoding, and is read as Western European. If names look"
        " wrong, set the layer's encoding in QGIS, or add a .cpg file."
    )
    return read("CP1252")


def from_frame(frame: Any) -> Layer:
    """Convert an Arrow table, or a pandas or GeoPandas frame, whose named index is columns too."""
    if isinstance(frame, Layer):
        return frame
    if isinstance(frame, pa.Table):
        return _layer(frame.column_names, frame.columns, np.arange(len(frame)), None, None, "row")
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"A {type(frame).__name__} is no table. Give a path or a data frame.")
    shapes: Any = frame.geometry if getattr(frame, "active_geometry_name", None) else None
    levels = enumerate(frame.index.names)
    fields: list[Any] = [(name, frame.index.get_level_values(i)) for i, name in levels if name]
    fields += [(name, values) for name, values in frame.items() if values.dtype != "geometry"]
    return _layer(
        [str(name) for name, _ in fields],
        [pa.array(v.astype("string") if v.dtype == object else v) for _, v in fields],
        frame.index if frame.index.dtype.kind == "i" else range(len(frame)),
        None if shapes is None else shapes.to_wkb(flavor="iso"),
        None if shapes is None else shapes.crs,
        "row",
    )


def _layer(
    columns: list[str], arrays: list[Any], fids: Any, wkb: Any, crs: Any, noun: str
) -> Layer:
    arrays = [*arrays, pa.array(fids, pa.int64())]
    if wkb is not None and (geometry := pa.array(wkb, pa.large_binary())).null_count < len(wkb):
        arrays.append(geometry)
    return Layer(columns, pa.table(arrays, [f"f{i}" for i in range(len(arrays))]), crs, noun)


def check_unpacked_size(path: Path) -> None:
    """Refuse a workbook that is too large once unzipped. GDAL tells of one that is damaged."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as book:
        size = sum(member.file_size for member in book.infolist())
        limits.check_limit(path.name, size, limits.UNPACKED_BYTES, "bytes", "Save it as CSV UTF-8.")


def only_table(path: Path, sheets: list[str]) -> str | None:
    """Return the sheet that has usual column names, if only one has. The others are notes."""
    headers = {sheet: find_header(_top(_cells(path, sheet))) for sheet in sheets}
    tables = [sheet for sheet in sheets if sum(map(is_known, headers[sheet].columns)) > 1]
    return tables[0] if len(tables) == 1 else None


def read_sheet(path: Path, sheet: str | None) -> tuple[Header, pa.Table]:
    """Return a sheet's header, and the rows below it."""
    cells = _cells(path, sheet)
    top = _top(cells)
    header = find_header(top)
    # GDAL would read these dates four years and a day early, and does not tell them from text.
    if _counts_from_1904(path) and any(map(_DATE.match, chain(*top[header.first_row :]))):
        raise InputError(f"{path.name} uses the 1904 date system. Save the sheet as CSV UTF-8.")
    return header, cells.slice(header.first_row)


def _cells(path: Path, sheet: str | None) -> pa.Table:
    """Return all of a sheet's rows. GDAL's open option for that holds for the first sheet only."""
    option = f"OGR_{path.suffix[1:].upper()}_HEADERS"
    before = pyogrio.get_gdal_config_option(option)
    pyogrio.set_gdal_config_options({option: "DISABLE"})
    try:
        return pyogrio.read_arrow(path, layer=sheet)[1]
    finally:
        pyogrio.set_gdal_config_options({option: before})


def _top(cells: pa.Table) -> list[list[str]]:
    rows = cells.slice(0, HEADER_SEARCH_ROWS).to_pylist()
    return [["" if value is None else str(value) for value in row.values()] for row in rows]


def _counts_from_1904(path: Path) -> bool:
    with suppress(KeyError, zipfile.BadZipFile), zipfile.ZipFile(path) as book:
        return bool(re.search(rb"date1904=.(1|true)", book.read("xl/workbook.xml")))
    return False


def with_road_tags(layer: Layer) -> Layer:
    """Give columns to the tags of a road that GDAL packs into OpenStreetMap's `other_tags`."""
    columns, data = list(layer.columns), layer.data
    if "other_tags" not in columns:
        return layer
    packed = data.column(columns.index("other_tags")).cast(pa.string())
    for tag, values in _ROAD_TAGS.items():
        found = pc.extract_regex(packed, f'"{tag}"(?:=>|: ?)"(?P<own>{values or ".*?"})"')
        if tag not in columns and found.null_count < len(found):
            data = data.add_column(len(columns), f"tag {tag}", pc.struct_field(found, 0))
            columns.append(tag)
    return layer._replace(columns=columns, data=data)
