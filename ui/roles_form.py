"""Correcting which column has which role."""

from __future__ import annotations

from qgis.gui import QgsCheckableComboBox
from qgis.PyQt.QtCore import QSignalBlocker, Qt
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout, QGroupBox

from ..core.parameters import ROLES
from .choices import Choices


class RolesForm(QGroupBox):
    """One box for each role of an input. Only what the user changes becomes a choice."""

    def __init__(self, table: str, choices: Choices) -> None:
        super().__init__("Columns")
        self._table = table
        self._choices = choices
        self.boxes: dict[str, QComboBox] = {}
        layout = QFormLayout(self)
        for role in ROLES[table]:
            box = QgsCheckableComboBox() if role.compound else QComboBox()
            if isinstance(box, QgsCheckableComboBox):
                box.checkedItemsChanged.connect(self._choose)
            else:
                box.currentTextChanged.connect(self._choose)
            box.setObjectName(role.name)
            box.setToolTip(role.help)
            layout.addRow(role.label, box)
            self.boxes[role.name] = box

    def show_roles(self, columns: list[str], roles: dict[str, list[str]]) -> None:
        """Offer an input's columns, with the roles that the engine gave them."""
        self.setEnabled(bool(columns))
        for role, box in self.boxes.items():
            chosen = roles.get(role, [])
            with QSignalBlocker(box):
                box.clear()
                if isinstance(box, QgsCheckableComboBox):
                    # The order of a compound key matters, so the chosen columns lead, in theirs.
                    for column in dict.fromkeys([*chosen, *columns]):
                        state = (
                            Qt.CheckState.Checked if column in chosen else Qt.CheckState.Unchecked
                        )
                        box.addItemWithCheckState(column, state)
                    box.setCheckedItems(chosen)
                else:
                    box.addItems(["", *columns])
                    box.setCurrentText(chosen[0] if chosen else "")

    def _choose(self, chosen: str | list[str]) -> None:
        role = f"{self._table}.{self.sender().objectName()}"
        column = chosen if isinstance(chosen, str) else "+".join(chosen)
        self._choices.choose("columns", {**self._choices.values.get("columns", {}), role: column})
