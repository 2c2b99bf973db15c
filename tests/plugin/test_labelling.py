"""From imagery alone to a map: drawing, the live preview, where to label next, and the results."""

import zipfile

import pytest
from qgis.core import QgsGeometry, QgsProject, QgsRectangle, QgsVectorLayerUtils
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QApplication

from helpers import read
from landscapes import AERIAL, generate


def draw(layer, shapes):
    """As QGIS's drawing tool does, once its clicks are in."""
    for shape in shapes:
        geometry = QgsGeometry.fromWkt(shape.wkt)
        layer.addFeature(QgsVectorLayerUtils.createFeature(layer, geometry))


def test_an_analyst_with_only_imagery_labels_it_under_a_live_preview(analyst, qtbot, tmp_path):
    landscape = generate(AERIAL, "uint8", (256, 256), seed=3)
    shapes = {name: own.geometry for name, own in landscape.labels(6).groupby("cover")}
    form, project = analyst.dock.domains.form, QgsProject.instance()
    analyst.look_at(analyst.raster(landscape.write(tmp_path / "field.tif")))
    QApplication.setActiveWindow(analyst.desktop.window)
    with qtbot.waitSignal(analyst.desktop.draw.triggered):
        analyst.click(form.drawing.start)
    labels = form.labels.currentLayer()
    assert labels.source() == str(tmp_path / "field labels.gpkg")

    def previewed():
        qtbot.waitSignal(form.preview.shown, timeout=60_000).wait()
        layer = form.preview.map.layer
        classes = {c.label: c for c in layer.renderer().classes()}
        water = read(layer.source())[landscape.truth == 3] == classes["water"].value
        return {name: c.color.name() for name, c in classes.items()}, water.mean()

    form.preview.box.click()
    draw(labels, shapes["water"])
    qtbot.waitUntil(lambda: "only one class" in form.preview.status.text(), timeout=60_000)
    assert not analyst.errors()
    qtbot.keyClick(analyst.desktop.canvas, "2")
    draw(labels, shapes["forest"])
    colours, found = previewed()
    assert list(colours) == ["forest", "water"]
    assert found > 0.85
    assert form.field.currentField() == "class"

    odd = "it's || 'crops'"
    qtbot.keyClicks(form.drawing.new_class, odd)
    qtbot.keyClick(form.drawing.new_class, Qt.Key.Key_Return)
    draw(labels, shapes["crops"])
    assert list(previewed()[0]) == ["forest", odd, "water"]
    labels.selectByExpression("class = 'forest'")
    qtbot.keyClick(analyst.desktop.canvas, "3")
    analyst.click(form.drawing.relabel)
    assert list(previewed()[0]) == ["grass", odd, "water"]
    labels.undoStack().undo()
    colours = previewed()[0]
    assert list(colours) == ["forest", odd, "water"]
    assert not list(tmp_path.glob("*.landlore"))

    project.write()
    with zipfile.ZipFile(tmp_path / "coast.qgz") as saved:
        assert form.preview.map.layer.source() not in saved.read("coast.qgs").decode()

    analyst.click(form.next_places.find)
    analyst.finish()
    form.next_places.list.setCurrentRow(1)
    place, view = (
        QgsRectangle(*form.next_places.list.places[1]["bounds"]),
        analyst.desktop.canvas.extent(),
    )
    assert view.center().distance(place.center()) < 1

    analyst.click(form.add)
    analyst.finish()
    assert {
        c["name"]: c["colour"] for c in analyst.session.report["domains"][0]["classes"]
    } == colours
    assert not project.mapLayersByName("Preview")


@pytest.fixture
def mapping(analyst, model, aerial):
    analyst.session.open(model.path)
    analyst.finish()
    analyst.look_at(analyst.raster(aerial.image))
    return analyst.dock.map


def test_selected_polygons_are_mapped_with_confidence_and_outlines(analyst, mapping, aerial):
    plots = analyst.vector(aerial.labels)
    plots.selectByIds([1, 2])
    mapping.area.setCurrentText("Inside polygons")
    mapping.confidence.click()
    mapping.polygons.click()
    mapping.min_area.setValue(2)
    analyst.segment()
    confidence, mapped, polygons = (
        n.layer() for n in QgsProject.instance().layerTreeRoot().findLayers()[:3]
    )
    assert ((read(confidence.source()) <= 100) == (read(mapped.source()) > 0)).all()
    area = sum(feature.geometry().area() for feature in plots.selectedFeatures())
    assert sum(feature["area"] for feature in polygons.getFeatures()) == pytest.approx(area, 0.1)


def test_a_long_job_states_its_time_and_size_and_waits(analyst, mapping, aerial, tmp_path):
    from osgeo import gdal

    large = gdal.Translate(
        str(tmp_path / "large.vrt"), str(aerial.image), srcWin=[0, 0, 60_000, 50_000]
    )
    large.FlushCache()
    mapping.raster.choose([analyst.raster(tmp_path / "large.vrt")])
    mapping.area.setCurrentText("The whole raster")
    analyst.dock.tabs.setCurrentIndex(1)
    analyst.click(mapping.start)
    analyst.finish()
    assert "3,000.0 million pixels will take about" in analyst.dialog().text()
    assert "at most 4.0 GB" in analyst.dialog().text()
    analyst.dialog().reject()
    assert analyst.session.idle


def test_the_holdout_becomes_a_layer_and_the_report_opens(analyst, mapping, monkeypatch):
    opened, tab = [], analyst.dock.forgetting
    monkeypatch.setattr("qgis.PyQt.QtGui.QDesktopServices.openUrl", opened.append)
    analyst.dock.tabs.setCurrentIndex(2)
    for button in (tab.holdout, tab.open_report):
        analyst.click(button)
        analyst.finish()
    (layer,) = QgsProject.instance().mapLayersByName("aerial hold-out")
    assert {feature["label"] for feature in layer.getFeatures()} == set(AERIAL)
    assert opened[0].toLocalFile() == str(analyst.session.maps_folder / "report.html")
