"""Several files as one table: a folder, or a pattern such as `records/*.csv`."""

import glob
from collections.abc import Collection
from pathlib import Path

from .. import limits
from ..errors import InputError
from ..parameters import UNFINISHED
from .roles import plain
from .table import Table


def files_of(source: str, suffixes: Collection[str]) -> list[Path]:
    """Return the files of these kinds that a folder holds or a pattern names, in order."""
    is_folder = Path(source).is_dir()
    pattern = str(Path(glob.escape(source), "**", "*")) if is_folder else source
    files = []
    for path in map(Path, glob.iglob(pattern, recursive=True)):  # noqa: PTH207 (it may be absolute)
        within = [path, *path.parents][: len(path.relative_to(source).parts) if is_folder else 1]
        is_table = path.suffix.lower() in suffixes and path.is_file() and path.stat().st_size
        if is_table and not any(map(_is_no_input, within)):
            files.append(path)
        limits.check_limit(source, len(files), limits.FILES, "files", "Join them into fewer.")
    return sorted(files)


def _is_no_input(path: Path) -> bool:
    """Tell what Spark and Hive mark as no data, and the parts of our own results."""
    is_beside = path.is_dir() and path.with_suffix("").with_suffix(".gpkg").is_file()
    return (
        path.name.startswith("_") or path.suffix == UNFINISHED or (is_beside and bool(path.suffix))
    )


def aligned(table: Table, first: Table) -> str:
    """Return SQL for a table's columns as those of the first. Their order and case may differ."""
    own = {plain(column): table.sql(column) for column in table.columns}
    if table.columns == first.columns:
        fields = list(map(table.sql, table.columns))
    elif len(own) == len(first.columns) and own.keys() == set(map(plain, first.columns)):
        fields = [own[plain(column)] for column in first.columns]
    else:
        raise InputError(
            f"{table.name} has other columns than {first.name}: {', '.join(table.columns)}."
            " Move it out of the folder, or name the files by a pattern such as day*.csv."
        )
    return ", ".join(f"{field} AS c{i}" for i, field in enumerate(fields))


def joined(tables: list[Table], name: str, view: str) -> Table:
    """Put tables end to end."""
    first, selects = tables[0], []
    for table in tables:
        geometry = "geometry" if first.has_geometry and table.has_geometry else "NULL"
        selects.append(
            f"SELECT {aligned(table, first)}, NULL AS fid, {geometry} AS geometry FROM {table.view}"  # nosec B608
        )
    while len(selects) > 1:  # as a tree, because DuckDB limits how deep a query is
        selects = [
            " UNION ALL ".join(f"({select})" for select in selects[i : i + 16])
            for i in range(0, len(selects), 16)
        ]
    first.database.execute(f"CREATE VIEW {view} AS {selects[0]}")

    def place(row: int) -> str:
        for table in tables:
            [(rows,)] = table.query(f"SELECT count(*) FROM {table.view}")  # nosec B608
            if row <= rows:
                break
            row -= rows
        return f"{table.name}, {table.place(row)}"

    def damage() -> str:
        """Read each in turn, so that the damaged one raises its own error."""
        for table in tables:
            table.query(f"SELECT count(COLUMNS(*)) FROM {table.view}")  # nosec B608
        return first.damage()

    return Table(
        first.database, name, view, first.columns, place, damage, first.has_geometry, first.crs
    )
