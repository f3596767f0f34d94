"""How the paper's own model learns: from labels (section 3.3.3), and from rewards (section 3.4)."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from ....models.dmm.paper import ROAD_SIZE, ForcedRoutes
from ...base.arrays import Bools, Floats, Ints, owners_of
from ...evaluation.labelled import LabelledTrips
from ...evaluation.lines import Lines
from ...evaluation.overlap import shares_on
from ...evaluation.scores import Scores, totals
from ...inputs.towers import Cells
from ...learning.devices import to_arrays, to_device
from ...roads.classes import RANKS
from ...roads.network import Network
from ..cell_vectors import look_up
from ..graphs import TERMS
from ..model_file import Model
from ..paper.credit import credit_forks
from ..paper.decoding import Aligned, Chooser, Decoding, Prompt
from ..paper.junctions import MAIN_RANK, road_keys
from ..paper.policy import PaperPolicy, build_net, first_passes, keys_of
from ..paper.sequences import SequenceReader, Sequences
from ..proposer import Proposer
from ..rewards import observed_of, piece_terms
from .examples import marked_proposals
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

_MOST_ROADS = 100_000  # with a vector. Each step of the optimizer visits them all
_HIDDEN_ROADS = 0.2  # the share of junctions whose roads get no vector, as on another map
_TIE = 0.004  # of the highest reward. A choice that earns so much less is e times less favoured


class PaperTraining:
    """The examples and the learners of the paper's architecture."""

    source = "search"  # of labels, unless the user names one
    steps = StepOptions(batch_size=32, learning_rate=0.008)  # the paper's would need hours

    def __init__(self, proposer: Proposer, cells: Cells, used: Bools, device: torch.device) -> None:
        self._proposer, self._cells, self._device = proposer, (cells, used), device
        self._reader = SequenceReader(proposer.network, cells, used)

    def examples(self, labelled: LabelledTrips) -> Sequences:
        """Return the labelled trips that are one route. A label is a line, and needs its links."""
        labelled = labelled.with_labels()
        sequences, trip, sizes, label = self._reader.read(labelled.trips)[0], [], [], []
        for own, examples in marked_proposals(self._proposer, labelled):
            start, arc_piece = examples.targets().arc_pieces(examples.graphs.wiring())
            trip.append(own.trip)
            sizes.append(np.diff(start) * examples.is_usable())
            label.append(
                examples.graphs.arc_pieces["piece"][arc_piece][
                    np.repeat(sizes[-1] > 0, np.diff(start))
                ]
            )
        route_trip, size, count = np.concatenate(trip), np.concatenate(sizes), len(labelled.user_id)
        kept = _is_whole(sequences, route_trip, count)[route_trip] & (size > 0)
        sequences = sequences.take(np.searchsorted(sequences.trip, route_trip[kept]))
        sequences.sizes[:, 1] = size[kept]
        return sequences._replace(
            label=np.concatenate(label, dtype=np.int64)[np.repeat(kept, size)]
        )

    held_out = examples

    def rewarded(self, trips: LabelledTrips) -> Sequences:
        """Return trips to refine on: those that are one line, or all if none has a label."""
        sequences, true, count = self._reader.read(trips.trips)[0], trips.true, len(trips.user_id)
        if len(true.owner):
            is_whole = _is_whole(sequences, true.owner, count)
            sequences = sequences.take(np.flatnonzero(is_whole[sequences.trip]))
            true = true.of_owners(sequences.trip)
            sequences.sizes[:, 1] = np.diff(true.start)
        return sequences._replace(label=true.xy)

    def supervised(self, model: Model, dropout: float) -> "PaperSupervised":
        """Return the learner of labels."""
        model = with_roads(model, self._proposer.network, self._cells[0], self._cells[1])
        return PaperSupervised(model, self._policy(model), dropout)

    def reinforce(self, model: Model, start: Model, objective: Objective) -> "PaperReinforce":
        """Return the learner of rewards, which is held near `start`."""
        return PaperReinforce(model, self._policy(model), self._policy(start), objective)

    def _policy(self, model: Model) -> PaperPolicy:
        return PaperPolicy(
            model, look_up(model.cells, *self._cells).values, self._device, self._proposer.network
        )


def _is_whole(sequences: Sequences, route_trip: Ints, count: int) -> Bools:
    """Tell which of so many trips have one sequence, and one route for a label."""
    routes, own = (np.bincount(trip, minlength=count) for trip in (route_trip, sequences.trip))
    return np.asarray((routes == 1) & (own == 1))


def with_roads(model: Model, network: Network, cells: Cells, used: Bools) -> Model:
    """Return the model with a vector for each main road near the cells: its own, or zeros.

    A side street gets none, which would show that somebody of the records lives there.
    """
    links, weights = network.links, to_arrays(build_net(model).state_dict())
    main = np.flatnonzero(RANKS[links.road_class] <= MAIN_RANK)
    towers = KDTree(network.projection.to_metres(cells.lon[used], cells.lat[used]).clip(-1e7, 1e7))
    nearest = np.argsort(towers.query(links.xy[links.start[main]])[0], kind="stable")[:_MOST_ROADS]
    keys = np.unique(road_keys(links)[main[nearest]])
    _, old, new = np.intersect1d(weights["road_keys"], keys, return_indices=True)
    vectors = np.zeros((1 + len(keys), ROAD_SIZE), np.float32)
    vectors[1 + new] = weights["road_vectors"][1 + old]
    return replace(model, weights=weights | {"road_keys": keys, "road_vectors": vectors})


class ForcedBatch(NamedTuple):
    """Trips, and the route of each."""

    prompt: Prompt
    forced: ForcedRoutes


class PaperSupervised(Learner[PaperPolicy, ForcedBatch]):
    """Learns by teacher forcing."""

    metric = "validation_f1"

    def prepare(self, sequences: Sequences) -> ForcedBatch:
        """Make tensors of labelled sequences."""
        decoding = Decoding(self.policy.roads, sequences)
        return ForcedBatch(decoding.prompt(), decoding.forced(decoding.labels()))

    def loss(self, given: ForcedBatch) -> tuple[Tensor, dict[str, Tensor]]:
        """Return minus Eq. 6, which is also the figure to draw."""
        (batch, starts), net = given.prompt, self.policy.net
        memory = net(batch, hide_some(self.policy.vectors[batch.cell]))
        junctions = given.forced.junctions
        road = junctions.road * (torch.rand_like(junctions.situation[:, :1]) > _HIDDEN_ROADS)
        forced = given.forced._replace(junctions=junctions._replace(road=road))
        loss = -net.log_likelihood(memory, starts, forced).sum() / len(forced.trip)
        return loss, {"loss": loss.detach()}

    def score(self, sequences: Sequences) -> float:
        """Return the F1 of the decoded routes."""
        return totals(_overlap(self.policy, sequences, self.policy.predict(sequences).routes)[1]).f1

    def reliability(self, sequences: Sequences) -> Reliability:
        """Return how sure the policy is of its routes' pieces, and how right."""
        return _reliability(self.policy, sequences)


class PaperReinforce(ReinforceLearner[PaperPolicy, Decoding]):
    """Learns from routes that the decoder drives on its own."""

    def __init__(
        self, model: Model, policy: PaperPolicy, reference: PaperPolicy, objective: Objective
    ) -> None:
        super().__init__(model, policy, reference, objective)
        self.routes_per_trip = 3  # in time, because a trip's routes share most of their steps

    def prepare(self, sequences: Sequences) -> Decoding:
        """Put the sequences on the roads. Their tensors depend on the routes that are drawn."""
        return Decoding(self.policy.roads, sequences)

    def play(self, decoding: Decoding) -> Episodes:
        """Draw routes. Each start is an episode, and so is each choice where routes part."""
        policy, reference, count = self.policy, self.reference, self.objective.samples
        prompt = to_device(decoding.prompt(), policy.device)
        memory = policy.encode(prompt)
        drawn = decoding.draw(policy.net, memory, prompt.starts, Chooser(count, 1.0, is_even=False))
        aligned = decoding.aligned(drawn.routes)
        shares = _shares(policy, decoding.sequences, aligned)
        forks = credit_forks(policy.roads.pieces, drawn, aligned, shares)
        made = to_device(drawn.choices(forks.junction), policy.device)
        with torch.no_grad():
            at_start = reference.net.log_chances(reference.encode(prompt), prompt.starts, made)
        measures = _measures(decoding.sequences, forks.sequence, forks.sums.clip(0))
        tensors = (torch.tensor(own, dtype=torch.float32, device=policy.device) for own in measures)
        return Episodes(
            policy.net.log_chances(memory, prompt.starts, made),
            at_start,
            Measures(*tensors),
            torch.tensor(forks.fork, device=policy.device),
        )

    def advantage(self, gain: Tensor, episodes: Episodes) -> Tensor:
        """Favour each fork's best choice, by the root of what is at stake. The mean is 0.

        With the plain gains, a few long mistakes would rule each step, and the routes that are
        drawn would only grow alike, which the consensus already makes up for.
        """
        fork, objective = cast(Tensor, episodes.fork), self.objective

        def at_fork(values: Tensor, how: str) -> Tensor:
            return values.scatter_reduce(0, fork, values, how, include_self=False)[fork]

        gain = gain / (sum(objective.weights[:3]) + objective.overlap_weight)
        best = at_fork(gain, "amax")
        favour = ((gain - best) / _TIE).exp()
        return (favour / at_fork(favour, "mean") - 1) * (best - at_fork(gain, "amin")).sqrt()

    def measure(self, policy: PaperPolicy, sequences: Sequences) -> Measures:
        """Measure the routes that a policy returns."""
        routes = policy.predict(sequences).routes
        sums = np.add.reduceat(_shares(policy, sequences, routes), routes.start[:-1])
        return _measures(sequences, routes.sequence, sums)

    def reliability(self, sequences: Sequences) -> Reliability:
        """Return how sure the policy is of its routes' pieces, and how right."""
        return _reliability(self.policy, sequences)


def _reliability(policy: PaperPolicy, sequences: Sequences) -> Reliability:
    routes, chance, _ = policy.predict(sequences)
    return Reliability(chance, _overlap(policy, sequences, routes)[0], routes.pieces["length_m"])


def _shares(policy: PaperPolicy, sequences: Sequences, routes: Aligned) -> Floats:
    """Return each piece's terms, its length, and how much of that is along the label's line."""
    first_fix, pieces = sequences.fix_start()[routes.sequence], routes.pieces
    terms = piece_terms(policy.network, sequences.fixes, first_fix, routes.start, pieces)
    sequence = routes.sequence[owners_of(routes.start)]
    _, own, same = np.unique(keys_of(sequence, pieces["piece"]), True, True)
    piece = policy.roads.pieces.piece.take(pieces["piece"][own])
    ends = piece["x"], piece["y"], piece["x"] + piece["dx"], piece["y"] + piece["dy"]
    chords = Lines(sequence[own], 2 * np.arange(len(own) + 1), np.column_stack(ends).reshape(-1, 2))
    right = shares_on(chords, _lines(sequences))[same] * first_passes(routes)
    return np.column_stack([terms, pieces["length_m"], right * pieces["length_m"]])


def _measures(sequences: Sequences, sequence: Ints, sums: Floats) -> Measures:
    """Measure routes by the sums of their `_shares`, given the sequence of each."""
    observed = observed_of(sequences.fix_start(), sequences.fixes)[sequence]
    length_m, right_m = sums[:, TERMS:].T
    overlap = 2 * right_m / (length_m + _lines(sequences).lengths_m()[sequence] + 1)
    return Measures(sums[:, :TERMS], observed, overlap)


def _lines(sequences: Sequences) -> Lines:
    return Lines(np.arange(len(sequences.trip)), sequences.label_start(), sequences.label)


def _overlap(policy: PaperPolicy, sequences: Sequences, routes: Aligned) -> tuple[Floats, Scores]:
    """Return which pieces are on the label, and each route's precision and recall."""
    route, labelled = owners_of(routes.start), owners_of(sequences.label_start())
    length_m = routes.pieces["length_m"]
    right = first_passes(routes) * np.isin(
        keys_of(routes.sequence[route], routes.pieces["piece"]), keys_of(labelled, sequences.label)
    )
    true_m = np.bincount(
        labelled, policy.roads.pieces.piece["length_m"][sequences.label], len(sequences.trip)
    )
    right_m, own_m = np.bincount(route, length_m * right), np.bincount(route, length_m)
    return right, (right_m / np.maximum(own_m, 1), right_m / np.maximum(true_m[routes.sequence], 1))
