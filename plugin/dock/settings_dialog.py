"""The dialog for the engine's settings."""

from __future__ import annotations

from qgis.gui import QgsFileWidget
from qgis.PyQt.QtWidgets import QComboBox, QDialog, QFileDialog, QWidget

from ..settings import EngineSettings
from .widgets import folder_picker, form, note, ok_and_cancel

DEVICES = {"auto": "Automatic", "cpu": "CPU", "cuda": "NVIDIA GPU (CUDA)", "mps": "Apple GPU (MPS)"}
ABOUT_PYTHON = (
    "Landlore computes in a Python of its own, apart from QGIS's. Choose the python program of an "
    "environment in which Landlore is installed, as its README describes."
)


class SettingsDialog(QDialog):
    def __init__(self, parent: QWidget, current: EngineSettings) -> None:
        super().__init__(parent)
        self.setWindowTitle("Landlore settings")
        self.python, self.device, self.backbone = QgsFileWidget(), QComboBox(), folder_picker()
        # Following a virtual environment's link would leave the environment.
        self.python.setOptions(QFileDialog.Option.DontResolveSymlinks)
        self.python.setFilePath(current.python)
        for value, label in DEVICES.items():
            self.device.addItem(label, value)
        self.device.setCurrentIndex(self.device.findData(current.device))
        self.backbone.setFilePath(current.backbone)
        self.backbone.lineEdit().setPlaceholderText("Download it on first use (88 MB)")
        fields = form(self)
        fields.addRow(note(ABOUT_PYTHON))
        fields.addRow("Python", self.python)
        fields.addRow("Device", self.device)
        fields.addRow("Backbone folder", self.backbone)
        fields.addRow(ok_and_cancel(self))
        self.resize(75 * self.fontMetrics().averageCharWidth(), self.sizeHint().height())

    def chosen(self) -> EngineSettings:
        python = self.python.filePath().strip()
        return EngineSettings(python, self.device.currentData(), self.backbone.filePath())
