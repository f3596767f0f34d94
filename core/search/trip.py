"""Matching one trip after another, without the GIL."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Rows
from ..base.buffers import appended, with_room
from ..base.kernels import borrowed, kernel
from ..roads.pieces import Pieces
from ..tracks.drives import Outcome
from .ends import Moves, with_likely_ends
from .fixes import FIX, LOST_RUN, Fixes, Sightings, make_fixes, on_the_map, with_ends_pushed_out
from .lattice import Workspace, fill_lattice
from .legs import (
    doubts,
    drivable,
    driven_m,
    lengths_m,
    make_legs,
    make_schedule,
    missed_fixes,
    shortest_m,
    snap_records,
)
from .model import Beam
from .paths import STEP, Chance, RoadPath, Sampling, agreement, best_path, draw_paths
from .routes import LEG, ROUTE

# A first try can end up on a road with no way on, or find slow roads dearer than missing a fix.
_SECOND_TRY = Beam(width=10.0, rate=0.5)
_UNSEEN_END_SIGMAS = 3.0  # the length at a route's two ends that no record can vouch for
_MOVED_SIGMAS = 4.0  # fixes this far apart show a trip, even if no route does
# The fixes that are looked at for one route. The first routes of a stretch see all of it, and then
# ever less, or a trip that falls into many routes would take quadratic time.
_WHOLE_VIEWS, _LEAST_VIEW = 4, 16


class Task(NamedTuple):
    """What all threads share. Each writes only its own trips' rows of `trips` and `snaps`."""

    pieces: Pieces
    moves: tuple[Moves, Moves]
    turn_s: Floats
    first_try: Beam
    sampling: Sampling
    noise: Floats
    start: Ints  # the flat layout of the trips' records
    seen: Sightings
    trips: Rows
    snaps: Rows
    stop: Bools  # one flag, which another thread sets to cancel


class Found(NamedTuple):
    """Routes, and the flat layouts of what each of them counts.

    Where paths are drawn, routes have steps but no legs: `lay_route` makes those of the chosen one.
    """

    routes: Rows
    legs: Rows
    fixes: Fixes
    steps: Rows


class _Attempt(NamedTuple):
    """A path for some fixes, which of them it misses, and the last one's range of labels."""

    fixes: Fixes
    path: RoadPath
    missed: Bools
    first: int
    end: int
    failure: Outcome  # the reason, if it has fewer than two fixes


@kernel
def match_trips(task: Task, chunk: Ints, work: Workspace) -> Found:
    """Match the trips with these numbers."""
    task, work = borrowed(task), borrowed(work)
    routes, legs = np.zeros(len(chunk), ROUTE), np.empty(0, LEG)
    followed, steps = np.empty(0, FIX), np.empty(0, STEP)
    route_count = leg_count = fix_count = step_count = len(legs)  # a literal 0 compiles twice
    for number in chunk:
        first, end, trip = task.start[number], task.start[number + 1], task.trips[number]
        if end - first < 2:
            trip.outcome = (Outcome.ONE_RECORD if end > first else Outcome.NO_USABLE_RECORDS).value
            continue
        every_fix = make_fixes(task.seen, first, end)
        fixes, stretch_ends = on_the_map(every_fix, task.pieces.square)
        at_rest = len(every_fix) == len(fixes) == 1
        outcome = Outcome.SEEN_IN_ONE_PLACE if at_rest else Outcome.NO_ROADS_NEARBY
        begin, earlier_routes = 0, route_count
        for stretch_end in stretch_ends:
            view = _WHOLE_VIEWS * (stretch_end - begin)
            while stretch_end - begin > 1 and not task.stop[0]:
                routes = with_room(routes, route_count + 1)
                route = routes[route_count]
                found = _next_path(task, fixes[begin:stretch_end], view, work)
                outcome = _judge(task.pieces, found)
                begin += max(len(found.fixes), 1)
                view = max(_LEAST_VIEW, view // 2, 3 * len(found.fixes))
                trip.leaves_map |= begin < stretch_end
                if outcome == Outcome.MATCHED:
                    route.trip, route.fixes = number, len(found.fixes)
                    route.legs = route.steps = 0
                    # By the route itself, so that neither batches nor threads change the result.
                    chance = Chance(task.noise, int(found.fixes[0].time_s) + 7919 * (end - first))
                    if task.sampling.paths:
                        drawn = draw_paths(
                            work.labels,
                            found.first,
                            found.end,
                            len(found.fixes),
                            task.sampling,
                            chance,
                        )
                        steps, step_count = appended(steps, step_count, drawn)
                        route.steps = len(drawn)
                    else:
                        legs, leg_count = appended(
                            legs, leg_count, _own_route(task, found, work, chance, route)
                        )
                    followed, fix_count = appended(followed, fix_count, found.fixes)
                    route_count += 1
            begin = stretch_end
        trip.leaves_map |= len(stretch_ends) != 1 or fixes[0].first > first or fixes[-1].end < end
        trip.outcome = (Outcome.MATCHED if route_count > earlier_routes else outcome).value
    return Found(routes[:route_count], legs[:leg_count], followed[:fix_count], steps[:step_count])


@kernel
def _next_path(task: Task, stretch: Fixes, view: int, work: Workspace) -> _Attempt:
    """Follow the first `view` fixes of a stretch, and more until the path ends well before them."""
    while True:
        attempt = _follow(task, stretch[:view], work)
        if view >= len(stretch) or 2 * len(attempt.fixes) <= view or task.stop[0]:
            return attempt
        view *= 2


@kernel
def _follow(task: Task, stretch: Fixes, work: Workspace) -> _Attempt:
    """Find a path for as many of a stretch's fixes as one route can follow."""
    attempt = _attempt(task, stretch, task.first_try, work)
    count, missed = len(attempt.fixes), attempt.missed
    if count < 2:
        return attempt
    followed = _followed(missed)
    if followed < count or missed[-2:].all() or 2 * missed.sum() >= count:
        attempt = _attempt(task, stretch[:count], _SECOND_TRY, work)
        if _followed(attempt.missed) < count:  # no way on from there
            attempt = _attempt(task, stretch[:followed], task.first_try, work)
    return _before_any_detour(task, stretch, attempt, work)


@kernel
def _before_any_detour(task: Task, stretch: Fixes, attempt: _Attempt, work: Workspace) -> _Attempt:
    """End a path where the phone took a way that the map lacks, as across water."""
    while True:
        count = drivable(task.pieces, attempt.path, attempt.fixes)
        if count == len(attempt.fixes):
            return attempt
        if count < 2:
            return _no_path(stretch[:count], Outcome.NO_ROUTE_FITS_THE_RECORDS)
        attempt = _attempt(task, stretch[:count], task.first_try, work)


@kernel
def _judge(pieces: Pieces, attempt: _Attempt) -> Outcome:
    """Tell whether an attempt makes a route, or why not."""
    fixes = attempt.fixes
    if len(fixes) < 2:
        return attempt.failure
    if 2 * attempt.missed.sum() >= len(fixes):
        return Outcome.NO_ROUTE_FITS_THE_RECORDS
    # Judged before the ends grow, or any flicker between two cells would become a drive.
    if driven_m(pieces, attempt.path, fixes) < shortest_m(fixes):
        return Outcome.NO_ROUTE_FITS_THE_RECORDS if _has_moved(fixes) else Outcome.TOO_SHORT
    return Outcome.MATCHED


@kernel
def _own_route(task: Task, attempt: _Attempt, work: Workspace, chance: Chance, route: Any) -> Rows:
    """Make the search's route of an attempt, and return its legs."""
    fixes, path, missed, first, end, _ = attempt
    path, placed = with_likely_ends(
        task.pieces, task.moves, task.turn_s, task.seen, path, fixes, work.slot
    )
    legs = lay_route(task, path, placed, fixes, agreement(path, work, first, end, chance), route)
    length_m, explained = lengths_m(legs)[0], 1 - missed.sum() / len(fixes)
    route.confidence *= explained * length_m / (length_m + _UNSEEN_END_SIGMAS * shortest_m(fixes))
    return legs


@kernel
def lay_route(
    task: Task, path: RoadPath, placed: Fixes, fixes: Fixes, sure: Floats, route: Any
) -> Rows:
    """Complete a route from its path and the confidence in each piece. Return its legs.

    `placed` is `fixes` with the outer two where the route is to end.
    """
    pieces, time_s = task.pieces, task.seen.time_s
    schedule = make_schedule(pieces, path, placed, time_s)
    legs = make_legs(pieces, path, schedule, sure, doubts(pieces, path, fixes, time_s))
    length_m, right_m = lengths_m(legs)
    route.start_s, route.end_s = schedule.time_s[0], schedule.time_s[-1]
    route.legs, route.confidence = len(legs), right_m / length_m
    snap_records(pieces, path, schedule, fixes, time_s, task.snaps)
    return legs


@kernel
def _attempt(task: Task, stretch: Fixes, how: Beam, work: Workspace) -> _Attempt:
    fixes = with_ends_pushed_out(stretch)
    count, first, end = fill_lattice(task.pieces, fixes, task.turn_s, how, work)
    fixes = fixes[:count]
    if count < 2:
        return _no_path(fixes, Outcome.TOO_LONG if count else Outcome.NO_ROADS_NEARBY)
    path = best_path(work.labels, first, end, count)
    missed = missed_fixes(task.pieces, path, fixes)
    return _Attempt(fixes, path, missed, first, end, Outcome.MATCHED)


@kernel
def _no_path(fixes: Fixes, failure: Outcome) -> _Attempt:
    path = RoadPath(np.empty(0, np.int32), np.empty(0, np.int64))
    return _Attempt(fixes, path, np.ones(len(fixes), np.bool_), 0, 0, failure)


@kernel
def _has_moved(fixes: Fixes) -> bool:
    reach_m = 0.0
    for fix in fixes:
        reach_m = max(reach_m, math.hypot(fix.x - fixes[0].x, fix.y - fixes[0].y))
    return reach_m > _MOVED_SIGMAS * shortest_m(fixes)


@kernel
def _followed(missed: Bools) -> int:
    """Return how many fixes come before a path loses the trip, or before it finds it."""
    run = 0
    for k in range(len(missed)):
        if run >= LOST_RUN and not missed[k]:
            return k - run if k - run > 1 else k
        run = run + 1 if missed[k] else 0
    return len(missed) - run if LOST_RUN <= run < len(missed) - 1 else len(missed)
