"""The CellTrail panel."""

from qgis.gui import QgisInterface, QgsDockWidget, QgsScrollArea
from qgis.PyQt.QtCore import QEvent
from qgis.PyQt.QtWidgets import QApplication, QFrame, QVBoxLayout, QWidget

from .choices import ProjectChoices
from .engine_box import EngineBox
from .evaluate_box import EvaluateBox
from .match_page import MatchPage


class Dock(QgsDockWidget):
    """Holds the pages, and the choices that they share."""

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__("CellTrail", iface.mainWindow())
        self.setObjectName("CellTrailDock")  # QGIS remembers a dock's place by its name
        self.choices = ProjectChoices(self, "choices")
        self.match = MatchPage(iface, self.choices)
        self.evaluate = EvaluateBox(self, iface, self.choices, self.match.result)
        self.engine = EngineBox()
        self.engine.changed.connect(self.match.inspect_inputs)
        content = QWidget()
        layout = QVBoxLayout(content)
        layout.addWidget(self.match)
        layout.addWidget(self.evaluate)
        layout.addStretch()
        layout.addWidget(self.engine)
        scroller = QgsScrollArea()
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setWidgetResizable(True)
        scroller.setWidget(content)
        scroller.setMinimumWidth(self.fontMetrics().averageCharWidth() * 56)
        self.setWidget(scroller)
        self._scroller = scroller
        self.match.loaded.connect(lambda: self._reveal(self.match.result))
        self.evaluate.scored.connect(lambda: self._reveal(self.evaluate.view))

    def _reveal(self, widget: QWidget) -> None:
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)  # it has only just grown
        self._scroller.ensureWidgetVisible(widget)
