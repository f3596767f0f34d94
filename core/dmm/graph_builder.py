"""Joining the paths drawn from the search's lattice into one choice graph.

Paths that meet can swap their tails, so a few dozen of them hold a great many routes.
"""

from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Ints, Rows
from ..base.kernels import inlined, kernel
from ..roads.pieces import Pieces
from ..search.fixes import Fixes
from ..search.lattice import NONE
from ..search.nearby import nearest_on
from .graphs import ARC, ARC_PIECE, END, FORK, MOST_ARCS

_NEW, _OPEN, _DONE = range(3)
# A node is a piece, with the number of fixes passed by its end. Node 0 comes before every start.
_NODE = np.dtype(
    [
        ("piece", "i4"),
        ("seen", "i4"),
        ("same_piece", "i4"),  # the node before it that has the same piece
        ("votes", "i4"),
        ("is_best", "i4"),  # on the first path, which is the search's own
        ("drive_s", "f4"),  # summed over the votes
        ("edge", "i4"),  # its first
        ("edges", "i4"),
        ("ways_in", "i4"),
        ("fork", "i4"),
        ("state", "i4"),
    ]
)
_EDGE = np.dtype([("to", "i4"), ("next", "i4"), ("votes", "i4")])


class _Growing(NamedTuple):
    """The nodes and the edges so far."""

    nodes: Rows
    edges: Rows
    used: Ints  # how many of each
    slot: Ints  # by piece, its newest node


class Graph(NamedTuple):
    """The shape of one graph."""

    forks: Rows
    arcs: Rows
    arc_pieces: Rows


@kernel
def build_graph(pieces: Pieces, fixes: Fixes, steps: Rows, slot: Ints, at_merges: bool) -> Graph:
    """Return the graph of the paths in `steps`, as `Rivals` says. `slot` is scratch, by piece."""
    nodes, edges = np.empty(len(steps) + 1, _NODE), np.empty(len(steps), _EDGE)
    _start_node(nodes[0], NONE, 0, NONE)
    used, at_fix, first = np.array([1, 0]), np.empty(len(fixes), np.int64), 0
    while first < len(steps):
        end = _find_fixes(steps, first, at_fix)
        _slide_to_nearest(pieces.piece, steps, at_fix, first, fixes)
        _add_path(pieces.piece, steps, at_fix, first, end, _Growing(nodes, edges, used, slot))
        first = end
    nodes = nodes[: used[0]]
    forks = _prune(nodes, edges, len(fixes), at_merges)
    return _join_arcs(pieces.piece, fixes, nodes, edges[: used[1]], forks)


@inlined
def _find_fixes(steps: Rows, first: int, at_fix: Ints) -> int:
    """Note at which step a path passes each fix, and return where it ends. It runs backwards."""
    end, seen = first, len(at_fix)
    while end < len(steps) and (end == first or steps[end].seen < len(at_fix)):
        while seen > steps[end].seen:
            seen -= 1
            at_fix[seen] = end - 1
        end += 1
    for k in range(seen):
        at_fix[k] = end - 1
    return end


@inlined
def _slide_to_nearest(piece: Rows, steps: Rows, at_fix: Ints, first: int, fixes: Fixes) -> None:
    """Move each inner fix to where the path comes nearest, so that a road has one set of nodes."""
    for k in range(1, len(fixes) - 1):
        fix, earliest = fixes[k], at_fix[k - 1]
        n = min(at_fix[k], earliest)
        least_m = nearest_on(piece[steps[n].piece], fix.x, fix.y)[1]
        for step in (-1, 1):
            while first <= n + step <= earliest:
                distance_m = nearest_on(piece[steps[n + step].piece], fix.x, fix.y)[1]
                if distance_m > least_m + 0.1:  # two pieces are equally near where they meet
                    break
                n, least_m = n + step, distance_m
        at_fix[k] = n


@inlined
def _add_path(
    piece: Rows, steps: Rows, at_fix: Ints, first: int, end: int, graph: _Growing
) -> None:
    """Add a path's nodes and edges, or its vote to those that exist."""
    nodes, edges = graph.nodes, graph.edges
    before, seen, drive_s = 0, 0, 0.0
    nodes[0].votes += 1
    for n in range(end - 1, first - 1, -1):
        number, passed = steps[n].piece, seen
        while seen < len(at_fix) and at_fix[seen] == n:
            seen += 1
        here = _node_of(graph, number, seen)
        node, half_s = nodes[here], piece[np.uint32(number)].drive_s / 2
        node.votes += 1
        node.drive_s += drive_s + half_s
        drive_s = half_s if seen > passed else drive_s + 2 * half_s

        edge, last = nodes[before].edge, NONE
        while edge >= 0 and edges[edge].to != here:
            edge, last = edges[edge].next, edge
        if edge >= 0:
            edges[edge].votes += 1
        elif before == 0 or nodes[before].edges < MOST_ARCS:
            edge = graph.used[1]
            graph.used[1] += 1
            edges[edge].to, edges[edge].next, edges[edge].votes = here, NONE, 1
            _link(nodes[before], edges, last, edge)
            nodes[before].edges += 1
        before = here


@inlined
def _node_of(graph: _Growing, piece: int, seen: int) -> int:
    """Find a node, or add it."""
    nodes, _, used, slot = graph
    newest = slot[np.uint32(piece)]
    if not (0 < newest < used[0] and nodes[newest].piece == piece):
        newest = NONE
    here = newest
    while here >= 0 and nodes[here].seen != seen:
        here = nodes[here].same_piece
    if here < 0:
        here = slot[piece] = used[0]
        used[0] += 1
        _start_node(nodes[here], piece, seen, newest)
        nodes[here].is_best = nodes[0].votes == 1
    return int(here)


@inlined
def _start_node(node: Any, piece: int, seen: int, same_piece: int) -> None:
    node.piece, node.seen, node.same_piece, node.edge = piece, seen, same_piece, NONE
    node.votes = node.edges = node.ways_in = 0
    node.drive_s, node.fork, node.state = 0, NONE, _NEW


@inlined
def _link(node: Any, edges: Rows, last: int, edge: int) -> None:
    """Put an edge after `last` in a node's list."""
    if last == NONE:
        node.edge = edge
    else:
        edges[last].next = edge


@kernel
def _prune(nodes: Rows, edges: Rows, fixes: int, at_merges: bool) -> Ints:
    """Drop the edges that close a cycle or lead to no end. Return the forks' nodes, last first."""
    done, count = np.empty(len(nodes), np.int64), 0
    stack, depth = np.zeros((len(nodes), 3), np.int32), 1  # a node, its last kept edge, its next
    stack[0, 1], stack[0, 2], nodes[0].state = NONE, nodes[0].edge, _OPEN
    while depth:
        here, last, edge = stack[depth - 1, 0], stack[depth - 1, 1], stack[depth - 1, 2]
        if edge == NONE:
            nodes[here].state, depth = _DONE, depth - 1
            done[count], count = here, count + 1
            continue
        there = nodes[edges[edge].to]
        if there.state == _NEW:
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = edges[edge].to, NONE, there.edge
            there.state, depth = _OPEN, depth + 1
            continue
        if there.state == _DONE and (there.edges or there.seen == fixes):
            stack[depth - 1, 1], there.ways_in = edge, there.ways_in + 1
        else:
            _link(nodes[here], edges, last, edges[edge].next)
            nodes[here].edges -= 1
        stack[depth - 1, 2] = edges[edge].next
    forks = 0
    for here in done[:count]:
        node = nodes[here]
        if here == 0 or node.edges > 1 or (at_merges and node.edges and node.ways_in > 1):
            done[forks], forks = here, forks + 1
    return done[:forks]


@kernel
def _join_arcs(piece: Rows, fixes: Fixes, nodes: Rows, edges: Rows, last_first: Ints) -> Graph:
    """Follow each edge of each fork up to the next fork, or to an end."""
    forks, arc_count = np.zeros(len(last_first), FORK), 0
    for number, node in enumerate(last_first[::-1]):
        nodes[node].fork, arc_count = number, arc_count + nodes[node].edges
    arcs, arc_pieces = (
        np.zeros(arc_count, ARC),
        np.empty(_count_pieces(nodes, edges, last_first), ARC_PIECE),
    )
    arc_count = count = 0
    for node in last_first[::-1]:
        fork, edge = forks[nodes[node].fork], nodes[node].edge
        fork.arcs, fork.seen = nodes[node].edges, nodes[node].seen
        while edge != NONE:
            arc, here = arcs[arc_count], nodes[edges[edge].to]
            while True:
                is_start = node == 0 and not arc.arc_pieces
                _fill_arc_piece(
                    arc_pieces[count], here, piece[here.piece], fixes, is_start, nodes[0].votes
                )
                count, arc.arc_pieces = count + 1, arc.arc_pieces + 1
                if _ends_arc(here):
                    break
                here = nodes[edges[here.edge].to]
            arc.to = here.fork if here.edges else END
            is_merge = node > 0 and fork.arcs == 1  # the only way on, though edges were pruned
            arc.votes = 1.0 if is_merge else edges[edge].votes / nodes[node].votes
            arc_count, edge = arc_count + 1, edges[edge].next
    for fork in forks[::-1]:
        for arc in arcs[arc_count - fork.arcs : arc_count]:
            fork.depth = max(fork.depth, 1 if arc.to == END else 1 + forks[arc.to].depth)
        arc_count -= fork.arcs
    return Graph(forks, arcs, arc_pieces)


@inlined
def _ends_arc(node: Any) -> bool:
    return bool(node.fork != NONE or not node.edges)


@inlined
def _count_pieces(nodes: Rows, edges: Rows, forks: Ints) -> int:
    count = 0
    for node in forks:
        edge = nodes[node].edge
        while edge != NONE:
            here, edge, count = nodes[edges[edge].to], edges[edge].next, count + 1
            while not _ends_arc(here):
                here, count = nodes[edges[here.edge].to], count + 1
    return count


@inlined
def _fill_arc_piece(
    arc_piece: Any, node: Any, piece: Any, fixes: Fixes, is_start: bool, paths: int
) -> None:
    arc_piece.piece, arc_piece.seen, arc_piece.low, arc_piece.high = node.piece, node.seen, 0, 1
    arc_piece.is_best, arc_piece.right = node.is_best, 0
    arc_piece.votes, arc_piece.drive_s = node.votes / paths, node.drive_s / node.votes
    if is_start:
        arc_piece.low = nearest_on(piece, fixes[0].x, fixes[0].y)[0]
    if node.seen == len(fixes):
        arc_piece.high = max(arc_piece.low, nearest_on(piece, fixes[-1].x, fixes[-1].y)[0])
    arc_piece.length_m = (arc_piece.high - arc_piece.low) * piece.length_m
