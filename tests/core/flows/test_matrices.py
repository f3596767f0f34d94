import numpy as np
import pandas as pd
import pytest
import shapely

import celltrail
from celltrail.core.flows.zones import Hexagons


def pairs(flows, *columns):
    return sorted(flows["od"][["origin", "destination", *columns]].to_numpy().tolist())


def test_trips_count_by_purpose_with_or_without_a_route(street):
    street.drive("abcde", "west middle east", kinds="home work")
    street.drive("abcde", "east middle west", kinds="work home", routed=False)
    street.drive("abcdef", "west middle east", kinds="other home")
    street.drive("abcde", "west middle", kinds="work other")
    flows = street.flows()
    assert pairs(flows, "purpose", "trips") == [
        ["east", "west", "home-work", 5],
        ["west", "east", "home-other", 6],
        ["west", "east", "home-work", 5],
        ["west", "middle", "other", 5],
    ]
    lines = flows["desire_lines"].query("purpose == 'all' and destination == 'east'")
    assert lines[["trips", "minutes"]].to_numpy().tolist() == [[11, 3.3]]
    assert lines.geometry.iloc[0].coords[0][0] < lines.geometry.iloc[0].coords[1][0]


def test_trips_beyond_the_zones_are_counted_outside(street):
    street.drive("abcde", "west middle east")
    flows = street.flows(zones=street.zones[:2].to_crs(3857))
    assert pairs(flows, "trips") == [["west", "outside", 5]]
    assert flows["desire_lines"].empty


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda zones: zones.assign(zone_id="same"), "row 1, has the id 'same', which is taken"),
        (lambda zones: zones.set_geometry(zones.translate(1)), "No trip starts or ends in a zone"),
        (lambda zones: zones.set_geometry(zones.boundary), "has no polygons"),
    ],
)
def test_unfit_zones_are_refused(street, change, problem):
    street.drive("a", "west middle")
    with pytest.raises(celltrail.InputError, match=problem):
        street.flows(zones=change(street.zones))


def test_each_point_lies_in_its_hexagon(sketch):
    xy, grid = np.random.default_rng(0).normal(0, 3000, (500, 2)), Hexagons(sketch.projection, 700)
    assert shapely.contains_xy(grid.shapes(grid.locate(xy)), *sketch.degrees(xy).T).all()


def test_hexagons_grow_until_most_trips_show(town_result):
    def shown(**settings):
        summary = celltrail.flows(routes=town_result, **settings).summary
        return summary["hexagon_m"], 1 - summary["withheld"]["pairs"]["sampled"] / summary["trips"]

    size_m, share = shown()
    assert share >= 0.7 > shown(hexagon=size_m / 2)[1]


def test_a_result_of_stays_gives_the_matrices_alone(town_days, town_result):
    stays = celltrail.stays(records=town_days["records"], towers=town_days["towers"])
    flows = celltrail.flows(routes=stays)
    assert "link_volumes" not in flows
    pd.testing.assert_frame_equal(flows["od"], celltrail.flows(routes=town_result)["od"])
