"""The dock by keyboard, in little room, and in another language."""

import itertools
import json
import subprocess
import sys
from xml.etree import ElementTree

from qgis.PyQt.QtCore import QPoint, Qt
from qgis.PyQt.QtWidgets import QAbstractButton, QApplication, QComboBox, QLineEdit

import translations
from environment import ROOT
from package import stage

SHOWN_TEXTS = """
import json, sys
from qgis.core import QgsApplication, QgsSettings
from qgis.PyQt.QtWidgets import QAbstractButton, QComboBox, QLabel, QLineEdit, QWidget
application = QgsApplication([], True, sys.argv[1])
application.initQgis()
QgsApplication.locale = lambda: "de"
sys.path.insert(0, sys.argv[2])
import landlore_qgis
from analyst import Desktop
desktop = Desktop()
plugin = landlore_qgis.classFactory(desktop)
plugin.initGui()
plugin.action.trigger()
texts = [w.text() for w in plugin.dock.findChildren((QLabel, QAbstractButton))]
texts += [w.placeholderText() for w in plugin.dock.findChildren(QLineEdit)]
texts += [w.itemText(0) for w in plugin.dock.findChildren(QComboBox)]
texts += [own.displayName() for own in plugin.provider.algorithms()]
print(json.dumps(texts), flush=True)
import os; os._exit(0)
"""


def test_tab_reaches_every_control_in_order_in_a_dock_of_320_pixels(analyst, qtbot, model, aerial):
    dock, window = analyst.dock, analyst.desktop.window
    analyst.session.open(model.path)
    analyst.raster(aerial.image)
    analyst.finish()
    analyst.click(dock.domains.form.drawing.start)
    dock.domains.form.advanced.setCollapsed(False)
    dock.map.polygons.click()
    window.resizeDocks([dock], [320], Qt.Orientation.Horizontal)
    QApplication.setActiveWindow(window)
    for index in range(dock.tabs.count()):
        dock.tabs.setCurrentIndex(index)
        qtbot.wait(50)
        page, reached = dock.tabs.currentWidget(), []
        analyst.photograph(f"narrow {index}", dock)
        assert (dock.width(), page.horizontalScrollBar().maximum()) == (320, 0)
        dock.tabs.tabBar().setFocus()
        for _ in range(80):
            qtbot.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
            focused = QApplication.focusWidget()
            if page.widget().isAncestorOf(focused) and focused not in reached:
                reached.append(focused)
        controls = page.widget().findChildren((QAbstractButton, QComboBox, QLineEdit))
        ours = [w for w in controls if w.isVisible() and w.isEnabled() and w.focusPolicy()]
        assert ours
        assert [w for w in ours if (w.focusProxy() or w) not in reached] == []
        tops = [w.mapTo(page.widget(), QPoint()).y() for w in reached]
        assert all(below > above - 10 for above, below in itertools.pairwise(tops))
    dock.domains.form.labels.currentLayer().rollBack()


def test_a_translation_reaches_every_string_in_the_dock(tmp_path):
    folder = stage(tmp_path) / "resources" / "i18n"
    folder.mkdir(exist_ok=True)
    translations.extract(source := folder / "landlore_de.ts")
    tree = ElementTree.parse(source)
    for message in tree.iter("message"):
        message.find("translation").attrib.clear()
        message.find("translation").text = f"«{message.findtext('source')}»"
    tree.write(source, encoding="utf-8")
    subprocess.run(["lrelease", source], check=True, capture_output=True)
    command = [sys.executable, "-c", SHOWN_TEXTS, tmp_path, ROOT / "tests"]
    texts = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert len([text for text in texts if "«" in text]) > 60
    assert {text for text in texts if "«" not in text and any(map(str.isalpha, text))} == set()
