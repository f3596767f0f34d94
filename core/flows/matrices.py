"""Origin-destination matrices."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Floats, Ints, Shapes
from ..errors import InputError
from ..projection import Projection
from ..tables.zones import OUTSIDE_ID, ZoneTable
from .disclosure import Published, publish
from .slots import SLOTS, Calendar
from .tally import Bins, tallied
from .travellers import Travellers
from .zones import OUTSIDE, Hexagons, locate

_SIZES_M = [size * 10**n for n in range(2, 6) for size in (2.5, 3.5, 5, 7, 10, 15, 20)][:-4]
_MOST = 0.7  # the share of trips that a grid must let be published


class Matrices(NamedTuple):
    """Trips between zones. A thing is an origin times the number of zones, plus a destination."""

    zone_id: pa.Array
    shape: Shapes  # None for the zone outside all others
    trips: Published  # sampled, and expanded
    times: Published  # of the trips that are timed: sampled, and minutes
    hexagon_m: float | None

    def ends(self, things: Ints) -> tuple[Ints, Ints]:
        """Return the origins and the destinations."""
        return things // len(self.shape), things % len(self.shape)


def between_zones(trips: Travellers, zones: ZoneTable, calendar: Calendar, fewest: int) -> Matrices:
    """Count trips between the user's zones, and one more for all that lies outside them."""
    zone = locate(zones.shape, trips.ends.reshape(-1, 2))
    zone_id, shape = zones.zone_id, zones.shape
    if (zone == OUTSIDE).all():
        raise InputError(
            f"No trip starts or ends in a zone of {zones.name}. Choose the zones of the routes'"
            " area, and check their CRS."
        )
    if (zone == OUTSIDE).any():
        zone_id = pa.concat_arrays([zone_id, pa.array([OUTSIDE_ID])])
        zone, shape = zone % len(zone_id), np.r_[shape, None]
    return Matrices(
        zone_id, shape, *_count(trips, _pairs(zone, len(shape)), calendar, fewest), None
    )


def between_hexagons(trips: Travellers, size_m: float, calendar: Calendar, fewest: int) -> Matrices:
    """Count trips between hexagons of a size, or if that is 0, the least that shows most trips."""
    lon, lat = trips.ends.reshape(-1, 2).T
    projection = Projection.around(lon, lat)
    xy = projection.to_metres(lon, lat)
    grid = Hexagons(projection, size_m or _fitted_size_m(projection, xy, trips.person, fewest))
    zone, code = pd.factorize(grid.locate(xy), sort=True)
    counted, timed = _count(trips, _pairs(zone, len(code)), calendar, fewest)

    # The very presence of a hexagon would tell that someone was there.
    shown = np.unique(np.r_[np.divmod(counted.things, len(code))])

    def renumbered(figures: Published) -> Published:
        origin, destination = np.searchsorted(shown, np.divmod(figures.things, len(code)))
        return figures._replace(things=origin * len(shown) + destination)

    zone_id = pa.array(np.arange(1, len(shown) + 1)).cast(pa.string())
    shapes = grid.shapes(code[shown])
    return Matrices(zone_id, shapes, renumbered(counted), renumbered(timed), grid.size_m)


def _fitted_size_m(projection: Projection, xy: Floats, person: Ints, fewest: int) -> float:
    def shows_most(size_m: float) -> bool:
        zone, code = pd.factorize(Hexagons(projection, size_m).locate(xy))
        pairs = tallied(fewest, Bins.of(_pairs(zone, len(code)), person))
        return bool(pairs.sums[pairs.is_full, 0].sum() >= _MOST * len(person))

    return float(_SIZES_M[bisect_left(_SIZES_M, True, hi=len(_SIZES_M) - 1, key=shows_most)])


def _pairs(zone: Ints, zones: int) -> Ints:
    return zone[::2].astype(np.int64) * zones + zone[1::2]


def _count(
    trips: Travellers, pair: Ints, calendar: Calendar, fewest: int
) -> tuple[Published, Published]:
    key = pair * SLOTS + calendar.slots(trips.start_ms, trips.purpose)
    counted = Bins.of(key, trips.person, trips.weight)
    timed = Bins.of(key, trips.person, (trips.end_ms - trips.start_ms) / 60_000).take(
        trips.is_timed
    )
    return publish(tallied(fewest, counted), calendar), publish(tallied(fewest, timed), calendar)
