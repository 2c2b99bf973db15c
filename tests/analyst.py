"""Drives the dock with clicks. QGIS's widgets are real; only the main window is ours."""

import os

from qgis.core import Qgis, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.gui import (
    QgsLayerTreeMapCanvasBridge,
    QgsMapCanvas,
    QgsMessageBar,
)
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QAction, QDialog, QMainWindow, QMessageBox

JOB_MS = 120_000


class Desktop:
    """The part of QgisInterface that the plugin uses."""

    def __init__(self):
        self.window = QMainWindow()
        self.canvas, self.bar = QgsMapCanvas(self.window), QgsMessageBar(self.window)
        root = QgsProject.instance().layerTreeRoot()
        self.bridge = QgsLayerTreeMapCanvasBridge(root, self.canvas, self.window)
        self.bridge.setAutoSetupOnFirstLayer(False)
        self.window.setCentralWidget(self.canvas)
        self.window.resize(1100, 800)
        self.window.show()
        self.toolbar, self.menu = self.window.addToolBar("Plugins"), []
        self.mainWindow, self.mapCanvas = lambda: self.window, lambda: self.canvas
        self.messageBar = lambda: self.bar
        self.addToolBarIcon = self.toolbar.addAction
        self.removeToolBarIcon = self.toolbar.removeAction
        self.addDockWidget = self.window.addDockWidget
        self.removeDockWidget = self.window.removeDockWidget
        self.addPluginToRasterMenu = lambda _, action: self.menu.append(action)
        self.removePluginRasterMenu = lambda _, action: self.menu.remove(action)
        self.setActiveLayer, self.draw = self.canvas.setCurrentLayer, QAction(self.window)
        self.actionAddFeature = lambda: self.draw


class Analyst:
    def __init__(self, qtbot, desktop, plugin):
        self.qtbot, self.desktop, self.plugin = qtbot, desktop, plugin
        plugin.initGui()
        self.click(desktop.toolbar.widgetForAction(plugin.action))
        self.dock, self.session = plugin.dock, plugin.dock.session

    def click(self, button):
        assert button.isEnabled()
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    def wait(self):
        self.qtbot.waitUntil(lambda: self.session.idle, timeout=JOB_MS)

    def photograph(self, name, widget=None):
        """For a person to look at, in the folder that LANDLORE_SCREENS names."""
        if folder := os.environ.get("LANDLORE_SCREENS"):
            self.qtbot.wait(700)
            (widget or self.desktop.window).grab().save(f"{folder}/{name}.png")

    def errors(self):
        items = self.desktop.bar.items()
        errors = [item.text() for item in items if item.level() == Qgis.MessageLevel.Critical]
        self.desktop.bar.clearWidgets()
        return errors

    def finish(self):
        self.wait()
        assert not self.errors()

    def raster(self, path, name=None):
        return QgsProject.instance().addMapLayer(QgsRasterLayer(str(path), name or path.stem))

    def vector(self, source, name="labels", provider="ogr"):
        return QgsProject.instance().addMapLayer(QgsVectorLayer(str(source), name, provider))

    def choose_several(self, picker, layers):
        self.click(picker.several)
        dialog = self.dialog()
        for layer in layers:
            (item,) = dialog.list.findItems(layer.name(), Qt.MatchFlag.MatchExactly)
            item.setCheckState(Qt.CheckState.Checked)
        dialog.accept()

    def start_adding(self, name, imagery, labels, field=None):
        tab = self.dock.domains.form
        self.dock.tabs.setCurrentIndex(0)
        if isinstance(imagery, list):
            self.choose_several(tab.imagery, imagery)
        else:
            tab.imagery.combo.setLayer(imagery)
        tab.labels.setLayer(labels)
        if field:
            tab.field.setField(field)
        tab.name.setText(name)
        self.click(tab.add)

    def add(self, *choices):
        self.start_adding(*choices)
        self.finish()
        return self.session.report["domains"][-1]

    def change(self, text):
        """Pick an entry of the selected domain's menu."""
        (entry,) = (a for a in self.dock.domains.list.menu.actions() if a.text().startswith(text))
        entry.trigger()

    def dialog(self):
        (shown,) = (d for d in self.dock.findChildren(QDialog) if d.isVisible())
        return shown

    def agree(self):
        """Wait for a question, and give its text."""
        self.finish()
        box = self.dialog()
        self.click(box.button(QMessageBox.StandardButton.Ok))
        return box.text()

    def look_at(self, layer, extent=None, crs=None):
        canvas = self.desktop.canvas
        canvas.setDestinationCrs(crs or layer.crs())
        canvas.setExtent(
            canvas.mapSettings().layerExtentToOutputExtent(layer, extent or layer.extent())
        )

    def segment(self, agree=False):
        """Click the button, and give the layer that it adds."""
        self.dock.tabs.setCurrentIndex(1)
        self.click(self.dock.map.start)
        if agree:
            self.agree()
        self.finish()
        return QgsProject.instance().layerTreeRoot().findLayers()[0].layer()


def cells(table):
    rows = [
        [table.verticalHeaderItem(row), *(table.item(row, c) for c in range(table.columnCount()))]
        for row in range(table.rowCount())
    ]
    return [[item.text() if item else "" for item in row] for row in rows]
