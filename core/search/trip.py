"""Matching one trip after another, without the GIL."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import Bools, Ints
from ..kernels import kernel
from ..roads.pieces import Pieces
from ..routes import LEG, ROUTE, Outcome, Rows
from .fixes import LOST_RUN, Fixes, Sightings, make_fixes, on_the_map, with_ends_pushed_out
from .lattice import Workspace
from .legs import make_legs, make_schedule, place_at
from .model import Attitude
from .nearby import nearest_on
from .paths import Path, agreement, best_path
from .sweep import TurnSeconds, fill_lattice

_FIRST_TRY = Attitude(beam=4.0, rate=1.0)  # drops places less than 2% as likely as the best
# The first can end up on a road with no way on, or find slow roads dearer than missing a fix.
_SECOND_TRY = Attitude(beam=10.0, rate=0.5)
_OUTLIER_SIGMAS = 5.0
_UNSEEN_END_SIGMAS = 3.0  # the length at a route's two ends that no record can vouch for


class Task(NamedTuple):
    """What all threads share. Each writes only its own trips' rows of `trips` and `places`."""

    pieces: Pieces
    turn_s: TurnSeconds
    seed: int
    start: Ints  # the flat layout of the trips' records
    seen: Sightings
    trips: Rows
    places: Rows


class _Attempt(NamedTuple):
    """A path for some fixes, which of them it misses, and the last one's range of labels."""

    path: Path
    missed: Bools
    first: int
    end: int


@kernel
def match_trips(task: Task, chunk: Ints, work: Workspace) -> tuple[Rows, Rows]:
    """Match the trips with these numbers, and return their routes and legs."""
    routes, legs = np.empty(len(chunk), ROUTE), np.empty(1024, LEG)
    route_count = leg_count = 0
    for number in chunk:
        first, end, trip = task.start[number], task.start[number + 1], task.trips[number]
        if end - first < 2:
            trip.outcome = (Outcome.ONE_RECORD if end > first else Outcome.NO_USABLE_RECORDS).value
            continue
        # Seeded by the trip itself, so that neither batches nor threads change the result.
        np.random.seed((task.seed + int(task.seen.time_s[first]) + 7919 * (end - first)) % 2**32)
        every_fix = make_fixes(task.seen, first, end)
        fixes, stretch_ends = on_the_map(every_fix, task.pieces.square)
        at_rest = len(every_fix) == len(fixes) == 1
        outcome = Outcome.SEEN_IN_ONE_PLACE if at_rest else Outcome.NO_ROADS_NEARBY
        begin, earlier_routes = 0, route_count
        for stretch_end in stretch_ends:
            while stretch_end - begin > 1:
                routes = _with_room(routes, route_count + 1)
                route = routes[route_count]
                outcome, found, used = _route(task, fixes[begin:stretch_end], work, route)
                begin += used
                trip.leaves_map |= begin < stretch_end
                if len(found):
                    legs = _with_room(legs, leg_count + len(found))
                    for leg in found:
                        legs[leg_count] = leg
                        leg_count += 1
                    route.trip, route.legs, route_count = number, len(found), route_count + 1
            begin = stretch_end
        trip.leaves_map |= len(stretch_ends) != 1 or fixes[0].first > first or fixes[-1].end < end
        trip.outcome = (Outcome.MATCHED if route_count > earlier_routes else outcome).value
        if route_count > earlier_routes:
            for i in range(first, end):
                task.places[i].outlier |= task.places[i].link < 0
    return routes[:route_count], legs[:leg_count]


@kernel
def _route(task: Task, stretch: Fixes, work: Workspace, route: Any) -> tuple[Outcome, Rows, int]:
    """Match as many of a stretch's fixes as one route can follow. Return its legs and how many."""
    pieces, no_legs = task.pieces, np.empty(0, LEG)
    fixes = with_ends_pushed_out(stretch)
    attempt = _attempt(task, fixes, _FIRST_TRY, work)
    if attempt.end <= attempt.first:
        return Outcome.TOO_LONG, no_legs, len(stretch)
    followed = _followed(attempt.missed)
    if followed < len(fixes) or 2 * attempt.missed.sum() >= len(fixes):
        attempt = _attempt(task, fixes, _SECOND_TRY, work)
        if attempt.end <= attempt.first or _followed(attempt.missed) < len(fixes):
            fixes = with_ends_pushed_out(stretch[:followed])  # the map has no way on from there
            attempt = _attempt(task, fixes, _FIRST_TRY, work)
    path, missed, first, end = attempt
    if end <= first or 2 * missed.sum() >= len(fixes):
        return Outcome.NO_ROUTE_FITS_THE_RECORDS, no_legs, len(fixes)

    schedule = make_schedule(pieces, path, fixes, task.seen.time_s)
    legs = make_legs(pieces, path, schedule, agreement(path, work, first, end))
    length_m = agreed_m = 0.0
    for leg in legs:
        length_m += leg.to_m - leg.from_m
        agreed_m += leg.confidence * (leg.to_m - leg.from_m)
    sigma_m = (fixes[0].sigma_m + fixes[-1].sigma_m) / 2
    if length_m < sigma_m:
        return Outcome.TOO_SHORT, no_legs, len(fixes)
    explained = 1 - missed.sum() / len(fixes)
    route.confidence = explained * agreed_m / (length_m + _UNSEEN_END_SIGMAS * sigma_m)
    route.start_s, route.end_s = schedule.time_s[0], schedule.time_s[-1]

    k = 0
    for i in range(fixes[0].first, fixes[-1].end):
        k += i >= fixes[k].end
        place = task.places[i]
        place.link, place.offset_m = place_at(pieces, path, schedule, task.seen.time_s[i])
        place.outlier = missed[k] or i < fixes[k].first
    return Outcome.MATCHED, legs, len(fixes)


@kernel
def _attempt(task: Task, fixes: Fixes, how: Attitude, work: Workspace) -> _Attempt:
    first, end = fill_lattice(task.pieces, fixes, task.turn_s, how, work)
    path = best_path(work.labels, first, end, len(fixes))
    missed = np.ones(len(fixes), np.bool_)
    for k in range(len(fixes) if end > first else 0):
        piece, fix = task.pieces.piece[path.piece[path.at_fix[k]]], fixes[k]
        missed[k] = nearest_on(piece, fix.x, fix.y)[1] > _OUTLIER_SIGMAS * fix.sigma_m
    return _Attempt(path, missed, first, end)


@kernel
def _followed(missed: Bools) -> int:
    """Return how many fixes come before a path loses the trip, or before it finds it."""
    run = 0
    for k in range(len(missed)):
        if run >= LOST_RUN and not missed[k]:
            return k - run if k - run > 1 else k
        run = run + 1 if missed[k] else 0
    return len(missed) - run if LOST_RUN <= run < len(missed) - 1 else len(missed)


@kernel
def _with_room(rows: Rows, size: int) -> Rows:
    if size <= len(rows):
        return rows
    larger = np.empty(2 * size, rows.dtype)
    for i in range(len(rows)):
        larger[i] = rows[i]
    return larger
