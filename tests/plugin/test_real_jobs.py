"""A cloudy province year after year, and one target on drone imagery, through the dock."""

import numpy as np
import pytest
import rasterio
from affine import Affine
from qgis.core import QgsPalettedRasterRenderer, QgsProject
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QFileDialog, QPushButton

from analyst import cells
from helpers import read
from landscapes import write_raster
from products import CLOUD, drone_site, province, write_dem, write_year


def add_products(analyst, picker, folder, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(folder))
    analyst.click(picker.products)
    analyst.finish()
    dialog = analyst.dialog()
    bands = dialog.tree.topLevelItem(0).child(0)
    shown = [bands.child(row).text(0) for row in range(bands.childCount())]
    analyst.photograph("products", dialog)
    dialog.accept()
    analyst.qtbot.wait(300)
    return shown


def test_a_cloudy_province_year_after_year(analyst, tmp_path, monkeypatch):
    land, form, tab = province(), analyst.dock.domains.form, analyst.dock.map
    write_year(tmp_path / "2021", land, 2021)
    land.labels(radius=5).to_file(tmp_path / "labels.gpkg")
    dem, labels = (
        analyst.raster(write_dem(tmp_path / "2021" / "dem.tif")),
        analyst.vector(tmp_path / "labels.gpkg"),
    )
    analyst.wait()
    assert add_products(analyst, form.imagery, tmp_path / "2021", monkeypatch)[0].startswith(
        "B02 blue: T17"
    )
    analyst.click(form.imagery.details)
    details = analyst.dialog()
    details.extra.setCheckedItems([dem.name()])
    analyst.photograph("details", details)
    details.accept()
    form.labels.setLayer(labels)
    analyst.click(form.add)
    analyst.finish()
    assert analyst.session.report["domains"][0]["bands"] == 6

    tab.area.setCurrentText("The whole raster")
    with rasterio.open(analyst.segment().source()) as mosaic:
        mapped = mosaic.read(
            1, window=mosaic.window(*land.transform @ (0, 200), *land.transform @ (320, 0))
        )
    assert (mapped == land.truth + 1)[CLOUD].mean() > 0.85
    assert [row[0] for row in cells(tab.outcome.areas)] == land.names
    assert not tab.outcome.caveat.text()

    column, row = (
        ~land.transform @ land.labels(5).query("cover == 'forest'").centroid.iloc[0].coords[0]
    )
    felled = land.parcels == land.parcels[int(row), int(column)]
    land.values[:, felled] = land.values[:, land.truth == 0][:, : felled.sum()]
    write_year(tmp_path / "2023", land, 2023, offset=1010)
    add_products(analyst, tab.raster, tmp_path / "2023", monkeypatch)
    analyst.click(tab.start)
    analyst.wait()
    message = analyst.desktop.bar.currentItem()
    assert "baseline 04.00" in message.text()
    (button,) = (b for b in message.findChildren(QPushButton) if b.text() == "Bands and masks…")
    button.click()
    details = analyst.dialog()
    assert details.extra.checkedItems() == [dem.name()]
    for typed in ("-1,000", "-1000"):
        assert details.isVisible()
        for image in details.rows:
            image.offset.setText(typed)
        details.accept()
    analyst.segment()
    assert "Accuracy was not measured" in tab.outcome.caveat.text()
    analyst.photograph("mosaic")

    analyst.dock.tabs.setCurrentIndex(0)
    analyst.click(analyst.dock.domains.list.extend)
    form.imagery.choose(tab.raster.layers())
    analyst.click(form.review.check)
    analyst.finish()
    assert form.review.list.item(0).text() == "forest, mapped as crops"
    form.review.list.setCurrentRow(0)
    analyst.photograph("review")
    analyst.click(form.add)
    analyst.finish()
    assert len(analyst.session.report["domains"][0]["contributions"]) == 2
    assert form.review.list.item(0).text() == "forest, mapped as crops"


def test_one_target_on_a_new_site(analyst, tmp_path, large_weights):
    site, form, tab = drone_site(tmp_path / "1"), analyst.dock.domains.form, analyst.dock.map
    shrubs, plots = analyst.vector(site.shrubs, "shrub"), analyst.vector(site.plots, "plots")
    assert form.within.currentLayer() is None
    form.within.setLayer(plots)
    analyst.start_adding("sites", analyst.raster(site.image), shrubs)
    analyst.wait()
    assert "shrub: precision" in analyst.desktop.bar.currentItem().text()
    assert "own 0.03 m a pixel" in analyst.desktop.bar.currentItem().text()
    analyst.photograph("target")
    analyst.finish()
    assert analyst.session.report["backbone"] == large_weights.record.name
    assert form.strategy.backbone.currentText() == "Large"

    other = drone_site(tmp_path / "2", seed=1)
    tab.raster.combo.setLayer(image := analyst.raster(other.image, "week 2"))
    analyst.look_at(image)
    layer = analyst.segment()

    def shown():
        block = layer.renderer().block(1, layer.extent(), layer.width(), layer.height())
        return np.count_nonzero(np.frombuffer(bytes(block.data()), np.uint8)[3::4])

    true = np.count_nonzero(other.truth & other.valid)
    assert shown() == pytest.approx(true, rel=0.05)
    before, area = shown(), cells(tab.outcome.areas)[1][1]
    tab.outcome.slider.setValue(85)
    assert analyst.session.idle
    assert shown() == np.count_nonzero((read(layer.source()) >= 85) & other.valid) < before
    assert cells(tab.outcome.areas)[1][1] != area
    analyst.photograph("threshold")
    at_85 = shown()
    analyst.segment()
    saved = QgsProject.instance().layerTreeRoot().findLayers()[1].layer()
    assert np.count_nonzero(read(saved.source()) == 1) == at_85


def test_a_target_can_have_the_small_backbone_and_the_next_model_chooses_anew(analyst, tmp_path):
    site, form = drone_site(tmp_path / "1", side=480), analyst.dock.domains.form
    shrubs, box = analyst.vector(site.shrubs, "shrub"), form.strategy.backbone
    form.within.setLayer(analyst.vector(site.plots, "plots"))
    form.advanced.setCollapsed(False)
    box.setCurrentText("Small")
    form.resolution.setValue(0.06)
    analyst.photograph("backbone", form.advanced)
    analyst.add("sites", analyst.raster(site.image), shrubs)
    assert analyst.session.report["backbone_size"] == "small"
    assert not box.isEnabled()
    analyst.session.open(tmp_path / "next.landlore")
    analyst.finish()
    assert (box.isEnabled(), box.currentText()) == (True, "Automatic")


def test_awkward_layers_and_a_legends_names_and_colours(analyst, radar, tmp_path):
    land, folder = radar.landscape, tmp_path / "données 地图, [1]"
    flipped = land.transform @ Affine(1, 0, 0, 0, -1, 200)
    image = analyst.raster(
        write_raster(folder / "a.TIF", land.values[:, ::-1], transform=flipped, driver="GTiff")
    )
    codes = np.array([0, 401, 1200], "uint16")
    labels = analyst.raster(
        write_raster(folder / "l.tif", codes[land.truth], transform=land.transform)
    )
    legend = [("<b>Bâti</b>", "#102030"), ("森林", "#405060"), ("=water's", "#708090")]
    classes = [
        QgsPalettedRasterRenderer.Class(int(code), QColor(colour), name)
        for code, (name, colour) in zip(codes, legend, strict=True)
    ]
    labels.setRenderer(QgsPalettedRasterRenderer(labels.dataProvider(), 1, classes))
    domain = analyst.add("a/b", image, labels)
    assert [(own["name"], own["colour"]) for own in domain["classes"]] == legend
    analyst.look_at(labels)
    assert (read(analyst.segment().source())[::-1] == codes[land.truth]).mean() > 0.9


def test_checked_areas_keep_a_chosen_field_and_go_with_their_layer(analyst, aerial):
    form, labels = (
        analyst.dock.domains.form,
        analyst.vector("Polygon?field=species:string", "a", "memory"),
    )
    plots, _ = (analyst.vector(aerial.labels, name) for name in ("plots", "other"))
    form.labels.setLayer(labels)
    form.field.activated.emit(0)
    form.within.setLayer(plots)
    assert form.field.currentField() == "species"
    QgsProject.instance().removeMapLayer(plots)
    assert form.within.currentLayer() is None
