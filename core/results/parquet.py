"""Result tables as Parquet files. Those with geometry are GeoParquet 1.1."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from .columns import geometry_column


def write_parquet(table: pa.Table, path: Path) -> None:
    """Write a table of a result."""
    if kind := geometry_column(table):
        # With no CRS stated, GeoParquet means longitude and latitude.
        columns = {"geometry": {"encoding": "WKB", "geometry_types": [kind]}}
        geo = {"version": "1.1.0", "primary_column": "geometry", "columns": columns}
        table = table.rename_columns({kind: "geometry"})
        table = table.replace_schema_metadata({"geo": json.dumps(geo)})
    times = [field.name for field in table.schema if pa.types.is_timestamp(field.type)]
    pq.write_table(
        table,
        path,
        compression="snappy",
        use_dictionary=[field.name for field in table.schema if field.type == pa.string()],
        column_encoding=dict.fromkeys(times, "DELTA_BINARY_PACKED"),
        write_statistics=False,
    )


def read_parquet(
    path: Path, columns: list[str] | None = None, coded: list[str] | None = None
) -> pa.Table:
    """Return the table as it was written. The `coded` columns stay as dictionaries."""
    with pq.ParquetFile(path, read_dictionary=coded) as file:
        geo = json.loads((file.metadata.metadata or {}).get(b"geo", "{}"))
        table = file.read(columns).replace_schema_metadata()
    if "geometry" not in table.column_names:
        return table
    return table.rename_columns({"geometry": geo["columns"]["geometry"]["geometry_types"][0]})


def count_rows(path: Path) -> int:
    """Return how many rows a file has. A file that was cut short raises `ArrowInvalid`."""
    return int(pq.read_metadata(path).num_rows)
