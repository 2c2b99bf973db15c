"""The form that adds a domain, extends one or retrains a part of one."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsProject, QgsVectorLayer
from qgis.gui import QgsFieldComboBox, QgsFileWidget, QgsMapLayerComboBox
from qgis.PyQt.QtCore import QSignalBlocker, pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QLineEdit, QPushButton, QVBoxLayout, QWidget

from .. import settings
from ..bundled.landlore import requests, tables
from ..bundled.landlore.names import name_key
from ..bundled.landlore.results import DomainReport
from ..engine.task import Job
from ..layers.handover import Handover
from ..layers.labels import class_names_in, likely_class_field
from ..layers.lessons import Inputs, layer_inputs
from ..layers.rasters import chosen_colour_bands, palette_names, shared_name
from ..session import Session
from .imagery_picker import ImageryPicker, hide_unusable_rasters
from .same_classes import SameClasses
from .strategy_picker import StrategyPicker
from .widgets import advanced_box, ask, folder_picker, form, note, number, show_rows, shrinkable

NO_IMAGERY = "Add a raster file to the project first."
NO_LABELS = "Add labels to the project: polygons, lines or points with a class field, or a raster."
NO_FOLDER = "Choose a folder that has a subfolder of images for each class."
PIXELS, CHIPS, FOLDERS = (
    "A class for each pixel",
    "Scene labels, from a raster",
    "Scene labels, from class folders",
)

TRAINING_NOTE = "You can cancel at any time, and carry on from the last epoch by adding it again."


class DomainForm(QWidget):
    learnt = pyqtSignal(list, bool)  # the imagery's layers, and whether they are a stack

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._target: DomainReport | None = None
        self._part: int | None = None  # of the target, to retrain
        self.title, self.hint, self.name = note(bold=True), note(), QLineEdit()
        self.kind, self.folder = shrinkable(QComboBox()), folder_picker()
        self.imagery = ImageryPicker()
        self.labels = shrinkable(QgsMapLayerComboBox())
        self.labels.setFilters(
            Qgis.LayerFilters(Qgis.LayerFilter.HasGeometry | Qgis.LayerFilter.RasterLayer)
        )
        self.labels.setAllowEmptyLayer(True)
        self.field = shrinkable(QgsFieldComboBox())
        self.chip = number(requests.MIN_CHIP, requests.DEFAULT_CHIP, requests.MAX_CHIP, " pixels")
        self.holdout = number(0, 100 * requests.DEFAULT_HOLDOUT, 100 * requests.MAX_HOLDOUT, " %")
        self.holdout.setToolTip("The share of labelled areas that is kept for scoring")
        self.class_names = QgsFileWidget()
        self.class_names.setFilter("JSON (*.json)")
        self.class_names.setToolTip('Names for numbered classes, such as {"1": "water"}')
        self.same = SameClasses()
        self.add, self.back = QPushButton(), QPushButton("Add a new domain instead")
        self._lay_out()

        self.add.clicked.connect(session.reporting(self._learn))
        self.back.clicked.connect(self._reset)
        self.labels.layerChanged.connect(self._follow_labels)
        self.field.fieldChanged.connect(self._suggest_classes)
        self.kind.currentIndexChanged.connect(self._suggest_classes)
        for signal in (
            self.imagery.changed,
            self.folder.fileChanged,
            self.kind.currentIndexChanged,
        ):
            signal.connect(self._update)
        session.state_changed.connect(self._update)
        session.model_changed.connect(self._reset)
        QgsProject.instance().layersAdded.connect(self._follow_project)
        self._follow_project()
        self._follow_labels()
        self._reset()

    def aim_at(self, domain: DomainReport | None, part: int | None = None) -> None:
        """Extend a domain, retrain a part of it, or with None add a new one."""
        self._target, self._part = domain, part
        if domain is not None and part is not None:
            self._restore(settings.recall_choices(domain["contributions"][part - 1]["id"]))
        self._suggest_classes()
        self._update()

    def _lay_out(self) -> None:
        self._fields = form()
        for label, widget in (
            *(("Learn", self.kind), ("Folder", self.folder), ("Imagery", self.imagery)),
            *(("Labels", self.labels), ("Class field", self.field)),
            *(("Scene size", self.chip), ("Name", self.name)),
        ):
            self._fields.addRow(label, widget)
        self.advanced = advanced = advanced_box()
        advanced.layout().addRow("Hold-out", self.holdout)
        advanced.layout().addRow("Class names", self.class_names)
        self.strategy = StrategyPicker(self._session, advanced.layout())
        advanced.setCollapsed(True)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, self.fontMetrics().height() // 2, 0, 0)
        column.addWidget(self.title)
        column.addLayout(self._fields)
        for widget in (self.same, advanced, self.add, self.back, self.hint):
            column.addWidget(widget)

    def _reset(self) -> None:
        report, chosen = self._session.report, self.kind.currentText()
        kinds = {"segment": [PIXELS], "scene": [CHIPS, FOLDERS]}
        with QSignalBlocker(self.kind):  # or the chosen strategy would go with its task
            self.kind.clear()
            self.kind.addItems(kinds[report["task"]] if report else [PIXELS, CHIPS, FOLDERS])
            self.kind.setCurrentText(chosen)
        self.aim_at(None)

    def _follow_project(self) -> None:
        hide_unusable_rasters(self.labels)
        if self.labels.currentLayer() is None:
            layers = map(self.labels.layer, range(self.labels.count()))
            self.labels.setLayer(next((x for x in layers if isinstance(x, QgsVectorLayer)), None))

    def _follow_labels(self) -> None:
        layer = self.labels.currentLayer()
        vector = isinstance(layer, QgsVectorLayer)
        self.field.setLayer(layer if vector else None)
        self.field.setEnabled(vector)
        if vector:
            self.field.setField(likely_class_field(layer))
        self._suggest_classes()
        self._update()

    def _suggest_classes(self) -> None:
        report, layer, names = self._session.report, self.labels.currentLayer(), []
        known = {c["name"] for d in report["domains"] for c in d["classes"]} if report else set()
        if known and self._target is None and self.kind.currentText() == PIXELS:
            if isinstance(layer, QgsVectorLayer):
                names = class_names_in(layer, self.field.currentField())
            elif layer is not None:
                names = list((palette_names(layer) or {}).values())
        self.same.offer(names, sorted(known))

    def _update(self) -> None:
        kind, target = self.kind.currentText(), self._target
        show_rows(self._fields, [self.kind], self.kind.count() > 1)
        show_rows(self._fields, [self.folder], kind == FOLDERS)
        show_rows(self._fields, [self.imagery, self.labels, self.field], kind != FOLDERS)
        show_rows(self._fields, [self.chip], kind == CHIPS and target is None)
        show_rows(self._fields, [self.name], target is None)
        title, button = "New domain", "Add domain && train"
        if target is not None and self._part is None:
            title, button = f"Extend {target['name']}", "Extend domain && train"
        elif target is not None:
            title, button = f"Retrain part {self._part} of {target['name']}", "Retrain"
        self.title.setText(title)
        self.strategy.offer(_task_of(kind))
        self.add.setText(button)
        self.back.setVisible(target is not None)
        self.hint.setText(self._lacking())
        self.add.setEnabled(self._session.can_run and not self._lacking())
        self.name.setPlaceholderText(self._default_name())

    def _lacking(self) -> str:
        if self.kind.currentText() == FOLDERS:
            return "" if self.folder.filePath() else NO_FOLDER
        if not self.imagery.layers():
            return NO_IMAGERY
        return NO_LABELS if self.labels.currentLayer() is None else ""

    def _default_name(self) -> str:
        names = [layer.name() for layer in self.imagery.layers()]
        if self.kind.currentText() == FOLDERS:
            names = [Path(self.folder.filePath()).name]
        stem, report = shared_name(names) if names else "", self._session.report
        taken = {name_key(domain["name"]) for domain in report["domains"]} if report else set()
        choices = [stem, *(f"{stem} {number}" for number in range(2, len(taken) + 2))]
        return next(name for name in choices if name_key(name) not in taken)

    def _choices(self) -> dict[str, Any]:
        labels, kind = self.labels.currentLayer(), self.kind.currentText()
        return {
            "kind": kind,
            "folder": self.folder.filePath(),
            "imagery": [layer.id() for layer in self.imagery.layers()],
            "stack": self.imagery.stack,
            "labels": labels.id() if labels is not None and kind != FOLDERS else "",
            "field": self.field.currentField(),
        }

    def _restore(self, choices: dict[str, Any] | None) -> None:
        if choices is not None:
            self.kind.setCurrentText(choices["kind"])
            self.folder.setFilePath(choices["folder"])
            self.imagery.choose_ids(choices["imagery"], choices["stack"])
            self.labels.setLayer(QgsProject.instance().mapLayer(choices["labels"]))
            self.field.setField(choices["field"])

    def _inputs(self) -> Inputs:
        classes, folder = self.class_names.filePath(), self.folder.filePath()
        named = {"classes": classes} if classes else {}
        if self.kind.currentText() == FOLDERS:
            return lambda _: {"image": folder, **named}
        layers = layer_inputs(self._choices())
        return lambda handover: layers(handover) | named

    def _learn(self) -> None:
        kind, part = self.kind.currentText(), self._part
        inputs, choices = self._inputs(), self._choices()
        name = (
            self._target["name"]
            if self._target
            else self.name.text().strip() or self._default_name()
        )
        options = self._session.engine_options()
        if part is None:
            one_layer = kind != FOLDERS and not self.imagery.stack
            options |= {
                "task": _task_of(kind),
                "extend": self._target is not None,
                "chip": self.chip.value() if kind == CHIPS else None,
                "rgb": chosen_colour_bands(self.imagery.layers()[0]) if one_layer else None,
                "holdout": self.holdout.value() / 100,
                "same": self.same.pairs(),
                **self.strategy.options(),
            }

        def request(handover: Handover) -> list[requests.Request]:
            if part is None:
                return [requests.AddRequest(name, **inputs(handover), **options)]
            return [requests.RetrainRequest(name, part, **inputs(handover), **options)]

        def done(results: list[Any]) -> None:
            self.name.clear()
            self.class_names.setFilePath("")
            self._session.set_report(results[0])
            if results[0]["device"]:  # something was learnt
                domain = next(d for d in results[0]["domains"] if d["name"] == name)
                settings.remember_choices(domain["contributions"][(part or 0) - 1]["id"], choices)
                self._session.said.emit(_success(domain), Qgis.MessageLevel.Success)
                self.learnt.emit(choices["imagery"], choices["stack"])

        def learn() -> None:
            self._session.run(f"learning {name}", Job(request), done, apart=trains)

        def estimate(handover: Handover) -> list[requests.Request]:
            return [requests.EstimateRequest(name, **inputs(handover), **options)]

        def offer(results: list[Any]) -> None:
            ask(self, f"{tables.expected_time(results[0])}\n\n{TRAINING_NOTE}", "Train", learn)

        if trains := self.strategy.trains:
            self._session.run("timing the training", Job(estimate), offer)
        else:
            learn()


def _task_of(kind: str) -> str:
    return "segment" if kind == PIXELS else "scene"


def _success(domain: DomainReport) -> str:
    message = (
        f"Learnt '{domain['name']}', with a score of {tables.percent(domain['score'])} out of 100."
    )
    lenders = ", ".join(domain["borrowed_from"])
    return f"{message} It borrows from {lenders}." if lenders else message
