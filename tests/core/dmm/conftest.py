import numpy as np
import pytest
import torch

from celltrail.core.dmm.graphs import Rivals
from celltrail.core.dmm.model_file import Model
from celltrail.core.dmm.policy import build_net
from celltrail.core.dmm.training.pretrain import invented_examples


@pytest.fixture(scope="module")
def graphs():
    """A few graphs, made of so few draws that every path through them can be listed."""
    every = invented_examples(np.random.default_rng(3), 1, Rivals(paths=4)).graphs
    small = np.flatnonzero((every.size("forks") > 3) & (every.size("forks") < 9))
    assert len(small) >= 5
    return every.take(small[:5])


@pytest.fixture(scope="module")
def every_path(graphs):
    """For each graph, the arcs of all its paths."""
    wiring = graphs.wiring()

    def from_fork(fork):
        if fork < 0:
            return [[]]
        arcs = range(wiring.first_arc[fork], wiring.first_arc[fork + 1])
        return [[arc, *rest] for arc in arcs for rest in from_fork(wiring.to[arc])]

    return [from_fork(fork) for fork in wiring.first_fork[:-1]]


@pytest.fixture
def random_net():
    torch.manual_seed(0)
    net = build_net(Model(16)).requires_grad_(False)
    for parameter in net.parameters():
        parameter += 0.15 * torch.randn_like(parameter)
    return net
