"""Choosing one raster layer, or several: images of one domain, or bands of one image."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from qgis.core import Qgis, QgsApplication, QgsProject, QgsRasterLayer
from qgis.gui import QgsMapCanvas, QgsMapLayerComboBox
from qgis.PyQt.QtCore import Qt, QTimer, pyqtSignal
from qgis.PyQt.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QDialog,
    QFileDialog,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from .. import settings
from ..bundled.landlore.language import tr
from ..bundled.landlore.names import natural_key
from ..bundled.landlore.requests import DescribeRequest
from ..bundled.landlore.results import DescribedImage
from ..engine.job import DETAILS, Job
from ..layers.details import Details
from ..layers.exports import needs_export
from ..layers.maps import is_map
from ..layers.products import add_product_layer
from ..session import Session
from .details_dialog import DetailsDialog
from .products_dialog import ProductsDialog
from .resolution import ResolutionBox
from .widgets import column_of, note, ok_and_cancel, show_dialog, shrinkable

LAYER_ID = Qt.ItemDataRole.UserRole


def imagery_layers() -> list[QgsRasterLayer]:
    """With numbers in their natural order: B2, B8, B10."""
    layers = QgsProject.instance().mapLayers().values()
    rasters = (la for la in layers if isinstance(la, QgsRasterLayer) and not is_map(la))
    return sorted(rasters, key=lambda layer: natural_key(layer.name()))


def hide_unusable_rasters(combo: QgsMapLayerComboBox, exports_too: bool = False) -> None:
    layers = QgsProject.instance().mapLayers().values()
    rasters = (layer for layer in layers if isinstance(layer, QgsRasterLayer))
    hidden = [la for la in rasters if is_map(la) or (exports_too and needs_export(la))]
    combo.setExceptedLayerList(hidden)


class ImageryPicker(QWidget):
    changed = pyqtSignal()

    def __init__(self, session: Session, canvas: QgsMapCanvas) -> None:
        super().__init__()
        self._session = session
        self.usual = Details()  # of the imagery that was learnt last
        self.combo, self.resolution = shrinkable(QgsMapLayerComboBox()), ResolutionBox(canvas)
        self.combo.setFilters(Qgis.LayerFilter.RasterLayer)
        self.combo.setAccessibleName(tr("Imagery"))
        self.several = QToolButton()
        self.several.setText("…")
        self.several.setAccessibleName(tr("Choose several layers"))
        self.several.setToolTip(tr("Choose several layers: images, or one file for each band"))
        self.products, self.details = QToolButton(), QToolButton()
        for button, icon, text in (
            (self.products, "mActionFileOpen.svg", tr("Add Sentinel-2 or Landsat folders")),
            (self.details, "mActionOptions.svg", DETAILS),
        ):
            button.setIcon(QgsApplication.getThemeIcon(icon))
            button.setAccessibleName(text)
            button.setToolTip(text)
        self.setFocusProxy(self.combo)
        row = QHBoxLayout()
        row.setSpacing(2)
        for widget in (self.combo, self.several, self.products, self.details):
            row.addWidget(widget)
        column_of(self, row, self.resolution)
        self._chosen: list[str] = []  # ids, behind the combo's extra last entry
        self._stack = False

        self.combo.currentIndexChanged.connect(self._announce)
        self.several.clicked.connect(self._ask_for_several)
        self.products.clicked.connect(self._ask_for_products)
        self.details.clicked.connect(self._ask_for_details)
        self.products.setEnabled(session.can_run)
        session.state_changed.connect(lambda: self.products.setEnabled(session.can_run))
        QgsProject.instance().layersAdded.connect(self._hide_unusable)
        QgsProject.instance().layersRemoved.connect(self._forget_removed)
        session.model_changed.connect(self._recall_details)
        self._hide_unusable()
        self._announce()

    @property
    def stack(self) -> bool:
        return self._stack and len(self.layers()) > 1

    def layers(self) -> list[QgsRasterLayer]:
        if self.combo.currentLayer() is not None:
            return [self.combo.currentLayer()]
        return [la for la in map(QgsProject.instance().mapLayer, self._chosen) if la is not None]

    def choose(self, layers: Sequence[QgsRasterLayer], stack: bool = False) -> None:
        several = len(layers) > 1
        self._chosen, self._stack = [layer.id() for layer in layers] if several else [], stack
        what = tr("{count} bands of one image") if stack else tr("{count} images")
        self.combo.setAdditionalItems([what.format(count=len(layers))] if several else [])
        if several:
            self.combo.setCurrentIndex(self.combo.count() - 1)
        elif layers:
            self.combo.setLayer(layers[0])
        self._announce()

    def choose_ids(self, ids: Sequence[str], stack: bool) -> None:
        """Choose these layers, if all are still in the project."""
        layers = list(map(QgsProject.instance().mapLayer, ids))
        if layers and all(layer is not None for layer in layers):
            self.choose(layers, stack)

    def _ask_for_details(self) -> None:
        images = self.layers()[: 1 if self.stack else None]
        dialog = DetailsDialog(self, images, self.usual.for_other_imagery())
        show_dialog(dialog, self.changed.emit)

    def _ask_for_products(self) -> None:
        title = tr("Choose a product's folder, or one that holds several")
        if not (folder := QFileDialog.getExistingDirectory(self, title)):
            return

        def confirm(results: list[Any]) -> None:
            dialog = ProductsDialog(self, results[0]["images"])
            show_dialog(dialog, lambda: self._add_products(dialog.chosen()))

        job = Job.of(DescribeRequest(folder, products_only=True))
        self._session.run(tr("finding the bands"), job, confirm)

    def _add_products(self, images: Sequence[DescribedImage], added: Sequence[str] = ()) -> None:
        """One at a time, since QGIS reads each to stretch its colours."""
        if not images:
            self.choose_ids(added, stack=False)
            return
        layer_id = add_product_layer(images[0], self._session.maps_folder).id()
        QTimer.singleShot(0, lambda: self._add_products(images[1:], [*added, layer_id]))

    def _announce(self) -> None:
        self.details.setEnabled(bool(self.layers()))
        self.resolution.follow(
            next((la for la in self.layers() if la.isValid() and needs_export(la)), None)
        )
        self.changed.emit()

    def _recall_details(self) -> None:
        report, self.usual = self._session.report, Details()
        parts = (
            [part for own in report["domains"] for part in own["contributions"]] if report else []
        )
        for choices in filter(None, (settings.recall_choices(part["id"]) for part in parts)):
            self.usual = Details(**choices["details"])

    def _hide_unusable(self) -> None:
        hide_unusable_rasters(self.combo)

    def _forget_removed(self, removed: Sequence[str]) -> None:
        self._hide_unusable()
        if set(removed) & set(self._chosen):
            self.choose([])

    def _ask_for_several(self) -> None:
        dialog = LayersDialog(self, self.layers(), self.stack)
        show_dialog(dialog, lambda: self.choose(dialog.layers(), dialog.stack.isChecked()))


class LayersDialog(QDialog):
    def __init__(self, parent: QWidget, chosen: Sequence[QgsRasterLayer], stack: bool) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Choose imagery"))
        self.list = QListWidget()
        self.list.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        ticked = list(chosen) if len(chosen) > 1 else []
        for layer in [*ticked, *(la for la in imagery_layers() if la not in ticked)]:
            item = QListWidgetItem(layer.name(), self.list)
            item.setData(LAYER_ID, layer.id())
            item.setCheckState(
                Qt.CheckState.Checked if layer in ticked else Qt.CheckState.Unchecked
            )
        self.stack = QCheckBox(tr("These are the bands of one image, in this order"))
        self.stack.setChecked(stack)
        column = QVBoxLayout(self)
        hint = note(tr("Tick the layers; select several to tick them at once. Drag to reorder."))
        for widget in (hint, self.list, self.stack, ok_and_cancel(self)):
            column.addWidget(widget)
        self.list.itemChanged.connect(self._follow_tick)

    def layers(self) -> list[QgsRasterLayer]:
        items = (self.list.item(row) for row in range(self.list.count()))
        ids = (item.data(LAYER_ID) for item in items if item.checkState() == Qt.CheckState.Checked)
        return [layer for layer in map(QgsProject.instance().mapLayer, ids) if layer is not None]

    def _follow_tick(self, ticked: QListWidgetItem) -> None:
        if ticked.isSelected():
            for item in self.list.selectedItems():
                item.setCheckState(ticked.checkState())
        layers = self.layers()
        like_bands = all(la.bandCount() == 1 and _same_ground(la, layers[0]) for la in layers)
        self.stack.setChecked(len(layers) > 1 and like_bands)


def _same_ground(layer: QgsRasterLayer, other: QgsRasterLayer) -> bool:
    return layer.extent().intersect(other.extent()).area() > 0.9 * layer.extent().area()
