"""Layers reach the engine as QGIS shows them, not as their files stand."""

import geopandas
import numpy as np
import pytest
import rasterio
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsEditorWidgetSetup,
    QgsFeature,
    QgsGeometry,
    QgsRasterLayer,
    QgsRasterRange,
    QgsVectorLayer,
)

from helpers import read
from landscapes import CRS, write_raster


@pytest.fixture
def handover(package, tmp_path):
    from landlore_qgis.layers.handover import Handover

    return Handover(tmp_path, lambda: False)


@pytest.fixture
def exported(handover):
    from landlore_qgis.layers.labels import VectorInput

    return lambda layer, field: geopandas.read_file(VectorInput(layer, field).hand_over(handover))


@pytest.fixture
def handed_over(handover):
    from landlore_qgis.layers.rasters import RasterInput

    return lambda layer: rasterio.open(RasterInput.of(layer).hand_over(handover))


def feature(layer, wkt, **values):
    made = QgsFeature(layer.fields())
    made.setGeometry(QgsGeometry.fromWkt(wkt))
    for name, value in values.items():
        made[name] = value
    return made


def test_a_filtered_sublayer_with_unsaved_edits(exported, aerial, tmp_path):
    labels, path = aerial.landscape.labels(), tmp_path / "two.gpkg"
    labels.assign(cover="decoy").to_file(path, layer="other")
    labels.to_file(path, layer="mine")
    layer = QgsVectorLayer(f"{path}|layername=mine", "mine")
    layer.setSubsetString("cover IN ('water', 'crops')")
    layer.startEditing()
    water = [f.id() for f in layer.getFeatures("cover = 'water'")]
    layer.deleteFeature(water[0])
    layer.changeAttributeValue(water[1], layer.fields().indexOf("cover"), "pond")
    layer.addFeature(feature(layer, "POLYGON((0 0, 1 0, 1 1, 0 0))", cover="crops"))
    assert exported(layer, "cover")["cover"].value_counts().to_dict() == {
        "crops": (labels["cover"] == "crops").sum() + 1,
        "water": len(water) - 2,
        "pond": 1,
    }
    layer.rollBack()


def test_curves_nulls_and_a_field_called_fid(exported):
    layer = QgsVectorLayer(f"CurvePolygon?crs={CRS}&field=fid:integer", "scratch", "memory")
    circle = "CURVEPOLYGON(CIRCULARSTRING(0 0, 2 0, 0 0))"
    layer.dataProvider().addFeatures([feature(layer, circle, fid=v) for v in (0, 0, None)])
    frame = exported(layer, "fid")
    assert frame["fid"].fillna("none").tolist() == ["0", "0", "none"]
    assert frame.area.tolist() == pytest.approx([np.pi] * 3, rel=0.01)
    assert frame.crs == CRS


def test_an_assigned_crs_and_nodata_reach_the_engine(handed_over, radar, tmp_path):
    values, grid = np.array([[1, 2, 3]], dtype="int16"), radar.landscape.transform
    for index, (own, empty) in enumerate(((None, [False, True, False]), (1, [True, True, False]))):
        path = write_raster(tmp_path / f"{index}.tif", values, transform=grid, crs=None, nodata=own)
        layer = QgsRasterLayer(str(path), "a")
        layer.setCrs(QgsCoordinateReferenceSystem(CRS))
        layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(2, 2)])
        with handed_over(layer) as source:
            assert (source.crs, source.transform) == (CRS, grid)
            assert source.read(1, masked=True).mask[0].tolist() == empty


def test_an_unsaved_memory_layer_with_a_value_map_over_a_plain_picture(analyst, radar, tmp_path):
    path = write_raster(tmp_path / "plain.tif", radar.landscape.values, crs=None)
    image = analyst.raster(path)
    layer = analyst.vector("Polygon?field=kind:integer", "scratch", "memory")
    layer.setCrs(QgsCoordinateReferenceSystem())
    codes = {"built-up": 10, "forest": 20, "water": 30}
    entries = [{name: str(code)} for name, code in codes.items()]
    layer.setEditorWidgetSetup(0, QgsEditorWidgetSetup("ValueMap", {"map": entries}))
    layer.startEditing()
    labels = radar.landscape.labels()
    shapes = labels.affine_transform([0.1, 0, 0, 0.1, -72_000, -396_000])
    for name, shape in zip(labels["cover"], shapes, strict=True):
        layer.addFeature(feature(layer, shape.wkt, kind=codes[name]))

    domain = analyst.add("plain", image, layer)
    assert {score["name"]: score["code"] for score in domain["classes"]} == codes
    analyst.look_at(image)
    mapped = analyst.segment()
    assert mapped.extent() == image.extent()
    assert (read(mapped.source()) == 10 * radar.codes).mean() > 0.9
    layer.rollBack()


def test_messages_name_the_layer_and_keep_its_name_as_text(analyst, radar):
    labels = analyst.vector(radar.labels, "<i>mine</i>")
    labels.setSubsetString("cover = 'water'")
    analyst.start_adding("radar", analyst.raster(radar.image), labels)
    analyst.wait()
    (error,) = analyst.errors()
    assert error.startswith("'&lt;i&gt;mine&lt;/i&gt;' has only one class")


def test_a_raster_out_of_view_is_not_mapped(analyst, model, aerial, radar):
    analyst.session.open(model.path)
    analyst.finish()
    analyst.look_at(analyst.raster(radar.image))
    analyst.dock.map.raster.combo.setLayer(analyst.raster(aerial.image))
    analyst.click(analyst.dock.map.start)
    assert analyst.errors() == ["'aerial' is out of view. Zoom to it."]
