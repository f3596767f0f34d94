"""A stored model of the paper's architecture, set up to decode routes."""

from typing import NamedTuple

import numpy as np
import torch

from ....models.dmm.paper import EncodedTrips, PaperNet, PaperShape
from ...base.arrays import Floats, Ints, owners_of, ranges_of, starts_of
from ...learning.devices import load_weights, to_device
from ...roads.network import Network
from ..cell_vectors import Vectors
from ..graphs import FIX_FEATURES
from ..model_file import Model
from ..policy import calibrated
from .decoding import Aligned, Chooser, Decoding, Prompt
from .junctions import FEATURES, roads_of
from .sequences import Sequences

# At full temperature, most routes of a hundred junctions would take some unlikely turn.
_CHOOSER = Chooser(routes=8, temperature=0.8, is_even=True)


class Consensus(NamedTuple):
    """A route for each sequence that has one, and the chance that each of its pieces was driven."""

    routes: Aligned
    chance: Floats  # the share of the drawn routes that use it
    confidence: Floats  # calibrated


def build_net(model: Model) -> PaperNet:
    """Return a model's network. One without weights is untrained, and knows no road."""
    roads, attends = len(model.weights.get("road_keys", ())), "attention" not in model.without
    net = PaperNet(PaperShape(roads, model.hidden_size, attends, FIX_FEATURES, *FEATURES))
    load_weights(net, model.weights)
    return net.eval()


class PaperPolicy:
    """The network with the roads, and the vectors of the cells at hand."""

    def __init__(
        self, model: Model, vectors: Vectors, device: torch.device, network: Network
    ) -> None:
        self.net, self.device, self.network = build_net(model), device, network
        self.roads = roads_of(network, self.net.road_keys.numpy())
        self.net.to(device)
        self.vectors, self._calibration = torch.from_numpy(vectors).to(device), model.calibration

    def encode(self, prompt: Prompt) -> EncodedTrips:
        """Run the encoder."""
        memory: EncodedTrips = self.net(prompt.batch, self.vectors[prompt.batch.cell])
        return memory

    @torch.inference_mode()
    def predict(self, sequences: Sequences) -> Consensus:
        """Draw some routes for each sequence, and keep the one that agrees best with the rest."""
        decoding = Decoding(self.roads, sequences)
        prompt = to_device(decoding.prompt(), self.device)
        routes = decoding.draw(self.net, self.encode(prompt), prompt.starts, _CHOOSER).routes
        drawn = decoding.aligned(routes)
        best, chance = _consensus(drawn, _CHOOSER.routes)
        sizes = np.diff(drawn.start)[best]
        piece = ranges_of(drawn.start[best], sizes)
        pieces, chance = drawn.pieces.take(piece), chance[piece]
        kept = Aligned(drawn.sequence[best], starts_of(sizes), pieces, drawn.reached[best])
        return Consensus(kept, chance, calibrated(chance, self._calibration))


def _consensus(drawn: Aligned, count: int) -> tuple[Ints, Floats]:
    """Return of each `count` routes the one with the best F1 against all, and pieces' shares."""
    route, length_m, is_new = owners_of(drawn.start), drawn.pieces["length_m"], first_passes(drawn)
    same = np.unique(keys_of(route // count, drawn.pieces["piece"]), return_inverse=True)[1]
    chance = np.bincount(same, is_new)[same] / count
    own_m = np.bincount(route, length_m).reshape(-1, count)
    right_m = np.bincount(route, length_m * chance * is_new).reshape(-1, count)
    agreement = right_m / (own_m + own_m.mean(1, keepdims=True))
    return agreement.argmax(1) + count * np.arange(len(own_m)), chance


def keys_of(owner: Ints, piece: Ints) -> Ints:
    """Return one number for each pair of an owner and a piece."""
    return owner.astype(np.int64) << 32 | piece


def first_passes(routes: Aligned) -> Floats:
    """Return 1 for each piece that its route has not driven before, and otherwise 0."""
    is_new = np.zeros(len(routes.pieces))
    is_new[
        np.unique(keys_of(owners_of(routes.start), routes.pieces["piece"]), return_index=True)[1]
    ] = 1
    return is_new
