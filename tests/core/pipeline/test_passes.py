"""Large runs, with the sizes of batches and of what counts as large made small."""

import shutil
import subprocess
import sys
from pathlib import Path

import geopandas
import pyogrio
import pytest

import celltrail
from celltrail.core.inputs import sorted_rows
from celltrail.core.pipeline import passes
from celltrail.core.storage.files import work_folder
from celltrail.core.storage.link_index import IndexWriter
from celltrail.core.storage.parts import Parts
from celltrail.core.storage.reader import ResultReader
from celltrail.core.storage.trip_records import trip_records

KILLED_AT_THE_THIRD_BATCH = """
import os, signal, sys, celltrail
from celltrail.core.pipeline import passes
passes.BATCH_RECORDS, write = 1500, passes.Parts.write

def write_or_die(self, number, *rest):
    if number == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    write(self, number, *rest)

passes.Parts.write = write_or_die
celltrail.match(**dict(zip(("roads", "towers", "records", "out"), sys.argv[1:])))
"""


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.setattr(passes, "BATCH_RECORDS", 1500)
    monkeypatch.setattr(passes, "_LARGE_RECORDS", 3000)
    return tmp_path / "city.gpkg"


@pytest.fixture
def stopped(town_days, out, monkeypatch):
    """Interrupt a run before its third part, and return the folder that it leaves."""
    write = Parts.write

    def write_or_stop(self, number, *rest):
        if number == 2:
            raise KeyboardInterrupt
        write(self, number, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Parts, "write", write_or_stop)
        celltrail.match(**town_days, out=out)
    [folder] = out.parent.iterdir()
    return folder


def test_bulky_tables_lie_beside_and_every_job_reads_them(
    town, town_days, town_result, out, assert_same_rows
):
    result = celltrail.match(**town_days, out=out)
    assert not {"records", "route_links"} & set(pyogrio.list_layers(out)[:, 0])
    assert_same_rows(result, town_result)
    records = geopandas.read_parquet(result.summary["beside"]["records"])
    assert (len(records), records.crs) == (result.summary["records_kept"], "OGC:CRS84")
    link = town_result["route_links"].link_id.mode()[0]
    for settings in ({}, {"select_link": link}):
        flows = (celltrail.flows(routes=routes, **settings) for routes in (out, town_result))
        assert_same_rows(*flows)
    truth = town / "true_routes.csv"
    one, other = (celltrail.evaluate(routes=r, truth=truth)["f1"] for r in (out, town_result))
    assert one == other
    assert celltrail.stays(records=out).summary["records"] == len(records)


def test_neither_threads_nor_where_the_records_wait_change_a_result(
    town_days, out, monkeypatch, assert_same_rows
):
    alone = celltrail.match(**town_days, out=out.with_stem("alone"), threads=1)
    monkeypatch.setattr(sorted_rows, "_HELD_BYTES", 1000)
    assert_same_rows(celltrail.match(**town_days, out=out, threads=2), alone)
    for file in out.with_suffix(".index").iterdir():
        assert file.read_bytes() == (out.with_name("alone.index") / file.name).read_bytes()


def test_parts_without_a_route_are_indexed_too(sketch, out, monkeypatch):
    monkeypatch.setattr(passes, "BATCH_RECORDS", 1)
    monkeypatch.setattr(passes, "_LARGE_RECORDS", 0)
    sketch.grid(3, 1000)
    points = [(0, 0), (0, 0), (1000, 0), (2000, 0), (2000, 2000)]
    tables = sketch.tables(points, trip_id=["a", "b", "b", "b", "c"])
    result = celltrail.match(roads=sketch.file(), **tables, method="search", out=out, threads=2)
    assert result["unmatched"].trip_id.tolist() == ["a", "c"]
    assert out.with_suffix(".index").is_dir()
    flows = celltrail.flows(routes=out, select_link=result["links"].link_id[0], fewest_people=1)
    assert set(flows["link_volumes"].link_id) == set(result["route_links"].link_id)
    assert [own["seq"] for own in trip_records(str(out), "b")] == [1, 2, 3]
    assert trip_records(str(out), "d") == []


def test_a_full_disk_while_writing_ahead_leaves_no_result(town_days, out, monkeypatch):
    def add(*files):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(IndexWriter, "add", add)
    with pytest.raises(celltrail.ResourceError, match="No space left"):
        celltrail.match(**town_days, out=out, threads=2)
    assert [left.name for left in out.parent.iterdir()] == ["city.gpkg.unfinished"]


def test_a_result_without_its_parquet_is_refused(town_days, out):
    folder = celltrail.match(**town_days, out=out).summary["beside"]["route_links"]
    shutil.rmtree(folder)
    with pytest.raises(celltrail.InputError, match=r"city\.route_links\.parquet is missing"):
        celltrail.flows(routes=out)


def test_a_small_result_takes_the_place_of_all_of_a_large_one(town_days, out):
    celltrail.match(**town_days, out=out)
    celltrail.match(**town_days, out=out, only=["U001"], overwrite=True)
    assert list(out.parent.iterdir()) == [out]


def test_a_result_that_cannot_be_replaced_keeps_its_parquet(town_days, out, monkeypatch):
    """So it is on Windows, while the GeoPackage is open as a layer."""
    rows, replace = len(celltrail.match(**town_days, out=out)["route_links"]), Path.replace

    def refuse_the_geopackage(self, target):
        if target == out:
            raise PermissionError(13, "in use")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", refuse_the_geopackage)
    with pytest.raises(celltrail.ResourceError, match="no program has the file open"):
        celltrail.match(**town_days, out=out, overwrite=True, turn_penalty=60)
    assert len(ResultReader(str(out), "match").table("route_links")) == rows


def test_a_file_that_is_only_named_like_a_part_of_the_result_is_never_replaced(town_days, out):
    (own := out.with_suffix(".records.parquet")).write_text("mine")
    celltrail.match(**town_days, out=out, only=["U001"])
    with pytest.raises(celltrail.InputError, match=r"records\.parquet is in the way"):
        celltrail.match(**town_days, out=out, overwrite=True)
    assert own.read_text() == "mine"


def test_a_killed_run_resumes_to_the_same_result(town_days, town_result, out, assert_same_rows):
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_AT_THE_THIRD_BATCH, *town_days.values(), out]
    )
    assert killed.returncode == -9
    assert not out.exists()
    result = celltrail.match(**town_days, out=out, resume=True, threads=1)
    assert 2000 < result.summary["records_resumed"] <= 3000
    assert_same_rows(result, town_result)
    assert result.summary["set_aside"] == town_result.summary["set_aside"]
    assert not list(out.parent.glob("*.unfinished"))


def test_a_damaged_part_is_made_again(town_days, town_result, out, stopped, assert_same_rows):
    Parts(stopped).file("routes", 0).write_bytes(b"PAR1")
    result = celltrail.match(**town_days, out=out, resume=True)
    assert 0 < result.summary["records_resumed"] <= 1500
    assert_same_rows(result, town_result)


@pytest.mark.parametrize("other", [{"turn_penalty": 30}, {"only": ["U030"]}, {"resume": False}])
def test_parts_of_another_run_are_not_taken(town_days, out, stopped, other, assert_same_rows):
    result = celltrail.match(**town_days, out=out, **{"resume": True} | other)
    assert "records_resumed" not in result.summary
    assert_same_rows(result, celltrail.match(**town_days, **other))


def test_two_jobs_cannot_write_one_result(town_days, out):
    with work_folder(out, resume=False) as folder:
        (folder / "part").touch()
        with pytest.raises(celltrail.ResourceError, match="Another job is writing"):
            celltrail.match(**town_days, out=out)
        assert (folder / "part").exists()
