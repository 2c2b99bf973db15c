"""The foot of the dock: what is running, how far it has come, and a way to stop it."""

from __future__ import annotations

from qgis.PyQt.QtWidgets import QGridLayout, QProgressBar, QPushButton, QWidget

from ..bundled.landlore.language import tr
from ..bundled.landlore.results import Event
from ..bundled.landlore.tables import progress_line
from ..session import Session
from .loss_curve import LossCurve
from .widgets import note


class JobBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.text, self.bar, self.cancel = note(), QProgressBar(), QPushButton(tr("Cancel"))
        self.curve = LossCurve()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(self.curve, 0, 0, 1, 2)
        grid.addWidget(self.text, 1, 0, 1, 2)
        grid.addWidget(self.bar, 2, 0)
        grid.addWidget(self.cancel, 2, 1)
        self.cancel.clicked.connect(self._cancel)
        session.progressed.connect(self._show_progress)
        session.state_changed.connect(self._show_state)
        self._show_state()

    def _show_state(self) -> None:
        running = self._session.task is not None
        self.setVisible(running)
        if not running:
            self.text.setText(tr("Starting"))
            self.bar.setValue(0)
            self.curve.clear()
            self.cancel.setEnabled(True)

    def _show_progress(self, event: Event) -> None:
        if self.cancel.isEnabled():
            self.text.setText(progress_line(event))
            self.bar.setValue(round(100 * event["fraction"]))
            if "losses" in event:
                self.curve.extend(event)

    def _cancel(self) -> None:
        self.text.setText(tr("Cancelling"))
        self.cancel.setEnabled(False)
        self._session.cancel()
