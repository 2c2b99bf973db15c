"""Copies what a bug report needs."""

from __future__ import annotations

from qgis.core import Qgis
from qgis.PyQt.QtWidgets import QApplication, QPushButton

from ..bundled.landlore.language import tr
from ..engine.diagnostics import diagnostics
from ..session import Session


class DiagnosticsButton(QPushButton):
    def __init__(self, session: Session) -> None:
        super().__init__(tr("Copy diagnostics"))
        self._session = session
        self.setToolTip(tr("Versions, settings and the latest log, without passwords"))
        self.setAutoDefault(False)
        self.clicked.connect(self._copy)

    def _copy(self) -> None:
        session = self._session
        QApplication.clipboard().setText(diagnostics(session.settings, session.device))
        session.said.emit(tr("Copied. Paste it into your bug report."), Qgis.MessageLevel.Info)
