"""The plugin's place in QGIS: a toolbar icon, a menu entry, and the dock that they open."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from qgis.core import QgsApplication, QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QAction

from . import settings
from .i18n import install_translation

if TYPE_CHECKING:
    from .dock.dock import Dock
    from .processing.provider import Provider

DOCK_WIDTH = 26  # in heights of a line of text
MENU = "&Landlore"
ICON = Path(__file__).parent / "resources" / "icon.svg"


class LandlorePlugin:
    def __init__(self, iface: QgisInterface) -> None:
        self._iface = iface
        self.dock: Dock | None = None  # built when first shown, to keep QGIS's start quick
        self.provider: Provider | None = None
        self.action: QAction | None = None  # `qgis_process` has no window
        self._translator = install_translation()

    def initProcessing(self) -> None:
        if self.provider is None:
            from .processing.provider import Provider

            self.provider = Provider(QIcon(str(ICON)))
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()
        self.action = QAction(QIcon(str(ICON)), "Landlore", self._iface.mainWindow())
        self.action.setObjectName("LandloreAction")
        self.action.setCheckable(True)
        self.action.triggered.connect(self._show)
        self._iface.addToolBarIcon(self.action)
        self._iface.addPluginToRasterMenu(MENU, self.action)
        QgsProject.instance().readProject.connect(self._follow_project)
        self._follow_project()

    def unload(self) -> None:
        if self.provider is not None:
            self.provider.close()
            QgsApplication.processingRegistry().removeProvider(self.provider)
            self.provider = None
        if self.action is None:
            return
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
            self.dock.visibilityChanged.connect(self._check)
            self.dock.show()
            if self.provider is not None:
                self.provider.model_changed.connect(self.dock.session.reread)
            width = DOCK_WIDTH * self.dock.fontMetrics().height()
            self._iface.mainWindow().resizeDocks([self.dock], [width], Qt.Orientation.Horizontal)
        self.dock.setUserVisible(visible)
        self._check(visible)

    def _check(self, visible: bool) -> None:
        if self.action is not None:
            self.action.setChecked(visible)
