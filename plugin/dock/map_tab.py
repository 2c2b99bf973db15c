"""The Map tab: segmenting what the canvas shows."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProject
from qgis.gui import QgsFileWidget, QgsMapCanvas
from qgis.PyQt.QtWidgets import QComboBox, QPushButton, QVBoxLayout, QWidget

from ..bundled.landlore.errors import InputError
from ..bundled.landlore.requests import PredictRequest
from ..engine.task import Job
from ..layers.handover import Handover
from ..layers.maps import add_map_layer, new_map_path, visible_bounds
from ..layers.rasters import RasterInput, shared_name
from ..session import Session
from .imagery_picker import ImageryPicker
from .widgets import advanced_box, form, note, shrinkable

NO_DOMAIN = "There is nothing to map with yet. Add a domain on the Domains tab."
NO_RASTER = "Add a raster file to the project first."
READY = "The map has the raster's own pixels, however far you are zoomed out."


class MapTab(QWidget):
    def __init__(self, session: Session, canvas: QgsMapCanvas) -> None:
        super().__init__()
        self._session, self._canvas = session, canvas
        self.raster = ImageryPicker()
        self.domain = shrinkable(QComboBox())
        self.area = shrinkable(QComboBox())
        self.area.addItem("What the canvas shows", "Segment visible")
        self.area.addItem("The whole raster", "Segment whole raster")
        self.folder = QgsFileWidget()
        self.folder.setStorageMode(QgsFileWidget.StorageMode.GetDirectory)
        self.folder.lineEdit().setPlaceholderText("Beside the model")
        self.segment, self.hint = QPushButton(), note()

        fields = form()
        fields.addRow("Raster", self.raster)
        fields.addRow("Domain", self.domain)
        fields.addRow("Area", self.area)
        advanced = advanced_box()
        advanced.layout().addRow("Save maps in", self.folder)
        advanced.setCollapsed(True)
        column = QVBoxLayout(self)
        column.addLayout(fields)
        for widget in (advanced, self.segment, self.hint):
            column.addWidget(widget)
        column.addStretch()

        self.segment.clicked.connect(session.reporting(self._segment))
        self.raster.changed.connect(self._update)
        self.area.currentIndexChanged.connect(self._update)
        session.state_changed.connect(self._update)
        session.model_changed.connect(self._list_domains)
        self._list_domains()

    def offer(self, domain: str, layer_ids: list[str], stack: bool) -> None:
        """Get ready to map the imagery that a domain was just learnt from."""
        layers = list(map(QgsProject.instance().mapLayer, layer_ids))
        if all(layer is not None for layer in layers):
            self.raster.choose(layers, stack)
        self.domain.setCurrentIndex(self.domain.findData(domain))

    def _list_domains(self) -> None:
        report, chosen = self._session.report, self.domain.currentData()
        self.domain.clear()
        for domain in report["domains"] if report else []:
            self.domain.addItem(domain["name"], domain["name"])
        self.domain.setCurrentIndex(max(0, self.domain.findData(chosen)))
        self._update()

    def _update(self) -> None:
        hint = READY
        if self._session.report is None:
            hint = NO_DOMAIN
        elif not self.raster.layers():
            hint = NO_RASTER
        self.hint.setText(hint)
        self.segment.setText(self.area.currentData())
        self.segment.setEnabled(self._session.can_run and hint == READY)

    def _segment(self) -> None:
        layers, stack = self.raster.layers(), self.raster.stack
        view, whole = self._canvas.mapSettings(), self.area.currentIndex() == 1
        images = []
        for files in [layers] if stack else [[layer] for layer in layers]:
            bounds = None if whole else visible_bounds(files[0], view)
            if whole or bounds:
                images.append(([RasterInput.of(layer) for layer in files], bounds))
        if not images:
            raise InputError(f"'{layers[0].name()}' is out of view. Zoom to it, and try again.")
        names = [shared_name([file.name for file in files]) for files, _ in images]
        folder = Path(self.folder.filePath() or self._session.maps_folder)
        options = {"domain": self.domain.currentData(), **self._session.engine_options()}

        def requests(handover: Handover) -> list[PredictRequest]:
            made: list[PredictRequest] = []
            for index, (files, bounds) in enumerate(images):
                paths = [file.hand_over(handover) for file in files]
                output = new_map_path(folder, names[index], [r.output for r in made])
                made.append(PredictRequest(paths, output, bounds=bounds, stack=stack, **options))
            return made

        def done(results: list[Any]) -> None:
            for index, result in enumerate(results):
                add_map_layer(result, names[index])

        self._session.run("mapping", Job(requests), done)
