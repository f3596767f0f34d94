"""Reading a result back, from its GeoPackage, from Parquet beside that, or from memory."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyogrio

from ..base.arrays import Ints
from ..base.errors import InputError
from .columns import geometry_column
from .damage import ROUTES, check_geopackage, header_checksum
from .geopackage import readable
from .link_index import LinkIndex
from .parquet import count_rows, read_parquet
from .writer import FORMAT_VERSION

_BATCH_ROWS = 500_000


class ResultReader:
    """A result's layers as Arrow tables, in which any geometry is WKB named `geometry`."""

    def __init__(self, source: Any, job: str) -> None:
        """`source` is a path, or the layers by name. `job` is the one that should have made it."""
        self._cure = f"Choose the GeoPackage that {job} wrote."
        self.path: Path | None = None
        self._given: Mapping[str, Any] | None = None
        self._beside: dict[str, dict[str, Any]] = {}
        self._index: dict[str, Any] = {}
        self._columns: dict[str, list[str]] = {}
        self._files: dict[str, list[Path]] = {}
        self._checked: set[bool] = set()  # with the routes, and without
        if isinstance(source, Mapping):
            source = getattr(source, "source", source)  # of the Python API's result
        if isinstance(source, Mapping):
            self.name, self._given, self.layers = "The result", source, list(source)
            self.facts = dict(self.table("run", ["key", "value"]).to_pandas().to_numpy())
        elif isinstance(source, str):
            self._open(Path(source.partition("|layername=")[0]))  # QGIS names one of its layers
        else:
            raise InputError(f"Give the whole result of {job}, or the path of its file.")
        if self.facts.get("format_version", "1") not in map(str, range(1, FORMAT_VERSION + 1)):
            raise InputError(f"{self.name} was written by a later CellTrail. Upgrade this one.")

    def table(self, layer: str, columns: list[str] | None = None) -> pa.Table:
        """Return these columns of a layer, or all."""
        return pa.concat_tables(self.batches(layer, columns))

    def columns(self, layer: str) -> list[str]:
        """Return the names of a layer's columns."""
        if layer not in self._columns:
            self._columns[layer] = next(self.batches(layer)).column_names
        return self._columns[layer]

    def stamp(self) -> str:
        """Return a text that changes whenever any of the result's files does, if it has files."""
        if not self.path:
            return ""
        path = self.path.absolute()
        files: list[Path | os.DirEntry[str]] = [path, Path(f"{path.resolve()}-wal")]
        for noted in filter(None, [*self._beside.values(), self._index]):
            with suppress(OSError):
                files += os.scandir(path.with_name(noted["folder"]))
        found: list[object] = [self.path, path, header_checksum(path)]
        for file in files:
            with suppress(OSError):
                if (stat := file.stat()).st_size:
                    found.append((file.name, stat.st_size, stat.st_mtime_ns, stat.st_ino))
        return repr(found)

    def link_index(self, rows_of: Callable[[pa.Array], Ints]) -> LinkIndex | None:
        """Open the index, unless there is none beside the result, or only another run's."""
        if not (self.path and self._index and self.files("route_links")):
            return None
        folder = self.path.absolute().with_name(self._index["folder"])
        return LinkIndex(folder, rows_of) if LinkIndex.is_at(folder, self._index["files"]) else None

    def files(self, layer: str) -> list[Path]:
        """Return a layer's Parquet files, if it is kept so. Each holds whole users or trips."""
        # Only now, as many a result is never read back. Only a large one is checked in part.
        is_whole = layer == ROUTES or "route_links" not in self._beside
        if self.path and self._checked.isdisjoint({True, is_whole}):
            check_geopackage(self.path, None if is_whole else layer)
            self._checked.add(is_whole)
        if layer in self._beside and layer not in self._files and self.path:
            folder = self.path.absolute().with_name(self._beside[layer]["folder"])
            files = sorted(folder.glob("part-*.parquet"))
            with self._reading():
                rows = sum(map(count_rows, files)) if files else None
            if rows != self._beside[layer]["rows"]:
                raise InputError(
                    f"{folder} is missing, incomplete or of another run. It holds the {layer} of"
                    f" {self.name}: copy the two together."
                )
            self._files[layer] = files
        return self._files.get(layer, [])

    def batches(self, layer: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """Yield a layer in one or more pieces."""
        lack = InputError(
            f"{self.name} has no layer {layer} with {', '.join(columns or ['rows'])}. {self._cure}"
        )
        files = self.files(layer)
        if layer not in self.layers:
            raise lack
        with self._reading():
            for table in self._pieces(layer, files, columns):
                if kind := geometry_column(table):
                    table = table.rename_columns({kind: "geometry"})
                if not set(columns or []) <= set(table.column_names):
                    raise lack
                yield table.select(columns) if columns else table

    def _pieces(
        self, layer: str, files: list[Path], columns: list[str] | None
    ) -> Iterator[pa.Table]:
        if self._given is not None:
            yield _as_arrow(self._given[layer])
        elif files:
            yield from (read_parquet(file, columns) for file in files)
        elif self.path:
            with (
                readable(self.path) as path,
                pyogrio.open_arrow(
                    path,
                    layer=layer,
                    columns=columns,
                    read_geometry=not columns or "geometry" in columns,
                    batch_size=_BATCH_ROWS,
                    use_pyarrow=True,
                ) as (about, reader),
            ):
                names = [
                    "geometry" if n == about["geometry_name"] else n for n in reader.schema.names
                ]
                yield reader.schema.empty_table().rename_columns(names)
                yield from (pa.table(batch).rename_columns(names) for batch in reader)

    def _open(self, path: Path) -> None:
        if not os.path.exists(path):  # noqa: PTH110 (unlike pathlib's, this never raises)
            raise InputError(f"{path} does not exist. Check the path.")
        self.name, self.path = path.name, path
        with self._reading(), closing(sqlite3.connect(path)) as file:
            layers = [name for (name,) in file.execute("SELECT table_name FROM gpkg_contents")]
            self.facts = dict(file.execute("SELECT key, value FROM run"))
            self._beside = json.loads(self.facts.get("beside", "{}"))
            self._index = json.loads(self.facts.get("index", "{}"))
        self.layers = list(dict.fromkeys([*layers, *self._beside]))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, RuntimeError, pa.ArrowInvalid, json.JSONDecodeError):
            # GDAL's are RuntimeErrors.
            raise InputError(
                f"{self.name} cannot be opened as a result: it is damaged, or is none. {self._cure}"
            ) from None


def _as_arrow(layer: Any) -> pa.Table:
    if isinstance(layer, pa.Table):
        return layer
    return pa.table(layer.to_wkb() if hasattr(layer, "to_wkb") else layer)
