"""Where to label next."""

from __future__ import annotations

from typing import Any

from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtWidgets import QPushButton, QWidget

from ..bundled.landlore import tables
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import SuggestRequest
from ..engine.job import Job
from ..session import Session
from .lesson_picker import LessonPicker
from .place_list import PlaceList
from .widgets import column_of, tooltip

CONTEXT = 12  # the view is this many times as wide as a place
HOW = tr("Lists places where these labels leave the map in doubt, and that are unlike each other.")
CANNOT = tr("Suggestions need the default strategy, and a class for each pixel.")


class NextPlaces(QWidget):
    def __init__(self, session: Session, canvas: QgsMapCanvas, picker: LessonPicker) -> None:
        super().__init__()
        self._session, self._picker = session, picker
        self.find = QPushButton(tr("Where to label next"))
        self.list = PlaceList(session, canvas, tr("Places to label next"), CONTEXT)
        column_of(self, self.find, self.list)

        self.find.clicked.connect(session.reporting(self._find))
        picker.imagery.changed.connect(self._follow_imagery)

    def offer(self, possible: bool, ready: bool) -> None:
        self.find.setEnabled(possible and ready)
        self.find.setToolTip(tooltip(HOW if possible else CANNOT))

    def _find(self) -> None:
        picker, options = self._picker, self._session.engine_options()
        # An export may be of the whole world, so only its visible part is searched.
        view = picker.view() if picker.imagery.resolution.metres() else None
        inputs, layer_ids = picker.sketch(view, self._session.scratch), picker.choices()["imagery"]

        def done(results: list[Any]) -> None:
            places = results[0]["places"]
            self.list.fill(places, list(map(tables.doubt, places)), layer_ids)

        job = Job(lambda handover: [SuggestRequest(**inputs(handover), **options)])
        self._session.run(tr("looking for places to label"), job, done)

    def _follow_imagery(self) -> None:
        if self.list.layer_ids != [layer.id() for layer in self._picker.imagery.layers()]:
            self.list.empty()
