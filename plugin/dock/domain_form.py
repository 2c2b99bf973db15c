"""The form that adds a domain, extends one or retrains a part of one."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsVectorLayer
from qgis.gui import QgisInterface, QgsDoubleSpinBox, QgsFileWidget
from qgis.PyQt.QtCore import QSignalBlocker, pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QLineEdit, QPushButton, QWidget

from .. import settings
from ..bundled.landlore import requests, tables
from ..bundled.landlore.language import tr
from ..bundled.landlore.names import name_key
from ..bundled.landlore.results import DomainReport
from ..engine.job import Job
from ..engine.notices import learnt_notice
from ..layers.handover import Handover
from ..layers.labels import class_names_in
from ..layers.lessons import Inputs, layer_inputs
from ..layers.palette import colours_of
from ..layers.rasters import palette_names, shared_name
from ..session import Session
from .class_palette import ClassPalette
from .export_question import begin_if_agreed
from .lesson_picker import LessonPicker
from .live_preview import LivePreview
from .next_places import NextPlaces
from .resolution import MAX_METRES
from .review import Review
from .same_classes import SameClasses
from .strategy_picker import StrategyPicker
from .widgets import (
    advanced_box,
    ask,
    column_of,
    folder_picker,
    form,
    note,
    number,
    show_rows,
    shrinkable,
    tooltip,
)

NO_IMAGERY = tr("Add imagery to the project first: a raster file or a web layer.")
NO_LABELS = tr(
    "Click Start labelling, or add labels to the project: polygons, lines or points with a class "
    "field, or a raster."
)
NO_FOLDER = tr("Choose a folder that has a subfolder of images for each class.")
PIXELS, CHIPS, FOLDERS = "pixels", "chips", "folders"
KINDS = {
    PIXELS: tr("A class for each pixel"),
    CHIPS: tr("Scene labels, from a raster"),
    FOLDERS: tr("Scene labels, from class folders"),
}
RESOLUTION = tr(
    "The pixel size at which a new domain looks at imagery. Automatic tries the imagery's own, and "
    "2, 4 and 8 times that. Maps always have the imagery's own pixels."
)
TRAINING_NOTE = tr(
    "You can cancel at any time, and carry on from the last epoch by adding it again."
)


class DomainForm(QWidget):
    learnt = pyqtSignal(list, bool)  # the imagery's layers, and whether they are a stack

    def __init__(self, session: Session, iface: QgisInterface) -> None:
        super().__init__()
        self._session, canvas = session, iface.mapCanvas()
        self._picker = picker = LessonPicker(self, session, canvas)
        self.imagery, self.labels, self.field = picker.imagery, picker.labels, picker.field
        self.drawing = ClassPalette(session, iface, picker)
        self.preview = LivePreview(session, canvas, picker)
        self.next_places = NextPlaces(session, canvas, picker)
        self.within, self.review = picker.within, Review(session, canvas, picker)
        self.resolution = QgsDoubleSpinBox()
        self.resolution.setDecimals(3)
        self.resolution.setRange(0, MAX_METRES)
        self.resolution.setSuffix(tr(" m a pixel"))
        self.resolution.setSpecialValueText(tr("Automatic"))
        self.resolution.setToolTip(tooltip(RESOLUTION))
        self.title, self.hint, self.name = note(bold=True), note(), QLineEdit()
        self.kind, self.folder = shrinkable(QComboBox()), folder_picker()
        self.chip = number(
            requests.MIN_CHIP, requests.DEFAULT_CHIP, requests.MAX_CHIP, tr(" pixels")
        )
        self.holdout = number(0, 100 * requests.DEFAULT_HOLDOUT, 100 * requests.MAX_HOLDOUT, " %")
        self.holdout.setToolTip(tr("The share of labelled areas that is kept for scoring"))
        self.class_names = QgsFileWidget()
        self.class_names.setFilter("JSON (*.json)")
        self.class_names.setToolTip(tr('Names for numbered classes, such as {"1": "water"}'))
        self.same = SameClasses()
        self.add, self.back = QPushButton(), QPushButton(tr("Add a new domain instead"))
        self._lay_out()

        self.add.clicked.connect(session.reporting(self._learn))
        self.back.clicked.connect(self._reset)
        for signal in (picker.changed, self.kind.currentIndexChanged):
            signal.connect(self._suggest_classes)
            signal.connect(self._update)
        self.folder.fileChanged.connect(self._update)
        self.strategy.strategy.activated.connect(self._update)
        session.state_changed.connect(self._update)
        session.model_changed.connect(self._reset)
        self._reset()

    def aim_at(self, domain: DomainReport | None, part: int | None = None) -> None:
        """Extend a domain, retrain a part of it, or with None add a new one."""
        if (
            domain
            and part
            and (own := settings.recall_choices(domain["contributions"][part - 1]["id"]))
        ):
            self.kind.setCurrentIndex(self.kind.findData(own["kind"]))
            self.folder.setFilePath(own["folder"])
            self._picker.restore(own)
        self._picker.aim_at(domain, part)

    @property
    def _kind(self) -> str:
        return self.kind.currentData() or PIXELS

    def _lay_out(self) -> None:
        self._fields = form()
        for label, widget in (
            *((tr("Learn"), self.kind), (tr("Folder"), self.folder), (tr("Imagery"), self.imagery)),
            *((tr("Labels"), self.labels), (tr("Class field"), self.field)),
            (tr("Fully checked\nareas"), self.within),
            *((tr("Scene size"), self.chip), (tr("Name"), self.name)),
        ):
            self._fields.addRow(label, widget)
        self.advanced = advanced = advanced_box()
        advanced.layout().addRow(tr("Hold-out"), self.holdout)
        advanced.layout().addRow(tr("Working\nresolution"), self.resolution)
        advanced.layout().addRow(tr("Class names"), self.class_names)
        self.strategy = StrategyPicker(self._session, advanced.layout())
        advanced.setCollapsed(True)
        column_of(
            self,
            *(self.title, self._fields, self.drawing, self.preview, self.next_places),
            *(self.review, self.same, advanced, self.add, self.back, self.hint),
        ).setContentsMargins(0, self.fontMetrics().height() // 2, 0, 0)

    def _reset(self) -> None:
        report, chosen = self._session.report, self._kind
        with QSignalBlocker(self.kind):  # or the chosen strategy would go with its task
            self.kind.clear()
            for kind, text in KINDS.items():
                if report is None or report["task"] == _task_of(kind):
                    self.kind.addItem(text, kind)
            self.kind.setCurrentIndex(max(0, self.kind.findData(chosen)))
        self.aim_at(None)

    def _suggest_classes(self) -> None:
        report, layer, names = self._session.report, self.labels.currentLayer(), []
        known = {c["name"] for d in report["domains"] for c in d["classes"]} if report else set()
        if known and self._picker.target is None and self._kind == PIXELS:
            if isinstance(layer, QgsVectorLayer):
                names = class_names_in(layer, self.field.currentField())
            elif layer is not None:
                names = list((palette_names(layer) or {}).values())
        self.same.offer(names, sorted(known))

    def _update(self) -> None:
        kind, target, part = self._kind, self._picker.target, self._picker.part
        show_rows(self._fields, [self.kind], self.kind.count() > 1)
        show_rows(self._fields, [self.folder], kind == FOLDERS)
        show_rows(self._fields, [self.imagery, self.labels, self.field], kind != FOLDERS)
        show_rows(self._fields, [self.chip], kind == CHIPS and target is None)
        show_rows(self._fields, [self.within], kind == PIXELS)
        self.resolution.setEnabled(kind == PIXELS and target is None)
        show_rows(self._fields, [self.name], target is None)
        title, button = tr("New domain"), tr("Add domain && train")
        if target is not None and part is None:
            title, button = (
                tr("Extend {domain}", domain=target["name"]),
                tr("Extend domain && train"),
            )
        elif target is not None:
            title = tr("Retrain part {number} of {domain}", number=part, domain=target["name"])
            button = tr("Retrain")
        self.title.setText(title)
        self.strategy.offer(_task_of(kind))
        self.add.setText(button)
        self.back.setVisible(target is not None)
        lacking = self._lacking()
        self.hint.setText(lacking)
        self.add.setEnabled(self._session.can_run and not lacking)
        self.name.setPlaceholderText(self._default_name())

        self.drawing.setVisible(kind != FOLDERS)
        for tool in (self.preview, self.next_places):
            tool.setVisible(kind == PIXELS)
        previews = kind == PIXELS and self.strategy.previews
        self.preview.offer(previews, bool(self._session.settings.python) and not lacking)
        self.next_places.offer(previews, self.add.isEnabled())
        self.review.setVisible(kind == PIXELS and self._session.report is not None)
        drawn = isinstance(self.labels.currentLayer(), QgsVectorLayer)
        self.review.check.setEnabled(self.add.isEnabled() and drawn)

    def _lacking(self) -> str:
        if self._kind == FOLDERS:
            return "" if self.folder.filePath() else NO_FOLDER
        if not self.imagery.layers():
            return NO_IMAGERY
        return NO_LABELS if self.labels.currentLayer() is None else ""

    def _default_name(self) -> str:
        names = [layer.name() for layer in self.imagery.layers()]
        if self._kind == FOLDERS:
            names = [Path(self.folder.filePath()).name]
        stem, report = shared_name(names) if names else "", self._session.report
        taken = {name_key(domain["name"]) for domain in report["domains"]} if report else set()
        choices = [stem, *(f"{stem} {number}" for number in range(2, len(taken) + 2))]
        return next(name for name in choices if name_key(name) not in taken)

    def _choices(self) -> dict[str, Any]:
        choices = {**self._picker.choices(), "kind": self._kind, "folder": self.folder.filePath()}
        choices |= {} if self._kind == PIXELS else {"within": ""}
        return choices | ({"labels": "", "metres": None} if self._kind == FOLDERS else {})

    def _inputs(self) -> Inputs:
        classes, folder = self.class_names.filePath(), self.folder.filePath()
        named = {"classes": classes} if classes else {}
        if self._kind == FOLDERS:
            return lambda _: {"image": folder, **named}
        layers = layer_inputs(self._choices())
        return lambda handover: layers(handover) | named

    def _options(self) -> dict[str, Any]:
        kind = self._kind
        return {
            "task": _task_of(kind),
            "extend": self._picker.target is not None,
            "chip": self.chip.value() if kind == CHIPS else None,
            "rgb": None if kind == FOLDERS else self._picker.colour_bands(),
            "holdout": self.holdout.value() / 100,
            "same": self.same.pairs(),
            "colours": colours_of(self.labels.currentLayer()),
            "resolution": (self.resolution.isEnabled() and self.resolution.value()) or None,
            **self.strategy.options(),
        }

    def _learn(self) -> None:
        session, target, part = self._session, self._picker.target, self._picker.part
        inputs, choices, trains = self._inputs(), self._choices(), self.strategy.trains
        name = target["name"] if target else self.name.text().strip() or self._default_name()
        options = session.engine_options() | (self._options() if part is None else {})

        def request(handover: Handover) -> list[requests.Request]:
            if part is None:
                return [requests.AddRequest(name, **inputs(handover), **options)]
            given = inputs(handover)
            given |= {key: given.get(key) or "" for key in ("field", "within")}  # not the old ones
            return [requests.RetrainRequest(name, part, **given, **options)]

        def done(results: list[Any]) -> None:
            self.name.clear()
            self.class_names.setFilePath("")
            self.preview.box.setChecked(False)
            self.resolution.clear()
            domain = next(d for d in results[0]["domains"] if d["name"] == results[0]["domain"])
            if results[0]["device"]:  # something was learnt
                settings.remember_choices(domain["contributions"][(part or 0) - 1]["id"], choices)
            session.set_report(results[0])
            self.review.show_found(results[0]["review"], choices["imagery"])
            if results[0]["device"]:
                session.said.emit(learnt_notice(domain), Qgis.MessageLevel.Success)
                self.learnt.emit(choices["imagery"], choices["stack"])

        def learn() -> None:
            session.run(tr("learning {domain}", domain=name), Job(request), done, apart=trains)

        def offer_training(results: list[Any]) -> None:
            ask(self, f"{tables.expected_time(results[0])}\n\n{TRAINING_NOTE}", tr("Train"), learn)

        def begin() -> None:
            if trains:
                job = Job(lambda h: [requests.EstimateRequest(name, **inputs(h), **options)])
                session.run(tr("timing the training"), job, offer_training)
            else:
                learn()

        begin_if_agreed(self, session, inputs, choices["metres"], begin)


def _task_of(kind: str) -> str:
    return "segment" if kind == PIXELS else "scene"
