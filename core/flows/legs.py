"""Sharing out the count of a result's legs, among threads or on a cluster."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Lock

import pyarrow as pa

from ..progress import Report
from ..results.stored import Stored
from ..settings import Settings
from .slots import Calendar
from .travellers import Travellers
from .volumes import LegCounter, Passes, Piece, pieces_of

_MOST_THREADS = 4  # each holds a tally of its own


def count_legs(
    result: Stored,
    trips: Travellers,
    links: pa.Table,
    calendar: Calendar,
    settings: Settings,
    report: Report,
) -> Passes:
    """Tally all legs of a result. `report` is told the share that is done."""
    link_id, length_m = links["link_id"].combine_chunks(), links["length_m"].to_numpy()
    counter = LegCounter(
        result.name, link_id, length_m, calendar, settings.fewest_people, settings.select_link
    )
    pieces = pieces_of(result, trips)
    if settings.spark and result.files("route_links"):
        from ..cluster.flows import count_on_cluster

        return counter.merged(count_on_cluster(counter, list(pieces), settings, report))
    if not result.files("route_links"):  # a GeoPackage is read in one thread
        return counter.count(pieces)
    turn, stop = Lock(), Event()

    def take() -> Piece | None:
        with turn:
            piece = None if stop.is_set() else next(pieces, None)
            report(piece.first / len(trips.weight) if piece else 1)
            return piece

    threads = min(settings.threads or os.cpu_count() or 1, _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        try:
            shares: list[Iterator[Piece]] = [iter(take, None) for _ in range(threads)]
            return counter.merged(list(pool.map(counter.count, shares)))
        finally:
            stop.set()
