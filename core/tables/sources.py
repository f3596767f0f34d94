"""Opening any source as a `Table`."""

import glob
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from .. import limits
from ..errors import InputError
from ..settings import Settings
from . import delimited, layers
from .database import Database, literal, open_database
from .folders import files_of, joined
from .roles import WKT_SHAPES, Roles, assign, find_wkt
from .table import HEAD_ROWS, Table, check_width

Read = TypeVar("Read")

FID_COLUMN = "celltrail_fid"  # the plugin adds it to a layer that it has to export
_DELIMITED = {"", ".csv", ".dat", ".gz", ".psv", ".tab", ".tsv", ".txt"}
_PARQUET = {".geoparquet", ".parq", ".parquet", ".pq"}


def open_table(database: Database, source: Any, what: str) -> Table:
    """Open a file, `file|layername=name`, a folder, a pattern or a data frame.

    `what` names its view, and the layer to take if a file has several.
    """
    if not isinstance(source, str | os.PathLike):
        given = layers.from_frame(source)
        return _from_layer(database, given.name or f"The {what} frame", what, given)
    file, _, layer = os.fspath(source).partition("|layername=")
    path = Path(file)
    if not path.is_file() and (files := files_in(file)):
        return _from_files(database, files, path.name, what)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    _check_bytes([path], path.name)
    if path.is_file() and path.suffix.lower() in _DELIMITED:
        return delimited.open_delimited(database, path, what)
    if path.suffix.lower() in _PARQUET:
        return _from_parquet(database, [path], path.name, what)
    if beside := result_files(path, layer or what):
        return _from_parquet(database, beside, path.name, what)
    name = f"{path.name} ({layer})" if layer else path.name
    return _from_layer(database, name, what, layers.from_file(path, layer or None, what))


def read_as(
    read: Callable[[Table, Roles, Settings], Read], source: Any, what: str, settings: Settings
) -> Read:
    """Open a source, assign the roles of a `what`, and read it whole."""
    with open_database() as database:
        table = open_table(database, source, what)
        return read(table, assign(table, what, settings.columns), settings)


def files_in(source: str) -> list[Path]:
    """Return the CSV and Parquet files of a folder or a pattern."""
    return files_of(source, (_DELIMITED | _PARQUET) - {""})


def result_files(path: Path, layer: str) -> list[Path]:
    """Return the files of a layer that a result keeps as Parquet, if it does."""
    if path.suffix.lower() != ".gpkg" or not path.with_suffix(f".{layer}.parquet").is_dir():
        return []
    from ..results.stored import Stored

    return Stored(str(path), "match").files(layer)


def _check_bytes(files: list[Path], name: str) -> None:
    size = sum(file.stat().st_size for file in files)
    limits.check_limit(name, size, limits.STREAMED_BYTES, "bytes", "Split it, or use spark.")


def _from_files(database: Database, files: list[Path], name: str, view: str) -> Table:
    _check_bytes(files, name)
    if all(file.suffix.lower() in _PARQUET for file in files):
        return _from_parquet(database, files, name, view)
    tables = [open_table(database, file, f"{view}_{n}") for n, file in enumerate(files)]
    return joined(tables, name, view)


def _from_layer(database: Database, name: str, view: str, layer: Any) -> Table:
    database.register(f"{view}_source", layer.data)
    geometry = f"ST_GeomFromWKB(#{len(layer.columns) + 2})" if layer.has_geometry else None
    types = [str(kind) for kind in database.table(f"{view}_source").types]
    fields = [(column, f"#{i + 1}", types[i]) for i, column in enumerate(layer.columns)]
    fid = f"#{len(fields) + 1}"
    return _typed(
        database, name, view, f"{view}_source", fields, fid, geometry, layer.crs, layer.noun
    )


def _from_parquet(database: Database, files: list[Path], name: str, view: str) -> Table:
    paths = [literal(glob.escape(str(file.absolute()))) for file in files]
    source = f"""read_parquet([{", ".join(paths)}], union_by_name = true,
        hive_partitioning = {len(files) > 1 and "=" in files[0].parent.name})"""
    try:
        relation = database.sql(f"FROM {source}")
        metadata = database.execute(
            f"SELECT value FROM parquet_kv_metadata({paths[0]}) WHERE key = 'geo'"  # nosec B608
        ).fetchone()
    except duckdb.Error:
        raise InputError(f"{name} is not a whole Parquet file. Export it again.") from None
    geo = json.loads(metadata[0]) if metadata else {}
    fields, geometry, crs = [], None, None
    for i, (column, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        if not str(kind).startswith("GEOMETRY"):
            fields.append((column, f"#{i}", str(kind)))
        elif column == geo.get("primary_column", column):
            geometry = f"#{i}"
            crs = geo.get("columns", {}).get(column, {}).get("crs", "OGC:CRS84" if geo else None)
    return _typed(database, name, view, source, fields, "NULL", geometry, crs, "row")


def _typed(
    database: Database,
    name: str,
    view: str,
    source: str,
    fields: list[tuple[str, str, str]],
    fid: str,
    geometry: str | None,
    crs: Any,
    noun: str,
) -> Table:
    """Make the view of a source whose fields, given as name, SQL and type, are not all text."""
    check_width(name, [column for column, _, _ in fields])
    texts = {column: _text(field, kind) for column, field, kind in fields}
    if FID_COLUMN in texts:
        fid, noun = texts.pop(FID_COLUMN), "feature"
    geometry = geometry or _written_geometry(database, source, texts)
    selected = [f"{text} AS c{i}" for i, text in enumerate(texts.values())]
    selected += [f"{fid}::VARCHAR AS fid", f"{geometry or 'NULL'} AS geometry"]
    database.execute(f"CREATE VIEW {view} AS SELECT {', '.join(selected)} FROM {source}")  # nosec B608

    def place(row: int) -> str:
        [(feature,)] = database.execute(
            f"SELECT fid FROM {view} LIMIT 1 OFFSET {row - 1}"  # nosec B608
        ).fetchall()
        return f"{noun} {feature or row}"

    def damage() -> str:
        return f"{name} cannot be read. Check that it is whole, or export it again."

    return Table(database, name, view, list(texts), place, damage, geometry is not None, crs)


def _written_geometry(database: Database, source: str, texts: dict[str, str]) -> str | None:
    """Return SQL for the geometry in a column of WKT, if there is one."""
    if (wkt := find_wkt(list(texts))) is None:
        return None
    text = list(texts.values())[wkt]
    head = f"(SELECT {text} AS wkt FROM {source} LIMIT {HEAD_ROWS})"  # nosec B608
    try:
        found = database.sql(f"FROM {head} WHERE regexp_matches(wkt, '{WKT_SHAPES}')").fetchall()
    except duckdb.Error:  # damage, which the table explains when it is read
        return None
    return f"try({text}::GEOMETRY)" if found else None


def _text(field: str, kind: str) -> str:
    if kind.startswith(("DOUBLE", "FLOAT", "DECIMAL")):  # an id column with a gap turns into these
        return rf"nullif(regexp_replace({field}::VARCHAR, '\.0+$', ''), 'nan')"
    return f"nullif(trim({field}::VARCHAR), '')"
