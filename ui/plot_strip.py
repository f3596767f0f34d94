"""A job's plots, small in a row and large on a click."""

from __future__ import annotations

from collections.abc import Mapping

from qgis.PyQt.QtCore import QSize, Qt
from qgis.PyQt.QtGui import QIcon, QPixmap
from qgis.PyQt.QtWidgets import QDialog, QLabel, QListWidget, QListWidgetItem, QVBoxLayout

_FILE = Qt.ItemDataRole.UserRole
_SMOOTH = Qt.TransformationMode.SmoothTransformation
_SHARE_OF_SCREEN = 0.85  # the most that a plot's window takes


class PlotStrip(QListWidget):
    """Thumbnails, since a dock is too narrow to read a plot in."""

    def __init__(self) -> None:
        super().__init__()
        line = self.fontMetrics().height()
        self.setToolTip("Click a plot to enlarge it.")
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setWrapping(False)
        self.setIconSize(QSize(4, 3) * line)
        self.setFixedHeight(5 * line)
        self.itemClicked.connect(self._enlarge)

    def show_plots(self, files: Mapping[str, str]) -> None:
        """Show image files under their names."""
        self.clear()
        for name, file in files.items():
            QListWidgetItem(self._thumbnail(file), name.capitalize(), self).setData(_FILE, file)

    def _thumbnail(self, file: str) -> QIcon:
        """Return a plot's corner. All have one size, so that their names are in line."""
        size = self.iconSize() * self.devicePixelRatioF()
        plot = QPixmap(file).scaled(size, Qt.AspectRatioMode.KeepAspectRatioByExpanding, _SMOOTH)
        return QIcon(plot.copy(0, 0, size.width(), size.height()))

    def _enlarge(self, item: QListWidgetItem) -> None:
        plot, ratio = QPixmap(item.data(_FILE)), self.devicePixelRatioF()
        room = self.screen().availableSize() * _SHARE_OF_SCREEN
        size = plot.size().boundedTo(room) * ratio
        plot = plot.scaled(size, Qt.AspectRatioMode.KeepAspectRatio, _SMOOTH)
        plot.setDevicePixelRatio(ratio)
        picture = QLabel()
        picture.setPixmap(plot)
        dialog = QDialog(self)
        dialog.setWindowTitle(f"CellTrail — {item.text()}")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        QVBoxLayout(dialog).addWidget(picture)
        dialog.show()
