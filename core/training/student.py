"""A policy in training: its optimizer, its steps, and the batches that are prepared for them."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy

from ...models.choices import Choices, Forced, moved
from ...models.marginals import piece_chances, shares_at_forks
from ..dmm.cell_vectors import Vectors
from ..dmm.graphs import Graphs
from ..dmm.model_file import Model, Tensors
from ..dmm.policy import Policy
from ..dmm.tensors import lay_out
from .lessons import taught_ways

_LARGEST_GRADIENT = 1.0
_WEIGHT_DECAY = 0.02
_FORCING = 0.02  # the weight of Eq. 6 in the loss
_UNEXPLAINED = 0.01  # labels have errors, so no piece is ever certain
_SHORT_M = 500.0  # added to a route's length, so that the shortest do not rule a batch
_HIDDEN_CELLS = 0.2  # the share of fixes that get no cell vector, as cells that are new will not


class Batch(NamedTuple):
    """Graphs, the way to teach through each, and what is right of all their roads."""

    choices: Choices
    forced: Forced
    right: Tensor  # (visits,), the share of each that lies along the label
    weight: Tensor  # (visits,), its share of a route's length


class Student(Policy):
    """A policy that learns. The cell vectors stay as the representer made them."""

    def __init__(
        self, model: Model, vectors: Vectors, device: torch.device, dropout: float
    ) -> None:
        super().__init__(model, vectors, device)
        self.start = model
        self.matcher.set_dropout(dropout)
        self._parameters = list(self.matcher.parameters())
        self._optimizer = torch.optim.AdamW(
            self._parameters, weight_decay=_WEIGHT_DECAY, fused=True
        )
        self._is_mixed = device.type == "cuda" and torch.cuda.is_bf16_supported(False)

    def batches(self, draws: Iterator[Graphs]) -> Generator[Batch, None, None]:
        """Yield a batch for each of endless draws. It is made while the one before is learned."""

        def make() -> Batch:
            graphs = next(draws)
            layout = lay_out(graphs, self.with_search)
            forced = layout.forced(taught_ways(graphs), np.arange(len(graphs.sizes)))
            return Batch(layout.choices, forced, *_targets(graphs, layout.choices))

        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(make)
            while True:
                ready, coming = coming.result(), pool.submit(make)
                yield moved(ready, self.device)

    def learn(self, batch: Batch, rate: float) -> Tensor:
        """Take one step, and return the loss, which stays on the device.

        Eq. 6 counts one way as right and all others as equally wrong. The larger term therefore
        scores each piece's chance, and so rewards a way for every metre that it gets right.
        """
        choices, forced, right, weight = batch
        self.matcher.train()
        shown = torch.rand(len(choices.cell), 1, device=self.device) > _HIDDEN_CELLS
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._is_mixed):
            reading = self.matcher(choices, self.vectors[choices.cell] * shown)
            surprise = -self.matcher.decoder.log_likelihood(choices, reading, forced).mean()
        chance = piece_chances(choices, shares_at_forks(choices, reading.outlook))
        chance = _UNEXPLAINED + (1 - 2 * _UNEXPLAINED) * chance
        loss = binary_cross_entropy(chance, right, weight, reduction="sum") + _FORCING * surprise
        self.descend(loss, rate)
        return loss.detach()

    def descend(self, loss: Tensor, rate: float) -> None:
        """Take one step down a loss."""
        self._optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self._parameters, _LARGEST_GRADIENT)
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()
        self.matcher.eval()

    def model(self) -> Model:
        """Return the model as it is now."""
        weights = {name: _stored(values) for name, values in self.matcher.state_dict().items()}
        return replace(self.start, weights=weights, unfinished={})

    def state(self) -> Tensors:
        """Return all that training changes."""
        state: Tensors = {}
        for number, parameter in enumerate(self._parameters):
            own = {"value": parameter, **self._optimizer.state.get(parameter, {})}
            state |= {f"{number}.{name}": _stored(values) for name, values in own.items()}
        return state

    @torch.no_grad()
    def restore(self, state: Tensors) -> None:
        """Go back to a `state`."""
        for key, stored in state.items():
            number, name = key.split(".")
            parameter, values = (
                self._parameters[int(number)],
                torch.tensor(stored, device=self.device),
            )
            if name == "value":
                parameter.copy_(values)
            else:
                self._optimizer.state[parameter][name] = values


def _targets(graphs: Graphs, choices: Choices) -> tuple[Tensor, Tensor]:
    """Return how right each visit is, and its weight: each piece counts once, each trip alike."""
    length_m, graph = graphs.visits["length_m"], graphs.owner("visits")
    arc, piece = choices.visit_arc.numpy() - 1, choices.visit_piece.numpy()
    taught_m = np.bincount(graph, length_m * graphs.arcs["taught"][arc]) + _SHORT_M
    weight = length_m / np.bincount(piece)[piece] / taught_m[graph] / len(taught_m)
    return torch.tensor(graphs.visits["right"].copy()), torch.tensor(weight, dtype=torch.float32)


def _stored(values: Tensor) -> NDArray[np.float32]:
    return values.detach().cpu().numpy().copy()
