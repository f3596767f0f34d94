"""Giving each trip its mode."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ..base.arrays import Bools, Floats, Ints, Rows
from ..base.threads import thread_count, thread_map
from ..inputs.towers import Cells
from ..roads.network import Network
from ..roads.railway import Railway
from ..search.matcher import sightings_of
from ..tracks.drives import FARTHEST_WALK_M, Outcome, TripExtents, extents, judge_trips
from ..tracks.trips import Trips
from .ground import GAIT, SIGHTING
from .likelihood import (
    RAIL,
    ROAD,
    UNKNOWN,
    WALK,
    Judged,
    Mode,
    weigh_modes,
)
from .lines import NO_LINES, lines_of
from .riding import RIDE, new_riders
from .roadside import NO_ROADS, main_roads

# Each gait's speed in m/s, the seconds for which its heading and it last, and its share.
ON_FOOT = np.array([(1.15, 1200.0, np.inf, 1.0)], GAIT)
BY_CAR = np.array(
    [
        (0.8, 800.0, 120.0, 0.1),  # walking to the car, or standing in a queue
        (5.5, 400.0, 900.0, 0.3),  # in heavy traffic
        (9.0, 400.0, 1200.0, 0.4),  # in town
        (20.0, 600.0, 1200.0, 0.2),  # and out of it
    ],
    GAIT,
)
BY_BUS = np.array(
    [
        (0.8, 800.0, 250.0, 0.2),  # walking to the stop, and waiting
        (3.5, 600.0, 1200.0, 0.6),  # a bus or a bicycle
        (7.0, 400.0, 900.0, 0.2),  # an express
    ],
    GAIT,
)

# What each of `Modes` is called. Slow and fast road trips have a share each, or a town with no
# buses would take its walkers for them. Records tell the two apart too poorly to report.
CALLED = np.array([ROAD, RAIL, WALK, ROAD])
LEAK = 0.02  # how often a cell inside a station or tunnel serves the street
_MOVED_SIGMAS = 2.0
_SURE = 0.5
_SHARED_ERROR = 1.1  # on the sigmas: records in a row err alike, which would pass for movement
_HABIT_TRIPS = 4.0  # the whole input's shares weigh as much as so many of a user's own trips
# A Gaussian velocity is likeliest at rest, so the filters expect far too many road trips that
# never outrun a walk. This is the share of them that is real.
_NEVER_FAST = 0.2
_MARGIN_M = 1000.0  # records this far beyond the map are not on it
_CHUNK = 256  # trips


class ModeFit(NamedTuple):
    """What is learned from the input as a whole."""

    shares: Floats  # of the trips, for each of `CALLED`
    indoors: Bools  # for each cell, whether it serves only stations and tunnels


class Choices(NamedTuple):
    """One entry for each trip."""

    mode: Ints
    probability: Floats  # of the mode; for an unknown one, of the likeliest
    rides: Rows  # which hold only for rail trips
    is_blank: Bools  # its records say nothing of its mode

    @classmethod
    def of(cls, log_likelihood: Floats, shares: Floats, rides: Rows, is_blank: Bools) -> "Choices":
        """Give each trip its likeliest mode, if that is likelier than the others together."""
        probability = posterior(log_likelihood, shares) @ np.eye(UNKNOWN)[CALLED]
        best = probability.max(axis=1)
        mode = np.where(is_blank | (best < _SURE), UNKNOWN, probability.argmax(axis=1))
        return cls(mode, best, rides, is_blank)

    def drives(self, trips: Trips) -> Trips:
        """Keep the other modes' trips off the roads. The search may still try the blank ones."""
        is_open = (trips.outcome == Outcome.MATCHED) | (trips.outcome == Outcome.TOO_THINLY_SEEN)
        is_other = is_open & (self.mode != ROAD) & ~self.is_blank
        outcome = np.where(is_other, Outcome.MODE_UNKNOWN, trips.outcome)
        return trips._replace(outcome=np.where(self.mode == WALK, Outcome.WALKED, outcome))

    def with_drives(self, is_driven: Bools, shares: Floats) -> "Choices":
        """Count a blank trip as by road, if the search has found it a route."""
        is_late = is_driven & self.is_blank
        mode = np.where(is_late, ROAD, self.mode)
        return self._replace(
            mode=mode, probability=np.where(is_late, shares[CALLED == ROAD].sum(), self.probability)
        )


class Modes:
    """The modes that one map allows."""

    def __init__(
        self,
        network: Network,
        railway: Railway | None,
        cells: Cells | None,
        indoors: Bools,
        threads: int,
    ) -> None:
        self._network, self._indoors = network, indoors
        self._threads = thread_count(threads)
        roads, self._lines, xy = NO_ROADS, NO_LINES, network.links.xy
        self._cell_xy = np.zeros((len(indoors), 2))
        if railway:
            indoor_xy = np.empty((0, 2))
            if cells:
                indoor_xy = network.projection.to_metres(cells.lon[indoors], cells.lat[indoors])
            self._cell_xy[indoors] = indoor_xy
            roads, self._lines = main_roads(network), lines_of(railway, indoor_xy)
            xy = np.vstack([xy.min(axis=0), xy.max(axis=0), railway.stations.xy])
        self._low_m, self._high_m = xy.min(axis=0) - _MARGIN_M, xy.max(axis=0) + _MARGIN_M
        self._modes = (
            Mode(BY_BUS, roads, NO_LINES),
            Mode(ON_FOOT, NO_ROADS, self._lines),
            Mode(ON_FOOT, NO_ROADS, NO_LINES),
            Mode(BY_CAR, roads, NO_LINES),
        )

    def choose(self, trips: Trips, shares: Floats) -> Choices:
        """Return each trip's mode."""
        is_blank = blank_trips(trips, extents(trips.start, trips.time_s, trips.footprints))
        log_likelihood, rides = self.judge(trips, ~is_blank, LEAK)
        own = _with_habits(
            posterior(log_likelihood, shares) * ~is_blank[:, None], shares, trips.track
        )
        return Choices.of(log_likelihood, own, rides, is_blank)

    def judge(self, trips: Trips, which: Bools, leak: float) -> tuple[Floats, Rows]:
        """Return the log-likelihoods, shaped (trips, modes), and each trip's likeliest ride."""
        seen = sightings_of(trips, self._network)
        xy = np.array([seen.x, seen.y]).T
        records = np.zeros(len(xy), SIGHTING)
        records["clock_s"] = trips.time_s
        records["sigma_m"] = _SHARED_ERROR * trips.footprints.sigma_m
        records["indoors"] = indoors = indoor_records(trips, self._indoors)
        xy[indoors] = self._cell_xy[trips.cell[indoors]]  # its antenna tells its station
        records["x"], records["y"] = xy.T
        records["leak"] = np.where(records["indoors"], leak, 1.0)
        is_on_map = ((self._low_m <= xy) & (xy <= self._high_m)).all(axis=1)
        fits, rides = np.zeros((len(which), len(self._modes))), np.zeros(len(which), RIDE)
        judged, chosen = Judged(trips.start, records, is_on_map, fits, rides), np.flatnonzero(which)

        def judge(chunk: Ints) -> None:
            weigh_modes(self._modes, judged, chunk, new_riders(self._lines))

        chunks = np.array_split(chosen, max(len(chosen) // _CHUNK, self._threads))
        list(thread_map(judge, chunks, self._threads) if self._threads > 1 else map(judge, chunks))
        is_slow = judge_trips(trips.start, trips.time_s, trips.footprints) == Outcome.TOO_SLOW
        fits[np.ix_(is_slow & which, CALLED == ROAD)] += np.log(_NEVER_FAST)
        if not self._lines.stations:
            fits[:, RAIL] = -np.inf
        return fits, rides


def blank_trips(trips: Trips, extent: TripExtents) -> Bools:
    """Tell which trips say nothing of their mode: they are too short, or short and unseen."""
    sigma_m = trips.at_ends(trips.footprints.sigma_m)[0]
    has_moved = extent.reach_m >= _MOVED_SIGMAS * sigma_m
    is_unseen = extent.is_thin & ~extent.is_gradual & (extent.reach_m < FARTHEST_WALK_M)
    return np.asarray(~has_moved | is_unseen)


def indoor_records(trips: Trips, indoors: Bools) -> Bools:
    """Tell which of the trips' records name an indoor cell."""
    return np.asarray(np.r_[indoors, False][trips.cell])  # GPS has the cell -1


def posterior(log_likelihood: Floats, shares: Floats) -> Floats:
    """Return the probability of each mode, shaped (trips, modes)."""
    if not len(log_likelihood):
        return log_likelihood
    return np.asarray(softmax(log_likelihood + np.log(shares), axis=1))


def _with_habits(probability: Floats, shares: Floats, track: Ints) -> Floats:
    """Return each trip's own shares, drawn towards the modes of the other trips of its track."""
    of_track = np.zeros((track.max(initial=0) + 1, len(shares)))
    np.add.at(of_track, track, probability)
    return np.asarray(_HABIT_TRIPS * shares + (of_track[track] - probability).clip(0))
