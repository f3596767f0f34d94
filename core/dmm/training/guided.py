"""The guided model's examples and learners: from labels (section 3.3.3), and from rewards."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy

from ....models.dmm.batch import ForcedPaths, ForkBatch, GraphBatch
from ...base.arrays import Bools, Floats
from ...evaluation.labelled import LabelledTrips
from ...evaluation.scores import totals
from ...inputs.towers import Cells
from ..cell_vectors import look_up
from ..forward_backward import log_shares, piece_chances
from ..graphs import TERMS, Graphs
from ..model_file import Model
from ..policy import Policy
from ..proposer import Proposer
from ..rewards import add_terms, observed_in
from ..tensors import Layout, lay_out, lay_out_forks
from .examples import Examples, make_examples, marked_proposals, target_paths
from .learner import (
    Episodes,
    Learner,
    Measures,
    Objective,
    ReinforceLearner,
    Reliability,
    hide_some,
)
from .trainer import StepOptions

_FORCING = 0.1  # the weight of Eq. 6 in the loss
_UNEXPLAINED = 0.01  # labels have errors, so no piece is ever certain
_SHORT_M = 500.0  # added to a route's length, so that the shortest do not rule a batch
_LENGTH, _RIGHT = TERMS, TERMS + 1  # the sums along a path, after its terms


class GuidedTraining:
    """The examples and the learners of the guided architecture."""

    source = "simulator"  # of labels, unless the user names one
    steps = StepOptions(batch_size=128, learning_rate=0.001)  # as in the paper

    def __init__(self, proposer: Proposer, cells: Cells, used: Bools, device: torch.device) -> None:
        self._proposer, self._cells, self._device = proposer, (cells, used), device

    def examples(self, labelled: LabelledTrips) -> Graphs:
        """Return the marked graphs that are worth learning from."""
        return make_examples(self._proposer, labelled).usable()

    def held_out(self, labelled: LabelledTrips) -> Examples:
        """Return all marked graphs, to be scored on."""
        return make_examples(self._proposer, labelled)

    def rewarded(self, labelled: LabelledTrips) -> Graphs:
        """Return graphs with terms, to refine on. They are marked if the trips have labels."""
        proposer, proposals = self._proposer, self._proposer.propose(labelled.trips)
        if len(labelled.true.owner):
            proposals = (own for own, _ in marked_proposals(proposer, labelled.with_labels()))
        return Graphs.joined([add_terms(proposer.network, own) for own in proposals])

    def supervised(self, model: Model, dropout: float) -> "SupervisedLearner":
        """Return the learner of labels."""
        return SupervisedLearner(model, self._policy(model), dropout)

    def reinforce(self, model: Model, start: Model, objective: Objective) -> "GuidedReinforce":
        """Return the learner of rewards, which is held near `start`."""
        return GuidedReinforce(model, self._policy(model), self._policy(start), objective)

    def _policy(self, model: Model) -> Policy:
        return Policy(model, look_up(model.cells, *self._cells).values, self._device)


class Decoding(NamedTuple):
    """The decoder's forks, and the paths that it is led along."""

    forks: ForkBatch
    forced: ForcedPaths


class LabelledBatch(NamedTuple):
    """Graphs, the target path through each, and what is right of all their roads."""

    layout: Layout
    is_target: Tensor  # (arcs,)
    decoding: Decoding | None
    right: Tensor  # (arc_pieces,), the share of each that lies along the label
    weight: Tensor  # (arc_pieces,), its share of a route's length


class SupervisedLearner(Learner[Policy, LabelledBatch]):
    """Learns to choose the roads of marked graphs."""

    metric = "validation_f1"

    def prepare(self, graphs: Graphs) -> LabelledBatch:
        """Make tensors of marked graphs."""
        layout, decoding = lay_out(graphs, self.policy.with_search), None
        if self.policy.with_decoder:
            forks, graph = lay_out_forks(graphs), np.arange(len(graphs.sizes))
            decoding = Decoding(forks.batch, forks.forced(target_paths(graphs), graph))
        is_target = torch.tensor(graphs.arcs["is_target"] > 0)
        return LabelledBatch(layout, is_target, decoding, *_targets(graphs, layout.batch))

    def loss(self, given: LabelledBatch) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the loss, which is also the figure to draw.

        Eq. 6 counts one path as right and all others as equally wrong. The larger term therefore
        scores each piece's chance, and so rewards a path for every metre that it gets right.
        """
        (batch, wiring), is_target, decoding, right, weight = given
        net = self.policy.net
        reading = net(batch, hide_some(self.policy.vectors[batch.cell]))
        log_share = log_shares(wiring, reading.score)
        nll = -(log_share * is_target).sum() / len(batch.lengths)
        if decoding:
            encoding = net.encoding(batch, reading, log_share)
            nll = -net.decoder.log_likelihood(decoding.forks, encoding, decoding.forced).mean()
        chance = _UNEXPLAINED + (1 - 2 * _UNEXPLAINED) * piece_chances(wiring, batch, log_share)
        loss = binary_cross_entropy(chance, right, weight, reduction="sum") + _FORCING * nll
        return loss, {"loss": loss.detach()}

    def score(self, examples: Examples) -> float:
        """Return the F1 of the chosen paths."""
        return totals(examples.scores(self.policy.predict(examples.graphs).paths)).f1

    def reliability(self, examples: Examples) -> Reliability:
        """Return how sure the policy is of its paths' pieces, and how right."""
        return _reliability(self.policy, examples)


def _reliability(policy: Policy, examples: Examples) -> Reliability:
    prediction = policy.predict(examples.graphs)
    return Reliability(prediction.chance, prediction.pieces["right"], prediction.pieces["length_m"])


def _targets(graphs: Graphs, batch: GraphBatch) -> tuple[Tensor, Tensor]:
    """Return how right each arc piece is, and its weight: a piece counts once, each trip alike."""
    length_m, graph = graphs.arc_pieces["length_m"], graphs.owner("arc_pieces")
    arc, piece = batch.arc_of_piece.numpy(), batch.last_of_piece.numpy()
    target_m = np.bincount(graph, length_m * graphs.arcs["is_target"][arc]) + _SHORT_M
    weight = length_m / np.bincount(piece)[piece] / target_m[graph] / len(target_m)
    return torch.tensor(graphs.arc_pieces["right"].copy()), torch.tensor(
        weight, dtype=torch.float32
    )


class RewardBatch(NamedTuple):
    """Graphs, with what their rewards are made of."""

    layout: Layout
    forks: ForkBatch
    shares: Tensor  # (1 + arcs, 6)
    observed: Tensor  # (routes, 1, 3)
    target: Tensor  # (routes, 1, 6)


class GuidedReinforce(ReinforceLearner[Policy, RewardBatch]):
    """Learns from paths through graphs with terms."""

    def prepare(self, graphs: Graphs) -> RewardBatch:
        """Make tensors of graphs with terms."""
        (forks, graph), (shares, target) = lay_out_forks(graphs), _shares(graphs)
        arrays = (
            np.pad(shares, ((1, 0), (0, 0))),
            observed_in(graphs)[graph, None],
            target[graph, None],
        )
        tensors = (torch.tensor(own, dtype=torch.float32) for own in arrays)
        return RewardBatch(lay_out(graphs, self.policy.with_search), forks, *tensors)

    def play(self, given: RewardBatch) -> Episodes:
        """Draw paths, and measure them."""
        layout, batch, shares, observed, target = given
        policy, reference = self.policy, self.reference
        shape, encoding = (len(observed), self.objective.samples), policy.encoding(layout)
        with torch.no_grad():
            uniforms = torch.rand(*shape, len(batch.routes_by_step) + 1, device=policy.device)
            arcs = policy.net.decoder.sample(batch, encoding, uniforms).arcs
            forced = ForcedPaths.along(arcs)
            by_reference = reference.encoding(layout)
            at_start = reference.net.decoder.log_likelihood(batch, by_reference, forced).view(shape)
        now = policy.net.decoder.log_likelihood(batch, encoding, forced).view(shape)
        return Episodes(now, at_start, _measures(shares[arcs].sum(2), observed, target))

    def measure(self, policy: Policy, graphs: Graphs) -> Measures:
        """Measure the paths that a policy chooses."""
        paths, (shares, target) = policy.predict(graphs).paths, _shares(graphs)
        return _measures(
            np.add.reduceat(shares[paths.arc], paths.start[:-1]), observed_in(graphs), target
        )

    def reliability(self, examples: Examples) -> Reliability:
        """Return how sure the policy is of its paths' pieces, and how right."""
        return _reliability(self.policy, examples)


def _shares(graphs: Graphs) -> tuple[Floats, Floats]:
    """Return each arc's terms, length and right length, and their sums along each marked path."""
    pieces, first = graphs.arc_pieces, graphs.wiring().first_piece[:-1]
    lengths_m = (np.add.reduceat(pieces["length_m"] * own, first) for own in (1, pieces["right"]))
    shares = np.column_stack([graphs.arcs["terms"], *lengths_m]).astype(float)
    marked = shares * graphs.arcs["is_target"][:, None]
    return shares, np.add.reduceat(marked, graphs.start("arcs")[:-1])


def _measures(sums: Any, observed: Any, target: Any) -> Measures:
    """The marked path stands for the label, and no loop can get more right than it does."""
    right_m = sums[..., _RIGHT].clip(max=target[..., _RIGHT])
    overlap = 2 * right_m / (sums[..., _LENGTH] + target[..., _LENGTH] + 1)
    return Measures(sums[..., :TERMS], observed, overlap)
