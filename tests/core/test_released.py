"""What users stored with an earlier release opens whole, and their models answer as they did."""

import pandas as pd
import pyogrio
import pytest

import celltrail
from celltrail.core.storage.reader import ResultReader


def as_stored(path, layer):
    """Read a layer without CellTrail."""
    if (beside := path.with_suffix(f".{layer}.parquet")).exists():
        return pd.read_parquet(beside).rename(columns={"Point": "geometry"})
    return pyogrio.read_arrow(path, layer=layer)[1].to_pandas().rename(columns={"geom": "geometry"})


@pytest.fixture
def inputs(released):
    files = {"roads": "roads.osm.pbf", "towers": "towers.csv", "records": "records.csv"}
    return {name: released / file for name, file in files.items()}


@pytest.mark.parametrize(
    ("name", "job"),
    [
        *((name, "match") for name in ("large", "indexed", "saved")),
        ("saved_flows", "flows"),
        *((job, job) for job in ("match", "stays", "annotate", "flows", "compare")),
    ],
)
def test_a_result_opens_whole(released, name, job):
    path = released / f"{name}.gpkg"
    result = ResultReader(str(path), job)
    layers = {*pyogrio.list_layers(path)[:, 0]}
    layers |= {folder.name.split(".")[1] for folder in released.glob(f"{name}.*.parquet")}
    assert len(layers) > 3
    for layer in layers:
        stored = as_stored(path, layer)
        pd.testing.assert_frame_equal(result.table(layer).to_pandas()[stored.columns], stored)


@pytest.mark.parametrize(
    ("name", "trips"), [("match", 60), ("stays", 60), ("large", 16), ("indexed", 16)]
)
def test_a_results_trips_can_be_counted(released, name, trips):
    flows = celltrail.flows(routes=released / f"{name}.gpkg", fewest_people=1)
    assert flows["zones"].shape[0] > 1
    assert flows.summary["trips"] == trips
    if name != "stays":
        legs = as_stored(released / f"{name}.gpkg", "route_links")
        assert set(flows["link_volumes"]["link_id"]) == set(legs["link_id"])


def assert_same_links(now, then):
    """The rival paths are drawn at random: another seed alone changes 2 to 3% of the links."""
    now, then = (set(zip(own.trip_id, own.link_id, strict=True)) for own in (now, then))
    assert len(now & then) > 0.95 * len(now | then)


def test_a_dmm_model_gives_the_same_routes(released, inputs):
    now = celltrail.match(**inputs, model=released / "dmm.safetensors", coverage="none")
    assert_same_links(now["route_links"], as_stored(released / "dmm_routes.gpkg", "route_links"))


@pytest.mark.parametrize("name", ["format2", "guided", "paper"])
def test_a_later_model_gives_the_same_routes_on_stored_coverage(released, inputs, name):
    model, cells = released / f"{name}.safetensors", released / "cells.gpkg"
    now = celltrail.match(**inputs, model=model, coverage=cells)
    assert_same_links(now["route_links"], pd.read_csv(released / f"{name}_routes.csv", dtype=str))


def test_an_index_answers_a_question(released):
    legs = as_stored(released / "indexed.gpkg", "route_links")
    link = legs.link_id.mode()[0]
    flows = celltrail.flows(routes=released / "indexed.gpkg", select_link=link, fewest_people=1)
    passing = legs[legs.trip_id.isin(legs.trip_id[legs.link_id == link])]
    assert set(flows["link_volumes"].link_id) == set(passing.link_id)


def test_a_stopped_training_goes_on(released, inputs):
    inputs["records"] = released / "days.csv"
    out = released / "stopped.safetensors"
    summary = celltrail.train(**inputs, out=out, resume=True, minutes=0.1)
    assert summary["steps"] > 30  # its own time is up, so it takes only a step or two


def test_an_ncf_model_gives_the_same_pois(released):
    given = {"stays": "labelled_stays.csv", "pois": "pois.csv", "model": "ncf.safetensors"}
    now = celltrail.annotate(**{name: released / file for name, file in given.items()})
    then = as_stored(released / "ncf_places.gpkg", "candidates")
    columns = ["stay_id", "rank", "poi_id", "probability"]
    pd.testing.assert_frame_equal(now["candidates"][columns], then[columns], atol=1e-4)


def test_a_correction_still_names_its_stay(released):
    [corrections] = released.rglob("corrections*.geojson")
    stays = celltrail.annotate(
        stays=released / "match.gpkg", pois=released / "pois.csv", corrections=corrections
    )["stays"]
    corrected = stays[stays["poi_source"] == "corrected"]
    assert corrected[["stay_id", "poi_id"]].to_numpy().tolist() == [["U003/s2", "P0433"]]
