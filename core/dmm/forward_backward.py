"""Exact probabilities over all paths through choice graphs, with their gradients.

Both passes follow the graph fork by fork. As kernels they take microseconds, where torch would
need several operations for each of a hundred levels.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...models.dmm.batch import GraphBatch
from ..base.arrays import Floats
from ..base.kernels import kernel
from .graphs import Wiring


def log_shares(wiring: Wiring, score: Tensor) -> Tensor:
    """Return each arc's log-probability at its fork, (arcs,), given the arcs' scores, (arcs,).

    A path's probability grows with the exponential of its arcs' sum. So an arc's share counts all
    that can follow it, and one that only starts well gets little.
    """
    shares: Tensor = _LogShares.apply(wiring, score)  # type: ignore[no-untyped-call]
    return shares


def piece_chances(wiring: Wiring, batch: GraphBatch, log_share: Tensor) -> Tensor:
    """Return the chance that each arc piece's road is driven, on whichever arc: (arc_pieces,)."""
    on_arc: Tensor = _ArcChances.apply(wiring, log_share)  # type: ignore[no-untyped-call]
    on_arc_piece = on_arc.index_select(0, batch.arc_of_piece)
    on_piece = torch.zeros_like(on_arc_piece).index_add(0, batch.last_of_piece, on_arc_piece)
    return on_piece.index_select(0, batch.last_of_piece).clamp(max=1)


class _LogShares(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, wiring: Wiring, score: Tensor) -> Tensor:
        ctx.wiring, ctx.log_share = wiring, _log_shares(wiring, as_floats(score))
        return torch.from_numpy(ctx.log_share).to(score)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        by_score = _log_shares_gradient(ctx.wiring, ctx.log_share, as_floats(gradient))
        return None, torch.from_numpy(by_score).to(gradient)


class _ArcChances(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, wiring: Wiring, log_share: Tensor) -> Tensor:
        ctx.wiring, ctx.share = wiring, np.exp(as_floats(log_share))
        ctx.chance = _arc_chances(wiring, ctx.share)
        return torch.from_numpy(ctx.chance).to(log_share)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        by_log_share = ctx.chance * _expected_sums(ctx.wiring, ctx.share, as_floats(gradient))
        return None, torch.from_numpy(by_log_share).to(gradient)


def as_floats(values: Tensor) -> Floats:
    """Return a tensor from any device as an array for the kernels."""
    return values.detach().cpu().numpy().astype(float)


# Each array by fork has one more entry, for `END` to index.


@kernel
def _log_shares(wiring: Wiring, score: Floats) -> Floats:
    first_arc, to = wiring.first_arc, wiring.to
    to_go, log_share = np.zeros(len(first_arc)), np.empty(len(score))
    for fork in range(len(first_arc) - 2, -1, -1):
        arcs, most, total = range(first_arc[fork], first_arc[fork + 1]), -np.inf, 0.0
        for arc in arcs:
            log_share[arc] = score[arc] + to_go[to[arc]]
            most = max(most, log_share[arc])
        for arc in arcs:
            total += math.exp(log_share[arc] - most)
        to_go[fork] = most + math.log(total)
        for arc in arcs:
            log_share[arc] -= to_go[fork]
    return log_share


@kernel
def _log_shares_gradient(wiring: Wiring, log_share: Floats, gradient: Floats) -> Floats:
    first_arc, to = wiring.first_arc, wiring.to
    by_to_go, by_score = np.zeros(len(first_arc)), np.empty(len(gradient))
    for fork in range(len(first_arc) - 1):
        arcs = range(first_arc[fork], first_arc[fork + 1])
        for arc in arcs:
            by_to_go[fork] -= gradient[arc]
        for arc in arcs:
            by_score[arc] = gradient[arc] + math.exp(log_share[arc]) * by_to_go[fork]
            by_to_go[to[arc]] += by_score[arc]
    return by_score


@kernel
def _arc_chances(wiring: Wiring, share: Floats) -> Floats:
    first_arc, to = wiring.first_arc, wiring.to
    reached, chance = np.zeros(len(first_arc)), np.empty(len(share))
    for start in wiring.first_fork[:-1]:
        reached[start] = 1.0
    for fork in range(len(first_arc) - 1):
        for arc in range(first_arc[fork], first_arc[fork + 1]):
            chance[arc] = reached[fork] * share[arc]
            reached[to[arc]] += chance[arc]
    return chance


@kernel
def _expected_sums(wiring: Wiring, share: Floats, value: Floats) -> Floats:
    """Return each arc's value, plus the mean sum of the values on the paths that go on from it."""
    first_arc, to = wiring.first_arc, wiring.to
    ahead, expected = np.zeros(len(first_arc)), np.empty(len(value))
    for fork in range(len(first_arc) - 2, -1, -1):
        for arc in range(first_arc[fork], first_arc[fork + 1]):
            expected[arc] = value[arc] + ahead[to[arc]]
            ahead[fork] += share[arc] * expected[arc]
    return expected
