"""Matching one trip after another, without the GIL."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Ints
from ..kernels import kernel
from ..roads.pieces import Pieces
from ..routes import LEG, Outcome, Routes
from .fixes import Fixes, Sightings, make_fixes, on_the_map, push_outwards
from .lattice import Workspace
from .legs import make_legs, make_schedule, place_at
from .nearby import nearest_on
from .paths import Path, agreement, best_path
from .sweep import TurnSeconds, fill_lattice

# A narrow beam can end up on roads with no way on, such as a motorway that leaves the map.
_BEAMS = (4.0, 16.0)
_OUTLIER_SIGMAS = 5.0
_UNSEEN_END_SIGMAS = 3.0  # the length at a route's two ends that no record can vouch for


@kernel
def match_trips(
    pieces: Pieces,
    seen: Sightings,
    start: Ints,
    trips: Ints,
    turn_s: TurnSeconds,
    seed: int,
    work: Workspace,
    routes: Routes,
) -> NDArray[np.void]:
    """Match `trips`, whose records have the flat layout `start`, and return their legs in order.

    All else goes into `routes`, with each trip's number of legs in `routes.start[trip + 1]`.
    """
    legs, count = np.empty(1024, LEG), 0
    for trip in trips:
        first, end = start[trip], start[trip + 1]
        if end - first < 2:
            few = Outcome.ONE_RECORD if end > first else Outcome.NO_USABLE_RECORDS
            routes.outcome[trip] = few.value
            continue
        # Seeded by the trip itself, so that neither batches nor threads change the result.
        np.random.seed((seed + int(seen.time_s[first]) + 7919 * (end - first)) % 2**32)
        outcome, found = _match(
            pieces, seen, make_fixes(seen, first, end), turn_s, work, routes, trip
        )
        routes.outcome[trip], routes.start[trip + 1] = outcome.value, len(found)
        while count + len(found) > len(legs):
            legs = np.concatenate((legs, legs))
        legs[count : count + len(found)] = found
        count += len(found)
    return legs[:count]


@kernel
def _match(
    pieces: Pieces,
    seen: Sightings,
    every_fix: Fixes,
    turn_s: TurnSeconds,
    work: Workspace,
    routes: Routes,
    trip: int,
) -> tuple[Outcome, NDArray[np.void]]:
    no_legs = np.empty(0, LEG)
    fixes, routes.leaves_map[trip] = on_the_map(every_fix, pieces.square)
    if len(fixes) < 2:
        at_rest = len(every_fix) == 1 and len(fixes) == 1
        return Outcome.SEEN_IN_ONE_PLACE if at_rest else Outcome.NO_ROADS_NEARBY, no_legs
    push_outwards(fixes[0], fixes[1])
    push_outwards(fixes[-1], fixes[-2])

    for beam in _BEAMS:
        first, end = fill_lattice(pieces, fixes, turn_s, beam, work)
        if end <= first:
            return Outcome.TOO_LONG, no_legs
        path = best_path(work.labels, first, end, len(fixes))
        missed = _missed(pieces, path, fixes)
        if not (missed[-1] and missed[-2]) and 4 * missed.sum() <= len(fixes) + 2:
            break
    if 2 * missed.sum() >= len(fixes):
        return Outcome.NO_ROUTE_FITS_THE_RECORDS, no_legs

    schedule = make_schedule(pieces, path, fixes, seen.time_s)
    legs: Any = make_legs(pieces, path, schedule, agreement(path, work, first, end))
    length_m = agreed_m = 0.0
    for leg in legs:
        length_m += leg.to_m - leg.from_m
        agreed_m += leg.confidence * (leg.to_m - leg.from_m)
    sigma_m = (fixes[0].sigma_m + fixes[-1].sigma_m) / 2
    if length_m < sigma_m:
        return Outcome.TOO_SHORT, no_legs
    explained = 1 - missed.mean()
    routes.confidence[trip] = explained * agreed_m / (length_m + _UNSEEN_END_SIGMAS * sigma_m)

    routes.outlier[every_fix[0].first : every_fix[-1].end] = True
    for k in range(len(fixes)):
        routes.outlier[fixes[k].first : fixes[k].end] = missed[k]
    for i in range(fixes[0].first, fixes[-1].end):
        routes.link[i], routes.offset_m[i] = place_at(pieces, path, schedule, seen.time_s[i])
    return Outcome.MATCHED, legs


@kernel
def _missed(pieces: Pieces, path: Path, fixes: Fixes) -> Bools:
    """Tell which fixes the path is far from at their time."""
    missed = np.empty(len(fixes), np.bool_)
    for k, n in enumerate(path.at_fix):
        distance_m = nearest_on(pieces.piece[path.piece[n]], fixes[k].x, fixes[k].y)[1]
        missed[k] = distance_m > _OUTLIER_SIGMAS * fixes[k].sigma_m
    return missed
