"""The Map tab: segmenting or labelling what the canvas shows."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from qgis.core import Qgis, QgsPointXY
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QComboBox, QPushButton, QVBoxLayout, QWidget

from ..bundled.landlore.errors import InputError
from ..bundled.landlore.requests import ExplainRequest, PredictRequest
from ..engine.task import Job
from ..layers.grids import add_grid_layer, add_table_layer
from ..layers.handover import Handover
from ..layers.heat import add_heat_layer
from ..layers.maps import add_map_layer, new_map_path, visible_bounds
from ..layers.rasters import RasterInput, shared_name
from ..session import Session
from .explain_button import ExplainButton
from .imagery_picker import ImageryPicker
from .widgets import advanced_box, folder_picker, form, note, show_rows, shrinkable

NO_DOMAIN = "There is nothing to map with yet. Add a domain on the Domains tab."
NO_RASTER = "Add a raster file to the project first."
NO_FOLDER = "Choose a folder of images. Each gets a row in a CSV table."
READY = "The result follows the raster's own pixels, however far you are zoomed out."
VISIBLE, WHOLE, FOLDER = "What the canvas shows", "The whole raster", "A folder of images"
OBJECTS = {VISIBLE: "visible", WHOLE: "whole raster", FOLDER: "folder"}


class _Wanted(NamedTuple):
    name: str
    files: list[RasterInput]
    bounds: list[float] | None
    layer_ids: list[str]


class MapTab(QWidget):
    unfamiliar = pyqtSignal(list, bool)  # layers that resemble no domain; whether they are a stack

    def __init__(self, session: Session, canvas: QgsMapCanvas) -> None:
        super().__init__()
        self._session, self._canvas = session, canvas
        self.raster, self.images, self.folder = ImageryPicker(), folder_picker(), folder_picker()
        self.domain, self.area = shrinkable(QComboBox()), shrinkable(QComboBox())
        self.folder.lineEdit().setPlaceholderText("Beside the model")
        self.start, self.hint = QPushButton(), note()
        self.explain = ExplainButton(
            canvas, lambda point: session.reporting(lambda: self._explain(point))()
        )

        self._fields = form()
        self._fields.addRow("Raster", self.raster)
        self._fields.addRow("Folder", self.images)
        self._fields.addRow("Domain", self.domain)
        self._fields.addRow("Area", self.area)
        advanced = advanced_box()
        advanced.layout().addRow("Save results in", self.folder)
        advanced.setCollapsed(True)
        column = QVBoxLayout(self)
        column.addLayout(self._fields)
        for widget in (advanced, self.start, self.explain, self.hint):
            column.addWidget(widget)
        column.addStretch()

        self.start.clicked.connect(session.reporting(self._start))
        for signal in (self.raster.changed, self.images.fileChanged, self.area.currentIndexChanged):
            signal.connect(self._update)
        session.state_changed.connect(self._update)
        session.model_changed.connect(self._follow_model)
        self._follow_model()

    @property
    def _scenes(self) -> bool:
        return self._session.report is not None and self._session.report["task"] == "scene"

    def _follow_model(self) -> None:
        report, domain, area = (
            self._session.report,
            self.domain.currentData(),
            self.area.currentText(),
        )
        self.domain.clear()
        self.domain.addItem("Automatic")
        for known in report["domains"] if report else []:
            self.domain.addItem(known["name"], known["name"])
        self.domain.setCurrentIndex(max(0, self.domain.findData(domain)))
        self.area.clear()
        self.area.addItems([VISIBLE, WHOLE, FOLDER] if self._scenes else [VISIBLE, WHOLE])
        self.area.setCurrentText(area)
        self._update()

    def _update(self) -> None:
        area, lacking = self.area.currentText() or VISIBLE, ""
        if self._session.report is None:
            lacking = NO_DOMAIN
        elif not (self.images.filePath() if area == FOLDER else self.raster.layers()):
            lacking = NO_FOLDER if area == FOLDER else NO_RASTER
        show_rows(self._fields, [self.raster], area != FOLDER)
        show_rows(self._fields, [self.images], area == FOLDER)
        self.hint.setText(lacking or ("" if area == FOLDER else READY))
        self.start.setText(f"{'Label' if self._scenes else 'Segment'} {OBJECTS[area]}")
        self.start.setEnabled(self._session.can_run and not lacking)
        self.explain.follow(self._session.report, self.start.isEnabled() and area != FOLDER)

    @property
    def _results_folder(self) -> Path:
        return Path(self.folder.filePath() or self._session.maps_folder)

    def _options(self) -> dict[str, Any]:
        return {"domain": self.domain.currentData(), **self._session.engine_options()}

    def _explain(self, point: QgsPointXY) -> None:
        layers, view, stack = self.raster.layers(), self._canvas.mapSettings(), self.raster.stack
        under = [la for la in layers if la.extent().contains(view.mapToLayerCoordinates(la, point))]
        if not under:
            raise InputError(f"That place is not on '{layers[0].name()}'. Click on the imagery.")
        files = [RasterInput.of(layer) for layer in (layers if stack else under[:1])]
        at = view.mapToLayerCoordinates(layers[0] if stack else under[0], point)
        output = new_map_path(self._results_folder, f"{under[0].name()} heat", ".tif")
        options = {"at": [at.x(), at.y()], "stack": stack, **self._options()}

        def request(handover: Handover) -> list[ExplainRequest]:
            return [ExplainRequest([file.hand_over(handover) for file in files], output, **options)]

        self._session.run("explaining", Job(request), lambda results: add_heat_layer(results[0]))

    def _start(self) -> None:
        folder, options = self._results_folder, self._options()
        if self.area.currentText() == FOLDER:
            images = Path(self.images.filePath())
            request = PredictRequest(images, new_map_path(folder, images.name, ".csv"), **options)
            self._session.run(
                "labelling",
                Job.of(request),
                lambda results: add_table_layer(results[0], images.name),
            )
            return
        wanted, stack, scenes = self._wanted(), self.raster.stack, self._scenes

        def requests(handover: Handover) -> list[PredictRequest]:
            made: list[PredictRequest] = []
            for name, files, bounds, _ in wanted:
                paths = [file.hand_over(handover) for file in files]
                output = new_map_path(
                    folder, name, ".gpkg" if scenes else ".tif", [r.output for r in made]
                )
                made.append(PredictRequest(paths, output, bounds=bounds, stack=stack, **options))
            return made

        def done(results: list[Any]) -> None:
            for index, result in enumerate(results):
                (add_grid_layer if scenes else add_map_layer)(result, wanted[index].name)
                file = result["files"][0]
                if "unfamiliar" in file:
                    self.unfamiliar.emit(wanted[index].layer_ids, stack)
                elif not (options["domain"] or "close_call" in file or scenes):
                    message = f"Mapped '{wanted[index].name}' with the domain '{file['domain']}'."
                    self._session.said.emit(message, Qgis.MessageLevel.Success)

        self._session.run("mapping", Job(requests), done)

    def _wanted(self) -> list[_Wanted]:
        layers, whole = self.raster.layers(), self.area.currentText() == WHOLE
        wanted = []
        for files in [layers] if self.raster.stack else [[layer] for layer in layers]:
            bounds = None if whole else visible_bounds(files[0], self._canvas.mapSettings())
            if whole or bounds:
                name, ids = shared_name([la.name() for la in files]), [la.id() for la in files]
                wanted.append(_Wanted(name, [RasterInput.of(la) for la in files], bounds, ids))
        if not wanted:
            raise InputError(f"'{layers[0].name()}' is out of view. Zoom to it, and try again.")
        return wanted
