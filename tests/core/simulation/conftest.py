import numpy as np
import pytest

from celltrail.core.roads.network import build_network
from celltrail.core.roads.osm import read_osm
from celltrail.core.simulation.spots import Spots
from celltrail.core.simulation.town import write_town


@pytest.fixture(scope="session")
def town_ways(tmp_path_factory):
    path = tmp_path_factory.mktemp("town") / "roads.osm.pbf"
    write_town(path, np.random.default_rng(1))
    return read_osm(path)


@pytest.fixture(scope="session")
def town(town_ways):
    return build_network(town_ways)


@pytest.fixture(scope="session")
def spots(town):
    return Spots(town)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
