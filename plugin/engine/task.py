"""A QgsTask that runs a job."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from pathlib import Path

from qgis.core import QgsTask
from qgis.PyQt.QtCore import pyqtSignal

from ..bundled.landlore.errors import Cancelled
from ..bundled.landlore.language import tr
from ..bundled.landlore.results import Event
from .job import Job
from .journal import log
from .process import Engine, EngineError


class EngineTask(QgsTask):
    heard = pyqtSignal(object)  # progress and warnings

    def __init__(
        self,
        title: str,
        engine: Engine,
        model: Path | None,
        job: Job,
        finish: Callable[[EngineTask], None],
        hidden: bool,
        owns_engine: bool,
    ) -> None:
        flags = QgsTask.Flag.CanCancel | QgsTask.Flag.Silent
        if hidden:
            flags |= QgsTask.Flag.Hidden | QgsTask.Flag.CancelWithoutPrompt
        super().__init__(title, flags)
        self.complete = False
        self.error: str | None = None
        self.abandoned = False  # nobody wants its outcome any more
        self.engine, self._owns_engine = engine, owns_engine
        self._model, self._job, self._finish = model, job, finish

    def run(self) -> bool:
        try:
            self._job.run(self.engine, self._model, self._hear, self.isCanceled)
            self.complete = True
        except Cancelled:
            return False
        except EngineError as error:
            self.error = str(error)
        except Exception as error:  # one that left `run` would take QGIS down
            log(traceback.format_exc())
            self.error = tr("Landlore failed: {cause}", cause=f"{type(error).__name__}: {error}")
        finally:
            if self._owns_engine:
                self.engine.close()
        return self.complete

    def finished(self, result: bool) -> None:
        self._finish(self)

    def _hear(self, event: Event) -> None:
        if event["event"] == "progress":
            self.setProgress(100 * event["fraction"])
        self.heard.emit(event)
