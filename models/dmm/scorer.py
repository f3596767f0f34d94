"""What each arc is worth."""

import torch
from torch import Tensor, nn

from .batch import GraphBatch
from .representer import CELL_SIZE

IMPOSSIBLE = -1e4  # as a logit. Minus infinity would make gradients NaN


class ArcScorer(nn.Module):
    """Corrects the search's cost of each arc. Untrained, it changes nothing."""

    def __init__(self, stretch_features: int, passing_features: int, size: int) -> None:
        super().__init__()
        self.trust = nn.Parameter(torch.ones(()))
        self.rates = nn.Sequential(
            nn.Linear(2 * size, size), nn.ReLU(), _zeroed(nn.Linear(size, stretch_features))
        )
        self.stretch_vector = nn.Linear(stretch_features, size // 2, bias=False)
        self.passing, self.fix = nn.Linear(passing_features, size), nn.Linear(size, size)
        self.passing_vector = nn.Sequential(nn.ReLU(), nn.Linear(size, size // 2), nn.ReLU())
        self.passing_score = _zeroed(nn.Linear(size // 2, 1, bias=False))
        self.pull = _zeroed(nn.Linear(CELL_SIZE, 4, bias=False))  # where a cell really serves

    def forward(self, batch: GraphBatch, states: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        """Return each arc's score, (arcs,), and each passing's vector, (passings, size / 2).

        `states` is (fixes, size), and `cells` is (fixes, 64).
        """
        stretches, passings = batch.stretches, batch.passings
        # A stretch pays for its features at rates that depend on the two fixes that it joins.
        rates = self.rates(torch.cat([states.roll(1, 0), states], 1))
        stretch_score = (rates.index_select(0, stretches.fix) * stretches.features).sum(1)
        passing = self.passing(passings.features) + self.fix(states).index_select(0, passings.fix)
        passing = self.passing_vector(passing)
        pulled = (self.pull(cells).index_select(0, passings.fix) * batch.bearings).sum(1)

        score = (-self.trust * batch.cost).index_add(0, stretches.arc, stretch_score)
        return score.index_add(0, passings.arc, self.passing_score(passing)[:, 0] + pulled), passing

    def vectors(self, batch: GraphBatch, passing: Tensor) -> Tensor:
        """Describe each arc to the decoder, (arcs, size / 2), given the passings' vectors."""
        stretches = batch.stretches
        road = stretches.features.new_zeros(len(batch.cost), stretches.features.shape[1])
        vector = self.stretch_vector(road.index_add_(0, stretches.arc, stretches.features))
        tanh: Tensor = vector.index_add(0, batch.passings.arc, passing).tanh()
        return tanh


def _zeroed(layer: nn.Linear) -> nn.Linear:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer
