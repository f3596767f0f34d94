"""A table of precision, recall and F1."""

from __future__ import annotations

from collections.abc import Mapping

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QResizeEvent
from qgis.PyQt.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem

_TITLES = {"trips": "Trips", "precision": "Precision", "recall": "Recall", "f1": "F1"}


class ScoreTable(QTableWidget):
    """Exactly as high as its rows, so that it never scrolls within what scrolls."""

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip(
            "By length. Precision is the share of the matched routes that is true, and recall the"
            " share of the true routes that was found. F1 is their harmonic mean."
        )
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(round(1.4 * self.fontMetrics().height()))

    def show_scores(self, rows: Mapping[str, Mapping[str, float | None]]) -> None:
        """Show each row of scores under its name."""
        columns = [key for key in _TITLES if all(key in scores for scores in rows.values())]
        self.setRowCount(len(rows))
        self.setColumnCount(len(columns))
        self.setVerticalHeaderLabels(rows)
        self.setHorizontalHeaderLabels(_TITLES[key] for key in columns)
        for number, scores in enumerate(rows.values()):
            for column, key in enumerate(columns):
                form = "," if key == "trips" else ".3f"
                item = QTableWidgetItem("" if scores[key] is None else format(scores[key], form))
                item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                self.setItem(number, column, item)
        heading = self.horizontalHeader().sizeHint().height()
        self.setFixedHeight(heading + self.verticalHeader().length() + 2 * self.frameWidth())
        self._share_width()

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Keep the columns as wide as the table."""
        super().resizeEvent(event)
        self._share_width()

    def _share_width(self) -> None:
        """Give each column what it needs and a share of the rest. Equal widths cut a title."""
        self.resizeColumnsToContents()
        spare = self.viewport().width() - self.horizontalHeader().length()
        for column in range(self.columnCount()):
            self.setColumnWidth(column, self.columnWidth(column) + spare // self.columnCount())
