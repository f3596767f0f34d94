"""The matcher's input: a batch of routes' choice graphs, as tensors."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

WINDOW = 6  # the fixes that the decoder attends to: half behind it, half ahead


class ArcRows(NamedTuple):
    """Descriptions, each of how one arc relates to one fix."""

    arc: Tensor  # (rows,)
    fix: Tensor  # (rows,)
    features: Tensor  # (rows, features)


class Forks(NamedTuple):
    """Places where the decoder chooses."""

    arcs: Tensor  # (forks, most arcs), padded with arc 0
    window: Tensor  # (forks, WINDOW), the fixes around each


class GraphBatch(NamedTuple):
    """The fixes and the arcs of graphs without cycles, in which every path is a route."""

    fix_features: Tensor  # (fixes, features)
    cell: Tensor  # (fixes,)
    sequences: Tensor  # (routes, most fixes), each route's fixes, padded with its last
    place: Tensor  # (fixes,), where each is in the flattened `sequences`
    stretches: ArcRows
    passings: ArcRows
    bearings: Tensor  # (passings, 4)
    cost: Tensor  # (arcs,), in the search
    arc_of_piece: Tensor  # (arc_pieces,), the arc of each
    last_of_piece: Tensor  # (arc_pieces,), the last one of the same piece in the same graph
    lengths: list[int]  # of the routes, in fixes


class ForkBatch(NamedTuple):
    """The same graphs' forks, for the decoder. Fork 0 is the end.

    Here the arcs count from 1, and arc 0 is padding, which leads to the end. The routes are in the
    order of the most arcs that they can have, longest first.
    """

    to: Tensor  # (1 + arcs,)
    ends: Tensor  # (routes, 2), the first and the last fix
    starts: Forks
    forks: Forks
    # How many can still be under way after 1 arc, 2 arcs and so on. As a list, it spares the loop
    # from asking the device.
    routes_by_step: list[int]


class ForcedPaths(NamedTuple):
    """Paths that the decoder is led along. There may be several for one route."""

    route: Tensor  # (paths,)
    arcs: Tensor  # (paths, most arcs), padded with arc 0
    inner: Tensor  # (steps,), the places in the flattened `arcs` that another real arc follows

    @classmethod
    def along(cls, arcs: Tensor, route: Tensor | None = None) -> "ForcedPaths":
        """Follow `arcs`: (paths, most arcs) of these routes, or (routes, paths, most arcs)."""
        if route is None:
            route = torch.arange(len(arcs), device=arcs.device).repeat_interleave(arcs.shape[1])
        arcs = arcs.flatten(0, -2)
        return cls(route, arcs, pad(arcs[:, 1:], (0, 1)).flatten().nonzero()[:, 0])
