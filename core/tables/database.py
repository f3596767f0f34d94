"""The private DuckDB database in which a job reads its tables."""

import glob
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import duckdb
import filelock

Database = duckdb.DuckDBPyConnection

MEMORY_LIMIT = "600MB"  # beyond this, tables and sorts spill to disk
_PREFIX, _LOCK = "celltrail-", "database.lock"
_TAKING_S = 10.0  # a lock's file is made a moment before the lock is taken


@contextmanager
def open_database(scratch: Path | None = None) -> Iterator[Database]:
    """Yield a database that downloads nothing and leaves nothing behind.

    What does not fit in memory goes under `scratch`, or else the system's temporary folder.
    """
    if scratch is None:
        remove_abandoned(tempfile.gettempdir())
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=scratch) as folder,
        filelock.FileLock(Path(folder, _LOCK)),
    ):
        config: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": folder,
            "memory_limit": MEMORY_LIMIT,
            "threads": 4,  # each thread needs its own share of that memory
        }
        with duckdb.connect(config=config) as database:
            database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            try:
                yield database
            except RuntimeError as error:
                if isinstance(error.__cause__, KeyboardInterrupt):  # during a query
                    raise error.__cause__ from None
                raise


@cache
def remove_abandoned(parent: str) -> None:
    """Remove the folders of jobs that were killed outright, since they may hold records."""
    for lock in Path(parent).glob(f"{_PREFIX}*/{_LOCK}"):
        with suppress(OSError):  # it is in use, or another user's
            if time.time() - lock.stat().st_mtime > _TAKING_S:
                with filelock.FileLock(lock).acquire(blocking=False):
                    pass
                shutil.rmtree(lock.parent)


def private_folder(database: Database) -> Path:
    """Return the folder that ends with the database."""
    [(folder,)] = database.execute("SELECT current_setting('temp_directory')").fetchall()
    return Path(folder)


def extend(rows: str, *stages: str) -> str:
    """Return SQL for the rows with columns added. Each stage may use those of the ones before."""
    for columns in stages:
        rows = f"(SELECT *, {columns} FROM {rows})"  # nosec B608
    return rows


def literal(text: str) -> str:
    """Return the text as an SQL value."""
    return "'" + text.replace("'", "''") + "'"


def file_list(files: Iterable[Path]) -> str:
    """Return SQL for these files, of which none is taken for a pattern."""
    return f"[{', '.join(literal(glob.escape(str(file.absolute()))) for file in files)}]"
