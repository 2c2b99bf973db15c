"""Where to label next: a list of places, each a click away."""

from __future__ import annotations

from typing import Any

from qgis.core import Qgis, QgsGeometry, QgsProject, QgsRectangle
from qgis.gui import QgsMapCanvas, QgsRubberBand
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QListWidget, QListWidgetItem, QPushButton, QWidget

from ..bundled.landlore import tables
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import SuggestRequest
from ..bundled.landlore.results import Place
from ..engine.job import Job
from ..session import Session
from .lesson_picker import LessonPicker
from .widgets import column_of, fit_rows, tooltip

CONTEXT = 12  # the view is this many times as wide as a place
HOW = tr("Lists places where these labels leave the map in doubt, and that are unlike each other.")
CANNOT = tr("Suggestions need the default strategy, and a class for each pixel.")


class NextPlaces(QWidget):
    def __init__(self, session: Session, canvas: QgsMapCanvas, picker: LessonPicker) -> None:
        super().__init__()
        self._session, self._canvas, self._picker = session, canvas, picker
        self.places: list[Place] = []
        self._layer_ids: list[str] = []
        self._frame: QgsRubberBand | None = None
        self.find, self.list = QPushButton(tr("Where to label next")), QListWidget()
        self.list.setAccessibleName(tr("Places to label next"))
        column_of(self, self.find, self.list)

        self.find.clicked.connect(session.reporting(self._find))
        self.list.currentItemChanged.connect(self._go_to)
        self.list.itemClicked.connect(self._go_to)
        session.model_changed.connect(self._clear)
        session.closing.connect(self._clear)
        picker.imagery.changed.connect(self._follow_imagery)
        self._clear()

    def offer(self, possible: bool, ready: bool) -> None:
        self.find.setEnabled(possible and ready)
        self.find.setToolTip(tooltip(HOW if possible else CANNOT))

    def _find(self) -> None:
        picker, options = self._picker, self._session.engine_options()
        # An export may be of the whole world, so only its visible part is searched.
        view = picker.view() if picker.imagery.resolution.metres() else None
        inputs, layer_ids = picker.sketch(view, self._session.scratch), picker.choices()["imagery"]

        def done(results: list[Any]) -> None:
            self._clear()
            self.places, self._layer_ids = results[0]["places"], layer_ids
            self.list.addItems([tables.doubt(place) for place in self.places])
            fit_rows(self.list, len(self.places))
            self.list.setVisible(bool(self.places))

        job = Job(lambda handover: [SuggestRequest(**inputs(handover), **options)])
        self._session.run(tr("looking for places to label"), job, done)

    def _go_to(self, item: QListWidgetItem | None) -> None:
        if item is None:
            return
        place = self.places[self.list.row(item)]
        layer = QgsProject.instance().mapLayer(self._layer_ids[place["image"]])
        if layer is None:
            return
        view = self._canvas.mapSettings()
        box = view.layerExtentToOutputExtent(layer, QgsRectangle(*place["bounds"]))
        self._remove_frame()
        self._frame = QgsRubberBand(self._canvas)
        self._frame.setStrokeColor(QColor("yellow"))
        self._frame.setSecondaryStrokeColor(QColor("black"))
        self._frame.setWidth(2)
        self._frame.setToGeometry(QgsGeometry.fromRect(box).convertToType(Qgis.GeometryType.Line))
        self._canvas.setExtent(box.scaled(CONTEXT))
        self._canvas.refresh()

    def _follow_imagery(self) -> None:
        if self._layer_ids != [layer.id() for layer in self._picker.imagery.layers()]:
            self._clear()

    def _clear(self) -> None:
        self.list.clear()
        self.list.hide()
        self._remove_frame()

    def _remove_frame(self) -> None:
        if self._frame is not None:
            self._canvas.scene().removeItem(self._frame)
            self._frame = None
