"""Finding where drawn lines join.

Lines join where they share a vertex, and where the end of one lies on another. Lines that only
cross do not, because one is a bridge; nor do vertices at clearly different heights.
"""

from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..arrays import Floats, Ints, owners_of, ranges_of, starts_of

_TOUCH_M = 0.2  # above the noise of rounding and reprojection, and far below a lane's width
_HEADROOM_M = 2.0  # no road passes over another with less
_METRES_PER_DEGREE = 111_195.0


class Noded(NamedTuple):
    """The lines in a flat layout, with a vertex added at each T and none repeated."""

    start: Ints
    node: Ints
    lonlat: Floats  # (vertices, 2), the same for all vertices of a node


def join_lines(start: Ints, lonlat: Floats, z_m: Floats) -> Noded:
    """Give each vertex a node. `z_m` is NaN where the height is unknown."""
    line = owners_of(start)
    xy = lonlat * [np.cos(np.radians(lonlat[:, 1].mean())), 1] * _METRES_PER_DEGREE
    ends = np.r_[start[:-1], start[1:] - 1]
    node, leader = _nodes(xy, z_m, line, ends)
    end, segment, share = _tees(start, xy, z_m, node, ends)

    order = np.lexsort((np.r_[np.zeros(len(xy)), share], np.r_[np.arange(len(xy)), segment]))
    node, line = np.r_[node, node[end]][order], np.r_[line, line[segment]][order]
    is_new = np.r_[True, (node[1:] != node[:-1]) | (line[1:] != line[:-1])]
    node, line = node[is_new], line[is_new]
    return Noded(starts_of(np.bincount(line)), node, lonlat[leader[node]])


def _nodes(xy: Floats, z_m: Floats, line: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Return each vertex's node, numbered from west to east, and one vertex of each node."""
    a, b = KDTree(xy).query_pairs(_TOUCH_M, output_type="ndarray").T
    # Near neighbours along a finely drawn line stay apart, or the line would shrink to a point.
    is_along = (line[a] == line[b]) & ~np.isin(a, ends) & ~np.isin(b, ends)
    joins = (~is_along | (xy[a] == xy[b]).all(axis=1)) & ~(np.abs(z_m[a] - z_m[b]) > _HEADROOM_M)
    graph = coo_array((np.ones(joins.sum()), (a[joins], b[joins])), shape=(len(xy), len(xy)))
    group = connected_components(graph, directed=False)[1]
    by_place = np.lexsort((z_m, xy[:, 1], xy[:, 0]))
    first = np.unique(group[by_place], return_index=True)[1]
    return np.argsort(np.argsort(first))[group], by_place[np.sort(first)]


def _tees(
    start: Ints, xy: Floats, z_m: Floats, node: Ints, ends: Ints
) -> tuple[Ints, Ints, Floats]:
    """Return the ends that lie inside a segment, its first vertex, and how far along they are."""
    line = owners_of(start)
    tree = shapely.STRtree(np.asarray(shapely.linestrings(xy, indices=line)))
    found, near = tree.query(shapely.points(xy[ends]), "dwithin", _TOUCH_M)
    end = ends[found]
    # Most ends are near only the lines that they join already. A loose one may touch its own.
    is_joined = np.isin(near * len(xy) + node[end], line * len(xy) + node)
    is_open = ~is_joined | (np.bincount(node)[node[end]] == 1)
    sizes = np.diff(start)[near[is_open]] - 1
    end, segment = np.repeat(end[is_open], sizes), ranges_of(start[near[is_open]], sizes)

    along, to_end = xy[segment + 1] - xy[segment], xy[end] - xy[segment]
    share = (along * to_end).sum(axis=1) / np.maximum((along**2).sum(axis=1), 1e-12)
    gap_m = np.hypot(*(to_end - share[:, None] * along).T)
    rise_m = z_m[end] - z_m[segment] - share * (z_m[segment + 1] - z_m[segment])
    lies_on = (share > 0) & (share < 1) & (gap_m <= _TOUCH_M) & ~(np.abs(rise_m) > _HEADROOM_M)
    return end[lies_on], segment[lies_on], share[lies_on]
