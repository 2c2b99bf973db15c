"""What the latest map holds: the area of each class, and for a target its threshold."""

from __future__ import annotations

from qgis.core import QgsProject
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QSlider, QWidget

from ..bundled.landlore import tables
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import DEFAULT_THRESHOLD
from ..bundled.landlore.results import LegendEntry, MappedFile, PredictResult
from ..layers.maps import add_scores_layer
from ..layers.styles import style_scores, target_in
from .widgets import TableView, column_of, note, swatch, tooltip

HOW = tr(
    "At 50 the mapped area matched the true one on your plots. Lower finds more, and higher makes "
    "fewer false finds. Segment again to save a map or polygons at this threshold."
)


class MapOutcome(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.areas, self.caveat = note(bold=True), TableView(), note()
        self.caption, self.slider = note(), QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(1, 100)
        self.slider.setValue(DEFAULT_THRESHOLD)
        self.slider.setAccessibleName(tr("Threshold"))
        self.slider.setToolTip(tooltip(HOW))
        column_of(self, self.title, self.caption, self.slider, self.areas, self.caveat)
        self._file: MappedFile | None = None
        self._legend: list[LegendEntry] = []
        self._layer_ids: list[str] = []
        self.slider.valueChanged.connect(self._redraw)
        self.forget()

    def forget(self) -> None:
        self._file, self._layer_ids = None, []
        self.slider.setValue(DEFAULT_THRESHOLD)
        self.hide()

    def begin(self) -> None:
        """The slider lets go of the earlier maps."""
        self._layer_ids = []

    def show_map(self, result: PredictResult, name: str) -> None:
        (self._legend,), file = result["legends"].values(), result["files"][0]
        self._file = file
        if "scores" in file:
            self._layer_ids.append(add_scores_layer(file["scores"], name).id())
        self.title.setText(tr("Area by class: {map}", map=name))
        self.caveat.setText(file.get("accuracy", ""))
        for widget in (self.caption, self.slider):
            widget.setVisible("scores" in file)
        self._redraw()
        self.show()

    def _redraw(self) -> None:
        if (file := self._file) is None:
            return
        if "scores" in file:
            target, threshold = target_in(self._legend), self.slider.value()
            self.caption.setText(tr("Threshold: {score}", score=threshold))
            for layer in filter(None, map(QgsProject.instance().mapLayer, self._layer_ids)):
                style_scores(layer, target, threshold)
            by_score = file["areas_by_score"]
            for own in file["areas"]:
                found = own["code"] == target["code"]
                own["area"] = sum(by_score[threshold:] if found else by_score[:threshold])
        self.areas.show_table(tables.area_table(file))
        for row, entry in enumerate(self._legend):
            self.areas.verticalHeaderItem(row).setIcon(swatch(entry["colour"]))
