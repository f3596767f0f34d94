"""One trip's records, from a result that keeps them as Parquet, which QGIS may be unable to read.

A click waits for this. So it loads no GDAL, and reads only the one part that has the trip.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..base.errors import InputError
from .columns import POINT, milliseconds
from .parquet import count_rows, read_parquet


def trip_records(result: str, trip_id: str) -> list[dict[str, Any]]:
    """Return the rows as plain values: a time in ms since 1970, a point as WKB in hexadecimal."""
    try:
        part = _part_with(Path(result), trip_id)
    except (sqlite3.Error, OSError, LookupError, ValueError):
        raise InputError(
            f"The records of {Path(result).name} cannot be read. They lie in the folders beside"
            " it that are named like it: copy them together."
        ) from None
    if not part:
        return []
    records = read_parquet(part)
    records = records.filter(pc.equal(records["trip_id"], trip_id))
    plain = {
        "time": milliseconds(records["time"]),
        "geometry": [wkb.hex() for wkb in records[POINT].to_pylist()],
    }
    others = records.drop_columns(["time", POINT]).to_pydict()
    return list(pa.table(others | plain).to_pylist())


def _part_with(result: Path, trip_id: str) -> Path | None:
    """Feature ids count the trips from 1, part by part, and no edit changes them."""
    result.stat()  # or SQLite would make the file
    with closing(sqlite3.connect(result)) as file:
        beside = json.loads(dict(file.execute("SELECT key, value FROM run"))["beside"])
        found = file.execute("SELECT fid FROM trips WHERE trip_id = ?", [trip_id]).fetchone()
    if not found:
        return None
    trips, records = (result.with_name(beside[layer]["folder"]) for layer in ("trips", "records"))
    files = sorted(trips.glob("part-*.parquet"))
    ends = np.cumsum([count_rows(file) for file in files])
    part = records / files[int(np.searchsorted(ends, found[0]))].name
    if ends[-1] != beside["trips"]["rows"] or not part.is_file():
        raise LookupError
    return part
