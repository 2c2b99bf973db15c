"""One warm engine process. It starts on demand, so also after a crash, and ends with QGIS."""

from __future__ import annotations

import json
import os
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..bundled.landlore.errors import Cancelled
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import Request
from ..bundled.landlore.results import Event
from . import children
from .children import POLL_SECONDS
from .environment import engine_environment
from .journal import log

SECONDS_TO_STOP = 1.5  # after which an engine that was asked to stop is killed
MISSING_MODULE = "ModuleNotFoundError"


class EngineError(Exception):
    """A job failed; the message is for the user."""


def _remedy() -> str:
    return tr(
        "In Landlore's settings, install the engine again, or choose a Python 3.11 or later that "
        "has its dependencies."
    )


class _Worker:
    def __init__(self, python: str) -> None:
        command = [python, "-m", "landlore.worker"]
        try:
            self.process = children.start(command, engine_environment(python))
        except OSError as error:
            fault = tr("Cannot start '{python}': {cause}.", python=python, cause=error.strerror)
            raise EngineError(f"{fault} {_remedy()}") from error
        self.events: queue.Queue[Event | None] = queue.Queue()  # None when the process has ended
        self.last_words: deque[str] = deque(maxlen=1)
        self._logger = _thread(self._read_log, self.process.stderr)
        _thread(self._read_events, self.process.stdout)

    def send(self, message: dict[str, Any]) -> None:
        with suppress(OSError, ValueError):  # a dead process shows as the end of its events
            print(json.dumps(message, default=os.fspath), file=self.process.stdin, flush=True)

    def stop(self, patience: float) -> None:
        with suppress(OSError):
            if self.process.stdin:
                self.process.stdin.close()
        children.end(self.process, patience)

    def _read_events(self, lines: Iterable[str]) -> None:
        for line in lines:
            if line.startswith('{"event"'):
                with suppress(ValueError):  # cut short by a crash
                    self.events.put(json.loads(line))
        self._logger.join(SECONDS_TO_STOP)
        self.events.put(None)

    def _read_log(self, lines: Iterable[str]) -> None:
        for line in filter(None, map(str.rstrip, lines)):
            self.last_words.append(line)
            log(line)


def _thread(function: Callable[[Any], None], pipe: Any) -> threading.Thread:
    def drain() -> None:
        with pipe:
            function(pipe)

    thread = threading.Thread(target=drain, daemon=True)
    thread.start()
    return thread


class Engine:
    def __init__(self, python: str) -> None:
        self._python = python
        self._worker: _Worker | None = None
        self._closed = False
        self._turn = threading.Lock()

    @property
    def pid(self) -> int | None:
        worker = self._worker
        return worker.process.pid if worker and worker.process.poll() is None else None

    def call(
        self,
        model: Path | None,
        request: Request,
        hear: Callable[[Event], None],
        cancelled: Callable[[], bool],
    ) -> Event:
        """Run a request and give its result. It blocks, so keep it off the main thread."""
        while not self._turn.acquire(timeout=POLL_SECONDS):
            if cancelled():
                raise Cancelled
        try:
            if self._closed or cancelled():
                raise Cancelled
            if self._worker is None or self.pid is None:
                self._worker = _Worker(self._python)
            self._worker.send(
                {"verb": request.verb, "model": model or "", "options": asdict(request)}
            )
            return self._await_result(self._worker, hear, lambda: self._closed or cancelled())
        finally:
            self._turn.release()

    def close(self) -> None:
        self._closed = True
        if self._worker is not None:
            self._worker.stop(SECONDS_TO_STOP)

    def _await_result(
        self, worker: _Worker, hear: Callable[[Event], None], cancelled: Callable[[], bool]
    ) -> Event:
        deadline = None
        while True:
            if deadline is None and cancelled():
                deadline = time.monotonic() + SECONDS_TO_STOP
                worker.send({"verb": "cancel"})
            if deadline is not None and time.monotonic() > deadline:
                worker.stop(patience=0)
                raise Cancelled
            try:
                event = worker.events.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if event is not None and event["event"] == "result":
                return event
            if event is not None and event["event"] != "error":
                hear(event)
                continue
            if event is None:
                worker.stop(patience=SECONDS_TO_STOP)
            if deadline is not None:
                raise Cancelled
            raise EngineError(self._explain(worker, event))

    def _explain(self, worker: _Worker, error: Event | None) -> str:
        cause = error["message"] if error else "".join(worker.last_words)
        if MISSING_MODULE in cause or "ImportError" in cause:
            fault = tr(
                "'{python}' cannot run the engine ({cause}).", python=self._python, cause=cause
            )
            return f"{fault} {_remedy()}"
        if error:
            return cause
        return tr(
            "The engine stopped unexpectedly, with exit status {status}. The model is safe; try "
            "again. Details are under Landlore in the Log Messages panel.",
            status=worker.process.returncode,
        )
