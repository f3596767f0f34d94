"""The search as jobs use it: many trips at a time, on several threads."""

import os
import queue
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..arrays import Ints
from ..roads.network import Network
from ..routes import PLACE, TRIP, Matches, Outcome, Rows
from ..tracks.globe import to_degrees
from ..tracks.trips import Trips
from .fixes import Sightings
from .lattice import Workspace, new_workspace
from .model import Penalties
from .trip import Task, match_trips

# Trips are handed out in chunks: many, so that threads finish together, but not tiny ones.
_CHUNKS_PER_THREAD = 16
_LARGEST_CHUNK = 128
_FAR_M = 1e7  # stands for a position that the network's map cannot show


class Search:
    """Matches trips to one network."""

    def __init__(self, network: Network, penalties: Penalties, threads: int, seed: int) -> None:
        self._network, self._turn_s, self._seed = network, penalties.by_turn(), seed
        self._threads = threads or os.cpu_count() or 1
        self._workspaces: queue.LifoQueue[Workspace] = queue.LifoQueue()
        for _ in range(self._threads):
            self._workspaces.put(new_workspace(len(network.pieces.link)))

    def match(self, trips: Trips, report: Callable[[float], None] = lambda share: None) -> Matches:
        """Match the trips that are drives. `report` is told the share of them that is done."""
        task = self._task(trips)

        def match_chunk(chunk: Ints) -> tuple[Rows, Rows]:
            work = self._workspaces.get()
            try:
                return match_trips(task, chunk, work)
            finally:
                self._workspaces.put(work)

        drives = np.flatnonzero(trips.outcome == Outcome.MATCHED)
        count = max(_CHUNKS_PER_THREAD * self._threads, len(drives) // _LARGEST_CHUNK)
        chunks, found = np.array_split(drives, max(min(count, len(drives)), 1)), []
        pool = ThreadPoolExecutor(self._threads)
        try:
            for routes_and_legs in pool.map(match_chunk, chunks):
                found.append(routes_and_legs)
                report(len(found) / len(chunks))
        finally:
            pool.shutdown(cancel_futures=True)
        routes, legs = map(np.concatenate, zip(*found, strict=True))
        return Matches(task.trips, routes, legs, task.places)

    def _task(self, trips: Trips) -> Task:
        xy = self._network.projection.to_metres(*to_degrees(trips.footprints.point))
        x, y = np.clip(xy.T, -_FAR_M, _FAR_M).copy()
        seen = Sightings(trips.time_s, x, y, trips.footprints.sigma_m)
        results, places = np.zeros(len(trips.outcome), TRIP), np.zeros(len(x), PLACE)
        results["outcome"], places["link"] = trips.outcome, -1
        pieces = self._network.pieces
        return Task(pieces, self._turn_s, self._seed, trips.start, seen, results, places)
