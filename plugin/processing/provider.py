"""The provider, and the engine that stays warm between its algorithms."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtGui import QIcon

from .learning import AddDomain
from .mapping import LabelScenes, Segment
from .scoring import Evaluate, ReviewLabels, WriteReport

if TYPE_CHECKING:
    from ..engine.process import Engine

IDLE_SECONDS = 120  # after which the engine gives its memory back


class Provider(QgsProcessingProvider):
    model_changed = pyqtSignal(str)

    def __init__(self, icon: QIcon) -> None:
        super().__init__()
        self._icon = icon
        self._turn = threading.Lock()
        self._engines: dict[str, Engine] = {}
        self._users = 0
        self._timer = threading.Timer(IDLE_SECONDS, self.close)

    def id(self) -> str:
        return "landlore"

    def name(self) -> str:
        return "Landlore"

    def icon(self) -> QIcon:
        return self._icon

    def loadAlgorithms(self) -> None:
        for algorithm in (AddDomain, Segment, LabelScenes, Evaluate, ReviewLabels, WriteReport):
            self.addAlgorithm(algorithm())

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif"]

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return ["gpkg"]

    def supportsNonFileBasedOutput(self) -> bool:
        return False

    @contextmanager
    def engine(self, python: str) -> Iterator[Engine]:
        from ..engine.process import Engine

        with self._turn:
            self._timer.cancel()
            self._users += 1
            engine = self._engines.setdefault(python, Engine(python))
        try:
            yield engine
        finally:
            with self._turn:
                self._users -= 1
                if not self._users:
                    self._timer = threading.Timer(IDLE_SECONDS, self.close)
                    self._timer.daemon = True
                    self._timer.start()

    def close(self) -> None:
        with self._turn:
            self._timer.cancel()
            engines, self._engines = self._engines, {}
        for engine in engines.values():
            engine.close()
