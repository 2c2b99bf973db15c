"""The dialog for the engine's settings."""

from __future__ import annotations

from qgis.gui import QgsFileWidget
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QPushButton,
    QRadioButton,
    QToolButton,
    QWidget,
)

from ..bundled.landlore.language import tr
from ..engine.installation import Installation
from ..session import Session
from ..settings import EngineSettings
from .diagnostics_button import DiagnosticsButton
from .widgets import folder_picker, form, note, ok_and_cancel


def _named(picker: QgsFileWidget, name: str) -> QgsFileWidget:
    picker.lineEdit().setAccessibleName(name)
    picker.setFocusProxy(picker.lineEdit())
    for button in picker.children():
        if isinstance(button, QToolButton):
            button.setAccessibleName(tr("Browse for: {name}", name=name))
    return picker


class SettingsDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session, own_python: bool = False) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Landlore settings"))
        current, installation = session.settings, Installation.locate()
        installed = bool(installation.ready_python())
        self.private = QRadioButton(tr("Use the engine that Landlore installs"))
        self.install = QPushButton(tr("Install again…") if installed else tr("Install…"))
        self.install.setAutoDefault(False)
        self.own = QRadioButton(tr("Use my own Python"))
        self.python = _named(QgsFileWidget(), tr("Python"))
        # Following a virtual environment's link would leave the environment.
        self.python.setOptions(QFileDialog.Option.DontResolveSymlinks)
        self.python.setFilePath(current.own_python)
        self.device = QComboBox()
        self.device.setAccessibleName(tr("Device"))
        for value, label in (
            ("auto", tr("Automatic")),
            ("cpu", tr("CPU")),
            ("cuda", tr("NVIDIA GPU (CUDA)")),
            ("mps", tr("Apple GPU (MPS)")),
        ):
            self.device.addItem(label, value)
        self.device.setCurrentIndex(self.device.findData(current.device))
        self.backbone = _named(folder_picker(), tr("Backbone folder"))
        self.backbone.setFilePath(current.backbone)
        self.backbone.lineEdit().setPlaceholderText(tr("Download it on first use (88 MB)"))
        self.diagnostics = DiagnosticsButton(session)
        buttons = ok_and_cancel(self)
        buttons.addButton(self.diagnostics, QDialogButtonBox.ButtonRole.HelpRole)
        self._ok = buttons.button(QDialogButtonBox.StandardButton.Ok)

        state = tr("Installed in {folder}", folder=installation.root)
        about_own = tr(
            "For offline and managed machines: the python program of an environment, apart from "
            "QGIS's, that has Landlore's dependencies. It must be 3.11 or later."
        )
        fields = form(self)
        fields.addRow(self.private)
        fields.addRow(self.install, note(state if installed else tr("Not installed, or outdated")))
        fields.addRow(self.own)
        fields.addRow(note(about_own))
        fields.addRow(tr("Python"), self.python)
        fields.addRow(tr("Device"), self.device)
        fields.addRow(tr("Backbone folder"), self.backbone)
        fields.addRow(buttons)
        width = 75 * self.fontMetrics().averageCharWidth()
        self.resize(width, self.heightForWidth(width))

        self.own.toggled.connect(self._show_choice)
        self.python.lineEdit().textChanged.connect(self._show_choice)
        self.install.clicked.connect(self.accept)
        (self.own if own_python or current.own_python else self.private).setChecked(True)
        self._show_choice()
        if own_python:
            self.python.setFocus()

    def chosen(self) -> EngineSettings:
        options = EngineSettings(
            device=self.device.currentData(), backbone=self.backbone.filePath()
        )
        return options.with_python(self._own_python() if self.own.isChecked() else "")

    def _own_python(self) -> str:
        return self.python.lineEdit().text().strip().strip('"')  # Explorer copies paths in quotes

    def _show_choice(self) -> None:
        own = self.own.isChecked()
        self.python.setEnabled(own)
        self.install.setEnabled(not own)
        self._ok.setEnabled(not own or bool(self._own_python()))
