"""Making the columns of result tables from arrays."""

import numpy as np
import pyarrow as pa
import shapely

from ..arrays import Floats, Ints, owners_of
from ..routes import Outcome

# A table's geometry is WKB in longitude and latitude, in a column named after its type.
POINT, LINE, POLYGON = GEOMETRIES = "Point", "LineString", "Polygon"


def times(time_s: Floats) -> pa.Array:
    """Return UTC times to the millisecond. NaN becomes null."""
    missing = np.isnan(time_s)
    milliseconds = np.round(np.where(missing, 0, time_s) * 1000).astype(np.int64)
    return pa.array(milliseconds, pa.timestamp("ms", "UTC"), mask=missing)


def numbers(values: Floats, decimals: int) -> pa.Array:
    """Return numbers, rounded so as not to claim a precision that they lack. NaN becomes null."""
    return pa.array(np.round(values, decimals), pa.float64(), mask=np.isnan(values))


def reasons(outcome: Ints) -> pa.Array:
    """Return why trips have no route: null for those that have one, or may get one."""
    return pa.array([code.reason if code else None for code in Outcome]).take(outcome)


def taken(values: pa.Array, index: Ints) -> pa.Array:
    """Return the values at an index, or null where it is -1."""
    return values.take(pa.array(index, mask=index < 0))


def points(lon: Floats, lat: Floats) -> pa.Array:
    """Return points."""
    return pa.array(shapely.to_wkb(shapely.points(lon, lat)), pa.binary())


def lines(start: Ints, lonlat: Floats) -> pa.Array:
    """Return lines, given the flat layout of their vertices."""
    shapes = shapely.linestrings(lonlat, indices=owners_of(start))
    return pa.array(shapely.to_wkb(shapes), pa.binary())
