import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from qgis import processing
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProcessingOutputLayerDefinition,
    QgsVectorLayer,
)

from celltrail.core.parameters import JOBS


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_each_job_is_an_algorithm_with_its_names_and_help(plugin, job):
    algorithm = QgsApplication.processingRegistry().algorithmById(f"celltrail:{job.name}")
    assert [(p.name(), p.help()) for p in algorithm.parameterDefinitions()] == [
        (p.name, p.help) for p in job.parameters
    ]
    assert job.help in algorithm.shortHelpString()


def test_a_background_run_takes_layers_and_offers_styled_ones(user, town, records_layer, project):
    roads = QgsVectorLayer(town["roads"], "Roads")
    project.addMapLayers([records_layer, roads])
    out = QgsProcessingOutputLayerDefinition("TEMPORARY_OUTPUT", project)
    values = {**town, "records": records_layer.id(), "roads": roads, "only": "east\nlone\n"}
    context, feedback = QgsProcessingContext(), QgsProcessingFeedback()
    context.setProject(project)
    algorithm = QgsApplication.processingRegistry().algorithmById("celltrail:match")
    task = QgsProcessingAlgRunnerTask(algorithm, {**values, "out": out}, context, feedback)
    QgsApplication.taskManager().addTask(task)
    user.wait(lambda: not QgsApplication.taskManager().countActiveTasks())

    layers = map(context.getMapLayer, context.layersToLoadOnCompletion())
    offered = {layer.name(): layer for layer in layers}
    assert len(offered) == 6
    assert offered["Routes"].renderer().classAttribute() == "confidence"
    assert [route["trip_id"] for route in offered["Routes"].getFeatures()] == ["east"]


@pytest.mark.parametrize(("chosen", "fitted"), [("", "EPSG:32632"), ("EPSG:3857", "EPSG:3857")])
def test_a_loaded_result_gives_a_new_project_its_crs(
    plugin, town, project, chosen, fitted, monkeypatch
):
    monkeypatch.setattr("processing.gui.Postprocessing.iface", None)  # which needs a real window
    project.setCrs(QgsCoordinateReferenceSystem(chosen))
    processing.runAndLoadResults("celltrail:match", {**town, "out": "TEMPORARY_OUTPUT"})
    QgsApplication.processEvents()
    assert project.mapLayersByName("Routes")
    assert project.crs().authid() == fitted


def test_a_models_next_step_takes_the_routes(plugin, town):
    source = QgsProcessingModelChildParameterSource
    match = QgsProcessingModelChildAlgorithm("celltrail:match")
    match.setChildId("match")
    for name, path in town.items():
        match.addParameterSources(name, [source.fromStaticValue(path)])
    centres = QgsProcessingModelChildAlgorithm("native:centroids")
    centres.setChildId("centres")
    centres.addParameterSources("INPUT", [source.fromChildOutput("match", "routes")])
    output = QgsProcessingModelOutput("points")
    output.setChildId("centres")
    output.setChildOutputName("OUTPUT")
    centres.setModelOutputs({"points": output})
    model = QgsProcessingModelAlgorithm()
    model.addChildAlgorithm(match)
    model.addChildAlgorithm(centres)
    model.updateDestinationParameters()
    (points,) = (definition.name() for definition in model.destinationParameterDefinitions())

    context = QgsProcessingContext()
    outputs, succeeded = model.run({points: "memory:"}, context, QgsProcessingFeedback())
    assert succeeded
    assert context.getMapLayer(outputs[points]).featureCount() == 2
    assert context.layersToLoadOnCompletion() == {}


@pytest.mark.parametrize("job", ["stays", "match"])
def test_whole_days_give_a_stays_output(plugin, days, job):
    outputs = processing.run(f"celltrail:{job}", {**days, "out": "TEMPORARY_OUTPUT"})
    assert QgsVectorLayer(outputs["stays"]).featureCount() == 10


def test_bad_input_is_the_engines_message(plugin, town):
    with pytest.raises(QgsProcessingException, match=r"towers\.csv"):
        values = {**town, "records": town["towers"], "out": "TEMPORARY_OUTPUT"}
        processing.run("celltrail:match", values)


def test_cancel_writes_nothing(plugin, town, tmp_path):
    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(feedback.cancel)
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        values = {**town, "out": str(tmp_path / "out.gpkg")}
        processing.run("celltrail:match", values, feedback=feedback)
    assert not (tmp_path / "out.gpkg").exists()


def test_qgis_process_matches_a_gzipped_file(town, tmp_path):
    def qgis_process(*arguments):
        # Debian 12 wraps qgis_process.bin in a script that passes it an option that it refuses.
        program = max(Path(sys.executable).parent.glob("qgis_process*"))
        profile = {**os.environ, "QGIS_CUSTOM_CONFIG_PATH": str(tmp_path / "profile")}
        return subprocess.check_output([program, *arguments], env=profile)

    packed = tmp_path / "records.csv.gz"
    packed.write_bytes(gzip.compress(Path(town["records"]).read_bytes()))
    values = {**town, "records": packed, "out": tmp_path / "out.gpkg"}
    qgis_process("plugins", "enable", "celltrail")
    printed = qgis_process(
        "run", "celltrail:match", "--json", "--", *(f"{k}={v}" for k, v in values.items())
    )

    outputs = json.loads(printed)["results"]
    assert json.loads(outputs["summary"])["routes"] == 2
    assert "stays" not in outputs
    assert QgsVectorLayer(outputs["routes"]).featureCount() == 2
