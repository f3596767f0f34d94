"""A stored model, set up to choose paths through choice graphs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor

from ...models.dmm.decoder import Encoding
from ...models.dmm.net import DmmNet, DmmShape
from ..base.arrays import Floats, Ints, Rows
from ..base.kernels import kernel
from ..learning.devices import load_weights, to_device
from .cell_vectors import Vectors
from .forward_backward import as_floats, log_shares, piece_chances
from .graphs import (
    FIX_FEATURES,
    PASSING_FEATURES,
    STRETCH_FEATURES,
    Graphs,
    Paths,
    Wiring,
    best_paths,
)
from .model_file import Model
from .tensors import Layout, lay_out, lay_out_forks

_SAMPLES = 4
_GOLDEN = 0.6180339887  # its multiples spread evenly
# F1 gains from a piece that is right more often than half of F1 itself. The network is too sure,
# so a chance of 0.3 comes true about 0.37 of the time.
_WORTHWHILE = 0.3
_DOUBT_M = 50.0  # an arc that is e times less likely must gain this much more
_LEAST_LOG = -20.0  # of a share, which may be zero
_RETRIES = 2
_SUREST = 0.005


class Prediction(NamedTuple):
    """The path chosen through each graph, and the chance that each of its pieces was driven."""

    paths: Paths
    start: Ints  # the flat layout of the paths' pieces
    pieces: Rows
    chance: Floats  # as the network has it, mixed with the search's own choice
    confidence: Floats  # calibrated


def build_net(model: Model) -> DmmNet:
    """Return a model's network. One without weights is untrained."""
    features = FIX_FEATURES, STRETCH_FEATURES, PASSING_FEATURES
    net = DmmNet(DmmShape(*features, model.hidden_size, "attention" not in model.without))
    load_weights(net, model.weights)
    if "decoder" in model.without:  # it then corrects nothing, and can be skipped
        net.decoder.wish.weight.requires_grad_(False).zero_()
    return net.eval()


def clipped_logit(chance: Floats) -> Floats:
    """Return the logit that calibration works on."""
    return np.asarray(logit(chance.clip(_SUREST, 1 - _SUREST)))


def calibrated(chance: Floats, calibration: Sequence[float]) -> Floats:
    """Return the confidence that goes with a network's chances."""
    slope, offset = calibration
    return np.asarray(expit(slope * clipped_logit(chance) + offset))


def even_uniforms(sample: Any, step: Any, count: int) -> Any:
    """Return draws by which `count` samples share out the probability evenly, in every trip."""
    return (((2 * step + 1) * sample + 0.5) / count + _GOLDEN * step) % 1


class Policy:
    """The network with the vectors of the cells at hand."""

    def __init__(self, model: Model, vectors: Vectors, device: torch.device) -> None:
        self.net, self.device = build_net(model).to(device), device
        self.vectors = torch.from_numpy(vectors).to(device)
        self.with_search = "search-features" not in model.without
        self.with_decoder = "decoder" not in model.without
        self._calibration, self._search_share = model.calibration, model.search_share

    def predict(self, graphs: Graphs) -> Prediction:
        """Choose the paths with the most length that is likely to be right."""
        if not len(graphs.arcs):
            none = np.zeros(1, np.int64)
            return Prediction(Paths(none, none[1:]), none, graphs.arc_pieces, *np.zeros((2, 0)))
        layout = lay_out(graphs, self.with_search)
        log_share, chance = self._chances(graphs, to_device(layout, self.device))
        piece, pieces = layout.batch.last_of_piece.numpy(), graphs.arc_pieces
        _mix_in_search(chance, pieces, piece, self._search_share)
        paths = _consensus(layout.wiring, pieces["length_m"], piece, log_share, chance)
        start, chosen = paths.arc_pieces(layout.wiring)
        confidence = calibrated(chance[chosen], self._calibration)
        return Prediction(paths, start, pieces.take(chosen), chance[chosen], confidence)

    def encoding(self, layout: Layout) -> Encoding:
        """Read a batch for the decoder."""
        reading = self.net(layout.batch, self.vectors[layout.batch.cell])
        return self.net.encoding(layout.batch, reading, log_shares(layout.wiring, reading.score))

    @torch.inference_mode()
    def _chances(self, graphs: Graphs, layout: Layout) -> tuple[Floats, Floats]:
        """Return each arc's log-probability at its fork, and each piece's chance."""
        batch, wiring = layout
        if self.with_decoder:
            log_share = self._decoded(graphs, layout)
        else:
            log_share = log_shares(wiring, self.net(batch, self.vectors[batch.cell]).score)
        return as_floats(log_share), as_floats(piece_chances(wiring, batch, log_share))

    def _decoded(self, graphs: Graphs, layout: Layout) -> Tensor:
        """Return how often the decoder's samples would take each arc at its fork, as a log."""
        forks = to_device(lay_out_forks(graphs).batch, self.device)
        step = torch.arange(len(forks.routes_by_step) + 1, device=self.device)
        sample = torch.arange(_SAMPLES, device=self.device)[:, None]
        uniforms = even_uniforms(sample, step, _SAMPLES).repeat(len(forks.ends), 1, 1)
        odds = as_floats(self.net.decoder.sample(forks, self.encoding(layout), uniforms).odds)
        totals = np.add.reduceat(odds, layout.wiring.first_arc[:-1]).repeat(graphs.forks["arcs"])
        return torch.tensor(odds / totals, dtype=torch.float32, device=self.device).log()


@kernel
def _mix_in_search(chance: Floats, pieces: Rows, piece: Ints, share: float) -> None:
    """Move the chances towards the road that the search's own path drives, at whichever fix."""
    is_best = np.zeros(len(piece), np.bool_)
    for n in range(len(piece)):
        is_best[piece[n]] |= pieces[n].is_best > 0
    for n in range(len(piece)):
        chance[n] += share * (is_best[piece[n]] - chance[n])


def _consensus(
    wiring: Wiring, length_m: Floats, piece: Ints, log_share: Floats, chance: Floats
) -> Paths:
    """A piece pays only once. Otherwise a loop would be worth driving, to pass a sure one twice."""
    gain_m, doubt_m = length_m * (chance - _WORTHWHILE), _DOUBT_M * log_share.clip(_LEAST_LOG)
    paths = best_paths(wiring, gain_m, doubt_m)
    for _ in range(_RETRIES):
        if not len(again := _driven_again(wiring, paths, piece)):
            break
        gain_m[again] = -_WORTHWHILE * length_m[again]
        paths = best_paths(wiring, gain_m, doubt_m)
    return paths


@kernel
def _driven_again(wiring: Wiring, paths: Paths, piece: Ints) -> Ints:
    """Return the paths' arc pieces whose road they have driven before."""
    is_driven, again, count = np.zeros(len(piece), np.bool_), np.empty(len(piece), np.int64), 0
    for arc in paths.arc:
        for n in range(wiring.first_piece[arc], wiring.first_piece[arc + 1]):
            again[count], count = n, count + is_driven[piece[n]]
            is_driven[piece[n]] = True
    return again[:count]
