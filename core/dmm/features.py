"""What the network reads of each fix and arc. Nothing of that says where on Earth it is.

A stretch's features are sums, so it makes no difference where forks happen to cut a road. A stored
model depends on these features, so a change to them is a new model format.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Bools, Floats, Ints, Rows
from ..base.globe import to_space
from ..base.kernels import inlined, kernel
from ..base.projection import Projection
from ..inputs.towers import Cells
from ..roads.pieces import Pieces
from ..roads.turns import Turn
from ..search.fixes import Fixes, Sightings
from ..search.lattice import NONE
from ..search.legs import move_between
from ..search.model import cost_per_s, emission, pace
from ..search.nearby import nearest_on
from ..tracks.footprints import NEIGHBOURS, aims_deg, towers_around
from .graph_builder import Graph
from .graphs import END, FIX_INPUT, PASSING, STRETCH, FixFeatures, PassingFeatures

_FAR_M = 1e6  # where a neighbour is put that does not exist

SITE = np.dtype(
    [
        ("x", "f8"),
        ("y", "f8"),
        ("aim_x", "f8"),  # a unit vector along the azimuth, or zero
        ("aim_y", "f8"),
        ("spacing_m", "f8"),
        ("around", "f8", (NEIGHBOURS, 2)),  # from this tower
    ]
)

# What a fix's surroundings say about it, and about the gap that leads to it.
FIX_CONTEXT = np.dtype(
    [
        ("cell", "i4"),
        ("per_s", "f8"),
        ("elapsed_s", "f8"),
        ("gap_m", "f8"),
        ("in_x", "f8"),  # the direction from the fix before
        ("in_y", "f8"),
        ("on_x", "f8"),  # the direction from the fix before to the one after
        ("on_y", "f8"),
        ("line_x", "f8"),  # from the fix to where an even drive between those two would be
        ("line_y", "f8"),
        ("mean_x", "f8"),  # from the fix to the mean of those near it in time
        ("mean_y", "f8"),
    ]
)
_NEAR_S = 45.0
_NEAR_FIXES = 4

# The columns of a stretch's features. The last is the first of one for each rank of road.
_COST, _SEARCH_NLL, _VOTED_LENGTH, _TIME, _LENGTH, _SIDE_OFFSET, _HEADING_ERROR = range(7)
_TURNS, _U_TURNS, _MEDIANS, _BENDS, _CLASS_RISE, _CLASS_FALL, _JUNCTIONS, _BY_RANK = range(7, 15)
_UNIT_M = 200.0
_MAST_M = 50.0  # nearer than this to a tower, the signal gets no stronger


def sites_of(cells: Cells, used: Bools, projection: Projection) -> Rows:
    """Return a row for each cell. Only those that are used are filled in."""
    spacing_m, around = towers_around(to_space(cells.lon, cells.lat), used)
    both = np.column_stack([np.flatnonzero(used), around])
    xy = projection.to_metres(cells.lon[both.ravel()], cells.lat[both.ravel()])
    xy = xy.clip(-_FAR_M, _FAR_M).reshape(*both.shape, 2)
    aim = np.radians(aims_deg(cells)[used])
    known, sites = np.zeros(len(both), SITE), np.zeros(len(used), SITE)
    known["x"], known["y"] = xy[:, 0].T
    known["aim_x"], known["aim_y"] = np.nan_to_num([np.sin(aim), np.cos(aim)])
    known["spacing_m"], known["around"] = spacing_m, _FAR_M
    known["around"][:, : around.shape[1]] = xy[:, 1:] - xy[:, :1]
    sites[used] = known
    return sites


class RecordCells(NamedTuple):
    """The records' cells, and the cells' towers."""

    cell: Ints
    sites: Rows


@inlined
def soft_clip(value: float) -> float:
    """Keep a small value as it is, and a large one within the range that training saw."""
    return value / math.sqrt(1 + value * value / 25)


@kernel
def contexts_of(fixes: Fixes, cell: Ints) -> Rows:
    """Relate each fix to its neighbours."""
    contexts = np.zeros(len(fixes), FIX_CONTEXT)
    for k, fix in enumerate(fixes):
        own, before, after = contexts[k], fixes[max(k - 1, 0)], fixes[min(k + 1, len(fixes) - 1)]
        own.cell = cell[(fix.first + fix.end) // 2]
        own.per_s, own.elapsed_s = cost_per_s(before, fix), fix.time_s - before.time_s
        own.gap_m = math.hypot(fix.x - before.x, fix.y - before.y)
        own.in_x, own.in_y = _direction(before, fix)
        own.on_x, own.on_y = _direction(before, after)
        share = own.elapsed_s / max(after.time_s - before.time_s, 1.0)
        own.line_x = before.x + share * (after.x - before.x) - fix.x
        own.line_y = before.y + share * (after.y - before.y) - fix.y
        total, reach = 0.0, min(_NEAR_FIXES, k, len(fixes) - 1 - k)
        for other in fixes[k - reach : k + reach + 1]:
            weight = math.exp(-0.5 * ((other.time_s - fix.time_s) / _NEAR_S) ** 2)
            own.mean_x += weight * (other.x - fix.x)
            own.mean_y += weight * (other.y - fix.y)
            total += weight
        own.mean_x, own.mean_y = own.mean_x / total, own.mean_y / total
    return contexts


@kernel
def describe_fixes(fixes: Fixes, contexts: Rows, seen: Sightings, sites: Rows) -> Rows:
    """Return the encoder's input."""
    rows = np.zeros(len(fixes), FIX_INPUT)
    for k, fix in enumerate(fixes):
        own, site, is_last = contexts[k], sites[contexts[k].cell], k == len(fixes) - 1
        onward, record = contexts[0 if is_last else k + 1], (fix.first + fix.end) // 2
        earlier = sites[contexts[max(k - 1, 0)].cell]
        features = FixFeatures(
            is_first=np.float64(k == 0),
            is_last=np.float64(is_last),
            sigma=math.log(fix.sigma_m / 180),
            tower_spacing=math.log(site.spacing_m / 500),
            weight=fix.weight - 1.0,
            records=math.log(fix.end - fix.first),
            dwell=math.log1p((seen.time_s[fix.end - 1] - seen.time_s[fix.first]) / 60),
            time_in=math.log1p(own.elapsed_s / 30) - 1,
            time_out=math.log1p(onward.elapsed_s / 30) - 1,
            gap_in=math.log1p(own.gap_m / fix.sigma_m) - 1,
            gap_out=math.log1p(onward.gap_m / fix.sigma_m) - 1,
            speed_in=soft_clip(own.gap_m / (own.elapsed_s + 10) / 8) - 1,
            speed_out=soft_clip(onward.gap_m / (onward.elapsed_s + 10) / 8) - 1,
            straightness=own.in_x * onward.in_x + own.in_y * onward.in_y,
            off_line=math.log1p(math.hypot(own.line_x, own.line_y) / fix.sigma_m),
            off_mean=math.log1p(math.hypot(own.mean_x, own.mean_y) / fix.sigma_m),
            has_azimuth=np.float64((site.aim_x != 0) | (site.aim_y != 0)),
            azimuth_along=site.aim_x * own.on_x + site.aim_y * own.on_y,
            off_tower=soft_clip(
                math.hypot(seen.x[record] - site.x, seen.y[record] - site.y) / fix.sigma_m
            ),
            same_tower=np.float64((k > 0) & (earlier.x == site.x) & (earlier.y == site.y)),
        )
        rows[k].cell = own.cell
        for n, value in enumerate(features):
            rows[k].features[n] = value
    return rows


@inlined
def _direction(source: Any, target: Any) -> tuple[float, float]:
    """Return a unit vector, shortened where the fixes are too close to tell a direction."""
    east, north = target.x - source.x, target.y - source.y
    length_m = math.sqrt(east**2 + north**2 + target.sigma_m**2)
    return east / length_m, north / length_m


class RankedPieces(NamedTuple):
    """The pieces, with what the network reads of their links."""

    pieces: Pieces
    turn_s: Floats
    rank: Ints


@kernel
def describe_arcs(
    roads: RankedPieces, fixes: Fixes, contexts: Rows, sites: Rows, graph: Graph
) -> tuple[Rows, Rows]:
    """Return a graph's stretches and passings, and put the search's cost in its arcs."""
    forks, arcs, arc_pieces = graph
    piece, move, link = roads.pieces.piece, roads.pieces.move, roads.pieces.link
    count = _count_passings(graph)
    stretches, passings = np.zeros(count + len(arcs), STRETCH), np.empty(count, PASSING)
    at_fork = np.full(len(forks), NONE)  # its piece
    a = v = stretch_count = count = 0
    for f, fork in enumerate(forks):
        for _ in range(fork.arcs):
            arc, before, k, stretch = arcs[a], at_fork[f], fork.seen, stretches[stretch_count]
            stretch.features[_SEARCH_NLL], is_open = -math.log(arc.votes), False
            for arc_piece in arc_pieces[v : v + arc.arc_pieces]:
                here, gap = piece[arc_piece.piece], max(k, 1)
                rank = roads.rank[link[arc_piece.piece]]
                if not is_open:
                    stretch, stretch_count = stretches[stretch_count], stretch_count + 1
                    stretch.arc, stretch.fix, is_open = a, gap, True
                if before != NONE:
                    step = move_between(piece, move, before, arc_piece.piece)
                    cost = contexts[k].per_s * (step.effort_s + roads.turn_s[step.turn])
                    arc.cost += cost
                    stretch.features[_COST] += cost
                    rise = roads.rank[link[before]] - rank
                    _add_move(stretch, piece[before], here, step.turn, rise)
                    stretch.features[_JUNCTIONS] += roads.pieces.from_m[arc_piece.piece] == 0
                _add_road(stretch, arc_piece, here, rank, fixes[gap], contexts[gap])
                for passed in range(k, arc_piece.seen):
                    own, passing = contexts[passed], passings[count]
                    passing.arc, passing.fix, count, is_open = a, passed, count + 1, False
                    drive_s = arc_piece.drive_s if passed == k > 0 else 0.0
                    site = sites[own.cell]
                    arc.cost += _add_passing(
                        passing, arc_piece, here, rank, fixes[passed], own, site, drive_s
                    )
                before, k = arc_piece.piece, arc_piece.seen
            if arc.to != END:
                at_fork[arc.to] = before
            a, v = a + 1, v + arc.arc_pieces
    return stretches[:stretch_count], passings


@inlined
def _count_passings(graph: Graph) -> int:
    a = v = count = 0
    for fork in graph.forks:
        for _ in range(fork.arcs):
            a, v = a + 1, v + graph.arcs[a].arc_pieces
            count += graph.arc_pieces[v - 1].seen - fork.seen
    return count


@inlined
def _heading(piece: Any) -> tuple[float, float]:
    chord_m = math.sqrt(piece.dx**2 + piece.dy**2) + 1e-3
    return piece.dx / chord_m, piece.dy / chord_m


@inlined
def _add_move(stretch: Any, before: Any, here: Any, turn: int, rise: int) -> None:
    (old_x, old_y), (x, y) = _heading(before), _heading(here)
    stretch.features[_TURNS] += turn == Turn.TURN.value
    stretch.features[_U_TURNS] += turn == Turn.U_TURN.value
    stretch.features[_MEDIANS] += turn == Turn.OUT_OF_MEDIAN.value
    bend = abs(old_x * y - old_y * x) + 2 * (old_x * x + old_y * y < -0.5)
    stretch.features[_BENDS] += min(bend, 2)
    stretch.features[_CLASS_RISE] += max(rise, 0) / 2
    stretch.features[_CLASS_FALL] += max(-rise, 0) / 2


@inlined
def _add_road(stretch: Any, arc_piece: Any, piece: Any, rank: int, fix: Any, context: Any) -> None:
    length, (x, y) = arc_piece.length_m / _UNIT_M, _heading(piece)
    east, north = piece.x + piece.dx / 2 - fix.x, piece.y + piece.dy / 2 - fix.y
    aside_m = abs(east * context.in_y - north * context.in_x)  # of the line between two fixes
    stretch.features[_VOTED_LENGTH] += length * arc_piece.votes
    stretch.features[_TIME] += (arc_piece.high - arc_piece.low) * piece.drive_s / 20
    stretch.features[_LENGTH] += length
    aside = soft_clip(aside_m / (fix.sigma_m + 0.15 * context.gap_m))
    stretch.features[_SIDE_OFFSET] += length * aside
    stretch.features[_HEADING_ERROR] += length * (1 - x * context.in_x - y * context.in_y)
    stretch.features[_BY_RANK + rank] += length


@inlined
def _add_passing(
    passing: Any,
    arc_piece: Any,
    piece: Any,
    rank: int,
    fix: Any,
    own: Any,
    site: Any,
    drive_s: float,
) -> float:
    """Describe how a piece passes a fix, and return what that costs in the search."""
    share, distance_m = nearest_on(piece, fix.x, fix.y)
    x, y, (u, v) = piece.x + share * piece.dx, piece.y + share * piece.dy, _heading(piece)
    east, north = (x - fix.x) / fix.sigma_m, (y - fix.y) / fix.sigma_m
    from_x, from_y = x - site.x, y - site.y
    tower_m = math.sqrt(from_x**2 + from_y**2 + _MAST_M**2)
    nearest_m, next_m = _rivals_m(site, from_x, from_y)
    emission_cost, pace_cost = emission(fix, distance_m), pace(drive_s, own.elapsed_s, own.per_s)
    line_east, line_north = east - own.line_x / fix.sigma_m, north - own.line_y / fix.sigma_m
    mean_east, mean_north = east - own.mean_x / fix.sigma_m, north - own.mean_y / fix.sigma_m
    features = PassingFeatures(
        emission_cost=soft_clip(emission_cost / 2),
        pace_cost=soft_clip(pace_cost),
        votes=np.float64(arc_piece.votes),
        distance=soft_clip(distance_m / fix.sigma_m),
        along_road=soft_clip(east * u + north * v),
        across_road=soft_clip(abs(east * v - north * u)),
        along_trip=soft_clip(east * own.on_x + north * own.on_y),
        across_trip=soft_clip(abs(east * own.on_y - north * own.on_x)),
        heading_on=u * own.on_x + v * own.on_y,
        heading_in=u * own.in_x + v * own.in_y,
        off_line=_miss(line_east, line_north),
        across_line=soft_clip(abs(line_east * v - line_north * u)),
        off_mean=_miss(mean_east, mean_north),
        across_mean=soft_clip(abs(mean_east * v - mean_north * u)),
        tower_distance=math.log(tower_m / site.spacing_m),
        nearest_rival=soft_clip(2 * math.log(nearest_m / tower_m)),
        next_rival=soft_clip(2 * math.log(next_m / tower_m)),
        in_beam=(from_x * site.aim_x + from_y * site.aim_y) / tower_m,
        beside_beam=abs(from_x * site.aim_y - from_y * site.aim_x) / tower_m,
        along_beam=soft_clip(east * site.aim_x + north * site.aim_y),
        heading_beam=u * site.aim_x + v * site.aim_y,
        heading_away=(from_x * u + from_y * v) / tower_m,
        road_rank=(rank - 3) / 2,
        speed=math.log(piece.length_m / max(piece.drive_s, 1e-6) / 11 + 0.1),
        piece_length=math.log(piece.length_m / 80 + 0.05),
        at_end=np.float64(share == 0) - np.float64(share == 1),
        time_ratio=soft_clip(math.log((drive_s + 15) / (own.elapsed_s + 15))),
        detour=math.log1p(drive_s / 30) - math.log1p(own.gap_m / 330),
    )
    for n, value in enumerate(features):
        passing.features[n] = value
    for n, value in enumerate((soft_clip(east), soft_clip(north), u, v)):
        passing.bearings[n] = value
    return emission_cost + pace_cost


@inlined
def _miss(east: float, north: float) -> float:
    return soft_clip(math.sqrt(east**2 + north**2))


@inlined
def _rivals_m(site: Any, east: float, north: float) -> tuple[float, float]:
    """Return the distances to the nearest two other towers, from a place beside this one."""
    nearest = second = np.inf
    for n in range(len(site.around)):
        square = (site.around[n, 0] - east) ** 2 + (site.around[n, 1] - north) ** 2 + _MAST_M**2
        nearest, second = min(nearest, square), min(second, max(nearest, square))
    return math.sqrt(nearest), math.sqrt(second)
