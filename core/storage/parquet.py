"""Result tables as Parquet files. Those with geometry are GeoParquet 1.1."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from .columns import LINE, geometry_column
from .damage import damage_error

_CHECKED = b"celltrail:page_checksums"  # marks a file that has them, as those of 0.1.0 do not
_BLANK_PAGE = bytes(4096)  # of a disk. Snappy leaves no such run of zeros.


def write_parquet(table: pa.Table, path: Path) -> None:
    """Write a table of a result."""
    metadata = {_CHECKED: "crc32"}
    if kind := geometry_column(table):
        # With no CRS stated, GeoParquet means longitude and latitude.
        columns = {"geometry": {"encoding": "WKB", "geometry_types": [kind]}}
        geo = {"version": "1.1.0", "primary_column": "geometry", "columns": columns}
        table = table.rename_columns({kind: "geometry"})
        metadata[b"geo"] = json.dumps(geo)
    times = [field.name for field in table.schema if pa.types.is_timestamp(field.type)]
    pq.write_table(
        table.replace_schema_metadata(metadata),
        path,
        # Lines do not shrink, and trying takes most of the time.
        compression={
            name: "none" if name == "geometry" and kind == LINE else "snappy"
            for name in table.column_names
        },
        use_dictionary=[field.name for field in table.schema if field.type == pa.string()],
        column_encoding=dict.fromkeys(times, "DELTA_BINARY_PACKED"),
        write_statistics=False,
        write_page_checksum=True,
    )


def read_parquet(
    path: Path, columns: list[str] | None = None, coded: list[str] | None = None
) -> pa.Table:
    """Return the table as it was written. The `coded` columns stay as dictionaries."""
    try:
        with pq.ParquetFile(path, read_dictionary=coded, page_checksum_verification=True) as file:
            about, table = file.metadata, file.read(columns).replace_schema_metadata()
        noted = about.metadata or {}
        geo = json.loads(noted.get(b"geo", "{}"))
    except (OSError, ValueError):
        raise damage_error(path) from None
    is_snappy = about.num_row_groups and about.row_group(0).column(0).compression == "SNAPPY"
    if len(table) != about.num_rows or (
        is_snappy and _CHECKED not in noted and _BLANK_PAGE in path.read_bytes()
    ):
        raise damage_error(path)
    if "geometry" not in table.column_names:
        return table
    return table.rename_columns({"geometry": geo["columns"]["geometry"]["geometry_types"][0]})


def count_rows(path: Path) -> int:
    """Return how many rows a file has. A file that was cut short raises `ArrowInvalid`."""
    return int(pq.read_metadata(path).num_rows)
