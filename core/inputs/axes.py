"""Noticing longitude and latitude that are swapped from land to land, where no roads show it.

People move about as far north and south as east and west. Swapped, their steps come out stretched
north to south, by one over the cosines of both the longitude and the latitude.
"""

import numpy as np

from ..base.arrays import owners_of
from ..tables.readings import two_way_positions
from .records import Batch, RecordCounts

_STRETCHED = 1.4  # real towns give 0.8 to 1.2
_FEWEST_STEPS, _FEWEST_TRACKS = 500, 20  # fewer may well keep to one road
_USUAL = 0.9  # the share of the steps that count: a few far journeys would outweigh a town's


def check_axes(records: RecordCounts) -> None:
    """Refuse records whose steps are stretched as they stand, and even the other way round."""
    positions = two_way_positions()
    if positions and looks_swapped(records.sample):
        positions.refuse_order(f"in {records.info.timezone}, where the trips come out stretched")


def looks_swapped(sample: Batch) -> bool:
    """Say whether many tracks' steps are far likelier with longitude and latitude swapped."""
    track, steps = owners_of(sample.start), np.abs(np.diff([sample.lon, sample.lat]))
    is_step = (np.diff(track) == 0) & (steps.sum(axis=0) > 0)
    if is_step.sum() < _FEWEST_STEPS or len(np.unique(track[1:][is_step])) < _FEWEST_TRACKS:
        return False
    steps = steps[:, is_step]
    length = np.hypot(*steps)
    of_lon, of_lat = steps[:, length <= np.quantile(length, _USUAL)].sum(axis=1)
    cos_lon, cos_lat = np.cos(np.radians(np.nanmedian([sample.lon, sample.lat], axis=1)))
    is_stretched = of_lat > _STRETCHED * cos_lat * of_lon
    return bool(is_stretched and 1 / _STRETCHED < of_lon / (cos_lon * of_lat) < _STRETCHED)
