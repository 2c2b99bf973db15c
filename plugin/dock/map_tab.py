"""The Map tab: segmenting or labelling an area of a raster."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsPointXY, QgsRectangle
from qgis.gui import QgsDoubleSpinBox, QgsMapCanvas, QgsMapLayerComboBox
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QComboBox, QLineEdit, QPushButton, QVBoxLayout, QWidget

from .. import settings
from ..bundled.landlore import tables
from ..bundled.landlore.errors import InputError
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import ExplainRequest, ForecastRequest, PredictRequest
from ..engine.job import Job
from ..engine.notices import altogether, export_notices
from ..layers.extents import Extent
from ..layers.handover import Handover
from ..layers.imagery import Imagery
from ..layers.maps import add_grid_layer, add_heat_layer, add_map_layers, add_table_layer, new_path
from ..layers.wanted import Wanted, wanted_maps
from ..session import Session
from .explain_button import ExplainButton
from .imagery_picker import ImageryPicker
from .map_outcome import MapOutcome
from .widgets import advanced_box, ask, folder_picker, form, note, show_rows, shrinkable, tooltip

NO_DOMAIN = tr("There is nothing to map with yet. Add a domain on the Domains tab.")
NO_RASTER = tr("Add imagery to the project first: a raster file or a web layer.")
NO_FOLDER = tr("Choose a folder of images. Each gets a row in a CSV table.")
NO_POLYGONS = tr("Add a layer of polygons to the project first.")
READY = tr("The result follows the raster's own pixels, however far you are zoomed out.")
SELECTED = tr("If some of the polygons are selected, only those are mapped.")
VISIBLE, WHOLE, INSIDE, FOLDER = "visible", "whole", "inside", "folder"
# The entry, and the button's text for segmenting and for labelling.
AREAS = {
    VISIBLE: (tr("What the canvas shows"), tr("Segment visible"), tr("Label visible")),
    WHOLE: (tr("The whole raster"), tr("Segment whole raster"), tr("Label whole raster")),
    INSIDE: (tr("Inside polygons"), tr("Segment inside polygons"), tr("Label inside polygons")),
    FOLDER: (tr("A folder of images"), "", tr("Label folder")),
}
CLUSTER = tr(
    "A scheduler's address. Its workers must find the imagery under the same paths as QGIS does."
)
LONG_SECONDS = 20  # a longer job asks first
MAX_AREA = 1e9


class MapTab(QWidget):
    unfamiliar = pyqtSignal(list, bool)  # layers that resemble no domain; whether they are a stack

    def __init__(self, session: Session, canvas: QgsMapCanvas) -> None:
        super().__init__()
        self._session, self._canvas = session, canvas
        self.raster, self.images, self.folder = (
            ImageryPicker(session, canvas),
            folder_picker(),
            folder_picker(),
        )
        self.domain, self.area = shrinkable(QComboBox()), shrinkable(QComboBox())
        self.inside = shrinkable(QgsMapLayerComboBox())
        self.inside.setFilters(Qgis.LayerFilter.PolygonLayer)
        self.confidence = QCheckBox(tr("Add a confidence layer"))
        self.confidence.setToolTip(
            tooltip(tr("Each pixel's chance of being right, as measured on untrained labels"))
        )
        self.polygons, self.min_area = QCheckBox(tr("Also as polygons")), QgsDoubleSpinBox()
        self.min_area.setRange(0, MAX_AREA)
        self.min_area.setSuffix(" m²")
        self.min_area.setSpecialValueText(tr("25 pixels"))
        self.min_area.setToolTip(tr("Smaller areas join their largest neighbour"))
        self.folder.lineEdit().setPlaceholderText(tr("Beside the model"))
        self.mosaic, self.outcome = QCheckBox(tr("As one mosaic")), MapOutcome()
        self.mosaic.setChecked(True)
        self.mosaic.setToolTip(tr("In the first layer's CRS; the first clear pixel wins"))
        self.scheduler = QLineEdit(settings.scheduler())
        self.scheduler.setPlaceholderText(tr("None, or tcp://host:8786"))
        self.scheduler.setToolTip(tooltip(CLUSTER))
        self.start, self.hint = QPushButton(), note()
        self.explain = ExplainButton(
            canvas, lambda point: session.reporting(lambda: self._explain(point))()
        )
        self._lay_out()

        self.start.clicked.connect(session.reporting(self._start))
        for signal in (
            *(self.raster.changed, self.images.fileChanged, self.area.currentIndexChanged),
            *(self.inside.layerChanged, self.polygons.toggled, self.domain.currentIndexChanged),
        ):
            signal.connect(self._update)
        session.state_changed.connect(self._update)
        session.model_changed.connect(self._follow_model)
        self._follow_model()

    def _lay_out(self) -> None:
        self._fields = fields = form()
        for label, widget in (
            *(
                (tr("Raster"), self.raster),
                (tr("Folder"), self.images),
                (tr("Domain"), self.domain),
            ),
            *((tr("Area"), self.area), (tr("Polygons"), self.inside)),
        ):
            fields.addRow(label, widget)
        fields.addRow(self.mosaic)
        fields.addRow(self.confidence)
        fields.addRow(self.polygons)
        fields.addRow(tr("Smallest"), self.min_area)
        advanced = advanced_box()
        advanced.layout().addRow(tr("Save results in"), self.folder)
        advanced.layout().addRow(tr("Dask cluster"), self.scheduler)
        advanced.setCollapsed(True)
        column = QVBoxLayout(self)
        column.addLayout(fields)
        for widget in (advanced, self.start, self.explain, self.hint, self.outcome):
            column.addWidget(widget)
        column.addStretch()

    @property
    def _scenes(self) -> bool:
        return self._session.report is not None and self._session.report["task"] == "scene"

    def _follow_model(self) -> None:
        report, domain, area = (
            self._session.report,
            self.domain.currentData(),
            self.area.currentData(),
        )
        self.outcome.forget()
        self.domain.clear()
        self.domain.addItem(tr("Automatic"))
        for known in report["domains"] if report else []:
            self.domain.addItem(known["name"], known["name"])
        self.domain.setCurrentIndex(max(0, self.domain.findData(domain)))
        self.area.clear()
        for key, texts in AREAS.items():
            if texts[1 + self._scenes]:
                self.area.addItem(texts[0], key)
        self.area.setCurrentIndex(max(0, self.area.findData(area)))
        self._update()

    def _update(self) -> None:
        report, area, lacking = self._session.report, self.area.currentData() or VISIBLE, ""
        if report is None:
            lacking = NO_DOMAIN
        elif not (self.images.filePath() if area == FOLDER else self.raster.layers()):
            lacking = NO_FOLDER if area == FOLDER else NO_RASTER
        elif area == INSIDE and self.inside.currentLayer() is None:
            lacking = NO_POLYGONS
        fitting = (
            [d for d in report["domains"] if self.domain.currentData() in (None, d["name"])]
            if report
            else []
        )
        self.raster.resolution.suggest(fitting[-1]["resolution"] if fitting else None)
        show_rows(self._fields, [self.raster], area != FOLDER)
        show_rows(self._fields, [self.images], area == FOLDER)
        show_rows(self._fields, [self.inside], area == INSIDE)
        show_rows(self._fields, [self.min_area], self.polygons.isChecked() and not self._scenes)
        for box in (self.confidence, self.polygons):
            box.setVisible(not self._scenes)
        several = len(self.raster.layers()) > 1 and not self.raster.stack
        self.mosaic.setVisible(several and not self._scenes)
        usual = "" if area == FOLDER or self.raster.resolution.metres() else READY
        self.hint.setText(lacking or (SELECTED if area == INSIDE else usual))
        self.start.setText(AREAS[area][1 + self._scenes])
        self.start.setEnabled(self._session.can_run and not lacking)
        self.explain.follow(report, self.start.isEnabled() and area != FOLDER)

    @property
    def _results_folder(self) -> Path:
        return Path(self.folder.filePath() or self._session.maps_folder)

    def _options(self) -> dict[str, Any]:
        return {"domain": self.domain.currentData(), **self._session.engine_options()}

    def _explain(self, point: QgsPointXY) -> None:
        layers, view, stack = self.raster.layers(), self._canvas.mapSettings(), self.raster.stack
        under = [la for la in layers if la.extent().contains(view.mapToLayerCoordinates(la, point))]
        if not under:
            raise InputError(
                tr("That place is not on '{layer}'. Click on the imagery.", layer=layers[0].name())
            )
        used = layers if stack else under[:1]
        imagery = Imagery(used, stack, self.raster.resolution.metres())
        at = view.mapToLayerCoordinates(used[0], point)
        spot = Extent(QgsRectangle(at, at), used[0].crs())
        output = new_path(self._results_folder, under[0].name(), "heat map.tif")
        options = {"at": [at.x(), at.y()], "output": output, **self._options()}
        job = Job(lambda h: [ExplainRequest(**imagery.hand_over(h, spot.boxes), **options)])
        self._session.run(tr("explaining"), job, lambda results: add_heat_layer(results[0]))

    def _start(self) -> None:
        folder, options, scenes = self._results_folder, self._options(), self._scenes
        table, stack = self.area.currentData() == FOLDER, self.raster.stack
        endings = {"output": "labels.csv" if table else "map.gpkg" if scenes else "map.tif"}
        if self.confidence.isChecked() and not scenes:
            endings["confidence"] = "confidence.tif"
        if self.polygons.isChecked() and not scenes:
            endings["polygons"], options["min_area"] = (
                "polygons.gpkg",
                self.min_area.value() or None,
            )
        domains = self._session.report["domains"] if self._session.report else []
        if any(own["target"] and options["domain"] in (None, own["name"]) for own in domains):
            endings["scores"], options["threshold"] = "scores.tif", self.outcome.slider.value()
        options["scheduler"] = self.scheduler.text().strip() or None
        settings.set_scheduler(self.scheduler.text().strip())
        wanted = self._wanted()

        def requests(kind: type[PredictRequest]) -> Callable[[Handover], list[PredictRequest]]:
            def make(handover: Handover) -> list[PredictRequest]:
                made: list[PredictRequest] = []
                for name, inputs, _ in wanted:
                    paths: dict[str, Any] = {
                        key: new_path(folder, name, ending, [getattr(r, key) for r in made])
                        for key, ending in endings.items()
                    }
                    made.append(kind(**inputs(handover), **paths, **options))
                return made

            return make

        def done(results: list[Any]) -> None:
            add = add_table_layer if table else add_grid_layer if scenes else add_map_layers
            self.outcome.begin()
            for (name, _, layer_ids), result in zip(wanted, results):
                add(result, name)
                if not scenes:
                    self.outcome.show_map(result, name)
                file = result["files"][0]
                if "unfamiliar" in file and not table:
                    self.unfamiliar.emit(layer_ids, stack)
                elif not (options["domain"] or "close_call" in file or scenes):
                    message = tr(
                        "Mapped '{layer}' with the domain '{domain}'.",
                        layer=name,
                        domain=file["domain"],
                    )
                    self._session.said.emit(message, Qgis.MessageLevel.Success)

        def begin() -> None:
            self._session.run(tr("mapping"), Job(requests(PredictRequest)), done)

        def offer(results: list[Any]) -> None:
            if len(results) < len(wanted):  # it failed, and says why
                return
            total = altogether(results)
            notices = [*export_notices(forecast.exports), tables.expected_mapping(total)]
            if forecast.exports or (total["seconds"] or 0) > LONG_SECONDS:
                ask(self, "\n\n".join(notices), tr("Start"), begin)
            else:
                begin()

        forecast = Job(requests(ForecastRequest), dry=True)
        self._session.run(tr("measuring the job"), forecast, offer)

    def _wanted(self) -> list[Wanted]:
        if self.area.currentData() == FOLDER:
            folder = Path(self.images.filePath())
            return [Wanted(folder.name, lambda _: {"image": folder}, [])]
        area, picker = self.area.currentData(), self.raster
        return wanted_maps(
            picker.layers(),
            picker.stack,
            picker.resolution.metres(),
            self._canvas.mapSettings() if area == VISIBLE else None,
            self.inside.currentLayer() if area == INSIDE else None,
            self.mosaic.isChecked() and not self._scenes,
        )
