"""An editor for each kind of parameter."""

from __future__ import annotations

import html
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from qgis.core import QgsCoordinateReferenceSystem, QgsProject
from qgis.gui import (
    QgsCheckableComboBox,
    QgsDoubleSpinBox,
    QgsFileWidget,
    QgsFilterLineEdit,
    QgsMapLayerComboBox,
    QgsProjectionSelectionWidget,
)
from qgis.PyQt.QtCore import QSignalBlocker, pyqtBoundSignal, pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QComboBox, QFileDialog, QWidget

from ...core.parameters import PERIODS, Kind, Parameter
from .. import compat
from ..layers import results
from ..state import Choices, crs_by_input
from ..translation import tr
from .basic import fill_row, tool_button
from .editors import COVERAGES, MATCHERS, TimezoneBox, WordOrFilePicker

FILE_FILTERS = {
    Kind.TABLE: tr(
        "Tables (*.csv *.csv.gz *.tsv *.txt *.xlsx *.parquet *.gpkg *.shp *.geojson *.pbf)"
    ),
    Kind.LINES: tr("Roads (*.pbf *.osm *.gpkg *.shp *.geojson *.fgb)"),
    Kind.MODEL: tr("Models (*.safetensors)"),
    Kind.MATCHER: tr("Models (*.safetensors)"),
    Kind.COVERAGE: "GeoPackage (*.gpkg)",
    Kind.OUTPUT_MODEL: tr("Models (*.safetensors)"),
    Kind.OUTPUT_FILE: "GeoPackage (*.gpkg)",
    Kind.OUTPUT_PAGE: "HTML (*.html)",
}


class _Editor(NamedTuple):
    widget: QWidget
    edited: pyqtBoundSignal
    read: Callable[[], Any]
    write: Callable[[Any], object]


class Field(QWidget):
    """A parameter's editor, kept in step with the choices. A default counts as no choice."""

    def __init__(self, parameter: Parameter, choices: Choices) -> None:
        super().__init__()
        self.setObjectName(parameter.name)
        self._parameter = parameter
        self._choices = choices
        self._editor = _EDITORS[parameter.kind](parameter)
        self.widget = self._editor.widget
        self.widget.setToolTip(tr(parameter.help))
        fill_row(self, self.widget)
        self._show_choice()
        self._editor.edited.connect(self._choose)
        choices.changed.connect(self._show_choice)

    def _choose(self) -> None:
        value = self._editor.read()
        is_default = value == self._parameter.default
        self._choices.choose(self._parameter.name, None if is_default else value)

    def _chosen(self) -> Any:
        return self._choices.values.get(self._parameter.name, self._parameter.default)

    def _show_choice(self) -> None:
        if (value := self._chosen()) != self._editor.read():
            with QSignalBlocker(self.widget):
                self._editor.write(value)


class CrsField(Field):
    """The editor of one input's CRS."""

    def __init__(self, parameter: Parameter, choices: Choices, table: str) -> None:
        self._table = table
        super().__init__(parameter, choices)
        self.widget.setToolTip(tr("This input's CRS, if it does not state the right one."))

    def _choose(self) -> None:
        chosen = crs_by_input(super()._chosen())
        if crs := self._editor.read():
            chosen[self._table] = crs
        else:
            chosen.pop(self._table if self._table in chosen else "", None)
        self._choices.choose(self._parameter.name, chosen)

    def _chosen(self) -> Any:
        chosen = crs_by_input(super()._chosen())
        return chosen.get(self._table, chosen.get(""))


class SourcePicker(QWidget):
    """Picks one of the project's layers, or a file without loading it."""

    picked = pyqtSignal()

    def __init__(self, parameter: Parameter) -> None:
        super().__init__()
        self._parameter = parameter
        self.source: str | None = None  # a layer's id or a path
        self.layers = QgsMapLayerComboBox()
        kinds = compat.LayerFilter
        self.layers.setFilters(
            kinds.LineLayer if parameter.kind is Kind.LINES else kinds.VectorLayer
        )
        self.layers.setAllowEmptyLayer(True)
        self.layers.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        # Not `layerChanged`: the box moves to another layer by itself when layers come and go.
        self.layers.activated.connect(self._pick_item)
        buttons = [tool_button("mActionFileOpen.svg", tr("Choose a file"), self.browse)]
        if parameter.takes_folder:
            buttons += [
                tool_button("mActionAddGroup.svg", tr("Choose a folder of files"), self._folder)
            ]
        fill_row(self, self.layers, *buttons)
        self.show_source(None)
        QgsProject.instance().layersAdded.connect(self._leave_out_results)
        self._leave_out_results()

    def show_source(self, source: str | None) -> None:
        """Show a choice that was made elsewhere."""
        self.source = source
        layer = QgsProject.instance().mapLayer(source or "")
        file = None if layer else source
        self.layers.setAdditionalItems([Path(file).name] if file else [])
        self.layers.setToolTip(f"<p>{html.escape(file or tr(self._parameter.help))}</p>")
        if layer:
            self.layers.setLayer(layer)
        else:
            self.layers.setCurrentIndex(self.layers.count() - 1 if file else 0)

    def browse(self) -> None:
        """Ask for a file."""
        filters = tr("{};;All files (*)", FILE_FILTERS[self._parameter.kind])
        path, _ = QFileDialog.getOpenFileName(self, tr(self._parameter.label), "", filters)
        if path:
            self._pick(path)

    def _folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, tr(self._parameter.label)):
            self._pick(path)

    def _pick_item(self, index: int) -> None:
        if layer := self.layers.currentLayer():
            self._pick(layer.id())
        elif index == 0:
            self._pick(None)

    def _pick(self, source: str | None) -> None:
        self.show_source(source)
        self.picked.emit()

    def _leave_out_results(self) -> None:
        self.layers.setExceptedLayerList(results.all_layers(backdrops=True))


def crs_text(crs: QgsCoordinateReferenceSystem) -> str | None:
    """Return a CRS as the engine reads it. It knows no code that is private to QGIS."""
    if not crs.isValid():
        return None
    return crs.authid() if crs.authid().startswith("EPSG:") else crs.toWkt()


def _source(parameter: Parameter) -> _Editor:
    picker = SourcePicker(parameter)
    return _Editor(picker, picker.picked, lambda: picker.source, picker.show_source)


def _file(parameter: Parameter) -> _Editor:
    box = QgsFileWidget()
    box.setFilter(FILE_FILTERS.get(parameter.kind, ""))
    box.lineEdit().setPlaceholderText(tr(parameter.hint))
    if parameter.kind is Kind.OUTPUT_FOLDER:
        box.setStorageMode(QgsFileWidget.StorageMode.GetDirectory)
    elif parameter.kind is not Kind.MODEL:
        box.setStorageMode(QgsFileWidget.StorageMode.SaveFile)
        box.setConfirmOverwrite(False)  # asked when the job starts
    return _Editor(box, box.fileChanged, box.filePath, lambda path: box.setFilePath(path or ""))


def _word_or_file(parameter: Parameter) -> _Editor:
    words = COVERAGES if parameter.kind is Kind.COVERAGE else MATCHERS
    picker = WordOrFilePicker(tr(parameter.label), words, FILE_FILTERS[parameter.kind])
    return _Editor(picker, picker.picked, picker.box.currentData, picker.show_value)


def _text(parameter: Parameter) -> _Editor:
    box = QgsFilterLineEdit()
    box.setPlaceholderText(tr(parameter.hint))
    return _Editor(box, box.valueChanged, lambda: box.text().strip() or None, box.setText)


def _zone(parameter: Parameter) -> _Editor:
    box = TimezoneBox()
    if tr(parameter.hint):
        box.setItemText(0, tr(parameter.hint))
    return _Editor(box, box.currentIndexChanged, box.currentData, box.show_zone)


def _crs(parameter: Parameter) -> _Editor:
    box = QgsProjectionSelectionWidget()
    box.setOptionVisible(QgsProjectionSelectionWidget.CrsOption.CrsNotSet, True)
    box.setNotSetText(tr("Not set"))
    return _Editor(
        box,
        box.crsChanged,
        lambda: crs_text(box.crs()),
        lambda text: box.setCrs(QgsCoordinateReferenceSystem(text or "")),
    )


def _choice(parameter: Parameter) -> _Editor:
    box = QComboBox()
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    for choice in (*([] if parameter.default else [None]), *parameter.choices):
        box.addItem(tr(PERIODS.get(choice, choice) if choice else parameter.hint), choice)
    return _Editor(
        box,
        box.currentIndexChanged,
        box.currentData,
        lambda choice: box.setCurrentIndex(max(box.findData(choice), 0)),
    )


def _several(parameter: Parameter) -> _Editor:
    box = QgsCheckableComboBox()
    box.addItems(parameter.choices)
    box.setDefaultText(tr(parameter.hint))

    def write(chosen: list[str] | None) -> None:
        box.deselectAllOptions()
        box.setCheckedItems(chosen or [])

    return _Editor(box, box.checkedItemsChanged, lambda: box.checkedItems() or None, write)


def _flag(parameter: Parameter) -> _Editor:
    box = QCheckBox()
    return _Editor(box, box.toggled, box.isChecked, box.setChecked)


def _number(parameter: Parameter) -> _Editor:
    box = QgsDoubleSpinBox()
    low, high = parameter.limits or (-1e9, 1e9)
    # Steps of the default's size; decimals for a part of that, and for the lower limit.
    step = min(1, _power_of_ten(float(parameter.default or high / 100)))
    finest = min(step / (10 if parameter.default or step == 1 else 100), _power_of_ten(low or 1))
    box.setDecimals(0 if parameter.kind is Kind.INTEGER else round(-math.log10(finest)))
    box.setSingleStep(step)
    box.setRange(low, high)
    box.setSuffix(f" {parameter.unit}".rstrip())
    box.setClearValue(float(parameter.default or 0), tr(parameter.hint))
    box.clear()
    return _Editor(box, box.valueChanged, box.value, box.setValue)


def _power_of_ten(number: float) -> float:
    return 10.0 ** math.floor(math.log10(abs(number)))


_EDITORS: dict[Kind, Callable[[Parameter], _Editor]] = {
    Kind.TABLE: _source,
    Kind.LINES: _source,
    Kind.MODEL: _file,
    Kind.MATCHER: _word_or_file,
    Kind.COVERAGE: _word_or_file,
    Kind.OUTPUT_FILE: _file,
    Kind.OUTPUT_MODEL: _file,
    Kind.OUTPUT_PAGE: _file,
    Kind.OUTPUT_FOLDER: _file,
    Kind.TEXT: _text,
    Kind.EXTENT: _text,
    Kind.CRS: _crs,
    Kind.TIMEZONE: _zone,
    Kind.CHOICE: _choice,
    Kind.CHOICES: _several,
    Kind.INTEGER: _number,
    Kind.NUMBER: _number,
    Kind.FLAG: _flag,
}
