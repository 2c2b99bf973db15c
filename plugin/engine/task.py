"""A QgsTask that runs requests on the engine."""

from __future__ import annotations

import re
import tempfile
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import QgsTask
from qgis.PyQt.QtCore import pyqtSignal

from ..bundled.landlore.errors import Cancelled, InputError
from ..bundled.landlore.requests import Request
from ..bundled.landlore.results import Event
from ..layers.handover import Handover
from .process import Engine, EngineError, log

FLAG_HINT = re.compile(r" \(--[a-z-]+\)")  # the engine's hints for the command line


@dataclass(frozen=True)
class Job:
    """`requests` runs in the background, so it may touch no layer, project or widget."""

    requests: Callable[[Handover], Sequence[Request]]

    @classmethod
    def of(cls, request: Request) -> Job:
        return cls(lambda _: [request])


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
        self.results: list[Any] = []
        self.error: str | None = None
        self.abandoned = False  # nobody wants its outcome any more
        self.engine, self._owns_engine = engine, owns_engine
        self._model, self._job, self._finish = model, job, finish

    def run(self) -> bool:
        handover = Handover(Path(), self.isCanceled)
        try:
            with tempfile.TemporaryDirectory(prefix="landlore-") as scratch:
                handover.folder = Path(scratch)
                self._run_requests(handover)
        except Cancelled:
            return False
        except (EngineError, InputError) as error:
            self.error = _for_analyst(str(error), handover)
        except Exception as error:  # one that left `run` would take QGIS down
            log(traceback.format_exc())
            self.error = f"Landlore failed: {type(error).__name__}: {error}"
        finally:
            if self._owns_engine:
                self.engine.close()
        return self.error is None

    def finished(self, result: bool) -> None:
        self._finish(self)

    def _run_requests(self, handover: Handover) -> None:
        requests = self._job.requests(handover)

        def hear(event: Event) -> None:
            if event["event"] == "progress":
                event["fraction"] = (len(self.results) + event["fraction"]) / len(requests)
                self.setProgress(100 * event["fraction"])
            else:
                event["message"] = _for_analyst(event["message"], handover)
            self.heard.emit(event)

        for request in requests:
            self.results.append(self.engine.call(self._model, request, hear, self.isCanceled))


def _for_analyst(message: str, handover: Handover) -> str:
    """The engine's message, with layers in place of the files that stood for them."""
    for path, name in handover.names.items():
        message = message.replace(f"'{path}'", f"'{name}'")
    return FLAG_HINT.sub("", message)
