"""Spark with two executors in processes of their own, on this machine's loopback."""

import os
import signal
import subprocess
import threading
import time

import geopandas
import pandas as pd
import pytest
from pyspark.sql import SparkSession

import celltrail
from celltrail.core.spark.session import open_context

# Spark leaves its sockets to the garbage collector.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
MASTER = "local-cluster[2,1,1024]"


@pytest.fixture(scope="module")
def spark():
    with open_context(MASTER) as context:
        yield context


def without_times(summary):
    return {k: v for k, v in summary.items() if k not in ("seconds", "out", "beside", "routes")}


def executors(spark):
    pattern = f"CoarseGrainedExecutorBackend.*{spark.applicationId}"
    return subprocess.check_output(["pgrep", "-f", pattern], text=True).split()


def test_routes_and_flows_equal_one_machines_though_an_executor_is_killed(
    spark, town_days, town_result, tmp_path, assert_same_rows
):
    out, killed = tmp_path / "city.gpkg", []

    def kill_after_the_first_part():
        victim, done = executors(spark)[0], []
        while not done and not out.exists():
            time.sleep(0.005)
            done = list(tmp_path.glob("*.unfinished/part-*.json"))
        os.kill(int(victim), signal.SIGKILL)
        killed.extend([victim, len(done)])

    spark.parallelize([0]).count()  # which waits for an executor
    threading.Thread(target=kill_after_the_first_part, daemon=True).start()
    result = celltrail.match(**town_days, spark=MASTER, out=out)
    parts = list((tmp_path / "city.routes.parquet").iterdir())
    assert killed[0] not in executors(spark)
    assert 0 < killed[1] < len(parts)
    assert_same_rows(result, town_result)
    result.summary.pop("records_resumed", None)  # a part that the lost task had finished
    assert without_times(result.summary) == without_times(town_result.summary)
    assert len(geopandas.read_parquet(parts[0].parent)) == len(town_result["routes"])

    flows = celltrail.flows(routes=out, spark=MASTER, out=tmp_path / "flows.gpkg")
    assert_same_rows(flows, celltrail.flows(routes=town_result))


def test_a_data_frame_of_trips_numbered_by_user_with_positions(
    spark, town, tmp_path, assert_same_rows
):
    records = pd.read_csv(town / "records.csv").merge(pd.read_csv(town / "towers.csv"))
    records["trip_id"] = records.pop("trip_id").str[-2:]
    records = records.drop(columns=["cell_id", "azimuth"]).rename(columns={"time": "Event time"})
    records.loc[:4, "user_id"] = None
    records.to_parquet(tmp_path / "records.parquet")
    frame, given = (
        SparkSession(spark).read.parquet(str(tmp_path)),
        {"roads": town / "roads.osm.pbf"},
    )
    result = celltrail.match(records=frame, **given, out=tmp_path / "out" / "trips.gpkg")
    here = celltrail.match(records=records, **given)
    assert_same_rows(result, here)
    assert result.summary["set_aside"] == here.summary["set_aside"]


def test_stays_and_their_places_equal_one_machines(spark, town, tmp_path, assert_same_rows):
    given = {"records": town / "days.csv", "towers": town / "towers.csv"}
    stays = celltrail.stays(**given, spark=MASTER, out=tmp_path / "stays.gpkg")
    assert_same_rows(stays, celltrail.stays(**given))

    truth = pd.read_csv(town / "true_stays.csv").reset_index(names="stay_id")
    truth.assign(poi_id=truth.poi_id[::2], lon=truth.lon + 2e-4).to_csv(tmp_path / "half.csv")
    given = {"stays": tmp_path / "half.csv", "pois": town / "pois.csv"}
    celltrail.train_poi(**given, minutes=0.1, out=(model := tmp_path / "places.safetensors"))
    for more in ({"model": model}, {"stays": tmp_path / "stays.gpkg"}):
        out = tmp_path / f"{next(iter(more))} places.gpkg"
        there = celltrail.annotate(**given | more, spark=MASTER, out=out)
        here = celltrail.annotate(**given | more)
        assert_same_rows(there, here, tolerance=0.011)
        assert without_times(there.summary) == without_times(here.summary)


def test_a_damaged_file_is_named_from_the_executor(spark, town, tmp_path):
    (folder := tmp_path / "days").mkdir()
    (folder / "1.csv").write_text("user_id,time,cell_id\nu,1700000000,A\n")
    (folder / "2.csv").write_text("user_id,time,cell_id\nu,1700000000,A,extra\n")
    with pytest.raises(celltrail.InputError, match=r"^2\.csv, line 2, has more values"):
        celltrail.stays(records=folder, spark=MASTER, out=tmp_path / "stays.gpkg")
    assert list(tmp_path.iterdir()) == [folder]


def test_coverage_is_learned_from_the_same_sample(
    spark, town_days, town, tmp_path, assert_same_rows, monkeypatch
):
    monkeypatch.setattr("celltrail.core.inputs.records._SAMPLE_RECORDS", (4000, 4000))
    given = {"records": town_days["records"], "towers": town / "faulty_towers.csv"}
    result = celltrail.stays(**given, spark=MASTER, out=tmp_path / "stays.gpkg")
    here = celltrail.stays(**given)
    assert here.summary["records"] > 4000
    assert here.summary["coverage"]["missing"]
    assert_same_rows(result, here)
    assert without_times(result.summary) == without_times(here.summary)
