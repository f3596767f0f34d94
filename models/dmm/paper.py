"""The paper's encoder-decoder (DMM, section 3.3): from a trip's fixes to one link after another.

The paper's softmax is over every road of the city. This one is over the links that may follow the
last, and the end of the sequence, so a route is always connected and legal.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad

from .net import Encoder
from .scorer import IMPOSSIBLE

OPTIONS = 5  # the most links that can follow one. The end of the sequence comes after them
START_ROWS = 8  # the links that a route can start on fill so many rows of options
WINDOW, BEHIND = 8, 2  # the fixes that the decoder attends to, and how many of them it has passed
ROAD_SIZE = 12
_HEADS = 4


class FixBatch(NamedTuple):
    """Some trips' fixes, as the encoder reads them."""

    fix_features: Tensor  # (fixes, features)
    cell: Tensor  # (fixes,)
    sequences: Tensor  # (trips, most fixes), each trip's fixes, padded with its last
    place: Tensor  # (fixes,), where each is in the flattened `sequences`
    lengths: list[int]


class Junctions(NamedTuple):
    """What the decoder sees wherever it chooses."""

    situation: Tensor  # (junctions, features): the link behind, and how far the trip has come
    window: Tensor  # (junctions, WINDOW), the fixes around
    fixes: Tensor  # (junctions, WINDOW, features), where those lie
    options: Tensor  # (junctions, OPTIONS, features)
    pairs: Tensor  # (junctions, WINDOW, OPTIONS, features), how each option leads to each fix
    allowed: Tensor  # (junctions, OPTIONS + 1)
    road: Tensor  # (junctions, OPTIONS), each one's row among the road vectors; 0 if it has none


class ForcedRoutes(NamedTuple):
    """Routes that the decoder is led along. A choice of -1 is one that it is not offered."""

    junctions: Junctions  # one at the end of each link of each route
    trip: Tensor  # (routes,)
    first_choice: Tensor  # (routes,)
    choice: Tensor  # (junctions,)
    padded: Tensor  # (most links, routes), each route's junctions, padded with its last
    place: Tensor  # (junctions,), where each is in the flattened `padded`


class MadeChoices(NamedTuple):
    """Choices that the decoder has made: how each route starts, and some later ones."""

    junctions: Junctions
    state: Tensor  # (junctions, size), the decoder's on the way to each
    trip: Tensor  # (routes,)
    first_choice: Tensor  # (routes,)
    choice: Tensor  # (choices,)
    junction: Tensor  # (choices,), where each was made


class EncodedTrips(NamedTuple):
    """What the decoder is given of the encoder's work."""

    keys: Tensor  # (fixes, size / 2), of its states
    first_state: Tensor  # (trips, size)


class PaperShape(NamedTuple):
    """How the network is built, and how many features each input has."""

    roads: int  # that have a vector
    hidden_size: int
    attends: bool
    fix_features: int
    situation_features: int
    window_features: int
    option_features: int
    pair_features: int


class PaperNet(nn.Module):
    """The encoder, and a GRU with attention that rates the options at each junction."""

    def __init__(self, shape: PaperShape) -> None:
        super().__init__()
        size, half = shape.hidden_size, shape.hidden_size // 2
        self.attends, self.dropout = shape.attends, nn.Dropout(0.0)
        self.encoder = Encoder(shape.fix_features, size)
        self.begin = nn.Linear(2 * size, size)
        self.gru = nn.GRU(shape.situation_features, size)
        self.own = nn.Linear(size + shape.situation_features, size)
        self.key, self.query = nn.Linear(size, half), nn.Linear(size, half, bias=False)
        self.geometry = nn.Linear(shape.window_features, half, bias=False)
        self.position = nn.Parameter(0.5 * torch.randn(WINDOW, half))
        self.alignment = nn.Linear(half, _HEADS, bias=False)
        self.context = nn.Linear(_HEADS * half, size, bias=False)
        self.road_keys = nn.Buffer(torch.zeros(shape.roads, dtype=torch.long))
        self.road_vectors = nn.Parameter(torch.zeros(1 + shape.roads, ROAD_SIZE))
        self.option = nn.Linear(
            ROAD_SIZE + shape.option_features + _HEADS * shape.pair_features, size
        )
        self.rating = nn.Sequential(
            nn.ReLU(), nn.Linear(size, half), nn.ReLU(), nn.Linear(half, 1, bias=False)
        )
        self.end = nn.Sequential(nn.ReLU(), nn.Linear(size, half), nn.ReLU(), nn.Linear(half, 1))

    def forward(self, batch: FixBatch, cell_vectors: Tensor) -> EncodedTrips:
        """Encode the trips (Eq. 2). `cell_vectors` is (fixes, 64)."""
        states = self.dropout(self.encoder(batch, cell_vectors, cell_vectors.new_zeros(())))
        ends = states[batch.sequences[:, 0]], states[batch.sequences[:, -1]]
        return EncodedTrips(self.key(states), torch.tanh(self.begin(torch.cat(ends, 1))))

    def set_dropout(self, share: float) -> None:
        """Choose how much of the GRUs' outputs is dropped while training."""
        self.dropout.p = share

    def start_logits(self, memory: EncodedTrips, starts: Junctions) -> Tensor:
        """Rate each trip's first links, (trips, START_ROWS * OPTIONS), from that many rows."""
        state = memory.first_state.repeat_interleave(START_ROWS, 0)
        return self._logits(memory, state, starts)[:, :OPTIONS].reshape(-1, START_ROWS * OPTIONS)

    def step(
        self, memory: EncodedTrips, state: Tensor, junctions: Junctions
    ) -> tuple[Tensor, Tensor]:
        """Return the logits of Eq. 3, (n, OPTIONS + 1), and the next of the states, (n, size)."""
        state = self.gru(junctions.situation[None], state[None])[0][0]
        return self._logits(memory, state, junctions), state

    def log_likelihood(
        self, memory: EncodedTrips, starts: Junctions, forced: ForcedRoutes
    ) -> Tensor:
        """Return the log-probability of every choice, (routes + junctions,), by teacher forcing."""
        first = _chosen(self.start_logits(memory, starts)[forced.trip], forced.first_choice)
        inputs = forced.junctions.situation[forced.padded]
        states = self.gru(inputs, memory.first_state[forced.trip][None])[0]
        states = self.dropout(states.flatten(0, 1).index_select(0, forced.place))
        later = _chosen(self._logits(memory, states, forced.junctions), forced.choice)
        return torch.cat([first, later])

    def log_chances(self, memory: EncodedTrips, starts: Junctions, made: MadeChoices) -> Tensor:
        """Return the log-probability of choices, (routes + choices,), each from its own state."""
        first = _chosen(self.start_logits(memory, starts)[made.trip], made.first_choice)
        logits = self.step(memory, made.state, made.junctions)[0]
        return torch.cat([first, _chosen(logits[made.junction], made.choice)])

    def _logits(self, memory: EncodedTrips, state: Tensor, at: Junctions) -> Tensor:
        mixed = self.own(torch.cat([state, at.situation], 1))
        road = embedding(at.road, self.road_vectors, padding_idx=0)
        if self.attends:  # Eq. 4 and 5, over nearby fixes, so that time is linear in the trip
            energy = embedding(at.window, memory.keys) + self.geometry(at.fixes) + self.position
            energy = (energy + self.query(mixed)[:, None]).relu()
            weights = self.alignment(energy).transpose(1, 2).softmax(2)
            mixed = mixed + self.context((weights @ energy).flatten(1))
            leads = (weights @ at.pairs.flatten(2)).unflatten(2, (OPTIONS, -1))
            options = torch.cat([road, at.options, leads.transpose(1, 2).flatten(2)], 2)
        else:
            options = pad(torch.cat([road, at.options], 2), (0, _HEADS * at.pairs.shape[3]))
        links = self.rating(self.option(options) + mixed[:, None])[..., 0]
        return torch.cat([links, self.end(mixed)], 1).masked_fill(~at.allowed, IMPOSSIBLE)


def _chosen(logits: Tensor, choice: Tensor) -> Tensor:
    return logits.log_softmax(1).gather(1, choice.clamp(min=0)[:, None])[:, 0] * (choice >= 0)
