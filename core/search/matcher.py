"""The search as jobs use it: many trips at a time, on several threads."""

import queue
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

import numpy as np

from ..base.arrays import Floats, Ints, Rows
from ..base.globe import distance_m, to_degrees
from ..base.kernels import kernel
from ..base.options import MatchOptions
from ..base.progress import Report
from ..base.threads import thread_count, thread_map
from ..roads.network import Network
from ..tracks.drives import Outcome
from ..tracks.trips import Trips
from .ends import both_ways
from .fixes import Sightings
from .lattice import Workspace, new_noise, new_workspace
from .model import Beam, turn_costs_s
from .paths import Sampling
from .routes import SNAP, TRIP, Matches
from .trip import Found, Task, match_trips

# Trips are handed out in chunks: many, so that threads finish together, but not tiny ones.
_CHUNKS_PER_THREAD = 8
LARGEST_CHUNK = 128
_FAR_M = 1e7  # stands for a position that the network's map cannot show
BEAM = Beam(width=3.5, rate=1.0)  # drops states less than 3% as likely as the best
_NO_SAMPLING = Sampling(paths=0, temperature=1.0)

Made = TypeVar("Made")
Finish = Callable[[Task, Found, Workspace], Made]


class Matcher(Protocol):
    """What jobs need of either method."""

    def match(self, trips: Trips, report: Report = ...) -> Matches:
        """Match the trips that are drives. `report` is told the share of them that is done."""


def sightings_of(trips: Trips, network: Network) -> Sightings:
    """Put the trips' records on the network's map."""
    first, which = _places(trips.footprints.point)
    xy = network.projection.to_metres(*to_degrees(trips.footprints.point.take(first, axis=0)))
    x, y = np.clip(xy.T, -_FAR_M, _FAR_M).take(which, axis=1)
    return Sightings(trips.time_s, x, y, trips.footprints.sigma_m)


@kernel
def _places(point: Floats) -> tuple[Ints, Ints]:
    """Return a record at each place, and each record's place, so that a cell is projected once.

    That takes no sort, since it does no harm if a place is now and then counted twice.
    """
    first, which = np.empty(len(point), np.int64), np.empty(len(point), np.int64)
    latest, count = np.full(len(point), -1), 0  # by a hash of the place
    for i in range(len(point)):
        key = np.float64(point[i, 0]).view(np.uint64) % np.uint64(len(point))
        n = latest[key]
        if n < 0 or distance_m(point, i, point, first[n]) != 0:
            first[count], latest[key], n = i, count, count
            count += 1
        which[i] = n
    return first[:count], which


def _joined(parts: Sequence[Rows]) -> Rows:
    """Concatenate rows as bytes: numpy would compare and copy them field by field."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


class Search:
    """Matches trips to one network."""

    def __init__(
        self,
        network: Network,
        options: MatchOptions,
        beam: Beam = BEAM,
        sampling: Sampling = _NO_SAMPLING,
    ) -> None:
        """`beam` is that of the first try. `sampling` draws paths, for `revise` to choose from."""
        self.network, self._turn_s, self._noise = (
            network,
            turn_costs_s(options),
            new_noise(options.seed),
        )
        self._threads, self._beam, self._sampling = thread_count(options.threads), beam, sampling
        self._moves = both_ways(network.pieces)
        self._workspaces: queue.LifoQueue[Workspace] = queue.LifoQueue()
        for _ in range(self._threads):
            self._workspaces.put(new_workspace(len(network.pieces.link)))

    def match(
        self,
        trips: Trips,
        report: Report = lambda share: None,
        revise: Finish[tuple[Rows, Rows]] = lambda task, found, work: (found.routes, found.legs),
    ) -> Matches:
        """Match the trips that are drives. `revise` returns each chunk's routes and legs."""
        task, chunks, found = self._task(trips), self._chunks(trips), []
        for routes_and_legs in self._each(task, chunks, revise):
            found.append(routes_and_legs)
            report(len(found) / len(chunks))
        routes, legs = map(_joined, zip(*found, strict=True))
        has_route = np.repeat(task.trips["outcome"] == Outcome.MATCHED, np.diff(trips.start))
        task.snaps["outlier"] |= has_route & (task.snaps["link"] < 0)
        return Matches(task.trips, routes, legs, task.snaps)

    def _task(self, trips: Trips) -> Task:
        """Gather what all threads share."""
        seen = sightings_of(trips, self.network)
        results, snaps = np.zeros(len(trips.outcome), TRIP), np.zeros(len(seen.x), SNAP)
        results["outcome"], snaps["link"] = trips.outcome, -1
        method = self._moves, self._turn_s, self._beam, self._sampling, self._noise
        stop = np.zeros(1, bool)
        return Task(self.network.pieces, *method, trips.start, seen, results, snaps, stop)

    def _chunk_count(self, drives: int) -> int:
        return max(
            _CHUNKS_PER_THREAD * self._threads * (self._threads > 1), drives // LARGEST_CHUNK
        )

    def _chunks(self, trips: Trips) -> list[Ints]:
        drives = np.flatnonzero(trips.outcome == Outcome.MATCHED)
        return np.array_split(drives, max(min(self._chunk_count(len(drives)), len(drives)), 1))

    def _each(self, task: Task, chunks: list[Ints], finish: Finish[Made]) -> Iterator[Made]:
        """Search the chunks on the threads, and yield what `finish` makes of each, in order."""

        def search(chunk: Ints) -> Made:
            work = self._workspaces.get()
            try:
                return finish(task, match_trips(task, chunk, work), work)
            finally:
                self._workspaces.put(work)

        return thread_map(search, chunks, self._threads, lambda: task.stop.fill(True))
