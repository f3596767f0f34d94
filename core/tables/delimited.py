"""CSV and its relatives, gzipped or not."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from ..base.errors import InputError
from .database import Database, file_list, literal
from .folders import bare_name, by_file, place_among
from .header import HEADER_SEARCH_ROWS, find_header, wkt_column
from .names import find, plain
from .table import Table, check_width

_SEPARATORS = ",;\t| "
_BANDICOOT = {"interaction", "correspondentid"}  # its records are one file for each user
_HEAD_CHARACTERS = 1 << 17
_BUFFER_BYTES = 4_000_000  # room for a long route as WKT


class TextLayout(NamedTuple):
    """How a file is written. Files that agree in this are read in one scan."""

    separator: str
    first_row: int
    columns: tuple[str, ...]
    is_gzip: bool


class Layouts:
    """Works out separators and headers from the first lines, once for files that start alike."""

    def __init__(self) -> None:
        self._by_header: dict[tuple[int, str], TextLayout] = {}
        self._headless: TextLayout | None = None

    def of(self, path: Path) -> TextLayout | None:
        """Return a file's layout, or None if it is blank."""
        lines = _first_lines(path)
        known = (self._by_header.get((lines.index(line), line)) for line in lines)
        layout = next(filter(None, known), None)
        if self._headless and not layout:
            again = _layout(lines, self._headless.separator)
            layout = again if again == self._headless else None
        if not layout and (layout := _layout(lines, _SEPARATORS)):
            header = lines[layout.first_row - 1] if layout.first_row else ""
            if any(name in header for name in layout.columns) and not header.count('"') % 2:
                self._by_header[layout.first_row - 1, header] = layout
            else:
                self._headless = layout
        return layout and layout._replace(is_gzip=_is_gzip(path))


def _layout(lines: list[str], separators: str) -> TextLayout | None:
    separator, header = max(
        ((s, find_header(list(csv.reader(lines, delimiter=s)))) for s in separators),
        key=lambda candidate: candidate[1].fit if candidate[0] != " " else candidate[1].fit[:2],
    )
    columns = tuple(header.columns)
    return TextLayout(separator, header.first_row, columns, False) if columns else None


def _first_lines(path: Path) -> list[str]:
    with _open(path) as file:
        return file.read(_HEAD_CHARACTERS).split("\n", HEADER_SEARCH_ROWS)[:HEADER_SEARCH_ROWS]


def open_delimited(
    database: Database, files: Mapping[Path, str], layout: TextLayout, view: str, what: str
) -> Table:
    """Have DuckDB read files of one layout, given with their names for the column `file`."""
    paths, columns, count = list(files), list(layout.columns), len(layout.columns)
    check_width(paths[0].name, columns)
    texts = [_Text(path, layout.separator, layout.first_row, count) for path in paths]
    types = ", ".join(f"f{i}: 'VARCHAR'" for i in range(count + 1))
    fields = [f"nullif(trim(f{i}), '') AS c{i}" for i in range(count)]
    heads = (_first_lines(path)[layout.first_row :] for path in paths)
    rows = csv.reader(next(filter(any, heads), []), delimiter=layout.separator)
    if (wkt := wkt_column(columns, list(rows), what)) is not None:
        fields.append(f"try(f{wkt}::GEOMETRY) AS geometry")
    if set(map(plain, columns)) >= _BANDICOOT and not find(columns, "user_id"):
        columns.append("user_id")
        fields.append(f"{by_file(list(map(bare_name, paths)))} AS c{count}")
    database.execute(f"""
        CREATE VIEW {view} AS SELECT {", ".join(fields)}, NULL AS fid,
            {by_file(list(files.values()))} AS file, file_index AS file_number
        FROM read_csv({file_list(paths)}, columns = {{{types}}},
            delim = {literal(layout.separator)}, quote = '"', escape = '"',
            skip = {layout.first_row}, compression = '{"gzip" if layout.is_gzip else "none"}',
            header = false, auto_detect = false, hive_partitioning = false, null_padding = true,
            strict_mode = false, parallel = false, buffer_size = {_BUFFER_BYTES})
        WHERE CASE WHEN trim(f{count}) != '' OR regexp_matches(
            concat({", ".join(f"f{i}" for i in range(count))}), {literal(texts[0].swallowed_row)})
            THEN error('see _Text.damage') ELSE true END""")  # nosec B608
    name = paths[0].name

    def damage() -> str:
        suspect = name if len(paths) == 1 else f"{name}, or a file beside it,"
        general = f"{suspect} cannot be read. Check that it is whole and its quotes are closed."
        return next(filter(None, (text.damage() for text in texts)), general)

    place = place_among(database, view, paths, lambda number, row: texts[number].place(row))
    return Table(database, name, view, columns, place, damage, wkt is not None, files=len(paths))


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

    def damage(self) -> str | None:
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
        return None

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
