"""One input in the dock."""

from __future__ import annotations

from qgis.gui import QgisInterface
from qgis.PyQt.QtWidgets import QGroupBox, QVBoxLayout

from ..core.parameters import MATCH
from .choices import Choices
from .fields import Field
from .input_dialog import InputDialog
from .inspection import Inspection
from .widgets import Status, row, tool_button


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
        layout = QVBoxLayout(self)
        layout.addWidget(row(Field(MATCH[table], choices), details))
        layout.addWidget(self.status)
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
