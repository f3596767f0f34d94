"""Where a job's tables go: into a GeoPackage, or into memory for the Python API."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa
import pyogrio

from ..errors import InputError
from ..outputs import check_target, whole_file
from ..parameters import Job
from ..settings import Settings
from .columns import GEOMETRIES

FORMAT_VERSION = 1
_ROWS_PER_WRITE = 200_000  # each write opens the file again
_INDEXED = ("trip_id", "user_id", "stay_id")  # what the dock looks rows up by


class Store:
    """Collects tables by layer. Given a file, it moves them there whenever they grow large."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._held: dict[str, list[pa.Table]] = {}
        self._written: dict[str, list[str]] = {}

    def add(self, **tables: pa.Table) -> None:
        """Append rows to layers. An empty table still makes its layer."""
        for layer, table in tables.items():
            held = self._held.setdefault(layer, [])
            held.append(table)
            if self._path and sum(map(len, held)) >= _ROWS_PER_WRITE:
                self._write(layer)

    def note(self, **facts: str) -> None:
        """Add facts about the run to the layer `run`."""
        self.add(run=pa.table({"key": list(facts), "value": list(facts.values())}))

    def tables(self) -> dict[str, pa.Table]:
        """Return the layers that are in memory."""
        return {layer: pa.concat_tables(parts) for layer, parts in self._held.items()}

    def finish(self) -> None:
        """Complete the file, if there is one."""
        if not self._path:
            return
        for layer in list(self._held):
            self._write(layer)
        with closing(sqlite3.connect(self._path)) as database:
            database.execute("PRAGMA synchronous = OFF")  # a draft, until it is renamed
            for layer, columns in self._written.items():
                for column in (name for name in _INDEXED if name in columns):
                    database.execute(f"CREATE INDEX {layer}_{column} ON {layer} ({column})")

    def _write(self, layer: str) -> None:
        table = pa.concat_tables(self._held.pop(layer))
        geometry = geometry_column(table)
        pyogrio.write_arrow(
            table,
            self._path,
            layer=layer,
            driver="GPKG",
            geometry_name=geometry,
            geometry_type=geometry,
            crs=geometry and "EPSG:4326",
            append=layer in self._written,
            dataset_options={"VERSION": "1.2"},  # older QGIS warns of later versions
            layer_options={"GEOMETRY_NAME": "geom"} if geometry else None,
        )
        self._written[layer] = table.column_names


def geometry_column(table: pa.Table) -> str | None:
    """Return the name of a table's geometry, if it has one."""
    return next((name for name in GEOMETRIES if name in table.column_names), None)


@contextmanager
def open_store(job: Job, settings: Settings) -> Iterator[Store]:
    """Yield the store of a run. Its file takes the place of `settings.out` when the block ends."""
    if settings.out is None:
        yield _new_store(None, job, settings)
        return
    check_target(job, settings, ".gpkg", settings.overwrite)
    _check_closed(settings.out)
    with whole_file(settings.out) as draft:
        try:
            yield _new_store(draft, job, settings)
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, sqlite3.Error) as e:
            raise OSError(str(e)) from e


def _new_store(path: Path | None, job: Job, settings: Settings) -> Store:
    # A data frame is named by its type: its text would show its rows.
    given = json.dumps(
        vars(settings), default=lambda v: str(v) if isinstance(v, Path) else type(v).__name__
    )
    store = Store(path)
    store.note(
        format_version=str(FORMAT_VERSION),
        version=version("celltrail"),
        job=job.name,
        settings=given,
    )
    return store


def _check_closed(out: Path) -> None:
    journal = out.with_name(out.name + "-wal")  # SQLite would apply it to the new file
    if out.exists() and journal.exists() and journal.stat().st_size:
        raise InputError(f"{out} is being edited. Close it there, or choose another name.")
