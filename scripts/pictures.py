"""Follow the guide on the sample, in the desktop that `scripts/desktop` starts, and photograph it.

`make pictures GUIDES=planner` takes only those of one guide.
"""

import os
import runpy
from collections.abc import Callable
from pathlib import Path
from unittest import mock

from qgis.core import QgsApplication, QgsGeometry, QgsPointXY, QgsProject, QgsRectangle
from qgis.gui import QgsCollapsibleGroupBox
from qgis.PyQt.QtCore import QEventLoop, QMargins, QPoint, QRect, Qt, QTimer
from qgis.PyQt.QtWidgets import QDockWidget, QFileDialog, QToolBar, QWidget
from qgis.utils import iface, plugins

from celltrail.ui.layers import results
from celltrail.ui.widgets.job_runner import JobRunner

FOLDER = Path("build/pictures").resolve()
WIDTH, HEIGHT, LOW_HEIGHT, LEGEND_WIDTH, PANEL_WIDTH = 1400, 780, 540, 310, 400  # pixels
MARGIN = 6  # pixels, around a part of the panel
USER, TRAINING_MIN = "U007", 1.0

click = runpy.run_path("scripts/demo.py")["click"]


def wait(is_done: Callable[[], bool]) -> None:
    """Let QGIS work for a moment, and then until something is done."""
    loop, timer = QEventLoop(), QTimer()
    timer.timeout.connect(lambda: is_done() and loop.quit())
    timer.start(500)
    loop.exec()


def finish(runner: JobRunner) -> None:
    """Wait for the job that has just been started."""
    task = runner.task
    wait(lambda: runner.task is None)
    if task.error:
        raise RuntimeError(task.error)


def shoot(name: str, *parts: QWidget) -> None:
    """Save the part of a window that some widgets take up, once all is drawn."""
    canvas, tasks, window = iface.mapCanvas(), QgsApplication.taskManager(), parts[0].window()
    iface.messageBar().clearWidgets()
    for _ in range(2):  # a finished task can start another drawing
        wait(lambda: not canvas.isDrawing() and not tasks.countActiveTasks())
    area = QRect()
    for part in parts:
        area |= QRect(part.mapTo(window, QPoint()), part.size())
    if canvas not in parts:
        area += QMargins(*[MARGIN] * 4)
    window.grab(area.intersected(window.rect())).save(str(FOLDER / f"{name}.png"))


def scroll(dock: QWidget, to: QWidget) -> None:
    """Put a widget at the top of the panel."""
    wait(lambda: True)
    page = dock.tabs.currentWidget()
    page.verticalScrollBar().setValue(to.mapTo(page.widget(), QPoint()).y() - 4)


def look_at(point: QgsPointXY, scale: float) -> None:
    """Centre the map on a longitude and a latitude."""
    canvas = iface.mapCanvas()
    results.zoom(iface, [QgsGeometry.fromPointXY(point).boundingBox()])
    canvas.zoomScale(scale)


def resize(height: int) -> None:
    """Give the window a height."""
    iface.mainWindow().resize(WIDTH, height)
    wait(lambda: True)


def choose(box: QWidget, text: str) -> None:
    """Pick the entry of a list that starts with a text."""
    box.setCurrentIndex(box.findText(text, Qt.MatchFlag.MatchStartsWith))
    box.activated.emit(box.currentIndex())


def first_map(dock: QWidget, legend: QWidget) -> None:
    """The inputs, the routes and one person's day."""
    page, canvas = dock.match, iface.mapCanvas()
    wait(lambda: all(box.inspection.summary for box in page.inputs.values()))
    shoot("inputs", *page.inputs.values())
    dialog = page.inputs["records"].open_dialog()
    wait(lambda: bool(dialog.inspection.summary))
    shoot("columns", dialog)
    dialog.reject()

    click(page.runner, "match")
    canvas.zoomByFactor(0.65)
    shoot("match", legend, canvas, dock)
    resize(LOW_HEIGHT)
    days = page.result.days
    days.user_id.setText(USER)
    days.user_id.returnPressed.emit()
    days.entries.setCurrentRow(1)
    others = [page.result.layers[style] for style in ("stays", "routes", "cells")]
    for layer in others:
        results.set_shown(layer, False)
    canvas.zoomByFactor(0.72)
    shoot("trip", canvas)
    for layer in others:
        results.set_shown(layer, True)
    resize(HEIGHT)
    scroll(dock, page.result.player)
    shoot("day", page.result.player, days)
    days.use(page.result.shown, page.result.player.zone)


def planner(dock: QWidget, legend: QWidget) -> None:
    """Flows, and questions about them."""
    page, canvas = dock.flows, iface.mapCanvas()
    page.choices.choose("factor", 100.0)
    click(page.runner, "flows")
    shoot("flows", legend, canvas, dock)
    result, whole = page.result, QgsRectangle(canvas.extent())
    resize(LOW_HEIGHT)
    canvas.setExtent(whole.scaled(0.8))
    canvas.refresh()
    shoot("volumes", canvas)
    resize(HEIGHT)
    canvas.setExtent(whole)
    choose(result.period, "Weekday morning peak")
    figure = (str(FOLDER / "figure.png"), "PNG")
    with mock.patch.object(QFileDialog, "getSaveFileName", return_value=figure):
        result.export_button.click()
    choose(result.view, "Desire lines")
    shoot("desire-lines", canvas)
    choose(result.view, "Link volumes")
    choose(result.period, "Average day")

    links = sorted(result.all_links().getFeatures(), key=lambda link: -link["day"])
    radial = next(link for link in links if link["name"] == "Abbey Road")
    result.questions.link_tool.picked.emit(radial["link_id"])
    finish(page.runner)
    resize(LOW_HEIGHT)
    look_at(radial.geometry().centroid().asPoint(), 36_000)
    shoot("select-link", canvas)
    resize(HEIGHT)
    result.back_button.click()
    canvas.setExtent(whole)

    town, lat = result.all_links().extent(), radial.geometry().centroid().asPoint().y() + 0.005
    line = [QgsPointXY(town.xMinimum() + town.width() * share, lat) for share in (0.15, 0.72)]
    result.questions.tools["screenline"].drawn.emit(line)
    finish(page.runner)
    shoot("screenline", canvas, dock)

    ring = {link["to_node"] for link in links if link["name"] == "Outer Ring"}
    arm = next(link for link in links if link["name"] == "Abbey Road" and link["to_node"] in ring)
    junction = arm.geometry().asPolyline()[-1]
    result.questions.tools["junction"].drawn.emit([junction])
    finish(page.runner)
    shoot("junction", result.answer)


def analyst(dock: QWidget, legend: QWidget) -> None:
    """Scores, penalties and places."""
    canvas, evaluate = iface.mapCanvas(), dock.match.evaluate
    dock.tabs.setCurrentIndex(0)
    evaluate.setCollapsed(False)
    click(evaluate.runner, "evaluate")
    scroll(dock, evaluate)
    shoot("evaluate", evaluate)

    click(dock.places.runner, "annotate")
    stays = dock.places.result.layers["places"]
    errands = stays.getFeatures("kind = 'other' AND probability BETWEEN 0.5 AND 0.8")
    stay = next(errands)
    stays.selectByIds([stay.id()])
    look_at(stay.geometry().asPoint(), 9_000)
    shoot("places", canvas, dock)

    page = dock.case_study
    page.choices.choose("after", "search")
    click(page.runner, "sweep")
    scroll(dock, page.sweep)
    shoot("sweep", page.sweep)
    page.sweep.maps["f1"].picked.emit(10.0, 40.0)
    finish(page.runner)
    cases = page.result.cases
    choose(cases.cause, "U-turn removed")
    listed = (cases.tree.topLevelItem(row) for row in range(cases.tree.topLevelItemCount()))
    shown = (item for item in listed if not item.isHidden())
    cases.tree.setCurrentItem(max(shown, key=lambda item: item.case["f1_change"] or 0))
    scroll(dock, page.result)
    canvas.zoomByFactor(0.8)
    shoot("case", canvas, dock)


def trainer(dock: QWidget, legend: QWidget) -> None:
    """Coverage, and a training."""
    coverage = dock.match.coverage
    dock.tabs.setCurrentIndex(0)
    coverage.setCollapsed(False)
    click(coverage.runner, "coverage")
    iface.mapCanvas().zoomScale(24_000)
    scroll(dock, coverage)
    shoot("cells", legend, iface.mapCanvas())

    dock.match.matcher.train_button.click()
    page = dock.training.pages["train"]
    page.choose({"minutes": TRAINING_MIN})
    click(page.runner, "train")
    shoot("train", dock.training)
    dock.training.reject()


def main(town: Path) -> None:
    """Take the pictures, and leave QGIS."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    window = iface.mainWindow()
    iface.newProject()
    QgsProject.instance().setFileName(str(town / "guide.qgz"))
    for part in (*window.findChildren(QToolBar), window.findChild(QDockWidget, "Browser")):
        if part.parent() is window:
            part.hide()
    dock, legend = plugins["celltrail"].dock, window.findChild(QDockWidget, "Layers")
    dock.show()
    for box in dock.findChildren(QgsCollapsibleGroupBox):
        box.setCollapsed(True)  # the profile remembers them from the last run
    resize(HEIGHT)
    window.resizeDocks([legend, dock], [LEGEND_WIDTH, PANEL_WIDTH], Qt.Orientation.Horizontal)
    dock.sample.use(town)

    first_map(dock, legend)
    for guide in (planner, analyst, trainer):
        if guide.__name__ in (os.environ.get("GUIDES") or guide.__name__):
            guide(dock, legend)
    QgsProject.instance().setDirty(False)
    iface.actionExit().trigger()
