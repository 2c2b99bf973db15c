"""Saying how imagery is read: masks, scale and offset, extra layers, and which bands."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from qgis.core import Qgis, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.gui import QgsCheckableComboBox
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QComboBox, QDialog, QGridLayout, QLineEdit, QVBoxLayout, QWidget

from ..bundled.landlore.language import tr
from ..bundled.landlore.names import natural_key
from ..bundled.landlore.requests import NO_MASK
from ..engine.job import DETAILS
from ..layers.details import Details
from ..layers.exports import needs_export
from ..layers.maps import is_map
from .widgets import form, note, number, ok_and_cancel, scrolling, shrinkable

ABOUT = tr(
    "Masked pixels are neither learnt, scored nor mapped. A product's own SCL or QA_PIXEL file "
    "masks it unless you choose otherwise. Values are multiplied by the scale, then the offset is "
    "added; left empty, the files' own hold."
)
MAX_BAND = 512


class ImageRow:
    def __init__(self, details: Details, masks: Sequence[QgsRasterLayer | QgsVectorLayer]) -> None:
        self.mask, self.scale, self.offset = shrinkable(QComboBox()), QLineEdit(), QLineEdit()
        self.mask.addItem(tr("Its own, if any"), "")
        self.mask.addItem(tr("None"), NO_MASK)
        for layer in masks:
            self.mask.addItem(layer.name(), layer.id())
        self.mask.setCurrentIndex(max(0, self.mask.findData(details.mask)))
        for box, value in ((self.scale, details.scale), (self.offset, details.offset)):
            box.setText("" if value is None else f"{value:.10g}")
            box.setMaximumWidth(10 * box.fontMetrics().averageCharWidth())

    def added_to(self, common: Details) -> Details:
        scale, offset = (_number(box.text().strip()) for box in (self.scale, self.offset))
        return replace(common, mask=self.mask.currentData(), scale=scale, offset=offset)


def _number(text: str) -> float | None:
    """With a point or a comma for decimals, whatever the locale; so 1,000 is refused."""
    if re.fullmatch(r"[-+−]?[1-9]\d{0,2}[.,]000", text):
        raise ValueError(text)
    return float(text.replace(",", ".").replace("−", "-")) if text else None


class DetailsDialog(QDialog):
    def __init__(self, parent: QWidget, images: Sequence[QgsRasterLayer], usual: Details) -> None:
        """`usual` is offered to images that have no details yet."""
        super().__init__(parent)
        self.setWindowTitle(DETAILS)
        self._ids, own = [layer.id() for layer in images], list(map(Details.of, images))
        first = next((details for details in own if details != Details()), usual)
        layers = QgsProject.instance().mapLayers().values()
        others = sorted(
            (la for la in layers if not (is_map(la) or la in images)),
            key=lambda layer: natural_key(layer.name()),
        )
        rasters = [la for la in others if isinstance(la, QgsRasterLayer) and not needs_export(la)]
        vectors = (la for la in others if isinstance(la, QgsVectorLayer))
        polygons = [la for la in vectors if la.geometryType() == Qgis.GeometryType.Polygon]
        self.rows = [ImageRow(details, [*rasters, *polygons]) for details in own]

        self.mask_band = number(0, 0, MAX_BAND, "")
        self.mask_band.setSpecialValueText(tr("None: the mask has one"))
        self.mask_band.setToolTip(tr("A band of the mask's layer, or else of the image itself"))
        self.mask_band.setValue(first.mask_band or 0)
        self.mask_values, self.bands = QLineEdit(first.mask_values), QLineEdit(first.bands)
        self.mask_values.setPlaceholderText(tr("All but 0; or as 3 8 9, scl or qa_pixel"))
        self.bands.setPlaceholderText(tr("All; or in the domain's order, as 3 2 1 or B04 B03"))
        self.problem = note(bold=True)
        self.extra = QgsCheckableComboBox()
        self.extra.setDefaultText(tr("None; a DEM, for example"))
        for layer in rasters:
            state = Qt.CheckState.Checked if layer.id() in first.extra else Qt.CheckState.Unchecked
            self.extra.addItemWithCheckState(layer.name(), state, layer.id())
        self._lay_out([layer.name() for layer in images])

    def accept(self) -> None:
        try:
            self._apply()
        except ValueError:
            self.problem.setText(
                tr("Type each scale and offset as a plain number, as -1000 or 0.01.")
            )
        else:
            super().accept()

    def _apply(self) -> None:
        common = Details(
            mask_band=self.mask_band.value() or None,
            mask_values=self.mask_values.text(),
            bands=self.bands.text(),
            extra=self.extra.checkedItemsData(),
        )
        for layer_id, details in zip(self._ids, [row.added_to(common) for row in self.rows]):
            if (layer := QgsProject.instance().mapLayer(layer_id)) is not None:
                details.give_to(layer)

    def _lay_out(self, names: Sequence[str]) -> None:
        table, titles = QWidget(), (tr("Image"), tr("Mask"), tr("Scale"), tr("Offset"))
        grid = QGridLayout(table)
        for column, title in enumerate(titles):
            grid.addWidget(note(title, bold=True), 0, column)
        for at, (name, row) in enumerate(zip(names, self.rows), 1):
            grid.addWidget(note(name), at, 0)
            for column, widget in enumerate((row.mask, row.scale, row.offset), 1):
                widget.setAccessibleName(f"{name}: {titles[column]}")
                grid.addWidget(widget, at, column)
        grid.setRowStretch(len(names) + 1, 1)
        fields, outer = form(), QVBoxLayout(self)
        fields.addRow(tr("Mask band"), self.mask_band)
        fields.addRow(tr("Values to leave out"), self.mask_values)
        fields.addRow(tr("Extra layers"), self.extra)
        fields.addRow(tr("Bands to use"), self.bands)
        outer.addWidget(note(ABOUT))
        outer.addWidget(scrolling(table), 1)
        outer.addLayout(fields)
        outer.addWidget(self.problem)
        outer.addWidget(ok_and_cancel(self))
        line = self.fontMetrics().height()
        self.resize(40 * line, (19 + 2 * min(len(names), 8)) * line)
