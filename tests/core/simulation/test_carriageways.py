import numpy as np
import pytest

from celltrail.core.roads.network import build_network
from celltrail.core.roads.osm import read_osm
from celltrail.core.roads.turns import Turn
from celltrail.core.simulation.carriageways import divided


def divide(sketch, is_gap):
    """Divide the primary roads. Return the network, and its links' ends in metres."""
    ways = read_osm(sketch.file())
    which = ways.road_class == ways.road_class.min()
    ways = divided(ways, which, 10, np.full(len(which), is_gap), sketch.projection)
    network = build_network(ways, sketch.projection)
    xy, start = network.links.xy.round().astype(int), network.links.start
    return network, {tuple(ends) for ends in np.c_[xy[start[:-1]], xy[start[1:] - 1]].tolist()}


@pytest.mark.parametrize("is_gap", [False, True])
def test_a_side_street_meets_its_own_side_and_perhaps_a_gap(sketch, is_gap):
    sketch.way((0, 0), (500, 0), (1000, 0), highway="primary")
    sketch.way((500, 0), (500, 300))
    sketch.way((0, -300), (0, 0), (0, 300))
    network, links = divide(sketch, is_gap)
    assert {(1000, 10, 500, 10), (500, 10, 500, 300), (500, 300, 500, 10)} <= links
    assert ((500, 10, 500, -10) in links) == ((0, -10, 500, -10) in links) == is_gap
    assert Turn.OUT_OF_MEDIAN in network.states.turn


def test_two_divided_roads_cross_in_a_square(sketch):
    sketch.way((-500, 0), (0, 0), (500, 0), highway="primary")
    sketch.way((0, -500), (0, 0), (0, 500), highway="primary")
    square = {(-10, -10, 10, -10), (10, -10, 10, 10), (10, 10, -10, 10), (-10, 10, -10, -10)}
    links = divide(sketch, False)[1]
    assert square < links
    assert len(links) == 12
