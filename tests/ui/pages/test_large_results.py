"""Picking in a large result, with what counts as large made small."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from qgis.core import QgsProject
from qgis.gui import QgsMapMouseEvent
from qgis.PyQt.QtCore import QEvent

from celltrail.core.parameters import MATCH
from celltrail.ui.jobs import chosen_engine
from celltrail.ui.layers import loading, results

MATCH_AS_LARGE = """
import json, sys, celltrail
from celltrail.core.pipeline import passes
passes.BATCH_RECORDS, passes._LARGE_RECORDS = 20, 0
print(json.dumps(celltrail.match(**json.loads(sys.argv[1])).summary))
"""
RECORDS = "Records of the picked trip"


@pytest.fixture
def load(dock, tmp_path, monkeypatch):
    def load(inputs):
        given = {name: inputs.get(name) for name in ("records", "towers", "roads")}
        given |= {"method": "search", "out": str(tmp_path / "city.gpkg")}
        command = chosen_engine.python(), "-I", "-c", MATCH_AS_LARGE, json.dumps(given)
        summary = json.loads(subprocess.check_output(command, env=chosen_engine.environment()))
        monkeypatch.setattr(results, "MANY_FEATURES", 3)
        results.add_group(loading.open_layers(MATCH, summary), "City")
        return dock.match.result

    return load


def pick(result, trip):
    result.trips.trip_id.setText(trip)
    result.trips.trip_id.returnPressed.emit()


def test_the_last_picked_trip_gets_its_records(load, drives, user, tmp_path):
    result = load(drives)
    for trip in ("t3", "t38", "t21"):
        pick(result, trip)
    assert user.drawn("Picked routes", "trip_id") == ["t21"]
    user.wait(lambda: not result.records.task)
    assert user.drawn(RECORDS, "trip_id") == ["t21"] * 5
    records = result.layers["picked_records"].getFeatures()
    assert [
        (own["seq"], own["cell_id"], own["time"].toUTC().time().minute()) for own in records
    ] == [(n + 1, cell, 2 * n) for n, cell in enumerate(["a3", "b3", "c3", "c2", "c1"])]
    assert result.file == str(tmp_path / "city.gpkg")
    result.trips.next.click()
    assert user.drawn(RECORDS, "seq") == []
    user.wait(lambda: not result.records.task)
    assert set(user.drawn(RECORDS, "trip_id")) == {"t22"}


def test_a_saved_project_has_no_pick_and_can_pick_again(load, drives, user, project):
    pick(result := load(drives), "t21")
    user.wait(lambda: not result.records.task)
    project.write()
    file = project.fileName()
    assert "t21" not in Path(file).read_text()
    project.clear()
    QgsProject.instance().read(file)
    pick(result, "t5")
    user.wait(lambda: not result.records.task)
    assert user.drawn(RECORDS, "seq") == [1, 2, 3, 4, 5]
    assert user.drawn("Picked routes", "trip_id") == ["t5"]


def test_missing_records_are_explained(load, drives, user, tmp_path):
    result = load(drives)
    shutil.rmtree(tmp_path / "city.records.parquet")
    pick(result, "t21")
    user.wait(lambda: not result.records.task)
    assert "copy them together" in user.messages()[0]
    assert user.drawn("Picked routes", "trip_id") == ["t21"]


def test_a_day_shows_its_stays_and_the_records_of_a_route_that_is_clicked(
    load, days, user, qgis_canvas
):
    result = load(days)
    for _ in range(2):
        result.days.next_user.click()
    assert user.drawn("Stays of the picked day", "kind") == ["home", "home", "work"]
    assert user.drawn("Picked routes", "trip_id") == ["o'bob/1", "o'bob/2"]
    route = next(result.layers["picked_route"].getFeatures())
    qgis_canvas.setDestinationCrs(result.layers["routes"].crs())
    qgis_canvas.setLayers([result.layers["picked_route"]])
    middle = route.geometry().interpolate(route.geometry().length() / 2).asPoint()
    at = qgis_canvas.getCoordinateTransform().transform(middle).toQPointF().toPoint()
    result.tool.canvasReleaseEvent(
        QgsMapMouseEvent(qgis_canvas, QEvent.Type.MouseButtonRelease, at)
    )
    user.wait(lambda: not result.records.task)
    assert set(user.drawn(RECORDS, "user_id")) == {"o'bob"}
