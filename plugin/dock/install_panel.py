"""Offers to install or update the engine, and shows how that goes."""

from __future__ import annotations

from dataclasses import replace

from qgis.core import Qgis, QgsApplication, QgsTask
from qgis.PyQt import sip
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import (
    QCheckBox,
    QFrame,
    QHBoxLayout,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from ..bundled.landlore.language import tr
from ..engine.install.builds import FROM_INDEX, Build, gigabytes, gpu_build, plain_build, system
from ..engine.install.task import InstallTask
from ..engine.install.uv import WHEELS
from ..engine.installation import Installation
from ..session import Session
from ..settings import EngineSettings
from .diagnostics_button import DiagnosticsButton
from .widgets import note, tooltip

LOG_HEIGHT = 7  # in lines

_tasks: set[QgsTask] = set()  # Python must keep them alive, even after the panel has gone


class InstallPanel(QFrame):
    own_python_wanted = pyqtSignal()
    busy_changed = pyqtSignal()

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self._session = session
        self.task: InstallTask | None = None
        self._looking: QgsTask | None = None  # for a GPU
        self._looked = False
        self._gpu_build: Build | None = None
        self._only_index = False  # PyTorch's own server cannot be reached
        self._asked = False  # from the settings, so it shows although an engine may work
        self._outcome = ""

        self.heading, self.text = note(bold=True), note()
        self.gpu = QCheckBox(tr("Use the NVIDIA GPU"))
        self.bar, self.log = QProgressBar(), QPlainTextEdit()
        self.bar.setAccessibleName(tr("Progress of the install"))
        self.log.setAccessibleName(tr("Log of the install"))
        self.log.setReadOnly(True)
        self.log.setTabChangesFocus(True)
        self.log.setFixedHeight(LOG_HEIGHT * self.fontMetrics().lineSpacing())
        self.install, self.cancel = QPushButton(), QPushButton(tr("Cancel"))
        self.own = QPushButton(tr("Use my own Python"))
        self.show_log = QPushButton(tr("Show log"))
        self.show_log.setCheckable(True)
        self.diagnostics = DiagnosticsButton(session)
        self.setFrameShape(QFrame.Shape.StyledPanel)
        column = QVBoxLayout(self)
        for widget in (self.heading, self.text, self.gpu, self.bar):
            column.addWidget(widget)
        for buttons in ([self.install, self.cancel], [self.own], [self.show_log, self.diagnostics]):
            row = QHBoxLayout()
            column.addLayout(row)
            for button in buttons:
                row.addWidget(button)
        column.addWidget(self.log)

        self.install.clicked.connect(self._start)
        self.cancel.clicked.connect(self._cancel)
        self.own.clicked.connect(self.own_python_wanted)
        self.gpu.toggled.connect(self._show_state)
        self.show_log.toggled.connect(self._show_state)
        session.state_changed.connect(self._show_state)
        self._show_state()

    def offer(self) -> None:
        self._asked = True
        self._show_state()
        self.install.setFocus()

    @property
    def _build(self) -> Build:
        if self._only_index:
            return FROM_INDEX
        if installed := self._outdated():
            return Build(installed["backend"])
        return self._gpu_build if self._gpu_build and self.gpu.isChecked() else plain_build()

    def _outdated(self) -> dict[str, str]:
        installation = Installation.locate()
        return {} if installation.ready_python() else installation.record()

    def _show_state(self) -> None:
        running, has_engine = self.task is not None, bool(self._session.settings.python)
        self.setVisible(running or self._asked or not has_engine)
        if self.isHidden():
            return
        if not self._looked and self._looking is None:
            self._look_for_gpu()
        tried = running or not self.log.document().isEmpty()
        self.bar.setVisible(running)
        self.install.setVisible(not running)
        self.own.setVisible(not running and not has_engine)
        self.cancel.setVisible(running or has_engine)
        self.show_log.setVisible(tried)
        self.diagnostics.setVisible(tried)
        self.log.setVisible(tried and self.show_log.isChecked())
        choice = self._gpu_build and not (running or self._only_index or self._outdated())
        self.gpu.setVisible(bool(choice))
        if not running:
            self._show_offer()

    def _show_offer(self) -> None:
        supported, updating = system() in WHEELS, bool(self._outdated())
        sizes = {"download": gigabytes(self._build.download), "disk": gigabytes(self._build.disk)}
        if not supported:
            offer = tr(
                "PyTorch has no current build for this computer ({system}), so the engine cannot "
                "be installed with a click.",
                system=system(),
            )
        elif not self._looked:
            offer = tr("Looking for a GPU…")
        elif updating:
            offer = tr(
                "This version of Landlore needs other packages. Only those that changed are "
                "downloaded: at most {download}.",
                **sizes,
            )
        else:
            offer = tr(
                "It downloads about {download} and takes {disk} of disk, in a folder of its own. "
                "QGIS's Python is not changed.",
                **sizes,
            )
        self.heading.setText(tr("Update the engine") if updating else tr("Install the engine"))
        self.install.setText(tr("Update engine") if updating else tr("Install engine"))
        self.install.setToolTip(tooltip(str(Installation.locate().root)))
        self.install.setEnabled(supported and self._looked and self._session.task is None)
        self.cancel.setEnabled(True)
        self.text.setText(f"{self._outcome}\n\n{offer}".strip())

    def _look_for_gpu(self) -> None:
        def found(_error: Exception | None, build: Build | None = None) -> None:
            _tasks.discard(task)
            if not sip.isdeleted(self):
                self._looked, self._gpu_build = True, build
                self.gpu.setChecked(self._session.settings.device != "cpu")
                self._show_state()

        flags = QgsTask.Flag.Hidden | QgsTask.Flag.Silent | QgsTask.Flag.CancelWithoutPrompt
        task = self._looking = QgsTask.fromFunction(
            tr("Landlore: looking for a GPU"), lambda _: gpu_build(), on_finished=found, flags=flags
        )
        _tasks.add(task)
        QgsApplication.taskManager().addTask(task)

    def _start(self) -> None:
        def finish() -> None:
            _tasks.discard(task)
            if not sip.isdeleted(self):
                self.destroyed.disconnect(unloading)
                self._finish(task, before)

        session, before = self._session, self._session.settings
        task = self.task = InstallTask(self._build, session.engine, finish)
        unloading = self.destroyed.connect(lambda: task.cancel())
        task.engine_stopped.connect(self._forget_engine)
        task.announced.connect(self.text.setText)
        task.logged.connect(self.log.appendPlainText)
        task.progressChanged.connect(self._show_progress)
        self.heading.setText(tr("Installing the engine"))
        self.text.setText(tr("Starting"))
        self.bar.setValue(0)
        self.log.clear()
        self._show_state()
        self.cancel.setFocus()
        self.busy_changed.emit()
        _tasks.add(task)
        QgsApplication.taskManager().addTask(task)

    def _forget_engine(self) -> None:
        """No job may start the private Python while it is being replaced."""
        current = self._session.settings
        self._session.configure(replace(current, python=current.own_python))

    def _show_progress(self, percent: float) -> None:
        self.bar.setValue(max(self.bar.value(), round(percent)))

    def _cancel(self) -> None:
        if self.task is None:
            self._asked = False
            self._show_state()
        else:
            self.text.setText(tr("Cancelling"))
            self.cancel.setEnabled(False)
            self.task.cancel()

    def _finish(self, task: InstallTask, before: EngineSettings) -> None:
        had_focus = self.cancel.hasFocus()
        self.show_log.setChecked(False)  # in a short dock it would crowd out the outcome
        self.task, self._only_index = None, task.larger or (self._only_index and not task.record)
        if task.record:
            self._outcome, self._asked = "", False
            self.log.clear()
            self._session.said.emit(*self._verdict(task))
        elif task.larger:
            self._outcome = tr(
                "PyTorch's own server cannot be reached. The package index has only a much larger "
                "build, which also runs without a GPU. Click again to take that."
            )
        else:
            self._outcome = task.error or tr("Cancelled. Click again to go on from here.")
        self._session.configure(before.with_python("" if task.record else before.own_python))
        self.busy_changed.emit()
        if had_focus:
            self.install.setFocus()

    def _verdict(self, task: InstallTask) -> tuple[str, Qgis.MessageLevel]:
        record = task.record
        if gpu := record.get("gpu"):
            text = tr("The engine is installed. {gpu} passed its test.", gpu=gpu)
            return text, Qgis.MessageLevel.Success
        if fault := record.get("gpu_fault"):
            text = tr(
                "The engine is installed, and uses the CPU. The GPU failed its test ({fault}). "
                "Update its driver.",
                fault=fault,
            )
            return text, Qgis.MessageLevel.Warning
        if self._gpu_build and task.build.cuda:
            text = tr(
                "The engine is installed, and uses the CPU: the build of PyTorch that could be "
                "had ({version}) finds no GPU.",
                version=record["torch"],
            )
            return text, Qgis.MessageLevel.Warning
        return tr("The engine is installed, and uses the CPU."), Qgis.MessageLevel.Success
