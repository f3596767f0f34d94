"""The decoder (DMM, sections 3.3.1 and 3.3.2): a GRU with attention that picks one arc at a time.

The paper's softmax is over every road of the city. Ours is over the arcs that leave the fork where
the route stands, so a route is always connected, is legal, and reaches the trip's end.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad

from .batch import WINDOW, ForcedPaths, ForkBatch
from .scorer import IMPOSSIBLE

_SCORER_WEIGHT = 4.0  # the weight, in samples, of the scorer alone in a fork's odds


class Encoding(NamedTuple):
    """What the decoder is given of a batch."""

    states: Tensor  # (fixes, size), the encoder's
    keys: Tensor  # (fixes, size / 4)
    log_share: Tensor  # (1 + arcs,), at its fork, by the scorer
    vector: Tensor  # (1 + arcs, size / 2)


class Samples(NamedTuple):
    """Routes drawn from the decoder."""

    arcs: Tensor  # (routes, samples, most arcs), padded with arc 0
    odds: Tensor  # (arcs,), of each arc at its fork, summed over the samples there


class Decoder(nn.Module):
    """Corrects each arc's share at its fork by the path that the route has come."""

    def __init__(self, size: int, attends: bool) -> None:
        super().__init__()
        own = size // 2
        self.attends = attends
        self.begin = nn.Linear(2 * size, own)
        self.gru = nn.GRU(own, own, batch_first=True)
        self.dropout = nn.Dropout(0.0)
        self.key, self.query = nn.Linear(size, size // 4), nn.Linear(own, size // 4, bias=False)
        self.position = nn.Parameter(torch.randn(WINDOW, size // 4))
        self.alignment = nn.Linear(size // 4, 1, bias=False)
        self.context, self.own = nn.Linear(size, own, bias=False), nn.Linear(own, own)
        self.wish = nn.Linear(own, own, bias=False)
        nn.init.zeros_(self.wish.weight)

    def encode(self, states: Tensor, log_share: Tensor, vector: Tensor) -> Encoding:
        """Take in the encoder's states, and the scorer's (arcs,) and (arcs, size / 2)."""
        padded = pad(log_share, (1, 0), value=IMPOSSIBLE), pad(vector, (0, 0, 1, 0))
        return Encoding(states, self.key(states), *padded)

    def log_likelihood(self, batch: ForkBatch, encoding: Encoding, forced: ForcedPaths) -> Tensor:
        """Return the log-probability of each path, (paths,), by teacher forcing."""
        first_state = self._first_state(batch, encoding)[forced.route]
        starts = (part[forced.route] for part in batch.starts)
        first = self._chance_of(forced.arcs[:, 0], first_state, encoding, *starts)

        inputs = embedding(forced.arcs, encoding.vector)
        states = self.gru(inputs, first_state[None].contiguous())[0]
        states = self.dropout(states.flatten(0, 1).index_select(0, forced.inner))
        fork = batch.to[forced.arcs.flatten()[forced.inner]]
        taken = forced.arcs.flatten()[forced.inner + 1]
        later = self._chance_of(taken, states, encoding, *(part[fork] for part in batch.forks))
        return first.index_add(0, forced.inner // forced.arcs.shape[1], later)

    def sample(self, batch: ForkBatch, encoding: Encoding, uniforms: Tensor) -> Samples:
        """Draw routes. `uniforms` is (routes, samples, most arcs), from 0 to 1."""
        count = uniforms.shape[1]
        drawn, uniforms = torch.zeros_like(uniforms, dtype=torch.long), uniforms.flatten(0, 1)
        odds = _SCORER_WEIGHT * encoding.log_share.exp()

        state = self._first_state(batch, encoding)
        chances = self._logits(state, encoding, *batch.starts).softmax(1)
        state, chances, arcs = (
            part.repeat_interleave(count, 0) for part in (state, chances, batch.starts.arcs)
        )
        for step, routes in enumerate([*batch.routes_by_step, 0]):
            odds.index_add_(0, arcs.flatten(), chances.flatten())
            reached = chances.cumsum(1)
            pick = (reached < uniforms[: len(arcs), step, None] * reached[:, -1:]).sum(1, True)
            arc = arcs.gather(1, pick)[:, 0]
            drawn.flatten(0, 1)[: len(arc), step] = arc
            if routes:
                arc, state = arc[: routes * count], state[: routes * count]
                state = self.gru(embedding(arc[:, None], encoding.vector), state[None])[1][0]
                arcs, window = (embedding(batch.to[arc], part) for part in batch.forks)
                chances = self._logits(state, encoding, arcs, window).softmax(1)
        return Samples(drawn, odds[1:])

    def _first_state(self, batch: ForkBatch, encoding: Encoding) -> Tensor:
        """Return each route's first state, from the encoder's at the trip's two ends."""
        return torch.tanh(self.begin(encoding.states[batch.ends].flatten(1)))

    def _chance_of(
        self, taken: Tensor, state: Tensor, encoding: Encoding, arcs: Tensor, window: Tensor
    ) -> Tensor:
        logits = self._logits(state, encoding, arcs, window)
        return (logits.log_softmax(1) * (arcs == taken[:, None])).sum(1)

    def _logits(self, state: Tensor, encoding: Encoding, arcs: Tensor, window: Tensor) -> Tensor:
        """Rate `arcs`, (n, most), from states (n, size / 2), attending to `window`, (n, WINDOW)."""
        mixed = self.own(state)
        if self.attends:  # Eq. 4 and 5, over nearby fixes, so time is linear in a trip's length
            energy = embedding(window, encoding.keys) + self.position + self.query(state)[:, None]
            weights = self.alignment(energy.relu())[..., 0].softmax(1)
            attended = (weights[..., None] * embedding(window, encoding.states)).sum(1)
            mixed = mixed + self.context(attended)
        preference: Tensor = self.wish(mixed.relu())
        correction = (embedding(arcs, encoding.vector) * preference[:, None]).sum(2)
        return encoding.log_share[arcs] + correction
