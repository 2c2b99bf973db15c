"""Strategies that train a network, and comparisons, through the dock."""

import psutil
import pytest
from qgis.core import QgsProject
from qgis.PyQt.QtCore import QPoint, Qt
from qgis.PyQt.QtWidgets import QMessageBox

from analyst import JOB_MS, cells
from helpers import BRIEF


def typed(task, **changes):
    return ", ".join(f"{name} = {value}" for name, value in (BRIEF[task] | changes).items())


def choose(analyst, strategy, settings):
    analyst.finish()
    form = analyst.dock.domains.form
    form.advanced.setCollapsed(False)
    form.strategy.strategy.setCurrentText(strategy)
    form.strategy.preset.setCurrentText("quick")
    form.strategy.changes.setText(settings)
    return form.strategy


def accept_the_time(analyst):
    analyst.finish()
    question = analyst.dialog()
    assert "Training will take about" in question.text()
    analyst.click(question.button(QMessageBox.StandardButton.Ok))


def test_dilrs_shows_its_time_and_loss_and_carries_on_after_a_crash(analyst, radar):
    picker = choose(analyst, "multi-task", "")
    assert "keeps its training images" in picker.summary.text()
    choose(analyst, "dilrs", typed("segment", epochs=6, steps=4))
    assert "keeps" not in picker.summary.text()
    layers, curve = (
        (analyst.raster(radar.image), analyst.vector(radar.labels)),
        analyst.dock.job_bar.curve,
    )

    analyst.start_adding("radar", *layers)
    accept_the_time(analyst)
    analyst.qtbot.waitUntil(lambda: len(curve.bins) > 5, timeout=JOB_MS)
    assert curve.isVisible()
    trainer, warm = analyst.session.task.engine.pid, analyst.session.engine.pid
    psutil.Process(trainer).kill()
    analyst.wait()
    assert "stopped unexpectedly" in analyst.errors()[0]
    assert analyst.session.engine.pid == warm != trainer

    said = []
    analyst.session.said.connect(lambda message, _: said.append(message))
    analyst.start_adding("radar", *layers)
    accept_the_time(analyst)
    analyst.finish()
    assert any("carries on after epoch" in message for message in said)
    assert analyst.session.report["strategy"] == "dilrs"
    assert not picker.strategy.isEnabled()
    (remove,) = (a for a in analyst.dock.domains.list.menu.actions() if "Remove" in a.text())
    assert not remove.isEnabled()
    assert "cannot unlearn" in remove.toolTip()
    analyst.look_at(layers[0])
    assert analyst.segment().name() == "radar map"


def test_a_scene_is_explained_by_a_click_on_the_map(analyst, aerial):
    analyst.dock.domains.form.kind.setCurrentIndex(1)
    analyst.dock.domains.form.chip.setValue(16)
    picker = choose(analyst, "finetune", typed("scene"))
    picker.replay.setChecked(True)
    assert "keeps its training images" in picker.summary.text()
    image = analyst.raster(aerial.image)
    analyst.start_adding("aerial", image, analyst.vector(aerial.labels))
    accept_the_time(analyst)
    analyst.finish()
    assert analyst.session.report["settings"]["replay"] is True

    analyst.look_at(image)
    analyst.dock.tabs.setCurrentIndex(1)
    analyst.click(analyst.dock.map.explain)
    canvas = analyst.desktop.canvas
    middle = QPoint(canvas.width() // 2, canvas.height() // 2)
    analyst.qtbot.mouseClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=middle)
    analyst.finish()
    heat = QgsProject.instance().layerTreeRoot().findLayers()[0].layer()
    assert heat.name().startswith("Why ")
    assert heat.extent().contains(image.extent().center())
    assert heat.extent().width() == pytest.approx(8)
    assert canvas.mapTool() is None


def test_strategies_are_compared_on_the_models_domains(analyst, model, aerial, radar):
    analyst.session.open(model.path)
    analyst.finish()
    panel = analyst.dock.forgetting.comparison
    assert not panel.start.isEnabled()
    analyst.add("radar", analyst.raster(radar.image), analyst.vector(radar.labels))
    analyst.dock.tabs.setCurrentIndex(2)

    def compare():
        analyst.click(panel.start)
        dialog = analyst.dialog()
        assert dialog.chosen() == ["analytic", "dilrs", "finetune"]
        dialog.list.item(0).setCheckState(Qt.CheckState.Unchecked)
        dialog.preset.setCurrentText("quick")
        dialog.changes.setText(typed("segment"))
        dialog.accept()
        analyst.finish()
        return sorted((model.path.parent / "model results" / "runs").iterdir())

    runs = compare()
    assert [row[0] for row in cells(panel.table)] == ["dilrs", "finetune"]
    assert [len(line.scores) for line in panel.chart.lines] == [2, 2]
    panel.curve.setCurrentText("radar")
    assert [line.scores[0] for line in panel.chart.lines] == [None, None]
    assert compare() == runs
