"""Writing layers into a GeoPackage, and handing paths to GDAL.

pyogrio takes some paths for addresses: `!` names a member of an archive, and `;` ends a name.
"""

import glob
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError
from pyogrio.util import vsi_path

from ..parameters import INDEXED
from .columns import geometry_column

_SYNCHRONOUS = "OGR_SQLITE_SYNCHRONOUS"


def write_geopackage(path: Path, layers: Mapping[str, Iterable[pa.Table]]) -> dict[str, range]:
    """Add layers to a file that may be new, from one or more tables each. Failure is an `OSError`.

    Return the bytes that each layer added, unless it left room among them for a later one.
    """
    spans, size = {}, path.stat().st_size if path.exists() else 0
    try:
        with writable(path) as file, _unsynced():
            for layer, tables in layers.items():
                _write_layer(file, layer, tables)
                span = range(size, size := file.stat().st_size)
                spans[layer] = range(0) if _has_free_pages(file) else span
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA synchronous = OFF")  # a draft, until it is renamed
            for layer in layers:
                for column in INDEXED.get(layer, ()):
                    database.execute(f'CREATE INDEX {layer}_{column} ON {layer} ("{column}")')
    except (DataSourceError, DataLayerError, sqlite3.Error) as error:
        raise OSError(str(error)) from error
    return spans


@contextmanager
def _unsynced() -> Iterator[None]:
    """Keep GDAL from waiting for the disk several times a layer. Sealing does it once."""
    before = pyogrio.get_gdal_config_option(_SYNCHRONOUS)
    pyogrio.set_gdal_config_options({_SYNCHRONOUS: False})
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options({_SYNCHRONOUS: before})


def _write_layer(path: Path, layer: str, tables: Iterable[pa.Table]) -> None:
    """Stream a layer in one call, in which GDAL builds the spatial index in bulk."""
    first = next(rest := iter(tables))
    batches = (batch for table in chain([first], rest) for batch in table.to_batches())
    geometry = geometry_column(first)
    pyogrio.write_arrow(
        pa.RecordBatchReader.from_batches(first.schema, batches),
        path,
        layer=layer,
        driver="GPKG",
        geometry_name=geometry,
        geometry_type=geometry,
        crs=geometry and "EPSG:4326",
        dataset_options={"VERSION": "1.2"},  # older QGIS warns of later versions
        layer_options={"GEOMETRY_NAME": "geom"} if geometry else None,
    )


@contextmanager
def readable(path: Path) -> Iterator[Path]:
    """Yield a path under which GDAL finds a file, and those beside it such as a shapefile's."""
    path = path.absolute()
    if _is_plain(path):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="celltrail-") as folder:
        for file in {path, *path.parent.glob(f"{glob.escape(path.stem)}.*")}:
            alias = Path(folder, _plain_name(file))
            try:
                alias.symlink_to(file, file.is_dir())
            except OSError:  # Windows lets few users make links
                (shutil.copytree if file.is_dir() else shutil.copyfile)(file, alias)
        yield Path(folder, _plain_name(path))


@contextmanager
def writable(path: Path) -> Iterator[Path]:
    """Yield a path at which GDAL can make a file that is to be at `path` after the block."""
    path = path.absolute()
    if _is_plain(path):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="celltrail-") as folder:
        alias = Path(folder, _plain_name(path))
        if path.exists():
            shutil.copyfile(path, alias)
        yield alias
        shutil.copyfile(alias, path)


def _is_plain(path: Path) -> bool:
    return vsi_path(path) in (str(path), f"/vsizip/{path}")


def _plain_name(path: Path) -> str:
    return path.name.replace("!", "_").replace(";", "_")


def _has_free_pages(path: Path) -> bool:
    with closing(sqlite3.connect(path)) as database:
        return bool(database.execute("PRAGMA freelist_count").fetchone()[0])
