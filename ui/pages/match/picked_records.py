"""Fetching the picked trip's records, which a large result has outside its GeoPackage."""

from __future__ import annotations

from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QObject

from ...errors import JobError, complain
from ...jobs.run import RecordLookup
from ...jobs.task import JobTask
from ...layers import picking, results


class PickedRecords(QObject):
    """Asks the engine for one trip at a time, and then for whichever is picked by that time."""

    def __init__(self, iface: QgisInterface, parent: QObject) -> None:
        super().__init__(parent)
        self._iface = iface
        self.task: JobTask | None = None
        self._wanted = self._asked = ("", "")  # a result and a trip

    def show(self, result: str, trip: str) -> None:
        """Put a trip's records on the map. With no trip, a new result gets the engine ready."""
        is_new, self._wanted = result != self._wanted[0], (result, trip)
        if (trip or is_new) and not self.task:
            self._ask()

    def _ask(self) -> None:
        result, trip = self._asked = self._wanted
        layer = results.layers_of(result).get("picked_records")
        if layer is None or not results.is_copy(layer):
            return
        try:
            self.task = JobTask(RecordLookup(results.file_of(layer), trip))
        except JobError as error:
            self._complain(str(error))
            return
        self.task.ended.connect(self._take)
        self.task.start()

    def _take(self, task: JobTask) -> None:
        self.task = None
        if not (task.summary or task.error):  # it was cancelled
            return
        if self._asked != self._wanted:
            self._ask()
        elif task.error:
            self._complain(task.error)
        else:
            picking.show_records(self._asked[0], task.summary["records"])

    def _complain(self, problem: str) -> None:
        if self._asked[1]:
            complain(self._iface, problem)
