"""How likely a trip's records are for someone who walks to a station, rides, and walks on.

The forward algorithm sums over all stations, lines and times. The two walks are `ground`'s, one
forwards from the trip's start and one back from its end.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Ints, Rows
from ..base.kernels import inlined, kernel
from .ground import BELIEF, WIDE_SHARE, WIDE_VAR, advance, follow, normal, stray
from .lines import ALIGHTS_PER_TICK, STATION_CELL_M, STATION_M, TICK_S, Lines

_WALK_S = 600.0  # the mean walk to a station or from it
_NO_WALK, _NO_WALK_S = 0.1, 60.0  # some trips are first or last seen at the station
_FARTHEST_WALK_M = 2500.0
_CATCHMENT_M2 = 2e6  # the ground from which one station draws its riders
_BEAM = 1e-3  # states that are this much less likely than the best are dropped
_FAR_SPREAD = 30.0  # in squared sigmas: a record this far is a stray

RIDE = np.dtype([("board", "i8"), ("alight", "i8"), ("board_s", "f8"), ("alight_s", "f8")])
# The chance of being in a state, that of the likeliest way there, and where that way boarded.
_RIDER = np.dtype([("chance", "f8"), ("best", "f8"), ("board", "i8"), ("board_s", "f8")])
_ARRIVAL = np.dtype([("log_chance", "f8"), ("log_best", "f8"), *RIDE.descr])


class Riders(NamedTuple):
    """The states at one tick. Only those that are `active` have any chance."""

    rider: Rows
    active: Ints


def new_riders(lines: Lines) -> tuple[Riders, Riders]:
    """Reserve one thread's memory, for one tick and the next."""
    states = len(lines.state)
    now, then = (Riders(np.zeros(states, _RIDER), np.zeros(states, np.int64)) for _ in range(2))
    return now, then


@kernel
def ride(
    lines: Lines, gaits: Rows, seen: Rows, rival: Rows, work: tuple[Riders, Riders], best: Any
) -> float:
    """Return the log-likelihood of a ride, and note its likeliest stations and times in `best`.

    Whatever falls far behind the beliefs of the `rival` mode is dropped, so a trip that strays from
    the railway costs next to nothing.
    """
    entries, exits = _stations_near(lines, seen[:2]), _stations_near(lines, seen[-2:])
    if not len(entries) or not len(exits):
        return -np.inf
    there, back = follow(gaits, seen), follow(gaits, seen[::-1].copy())[::-1]
    arrivals, walker = np.zeros(len(exits), _ARRIVAL), np.zeros(1, BELIEF)
    for n in range(len(exits)):
        arrival: Any = arrivals[n]
        arrival.alight, arrival.log_chance, arrival.log_best = exits[n], -np.inf, -np.inf
    (now, before), end_s = work, seen[-1].time_s
    count = k = min(len(seen), 0)  # of states, and of records so far. A literal 0 compiles twice
    scale = 0.0  # the logarithm of the chances' unit
    for tick in range(int(end_s / TICK_S + 0.5) + 2):
        time_s, is_over = (tick - 0.5) * TICK_S, k == len(seen)
        if count:
            if not is_over:
                walker[0] = back[k]
                advance(walker[0], gaits[0], max(seen[k].time_s - time_s, 0.0))
            gain = scale + math.log(ALIGHTS_PER_TICK) + _log_walk(max(end_s - time_s, 0.0))
            _alight(lines.state, now, count, walker[0], is_over, gain, time_s, arrivals)
            now, before = before, now
            count = _ride_on(lines, before, count, now, time_s)
        if not is_over:
            if k:
                walker[0] = there[k - 1]
                advance(walker[0], gaits[0], max(time_s - seen[k - 1].time_s, 0.0))
            gain = _CATCHMENT_M2 * math.exp(walker[0].weight - scale + _log_walk(max(time_s, 0.0)))
            if gain > _BEAM * STATION_M**2:
                for i in entries:
                    entering = gain * _at(walker[0], lines.state[i]) if k else gain
                    if entering > _BEAM:
                        count = _join(now, count, i, entering, i, time_s)
        while k < len(seen) and seen[k].time_s < time_s + TICK_S:
            floor = max(rival[k].weight, there[k].weight) - scale
            scale, k = scale + _observe(lines.state, now, count, seen[k], floor), k + 1
    for i in now.active[:count]:
        now.rider[i].chance = now.rider[i].best = 0.0
    return _likeliest(arrivals, best)


@kernel
def _stations_near(lines: Lines, records: Rows) -> Ints:
    """Return the stations within a walk of either record, since one may be a stray."""
    near, count = np.empty(lines.stations, np.int64), 0
    reach_m2 = (_FARTHEST_WALK_M + records[0].sigma_m) ** 2
    for i in range(lines.stations):
        station = lines.state[i]
        if min(_square_m2(station, records[0]), _square_m2(station, records[-1])) < reach_m2:
            near[count], count = i, count + 1
    return near[:count]


@inlined
def _ride_on(lines: Lines, before: Riders, before_count: int, now: Riders, time_s: float) -> int:
    """Move the riders on by a tick, which empties `before`. Return how many states are active."""
    count = min(before_count, 0)
    for i in before.active[:before_count]:
        one = before.rider[i]
        if one.chance > _BEAM:
            board_s = time_s if i == one.board else one.board_s  # the wait is not yet the ride
            for m in range(lines.start[i], lines.start[i + 1]):
                chance = one.chance * lines.chance[m]
                count = _join(now, count, lines.to[m], chance, one.board, board_s)
        one.chance = one.best = 0.0
    return count


@inlined
def _join(now: Riders, count: int, state: int, chance: float, board: int, board_s: float) -> int:
    """Add a way into a state, and return how many are active."""
    rider = now.rider[state]
    if chance > rider.best:
        if not rider.best:
            now.active[count], count = state, count + 1
        rider.best, rider.board, rider.board_s = chance, board, board_s
    rider.chance += chance
    return count


@inlined
def _observe(state: Rows, now: Riders, count: int, record: Any, floor: float) -> float:
    """Weigh the states by a record. Return the logarithm of their new unit, `floor` at least."""
    most = 1e-300
    for i in now.active[:count]:
        now.rider[i].chance *= _emission(state[i], record)
        most = max(most, now.rider[i].chance)
    unit = max(math.log(most), floor)
    factor = math.exp(-unit)
    for i in now.active[:count]:
        now.rider[i].chance *= factor
    return unit


@kernel
def _alight(
    state: Rows,
    now: Riders,
    count: int,
    walker: Any,
    is_over: bool,
    gain: float,
    time_s: float,
    arrivals: Rows,
) -> None:
    """Let riders leave their trains. The `walker` has come back from the last record to here."""
    for i in now.active[:count]:
        one, station = now.rider[i], state[i].exit
        if station < 0 or station == one.board or one.chance <= _BEAM:
            continue
        for arrival in arrivals:
            if arrival.alight == station:
                rest = 0.0 if is_over else walker.weight + math.log(_at(walker, state[i]))
                log_chance = gain + math.log(one.chance) + rest
                arrival.log_chance = np.logaddexp(arrival.log_chance, log_chance)
                if log_chance > arrival.log_best:
                    arrival.log_best, arrival.alight_s = log_chance, time_s
                    arrival.board, arrival.board_s = one.board, one.board_s


@kernel
def _likeliest(arrivals: Rows, best: Any) -> float:
    """Copy the likeliest arrival to `best`, and return the log-likelihood of all together."""
    total, first = -np.inf, arrivals[0]
    for arrival in arrivals:
        total = np.logaddexp(total, arrival.log_chance)
        if arrival.log_chance > first.log_chance:
            first = arrival
    best.board, best.board_s = first.board, first.board_s
    best.alight, best.alight_s = first.alight, first.alight_s
    return total


@kernel
def _log_walk(walk_s: float) -> float:
    """Return the log-chance that a walk lasts this long, to the tick. Few live next door."""
    walked = (1 - _NO_WALK) * 4 * walk_s / _WALK_S**2
    unseen = _NO_WALK / _NO_WALK_S * math.exp(2 * walk_s / _WALK_S - walk_s / _NO_WALK_S)
    return math.log(TICK_S * (walked + unseen)) - 2 * walk_s / _WALK_S


@inlined
def _at(walker: Any, station: Any) -> float:
    square_m2 = _square_m2(walker, station)
    return normal(square_m2, walker.place_var + STATION_M**2) + stray(square_m2)


@inlined
def _emission(state: Any, record: Any) -> float:
    """Return the density of a record from a state."""
    east, north = record.x - state.x, record.y - state.y
    square_m2 = east**2 + north**2
    variance = record.sigma_m**2
    if record.indoors:
        spread = max(square_m2 - state.indoor_m2, 0.0) / STATION_CELL_M**2
        spread += square_m2 / state.reach_m2
        return normal(0.0, variance) * math.exp(-spread / 2) + stray(square_m2)
    along_m2, density = (east * state.east + north * state.north) ** 2, 0.0
    for share, widened in ((1 - WIDE_SHARE, 1.0), (WIDE_SHARE, WIDE_VAR)):
        along, across = widened * variance + state.along_var, widened * variance + state.across_var
        spread = along_m2 / along + (square_m2 - along_m2) / across
        if spread < _FAR_SPREAD:
            density += share * math.exp(-spread / 2) / (2 * math.pi * math.sqrt(along * across))
    return float(density + stray(square_m2))


@inlined
def _square_m2(one: Any, other: Any) -> float:
    return float((one.x - other.x) ** 2 + (one.y - other.y) ** 2)
