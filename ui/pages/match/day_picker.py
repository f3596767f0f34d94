"""Picking one day of one user, in a result that has stays."""

from __future__ import annotations

from datetime import date

from qgis.core import QgsDateTimeRange, QgsFeature
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QSize, Qt, QTimeZone, pyqtSignal
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QComboBox, QListWidget, QListWidgetItem, QWidget

from ...layers import picking, results
from ...layers.symbols import colour_of
from ...translation import tr
from ...widgets.basic import arrows, id_box, row, stack
from .diary import Diary, is_stay

_LISTED_LINES = 8


class DayPicker(QWidget):
    """Lists the day's stays and trips, and shows them on the map."""

    changed = pyqtSignal()  # the user or the day
    picked = pyqtSignal(str, str)  # the result, and the id of the trip whose records show, or ""

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__()
        self._iface = iface
        self.user_id = id_box(tr("User id"), self._go_to)
        self.previous_user, self.next_user = arrows(
            tr("Previous user"), tr("Next user"), self._step_user
        )
        self.day = QComboBox()
        self.day.setToolTip(tr("The local days on which the user was seen."))
        self.day.activated.connect(lambda: self._step_day(0))
        self.previous_day, self.next_day = arrows(
            tr("Previous day"), tr("Next day"), self._step_day
        )
        self._day_row = row(self.day, self.previous_day, self.next_day)
        self.entries = QListWidget()
        self.entries.setIconSize(QSize(1, 1) * (self.fontMetrics().height() / 2))
        self.entries.setToolTip(tr("The day, in local time. Click a trip to see its records."))
        self.entries.setFixedHeight((self.fontMetrics().height() + 2) * _LISTED_LINES)
        self.entries.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.entries.setWordWrap(True)
        self.entries.currentRowChanged.connect(self._draw)
        stack(
            self, row(self.user_id, self.previous_user, self.next_user), self._day_row, self.entries
        )
        self.use("", QTimeZone.utc())

    def use(self, result: str, zone: QTimeZone) -> None:
        """Turn to a result, with nobody picked."""
        self._result, self._zone = result, zone
        self._load("")
        self._list_day()

    def period(self) -> QgsDateTimeRange | None:
        """Return the picked day, if any."""
        return self._diary.period(self._date()) if self.user else None

    def pick(self, feature: QgsFeature | None) -> None:
        """Show the user and the day of a stay or a trip, or nobody."""
        if feature is None:
            self.use(self._result, self._zone)
            return
        if feature.fieldNameIndex("user_id") < 0:  # a row of the unmatched trips
            trips = results.layers_of(self._result).get("trips")
            self.pick(next(iter(results.rows(trips, "trip_id", feature["trip_id"])), None))
            return
        self._load(feature["user_id"])
        entry = self._diary.entry_for(feature)
        if entry not in self._diary.entries(self._date()):
            self.day.setCurrentIndex(self._diary.days.index(self._diary.day_of(entry["start"])))
        self._list_day()
        self.entries.setCurrentRow(self._listed.index(entry))

    def _date(self) -> date:
        return self._diary.days[self.day.currentIndex()] if self.user else date.min

    def _load(self, user: str) -> None:
        """Read a user's diary, and keep to the same day if they were seen on it."""
        self._diary = Diary(results.layers_of(self._result) if user else {}, user, self._zone)
        self.user = user if self._diary.days else ""
        self.user_id.setText(user)
        shown = self.day.currentText()
        self.day.clear()
        self.day.addItems(f"{day:%a} {day.day} {day:%b %Y}" for day in self._diary.days)
        self.day.setCurrentText(shown)

    def _list_day(self) -> None:
        self.entries.clear()
        self._listed = self._diary.entries(self._date())
        if self.user:
            for entry, line in zip(self._listed, self._diary.lines(self._date())):
                # A trip's colour is clear, and only keeps its text in line with the stays'.
                colour = colour_of(entry["kind"]) if is_stay(entry) else QColor(0, 0, 0, 0)
                QListWidgetItem(line, self.entries).setData(Qt.ItemDataRole.DecorationRole, colour)
        elif self.user_id.text():
            self.entries.addItem(tr("No stay or trip has that user."))
        else:
            self.entries.addItem(tr("Pick a user, here or on the map, to see their day."))
        self._day_row.setEnabled(bool(self.user))
        self._draw(-1)
        self.changed.emit()

    def _draw(self, current: int) -> None:
        trips = {n: entry["trip_id"] for n, entry in enumerate(self._listed) if not is_stay(entry)}
        stays = self._diary.stay_marks(self._date())
        picking.show_picked(self._result, trips.get(current, ""), list(trips.values()), stays)
        self.picked.emit(self._result, trips.get(current, ""))

    def _go_to(self, user: str) -> None:
        self._load(user)
        self._step_day(0)

    def _step_user(self, step: int) -> None:
        stays = results.layers_of(self._result).get("stays")
        if (stay := picking.neighbour(stays, self._diary.stays, step)) is not None:
            self._go_to(stay["user_id"])

    def _step_day(self, step: int) -> None:
        picking.clear_selection(self._result)
        self.day.setCurrentIndex((self.day.currentIndex() + step) % max(self.day.count(), 1))
        self._list_day()
        drawn = (entry.geometry() for entry in self._listed if entry.hasGeometry())
        results.zoom(self._iface, (shape.boundingBox() for shape in drawn))
