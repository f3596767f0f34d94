"""One input in the dock."""

from __future__ import annotations

from typing import cast

from qgis.gui import QgisInterface
from qgis.PyQt.QtWidgets import QFormLayout, QGroupBox

from ..core.parameters import MATCH
from .choices import Choices
from .fields import Field
from .input_dialog import InputDialog
from .inspection import Inspection
from .widgets import Status, row, tool_button
from .zone_box import ZoneBox


class InputBox(QGroupBox):
    """The choice of a layer or file, what the engine finds in it, and the way to its dialog."""

    def __init__(self, table: str, choices: Choices, iface: QgisInterface) -> None:
        super().__init__(MATCH[table].label)
        self._table = table
        self._choices = choices
        self._iface = iface
        self.inspection = Inspection(self, table, choices)
        self.status = Status()
        tooltip = "Preview, and correct the columns" + (", or download" if table == "roads" else "")
        details = tool_button("mActionOpenTable.svg", tooltip, self.open_dialog)
        layout = QFormLayout(self)
        layout.addRow(row(Field(MATCH[table], choices), details))
        layout.addRow(self.status)
        self._show_status()
        self.inspection.changed.connect(self._show_status)
        choices.changed.connect(self._show_status)

    def open_dialog(self) -> InputDialog:
        """Show the input's dialog."""
        dialog = InputDialog(self, self._table, self._choices, self._iface)
        dialog.open()
        return dialog

    def _show_status(self) -> None:
        values = self._choices.values
        area = values.get("place") or values.get("extent")
        if self._table in values:
            self.status.tell_inspected(self.inspection.summary)
        elif self._table == "roads" and area:
            self.status.tell(f"Match sends “{area}” to OpenStreetMap to download its roads.")
        else:
            self.status.tell(MATCH[self._table].help)


class RecordsBox(InputBox):
    """The records, with their time zone and any warning that they will give few routes."""

    def __init__(self, choices: Choices, iface: QgisInterface) -> None:
        super().__init__("records", choices, iface)
        self.warning = Status()
        self._zone = Field(MATCH["timezone"], choices)
        layout = cast("QFormLayout", self.layout())
        layout.addRow(self.warning)
        layout.addRow(MATCH["timezone"].label, self._zone)
        self._show_findings()
        self.inspection.changed.connect(self._show_findings)

    def _show_findings(self) -> None:
        summary = self.inspection.summary
        self.warning.tell(summary.get("warning") or "", "mIconWarning.svg")
        self.warning.setVisible(bool(summary.get("warning")))
        found = None if "timezone" in self._choices.values else summary.get("timezone")
        cast("ZoneBox", self._zone.widget).show_found(found)
