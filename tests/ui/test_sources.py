from threading import Event

import pytest
from qgis.core import QgsCoordinateReferenceSystem, QgsFeature, QgsField, QgsVectorLayer
from qgis.PyQt.QtCore import QDateTime, Qt

from celltrail.ui import sources
from celltrail.ui.errors import CancelledError

CHANGES = {
    "filter": lambda layer: layer.setSubsetString("FID > 1"),
    "crs": lambda layer: layer.setCrs(QgsCoordinateReferenceSystem("EPSG:3857")),
    "edit": lambda layer: layer.startEditing() and layer.deleteFeature(1),
    "virtual field": lambda layer: layer.addExpressionField("1", QgsField("speed")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_only_an_untouched_file_goes_by_path(town, change):
    layer = QgsVectorLayer(town["roads"])
    assert sources.plain_path(layer) == town["roads"]
    CHANGES[change](layer)
    assert sources.plain_path(layer) is None


def test_an_export_has_the_layer_as_it_was_with_its_ids_and_offsets(tmp_path):
    layer = QgsVectorLayer("None?field=fid:string&field=time:datetime", "a/b", "memory")
    for time in ("2024-05-06T07:00:00Z", "2024-05-06T08:00:00+02:00", "2024-05-06T09:00:00"):
        feature = QgsFeature(layer.fields())
        feature.setAttributes(["007", QDateTime.fromString(time, Qt.DateFormat.ISODate)])
        layer.dataProvider().addFeature(feature)
    layer.startEditing()
    layer.deleteFeature(1)
    export = sources.Export(layer)
    layer.deleteFeature(2)

    copy = QgsVectorLayer(export.read(tmp_path / "records", Event()))
    assert [(f["fid"], f["time"], f["celltrail_fid"]) for f in copy.getFeatures()] == [
        ("007", "2024-05-06T08:00:00.000+02:00", 2),
        ("007", "2024-05-06T09:00:00.000", 3),
    ]


def test_an_export_can_be_cancelled(records_layer, tmp_path):
    stop = Event()
    stop.set()
    with pytest.raises(CancelledError):
        sources.Export(records_layer).read(tmp_path / "records", stop)
