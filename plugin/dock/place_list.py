"""A list of places on the imagery, each a click away."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from qgis.core import Qgis, QgsGeometry, QgsProject, QgsRectangle
from qgis.gui import QgsMapCanvas, QgsRubberBand
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QListWidget, QListWidgetItem

from ..session import Session
from .widgets import fit_rows

MAX_ROWS = 8


class PlaceList(QListWidget):
    def __init__(self, session: Session, canvas: QgsMapCanvas, name: str, context: float) -> None:
        """The view becomes `context` times as wide as a place."""
        super().__init__()
        self._canvas, self._context = canvas, context
        self.places: Sequence[Mapping[str, Any]] = []
        self.layer_ids: list[str] = []
        self._frame: QgsRubberBand | None = None
        self.setAccessibleName(name)
        self.currentItemChanged.connect(self._go_to)
        self.itemClicked.connect(self._go_to)
        session.model_changed.connect(self.empty)
        session.closing.connect(self.empty)
        self.empty()

    def fill(
        self, places: Sequence[Mapping[str, Any]], texts: Sequence[str], layer_ids: list[str]
    ) -> None:
        """Each place has the position of its `image` among the layers, and `bounds` there."""
        self.empty()
        self.places, self.layer_ids = places, layer_ids
        self.addItems(texts)
        fit_rows(self, MAX_ROWS)
        self.setVisible(bool(places))

    def empty(self) -> None:
        self.clear()
        self.hide()
        self._remove_frame()

    def _go_to(self, item: QListWidgetItem | None) -> None:
        if item is None:
            return
        place = self.places[self.row(item)]
        layer = QgsProject.instance().mapLayer(self.layer_ids[place["image"]])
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
        self._canvas.setExtent(box.scaled(self._context) if box.area() else self._canvas.extent())
        self._canvas.setCenter(box.center())
        self._canvas.refresh()

    def _remove_frame(self) -> None:
        if self._frame is not None:
            self._canvas.scene().removeItem(self._frame)
            self._frame = None
