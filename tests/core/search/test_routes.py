"""What both methods make of small maps. Positions are metres, and records a minute apart."""

import numpy as np
import pandas as pd
import pytest
import shapely

import celltrail
from celltrail.core.search import lattice


@pytest.fixture(params=["search", "dmm"])
def sketch(sketch, request):
    sketch.method = request.param
    # The search ends a route by the records. DMM judges where in the cell the phone was, so one
    # map bounds it only loosely: `test_match` holds its ends to the truth, over a town's trips.
    sketch.end_m = {"search": 150, "dmm": 550}[request.param]
    return sketch


search_only = pytest.mark.parametrize("sketch", ["search"], indirect=True)


def line(sketch, result):
    [shape] = result["routes"].geometry
    return sketch.metres(shape)


def corners(sketch, result):
    return shapely.get_coordinates(shapely.LineString(line(sketch, result)).simplify(2)).tolist()


def along(*xs, y=0):
    return [(x, y) for x in xs]


def test_a_route_starts_and_ends_part_way_along_links_and_keeps_their_shape(sketch):
    sketch.way((0, 0), (2000, 0), (2500, 300), (3000, 0), highway="tertiary")
    sketch.way((3000, 0), (6000, 0), highway="tertiary")
    result = sketch.match(along(1000, 2000, 3000, 4000, 5000), seconds=150)
    start, *middle, end = corners(sketch, result)
    assert middle == [[2000, 0], [2500, 300], [3000, 0]]
    assert [start[0], end[0]] == pytest.approx([1000, 5000], abs=sketch.end_m)
    legs, [length_m] = result["route_links"], result["routes"].length_m
    assert legs.link_id.tolist() == ["1:0-3", "2:0-1"]
    assert legs.length_m.sum() == pytest.approx(length_m, abs=0.2)
    assert shapely.LineString(line(sketch, result)).length == pytest.approx(length_m, abs=2)
    assert legs.entered.diff().dt.total_seconds()[1] == pytest.approx(300, abs=sketch.end_m / 10)


def test_a_major_road_is_preferred_to_a_nearer_minor_one(sketch):
    sketch.way((0, 0), (4000, 0), highway="primary")
    sketch.way((0, 0), (0, 200), (4000, 200), (4000, 0))
    result = sketch.match(along(500, 1500, 2500, 3500, y=130), seconds=120)
    assert set(line(sketch, result)[:, 1]) == {0}


def test_few_turns_are_preferred(sketch):
    sketch.grid(6, step_m=300)
    assert sketch.match([(0, 0), (1500, 1500)], seconds=400)["routes"].turns.item() <= 1


@search_only
@pytest.mark.parametrize(("seconds", "expected_y"), [(45, 150), (240, -150)])
def test_the_search_tells_a_motorway_from_a_street_by_the_time(sketch, seconds, expected_y):
    sketch.way((0, 150), (6000, 150), highway="motorway")
    sketch.way((0, -150), (6000, -150), highway="tertiary")
    result = sketch.match(along(*range(500, 6000, 1000), y=-110), seconds)
    assert set(line(sketch, result)[:, 1]) == {expected_y}


@pytest.mark.parametrize(("azimuth", "expected_y"), [(0, 250), (180, -250)])
def test_azimuths_choose_the_side(sketch, azimuth, expected_y):
    for y in (250, -250):
        sketch.way((0, y), (4000, y))
    tables = sketch.tables(along(500, 1500, 2500, 3500), 150, trip_id="t")
    tables["towers"]["azimuth"] = azimuth + np.array([5, -5, 5, -5])
    result = celltrail.match(roads=sketch.file(), method=sketch.method, **tables)
    assert set(line(sketch, result)[:, 1]) == {expected_y}


def test_a_one_way_is_not_driven_backwards(sketch):
    sketch.way((3000, 0), (0, 0), oneway="yes")
    sketch.way((0, 0), (0, 300), (3000, 300), (3000, 0))
    assert set(line(sketch, sketch.match(along(700, 1500, 2300), 120))[:, 1]) == {300}


def test_backward_jitter_on_a_one_way_makes_no_loop(sketch):
    sketch.way((0, 0), (1500, 0), (4000, 0), oneway="yes")
    sketch.way((1500, 0), (1500, 400), (0, 400), (0, 0))
    assert len(corners(sketch, sketch.match(along(300, 1300, 1000, 2000, 3000), 80))) == 2


def test_a_stray_record_up_a_side_street_makes_no_detour(sketch):
    sketch.grid(8)
    result = sketch.match([*along(0, 500, 1000), (1500, 900), *along(2000, 2500, 3000)], 70)
    assert set(line(sketch, result)[:, 1]) == {0}
    assert result["records"].outlier.tolist() == [False] * 3 + [True] + [False] * 3


def test_a_record_20_km_off_is_set_aside(sketch):
    sketch.grid(8)
    result = sketch.match([*along(0, 700, 1400), (1500, 20_000), *along(2100, 2800, 3500)], 70)
    assert set(line(sketch, result)[:, 1]) == {0}
    assert result.summary["set_aside"] == {"impossible jump": 1}


def test_an_isolated_road_nearest_to_a_record_is_not_used(sketch):
    sketch.way((0, 0), (8000, 0))
    sketch.way((3800, 200), (4200, 200))
    result = sketch.match([*along(2000, 3000), (4000, 210), *along(5000, 6000)], 100)
    assert abs(line(sketch, result)[:, 1]).max() <= 1


def test_rows_whose_time_runs_backwards_are_driven_in_the_order_of_time(sketch):
    sketch.way((0, 0), (4000, 0))
    x = line(sketch, sketch.match(along(500, 1500, 2500, 3500), [360, 240, 120, 0]))[:, 0]
    assert x[0] > 2900 > 1100 > x[-1]


def test_no_route_turns_where_roads_cross_without_a_shared_vertex(sketch):
    sketch.way((-2000, 0), (600, 0))
    sketch.way((0, -600), (0, 2000))
    sketch.way((600, 0), (0, -600))
    result = sketch.match([(-2000, 0), (-1000, 0), (0, 0), (0, 1000), (0, 2000)], 200)
    assert corners(sketch, result)[1:-1] == [[600, 0], [0, -600]]


def test_ping_pong_makes_no_u_turn(sketch):
    sketch.grid(8)
    result = sketch.match(along(0, 600, 1200, 600, 1200, 1800, 1200, 1800, 2400, 3000), 45)
    assert len(corners(sketch, result)) == 2
    assert result["routes"].u_turns.item() == 0


def test_a_real_u_turn_survives(sketch):
    for x in range(0, 5000, 500):
        sketch.way((x, 0), (x + 500, 0), highway="primary")
    result = sketch.match(along(0, 1000, 2000, 3000, 2000, 1000, 0), 90)
    assert result["routes"].u_turns.item() == 1
    assert line(sketch, result)[:, 0].max() >= 2500


def test_a_round_trip_survives(sketch):
    sketch.grid(3, step_m=1000)
    ring = [(0, 0), (1000, 0), (2000, 0), (2000, 1000), (2000, 2000), (1000, 2000), (0, 2000)]
    result = sketch.match([*ring, (0, 1000), (0, 0)], 180)
    assert result["routes"].length_m.item() == pytest.approx(8000, abs=400)


def test_a_gap_of_30_km_is_driven(sketch):
    sketch.way(*along(*range(0, 32001, 1000)))
    result = sketch.match(along(500, 1000, 31000), [0, 80, 4000])
    assert result["routes"].length_m.item() == pytest.approx(30500, abs=400)


@pytest.mark.parametrize("step_m", [600, 1800, 4000])
def test_a_drive_much_faster_than_the_map_expects_is_followed(sketch, step_m):
    sketch.way((0, 0), (30000, 0), highway="road")
    result = sketch.match(along(*range(1000, 1000 + 7 * step_m, step_m)), step_m // 30)
    assert result["routes"].length_m.item() == pytest.approx(6 * step_m, abs=250 + sketch.end_m)


@search_only
def test_gps_records_follow_the_smaller_road(sketch):
    sketch.way((0, 0), (2000, 0), highway="primary")
    sketch.way((0, 0), (0, 80), (2000, 80), (2000, 0))
    lon, lat = sketch.degrees(along(*range(200, 1800, 8), y=75)).T
    records = pd.DataFrame({"trip_id": "t", "lon": lon, "lat": lat}).assign(
        time=1_700_000_000 + np.arange(len(lon))
    )
    assert set(line(sketch, celltrail.match(roads=sketch.file(), records=records))[:, 1]) == {80}


def test_a_choice_of_equal_roads_lowers_the_confidence(sketch):
    sketch.way((-1000, 0), (0, 0), (0, 100), (3000, 100), (3000, 0), (5000, 0))
    points = along(-900, 500, 1500, 2500, 3900, 4900)  # the last leaves no doubt about the end
    sure = sketch.match(points, 200)["routes"].confidence.item()
    sketch.way((0, 0), (0, -100), (3000, -100), (3000, 0))
    unsure = sketch.match(points, 200, turn_penalty=0)
    assert sure > 0.85 > 0.75 > unsure["routes"].confidence.item()
    first, middle, last = unsure["route_links"].confidence
    assert middle < min(first, last, 0.8)
    assert min(first, last) > 0.8


def test_a_trip_that_leaves_the_map_has_a_route_for_each_stretch_on_it(sketch):
    sketch.way((0, 0), (3000, 0))
    sketch.way((0, 0), (0, 5000), (3000, 5000))
    away = [(5000, 500), (6000, 2500), (5000, 4500)]
    result = sketch.match([*along(1000, 2000, 3000), *away, *along(3000, 2000, 1000, y=5000)], 150)
    routes = result["routes"]
    assert routes.part.tolist() == [1, 2]
    assert routes.leaves_map.all()
    assert routes.length_m.tolist() == pytest.approx([2000, 2000], abs=sketch.end_m)
    assert routes.end[0] < routes.start[1]
    assert result.summary["routes_leaving_map"] == 1


def test_a_trip_goes_on_where_the_map_has_no_connection(sketch):
    sketch.way((0, 0), (6000, 0))
    sketch.way((6100, 0), (14000, 0))
    routes = sketch.match(along(*range(500, 14000, 1000)), 150)["routes"]
    assert len(routes) == 2
    assert routes.length_m.sum() > 11000


@pytest.mark.parametrize(
    ("points", "reason"),
    [
        (along(500), "one record"),
        (along(500, 500, 500), "seen in one place"),
        (along(500, 520), "too short"),
        (along(500, 1500, y=9000), "no roads nearby"),
    ],
)
def test_a_trip_without_a_route_has_a_reason_and_spoils_no_other(sketch, points, reason):
    sketch.way((0, 0), (3000, 0))
    trips = ["good"] * 2 + ["bad"] * len(points)
    tables = sketch.tables([*along(0, 3000), *points], 300, trip_id=trips)
    result = celltrail.match(roads=sketch.file(), method=sketch.method, **tables)
    assert result["routes"].trip_id.tolist() == ["good"]
    assert result["unmatched"].to_numpy().tolist() == [["bad", reason]]


def lake(sketch):
    """Two shores 2 km apart, joined only by a road 6 km to the north."""
    sketch.way((-1000, 0), (0, 0), highway="primary")
    sketch.way((0, 0), (0, 6000), (2000, 6000), (2000, 0), highway="primary")
    sketch.way((2000, 0), (3000, 0), highway="primary")
    return along(*range(-900, 3000, 300))


def test_no_route_takes_a_detour_that_there_was_no_time_for(sketch):
    routes = sketch.match(lake(sketch), 60)["routes"]
    assert routes.leaves_map.tolist() == [True, True]
    assert routes.length_m.sum() < 3000


@pytest.mark.parametrize("seconds", [300, 600])
def test_a_detour_far_from_the_records_has_a_low_confidence(sketch, seconds):
    lake(sketch)
    result = sketch.match(along(-900, -500, -100, 2100, 2500, 2900), seconds)
    assert result["routes"].length_m.item() > 14000
    assert result["routes"].confidence.item() < 0.35
    first, detour, last = result["route_links"].confidence
    assert detour < 0.25 < 0.6 < min(first, last)


def test_a_detour_that_the_records_show_is_trusted(sketch):
    lake(sketch)
    shores = [(x, y) for x, step in ((0, 1), (2000, -1)) for y in (0, 2000, 4000, 6000)[::step]]
    assert sketch.match([(-900, 0), *shores, (2900, 0)], 150)["routes"].confidence.item() > 0.85


def test_a_long_trip_against_a_one_way_is_not_called_too_short(sketch):
    sketch.way((0, 0), (3000, 0), oneway="yes")
    tables = sketch.tables(along(2900, 1500, 100), 100, trip_id="t")
    tables["towers"] = tables["towers"].drop(columns="range")  # large cells, which miss little
    result = celltrail.match(roads=sketch.file(), method=sketch.method, **tables)
    assert result["unmatched"].reason.tolist() == ["no route fits the records"]


@pytest.mark.parametrize("off_m", range(500, 1100, 100))
def test_a_trip_that_starts_at_the_edge_of_the_map_is_not_too_long(sketch, off_m):
    sketch.way((0, 0), (4000, 0))
    result = sketch.match([(-off_m, off_m), *along(500, 1500, 2500, 3500)], 150)
    assert result["routes"].length_m.sum() > 2400


def test_a_trip_that_outgrows_the_memory_goes_on_in_another_route(sketch, monkeypatch):
    sketch.way((0, 0), (40000, 0))
    monkeypatch.setattr(lattice, "_LABELS", 600)
    routes = sketch.match(along(*range(500, 40000, 500)), 70)["routes"]
    assert len(routes) > 1
    assert routes.length_m.sum() > 30000


def test_a_trip_over_many_broken_roads_has_a_route_on_each(sketch):
    for x in range(0, 120_000, 6000):
        sketch.way((x, 0), (x + 5900, 0))
    routes = sketch.match(along(*range(250, 120_000, 500)), 70)["routes"]
    assert len(routes) == 20
    assert routes.length_m.sum() > 100_000


@pytest.mark.parametrize(("seconds", "estimated"), [(600, False), (7200, True)])
def test_a_route_across_a_long_gap_is_marked_and_less_sure(sketch, seconds, estimated):
    sketch.way((0, 0), (9000, 0), highway="primary")
    [route] = sketch.match(along(500, 8500), seconds)["routes"].itertuples()
    assert route.estimated == estimated
    assert (route.confidence < 0.82) == estimated
