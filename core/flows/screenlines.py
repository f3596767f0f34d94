"""Crossings of screenlines and cordons, and the zones that they come from and go to."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from ..base.arrays import Floats, Ints, Shapes
from ..inputs.screenlines import ScreenlineTable
from ..storage.columns import AREAS, LINES, numbers
from .layers import areas, periods_of_all
from .legs import Passages
from .matrices import Zoning
from .questions import Traffic
from .tally import hash_numbers, hash_texts

_BOUND = ("northbound", "eastbound", "southbound", "westbound")
_OF_CORDONS = ("inbound", "outbound", "through")
_ENDS = ("origin", "destination")


class Screenline(NamedTuple):
    """A line, drawn so that its first direction crosses it from left to right."""

    parts: Shapes
    directions: tuple[str, ...]
    heading_deg: float  # of the first direction. NaN for a cordon

    @classmethod
    def of(cls, shape: shapely.Geometry) -> "Screenline":
        """Orient a line or a polygon, so that it does not matter which way it was drawn."""
        shape = shapely.normalize(shape)  # which puts an area on the right of its rings
        if shapely.get_dimensions(shape) == 2:
            return cls(shapely.get_rings(shapely.get_parts(shape)), _OF_CORDONS, np.nan)
        parts = shapely.get_parts(shape)
        start, end = (shapely.get_coordinates(shapely.get_point(parts, n)) for n in (0, -1))
        chords = (end - start) * (np.cos(np.radians(start[0, 1])), 1)
        sign = np.where(chords @ chords[np.hypot(*chords.T).argmax()] < 0, -1, 1)
        heading_deg = (np.degrees(np.arctan2(*(sign @ chords))) + 90) % 360
        bound = round(heading_deg / 90)
        directions = _BOUND[bound % 4], _BOUND[(bound + 2) % 4]
        return cls(np.where(sign < 0, shapely.reverse(parts), parts), directions, heading_deg)

    @property
    def is_cordon(self) -> bool:
        """Whether it is closed."""
        return self.directions == _OF_CORDONS


def count_screenlines(
    traffic: Traffic, given: ScreenlineTable, zoning: Zoning
) -> dict[str, pa.Table]:
    """Return the layers `screenlines` and `screenline_zones`, of the zoning's own trips."""
    lines = [Screenline.of(shape) for shape in given.shape]
    tree = shapely.STRtree(traffic.lines)
    crossed = [_crossed_links(line, traffic.lines, tree) for line in lines]
    every = traffic.passages(np.concatenate([own.index for own in crossed]))
    totals, by_zone = [], []
    for screenline_id, line, net in zip(given.screenline_id, lines, crossed, strict=True):
        seen, direction = _crossings(every, net, line.is_cordon)
        totals.append(_totals(traffic, line, seen, direction))
        by_zone.append(_by_zone(traffic, line, seen, direction, zoning))
        for layer in (totals, by_zone):
            ids = pa.repeat(screenline_id, len(layer[-1]))
            layer[-1] = layer[-1].add_column(0, "screenline_id", ids)
    return {"screenlines": pa.concat_tables(totals), "screenline_zones": pa.concat_tables(by_zone)}


def _crossed_links(line: Screenline, links: Shapes, tree: shapely.STRtree) -> "pd.Series[int]":
    """Return, by link, 1 if it crosses to the right and -1 to the left. There and back is neither.

    A vertex on the line counts as on its right, so a line through a junction counts a route once.
    """
    near = np.unique(tree.query(line.parts)[1])
    (own, _), (road, owner) = _segments(line.parts), _segments(links[near])
    at, by = shapely.STRtree(np.asarray(shapely.linestrings(road))).query(shapely.linestrings(own))
    own, road = own[at], road[by]
    is_left, straddles = _are_left(own, road), _are_left(road, own)
    sign = (is_left[:, 0].astype(int) - is_left[:, 1]) * (straddles[:, 0] != straddles[:, 1])
    net = np.sign(pd.Series(sign).groupby(near[owner[by]]).sum())
    return pd.Series(net[net != 0])


def _segments(lines: Shapes) -> tuple[Floats, Ints]:
    """Return the straight pieces, shaped (n, 2, 2), and the line of each."""
    xy, owner = shapely.get_coordinates(lines, return_index=True)
    is_piece = owner[1:] == owner[:-1]
    return np.stack([xy[:-1], xy[1:]], axis=1)[is_piece], owner[1:][is_piece]


def _are_left(of: Floats, ends: Floats) -> Ints:
    along, to = of[:, 1:] - of[:, :1], ends - of[:, :1]
    return np.asarray(along[..., 0] * to[..., 1] > along[..., 1] * to[..., 0])


def _crossings(every: Passages, net: "pd.Series[int]", is_cordon: bool) -> tuple[Passages, Ints]:
    """Return the crossings and their directions. A trip through a cordon has one more, on entry."""
    seen = every.take(np.isin(every.link, net.index))
    direction = (net[seen.link].to_numpy() < 0).astype(int)
    if not is_cordon:
        return seen, direction
    first = np.flatnonzero(np.diff(seen.trip, prepend=-1))
    last = np.flatnonzero(np.diff(seen.trip, append=-1))
    through = first[(direction[first] == 0) & (direction[last] == 1)]
    rows = np.r_[np.arange(len(direction)), through]
    return seen.take(rows), np.r_[direction, np.full(len(through), 2)]


def _totals(traffic: Traffic, line: Screenline, seen: Passages, direction: Ints) -> pa.Table:
    # Each direction takes the noise of its busiest link, which drawing again cannot average away.
    count = len(line.directions)
    busiest = [np.bincount(seen.link[direction == n], minlength=1).argmax() for n in range(count)]
    name = traffic.names[busiest] + (np.arange(count) == 2).astype(np.uint64)
    figures = traffic.count("links", seen, direction, name, traffic.protection(_wording(line)))
    drawn = shapely.to_wkb(shapely.multilinestrings(line.parts))
    return pa.table(
        {
            "kind": ["cordon" if line.is_cordon else "screenline"] * count,
            "direction": list(line.directions),
            "heading_deg": numbers(
                (line.heading_deg + 180 * np.arange(count, dtype=float)) % 360, 0
            ),
            **periods_of_all(figures, count, traffic.calendar, traffic.counter.protection),
            LINES: pa.array([drawn] * count, pa.binary()),
        }
    )


def _by_zone(
    traffic: Traffic,
    line: Screenline,
    seen: Passages,
    direction: Ints,
    zoning: Zoning,
) -> pa.Table:
    shape = len(line.directions), len(_ENDS), len(zoning.name)
    cell = np.ravel_multi_index(
        (direction[:, None], np.arange(2), seen.trips.zone[seen.trip]), shape
    )
    entity, cells = pd.factorize(cell.ravel(), sort=True)
    way, end, zone = np.unravel_index(cells, shape)
    name = (
        hash_numbers(zoning.name[zone] + hash_texts(line.directions)[way]) + hash_texts(_ENDS)[end]
    )
    twice = seen.take(np.arange(cell.size) // 2)
    protection = traffic.protection(_wording(line), seen)
    figures = traffic.count("crossings", twice, entity, name, protection)
    shown = figures.entities
    periods = periods_of_all(figures, len(cells), traffic.calendar, protection)
    return pa.table(
        {
            "direction": pa.array(line.directions).take(way[shown]),
            "end": pa.array(_ENDS).take(end[shown]),
            "zone_id": zoning.zone_id.take(zone[shown]),
            **{name: own.take(shown) for name, own in periods.items() if name != "withheld"},
            AREAS: areas(zoning.shape[zone[shown]]),
        }
    )


def _wording(line: Screenline) -> list[list[float]]:
    return list(shapely.get_coordinates(line.parts).round(7).tolist())
