"""Visits per POI, from the result of `annotate`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..results.columns import milliseconds
from ..results.stored import Stored
from ..settings import Settings
from .disclosure import Published, publish
from .expansion import Expansion
from .slots import SLOTS, Calendar, calendar_of
from .tally import Bins, tallied
from .travellers import persons_of

_POI = ["poi_id", "poi_name", "category", "poi_lon", "poi_lat"]


def count_visits(settings: Settings, expansion: Expansion) -> tuple[pa.Table, Published, Calendar]:
    """Return the POIs, their visits by the time of arrival, and the calendar of the stays."""
    result = Stored(settings.places, "annotate")
    stays = result.table("stays", ["user_id", "start", *_POI])
    start_ms = milliseconds(stays["start"])
    calendar = calendar_of(start_ms, start_ms, result.facts["timezone"], settings)
    person, users = persons_of(stays["user_id"])
    weight = expansion.of(person, users) * np.asarray(pc.is_valid(stays["poi_lon"]))
    poi = stays["poi_id"].combine_chunks().dictionary_encode("encode").indices.to_numpy()
    visits = Bins.of(poi * np.int64(SLOTS) + calendar.slots(start_ms), person, weight)
    published = publish(tallied(settings.fewest_people, visits.take(weight > 0)), calendar)
    return stays.select(_POI).take(np.unique(poi, return_index=True)[1]), published, calendar
