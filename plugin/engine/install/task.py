"""A QgsTask that installs the engine."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import TextIO

from qgis.core import QgsFeedback, QgsTask
from qgis.PyQt.QtCore import QLockFile, Qt, pyqtSignal

from ...bundled.landlore.errors import Cancelled
from ...bundled.landlore.language import tr
from ..installation import Installation
from ..journal import log, without_credentials
from ..process import Engine, EngineError
from .advice import advice
from .builds import Build
from .installer import Installer, LargerDownload


class InstallTask(QgsTask):
    engine_stopped = pyqtSignal()
    announced = pyqtSignal(str)
    logged = pyqtSignal(str)

    def __init__(self, build: Build, running: Engine, finish: Callable[[], None]) -> None:
        flags = QgsTask.Flag.CanCancel | QgsTask.Flag.Silent
        super().__init__(tr("Landlore: installing the engine"), flags)
        self.record: dict[str, str] = {}
        self.error = ""
        self.larger = False  # it stopped to ask about a larger download
        self.build, self._running, self._finish = build, running, finish
        self._installation = Installation.locate()
        self._feedback = QgsFeedback()
        self._feedback.progressChanged.connect(self.setProgress, Qt.ConnectionType.DirectConnection)

    def cancel(self) -> None:
        self._feedback.cancel()
        super().cancel()

    def run(self) -> bool:
        self._running.close()  # Windows cannot replace libraries that are loaded
        self.engine_stopped.emit()
        root = self._installation.root
        lock = QLockFile(str(root / "install.lock"))
        lock.setStaleLockTime(0)  # stale only when its process has gone
        try:
            root.mkdir(parents=True, exist_ok=True)
            if not lock.tryLock(0) and lock.error() == QLockFile.LockError.LockFailedError:
                self.error = tr("Another QGIS window is installing the engine. Wait for it.")
                return False
            with self._installation.log.open("w", encoding="utf-8", buffering=1) as file:
                self._install(file)
        except Exception as error:  # one that left `run` would take QGIS down
            log(traceback.format_exc())
            self.error = without_credentials(advice(str(error), root))
        finally:
            lock.unlock()
        return bool(self.record)

    def finished(self, result: bool) -> None:
        self._finish()

    def _install(self, file: TextIO) -> None:
        def write(line: str) -> None:
            line = without_credentials(line)
            self.logged.emit(line)
            print(line, file=file)

        def announce(step: str) -> None:
            self.announced.emit(step)
            write(step)

        try:
            installer = Installer(self._installation, self._feedback, announce, write)
            self.record = installer.install(self.build)
        except Cancelled:
            write(tr("Cancelled."))
        except LargerDownload:
            self.larger = True
        except EngineError as error:
            self.error = without_credentials(str(error))
            write(self.error)
