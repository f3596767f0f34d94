"""A job as a Processing algorithm."""

from __future__ import annotations

import html
import json
from pathlib import Path
from typing import Any

from qgis import utils
from qgis.core import (  # type: ignore[attr-defined]
    QgsMapLayer,
    QgsPointXY,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingOutputString,
    QgsProcessingOutputVectorLayer,
    QgsProject,
)
from qgis.PyQt.QtCore import Qt, QThread

from ...core.parameters import Job
from ...core.parameters.summaries import Summary
from ..errors import CancelledError, JobError
from ..jobs.run import Figures, Run, left_by_cancel
from ..layers import backdrop, loading, results
from ..reports import verdict
from ..translation import tr
from .parameters import define, read


class JobAlgorithm(QgsProcessingAlgorithm):
    """Takes the job's parameters under their own names, and returns its summary as JSON."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job
        self._outputs = [layer for layer in job.layers if layer.is_output]

    def createInstance(self) -> JobAlgorithm:
        return JobAlgorithm(self._job)

    def name(self) -> str:
        return self._job.name

    def displayName(self) -> str:
        return tr(self._job.label)

    def shortDescription(self) -> str:
        return tr(self._job.help)

    def shortHelpString(self) -> str:
        entries = (f"<b>{tr(p.label)}</b>: {html.escape(tr(p.help))}" for p in self._job.parameters)
        return "\n".join([tr(self._job.help), *entries])

    def initAlgorithm(self, configuration: Any = None) -> None:
        for parameter in self._job.parameters:
            self.addParameter(define(parameter))
        for layer in self._outputs:
            self.addOutput(QgsProcessingOutputVectorLayer(layer.name, tr(layer.title)))
        self.addOutput(QgsProcessingOutputString("summary", tr("Summary, as JSON")))

    def prepareAlgorithm(
        self, parameters: Any, context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> bool:
        try:
            values = {p.name: read(p, self, parameters, context) for p in self._job.parameters}
            self._values = {
                name: given for name, given in values.items() if given not in (None, "")
            }
            self._run = Run(self._job, self._values)
        except JobError as error:
            raise QgsProcessingException(str(error)) from None
        # Windows cannot replace a file that is loaded. A model's steps run where layers are not.
        is_main = QThread.currentThread() == QgsProject.instance().thread()
        if is_main and self._run.out and self._values.get("overwrite"):
            results.remove_file(self._run.out)
        # Here, because a background run gets a new context, which knows nothing of the request.
        self._project = _take_load_request(self._values.get("out", ""), context)
        inputs = [own.id() for own in self._values.values() if isinstance(own, QgsMapLayer)]
        self._lacks_crs = self._project is QgsProject.instance() and backdrop.lacks_crs(inputs)
        return True

    def processAlgorithm(
        self, parameters: Any, context: QgsProcessingContext, feedback: QgsProcessingFeedback | None
    ) -> dict[str, Any]:
        feedback = feedback or QgsProcessingFeedback()
        summary = self._execute(feedback)
        if warning := summary.get("warning"):
            feedback.pushWarning(warning)
        if self._job.is_training:
            feedback.pushInfo(verdict(self._job, summary))
        outputs = {"summary": json.dumps(summary)}
        if "out" in summary and (out := self._values.get("out")):
            outputs["out"] = out
            tables = (layer.name for layer in self._outputs if layer.name in summary["layers"])
            outputs |= {table: f"{out}|layername={table}" for table in tables}
        if self._project:
            _load_styled(self._job, summary, self._project, context, self._lacks_crs)
        return outputs

    def _execute(self, feedback: QgsProcessingFeedback) -> Summary:
        said = set()

        def report(done: float, message: str, figures: Figures) -> None:
            feedback.setProgress(100 * done)
            if message not in said:  # each text is also a line of the log
                said.add(message)
                feedback.setProgressText(message)

        # Direct, because this thread is busy until the job ends.
        direct = Qt.ConnectionType.DirectConnection
        feedback.canceled.connect(self._run.cancel, direct)  # type: ignore[call-arg]
        if feedback.isCanceled():
            self._run.cancel()
        try:
            return self._run.execute(report)
        except JobError as error:
            raise QgsProcessingException(str(error)) from None
        except CancelledError:
            raise QgsProcessingException(tr("Cancelled. {}", left_by_cancel(self._job))) from None


class _FitCrs(QgsProcessingLayerPostProcessorInterface):
    """Gives the project a CRS as the panel does, once Processing has loaded a layer."""

    latest: _FitCrs | None = None  # Processing does not keep the Python half alive

    def __init__(self, centre: QgsPointXY) -> None:
        super().__init__()
        self._centre, _FitCrs.latest = centre, self

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        if utils.iface:
            backdrop.settle(utils.iface, self._centre)


def _take_load_request(out: str, context: QgsProcessingContext) -> QgsProject | None:
    """Return the project to load `out` into, if any, and stop Processing loading it unstyled."""
    to_load: Any = context.layersToLoadOnCompletion()
    request = to_load.pop(out, None)
    context.setLayersToLoadOnCompletion(to_load)
    return request.project if request else None


def _load_styled(
    job: Job, summary: Summary, project: QgsProject, context: QgsProcessingContext, lacks_crs: bool
) -> None:
    # Processing ticks every layer, and the speeds would show through the volumes.
    layers = (own for own in loading.open_layers(job, summary) if results.style_of(own) != "speeds")
    for depth, layer in enumerate(layers):
        context.temporaryLayerStore().addMapLayer(layer)
        details = QgsProcessingContext.LayerDetails(layer.name(), project)
        details.forceName = True
        details.groupName = Path(summary["out"]).stem  # these two take effect from QGIS 3.32
        details.layerSortKey = -depth
        if lacks_crs and layer.isSpatial() and not layer.extent().isNull():
            details.setPostProcessor(_FitCrs(layer.extent().center()))
            lacks_crs = False
        context.addLayerToLoadOnCompletion(layer.id(), details)
