"""Choice graphs: for each route, the paths between which the network decides.

A graph is the small part of the road graph that a trip may have used, unrolled along its fixes. It
has no cycle, and every path through it is a legal route from the first fix to the last. A fork is a
place where paths part, and an arc leads from a fork to the next one or to an end.
"""

from collections import namedtuple
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..base.arrays import Floats, Ints, Rows, owners_of, ranges_of, starts_of
from ..base.kernels import kernel

END = -1  # where an arc leads that ends the route
MOST_ARCS = 6  # the most arcs from one fork, the start aside

# What the network reads, in its order. `features` works them out.
FixFeatures = namedtuple(
    "FixFeatures",
    "is_first is_last sigma tower_spacing weight records dwell time_in time_out gap_in gap_out"
    " speed_in speed_out straightness off_line off_mean has_azimuth azimuth_along off_tower"
    " same_tower",
)
PassingFeatures = namedtuple(
    "PassingFeatures",
    "emission_cost pace_cost votes distance along_road across_road along_trip across_trip"
    " heading_on heading_in off_line across_line off_mean across_mean tower_distance nearest_rival"
    " next_rival in_beam beside_beam along_beam heading_beam heading_away road_rank speed"
    " piece_length at_end time_ratio detour",
)
FIX_FEATURES, PASSING_FEATURES = len(FixFeatures._fields), len(PassingFeatures._fields)
STRETCH_FEATURES = 21
# The first features of a stretch and of a passing are the search's opinion.
SEARCH_FEATURES = 3
BEARINGS = 4
TERMS = 4

# Numbers in these rows count from the start of their own graph. Fork 0 is the start, and every arc
# leads to a later fork.
FORK = np.dtype([("arcs", "i4"), ("seen", "i4"), ("depth", "i4")])  # depth: the most arcs to go
ARC = np.dtype(
    [
        ("to", "i4"),
        ("arc_pieces", "i4"),
        ("cost", "f4"),  # in the search
        ("votes", "f4"),  # the share of the drawn paths at its fork that take it
        ("is_target", "i4"),  # in training: whether it is on the path that is nearest to the label
        ("terms", "f4", TERMS),  # in refining: its share of what the rewards are made of
    ]
)
# A piece of road on an arc. At a route's ends, only the part from `low` to `high` is driven.
ARC_PIECE = np.dtype(
    [
        ("piece", "i4"),
        ("seen", "i4"),
        ("low", "f4"),
        ("high", "f4"),
        ("length_m", "f4"),
        ("votes", "f4"),  # the share of the search's drawn paths that come by here
        ("is_best", "f4"),  # whether the search's own path is one of them
        ("drive_s", "f4"),  # theirs since the fix before, on average
        ("right", "f4"),  # in training: the share of it that lies along the label
    ]
)
FIX_INPUT = np.dtype(
    [
        ("cell", "i4"),
        ("features", "f4", FIX_FEATURES),
        ("bends", "f4", 2),  # in refining, of a graph's first: the turns and U-turns that all show
    ]
)
# A stretch is the part of an arc on the way to one fix, and a passing is where it meets that fix.
STRETCH = np.dtype([("arc", "i4"), ("fix", "i4"), ("features", "f4", STRETCH_FEATURES)])
PASSING = np.dtype(
    [
        ("arc", "i4"),
        ("fix", "i4"),
        ("features", "f4", PASSING_FEATURES),
        ("bearings", "f4", BEARINGS),  # its offset and heading, by the compass
    ]
)


class Rivals(NamedTuple):
    """How a model's graphs are made. It is trained on such graphs, so it is stored with them."""

    paths: int = 48  # that are drawn from the search
    beam: float = 4.0
    # Without a fork where arcs merge, each of them lists the rest of the way. That doubles the
    # pieces to describe, and pays only for a decoder, which takes a step at every fork.
    forks_at_merges: bool = False


class Graphs(NamedTuple):
    """Some routes' graphs. Each table after `sizes` is a flat layout, graph by graph."""

    sizes: Ints  # (graphs, tables)
    fixes: Rows
    forks: Rows
    arcs: Rows
    arc_pieces: Rows
    stretches: Rows
    passings: Rows

    @classmethod
    def joined(cls, parts: Sequence["Graphs"]) -> "Graphs":
        """Put graphs one after the other."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def smallest(cls) -> "Graphs":
        """Return one graph with one row in each table, for loading what works on graphs."""
        kinds = FIX_INPUT, FORK, ARC, ARC_PIECE, STRETCH, PASSING
        graphs = cls(np.ones((1, len(kinds)), np.int64), *(np.zeros(1, kind) for kind in kinds))
        graphs.forks[0], graphs.arcs["to"], graphs.arcs["arc_pieces"] = (1, 0, 1), END, 1
        return graphs

    def size(self, table: str) -> Ints:
        """Return how many rows of a table each graph has."""
        return self.sizes[:, self._fields.index(table) - 1]

    def start(self, table: str) -> Ints:
        """Return the flat layout of a table."""
        return starts_of(self.size(table))

    def owner(self, table: str) -> Ints:
        """Return the graph of each row of a table."""
        return owners_of(self.start(table))

    def last_of_piece(self) -> Ints:
        """Return, for each arc piece, the last one of the same piece in the same graph."""
        return _last_of_piece(self.start("arc_pieces"), self.arc_pieces["piece"].copy())

    def take(self, which: Ints) -> "Graphs":
        """Return the graphs with these numbers."""
        tables = (
            rows.take(ranges_of(self.start(name)[which], self.size(name)[which]))
            for name, rows in zip(self._fields[1:], self[1:], strict=True)
        )
        return Graphs(self.sizes[which], *tables)

    def wiring(self) -> "Wiring":
        """Return how the rows refer to each other, with numbers that count through all graphs."""
        first_fork, to = self.start("forks"), self.arcs["to"]
        to = np.where(to == END, END, to + first_fork[self.owner("arcs")])
        first_arc, first_piece = starts_of(self.forks["arcs"]), starts_of(self.arcs["arc_pieces"])
        return Wiring(first_fork, first_arc, to, first_piece)


class Wiring(NamedTuple):
    """The flat layouts of graphs' forks, forks' arcs and arcs' pieces; and where arcs lead."""

    first_fork: Ints
    first_arc: Ints
    to: Ints
    first_piece: Ints


@kernel
def _last_of_piece(start: Ints, piece: Ints) -> Ints:
    last = np.empty(len(piece), np.int64)
    of_piece = np.empty(piece.max() + 1 if len(piece) else 0, np.int64)
    for graph in range(len(start) - 1):
        for arc_piece in range(start[graph], start[graph + 1]):
            of_piece[piece[arc_piece]] = arc_piece
        for arc_piece in range(start[graph], start[graph + 1]):
            last[arc_piece] = of_piece[piece[arc_piece]]
    return last


class Paths(NamedTuple):
    """The flat layout of some paths' arcs, which are numbered through all graphs."""

    start: Ints
    arc: Ints

    def arc_pieces(self, wiring: Wiring) -> tuple[Ints, Ints]:
        """Return the flat layout of the paths' arc pieces."""
        sizes = np.diff(wiring.first_piece)[self.arc]
        return starts_of(sizes)[self.start], ranges_of(wiring.first_piece[self.arc], sizes)

    def sums(self, graphs: Graphs, first_time: Floats) -> tuple[Floats, Floats]:
        """Return each path's length, and its sum of values that a piece earns only once."""
        start, arc_piece = self.arc_pieces(graphs.wiring())
        path = owners_of(start)
        once = np.unique(graphs.last_of_piece()[arc_piece], return_index=True)[1]
        length_m = np.bincount(path, graphs.arc_pieces["length_m"][arc_piece])
        earned = np.bincount(path[once], first_time[arc_piece[once]])
        return length_m.astype(float), earned.astype(float)


def best_paths(wiring: Wiring, piece_gain: Floats, arc_gain: Floats) -> Paths:
    """Return, for each graph, the path whose pieces and arcs gain most."""
    of_pieces = np.add.reduceat(piece_gain, wiring.first_piece[:-1], dtype=float)
    return _best_paths(wiring, of_pieces + arc_gain)


@kernel
def _best_paths(wiring: Wiring, gain: Floats) -> Paths:
    first_fork, first_arc, to, _ = wiring
    ahead, best = np.full(len(first_arc), -np.inf), first_arc.copy()
    ahead[END] = 0.0
    for fork in range(len(first_arc) - 2, -1, -1):
        for arc in range(first_arc[fork], first_arc[fork + 1]):
            if gain[arc] + ahead[to[arc]] > ahead[fork]:
                ahead[fork], best[fork] = gain[arc] + ahead[to[arc]], arc
    start, arcs = np.zeros(len(first_fork), np.int64), np.empty(len(first_arc), np.int64)
    count = 0
    for graph, fork in enumerate(first_fork[:-1]):
        while fork != END:
            arcs[count], fork = best[fork], to[best[fork]]
            count += 1
        start[graph + 1] = count
    return Paths(start, arcs[:count])
