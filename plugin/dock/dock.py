"""The dock: three tabs around one session."""

from __future__ import annotations

from collections.abc import Callable
from html import escape

from qgis.core import Qgis
from qgis.gui import QgisInterface, QgsDockWidget
from qgis.PyQt.QtCore import QPoint, QTimer
from qgis.PyQt.QtWidgets import QPushButton, QTabWidget, QVBoxLayout, QWidget

from ..bundled.landlore.language import tr
from ..engine.job import DETAILS
from ..engine.journal import log
from ..session import Session
from .domains_tab import DomainsTab
from .forgetting_tab import ForgettingTab
from .job_bar import JobBar
from .map_tab import MapTab
from .model_bar import ModelBar
from .widgets import scrolling

TITLE = "Landlore"
MESSAGE_SECONDS = {Qgis.MessageLevel.Critical: 0, Qgis.MessageLevel.Warning: 15}  # 0: until closed


class Dock(QgsDockWidget):
    def __init__(self, iface: QgisInterface) -> None:
        super().__init__(TITLE, iface.mainWindow())
        self.setObjectName("LandloreDock")
        self._iface = iface
        self.session = Session(self)
        self.model_bar, self.job_bar = ModelBar(self.session), JobBar(self.session)
        self.domains = DomainsTab(self.session, iface)
        self.map = MapTab(self.session, iface.mapCanvas())
        self.forgetting = ForgettingTab(self.session, iface.mapCanvas())
        self.tabs = QTabWidget()
        self.tabs.addTab(scrolling(self.domains), tr("Domains"))
        self.tabs.addTab(scrolling(self.map), tr("Map"))
        self._scores = scrolling(self.forgetting)
        self.tabs.addTab(self._scores, tr("Forgetting"))
        content = QWidget()
        column = QVBoxLayout(content)
        column.setContentsMargins(4, 4, 4, 4)
        for widget in (self.model_bar, self.tabs, self.job_bar):
            column.addWidget(widget)
        self.setWidget(content)

        self.domains.form.learnt.connect(self.map.raster.choose_ids)
        self.map.unfamiliar.connect(self._offer_new_domain)
        # A moment later, so that the tab is laid out first.
        self.forgetting.comparison.finished.connect(
            lambda: QTimer.singleShot(100, self._show_comparison)
        )
        self.session.said.connect(self._say)
        self.session.started.connect(self._clear_messages)
        self.session.follow_project()

    def _show_comparison(self) -> None:
        top = self.forgetting.comparison.mapTo(self.forgetting, QPoint()).y()
        self._scores.verticalScrollBar().setValue(top)

    def _clear_messages(self) -> None:
        """Those of earlier jobs would otherwise resurface under the next job's."""
        bar = self._iface.messageBar()
        for item in bar.items():
            if item.title() == TITLE:
                bar.popWidget(item)

    def _offer_new_domain(self, layer_ids: list[str], stack: bool) -> None:
        """Put a button on the engine's hint, which is the latest message."""

        def fill_in() -> None:
            self.domains.form.aim_at(None)
            self.domains.form.imagery.choose_ids(layer_ids, stack)
            self.tabs.setCurrentIndex(0)
            self.setUserVisible(True)

        self._add_button(tr("Add as a new domain"), fill_in)

    def _add_button(self, text: str, action: Callable[[], None]) -> None:
        hint = self._iface.messageBar().currentItem()
        if hint is not None and hint.title() == TITLE:
            button = QPushButton(text, hint)
            button.clicked.connect(action)
            hint.setWidget(button)
            hint.setDuration(0)

    def _say(self, message: str, level: Qgis.MessageLevel) -> None:
        log(message)
        text = escape(message, quote=False)  # the message bar shows HTML
        self._iface.messageBar().pushMessage(TITLE, text, level, MESSAGE_SECONDS.get(level, 5))
        picker = self.map.raster if self.tabs.currentIndex() else self.domains.form.imagery
        if DETAILS in message and picker.layers():
            self._add_button(f"{DETAILS}…", picker.details.click)
