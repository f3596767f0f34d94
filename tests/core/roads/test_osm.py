import numpy as np
import pytest

from celltrail import InputError
from celltrail.core.roads.network import build_network
from celltrail.core.roads.osm import read_osm


def link_ids(network):
    return sorted(network.links.ids(np.arange(len(network.links.twin))).to_pylist())


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({}, ["1:0-1", "1:1-0"]),
        ({"oneway": "yes"}, ["1:0-1"]),
        ({"oneway": "-1"}, ["1:1-0"]),
        ({"junction": "roundabout"}, ["1:0-1"]),
        ({"highway": "motorway"}, ["1:0-1"]),
        ({"highway": "motorway", "oneway": "no"}, ["1:0-1", "1:1-0"]),
        ({"access": "no", "motorcar": "yes"}, ["1:0-1", "1:1-0"]),
    ],
)
def test_directions(sketch, tags, expected):
    sketch.way((0, 0), (100, 0), **tags)
    assert link_ids(sketch.network()) == expected


@pytest.mark.parametrize(
    "tags",
    [{"highway": "footway"}, {"access": "private"}, {"motor_vehicle": "no"}, {"area": "yes"}],
)
def test_roads_closed_to_cars_are_left_out(sketch, tags):
    sketch.way((0, 0), (100, 0), oneway="yes")
    sketch.way((100, 0), (200, 0), **tags)
    assert link_ids(sketch.network()) == ["1:0-1"]


def test_a_bridge_is_no_junction(sketch):
    sketch.way((0, 0), (100, 0), (200, 0), oneway="yes")
    sketch.way((150, -100), (150, 100), bridge="yes", oneway="yes")
    sketch.way((100, 0), (150, -100), oneway="yes")
    assert link_ids(sketch.network()) == ["1:0-1", "1:1-2", "2:0-1", "3:0-1"]


def test_a_bollard_cuts_the_road(sketch):
    sketch.way(*((x, 0) for x in range(0, 500, 100)), oneway="yes")
    sketch.node((200, 0), barrier="bollard")
    assert link_ids(sketch.network()) == ["1:0-1", "1:3-4"]


def test_an_unsorted_file_that_lacks_a_node_keeps_the_rest(sketch):
    sketch.way(*((x, 0) for x in range(0, 500, 100)), oneway="yes")
    elements = [text for text in sketch.elements()[::-1] if 'node id="3"' not in text]
    assert link_ids(build_network(read_osm(sketch.file(elements)))) == ["1:0-1", "1:3-4"]


def test_nodes_newly_drawn_in_an_editor_are_placed(sketch):
    sketch.way((0, 0), (100, 0))
    elements = [text.replace('"2"', '"-2"') for text in sketch.elements()]
    links = build_network(read_osm(sketch.file(elements))).links
    assert links.length_m == pytest.approx([100, 100], abs=0.1)


def test_a_limit_counts_against_others_of_its_class_and_is_never_exceeded(sketch):
    for n, limit in enumerate(["50", "50", "none", "50 mph", "10"]):
        sketch.way(
            (100 * n, 0), (100 * n + 100, 0), highway="primary", oneway="yes", maxspeed=limit
        )
    assert sketch.network().links.speed_kmh == pytest.approx([50, 50, 50, 63.4, 10], abs=0.1)


def test_a_small_island_is_dropped(sketch):
    sketch.way((0, 0), (2000, 0), oneway="yes")
    sketch.way((0, 50), (100, 50))
    assert link_ids(sketch.network()) == ["1:0-1"]


@pytest.mark.parametrize(
    ("text", "message"), [("<osm", "cannot be read"), ('<osm version="0.6"/>', "holds no roads")]
)
def test_a_useless_file_is_named(tmp_path, text, message):
    (tmp_path / "Map.OSM").write_text(text)
    with pytest.raises(InputError, match=f"Map.OSM {message}"):
        read_osm(tmp_path / "Map.OSM")
