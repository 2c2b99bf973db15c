"""The Domains tab: what the model knows, and the form that adds to it."""

from __future__ import annotations

from typing import Any

from qgis.core import Qgis, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.gui import QgsFieldComboBox, QgsFileWidget, QgsMapLayerComboBox, QgsSpinBox
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QLineEdit, QPushButton, QVBoxLayout, QWidget

from ..bundled.landlore import tables
from ..bundled.landlore.errors import InputError
from ..bundled.landlore.names import name_key
from ..bundled.landlore.requests import DEFAULT_HOLDOUT, MAX_HOLDOUT, AddRequest
from ..engine.task import Job
from ..layers.handover import Handover
from ..layers.labels import VectorInput, likely_class_field, value_map_names
from ..layers.rasters import RasterInput, chosen_colour_bands, palette_names, shared_name
from ..session import Session
from .imagery_picker import ImageryPicker, hide_unusable_rasters
from .widgets import TableView, advanced_box, form, note, shrinkable, tooltip

WELCOME = (
    "A domain is one kind of imagery: a sensor, a region or a season. Choose imagery and labels "
    "for the first one below. Later domains may have other bands and classes, and will not need "
    "this one's files."
)
NO_IMAGERY = "Add a raster file to the project first."
NO_LABELS = "Add labels to the project: polygons, lines or points with a class field, or a raster."
FOLDED = f"{tables.OUT_OF_FOLD} Too few labelled areas to hold some out; see the Forgetting tab."


class DomainsTab(QWidget):
    learnt = pyqtSignal(str, list, bool)  # the domain, its layers' ids, whether they are a stack

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.welcome, self.table, self.footnote = note(WELCOME), TableView(), note(FOLDED)
        self.name = QLineEdit()
        self.imagery = ImageryPicker()
        self.labels = shrinkable(QgsMapLayerComboBox())
        self.labels.setFilters(
            Qgis.LayerFilters(Qgis.LayerFilter.HasGeometry | Qgis.LayerFilter.RasterLayer)
        )
        self.labels.setAllowEmptyLayer(True)
        self.field = shrinkable(QgsFieldComboBox())
        self.holdout = QgsSpinBox()
        self.holdout.setRange(0, round(100 * MAX_HOLDOUT))
        self.holdout.setSuffix(" %")
        self.holdout.setClearValue(round(100 * DEFAULT_HOLDOUT))
        self.holdout.clear()
        self.holdout.setToolTip("The share of labelled areas that is kept for scoring")
        self.class_names = QgsFileWidget()
        self.class_names.setFilter("JSON (*.json)")
        self.class_names.setToolTip('Names for numbered classes, such as {"1": "water"}')
        self.hint = note()
        self.add = QPushButton("Add domain && train")
        self._lay_out()

        self.add.clicked.connect(session.reporting(self._add))
        self.labels.layerChanged.connect(self._follow_labels)
        self.imagery.changed.connect(self._update)
        session.state_changed.connect(self._update)
        session.model_changed.connect(self._show_report)
        QgsProject.instance().layersAdded.connect(self._follow_project)
        self._follow_project()
        self._follow_labels()
        self._show_report()

    def _lay_out(self) -> None:
        fields = form()
        fields.addRow("Imagery", self.imagery)
        fields.addRow("Labels", self.labels)
        fields.addRow("Class field", self.field)
        fields.addRow("Name", self.name)
        advanced = advanced_box()
        advanced.layout().addRow("Hold-out", self.holdout)
        advanced.layout().addRow("Class names", self.class_names)
        advanced.setCollapsed(True)
        column = QVBoxLayout(self)
        for widget in (self.welcome, self.table, self.footnote, note("New domain", bold=True)):
            column.addWidget(widget)
        column.addLayout(fields)
        for widget in (advanced, self.add, self.hint):
            column.addWidget(widget)
        column.addStretch()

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
        self._update()

    def _show_report(self) -> None:
        report = self._session.report
        self.welcome.setVisible(report is None)
        self.table.setVisible(report is not None)
        domains = report["domains"] if report else []
        self.footnote.setVisible(any(tables.OUT_OF_FOLD in tables.marked_miou(d) for d in domains))
        if report is not None:
            self.table.show_table(tables.domain_table(report))
        for row, domain in enumerate(domains):
            names = ", ".join(score["name"] for score in domain["classes"])
            self.table.item(row, 1).setToolTip(tooltip(names))
            self.table.item(row, 2).setToolTip(tooltip(domain["basis"]))
        self._update()

    def _update(self) -> None:
        hint = ""
        if not self.imagery.layers():
            hint = NO_IMAGERY
        elif self.labels.currentLayer() is None:
            hint = NO_LABELS
        self.hint.setText(hint)
        self.add.setEnabled(self._session.can_run and not hint)
        self.name.setPlaceholderText(self._default_name())

    def _default_name(self) -> str:
        names = [layer.name() for layer in self.imagery.layers()]
        if not names:
            return ""
        stem = shared_name(names)
        report = self._session.report
        taken = {name_key(domain["name"]) for domain in report["domains"]} if report else set()
        choices = [stem, *(f"{stem} {number}" for number in range(2, len(taken) + 2))]
        return next(name for name in choices if name_key(name) not in taken)

    def _add(self) -> None:
        layers, stack = self.imagery.layers(), self.imagery.stack
        ids, images = [layer.id() for layer in layers], [RasterInput.of(la) for la in layers]
        source, field = self.labels.currentLayer(), self.field.currentField()
        if source in layers:
            raise InputError(f"'{source.name()}' is both imagery and labels. Choose other labels.")
        raster = isinstance(source, QgsRasterLayer)
        labels = RasterInput.of(source) if raster else VectorInput(source, field)
        names = palette_names(source) if raster else value_map_names(source, field)
        name = self.name.text().strip() or self._default_name()
        options = {
            "field": None if raster else field,
            "classes": self.class_names.filePath() or names,
            "stack": stack,
            "rgb": None if stack else chosen_colour_bands(layers[0]),
            "holdout": self.holdout.value() / 100,
            **self._session.engine_options(),
        }

        def requests(handover: Handover) -> list[AddRequest]:
            paths = [image.hand_over(handover) for image in images]
            return [AddRequest(name, paths, labels.hand_over(handover), **options)]

        def done(results: list[Any]) -> None:
            self.name.clear()
            self.class_names.setFilePath("")
            self._session.set_report(results[0])
            score = tables.percent(results[0]["domains"][-1]["miou"])
            message = f"Learnt '{name}', with a score of {score} out of 100."
            self._session.said.emit(message, Qgis.MessageLevel.Success)
            self.learnt.emit(name, ids, stack)

        self._session.run(f"learning {name}", Job(requests), done)
