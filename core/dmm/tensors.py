"""Turning choice graphs into the network's tensors."""

from typing import Any, NamedTuple

import numpy as np
import torch

from ...models.dmm.batch import WINDOW, ArcRows, ForcedPaths, ForkBatch, Forks, GraphBatch
from ..base.arrays import Ints, owners_of
from .graphs import END, MOST_ARCS, SEARCH_FEATURES, Graphs, Paths, Wiring


class Layout(NamedTuple):
    """Graphs as the encoder and the scorer read them."""

    batch: GraphBatch
    wiring: Wiring


class ForkLayout(NamedTuple):
    """Graphs as the decoder walks them, and the graph of each of its routes."""

    batch: ForkBatch
    graph: Ints

    def forced(self, paths: Paths, graph: Ints) -> ForcedPaths:
        """Return the tensors of paths through these graphs."""
        sizes = np.diff(paths.start)
        arcs = _padded(paths.start[:-1], sizes, int(sizes.max()))
        route = np.argsort(self.graph)[graph]
        return ForcedPaths.along(_whole(np.r_[0, paths.arc + 1][arcs]), _whole(route))


def lay_out(graphs: Graphs, with_search: bool) -> Layout:
    """Make a batch of one or more graphs, with or without the search's opinion of their arcs."""
    wiring, fix_start, lengths = graphs.wiring(), graphs.start("fixes"), graphs.size("fixes")

    def rows(name: str) -> ArcRows:
        table, graph = getattr(graphs, name), graphs.owner(name)
        features = _real(table["features"])
        if not with_search:
            features[:, :SEARCH_FEATURES] = 0
        arc = graphs.start("arcs")[graph] + table["arc"]
        return ArcRows(_whole(arc), _whole(fix_start[graph] + table["fix"]), features)

    steps, graph = np.minimum(np.arange(lengths.max()), lengths[:, None] - 1), owners_of(fix_start)
    batch = GraphBatch(
        fix_features=_real(graphs.fixes["features"]),
        cell=_whole(graphs.fixes["cell"]),
        sequences=_whole(fix_start[:-1, None] + steps),
        place=_whole(graph * lengths.max() + np.arange(len(graph)) - fix_start[graph]),
        stretches=rows("stretches"),
        passings=rows("passings"),
        bearings=_real(graphs.passings["bearings"]),
        cost=_real(graphs.arcs["cost"] * with_search),
        arc_of_piece=_whole(owners_of(wiring.first_piece)),
        last_of_piece=_whole(graphs.last_of_piece()),
        lengths=lengths.tolist(),
    )
    return Layout(batch, wiring)


def lay_out_forks(graphs: Graphs) -> ForkLayout:
    """Make the decoder's batch of one or more graphs."""
    wiring, depth, fix_start = graphs.wiring(), graphs.forks["depth"], graphs.start("fixes")
    start = wiring.first_fork[:-1]
    route, inner = np.argsort(-depth[start], kind="stable"), np.flatnonzero(graphs.forks["seen"])
    number = np.zeros(len(depth) + 1, np.int64)
    number[inner], number[END] = 1 + np.arange(len(inner)), 0

    def forks(fork: Ints, width: int) -> Forks:
        graph = graphs.owner("forks")[fork]
        first, last = fix_start[graph, None], fix_start[graph + 1, None] - 1
        window = first + graphs.forks["seen"][fork, None] + np.arange(WINDOW) - WINDOW // 2
        arcs = _padded(wiring.first_arc[fork], graphs.forks["arcs"][fork], width)
        return Forks(_whole(arcs), _whole(window.clip(first, last)))

    with_end = forks(np.r_[0, inner], MOST_ARCS)
    with_end.arcs[0] = 0
    batch = ForkBatch(
        to=_whole(np.r_[0, number[wiring.to]]),
        ends=_whole(np.column_stack([fix_start[route], fix_start[route + 1] - 1])),
        starts=forks(start[route], int(graphs.forks["arcs"][start].max())),
        forks=with_end,
        routes_by_step=(len(start) - np.bincount(depth[start]).cumsum())[1:-1].tolist(),
    )
    return ForkLayout(batch, route)


def _padded(first: Ints, sizes: Ints, width: int) -> Ints:
    """Return ranges as rows, numbered from 1 and filled up with 0."""
    return np.where(np.arange(width) < sizes[:, None], 1 + first[:, None] + np.arange(width), 0)


def _whole(values: Any) -> torch.Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, np.int64))


def _real(values: Any) -> torch.Tensor:
    return torch.from_numpy(np.array(values, np.float32))
