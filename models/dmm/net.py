"""DMM's network (section 3.3): the encoder, a GRU over a trip's fixes both ways, and the whole."""

from typing import NamedTuple

from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from .batch import GraphBatch
from .decoder import Decoder, Encoding
from .representer import CELL_SIZE
from .scorer import ArcScorer

_VOTES = 2  # the feature of a passing that is its share of the search's paths


class Encoder(nn.Module):
    """Reads each fix in the light of the whole trip."""

    def __init__(self, features: int, size: int) -> None:
        super().__init__()
        self.fix = nn.Linear(features, size)
        self.cell = nn.Linear(CELL_SIZE, size, bias=False)
        self.gru = nn.GRU(size, size // 2, batch_first=True, bidirectional=True)
        nn.init.zeros_(self.cell.weight)  # so that a city's vectors change nothing at first

    def forward(
        self, batch: GraphBatch, cell_vectors: Tensor, proposed: Tensor | float = 0.0
    ) -> Tensor:
        """Return the states, (fixes, size), given (fixes, 64) and (fixes, size)."""
        inputs = (self.fix(batch.fix_features) + self.cell(cell_vectors) + proposed).relu()
        packed = pack_padded_sequence(
            inputs[batch.sequences], batch.lengths, batch_first=True, enforce_sorted=False
        )
        padded, _ = pad_packed_sequence(self.gru(packed)[0], batch_first=True)
        states: Tensor = inputs + padded.flatten(0, 1)[batch.place]
        return states


class DmmShape(NamedTuple):
    """How many features each input has, and how the network is built."""

    fix_features: int
    stretch_features: int
    passing_features: int
    hidden_size: int
    attends: bool


class Reading(NamedTuple):
    """What the encoder and the scorer make of a batch."""

    states: Tensor  # (fixes, size)
    score: Tensor  # (arcs,)
    passing: Tensor  # (passings, size / 2)


class DmmNet(nn.Module):
    """Scores a batch's arcs. Its `decoder` can then draw routes, or be led along them."""

    def __init__(self, shape: DmmShape) -> None:
        super().__init__()
        self.encoder = Encoder(shape.fix_features, shape.hidden_size)
        self.dropout = nn.Dropout(0.0)
        self.scorer = ArcScorer(shape.stretch_features, shape.passing_features, shape.hidden_size)
        self.decoder = Decoder(shape.hidden_size, shape.attends)
        # Last, because stopped trainings know the parameters by their order.
        self.proposed = nn.Linear(shape.passing_features, shape.hidden_size, bias=False)
        nn.init.zeros_(self.proposed.weight)

    def forward(self, batch: GraphBatch, cell_vectors: Tensor) -> Reading:
        """`cell_vectors` is (fixes, 64): zero for a cell of which nothing is known."""
        # How the search's paths pass each fix, on average, tells the trip's pace and its error.
        _, fix, passings = batch.passings
        mean = passings.new_zeros(len(cell_vectors), passings.shape[1])
        mean.index_add_(0, fix, passings * passings[:, _VOTES, None])
        states = self.dropout(self.encoder(batch, cell_vectors, self.proposed(mean)))
        return Reading(states, *self.scorer(batch, states, cell_vectors))

    def encoding(self, batch: GraphBatch, reading: Reading, log_share: Tensor) -> Encoding:
        """Return what the decoder is given. `log_share` is (arcs,), each at its fork."""
        vector = self.scorer.vectors(batch, reading.passing)
        return self.decoder.encode(reading.states, log_share, vector)

    def set_dropout(self, share: float) -> None:
        """Choose how much of the GRUs' outputs is dropped while training."""
        self.dropout.p = self.decoder.dropout.p = share
