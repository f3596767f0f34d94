"""CSV and its relatives, gzipped or not."""

import csv
import glob
import gzip
import zlib
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

from ..errors import InputError
from .database import Database, literal
from .header import HEADER_SEARCH_ROWS, find_header
from .roles import plain
from .table import Table

_SEPARATORS = ",;\t| "
_HEAD_CHARACTERS = 1 << 17  # the longest value that the csv module takes
_WKT_COLUMNS = {"geom", "geometry", "thegeom", "wkt"}


def open_delimited(database: Database, path: Path, view: str) -> Table:
    """Work out the separator and the header from the first lines, and leave the rest to DuckDB."""
    lines = _first_lines(path)
    separator, header = max(
        ((s, find_header(list(csv.reader(lines, delimiter=s)))) for s in _SEPARATORS),
        key=lambda candidate: candidate[1].fit if candidate[0] != " " else candidate[1].fit[:2],
    )
    if not header.columns:
        raise InputError(f"{path.name} is empty. Choose a file with a header and rows.")

    count = len(header.columns)
    types = ", ".join(f"f{i}: 'VARCHAR'" for i in range(count + 1))
    fields = [f"nullif(trim(f{i}), '') AS c{i}" for i in range(count)]
    wkt = [i for i, column in enumerate(header.columns) if plain(column) in _WKT_COLUMNS]
    if wkt:
        fields.append(f"try(f{wkt[0]}::GEOMETRY) AS geometry")
    database.execute(f"""
        CREATE VIEW {view} AS SELECT {", ".join(fields)}, NULL AS fid FROM read_csv(
            {literal(glob.escape(str(path.absolute())))}, columns = {{{types}}},
            delim = {literal(separator)}, quote = '"', escape = '"', skip = {header.first_row},
            compression = '{"gzip" if _is_gzip(path) else "none"}', header = false,
            auto_detect = false, hive_partitioning = false, null_padding = true,
            strict_mode = false, parallel = false, buffer_size = 4_000_000)
        -- A value beyond the last column means that the row's other values are out of place.
        WHERE CASE WHEN trim(f{count}) != '' THEN error('too many values') ELSE true END""")
    place = partial(_line, path, separator, header.first_row)
    return Table(database, path.name, view, header.columns, place, bool(wkt))


def _first_lines(path: Path) -> list[str]:
    try:
        with _open(path) as file:
            return file.read(_HEAD_CHARACTERS).split("\n")[:HEADER_SEARCH_ROWS]
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path.name} cannot be read ({error}). Check the file.") from None


def _line(path: Path, separator: str, first_row: int, row: int) -> str:
    """Name a row by its line, which DuckDB does not count where lines are blank."""
    with _open(path) as file:
        reader = csv.reader(file, delimiter=separator)
        next(islice(filter(None, islice(reader, first_row, None)), row - 1, None), None)
        return f"line {reader.line_num}"


def _open(path: Path) -> TextIO:
    if _is_gzip(path):
        return gzip.open(path, "rt", encoding="utf-8-sig")
    return path.open(encoding="utf-8-sig")


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"
