"""CSV and its relatives, gzipped or not."""

import csv
import glob
import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from ..errors import InputError
from .database import Database, literal
from .header import HEADER_SEARCH_ROWS, find_header
from .roles import WKT_SHAPES, find, find_wkt, plain
from .table import Table, check_width

_SEPARATORS = ",;\t| "
_BANDICOOT = {"interaction", "correspondentid"}  # its records are one file for each user
_HEAD_CHARACTERS = 1 << 17
_BUFFER_BYTES = 4_000_000  # room for a long route as WKT


def open_delimited(database: Database, path: Path, view: str) -> Table:
    """Work out the separator and the header from the first lines, and leave the rest to DuckDB."""
    with _open(path) as file:
        lines = file.read(_HEAD_CHARACTERS).split("\n")[:HEADER_SEARCH_ROWS]
    separator, header = max(
        ((s, find_header(list(csv.reader(lines, delimiter=s)))) for s in _SEPARATORS),
        key=lambda candidate: candidate[1].fit if candidate[0] != " " else candidate[1].fit[:2],
    )
    if not header.columns:
        raise InputError(f"{path.name} is empty. Choose a file with a header and rows.")

    check_width(path.name, header.columns)
    count = len(header.columns)
    text = _Text(path, separator, header.first_row, count)
    types = ", ".join(f"f{i}: 'VARCHAR'" for i in range(count + 1))
    fields = [f"nullif(trim(f{i}), '') AS c{i}" for i in range(count)]
    columns = header.columns
    if set(map(plain, columns)) >= _BANDICOOT and not find(columns, "user_id"):
        columns = [*columns, "user_id"]
        fields.append(f"{literal(path.name.removesuffix('.gz').rpartition('.')[0])} AS c{count}")
    wkt = find_wkt(header.columns)
    has_wkt = wkt is not None and any(re.search(WKT_SHAPES, line) for line in lines)
    if has_wkt:
        fields.append(f"try(f{wkt}::GEOMETRY) AS geometry")
    database.execute(f"""
        CREATE VIEW {view} AS SELECT {", ".join(fields)}, NULL AS fid FROM read_csv(
            {literal(glob.escape(str(path.absolute())))}, columns = {{{types}}},
            delim = {literal(separator)}, quote = '"', escape = '"', skip = {header.first_row},
            compression = '{"gzip" if _is_gzip(path) else "none"}', header = false,
            auto_detect = false, hive_partitioning = false, null_padding = true,
            strict_mode = false, parallel = false, buffer_size = {_BUFFER_BYTES})
        WHERE CASE WHEN trim(f{count}) != '' OR regexp_matches(
            concat({", ".join(f"f{i}" for i in range(count))}), {literal(text.swallowed_row)})
            THEN error('see _Text.damage') ELSE true END""")  # nosec B608
    return Table(database, path.name, view, columns, text.place, text.damage, has_wkt)


class _Text(NamedTuple):
    """Finds lines for messages, since DuckDB does not count the blank ones."""

    path: Path
    separator: str
    first_row: int
    width: int

    @property
    def swallowed_row(self) -> str:
        """A pattern for a whole row within a value, which is what an unclosed quote leaves."""
        return f"\n([^\n{self.separator}]*[{self.separator}]){{{min(self.width - 1, 999)}}}"

    def place(self, row: int) -> str:
        return f"line {next(islice(self._rows(), row - 1, None))[0]}"

    def damage(self) -> str:
        """Find what the view refuses: the rows whose values may be out of place."""
        previous = self.first_row
        for line, values in self._rows():
            if re.search(self.swallowed_row, "".join(values)):
                return f"{self.path.name}, line {previous + 1}, opens a quote. Close or remove it."
            previous = line
            if any(value.strip() for value in values[self.width :]):
                return (
                    f"{self.path.name}, line {line}, has more values than the header has names."
                    f" Put values that hold {self.separator!r} in quotes."
                )
        return f"{self.path.name} cannot be read. Check that it is whole and its quotes are closed."

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        with _open(self.path) as file:
            lines = iter(partial(file.readline, 2 * _BUFFER_BYTES), "")  # one may have no end
            reader = csv.reader(lines, delimiter=self.separator)
            yield from ((reader.line_num, r) for r in islice(reader, self.first_row, None) if r)


@contextmanager
def _open(path: Path) -> Iterator[TextIO]:
    csv.field_size_limit(max(csv.field_size_limit(), _BUFFER_BYTES))
    try:
        with (gzip.open if _is_gzip(path) else open)(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"{path.name} cannot be read ({error}). Check the file.") from None


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"
