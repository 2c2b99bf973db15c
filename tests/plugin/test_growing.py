"""A model that grows, and scene labels, through the dock."""

import csv
from pathlib import Path

import numpy as np
import pytest
from qgis.core import QgsExpression, QgsExpressionContext, QgsProject, QgsRectangle
from qgis.PyQt.QtCore import QPoint, Qt
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QPushButton, QTableWidget

from analyst import cells
from helpers import Site, read, scene_folders
from landscapes import AERIAL, Cover, generate, write_raster

BOG = Cover((150, 60, 160), 6, 2)


@pytest.fixture
def working(analyst, model, monkeypatch):
    """An analyst who has the model of "aerial" open, and says yes when asked."""
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    analyst.session.open(model.path)
    analyst.finish()
    return analyst


def elsewhere(analyst, folder, covers):
    landscape = generate(covers, "uint8", (256, 256), 0.5, (730_000, 3_960_000), 40, seed=7)
    site = Site.write(folder, "site", landscape)
    return analyst.raster(site.image), analyst.vector(site.labels)


def test_the_domain_is_chosen_and_strange_imagery_is_offered_as_a_new_one(
    working, aerial, tmp_path
):
    tab, bar = working.dock.map, working.desktop.bar
    assert tab.domain.currentText() == "Automatic"
    working.look_at(working.raster(aerial.image))
    working.click(tab.start)
    working.wait()
    assert bar.currentItem().text() == "Mapped 'aerial' with the domain 'aerial'."

    stripes = np.arange(256) // 6 % 2 * np.full((3, 256, 1), [[[250]], [[9]], [[200]]])
    grid = aerial.landscape.transform
    strange = working.raster(
        write_raster(tmp_path / "s.tif", stripes.astype("uint8"), transform=grid)
    )
    tab.raster.combo.setLayer(strange)
    working.dock.tabs.setCurrentIndex(1)
    working.click(tab.start)
    working.wait()
    assert QgsProject.instance().mapLayersByName("s map (aerial)")
    assert "No domain resembles 's'" in bar.currentItem().text()
    working.click(bar.currentItem().findChild(QPushButton))
    assert working.dock.tabs.currentIndex() == 0
    assert working.dock.domains.form.imagery.layers() == [strange]


def test_extend_retrain_undo_and_remove_a_part(working, tmp_path):
    domains, form = working.dock.domains.list, working.dock.domains.form
    image, labels = elsewhere(working, tmp_path, {"bog": BOG, "water": AERIAL["water"]})

    def class_names():
        working.finish()
        return [score["name"] for score in working.session.report["domains"][0]["classes"]]

    working.click(domains.extend)
    assert form.title.text() == "Extend aerial"
    working.add("", image, labels)
    assert class_names() == [*AERIAL, "bog"]
    assert cells(domains.table)[0][:4] == ["aerial", "3", "5", "2"]
    assert working.dock.forgetting.chart.lines[-1].name == "before learning"

    labels.startEditing()
    for feature in labels.getFeatures("cover = 'bog'"):
        labels.changeAttributeValue(feature.id(), labels.fields().indexOf("cover"), "heath")
    form.labels.setLayer(None)
    working.change("Retrain part 2")
    assert form.labels.currentLayer() is labels
    working.click(form.add)
    assert class_names() == [*AERIAL, "heath"]
    labels.rollBack()

    working.click(domains.undo)
    assert class_names() == [*AERIAL, "bog"]
    working.change("Remove part 2")
    assert class_names() == list(AERIAL)
    assert not domains.undo.isEnabled()
    working.change("Remove domain")
    working.finish()
    assert domains.welcome.isVisible()


def test_known_class_names_are_suggested(working, tmp_path):
    covers = {"farmland": AERIAL["crops"], "Water": AERIAL["water"]}
    image, labels = elsewhere(working, tmp_path, covers)
    choices = working.dock.domains.form.same.choices
    assert list(choices) == ["farmland"]
    assert choices["farmland"].itemText(1) == "is crops"
    choices["farmland"].setCurrentIndex(1)
    new = working.add("new", image, labels)
    assert (
        new["classes"][0]["colour"] == working.session.report["domains"][0]["classes"][0]["colour"]
    )
    assert working.session.report["steps"][-1]["before"] > 0.9


def test_rename_recolour_export_and_open(working, aerial, tmp_path, monkeypatch):
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("summer", True))
    working.change("Rename")
    working.finish()
    working.change("Class names")
    colour, name = working.dialog().rows[3]
    colour.setColor(QColor("#00aaff"))
    name.setText("lake")
    working.dialog().accept()
    working.finish()

    answers = iter([tmp_path / "shared.zip", tmp_path / "opened"])
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, **__: (str(next(answers)), ""))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (f"{tmp_path}/shared.zip", ""))
    for entry in (working.dock.model_bar.export, working.dock.model_bar.open_export):
        entry.trigger()
        working.finish()
    assert working.session.model == tmp_path / "opened.landlore"
    assert "cannot be measured again" in working.dock.forgetting.basis.text()
    working.look_at(working.raster(aerial.image))
    mapped = working.segment()
    lake = mapped.renderer().classes()[3]
    assert (mapped.name(), lake.label, lake.color.name()) == (
        "aerial map (summer)",
        "lake",
        "#00aaff",
    )
    assert (read(mapped.source()) == aerial.codes).mean() > 0.9


def test_scene_labels_from_folders_and_from_a_raster(analyst, radar, tmp_path):
    form, tab = analyst.dock.domains.form, analyst.dock.map
    land = scene_folders(tmp_path / "land", {"bog": BOG, "crops": AERIAL["crops"]})
    form.kind.setCurrentIndex(2)
    form.folder.setFilePath(str(land))
    analyst.click(form.add)
    analyst.finish()
    form.kind.setCurrentIndex(0)
    form.chip.setValue(16)
    image = analyst.raster(radar.image)
    analyst.add("<radar>", image, analyst.vector(radar.labels))

    west, north = image.extent().xMinimum(), image.extent().yMaximum()
    analyst.look_at(image, QgsRectangle(west - 2000, north - 900, west + 900, north + 2000))
    assert tab.start.text() == "Label visible"
    grid = analyst.segment()
    cells_across = np.array([grid.extent().width(), grid.extent().height()]) / 160
    assert 36 <= grid.featureCount() == cells_across.prod() < 13 * 15
    assert (grid.extent().xMinimum(), grid.extent().yMaximum()) == (west, north)
    assert [c.label() for c in grid.renderer().categories()] == ["built-up", "forest", "water"]
    assert grid.opacity() < 1
    context = QgsExpressionContext()
    context.setFeature(next(grid.getFeatures("label = 'water'")))
    assert QgsExpression.replaceExpressionText(grid.mapTipTemplate(), context).startswith(
        "<b>water</b> (&lt;radar>)"
    )

    tab.area.setCurrentText("A folder of images")
    tab.images.setFilePath(str(land))
    assert analyst.segment().featureCount() == 10
    with (tmp_path / "coast maps" / "land labels.csv").open() as file:
        assert all(row["label"] == Path(row["file"]).parent.name for row in csv.DictReader(file))

    analyst.dock.tabs.setCurrentIndex(2)
    forgetting = analyst.dock.forgetting
    assert {"Mean (AT)", "Forgotten (ATF)"} <= {row[0] for row in cells(forgetting.steps)}
    assert "All 5 classes together" in forgetting.scenes.summary.text()
    analyst.qtbot.mouseClick(forgetting.scenes.heat, Qt.MouseButton.LeftButton, pos=QPoint(9, 9))
    analyst.finish()
    assert analyst.dialog().pictures.count() == 1
    analyst.dialog().reject()
    analyst.click(forgetting.scenes.enlarge)
    assert cells(analyst.dialog().findChild(QTableWidget))[0][:2] == ["1  bog (land)", "100"]
    analyst.dialog().reject()
