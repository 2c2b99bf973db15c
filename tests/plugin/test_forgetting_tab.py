from xml.etree import ElementTree

import pytest
from qgis.PyQt.QtCore import QEvent, QPointF, Qt
from qgis.PyQt.QtGui import QColor, QImage, QMouseEvent, QPalette
from qgis.PyQt.QtWidgets import QApplication, QFileDialog, QToolTip

from analyst import cells


@pytest.fixture
def tab(analyst, trained):
    """The tab with a real report, to which a step is added in which a domain is forgotten."""
    report = trained.report()
    (first,), (step,) = report["domains"], report["steps"]
    report["domains"] = [
        {
            **first,
            "name": "a & <b>",
            "history": [0.8, 0.55],
            "automatic": [0.8, 0.55],
            "forgetting": 0.25,
        },
        {**first, "name": "second", "history": [None, 0.7], "automatic": [None, 0.6]},
    ]
    report["steps"].append(
        {**step, "step": 2, "domain": "second", "bwt": 0.25, "before": 0.4, "forgetting": 0.25}
    )
    analyst.session.set_report(report)
    analyst.dock.tabs.setCurrentIndex(2)
    return analyst.dock.forgetting


def test_forgetting_is_told_in_words_and_tables(tab):
    assert "'a & <b>' lost most, 25.0" in tab.verdict.text()
    assert cells(tab.steps)[:2] == [["a & <b>", "80.0", "55.0", "25.0"], ["second", "", "70.0", ""]]
    assert [row[0] for row in cells(tab.classes)] == ["crops", "forest", "grassland", "water"]
    assert "was mapped as water" in tab.confusion.item(3, 3).toolTip()


def test_a_translator_that_comes_after_the_import_is_used(tab, analyst, monkeypatch):
    monkeypatch.setattr("landlore_qgis.bundled.landlore.language._translate", "«{}»".format)
    analyst.session.set_report(analyst.session.report)
    assert [line.name for line in tab.chart.lines[2:]] == [
        "«second, automatic»",
        "«before learning»",
    ]
    assert "«Remove domain…»" in [a.text() for a in analyst.dock.domains.list.menu.actions()]


def test_hovering_gives_a_steps_scores(tab):
    none = Qt.MouseButton.NoButton
    where = QPointF(tab.chart.width() - 30, 40)
    move = QMouseEvent(QEvent.Type.MouseMove, where, none, none, Qt.KeyboardModifier.NoModifier)
    QApplication.sendEvent(tab.chart, move)
    assert "a &amp; &lt;b&gt;: 55.0<br>second: 70.0<br>" in QToolTip.text()
    assert "second, automatic: 60.0<br>before learning: 40.0" in QToolTip.text()


def test_the_chart_follows_the_theme_but_exports_on_white(analyst, tab, tmp_path, monkeypatch):
    dark = QPalette()
    dark.setColor(QPalette.ColorRole.Base, QColor("#202020"))
    tab.setPalette(dark)
    assert tab.chart.grab().toImage().pixelColor(1, 1).name() == "#202020"
    for kind in ("PNG image (*.png)", "SVG drawing (*.svg)"):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, k=kind: (f"{tmp_path}/c", k))
        analyst.click(tab.export)
    picture = QImage(str(tmp_path / "c.png"))
    assert picture.pixelColor(1, 1).name() == "#ffffff"
    column = {picture.pixelColor(picture.width() // 2, y).name() for y in range(picture.height())}
    assert tab.chart.lines[0].pen.color().name() in column
    texts = {text.strip() for text in ElementTree.parse(tmp_path / "c.svg").getroot().itertext()}
    assert {"a & <b>", "second", "Score (mIoU, %)", "100"} <= texts
