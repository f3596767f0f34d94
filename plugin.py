"""What the plugin adds to QGIS, and takes away again."""

from qgis.core import QgsApplication
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QAction

from .ui.dock import Dock
from .ui.provider import Provider
from .ui.run import cancel_all


class CellTrailPlugin:
    """The Processing provider and, in the desktop, the dock."""

    def __init__(self, iface: QgisInterface) -> None:
        self._iface = iface
        self._provider = Provider()
        self.dock: Dock | None = None

    def initProcessing(self) -> None:
        """Add the algorithms. `qgis_process` calls only this."""
        registry = QgsApplication.processingRegistry()
        if self._provider not in registry.providers():
            registry.addProvider(self._provider)

    def initGui(self) -> None:
        """Add the algorithms, the dock, and the button that shows it."""
        self.initProcessing()
        self.dock = Dock(self._iface)
        self._iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.dock)
        self.dock.hide()
        self._action = QAction(self._provider.icon(), "CellTrail", self.dock)
        self._action.setToolTip("CellTrail: turn phone-network records into routes")
        self.dock.setToggleVisibilityAction(self._action)
        self._iface.addToolBarIcon(self._action)
        self._iface.addPluginToVectorMenu("&CellTrail", self._action)

    def unload(self) -> None:
        """End every job and remove all that was added."""
        cancel_all()
        QgsApplication.processingRegistry().removeProvider(self._provider)
        if self.dock:
            self._iface.removePluginVectorMenu("&CellTrail", self._action)
            self._iface.removeToolBarIcon(self._action)
            self._iface.removeDockWidget(self.dock)
            self.dock.deleteLater()
            self.dock = None
