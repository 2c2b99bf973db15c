"""The top of the dock: which model is open, and where the engine runs."""

from __future__ import annotations

from pathlib import Path

from qgis.core import Qgis
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QMenu,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from .. import settings
from ..bundled.landlore.errors import InputError
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import ExportRequest, OpenRequest
from ..engine.job import Job
from ..session import Session
from .install_panel import InstallPanel
from .settings_dialog import SettingsDialog
from .widgets import note, show_dialog, shrinkable, tooltip


def _exports() -> str:
    return tr("Exported Landlore model") + " (*.zip)"


def _button(text: str, tip: str) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tip)
    button.setAccessibleDescription(tip)
    return button


class ModelBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.models = shrinkable(QComboBox())
        self.models.setAccessibleName(tr("Model"))
        self.new = _button(tr("New"), tr("Start an empty model in a folder of your choice"))
        self.open = _button(tr("Open"), tr("Open a model's folder"))
        self.settings = _button(tr("Settings"), tr("The engine, its device, and diagnostics"))
        self.share = _button(tr("Share"), tr("A model as one file that holds no imagery"))
        self.share.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.share.setMenu(QMenu(self))
        self.export = self.share.menu().addAction(tr("Export this model…"))
        self.open_export = self.share.menu().addAction(tr("Open an exported model…"))
        self.device = note()
        self.installer = InstallPanel(self, session)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        for first, *buttons in (
            (self.models, self.new, self.open),
            (self.device, self.share, self.settings),
        ):
            row = QHBoxLayout()
            row.addWidget(first, 1)
            for button in buttons:
                row.addWidget(button)
            column.addLayout(row)
        column.addWidget(self.installer)

        self.models.activated.connect(self._switch)
        self.new.clicked.connect(session.reporting(self._new))
        self.open.clicked.connect(session.reporting(self._open))
        self.export.triggered.connect(session.reporting(self._export))
        self.open_export.triggered.connect(session.reporting(self._open_export))
        self.settings.clicked.connect(lambda: self._edit_settings(own_python=False))
        self.installer.own_python_wanted.connect(lambda: self._edit_settings(own_python=True))
        self.installer.busy_changed.connect(self._show_state)
        session.model_changed.connect(self._list_models)
        session.state_changed.connect(self._show_state)
        self._list_models()
        self._show_state()

    def _list_models(self) -> None:
        current = self._session.model
        self.models.clear()
        for model in dict.fromkeys([current, *settings.recent_models()]):
            self.models.addItem(model.name if model else tr("New model"), model and str(model))
        self.export.setEnabled(self._session.report is not None)
        unsaved = tr(
            "The first domain creates it beside the project, or in your profile if that is unsaved."
        )
        self.models.setToolTip(tooltip(str(current or unsaved)))

    def _show_state(self) -> None:
        session = self._session
        running = tr("Running on: {device}", device=session.device or tr("not known yet"))
        self.device.setText(running if session.settings.python else tr("No engine yet"))
        self.share.setEnabled(session.can_run)
        for widget in (self.models, self.new, self.open):
            widget.setEnabled(session.task is None)
        self.settings.setEnabled(session.task is None and self.installer.task is None)

    def _switch(self, index: int) -> None:
        if index:
            self._session.open(Path(self.models.itemData(index)))

    def _ask_for_new_folder(self, suggested: Path) -> Path | None:
        kind, quietly = (
            tr("Landlore model") + f" (*{settings.MODEL_SUFFIX})",
            QFileDialog.Option.DontConfirmOverwrite,
        )
        name, _ = QFileDialog.getSaveFileName(
            self, tr("New model"), str(suggested), kind, options=quietly
        )
        folder = Path(name.removesuffix(settings.MODEL_SUFFIX) + settings.MODEL_SUFFIX)
        if name and folder.exists():
            raise InputError(
                tr("'{folder}' exists. Open it, or choose another name.", folder=folder)
            )
        return folder if name else None

    def _new(self) -> None:
        if folder := self._ask_for_new_folder(settings.default_model()):
            self._session.open(folder)

    def _export(self) -> None:
        start = (self._session.model or settings.default_model()).with_suffix(".zip")
        name, _ = QFileDialog.getSaveFileName(self, tr("Export model"), str(start), _exports())
        if name:
            named = name.lower().endswith(".zip")  # only then has the dialog asked about replacing
            request = ExportRequest(name if named else f"{name}.zip", overwrite=named)
            message = tr("Exported to '{file}', without any imagery.", file=request.output)
            self._session.run(
                tr("exporting"),
                Job.of(request),
                lambda _: self._session.said.emit(message, Qgis.MessageLevel.Success),
            )

    def _open_export(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self, tr("Open an exported model"), "", _exports())
        if name and (
            folder := self._ask_for_new_folder(Path(name).with_suffix(settings.MODEL_SUFFIX))
        ):
            self._session.open(folder)
            self._session.change(tr("opening"), [OpenRequest(name)])

    def _open(self) -> None:
        start = (self._session.model or settings.default_model()).parent
        if name := QFileDialog.getExistingDirectory(self, tr("Open a model's folder"), str(start)):
            if not settings.is_model(Path(name)):
                raise InputError(
                    tr("'{name}' is not a model. Choose a folder with a manifest.json.", name=name)
                )
            self._session.open(Path(name))

    def _edit_settings(self, own_python: bool) -> None:
        dialog = SettingsDialog(self, self._session, own_python)
        dialog.install.clicked.connect(self.installer.offer)
        show_dialog(dialog, lambda: self._session.configure(dialog.chosen()))
