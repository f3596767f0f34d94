"""The flat map, in metres, on which distances are measured."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import pyproj

from .arrays import Floats

M_PER_DEGREE = 111_195.0  # of latitude


def steps_km(lon: Floats, lat: Floats) -> Floats:
    """Return the rough distance from each position to the next, with no map."""
    step_deg = np.hypot(np.diff(lon) * np.cos(np.radians(lat[1:])), np.diff(lat))
    return np.asarray(M_PER_DEGREE / 1000 * step_deg)


class Projection(NamedTuple):
    """A stereographic map around a centre. Its scale is right to 0.1% within 400 km."""

    lon: float
    lat: float

    @classmethod
    def around(cls, lon: Floats, lat: Floats) -> Self:
        """Return the map centred on these positions, also if they span the date line."""
        east = np.radians(lon)
        mean_lon = np.degrees(np.arctan2(np.sin(east).mean(), np.cos(east).mean()))
        return cls(round(float(mean_lon), 2), round(float(lat.mean()), 2))

    def to_metres(self, lon: Floats, lat: Floats) -> Floats:
        """Return x and y, shaped (n, 2)."""
        return self._convert(lon, lat, inverse=False)

    def to_degrees(self, xy: Floats) -> Floats:
        """Return longitude and latitude, shaped (n, 2)."""
        return self._convert(xy[:, 0], xy[:, 1], inverse=True)

    def _convert(self, first: Floats, second: Floats, inverse: bool) -> Floats:
        direction = "INVERSE" if inverse else "FORWARD"
        return np.column_stack(_transformer(self).transform(first, second, direction=direction))


@lru_cache(maxsize=8)
def _transformer(centre: Projection) -> pyproj.Transformer:
    return pyproj.Transformer.from_pipeline(
        f"+proj=sterea +lon_0={centre.lon} +lat_0={centre.lat} +ellps=WGS84"
    )
