"""A policy in training: its optimizer, its steps, and REINFORCE (section 3.4.3)."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from ...base.arrays import Floats
from ...learning.devices import AnyBatch, to_arrays, to_device
from ...storage.model_files import Tensors
from ..model_file import Model
from ..paper.policy import PaperPolicy
from ..policy import Policy
from ..rewards import RewardWeights, rewards_of

_LARGEST_GRADIENT = 1.0
_WEIGHT_DECAY = 0.02
_HIDDEN_CELLS = 0.2  # the share of fixes that get no cell vector, as cells that are new will not
_STANDARD_ERRORS = 2.0  # of several checkpoints, some would beat the start by chance

AnyPolicy = TypeVar("AnyPolicy", bound=Policy | PaperPolicy)


class Reliability(NamedTuple):
    """The pieces of a policy's routes: how likely it holds each, and how right and long each is."""

    chance: Floats
    right: Floats
    length_m: Floats


def hide_some(cell_vectors: Tensor) -> Tensor:
    """Take the vectors, (fixes, 64), from some fixes at random."""
    return cell_vectors * (torch.rand_like(cell_vectors[:, :1]) > _HIDDEN_CELLS)


class Learner(ABC, Generic[AnyPolicy, AnyBatch]):
    """Trains a policy, on the examples of its architecture. The cell vectors stay as they are."""

    metric: ClassVar[str]  # the name of what `score` returns
    routes_per_trip = 1  # that a step learns from

    def __init__(self, model: Model, policy: AnyPolicy, dropout: float) -> None:
        self.start, self.policy, self.net = model, policy, policy.net
        self.net.set_dropout(dropout)
        self._parameters = list(self.net.parameters())
        self._optimizer = torch.optim.AdamW(
            self._parameters, weight_decay=_WEIGHT_DECAY, fused=True
        )

    @abstractmethod
    def prepare(self, examples: Any) -> AnyBatch:
        """Make a batch, on the CPU."""

    @abstractmethod
    def loss(self, batch: AnyBatch) -> tuple[Tensor, dict[str, Tensor]]:
        """Return what to descend, and the figures to draw."""

    @abstractmethod
    def score(self, examples: Any) -> float:
        """Rate the policy's routes. The higher, the better."""

    @abstractmethod
    def reliability(self, examples: Any) -> Reliability:
        """Return what the policy's confidence is calibrated on."""

    def batches(self, draws: Iterator[Any]) -> Generator[AnyBatch, None, None]:
        """Yield a batch for each of endless draws. It is made while the one before is learned."""

        def make() -> AnyBatch:
            return self.prepare(next(draws))

        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(make)
            while True:
                ready, coming = coming.result(), pool.submit(make)
                yield to_device(ready, self.policy.device)

    def learn(self, batch: AnyBatch, rate: float) -> dict[str, Tensor]:
        """Take one step, and return the figures, which stay on the device."""
        self.net.train()
        loss, figures = self.loss(batch)
        self._optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self._parameters, _LARGEST_GRADIENT)
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()
        self.net.eval()
        return figures

    def model(self) -> Model:
        """Return the model as it is now."""
        return replace(self.start, weights=to_arrays(self.net.state_dict()), unfinished={})

    def state(self) -> Tensors:
        """Return all that training changes."""
        state: dict[str, Tensor] = {}
        for number, parameter in enumerate(self._parameters):
            own = {"value": parameter, **self._optimizer.state.get(parameter, {})}
            state |= {f"{number}.{name}": values for name, values in own.items()}
        return to_arrays(state)

    @torch.no_grad()
    def restore(self, state: Tensors) -> None:
        """Go back to a `state`."""
        for key, stored in state.items():
            number, name = key.split(".")
            parameter = self._parameters[int(number)]
            values = torch.tensor(stored, device=self.policy.device)
            if name == "value":
                parameter.copy_(values)
            else:
                self._optimizer.state[parameter][name] = values


class Measures(NamedTuple):
    """What the rewards of some routes are made of, as arrays or tensors."""

    terms: Any  # (..., 4)
    observed: Any  # (..., 3)
    overlap: Any  # (...), the F1 against the trip's label, or 0 if it has none


class Objective(NamedTuple):
    """What a refinement strives for."""

    weights: RewardWeights
    overlap_weight: float
    samples: int  # the paper's M
    # The rewards alone are highest for routes that chase towers. So each nat that the policy moves
    # from a reference policy, per fix, costs this much reward. Users know it as `restraint`.
    kl_penalty: float

    def total(self, measures: Measures) -> Any:
        """Return Eq. 7, plus the reward for overlap."""
        rewards = rewards_of(measures.terms, measures.observed, self.weights.road)
        return self.weights.total(rewards) + self.overlap_weight * measures.overlap


class Episodes(NamedTuple):
    """What a policy has drawn. All shapes begin with (trips, samples), or with that of `fork`."""

    log_likelihood: Tensor
    by_reference: Tensor  # the same
    measures: Measures
    fork: Tensor | None = None  # (episodes,): where each begins, if not at the start of its trip


class ReinforceLearner(Learner[AnyPolicy, AnyBatch]):
    """Learns by REINFORCE."""

    metric = "validation_reward"

    def __init__(
        self, model: Model, policy: AnyPolicy, reference: AnyPolicy, objective: Objective
    ) -> None:
        super().__init__(model, policy, dropout=0.0)
        self.reference, self.objective = reference, objective
        self.routes_per_trip = objective.samples
        self._at_start: Floats | None = None

    @abstractmethod
    def play(self, batch: AnyBatch) -> Episodes:
        """Draw routes, and measure them."""

    @abstractmethod
    def measure(self, policy: AnyPolicy, examples: Any) -> Measures:
        """Measure the routes that a policy would return."""

    def advantage(self, gain: Tensor, episodes: Episodes) -> Tensor:
        """Return each gain less the baseline, which is the mean of its trip's routes."""
        return gain - gain.mean(1, keepdim=True)

    def loss(self, batch: AnyBatch) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the loss, after Eq. 10, and the mean of each of its rewards."""
        objective, episodes = self.objective, self.play(batch)
        now, at_start, measures, _ = episodes
        moved = (now.detach() - at_start) / measures.observed[..., 0]
        gain = objective.total(measures) - objective.kl_penalty * moved
        loss = -(self.advantage(gain, episodes) * now).mean()
        rewards = rewards_of(measures.terms, measures.observed, objective.weights.road)
        return loss, {f"{name}_reward": value.mean() for name, value in rewards._asdict().items()}

    def score(self, examples: Any) -> float:
        """Return the mean reward, less what chance may add to its gain over the reference.

        The examples are the same at every call.
        """
        rewards = self.objective.total(self.measure(self.policy, examples))
        if self._at_start is None:
            self._at_start = self.objective.total(self.measure(self.reference, examples))
        error = np.std(rewards - self._at_start) / np.sqrt(len(rewards))
        return float(rewards.mean() - _STANDARD_ERRORS * error)
