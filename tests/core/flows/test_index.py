"""Questions to a large result: the same answers with its index, without, and asked again."""

import shutil
import sqlite3
from contextlib import closing

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import celltrail
from celltrail.core.base import memo
from celltrail.core.flows import legs, routes, study
from celltrail.core.pipeline import passes
from celltrail.core.storage import link_index


@pytest.fixture(scope="module")
def matched(town_days, tmp_path_factory):
    """The town as a large result of many parts, blocks and chunks."""
    folder = tmp_path_factory.mktemp("large")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(passes, "BATCH_RECORDS", 1500)
        patch.setattr(passes, "_LARGE_RECORDS", 0)
        patch.setattr(link_index, "_BLOCK_LEGS", 3000)
        celltrail.match(**town_days, out=folder / "city.gpkg")
    return folder


@pytest.fixture
def city(matched, tmp_path, monkeypatch):
    monkeypatch.setattr(routes, "_CHUNK_LEGS", 200)
    return shutil.copytree(matched, tmp_path / "indexed") / "city.gpkg"


@pytest.fixture(scope="module")
def questions(town_result):
    links, every = town_result["links"].set_index("link_id"), town_result["route_links"]
    busiest = every.link_id.mode()[0]
    lon, lat = links.geometry[busiest].coords[-1]
    route = every[every.trip_id == every.trip_id[every.link_id == busiest].mode()[0]]
    ends = links.geometry[route.link_id.iloc[[1, -2]]].interpolate
    ring = geopandas.GeoDataFrame(geometry=[shapely.Point(lon, lat).buffer(0.004)], crs=4326)
    with pytest.warns(UserWarning, match="geographic"):
        corridor = ",".join(map(str, ends(0.5, normalized=True).get_coordinates().stack()))
    return {
        "link": {"select_link": busiest},
        "places": {"junction": f"{lon},{lat}", "screenlines": ring, "only_questions": True},
        "corridor": {"corridor": corridor, "only_questions": True, "fewest_people": 1},
        "both": {"select_link": busiest, "screenlines": ring, "only_questions": True},
    }


def delete_routes(path, where="fid % 5 = 0"):
    with closing(sqlite3.connect(path)) as file, file:
        assert file.execute(f"DELETE FROM routes WHERE {where}").rowcount


def facts(flows):
    return {key: own for key, own in flows.summary.items() if key not in ("seconds", "routes")}


@pytest.mark.parametrize("case", ["plain", "edited", "weights and dates"])
def test_answers_are_the_same_without_the_index(
    city, questions, town_result, case, monkeypatch, assert_same_rows
):
    settings = {"fewest_people": 2}
    if case == "edited":
        delete_routes(city)
    if case == "weights and dates":
        users, day = town_result["trips"].user_id.unique(), town_result["trips"].start.median()
        weights = pd.DataFrame({"user_id": users, "weight": np.arange(len(users)) % 4 * 1.5})
        settings |= {"weights": weights, "dates": f"{day:%Y-%m-%d}:{day:%Y-%m-%d}"}
    with monkeypatch.context() as patch:
        patch.setattr(legs, "read_parquet", None)  # so that only the index can answer
        quick = [celltrail.flows(routes=city, **settings | own) for own in questions.values()]
    shutil.rmtree(city.with_suffix(".index"))
    for one, question in zip(quick, questions.values(), strict=True):
        other = celltrail.flows(routes=city, **settings | question)
        assert_same_rows(one, other)
        assert facts(one) == facts(other)
    assert len(quick[0]["link_volumes"])
    assert quick[1]["screenlines"].trips.sum()


def test_a_large_result_answers_as_a_small_one(city, questions, town_result, assert_same_rows):
    for question in questions.values():
        assert_same_rows(*(celltrail.flows(routes=own, **question) for own in (city, town_result)))


def test_trips_are_read_again_only_after_an_edit_or_for_other_options(
    city, questions, monkeypatch, assert_same_rows
):
    reads, read = [], study.read_trips
    monkeypatch.setattr(study, "read_trips", lambda *given: reads.append(1) or read(*given))

    def ask(**settings):
        return celltrail.flows(routes=city, **questions["link"], **settings)

    celltrail.flows(routes=city)
    kept = ask()
    assert len(reads) == 1
    memo.forget()
    assert_same_rows(kept, ask())
    delete_routes(city, "fid % 2")
    assert ask().summary["selected"] < kept.summary["selected"]
    assert ask(factor=10).summary["expansion"] == "factor"
    assert len(reads) == 4


@pytest.mark.parametrize("name", ["legs.bin", "passing.bin"])
def test_a_damaged_index_is_refused(city, questions, name):
    file = city.with_suffix(".index") / name
    np.roll(np.fromfile(file, "<i4"), 100).tofile(file)
    with pytest.raises(celltrail.InputError, match=r"city\.index is damaged.*delete it"):
        celltrail.flows(routes=city, **questions["link"])


def test_another_runs_index_is_not_used(city, town_days, questions, monkeypatch, assert_same_rows):
    before = celltrail.flows(routes=city, **questions["link"])
    monkeypatch.setattr(passes, "_LARGE_RECORDS", 0)
    celltrail.match(**town_days, only=["U001"], out=(other := city.with_stem("other")))
    shutil.copytree(other.with_suffix(".index"), city.with_suffix(".index"), dirs_exist_ok=True)
    assert_same_rows(before, celltrail.flows(routes=city, **questions["link"]))
