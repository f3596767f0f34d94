"""Match the sample's whole days through the dock, in the desktop that `scripts/desktop` starts."""

import os
from pathlib import Path

from qgis.core import QgsCoordinateReferenceSystem, QgsLineSymbol, QgsProject
from qgis.PyQt.QtCore import QCoreApplication, QEventLoop
from qgis.PyQt.QtWidgets import QDockWidget
from qgis.utils import iface, plugins


def main(town: Path) -> None:
    """Leave QGIS open on the result, or save a picture if nobody can see the window."""
    iface.mainWindow().resize(1400, 900)
    iface.newProject()
    iface.mainWindow().findChild(QDockWidget, "Browser").hide()  # makes room for the legend
    project = QgsProject.instance()
    project.setFileName(str(town / "demo.qgz"))
    roads = iface.addVectorLayer(f"{town / 'roads.osm.pbf'}|layername=lines", "", "ogr")
    roads.setName("Roads")
    roads.renderer().setSymbol(QgsLineSymbol.createSimple({"color": "#c4c4c4", "width": "0.25"}))
    iface.layerTreeView().refreshLayerSymbology(roads.id())
    QCoreApplication.processEvents()  # in which QGIS gives the project its first layer's CRS
    project.setCrs(QgsCoordinateReferenceSystem("EPSG:3857"))

    dock = plugins["celltrail"].dock
    tables = {"towers": str(town / "towers.csv"), "records": str(town / "days.csv")}
    dock.choices.replace({**tables, "roads": roads.id()})
    dock.show()
    dock.match.runner.buttons["Match"].click()
    task, loop = dock.match.runner.task, QEventLoop()
    task.ended.connect(loop.quit)
    loop.exec()
    if task.error:
        raise RuntimeError(task.error)
    print(dock.match.result.counts.text(), flush=True)
    project.write()

    if "CELLTRAIL_HEADLESS" in os.environ:
        iface.mapCanvas().mapCanvasRefreshed.connect(loop.quit)
        loop.exec()
        iface.mapCanvas().grab().save(str(town / "map.png"))
        print(f"There is no display, so the map is in {town / 'map.png'}", flush=True)
        project.setDirty(False)
        iface.actionExit().trigger()
