"""A project that an earlier release saved opens whole, wherever its folder has moved."""

import json

import pytest

from celltrail.ui import project_format
from celltrail.ui.layers import results


@pytest.fixture
def reopened(dock, project, released):
    assert project.read(str(released / "project.qgs"))
    return dock


def test_every_layer_and_choice_is_back(reopened, project, released):
    layers = project.mapLayers().values()
    assert len(layers) == (released / "project.qgs").read_text().count("<maplayer ")
    assert all(layer.isValid() and layer.featureCount() for layer in layers if layer.isSpatial())
    assert reopened.choices.values["records"] == str(released / "days.csv")
    assert reopened.case_study.choices.values["after"] == str(released / "dmm.safetensors")


def test_every_page_shows_its_result(reopened, user):
    assert "Trips matched: 60 of 60" in reopened.match.result.counts.text()
    assert "60 in 3 days" in reopened.flows.result.counts.text()
    assert "16 trips" in reopened.case_study.result.counts.text()
    assert "by domain factors" in reopened.places.result.counts.text()
    assert user.drawn("Link volumes", "link_id")
    assert user.messages() == []


def test_its_corrections_can_be_added_to(reopened, released, user):
    places = reopened.places.result
    results.layers_of(places.shown)["places"].selectByExpression("stay_id = 'U001/s2'")
    places.stay.correct_button.click()
    [corrections] = released.rglob("corrections*.geojson")
    assert all(f'"{who}"' in corrections.read_text() for who in ("U001", "U003"))
    assert user.messages() == []


def test_its_summaries_are_brought_up_to_date_and_survive_saving(reopened, project):
    for _ in range(2):
        assert {"routes", "stays"} <= set(reopened.match.result.summary["layers"])
        flows = reopened.flows.result
        assert {"link_volumes", "poi_visits"} <= set(flows.summary["layers"])
        assert "counts" not in flows.summary["layers"]
        assert flows.view.count() == 6
        assert "Count them again" in flows.protection.text()  # that release added no noise
        assert reopened.case_study.result.cases.tree.topLevelItemCount() == 3
        assert project.write()
        assert project.read()
    assert project_format.version_of(project) == project_format.VERSION


def test_a_project_of_format_2_shows_its_results(dock, project, released, user):
    assert project.read(str(released / "saved.qgs"))
    assert all(layer.isValid() for layer in project.mapLayers().values())
    assert dock.choices.values["records"] == str(released / "days.csv")
    assert "Trips matched: 59 of 60" in dock.match.result.counts.text()
    assert "60 in 3 days" in dock.flows.result.counts.text()
    assert user.messages() == []


def test_a_later_format_is_refused_and_left_as_it_is(reopened, project, user, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(project_format, "VERSION", project_format.VERSION + 1)
        for layer in results.all_layers():
            project_format.stamp(layer)
            layer.setCustomProperty("celltrail/summary", json.dumps({"task": "renamed"}))
        assert project.write()
    stored = project.readEntry("celltrail", "choices")

    assert project.read()
    [message] = user.messages()
    assert "A later release of CellTrail saved this project" in message
    assert (reopened.choices.values, reopened.match.result.shown) == ({}, "")
    reopened.choices.choose("records", "other.csv")
    assert project.write()
    assert project.readEntry("celltrail", "choices") == stored
    assert project_format.is_later(project)
