"""The search as jobs use it: many trips at a time, on several threads."""

import os
import queue
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from ..arrays import Ints
from ..roads.network import Network
from ..routes import Outcome, Routes
from ..tracks.globe import to_degrees
from ..tracks.trips import Trips
from .fixes import Sightings
from .lattice import Workspace, new_workspace
from .model import Penalties
from .trip import match_trips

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

    def match(self, trips: Trips, report: Callable[[float], None] = lambda share: None) -> Routes:
        """Match the trips that are drives. `report` is told the share of them that is done."""
        xy = self._network.projection.to_metres(*to_degrees(trips.footprints.point))
        x, y = np.clip(xy.T, -_FAR_M, _FAR_M).copy()
        seen = Sightings(trips.time_s, x, y, trips.footprints.sigma_m)
        routes = Routes.blank(trips.outcome, len(trips.time_s))
        drives = np.flatnonzero(trips.outcome == Outcome.MATCHED)

        def match_chunk(chunk: Ints) -> NDArray[np.void]:
            work, pieces = self._workspaces.get(), self._network.pieces
            try:
                return match_trips(
                    pieces, seen, trips.start, chunk, self._turn_s, self._seed, work, routes
                )
            finally:
                self._workspaces.put(work)

        count = max(_CHUNKS_PER_THREAD * self._threads, len(drives) // _LARGEST_CHUNK)
        chunks = np.array_split(drives, max(min(count, len(drives)), 1))
        legs = []
        pool = ThreadPoolExecutor(self._threads)
        try:
            for found in pool.map(match_chunk, chunks):
                legs.append(found)
                report(len(legs) / len(chunks))
        finally:
            pool.shutdown(cancel_futures=True)
        return routes._replace(start=np.cumsum(routes.start), legs=np.concatenate(legs))
