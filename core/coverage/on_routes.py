"""Evidence from matched routes: where on its route the other records put each visit."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Floats, Ints, Rows, owners_of, starts_of
from ..base.kernels import kernel
from ..roads.links import Links
from ..search.routes import Matches
from .visits import PRIVATE_M, Areas, CellVisits, Evidence, trust

_STOPS_S2_PER_S = 5.0  # how fast stops blur a trip's progress: a wait of 20 s every minute or so
_PACE_SPREAD = 0.15  # between the parts of one trip


class _Course(NamedTuple):
    """All routes laid end to end. Each array has the legs' starts, and then the last one's end."""

    links: Links
    legs: Rows
    at_m: Floats
    at_s: Floats  # in free flow

    def xy(self, at_m: Floats) -> Floats:
        """Return the places so far along."""
        leg = (np.searchsorted(self.at_m, at_m, "right") - 1).clip(0, len(self.legs) - 1)
        offset_m = self.legs["from_m"][leg] + at_m - self.at_m[leg]
        chainage_m = self.links.chainage_of(self.legs["link"][leg], offset_m)
        return self.links.interpolate(self.links.xy, chainage_m)

    def frame(self, at_m: Floats, reach_m: Floats, bounds_m: Floats) -> tuple[Floats, Floats]:
        """Return places, and the route's heading over so far to each side of them."""
        chord = self.xy((at_m + reach_m).clip(*bounds_m)) - self.xy(
            (at_m - reach_m).clip(*bounds_m)
        )
        angle = np.arctan2(chord[:, 1], chord[:, 0])
        return self.xy(at_m.clip(*bounds_m)), np.column_stack([np.cos(angle), np.sin(angle)])


def evidence_on_routes(
    links: Links, matches: Matches, visits: CellVisits, areas: Areas
) -> Evidence:
    """Place visits on the routes of their trips.

    Across the road, a visit is where the route is. Along it, it is where the trip's other visits
    and the clock put it: its own cell has no say, or a cell would only confirm its own place.
    """
    legs, (which, route, at_m) = matches.legs, _by_the_clock(matches, visits)
    length_m = legs["to_m"] - legs["from_m"]
    drive_s = length_m / links.speed_kmh[legs["link"]] * 3.6
    course = _Course(links, legs, np.r_[0, length_m.cumsum()], np.r_[0, drive_s.cumsum()])
    # Just inside each route, since the next one starts where it ends.
    bounds_m = course.at_m[matches.leg_start[np.stack([route, route + 1])]] + [[0.01], [-0.01]]
    cell, news = visits.cell[which], visits.news()[which]
    centre, sigma_m = areas.xy[cell], areas.sigma_m[cell]

    def in_s(at_m: Floats) -> Floats:
        return np.asarray(np.interp(at_m.clip(*bounds_m), course.at_m, course.at_s))

    # What each visit's own cell says of the trip's progress, in free-flow seconds.
    xy, heading = course.frame(at_m, sigma_m / 2, bounds_m)
    span_m = (at_m + sigma_m).clip(*bounds_m) - (at_m - sigma_m).clip(*bounds_m)
    m_per_s = span_m / (in_s(at_m + sigma_m) - in_s(at_m - sigma_m))
    ahead_m = ((centre - xy) * heading).sum(axis=1).clip(-3 * sigma_m, 3 * sigma_m)
    own_s = in_s(at_m) + ahead_m / m_per_s
    own_s2 = (sigma_m / m_per_s) ** 2 / trust(((centre - xy) ** 2).sum(axis=1) / sigma_m**2)
    start = starts_of(np.bincount(route, minlength=len(matches.routes)))
    others_s, others_s2 = _left_out(start, visits.time_s[which], own_s, own_s2 / news)

    # A route bends, so the residual is measured where both together put the phone.
    both_s = others_s + others_s2 / (others_s2 + own_s2) * (own_s - others_s)
    at_m = np.interp(both_s, course.at_s, course.at_m)
    xy, heading = course.frame(at_m, sigma_m / 2, bounds_m)
    along_m, along_m2 = (others_s - own_s) * m_per_s, others_s2 * m_per_s**2
    aside = xy - centre - ((xy - centre) * heading).sum(axis=1)[:, None] * heading
    miss = (aside**2).sum(axis=1) / sigma_m**2 + along_m**2 / (sigma_m**2 + along_m2)
    found = Evidence(
        cell,
        visits.trip[which],
        centre + aside + along_m[:, None] * heading,
        heading,
        along_m2,
        np.zeros(len(cell)),
        news * trust(miss),
    )
    from_ends_m = np.abs(at_m.clip(*bounds_m) - bounds_m).min(axis=0)
    return found.take((from_ends_m >= PRIVATE_M) & ~visits.in_end_cells()[which])


def _by_the_clock(matches: Matches, visits: CellVisits) -> tuple[Ints, Ints, Floats]:
    """Return the visits that fall within a route, that route, and how far along all routes."""
    routes, legs, leg_start = matches.routes, matches.legs, matches.leg_start
    # Complex numbers sort by trip, then by time.
    begun = routes["trip"] + 1j * routes["start_s"]
    route = np.searchsorted(begun, visits.trip + 1j * visits.time_s, "right") - 1
    within = (route >= 0) & (routes["trip"][route] == visits.trip)
    within &= visits.time_s <= routes["end_s"][route]
    which, route = np.flatnonzero(within), route[within]

    time_s, entered_s = visits.time_s[which], legs["entered_s"]
    leg = np.searchsorted(owners_of(leg_start) + 1j * entered_s, route + 1j * time_s, "right") - 1
    left_s = np.roll(entered_s, -1)
    left_s[leg_start[1:] - 1] = routes["end_s"]
    share = (time_s - entered_s[leg]) / np.maximum(left_s - entered_s, 1e-3)[leg]
    length_m = legs["to_m"] - legs["from_m"]
    return which, route, length_m.cumsum()[leg] - (1 - share.clip(0, 1)) * length_m[leg]


@kernel
def _left_out(
    start: Ints, time_s: Floats, seen_s: Floats, seen_s2: Floats
) -> tuple[Floats, Floats]:
    """Return the mean and variance of a route's progress at each visit, given all but that one.

    Progress is a random walk at the route's own pace. One Kalman filter runs in from each end.
    """
    precision, weighted = np.full(len(time_s), 1e-9), 1e-9 * seen_s
    for route in range(len(start) - 1):
        first, last = start[route], start[route + 1] - 1
        if last <= first:
            continue
        pace = (seen_s[last] - seen_s[first]) / max(time_s[last] - time_s[first], 1.0)
        for begin, stop, step in ((first, last + 1, 1), (last, first - 1, -1)):
            mean, variance = seen_s[begin], seen_s2[begin]
            for i in range(begin + step, stop, step):
                gap_s = time_s[i] - time_s[i - step]
                mean += pace * gap_s
                variance += _STOPS_S2_PER_S * abs(gap_s) + (_PACE_SPREAD * gap_s) ** 2
                precision[i] += 1 / variance
                weighted[i] += mean / variance
                gain = variance / (variance + seen_s2[i])
                mean, variance = mean + gain * (seen_s[i] - mean), variance * (1 - gain)
    return weighted / precision, 1 / precision
