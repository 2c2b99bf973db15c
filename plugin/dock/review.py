"""The labels that the model disagrees with."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from qgis.core import Qgis
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtWidgets import QPushButton, QWidget

from ..bundled.landlore import tables
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import ReviewRequest
from ..bundled.landlore.results import Disagreement
from ..engine.job import Job
from ..layers.lessons import layer_inputs
from ..session import Session
from .export_question import begin_if_agreed
from .lesson_picker import LessonPicker
from .place_list import PlaceList
from .widgets import column_of, tooltip

CONTEXT = 3
HOW = tr(
    "Lists the features that the model maps mostly as another class on this imagery. Do this "
    "before you use last year's labels again."
)


class Review(QWidget):
    def __init__(self, session: Session, canvas: QgsMapCanvas, picker: LessonPicker) -> None:
        super().__init__()
        self._session, self._picker = session, picker
        self.check = QPushButton(tr("Review the labels"))
        self.check.setToolTip(tooltip(HOW))
        self.list = PlaceList(session, canvas, tr("Labels to review"), CONTEXT)
        column_of(self, self.check, self.list)
        self.check.clicked.connect(session.reporting(self._check))

    def show_found(self, found: Sequence[Disagreement], layer_ids: list[str]) -> None:
        self.list.fill(found, list(map(tables.disagreement, found)), layer_ids)

    def _check(self) -> None:
        choices, target = self._picker.choices(), self._picker.target
        inputs, options = layer_inputs(choices), self._session.engine_options()
        options["domain"] = target["name"] if target else None

        def done(results: list[Any]) -> None:
            self.show_found(results[0]["review"], choices["imagery"])
            message = tr(
                "{count} feature(s) disagree with '{domain}'.",
                count=len(results[0]["review"]),
                domain=results[0]["domain"],
            )
            self._session.said.emit(message, Qgis.MessageLevel.Info)

        def begin() -> None:
            job = Job(lambda handover: [ReviewRequest(**inputs(handover), **options)])
            self._session.run(tr("checking the labels"), job, done)

        begin_if_agreed(self, self._session, inputs, choices["metres"], begin)
