"""The search as jobs use it: many trips at a time, on several threads."""

import os
import queue
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from ..roads.network import Network
from ..routes import Routes
from ..tracks.footprints import Footprints
from ..tracks.globe import to_degrees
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

    def match(
        self, time_s: Floats, footprints: Footprints, spans: Ints, report: Callable[[float], None]
    ) -> Routes:
        """Match the trips whose ranges of records are `spans`, shaped (trips, 2).

        `report` is told the share of the trips that is done.
        """
        xy = self._network.projection.to_metres(*to_degrees(footprints.point))
        x, y = (np.clip(values, -_FAR_M, _FAR_M) for values in xy.T)
        seen = Sightings(time_s, x, y, footprints.sigma_m)
        routes = Routes.blank(len(spans), len(time_s))

        def match_chunk(trips: Ints) -> NDArray[np.void]:
            work, pieces = self._workspaces.get(), self._network.pieces
            try:
                return match_trips(
                    pieces, seen, spans, trips, self._turn_s, self._seed, work, routes
                )
            finally:
                self._workspaces.put(work)

        count = max(_CHUNKS_PER_THREAD * self._threads, len(spans) // _LARGEST_CHUNK)
        chunks = np.array_split(np.arange(len(spans)), max(min(count, len(spans)), 1))
        legs = []
        pool = ThreadPoolExecutor(self._threads)
        try:
            for found in pool.map(match_chunk, chunks):
                legs.append(found)
                report(len(legs) / len(chunks))
        finally:
            pool.shutdown(cancel_futures=True)
        return routes._replace(start=np.cumsum(routes.start), legs=np.concatenate(legs))
