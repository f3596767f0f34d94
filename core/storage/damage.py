"""Telling a damaged GeoPackage from one that its user has edited.

A result carries a checksum of its bytes, with one of SQLite's header. Every edit changes that
header, which counts the changes. So under the same header, any other byte is damage. A file that
was edited, or has no checksum, is judged by its structure.

Nearly all of a large result is the lines of its routes, which few jobs read. So a second checksum
covers the rest: the schema, and every chunk but those `from` one `to` another that they fill.
"""

import os
import re
import sqlite3
import struct
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from ..base.errors import InputError, ResourceError

CHECKSUM = "checksum"  # its key in the layer `run`
_SEAL = "crc32 header:{} file:{} from:{} to:{} rest:{}"
UNSEALED = _SEAL.format(*["-" * 8] * 5)  # its value until the file is complete
ROUTES = "routes"
_NUMBER = re.compile(r"(?<=:)[0-9a-f]{8}")
_SCHEMA = ("SELECT * FROM sqlite_master", "SELECT * FROM gpkg_extensions")
_HEADER_BYTES = 100
_CHUNK_BYTES = 1 << 20  # whole pages, so that none cuts a short row
_LOCK_BYTE = 1 << 30  # SQLite leaves the page that holds it blank


def seal(path: Path, routes: range = range(0)) -> None:
    """Put the checksum into a complete, closed result, in place, so that no other byte changes.

    `routes` are bytes that only readers of that layer need.
    """
    lines = range(routes.start // _CHUNK_BYTES + 1, routes.stop // _CHUNK_BYTES) or range(0)
    with closing(sqlite3.connect(path)) as database:
        whole = _checksum(path, database, UNSEALED)
        rest = _checksum(path, database, UNSEALED, lines) if lines else whole
    numbers = header_checksum(path), whole, lines.start, lines.stop, rest
    blank, checksum = UNSEALED.encode(), _SEAL.format(*(f"{n:08x}" for n in numbers)).encode()
    with path.open("r+b") as file:
        for number, chunk in _chunks(path, _CHUNK_BYTES, lines):
            if blank in chunk:
                file.seek(number * _CHUNK_BYTES)
                file.write(chunk.replace(blank, checksum))
        file.flush()
        os.fsync(file.fileno())


def check_geopackage(path: Path, layer: str | None = None) -> None:
    """Refuse a damaged file, of which GDAL would read a part and say nothing.

    A result is checked whole, but for a large one's routes if another `layer` is wanted. Of any
    other file, which may be huge, only the `layer` is.
    """
    name = quote(path.absolute().as_posix())  # unlike as_uri, this leaves a network drive no host
    try:
        address = f"file://{name if name.startswith('/') else '/' + name}?mode=ro"
        with closing(sqlite3.connect(address, uri=True)) as file:
            file.execute("PRAGMA ignore_check_constraints = ON")  # they are about values
            is_whole = _is_whole(path, file, layer)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise ResourceError(f"{path.name} is being edited. Save the edits first.") from None
        # Others say only that the check cannot be made, as of a table that calls GDAL's functions.
        is_whole = not error.sqlite_errorname.startswith("SQLITE_IOERR")
    except (sqlite3.Error, UnicodeDecodeError):
        is_whole = False
    if not is_whole:
        raise damage_error(path)


def damage_error(path: Path) -> InputError:
    """Return the error for a file that is not as it was written."""
    return InputError(f"{path} is damaged. Copy it again from its source, or make it again.")


def crc32(path: Path) -> int:
    """Return the checksum of a file."""
    total = 0
    for _, chunk in _chunks(path, _CHUNK_BYTES):
        total = zlib.crc32(chunk, total)
    return total


def _is_whole(path: Path, file: sqlite3.Connection, layer: str | None) -> bool:
    columns = {name for (name,) in file.execute("SELECT name FROM pragma_table_info('run')")}
    if not columns >= {"key", "value"}:
        only = "('" + layer.replace("'", "''") + "')" if layer else ""
        return file.execute(f"PRAGMA quick_check{only}").fetchall() == [("ok",)]
    noted = file.execute("SELECT value FROM run WHERE key = ?", [CHECKSUM]).fetchone()
    log = path.with_name(path.name + "-wal")
    is_settled = not (log.exists() and log.stat().st_size)  # or else edits are still beside it
    numbers = [int(number, 16) for number in _NUMBER.findall(str(noted[0]))] if noted else []
    if is_settled and len(numbers) > 1 and numbers[0] == header_checksum(path):
        lines = range(*numbers[2:4]) if len(numbers) > 3 else range(0)
        if layer in (None, ROUTES) or not lines:
            return _checksum(path, file, noted[0]) == numbers[1]
        return _checksum(path, file, noted[0], lines) == numbers[-1]
    is_sound = file.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]
    return is_sound and not (is_settled and _has_blank_page(path))


def header_checksum(path: Path) -> int:
    """Return the checksum of SQLite's header, which every saved edit changes."""
    with path.open("rb") as file:
        return zlib.crc32(file.read(_HEADER_BYTES))


def _checksum(path: Path, file: sqlite3.Connection, noted: str, but: range = range(0)) -> int:
    """Return the checksum of a file as it was before `noted` was put in, `but` for some chunks."""
    total, blank = 0, _NUMBER.sub("-" * 8, noted)
    for query in _SCHEMA if but else ():  # whose pages may lie among those chunks
        total = zlib.crc32(repr((but, file.execute(query).fetchall())).encode(), total)
    for _, chunk in _chunks(path, _CHUNK_BYTES, but):
        total = zlib.crc32(chunk.replace(noted.encode(), blank.encode()), total)
    return total


def _has_blank_page(path: Path) -> bool:
    """Look for a zeroed page that is in use. SQLite misses one that ends a long value."""
    with path.open("rb") as file:
        size, trunk = struct.unpack(">16xH14xI", file.read(36))
        size = 1 << 16 if size == 1 else size
        unused = {_LOCK_BYTE // size + 1}
        while trunk:  # the list of free pages, which is known to be sound
            file.seek((trunk - 1) * size)
            unused.add(trunk)
            trunk, count = struct.unpack(">II", file.read(8))
            unused.update(struct.unpack(f">{count}I", file.read(4 * count)))
    blank = bytes(size)
    return any(page == blank and n + 1 not in unused for n, page in _chunks(path, size))


def _chunks(path: Path, size: int, but: range = range(0)) -> Iterator[tuple[int, bytes]]:
    with path.open("rb", _CHUNK_BYTES) as file:
        for number in range(-(-path.stat().st_size // size)):
            if number not in but:
                file.seek(number * size)
                yield number, file.read(size)
