"""The dock's way from routes to link volumes and matrices."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from qgis.core import QgsFeature
from qgis.gui import QgisInterface, QgsCollapsibleGroupBox
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout, QWidget

from ....core.parameters import ANNOTATE, FLOWS, Job
from ...errors import JobError
from ...inputs.input_box import InputBox
from ...jobs.destinations import prepare_run
from ...jobs.run import Run
from ...jobs.task import JobTask
from ...layers import results
from ...reports import is_exact
from ...state import Choices, with_layers
from ...translation import tr
from ...widgets.basic import Status, stack
from ...widgets.fields import Field
from ..base import Page
from .editors import BaselineBox, DatesBox, PeriodsBox
from .questions import QUESTIONS
from .result import FlowsResult

_GROUPS = {
    tr("Dates, periods and baseline"): (
        *("dates", "baseline"),
        *("am_peak", "inter_peak", "pm_peak", "periods", "weekend"),
    ),
    tr("Zones and screenlines"): ("zones", "hexagon", "screenlines"),
    tr("Expansion to the population"): ("factor", "by_population", "weights"),
    tr("Traffic counts"): ("counts", "fit_counts", "count_period", "car_share", "occupancy"),
    tr("Export and settings"): ("export", "out", "fewest_people"),
}
_INPUTS = ("zones", "weights", "counts", "screenlines")
_NOT_FOR_QUESTIONS = ("out", "export", "roads", "places", "baseline", "screenlines")


class FlowsPage(Page):
    """Counts the result that the Match page shows."""

    def __init__(self, iface: QgisInterface, data: Choices, routes: Callable[[], str]) -> None:
        """`routes` returns the file of that result, or ""."""
        super().__init__(iface, data, result := FlowsResult(iface))
        self.result, self._routes = result, routes
        self._question = self._title = ""  # that the running job answers, if any, and its name
        self._asked: dict[str, Any] = {}  # what is kept with its result
        self.editors = {
            "dates": DatesBox(self.choices),
            "periods": PeriodsBox(self.choices),
            "baseline": (baseline := BaselineBox(self.choices)),
        }
        self.source = Status()
        self.inputs = {name: InputBox(FLOWS[name], data, iface) for name in _INPUTS}
        self.figures = QComboBox()
        self.figures.addItems(
            [tr("Protected figures, to publish"), tr("Exact figures: personal data")]
        )
        self.figures.setToolTip(
            tr(
                "Protected figures carry noise, and those from few people are withheld or"
                " estimated. Exact ones can show where one person went."
            )
        )
        self._offer(FLOWS, tr("Count flows"))
        mode = QWidget()
        QFormLayout(mode).addRow(tr(FLOWS["mode"].label), Field(FLOWS["mode"], self.choices))
        mode.layout().setContentsMargins(0, 0, 0, 0)
        groups = [self._group(title, names) for title, names in _GROUPS.items()]
        stack(self, result, self.source, mode, *groups, self.figures, self.runner)

        self._show_figures()
        self.choices.changed.connect(self._show_figures)
        self.figures.activated.connect(self._choose_figures)
        self.show_source()
        result.questions.asked.connect(self.ask)
        result.changed.connect(baseline.refresh)
        self.runner.succeeded.connect(baseline.refresh)

    def show_source(self) -> None:
        """Say which result would be counted."""
        name = Path(self._routes()).stem
        self.source.tell(
            tr("Counts the trips of “{}”.", name) if name else tr("Match some records first.")
        )

    def ask(self, question: str, own: Mapping[str, Any]) -> None:
        """Put a question to the trips behind the flows on the map, counted as those were."""

        def prepare() -> Run:
            whole = self.result.all_traffic
            facts, layer = results.facts_of(whole), results.layers_of(whole)["link_volumes"]
            stated = {n: facts[n] for n in ("routes", "mode", "fewest_people") if n in facts}
            given = {**facts.get("settings", self._settings()), **stated}
            values = {
                name: results.located(layer, value) if FLOWS[name].kind.is_path else value
                for name, value in given.items()
                if name not in _NOT_FOR_QUESTIONS
            }
            if not values.get("fit_counts"):  # they would only be checked
                values.pop("counts", None)
            if question != "link":
                values["only_questions"] = True
            self._question, self._asked = question, {"asked_of": whole}
            return prepare_run(self, FLOWS, {**with_layers(values), **own})

        self.runner.start(prepare)

    def _group(self, title: str, names: tuple[str, ...]) -> QgsCollapsibleGroupBox:
        box = QgsCollapsibleGroupBox(title)
        box.setToolTip(tr("Flows can be counted without any of this."))
        form = QFormLayout(box)
        for name in names:
            if name in self.inputs:
                form.addRow(self.inputs[name])
            elif name == "periods":
                form.addRow(self.editors[name])
            else:
                editor = self.editors.get(name) or Field(FLOWS[name], self.choices)
                form.addRow(tr(FLOWS[name].label), editor)
        box.setCollapsed(True)
        return box

    def _show_figures(self) -> None:
        self.figures.setCurrentIndex(is_exact(self.choices.values))

    def _choose_figures(self, wants_exact: int) -> None:
        if wants_exact != is_exact(self.choices.values):
            self.choices.choose("fewest_people", 1 if wants_exact else None)

    def _settings(self) -> dict[str, Any]:
        shared = {n: v for n, v in self._data.values.items() if n in (*_INPUTS, "columns", "crs")}
        if "export" in self.choices.values and "roads" in self._data.values:
            shared["roads"] = self._data.values["roads"]
        return {**shared, **self.choices.values}

    def _values(self, job: Job) -> dict[str, Any]:
        if not (routes := self._routes()):
            raise JobError(tr("Match some records, or find their stays, on the Match page first."))
        self._question, self._asked = "", {"settings": self._settings()}
        values = {**self._settings(), "routes": routes}
        if (stays := results.layers_of(results.current(ANNOTATE)).get("places")) is not None:
            values["places"] = results.file_of(stays)
        return values

    def _group_name(self, summary: Any) -> str:
        name = self._title or super()._group_name(summary)
        return tr("{} (personal data)", name) if is_exact(summary) else name

    def _load(self, task: JobTask) -> None:
        view, look = self.result.view.currentText(), self.result.look
        results.amend(task.layers, **self._asked)
        self._title = self._name_of(task) if self._question else ""
        self.result.drop_selection()
        if self._question in ("", "link"):
            super()._load(task)
        elif task.layers:
            results.add_answer(task.layers, self._group_name(task.summary), self._asked["asked_of"])
            results.bring_forward(self._asked["asked_of"])
        is_new = self._question in ("", "link")
        if is_new or (view, look) != (self.result.view.currentText(), self.result.look):
            self.result.carry_over(view, look, shows_change=not self._question)
        else:  # a city's bands take seconds to draw again
            self.result.changed.emit()
        self.reveal_asked.emit(self.result.view)

    def _name_of(self, task: JobTask) -> str:
        """Return what to call the answer to a question: by its streets, or else by a number."""
        title, layer = QUESTIONS[self._question][0], task.layers[0]
        rows = list(layer.getFeatures()) if self._question == "junction" else []
        if link := task.summary.get("select_link"):
            rows = results.rows(self.result.all_links(), "link_id", link)
            return tr("Traffic on {}", next(iter(_streets(rows, "name")), tr("link {}", link)))
        if streets := _streets(rows, "from_name"):
            return f"{title}: {' / '.join(streets[:2])}"
        groups = map(results.group_of, results.answers_of(self._asked["asked_of"]))
        taken = {group.name().partition(" (")[0] for group in groups if group is not None}
        return next(name for n in count(1) if (name := f"{title} {n}") not in taken)


def _streets(rows: list[QgsFeature], column: str) -> list[str]:
    named = (row[column] for row in rows if column in row.fields().names())
    return list(dict.fromkeys(filter(None, named)))
