"""What holds for any records, tried on seeded messy ones over a seeded grid of one-way streets."""

from itertools import pairwise

import geopandas
import numpy as np
import pandas as pd
import pytest

import celltrail


@pytest.fixture(params=range(4))
def mess(request, sketch):
    rng, lines = np.random.default_rng(request.param), range(0, 4001, 500)
    one_ways = {}
    for at in lines:
        for points in ([(x, at) for x in lines], [(at, y) for y in lines]):
            way = sketch.way(*points, oneway=(oneway := rng.choice(["no", "no", "yes", "-1"])))
            one_ways[str(way)] = oneway
    sketch.restrict("no_left_turn", 5, (1000, 1000), 6)
    sketch.restrict("no_right_turn", 5, (1000, 1000), 6)

    cells = rng.uniform(0, 4000, (150, 2)).round()
    walks = np.cumsum(rng.normal(0, 600, (40, 12, 2)), axis=1) + 2000
    seen = np.linalg.norm(walks.reshape(-1, 1, 2) - cells, axis=2).argmin(axis=1)
    times_s = np.cumsum(rng.integers(0, 200, len(seen)))
    tables = sketch.tables(cells[seen], times_s, trip_id=np.arange(len(seen)) // 12)
    records = tables["records"].astype(str)
    for column, junk in (("time", "soon"), ("time", None), ("cell_id", "?"), ("trip_id", None)):
        records.loc[rng.choice(len(records), 10), column] = junk
    tables["records"] = pd.concat([records, records.sample(20, random_state=rng)]).dropna(how="all")
    given = {**tables, "roads": sketch.file(), "method": ("search", "dmm")[request.param % 2]}
    return given, celltrail.match(**given, threads=1), one_ways, rng


def test_routes_are_connected_and_legal(mess):
    _, result, one_ways, _ = mess
    legs = result["route_links"].merge(result["links"], on="link_id")
    assert len(legs) > 200
    for _, route in legs.groupby(["trip_id", "part"]):
        for before, after in pairwise(route.itertuples()):
            assert before.to_node == after.from_node
            assert (before.source_id, after.source_id) != ("5", "6")
    first, last = legs.link_id.str.extract(r":(\d+)-(\d+)").astype(int).T.to_numpy()
    oneway = legs.source_id.map(one_ways)
    assert (first < last)[oneway == "yes"].all()
    assert (first > last)[oneway == "-1"].all()


def test_rows_in_equal_rows_out_plus_rows_set_aside(mess):
    given, result, _, _ = mess
    set_aside = result.summary["set_aside"]
    assert len(given["records"]) == len(result["records"]) + sum(set_aside.values())
    assert {"duplicate", "no id", "no time", "unknown cell", "unreadable time"} <= set(set_aside)
    assert result["routes"].trip_id.nunique() + len(result["unmatched"]) == 40


def test_row_order_threads_and_crs_change_nothing(mess):
    given, result, _, rng = mess
    records, towers = (
        given[name].sample(frac=1, random_state=rng) for name in ("records", "towers")
    )
    points = geopandas.points_from_xy(towers.pop("lon"), towers.pop("lat"), crs=4326)
    towers = geopandas.GeoDataFrame(towers, geometry=points).to_crs(rng.choice([3857, 3763, 32629]))
    other = celltrail.match(**given | {"records": records, "towers": towers}, threads=3)
    columns = ["trip_id", "seq", "link_id"]
    pd.testing.assert_frame_equal(other["route_links"][columns], result["route_links"][columns])
