"""The paper's model as jobs use it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...base.arrays import Bools, Floats, Ints, Rows, ranges_of, starts_of
from ...base.buffers import appended
from ...base.kernels import kernel
from ...base.progress import Report
from ...base.threads import thread_map
from ...inputs.towers import Cells
from ...learning.devices import CPU, torch_threads
from ...roads.network import Network
from ...roads.pieces import Pieces
from ...search.legs import (
    doubts,
    drivable,
    lengths_m,
    make_legs,
    make_schedule,
    missed_fixes,
    shortest_m,
    snap_records,
)
from ...search.matcher import LARGEST_CHUNK
from ...search.paths import RoadPath, path_of
from ...search.routes import LEG, ROUTE, SNAP, Matches
from ...tracks.drives import Outcome
from ...tracks.trips import Trips
from ..cell_vectors import look_up
from ..model_file import Model
from ..rewards import observed_of, piece_terms
from .policy import Consensus, PaperPolicy
from .sequences import SequenceReader, Sequences

_MOST_FIXES = 8192  # of a batch, once it is padded
_ROUNDS = 12  # the routes of one stretch. The encoder reads all that is left for each


class Decoded(NamedTuple):
    """Routes, their legs, and what their rewards are made of."""

    routes: Rows
    legs: Rows
    terms: Floats  # (routes, 4)
    observed: Floats  # (routes, 3)


class PaperDmm:
    """Matches trips to one network, with one model."""

    def __init__(
        self, network: Network, model: Model, cells: Cells, used: Bools, threads: int
    ) -> None:
        vectors, self.cell_counts = look_up(model.cells, cells, used)
        self._policy = PaperPolicy(model, vectors, CPU, network)
        self._network, self._threads = network, threads
        self._reader = SequenceReader(network, cells, used)

    def match(self, trips: Trips, report: Report = lambda share: None) -> Matches:
        """Match the trips that are drives. `report` is told the share of them that is done."""
        return self.measure(trips, report)[0]

    def measure(
        self, trips: Trips, report: Report = lambda share: None
    ) -> tuple[Matches, Floats, Floats]:
        """Match, and also return each route's terms and what its fixes show."""
        sequences, results = self._reader.read(trips)
        snaps = np.zeros(len(trips.time_s), SNAP)
        snaps["link"] = -1

        def decode(batch: Ints) -> list[Decoded]:
            return list(self._decode(sequences.take(batch), trips.time_s, results, snaps))

        parts = [Decoded(np.zeros(0, ROUTE), np.zeros(0, LEG), np.zeros((0, 4)), np.zeros((0, 3)))]
        batches = list(_batches(sequences.sizes[:, 0]))
        with torch_threads(1):  # each of our own threads has a batch, which scales better
            for done, own in enumerate(thread_map(decode, batches, self._threads), 1):
                parts += own
                report(done / len(batches))
        routes, legs, terms, observed = map(np.concatenate, zip(*parts, strict=True))
        order = np.lexsort((routes["start_s"], routes["trip"]))
        legs = legs[ranges_of(starts_of(routes["legs"])[order], routes["legs"][order])]
        results["outcome"][routes["trip"]] = Outcome.MATCHED
        has_route = np.repeat(results["outcome"] == Outcome.MATCHED, np.diff(trips.start))
        snaps["outlier"] |= has_route & (snaps["link"] < 0)
        return Matches(results, routes[order], legs, snaps), terms[order], observed[order]

    def _decode(
        self, sequences: Sequences, time_s: Floats, results: Rows, snaps: Rows
    ) -> Iterator[Decoded]:
        """Where the decoder loses a trip, its route ends, and another begins at the next fix."""
        for _ in range(_ROUNDS):
            prediction = self._policy.predict(sequences)
            sequence, start = prediction.routes.sequence, sequences.fix_start()
            routes, legs = _lay_routes(
                self._network.pieces, sequences, start, prediction, time_s, results, snaps
            )
            kept, followed = routes["legs"] > 0, routes["fixes"]
            _, first_piece, pieces, _ = prediction.routes
            terms = piece_terms(
                self._network, sequences.fixes, start[sequence], first_piece, pieces
            )
            terms = np.add.reduceat(terms, first_piece[:-1])
            observed = observed_of(start, sequences.fixes)[sequence]
            yield Decoded(routes[kept], legs, terms[kept], observed[kept])
            goes_on = sequences.sizes[sequence, 0] - followed > 1
            if not goes_on.any():
                return
            sequences = sequences.take(sequence[goes_on], followed[goes_on])


def _batches(lengths: Ints) -> Iterator[Ints]:
    """Group sequences by length, and not by the threads: a batch can change a sum's last bit."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = np.clip(_MOST_FIXES // lengths[order[0]], 1, LARGEST_CHUNK)
        yield order[:size]
        order = order[size:]


@kernel
def _lay_routes(
    pieces: Pieces,
    sequences: Sequences,
    fix_start: Ints,
    prediction: Consensus,
    time_s: Floats,
    results: Rows,
    snaps: Rows,
) -> tuple[Rows, Rows]:
    """Return a row for each decoded route, and the legs of those that fit their fixes."""
    decoded = prediction.routes
    routes, legs = np.zeros(len(decoded.sequence), ROUTE), np.empty(0, LEG)
    count = len(legs)
    for n, sequence in enumerate(decoded.sequence):
        first, end, route = decoded.start[n], decoded.start[n + 1], routes[n]
        fixes = sequences.fixes[fix_start[sequence] : fix_start[sequence + 1]]
        path, route.trip = path_of(decoded.pieces[first:end]), sequences.trip[sequence]
        route.fixes = drivable(
            pieces,
            RoadPath(path.piece, path.at_fix[: decoded.reached[n]]),
            fixes[: decoded.reached[n]],
        )
        trip = results[route.trip]
        trip.outcome = Outcome.NO_ROUTE_FITS_THE_RECORDS.value
        if route.fixes < len(fixes):
            trip.leaves_map = True
        fixes, at_fix = fixes[: route.fixes], path.at_fix[: route.fixes]
        path = RoadPath(path.piece[: at_fix[-1] + 1], at_fix)
        missed = missed_fixes(pieces, path, fixes).mean()
        if route.fixes < 2 or missed >= 0.5:
            continue
        schedule = make_schedule(pieces, path, fixes, time_s)
        own = make_legs(
            pieces,
            path,
            schedule,
            prediction.confidence[first:end],
            doubts(pieces, path, fixes, time_s),
        )
        length_m, right_m = lengths_m(own)
        if length_m < shortest_m(fixes):
            trip.outcome = Outcome.TOO_SHORT.value
            continue
        route.legs, route.confidence = len(own), (1 - missed) * right_m / length_m
        route.start_s, route.end_s = schedule.time_s[0], schedule.time_s[-1]
        snap_records(pieces, path, schedule, fixes, time_s, snaps)
        legs, count = appended(legs, count, own)
    return routes, legs[:count]
