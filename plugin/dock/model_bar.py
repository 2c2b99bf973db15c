"""The top of the dock: which model is open, and where the engine runs."""

from __future__ import annotations

from pathlib import Path

from qgis.PyQt.QtWidgets import (
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from .. import settings
from ..bundled.landlore.errors import InputError
from ..session import Session
from .settings_dialog import SettingsDialog
from .widgets import note, shrinkable, tooltip

NO_ENGINE = "Landlore needs a Python to compute in. Choose one under Settings."
UNSAVED = "The first domain creates it beside the project, or in your profile if that is unsaved."


def _button(text: str, tip: str) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tip)
    return button


class ModelBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.models = shrinkable(QComboBox())
        self.models.setAccessibleName("Model")
        self.new = _button("New", "Start an empty model in a folder of your choice")
        self.open = _button("Open", "Open a model's folder")
        self.settings = _button("Settings", "The engine's Python, device and backbone")
        self.device = note()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        for first, *buttons in ((self.models, self.new, self.open), (self.device, self.settings)):
            row = QHBoxLayout()
            row.addWidget(first, 1)
            for button in buttons:
                row.addWidget(button)
            column.addLayout(row)

        self.models.activated.connect(self._switch)
        self.new.clicked.connect(session.reporting(self._new))
        self.open.clicked.connect(session.reporting(self._open))
        self.settings.clicked.connect(self._edit_settings)
        session.model_changed.connect(self._list_models)
        session.state_changed.connect(self._show_state)
        self._list_models()
        self._show_state()

    def _list_models(self) -> None:
        current = self._session.model
        self.models.clear()
        for model in dict.fromkeys([current, *settings.recent_models()]):
            self.models.addItem(model.name if model else "New model", model and str(model))
        self.models.setToolTip(tooltip(str(current or UNSAVED)))

    def _show_state(self) -> None:
        session = self._session
        running = f"Running on: {session.device or 'not known yet'}"
        self.device.setText(running if session.settings.python else NO_ENGINE)
        for widget in (self.models, self.new, self.open, self.settings):
            widget.setEnabled(session.task is None)

    def _switch(self, index: int) -> None:
        if index:
            self._session.open(Path(self.models.itemData(index)))

    def _new(self) -> None:
        name, _ = QFileDialog.getSaveFileName(
            self,
            "New model",
            str(settings.default_model()),
            f"Landlore model (*{settings.MODEL_SUFFIX})",
            options=QFileDialog.Option.DontConfirmOverwrite,
        )
        if name:
            folder = Path(name.removesuffix(settings.MODEL_SUFFIX) + settings.MODEL_SUFFIX)
            if folder.exists():
                raise InputError(f"'{folder}' exists. Open it, or choose another name.")
            self._session.open(folder)

    def _open(self) -> None:
        start = (self._session.model or settings.default_model()).parent
        if name := QFileDialog.getExistingDirectory(self, "Open a model's folder", str(start)):
            if not settings.is_model(Path(name)):
                raise InputError(f"'{name}' is not a model. Choose a folder with a manifest.json.")
            self._session.open(Path(name))

    def _edit_settings(self) -> None:
        dialog = SettingsDialog(self, self._session.settings)
        dialog.accepted.connect(lambda: self._session.configure(dialog.chosen()))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()
