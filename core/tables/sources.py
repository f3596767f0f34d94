"""Opening any source as a `Table`."""

import glob
import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import duckdb
import pyarrow as pa

from ..base import limits
from ..base.errors import InputError
from ..base.options import ReadOptions
from . import layers
from .database import Database, file_list, literal, open_database, private_folder
from .delimited import Layouts, TextLayout, open_delimited
from .folders import (
    PACKED,
    PARQUET,
    TEXT,
    VECTORS,
    WORKBOOKS,
    bare_name,
    by_file,
    file_names,
    files_of,
    holds_layers,
    is_archive,
    joined,
    place_among,
    unpack,
)
from .header import wkt_column
from .names import is_known
from .roles import Roles, assign
from .table import HEAD_ROWS, Table, check_width

Read = TypeVar("Read")

FID_COLUMN = "celltrail_fid"  # the plugin adds it to a layer that it has to export
_LAYERS = VECTORS | WORKBOOKS
_DEEPEST_PACKING = 3  # such as .csv.bz2 in a .zip


def open_table(database: Database, source: Any, what: str) -> Table:
    """Open a file, `file|layername=name`, a folder, a pattern, a data frame or a job's result.

    `what` names its view, and the layer to take if a file has several.
    """
    if isinstance(source, Mapping) and hasattr(source, "source"):  # the Python API's result
        if what not in source:
            raise InputError(
                f"The result has no layer {what}. Give one of its layers, as in result[NAME]:"
                f" {', '.join(source)}."
            )
        source = source.source if isinstance(source.source, str) else source[what]
    if not isinstance(source, str | os.PathLike):
        given = layers.from_frame(source)
        return _from_layer(database, given.name or f"The {what} frame", what, what, given)
    path, layer = split_layer(source)
    if path.is_file():
        return replace(_from_file(database, path, layer, what), path=path)
    if not layer and (files := files_of(str(path))):
        return _from_files(database, files, path.name, what)
    if path.is_dir() and any(path.iterdir()):  # of shapefiles, or a geodatabase
        return _from_gdal(database, path, layer, what, what)
    if path.is_dir() or glob.has_magic(str(path)):
        raise InputError(f"There is no file with rows in {path}. Check the path.")
    raise InputError(f"{path} does not exist. Check the path.")


def split_layer(source: str | os.PathLike[str]) -> tuple[Path, str]:
    """Return the file of a source, and the layer that it names, if any."""
    file, _, layer = os.fspath(source).partition("|layername=")
    return Path(file), layer


def read_as(
    read: Callable[[Table, Roles, ReadOptions], Read], source: Any, what: str, options: ReadOptions
) -> Read:
    """Open a source, assign the roles of a `what`, and read it whole."""
    with open_database() as database:
        table = open_table(database, source, what)
        return read(table, assign(table, what, options.columns), options)


def result_files(path: Path, layer: str) -> list[Path]:
    """Return the files of a layer that a result keeps as Parquet, if it does."""
    if path.suffix.lower() != ".gpkg" or not path.with_suffix(f".{layer}.parquet").is_dir():
        return []
    from ..storage.reader import ResultReader

    return ResultReader(str(path), "match").files(layer)


def _from_file(database: Database, path: Path, layer: str, what: str) -> Table:
    suffix = path.suffix.lower()
    if beside := result_files(path, layer or what):
        from ..storage.parquet import read_parquet

        for part in beside:
            read_parquet(part)  # unlike DuckDB, this notices damage
        return _from_files(database, beside, path.name, what)
    if suffix == ".zip" and (layer or holds_layers(path)):
        return _from_gdal(database, path, layer, what, what)
    if not suffix or suffix in TEXT | PARQUET | PACKED:
        return _from_files(database, [path], path.name, what)
    try:
        return _from_gdal(database, path, layer, what, what)
    except layers.UnknownFormatError:
        layout = None
        with suppress(InputError):
            layout = None if suffix in _LAYERS else Layouts().of(path)
        if not layout or len(layout.columns) < 2:
            raise
    return _from_files(database, [path], path.name, what)  # text under a name such as .log


def _from_files(database: Database, files: list[Path], name: str, what: str) -> Table:
    """Read files as one table, with one scan for all that are written alike."""
    size = sum(file.stat().st_size for file in files)
    limits.check_limit(name, size, limits.STREAMED_BYTES, "bytes", "Split it, or use spark.")
    named = dict(zip(files, file_names(files), strict=True))
    named = _unpacked(named, private_folder(database), name)
    groups: dict[TextLayout | _Schema | Path | None, dict[Path, str]] = {}
    layouts = Layouts()
    kind: TextLayout | _Schema | Path | None
    for file, label in named.items():
        suffix = file.suffix.lower()
        kind = (
            _schema(file) if suffix in PARQUET else file if suffix in _LAYERS else layouts.of(file)
        )
        if isinstance(kind, TextLayout) and kind not in groups:
            _check_is_table(file, kind)
        groups.setdefault(kind, {})[file] = label
    groups.pop(None, None)
    if not groups:
        raise InputError(f"{name} is empty. Choose a file with a header and rows.")
    tables = []
    for number, (kind, group) in enumerate(groups.items()):
        view = what if len(named) == 1 else f"{what}_{number}"
        if isinstance(kind, TextLayout):
            tables.append(open_delimited(database, group, kind, view, what))
        elif isinstance(kind, _Schema):
            is_hive = len(named) > 1 and "=" in next(iter(group)).parent.name
            tables.append(_from_parquet(database, group, kind, is_hive, view, what))
        elif kind:
            tables.append(_from_gdal(database, kind, "", view, what, group[kind]))
    if len(named) == 1:
        return replace(tables[0], name=name)
    return joined(tables, name, what, all(isinstance(kind, _Schema) for kind in groups))


def _check_is_table(path: Path, layout: TextLayout) -> None:
    """Refuse text that is a table neither by its ending nor by its header."""
    suffix = path.suffix.lower()
    is_foreign = suffix[1:].isalpha() and suffix not in TEXT and not layout.is_gzip
    if is_foreign and not any(map(is_known, layout.columns)):
        raise InputError(
            f"{path.name} is in no format that is known, and has no header with usual names. Save"
            " it as CSV with a header, or if it is that already, end its name in .csv."
        )


def _unpacked(files: dict[Path, str], home: Path, name: str, depth: int = 0) -> dict[Path, str]:
    """Put what packed files hold in their place. DuckDB itself streams text from gzip."""
    plain: dict[Path, str] = {}
    for file, label in files.items():
        suffix, inner = file.suffix.lower(), Path(file.stem).suffix.lower()
        is_streamed = suffix == ".gz" and inner not in PARQUET | _LAYERS | PACKED
        if suffix not in PACKED or is_streamed:
            plain[file] = label
            continue
        limits.check_limit(name, depth + 1, _DEEPEST_PACKING, "levels of packing", "Unpack it.")
        folder = unpack(file, home)
        members = files_of(str(folder), file.name) if is_archive(file) else [*folder.iterdir()]
        if not members:
            raise InputError(f"{file.name} holds no table that can be read here. Unpack it.")
        prefix = f"{label}/" if len(files) > 1 or depth else ""
        labels = [prefix + own for own in file_names(members)] if len(members) > 1 else [label]
        plain |= _unpacked(dict(zip(members, labels, strict=True)), home, name, depth + 1)
        limits.check_limit(name, len(plain), limits.FILES, "files", "Join them into fewer.")
    return plain


class _Fields(NamedTuple):
    """How to select from a source whose fields are not all text."""

    source: str  # SQL, to follow FROM
    own: list[tuple[str, str, str]]  # each one's name, SQL and type
    geometry: str | None
    extra: str  # SQL for `file` and the like
    fid: str = "NULL"


def _from_gdal(
    database: Database, path: Path, layer: str, view: str, what: str, label: str = ""
) -> Table:
    name = f"{path.name} ({layer})" if layer else path.name
    given = layers.from_file(path, layer or None, what)
    return replace(
        _from_layer(database, name, view, what, given, label or bare_name(path)), files=1
    )


def _from_layer(
    database: Database, name: str, view: str, what: str, layer: layers.Layer, label: str = ""
) -> Table:
    layer = layers.with_road_tags(layer) if what == "roads" else layer
    database.register(f"{view}_source", layer.data)
    geometry = f"ST_GeomFromWKB(#{len(layer.columns) + 2})" if layer.has_geometry else None
    types = [str(kind) for kind in database.table(f"{view}_source").types]
    own = [(column, f"#{i + 1}", types[i]) for i, column in enumerate(layer.columns)]
    fields = _Fields(
        f"{view}_source", own, geometry, f"{literal(label)} AS file", f"#{len(own) + 1}"
    )
    return replace(_typed(database, name, view, what, fields, layer.noun), crs=layer.crs)


class _Schema(NamedTuple):
    """What Parquet files have in common if they are read in one scan."""

    types: tuple[tuple[str, str, str], ...]  # each column's path, physical and logical type
    geometry: str | None  # the primary column, in GeoParquet
    crs: str  # as JSON


def _schema(path: Path) -> _Schema:
    import pyarrow.parquet as pq

    try:
        with pa.OSFile(str(path)) as file:
            about = pq.read_metadata(file)
        geo = json.loads((about.metadata or {}).get(b"geo", "{}"))
    except (OSError, ValueError):
        raise InputError(f"{path.name} is not a whole Parquet file. Export it again.") from None
    primary = geo.get("primary_column")
    crs = geo.get("columns", {}).get(primary, {}).get("crs", "OGC:CRS84" if geo else None)
    types = tuple((c.path, c.physical_type, str(c.logical_type)) for c in about.schema)
    return _Schema(types, primary, json.dumps(crs))


def _from_parquet(
    database: Database, files: dict[Path, str], schema: _Schema, is_hive: bool, view: str, what: str
) -> Table:
    paths = list(files)
    source = f"""read_parquet({file_list(paths)}, hive_partitioning = {is_hive},
        hive_types_autocast = false)"""
    try:
        relation = database.sql(f"FROM {source}")
    except duckdb.Error:
        raise InputError(f"{paths[0].name} is not a whole Parquet file. Export it again.") from None
    # Spark and Hive write moments in UTC as INT96, which has no way to say so.
    in_utc = {column for column, physical, _ in schema.types if physical == "INT96"}
    own, geometry = [], None
    for i, (column, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        if not str(kind).startswith("GEOMETRY"):
            own.append((column, f"#{i}::TIMESTAMPTZ" if column in in_utc else f"#{i}", str(kind)))
        elif column == (schema.geometry or column):
            geometry = f"#{i}"
    extra = f"{by_file(list(files.values()))} AS file, file_index AS file_number"
    table = _typed(
        database, paths[0].name, view, what, _Fields(source, own, geometry, extra), "row"
    )
    table = replace(table, crs=json.loads(schema.crs), files=len(paths))
    if len(paths) == 1:
        return table

    def damage() -> str:
        """Read each in turn, so that the damaged one raises its own error."""
        for path in paths:
            with open_database() as other:
                open_table(other, path, what).query(f"SELECT count(COLUMNS(*)) FROM {what}")  # nosec B608
        return table.damage()

    place = place_among(database, view, paths, lambda _, row: f"row {row}")
    return replace(table, place=place, damage=damage)


def _typed(
    database: Database, name: str, view: str, what: str, fields: _Fields, noun: str
) -> Table:
    """Make the view of a source's fields as text. `noun` is what its feature ids count."""
    check_width(name, [column for column, _, _ in fields.own])
    texts, fid = {column: _text(field, kind) for column, field, kind in fields.own}, fields.fid
    if FID_COLUMN in texts:
        fid, noun = texts.pop(FID_COLUMN), "feature"
    geometry = fields.geometry or _written_geometry(database, fields.source, texts, what)
    selected = [f"{text} AS c{i}" for i, text in enumerate(texts.values())]
    selected += [f"{fid}::VARCHAR AS fid", f"{geometry or 'NULL'} AS geometry", fields.extra]
    database.execute(f"CREATE VIEW {view} AS SELECT {', '.join(selected)} FROM {fields.source}")  # nosec B608

    def place(row: int) -> str:
        [(feature,)] = database.execute(
            f"SELECT fid FROM {view} LIMIT 1 OFFSET {row - 1}"  # nosec B608
        ).fetchall()
        return f"{noun} {feature or row}"

    def damage() -> str:
        return f"{name} cannot be read. Check that it is whole, or export it again."

    return Table(database, name, view, list(texts), place, damage, geometry is not None)


def _written_geometry(
    database: Database, source: str, texts: dict[str, str], what: str
) -> str | None:
    """Return SQL for the geometry in a column of WKT, if there is one."""
    starts = "".join(f"left({text}, 40), " for text in texts.values())
    try:
        rows = database.execute(f"SELECT {starts} NULL FROM {source} LIMIT {HEAD_ROWS}").fetchall()  # nosec B608
    except duckdb.Error:  # damage, which the table explains when it is read
        return None
    wkt = wkt_column(list(texts), rows, what)
    return None if wkt is None else f"try({list(texts.values())[wkt]}::GEOMETRY)"


def _text(field: str, kind: str) -> str:
    if kind.startswith(("DOUBLE", "FLOAT", "DECIMAL")):  # an id column with a gap turns into these
        return rf"nullif(regexp_replace({field}::VARCHAR, '\.0+$', ''), 'nan')"
    return f"nullif(trim({field}::VARCHAR), '')"
