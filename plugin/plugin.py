"""The plugin's place in QGIS: a toolbar icon, a menu entry, and the dock that they open."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from qgis.core import QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QAction

from . import settings

if TYPE_CHECKING:
    from .dock.dock import Dock

DOCK_WIDTH = 26  # in heights of a line of text
MENU = "&Landlore"
ICON = Path(__file__).parent / "resources" / "icon.svg"


class LandlorePlugin:
    def __init__(self, iface: QgisInterface) -> None:
        self._iface = iface
        self.dock: Dock | None = None  # built when first shown, to keep QGIS's start quick

    def initGui(self) -> None:
        self.action = QAction(QIcon(str(ICON)), "Landlore", self._iface.mainWindow())
        self.action.setObjectName("LandloreAction")
        self.action.setCheckable(True)
        self.action.triggered.connect(self._show)
        self._iface.addToolBarIcon(self.action)
        self._iface.addPluginToRasterMenu(MENU, self.action)
        QgsProject.instance().readProject.connect(self._follow_project)
        self._follow_project()

    def unload(self) -> None:
        QgsProject.instance().readProject.disconnect(self._follow_project)
        self._iface.removeToolBarIcon(self.action)
        self._iface.removePluginRasterMenu(MENU, self.action)
        self.action.deleteLater()
        if self.dock is not None:
            self.dock.session.close()
            self._iface.removeDockWidget(self.dock)
            self.dock.deleteLater()
            self.dock = None

    def _follow_project(self) -> None:
        if self.dock is None and settings.project_model() is not None:
            self._show(True)

    def _show(self, visible: bool) -> None:
        if self.dock is None:
            from .dock.dock import Dock

            self.dock = Dock(self._iface)
            self._iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.dock)
            self.dock.visibilityChanged.connect(self.action.setChecked)
            self.dock.show()
            width = DOCK_WIDTH * self.dock.fontMetrics().height()
            self._iface.mainWindow().resizeDocks([self.dock], [width], Qt.Orientation.Horizontal)
        self.dock.setUserVisible(visible)
        self.action.setChecked(visible)
