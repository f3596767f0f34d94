"""Time questions and picks on a large result, in the QGIS desktop that `city.py` starts."""

import json
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import QgsPointXY, QgsProject
from qgis.PyQt.QtCore import QEventLoop, QTimer
from qgis.PyQt.QtWidgets import QDockWidget
from qgis.utils import iface, plugins

from celltrail.core.parameters import MATCH
from celltrail.ui.layers import loading, results

RUNS = 3
PICKS = 7
SETTLE_S = 10  # as a user looks at the flows, while the engine warms up
MOST_DRAWING_S = 5  # a result just small enough to be drawn whole takes far longer
SCREENLINE_DEG = 0.01  # to each side of the link, which is about a kilometre

dock = plugins["celltrail"].dock


def wait_while(is_busy: Callable[[], object]) -> None:
    """Run the desktop meanwhile."""
    heartbeat = QTimer()
    heartbeat.start(5)
    while is_busy():
        QEventLoop().processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


def pause(seconds: float) -> None:
    """Let so long pass, and the map be drawn, unless that takes very long."""
    end, canvas = time.perf_counter() + seconds, iface.mapCanvas()
    wait_while(lambda: time.perf_counter() < end + MOST_DRAWING_S * canvas.isDrawing())
    canvas.stopRendering()


def timed(name: str, clicks: Sequence[Callable[[], None]]) -> dict[str, str]:
    """Time each click until its layers are filled, and until the map is drawn."""
    times_s = []
    for click in clicks:
        pause(0.5)
        start = time.perf_counter()
        click()
        asked = dock.flows.runner.task or dock.match.result.records.task
        wait_while(lambda: dock.flows.runner.task or dock.match.result.records.task)
        filled_s = time.perf_counter() - start
        if asked and asked.error:
            raise RuntimeError(asked.error)
        pause(0.01)  # the map starts to draw on a timer
        times_s.append((filled_s, time.perf_counter() - start))
    filled, drawn = zip(*times_s)
    return {
        "Click": name,
        "To layers: first, s": f"{filled[0]:.2f}",
        "Median, s": f"{statistics.median(filled):.2f}",
        "Worst, s": f"{max(filled):.2f}",
        f"To the drawn map, or {MOST_DRAWING_S} more: median, s": f"{statistics.median(drawn):.2f}",
    }


def questions() -> Iterator[dict[str, str]]:
    """Ask about the median link and the busiest: at its end, across it, and for its traffic."""
    asking = dock.flows.result.questions
    links = sorted(dock.flows.result.all_links().getFeatures(), key=lambda link: link["trips"])
    for name, link in (("median", links[len(links) // 2]), ("busiest", links[-1])):
        first, *_, last = link.geometry().asPolyline()
        centre, along = link.geometry().centroid().asPoint(), (last - first).normalized()
        across = along.perpVector() * SCREENLINE_DEG
        line: list[QgsPointXY] = [centre - across, centre + across]
        clicks = {
            "Junction": partial(asking.tools["junction"].drawn.emit, [last]),
            "Screenline": partial(asking.tools["screenline"].drawn.emit, line),
            "Select link": partial(asking.link_tool.picked.emit, link["link_id"]),
        }
        for question, click in clicks.items():
            yield timed(f"{question}, the {name} link: {link['trips']:,.0f} trips", [click] * RUNS)
        dock.flows.result.drop_selection()


def picks() -> dict[str, str]:
    """Enter the ids of trips from all over the result."""
    result = dock.match.result
    routes = result.layers["routes"]
    step = routes.featureCount() // PICKS

    def pick(trip_id: str) -> None:
        result.trips.trip_id.setText(trip_id)
        result.trips.trip_id.returnPressed.emit()

    ids = [routes.getFeature(step * n)["trip_id"] for n in range(1, PICKS + 1)]
    row = timed("Pick a trip, with its records", [partial(pick, own) for own in ids])
    if not results.rows(result.layers["picked_records"], "trip_id", ids[-1]):
        raise RuntimeError("The picked trip has no records.")
    return row


def main(folder: Path) -> None:
    """Write `dock.json`, and a picture of the last pick beside the folder, and leave QGIS."""
    iface.mainWindow().resize(1400, 900)
    iface.mainWindow().findChild(QDockWidget, "Browser").hide()
    QgsProject.instance().setFileName(str(folder / "city.qgz"))  # so that answers go there
    dock.show()
    summary: Any = json.loads((folder / "summary.json").read_text())
    results.put_on_map(iface, loading.open_layers(MATCH, summary), "City", [])
    rows = [timed("Count flows", [dock.flows.runner.buttons["flows"].click])]
    pause(SETTLE_S)
    rows += questions()
    dock.tabs.setCurrentIndex(0)
    rows.append(picks())
    iface.mainWindow().grab().save(str(folder.with_name("city-pick.png")))
    (folder / "dock.json").write_text(json.dumps(rows))
    QgsProject.instance().clear()
    iface.actionExit().trigger()
