"""From an input's records to stays and trips, one batch of users at a time."""

from collections import Counter
from typing import NamedTuple

from ..settings import Settings
from ..tables.records import Batch, Records
from ..tables.times import zone
from .footprints import cell_footprints
from .stays import StayRules, Stays, find_stays, silence_s
from .tracks import Tracks, clean_tracks
from .trips import Trips, given_trips, trips_between


class Travel(NamedTuple):
    """What a batch's records show."""

    tracks: Tracks
    stays: Stays | None  # None if the records came cut into trips
    trips: Trips
    set_aside: Counter[str]


class Cutter:
    """Holds what is fitted once to the whole input, so that batching cannot change a result."""

    def __init__(self, records: Records, settings: Settings) -> None:
        cells = records.cells
        self._footprints = cell_footprints(cells, records.cell_records > 0) if cells else None
        self._rules = None
        if not records.cut:
            self._rules = StayRules(
                settings.stay_radius,
                60 * settings.stay_span,
                60 * settings.stay_gap,
                from_cells=cells is not None,
                zone=zone(records.timezone),
            )

    def cut(self, batch: Batch) -> Travel:
        """Clean a batch, and find its stays and trips."""
        tracks, set_aside = clean_tracks(batch, self._footprints)
        if self._rules is None:
            return Travel(tracks, None, given_trips(tracks), set_aside)
        stays = find_stays(tracks, self._rules)
        trips = trips_between(tracks, stays, silence_s(tracks, self._rules))
        return Travel(tracks, stays, trips, set_aside)

    def warm_up(self) -> Travel:
        """Load or compile the kernels, by cutting an empty batch."""
        return self.cut(Batch.empty())
