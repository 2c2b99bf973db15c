"""The open model and the jobs that run on it. Widgets watch this; it knows none of them."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsProject
from qgis.PyQt.QtCore import QObject, pyqtSignal

from . import settings
from .bundled.landlore.errors import InputError
from .bundled.landlore.language import tr
from .bundled.landlore.requests import ReportRequest, Request, StrategiesRequest, WarmRequest
from .bundled.landlore.results import Event, Report, StrategyInfo
from .engine.job import Job
from .engine.process import Engine
from .engine.task import EngineTask

UNLOAD_WAIT_MS = 5000


class Session(QObject):
    model_changed = pyqtSignal()  # its path or its report
    state_changed = pyqtSignal()  # the running job, the device or the settings
    started = pyqtSignal()
    closing = pyqtSignal()  # the project or the plugin
    progressed = pyqtSignal(object)
    said = pyqtSignal(str, object)  # a message and its Qgis.MessageLevel

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.model: Path | None = None
        self.report: Report | None = None
        self.device: str | None = None
        self.task: EngineTask | None = None  # the job that the user waits for
        self.settings = settings.EngineSettings.load()
        self.engine = Engine(self.settings.python)
        self._catalogue: dict[str, list[StrategyInfo]] = {}
        self._tasks: set[EngineTask] = set()  # Python must keep them alive
        self._scratch = tempfile.TemporaryDirectory(prefix="landlore-")
        project = QgsProject.instance()
        self._project_signals = (
            (project.aboutToBeCleared, self._leave_project),
            (project.readProject, self.follow_project),
            (project.cleared, self.follow_project),
            (project.writeProject, self._note_model),  # "Save as" moves the relative path
        )
        for signal, slot in self._project_signals:
            signal.connect(slot)

    @property
    def idle(self) -> bool:
        return not self._tasks

    @property
    def can_run(self) -> bool:
        return bool(self.settings.python) and self.task is None

    @property
    def maps_folder(self) -> Path:
        model = self.model or settings.default_model()
        return model.with_name(f"{model.stem} maps")

    @property
    def scratch(self) -> Path:
        """For files that serve several jobs, and go with the plugin."""
        return Path(self._scratch.name)

    def runs(self, task: EngineTask | None) -> bool:
        return task in self._tasks

    def reporting(self, action: Callable[[], None]) -> Callable[[], None]:
        """`action` as a slot that tells the user of bad input."""

        def slot() -> None:
            try:
                action()
            except InputError as error:
                self.said.emit(str(error), Qgis.MessageLevel.Critical)

        return slot

    def close(self) -> None:
        self.closing.emit()
        for signal, slot in self._project_signals:
            signal.disconnect(slot)
        self._abandon_tasks()
        self.engine.close()
        for task in list(self._tasks):
            task.waitForFinished(UNLOAD_WAIT_MS)
        with suppress(OSError):  # Windows may still hold a file
            self._scratch.cleanup()

    def configure(self, chosen: settings.EngineSettings) -> None:
        chosen.save()
        self._abandon_tasks()
        self.engine.close()
        self.settings, self.engine, self.device = chosen, Engine(chosen.python), None
        self.state_changed.emit()
        self._refresh()

    def follow_project(self) -> None:
        if self.task is not None:
            self._abandon_tasks()
        self._show_model(settings.project_model())
        if self.model is not None and not self.model.parent.exists():
            gone = tr(
                "The project's model '{model}' is not there. Open it from its new place.",
                model=self.model,
            )
            self.said.emit(gone, Qgis.MessageLevel.Warning)

    def open(self, model: Path) -> None:
        """Make this the project's model. The first domain creates it if need be."""
        self._show_model(model)
        self._note_model()

    def set_report(self, report: Report) -> None:
        self.report = report if report["domains"] else None
        if self.model is not None:
            settings.note_recent(self.model)
        self.model_changed.emit()

    def engine_options(self) -> dict[str, Any]:
        return {"device": self.settings.device, "backbone": self.settings.backbone or None}

    def strategies(self, task: str) -> list[StrategyInfo]:
        """None are known until the engine has started."""
        return self._catalogue.get(task, [])

    def run(
        self, title: str, job: Job, done: Callable[[list[Any]], None], apart: bool = False
    ) -> None:
        """Start the user's job, and give its results to `done` on the main thread.

        A long job runs `apart`, in a process that can be killed and frees all its memory.
        """
        if self.model is None:
            self.open(settings.default_model())
        self.started.emit()
        self.task = self._start(title, job, done, hidden=False, apart=apart)
        self.state_changed.emit()

    def run_quietly(
        self, title: str, job: Job, done: Callable[[list[Any]], None], failed: Callable[[str], None]
    ) -> EngineTask:
        """Start a job that the user does not wait for. It creates no model."""
        return self._start(title, job, done, hidden=True, failed=failed)

    def reread(self, model: str) -> None:
        """Another part of QGIS has changed that model."""
        if self.model is not None and self.model.resolve() == Path(model).resolve():
            self._refresh()

    def change(self, title: str, requests: Sequence[Request]) -> None:
        """Run requests that each give the model's new report."""
        if requests:
            self.run(title, Job(lambda _: requests), lambda results: self.set_report(results[-1]))

    def cancel(self) -> None:
        if self.task is not None:
            self.task.cancel()

    def _leave_project(self) -> None:
        self.closing.emit()

    def _show_model(self, model: Path | None) -> None:
        self.model, self.report = model, None
        self.model_changed.emit()
        self._refresh()

    def _note_model(self) -> None:
        if self.model is not None:
            settings.set_project_model(self.model)

    def _refresh(self) -> None:
        """Read the model's report, and warm the engine up if it is cold."""
        if not self.settings.python:
            return
        model = self.model

        def show(results: list[Any]) -> None:
            if self.model == model:
                self.set_report(results[0])
            self._warm()

        if model is not None and settings.is_model(model):
            self._start(tr("Reading the model"), Job.of(ReportRequest()), show, hidden=True)
        else:
            self._warm()

    def _warm(self) -> None:
        def show(results: list[Any]) -> None:
            self._catalogue = results[0]["strategies"]
            self._set_device(results[-1].get("device"))
            self.state_changed.emit()

        if (self.device is None or not self._catalogue) and self.idle:
            requests: list[Request] = [StrategiesRequest(), WarmRequest(**self.engine_options())]
            self._start(tr("Starting"), Job(lambda _: requests), show, hidden=True)

    def _start(
        self,
        title: str,
        job: Job,
        done: Callable[[list[Any]], None],
        hidden: bool,
        apart: bool = False,
        failed: Callable[[str], None] | None = None,
    ) -> EngineTask:
        def finish(task: EngineTask) -> None:
            self._tasks.discard(task)
            if task is self.task:
                self.task = None
            if task.abandoned:
                return
            self.state_changed.emit()
            outcome = task.complete or bool(job.results)
            if outcome:
                self.reporting(lambda: done(job.results))()
            if task.error is not None and failed is not None:
                failed(task.error)
            elif task.error is not None:
                self.said.emit(task.error, Qgis.MessageLevel.Critical)
            elif not outcome and not hidden:
                self.said.emit(tr("Cancelled."), Qgis.MessageLevel.Info)
            if not outcome and not hidden:
                self._refresh()  # the engine may have ended just after it saved a step
            elif not (hidden or self._catalogue):
                self._warm()

        engine = Engine(self.settings.python) if apart else self.engine
        model = self.model or settings.default_model()
        task = EngineTask(f"Landlore: {title}", engine, model, job, finish, hidden, apart)
        if failed is None:
            task.heard.connect(self._hear)
        self._tasks.add(task)
        QgsApplication.taskManager().addTask(task)
        return task

    def _hear(self, event: Event) -> None:
        if event["event"] == "warning":
            self.said.emit(event["message"], Qgis.MessageLevel.Warning)
        elif self.task is not None and self.sender() is self.task:
            self._set_device(event["device"])
            self.progressed.emit(event)

    def _set_device(self, device: str | None) -> None:
        if device not in (None, self.device):
            self.device = device
            self.state_changed.emit()

    def _abandon_tasks(self) -> None:
        self.task = None
        for task in list(self._tasks):
            task.abandoned = True
            task.cancel()
        self.state_changed.emit()
