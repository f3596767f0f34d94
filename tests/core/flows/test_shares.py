"""Flows in many shares equal those of one machine, with every option. Lists stand in for Spark."""

import pickle
import shutil
import sqlite3
from contextlib import closing, nullcontext
from functools import reduce

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import celltrail
from celltrail.core.base.shares import Cluster, Distribution, Shares, add
from celltrail.core.jobs import flows as job
from celltrail.core.pipeline import passes

cloudpickle = pytest.importorskip("pyspark.cloudpickle")


def sent(value):
    return pickle.loads(cloudpickle.dumps(value))


class ListShares(Shares):
    def __init__(self, shares):
        self.shares = shares

    def __reduce__(self):
        raise AssertionError("Shares cannot be sent to an executor.")

    def map(self, work, *others, keep=True):
        together = zip(self.shares, *(other.shares for other in others), strict=True)
        return ListShares([sent(sent(work)(*own)) for own in together])

    def total(self, work, *others, join=add, report=None):
        return reduce(sent(join), reversed(self.map(work, *others).shares))


class ListCluster(Cluster):
    cores = 3

    def spread(self, items):
        return ListShares(items)

    def deal(self, shares, pieces, count):
        every = [piece for own in shares.shares for piece in sent(pieces)(own)]
        dealt = [[piece for share, piece in every if share == n] for n in range(count)]
        return ListShares([*dealt, []])  # and one that gets nothing


@pytest.fixture(scope="module")
def results(town, town_days, tmp_path_factory):
    """Large results of whole days, of trips whose users are in several parts, and of no users."""
    folder, trips = tmp_path_factory.mktemp("large"), pd.read_csv(town / "records.csv")
    trips["trip_id"] = trips.trip_id.str[::-1]
    records = {
        "days": town_days["records"],
        "trips": trips,
        "no users": trips.drop(columns="user_id"),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passes, "BATCH_RECORDS", 1000)
        patch.setattr(passes, "_LARGE_RECORDS", 0)
        for name, own in records.items():
            given = town_days | {"records": own, "method": "search", "coverage": "none"}
            celltrail.match(**given, out=folder / f"{name}.gpkg")
    return folder


@pytest.fixture(scope="module")
def options(town, results):
    links = geopandas.read_file(results / "days.gpkg", layer="links").set_index("link_id")
    legs, trips = (pd.read_parquet(results / f"days.{n}.parquet") for n in ("route_links", "trips"))
    uses = legs.link_id[legs.link_id.map(links["mode"]) == "road"].value_counts()
    lon, lat = links.geometry[uses.index[0]].coords[-1]
    route = legs[legs.trip_id == legs.trip_id[legs.link_id == uses.index[0]].iloc[0]]
    ends = links.geometry[route.link_id.iloc[[1, -2]]]
    halves = [shapely.box(lon - 1, lat - 1, lon, lat + 1), shapely.box(lon, lat, lon + 1, lat + 1)]
    zones = geopandas.GeoDataFrame(
        {"zone_id": ["a", "b"], "population": [900, 70]}, geometry=halves, crs=4326
    )
    sites = [line.interpolate(0.5, normalized=True) for line in links.geometry[uses.index[:60:12]]]
    users, day = trips.user_id.unique(), trips.start.median()
    places = results / "places.gpkg"
    celltrail.annotate(stays=results / "days.gpkg", pois=town / "pois.csv", out=places)
    return {
        "defaults": {},
        "exact": {"fewest_people": 1, "factor": 3, "occupancy": 1.2},
        "one mode": {"mode": "road", "hexagon": 1500},
        "population": {"zones": zones, "by_population": True, "places": places},
        "weights and dates": {
            "weights": pd.DataFrame({"user_id": users, "weight": np.arange(len(users)) % 4 * 1.7})[
                2:
            ],
            "zones": zones,
            "dates": f"{day:%Y-%m-%d}:{day:%Y-%m-%d}",
        },
        "fit": {
            "counts": geopandas.GeoDataFrame(
                {"count": [30, 90, 45, 20, 60]}, geometry=sites, crs=4326
            ),
            "fit_counts": True,
        },
        "link": {"select_link": uses.index[0]},
        "questions": {
            "junction": f"{lon},{lat}",
            "screenlines": geopandas.GeoDataFrame(
                geometry=[shapely.Point(lon, lat).buffer(0.004)], crs=4326
            ),
            "corridor": ",".join(str(own) for line in ends for own in line.coords[-1]),
            "fewest_people": 1,
            "only_questions": True,
        },
    }


@pytest.fixture
def assert_same_flows(monkeypatch, assert_same_rows):
    monkeypatch.setattr(job, "open_spark", lambda master: nullcontext(ListCluster()))

    def check(routes, settings):
        given = {"routes": routes, "fewest_people": 2} | settings
        here, there = celltrail.flows(**given), celltrail.flows(**given, spark="lists")
        assert "start" in there.summary.pop("seconds")
        assert_same_rows(there, here)
        assert there.summary == {key: own for key, own in here.summary.items() if key != "seconds"}
        return there

    return check


@pytest.mark.parametrize(
    "case",
    [
        "defaults",
        "exact",
        "one mode",
        "population",
        "weights and dates",
        "fit",
        "link",
        "questions",
    ],
)
def test_whole_days(results, options, case, assert_same_flows):
    flows = assert_same_flows(results / "days.gpkg", options[case])
    assert len(flows["turns" if case == "questions" else "link_volumes"])


@pytest.mark.parametrize("name", ["days", "trips", "no users"])
def test_deleted_routes_are_left_out(results, name, tmp_path, assert_same_flows):
    routes = shutil.copytree(results, tmp_path / "edited") / f"{name}.gpkg"
    with closing(sqlite3.connect(routes)) as file, file:
        deleted = file.execute("DELETE FROM routes WHERE fid % 5 = 0").rowcount
    assert assert_same_flows(routes, {}).summary["routes_deleted"] == deleted > 0


@pytest.mark.parametrize("seed", range(5))
def test_a_distribution_of_two_shares_has_the_quantiles_of_all_their_values(seed):
    values = np.random.default_rng(seed).integers(0, 9, 20 + seed)
    both = add(Distribution.of(values[:7]), Distribution.of(values[7:]))
    shares = 0, 0.02, 0.5, 0.9, 1
    assert list(map(both.quantile, shares)) == pytest.approx(np.quantile(values, shares))
    assert both.mean() == pytest.approx(values.mean())
