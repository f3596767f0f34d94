"""The network's probabilities, checked against a list of every path through small graphs."""

import numpy as np
import pytest
import torch

from celltrail.core.base.arrays import starts_of
from celltrail.core.dmm.forward_backward import log_shares, piece_chances
from celltrail.core.dmm.graphs import Paths, best_paths
from celltrail.core.dmm.model_file import Model
from celltrail.core.dmm.policy import build_net
from celltrail.core.dmm.tensors import lay_out, lay_out_forks


def read(net, graphs):
    batch, wiring = lay_out(graphs, with_search=True)
    reading = net(batch, torch.zeros(len(batch.cell), 64))
    return net.encoding(batch, reading, log_shares(wiring, reading.score))


def probabilities(net, graphs, paths, graph):
    flat = Paths(starts_of(np.array([len(path) for path in paths])), np.concatenate(paths))
    forks = lay_out_forks(graphs)
    forced = forks.forced(flat, np.full(len(paths), graph))
    return net.decoder.log_likelihood(forks.batch, read(net, graphs), forced).exp().detach().numpy()


def test_the_probabilities_of_a_graphs_paths_add_up_to_one(random_net, graphs, every_path):
    for graph, paths in enumerate(every_path):
        total = probabilities(random_net, graphs, paths, graph).sum()
        assert total == pytest.approx(1, abs=1e-4)


def test_an_untrained_network_weighs_paths_as_the_search_does(graphs, every_path):
    for graph, paths in enumerate(every_path):
        odds = np.exp([-graphs.arcs["cost"][path].sum(dtype=float) for path in paths])
        found = probabilities(build_net(Model(16)), graphs, paths, graph)
        assert found == pytest.approx(odds / odds.sum(), abs=1e-4)


def test_a_decoder_that_is_left_out_corrects_nothing(random_net, graphs, every_path):
    weights = {name: values.numpy() for name, values in random_net.state_dict().items()}
    net = build_net(Model(16, without=["decoder"], weights=weights))
    log_share, paths = read(net, graphs).log_share[1:].detach(), every_path[0]
    expected = [log_share[path].sum().exp().item() for path in paths]
    assert probabilities(net, graphs, paths, 0) == pytest.approx(expected, abs=1e-4)
    assert probabilities(random_net, graphs, paths, 0) != pytest.approx(expected, abs=1e-4)


def test_samples_reach_the_end_as_often_as_teacher_forcing_says(random_net, graphs, every_path):
    batch, order = lay_out_forks(graphs)
    uniforms = torch.rand(len(every_path), 3000, len(batch.routes_by_step) + 1)
    samples = random_net.decoder.sample(batch, read(random_net, graphs), uniforms)
    for graph, drawn in zip(order, samples.arcs.numpy(), strict=True):
        paths = every_path[graph]
        counts = np.bincount([paths.index(list(a[a > 0] - 1)) for a in drawn], minlength=len(paths))
        expected = probabilities(random_net, graphs, paths, graph)
        assert counts / len(drawn) == pytest.approx(expected, abs=0.035)


def test_a_pieces_chance_is_that_of_the_paths_that_use_it(graphs, every_path):
    net, (batch, wiring) = build_net(Model(16)), lay_out(graphs, with_search=True)
    expected, first = np.zeros(len(graphs.arc_pieces)), wiring.first_piece
    for graph, paths in enumerate(every_path):
        for path, chance in zip(paths, probabilities(net, graphs, paths, graph), strict=True):
            for arc_piece in (v for arc in path for v in range(first[arc], first[arc + 1])):
                same = graphs.arc_pieces["piece"] == graphs.arc_pieces["piece"][arc_piece]
                expected[same & (graphs.owner("arc_pieces") == graph)] += chance
    found = piece_chances(wiring, batch, read(net, graphs).log_share[1:]).detach().numpy()
    assert found == pytest.approx(expected.clip(max=1), abs=1e-4)


def test_the_gradients_are_those_of_finite_differences(graphs):
    batch, wiring = lay_out(graphs.take(np.arange(2)), with_search=True)
    torch.manual_seed(0)
    score = torch.randn(len(batch.cost), dtype=torch.float64, requires_grad=True)

    def chances(score):
        log_share = log_shares(wiring, score)
        return log_share, piece_chances(wiring, batch, log_share - 0.1)  # clear of the cap at 1

    assert torch.autograd.gradcheck(chances, score)


def test_a_trip_is_read_alike_in_any_batch(random_net, graphs):
    alone = read(random_net, graphs.take(np.array([2]))).log_share[1:]
    together = read(random_net, graphs).log_share[1:][graphs.owner("arcs") == 2]
    assert alone.numpy() == pytest.approx(together.numpy(), abs=1e-3)


def test_the_best_path_is_the_best_of_all(graphs, every_path):
    gain = np.random.default_rng(0).normal(size=len(graphs.arcs))
    start, arc = best_paths(graphs.wiring(), np.zeros(len(graphs.arc_pieces)), gain)
    best = [max(paths, key=lambda path: gain[path].sum()) for paths in every_path]
    assert [path.tolist() for path in np.split(arc, start[1:-1])] == best
