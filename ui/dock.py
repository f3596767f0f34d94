"""The CellTrail panel."""

from qgis.gui import QgisInterface, QgsDockWidget, QgsScrollArea
from qgis.PyQt.QtCore import QEvent
from qgis.PyQt.QtWidgets import QApplication, QFrame, QVBoxLayout, QWidget

from .choices import ProjectChoices
from .engine_box import EngineBox
from .match_page import MatchPage


class Dock(QgsDockWidget):
    """Holds the pages, and the choices that they share."""

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__("CellTrail", iface.mainWindow())
        self.setObjectName("CellTrailDock")  # QGIS remembers a dock's place by its name
        self.choices = ProjectChoices(self)
        self.match = MatchPage(iface, self.choices)
        self.engine = EngineBox()
        self.engine.changed.connect(self.match.inspect_inputs)
        content = QWidget()
        layout = QVBoxLayout(content)
        layout.addWidget(self.match, 1)
        layout.addWidget(self.engine)
        scroller = QgsScrollArea()
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setWidgetResizable(True)
        scroller.setWidget(content)
        scroller.setMinimumWidth(self.fontMetrics().averageCharWidth() * 56)
        self.setWidget(scroller)
        self._scroller = scroller
        self.match.runner.loaded.connect(self._reveal_result)

    def _reveal_result(self) -> None:
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)  # it has only just grown
        self._scroller.ensureWidgetVisible(self.match.result)
