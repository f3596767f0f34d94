from itertools import combinations

import geopandas as gpd
import numpy as np
import pytest
import shapely

from celltrail.core.base.errors import InputError
from celltrail.core.jobs.settings import check
from celltrail.core.parameters import MATCH
from celltrail.core.roads.classes import CLASSES
from celltrail.core.roads.lines import ways_of
from celltrail.core.tables.sources import read_as

MAIN = "LINESTRING (0 0, 200 0)"


def layer(*wkts, **fields):
    """Lines drawn in metres from a point near Porto. Parallel roads if none are given."""
    wkts = wkts or [f"LINESTRING (0 {y}, 99 {y})" for y in range(len(next(iter(fields.values()))))]
    geometry = gpd.GeoSeries.from_wkt(wkts, crs=32629).translate(530_000, 4_555_000)
    return gpd.GeoDataFrame(fields, geometry=geometry)


def read(source, **given):
    return read_as(ways_of, source, "roads", check(MATCH, {"records": "", **given}).reading)


def joined(ways):
    nodes = [set(way) for way in np.split(ways.node, ways.start[1:-1])]
    return [(a, b) for a, b in combinations(range(len(nodes)), 2) if nodes[a] & nodes[b]]


def directions(ways):
    signs = {(True, True): "=", (True, False): ">", (False, True): "<"}
    return "".join(map(signs.get, zip(ways.forward_kmh != 0, ways.backward_kmh != 0, strict=True)))


@pytest.mark.parametrize(
    ("first", "second", "join"),
    [
        pytest.param(MAIN, "(200 0, 300 0)", True, id="end to end"),
        pytest.param(MAIN, "(200.03 0.02, 300 0)", True, id="noise"),
        pytest.param(MAIN, "(201 0, 300 0)", False, id="gap"),
        pytest.param(MAIN, "(80 0.02, 80 90)", True, id="T"),
        pytest.param(MAIN, "(80 -90, 80 90)", False, id="bridge"),
        pytest.param("LINESTRING (0 0, 80 0, 200 0)", "(80 -9, 80 0, 80 9)", True, id="crossroads"),
        pytest.param("LINESTRING Z (0 0 0, 80 0 0)", "Z (80 0 6, 80 9 6)", False, id="above"),
        pytest.param(
            "LINESTRING Z (0 0 0, 200 0 12)", "Z (100 0 6, 80 9 6)", True, id="T on slope"
        ),
        pytest.param("LINESTRING Z (0 0 0, 200 0 0)", "Z (100 0 6, 80 9 6)", False, id="T above"),
        pytest.param("LINESTRING Z (0 0 9, 80 0 9)", "(80 0, 80 9)", True, id="height unknown"),
    ],
)
def test_where_lines_join(first, second, join):
    ways, _ = read(layer(first, f"LINESTRING {second}"))
    assert joined(ways) == [(0, 1)] * join


def test_several_tees_enter_a_line_in_order():
    sides = [f"LINESTRING ({x} 0, {x} {y})" for x, y in [(150, 9), (50, 9), (50, -9)]]
    ways, _ = read(layer(MAIN, *sides))
    assert list(np.diff(ways.start)) == [4, 2, 2, 2]
    assert np.all(np.diff(ways.lon[:4]) > 0)


def test_a_loop_joins_its_own_stem():
    ways, _ = read(layer("LINESTRING (0 0, 100 0, 100 50, 50 50, 50 0)"))
    assert len(ways.node) == 6
    assert ways.node[1] == ways.node[-1]


def test_a_finely_drawn_line_keeps_its_length():
    ways, _ = read(layer(shapely.from_wkt(MAIN).segmentize(0.1).wkt))
    assert len(set(ways.node)) > 1990


def test_parts_and_features_that_share_an_id_number_their_vertices_on():
    parts = "MULTILINESTRING ((0 9, 5 9, 9 9), (0 20, 9 20))"
    ways, _ = read(layer(parts, MAIN, "LINESTRING (0 30, 9 30)", osm_id=[7.0, 8.0, 7.0]))
    assert ways.source_id.to_pylist() == ["7", "7", "8", "7"]
    assert list(ways.first_vertex) == [0, 3, 0, 5]


def test_features_set_aside_are_counted():
    wkts = [None, "POINT (0 0)", MAIN, MAIN, "LINESTRING (200 0, 0 0)", "LINESTRING (0 9, 0.1 9)"]
    ways, set_aside = read(layer(*wkts, highway=["primary"] * 2 + ["footway"] + ["primary"] * 3))
    assert ways.source_id.to_pylist() == ["3"]
    assert set_aside == {"not a line": 2, "not for cars": 1, "duplicate": 1, "too short": 1}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"oneway": ["yes", "no", "-1", None, "TRUE"]}, ">=<=>"),
        ({"ONEWAY": [True, False]}, ">="),
        ({"oneway": [1, 0, -1, None]}, ">=<="),
        ({"oneway": ["F", "T", "B"]}, "><="),
        ({"oneway": ["Y", "N"]}, ">="),
        ({"Direction": ["FT", "TF", None, "N"]}, "><="),
        ({"direction": ["inDirection", "in opposite direction", "both directions"]}, "><="),
        ({"highway": ["primary"] * 2, "access": ["no", "no"], "motorcar": [None, "yes"]}, "="),
        ({"junction": ["roundabout", None]}, ">="),
        ({"oneway": [None, "no"], "highway": ["motorway"] * 2}, ">="),
    ],
)
def test_directions(fields, expected):
    assert directions(read(layer(**fields))[0]) == expected


def test_classes_and_speeds():
    classes = ["Primary Link", "1", "7", "lane", None]
    ways, _ = read(layer(fclass=classes, maxspeed=["5.0E+01", "25 mph", "0", "none", None]))
    names = [CLASSES[number].name for number in ways.road_class]
    assert names == ["primary_link", "motorway", "residential", "road", "road"]
    np.testing.assert_allclose(ways.forward_kmh, [50, 40.2336, np.nan, np.nan, np.nan])
    assert read(layer(speed_mph=[25]))[0].forward_kmh == pytest.approx(40.2336)


def test_a_speed_for_each_direction_and_a_ferry():
    ways, _ = read(layer(speed_ab=[50, 20], speed_ba=[30, 0], road_type=["A Road", "Car Ferry"]))
    assert (list(ways.forward_kmh), list(ways.backward_kmh)) == ([50, 20], [30, 20])
    assert [CLASSES[number].name for number in ways.road_class] == ["primary", "ferry"]


def test_osmnx_edges():
    edges = layer(
        *(MAIN, "LINESTRING (200 0, 0 0)", "LINESTRING (200 0, 200 90)"),
        **{"u": [1, 2, 2], "v": [2, 1, 3], "key": 0, "osmid": [5, 5, [6, 7]]},
        highway=["primary", "primary", ["tertiary", "residential"]],
        maxspeed=[np.nan, np.nan, ["30", "40"]],
        oneway=[False, False, True],
    )
    ways, _ = read(edges.set_index(["u", "v", "key"]))
    assert (directions(ways), joined(ways)) == ("=>", [(0, 1)])
    assert (CLASSES[ways.road_class[1]].name, ways.forward_kmh[1]) == ("tertiary", 30)


def test_file_and_crs_change_nothing_but_the_feature_ids(tmp_path):
    roads = layer(MAIN, "LINESTRING (80 0, 80 90)")
    roads.to_crs(3857).to_file(tmp_path / "roads.gpkg")
    frame, file = read(roads)[0], read(tmp_path / "roads.gpkg")[0]
    bare = read(roads.set_crs(None, allow_override=True), crs="EPSG:32629")[0]
    for ways in file, bare:
        np.testing.assert_equal([ways.node, ways.lon, ways.lat], [frame.node, frame.lon, frame.lat])
    assert file.source_id.to_pylist() == ["1", "2"]
    assert read(roads.assign(celltrail_fid=[41, 42]))[0].source_id.to_pylist() == ["41", "42"]


@pytest.mark.parametrize(
    ("roads", "message"),
    [
        (layer(oneway=["no", "Up"], celltrail_fid=[4, 9]), "feature 9, has the direction 'Up'"),
        (layer(oneway=["F", "T"]), "may mean true"),
        (layer("POINT (0 0)"), "holds no lines"),
        (layer(highway=["steps"]), "no roads that cars may use"),
        (layer("LINESTRING (0 0, 0.1 0)"), "no roads that cars may use"),
        (layer(MAIN).set_crs(None, allow_override=True), "Give their crs"),
        (layer(MAIN).set_crs(4326, allow_override=True), "Correct the layer's CRS"),
    ],
)
def test_bad_roads_get_one_message(roads, message):
    with pytest.raises(InputError, match=message):
        read(roads)


def test_lines_that_gdal_made_of_openstreetmap_keep_their_one_ways():
    tags = ['"lit"=>"no","oneway"=>"yes"', '"oneway:bicycle"=>"yes"', '{"oneway":"-1"}', None]
    tags += ['"junction"=>"roundabout","maxspeed"=>"20"', '"access"=>"private"']
    ways, set_aside = read(layer(highway=["primary"] * 6, other_tags=tags))
    assert (directions(ways), set_aside) == (">=<=>", {"not for cars": 1})
    assert ways.forward_kmh[-1] == 20
