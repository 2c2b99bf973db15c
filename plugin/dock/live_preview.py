"""Redrawing a rough map of the view whenever the labels or the view change."""

from __future__ import annotations

from itertools import count
from typing import Any

from qgis.core import QgsProject, QgsVectorLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QWidget
from qgis.PyQt.QtXml import QDomDocument

from ..bundled.landlore.errors import InputError
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import PreviewRequest
from ..engine.job import Job
from ..engine.task import EngineTask
from ..layers.details import Details
from ..layers.palette import palette_of
from ..layers.preview import PreviewLayer
from ..session import Session
from .lesson_picker import LessonPicker
from .widgets import column_of, note, tooltip

AFTER_EDIT_MS, AFTER_PAN_MS = 20, 300
HOW = tr("A rough map of the view follows your labels. Nothing is saved until you train.")
CANNOT = tr("A preview needs the default strategy, and a class for each pixel.")


class LivePreview(QWidget):
    shown = pyqtSignal()

    def __init__(self, session: Session, canvas: QgsMapCanvas, picker: LessonPicker) -> None:
        super().__init__()
        self._session, self._picker = session, picker
        self.box, self.status, self.map = QCheckBox(tr("Live preview")), note(), PreviewLayer()
        column_of(self, self.box, self.status)
        self._task: EngineTask | None = None
        self._outdated = False
        self._watched: list[str] = []
        self._numbers = count()
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)

        self._timer.timeout.connect(self._draw)
        self.box.toggled.connect(self._switch)
        picker.changed.connect(self._follow_layers)
        canvas.extentsChanged.connect(self._panned)
        session.started.connect(self._give_way)
        session.state_changed.connect(self._resume)
        session.closing.connect(lambda: self.box.setChecked(False))
        QgsProject.instance().writeProject.connect(self._leave_out_of)
        self._say("")

    def offer(self, possible: bool, ready: bool) -> None:
        self.box.setEnabled(possible and ready)
        self.box.setToolTip(tooltip(HOW if possible else CANNOT))
        if not self.box.isEnabled():
            self.box.setChecked(False)

    def _switch(self, on: bool) -> None:
        self._follow_layers()
        if not on:
            self._give_way()
            self.map.remove()
            self._say("")

    def _follow_layers(self) -> None:
        self._watch("disconnect")
        choices, images = self._picker.choices(), self._picker.imagery.layers()
        ids = {choices["labels"], choices["within"], *choices["imagery"]}
        self._watched = [*ids, *{Details.of(la).mask for la in images} - ids] * self.box.isChecked()
        self._watch("connect")
        self._edited()

    def _watch(self, action: str) -> None:
        for layer in map(QgsProject.instance().mapLayer, self._watched):
            signals = [] if layer is None else [layer.dataChanged, layer.rendererChanged]
            if isinstance(layer, QgsVectorLayer):
                signals += [layer.layerModified, layer.afterRollBack]
            for signal in signals:
                getattr(signal, action)(self._edited)

    def _edited(self) -> None:
        self._outdated = self.box.isChecked()
        self._timer.start(AFTER_EDIT_MS)

    def _panned(self) -> None:
        self._outdated = self.box.isChecked()
        self._timer.start(AFTER_PAN_MS)

    def _resume(self) -> None:
        if self._outdated and not self._timer.isActive():
            self._timer.start(0)

    def _give_way(self) -> None:
        if self._task is not None and self._session.runs(self._task):
            self._outdated = self.box.isChecked()
            self._task.cancel()

    def _draw(self) -> None:
        """One at a time: edits meanwhile lead to one more, of the labels as they are by then."""
        session = self._session
        if not self._outdated or not session.can_run or session.runs(self._task):
            return
        self._outdated = False
        try:
            inputs = self._picker.sketch(self._picker.view(), session.scratch)
        except InputError as error:
            self._failed(str(error))
            return
        options = session.engine_options()
        options["output"] = session.scratch / f"preview {next(self._numbers)}.tif"
        job = Job(lambda handover: [PreviewRequest(**inputs(handover), **options)])
        self._say(tr("Updating…"))
        self._task = session.run_quietly(tr("previewing"), job, self._show, self._failed)

    def _show(self, results: list[Any]) -> None:
        labels = self._picker.labels.currentLayer()
        if self.box.isChecked():
            self.map.show(results[0], palette_of(labels), under=labels)
            self._say(tr("A rough map, which follows your labels."))
            self.shown.emit()

    def _failed(self, message: str) -> None:
        """Too few labels are the usual cause, and no fault."""
        if self.box.isChecked():
            self.map.remove()
            self._say(message)

    def _say(self, message: str) -> None:
        self.status.setText(message)
        self.status.setVisible(bool(message))

    def _leave_out_of(self, project: QDomDocument) -> None:
        self.map.leave_out_of(project)
