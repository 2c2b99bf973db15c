"""Starting a label layer, and choosing the class that the next polygon gets."""

from __future__ import annotations

from functools import partial

from qgis.core import QgsProject, QgsVectorLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtGui import QKeySequence
from qgis.PyQt.QtWidgets import (
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QShortcut,
    QWidget,
)

from .. import settings
from ..bundled.landlore.colours import assign_colours
from ..bundled.landlore.language import tr
from ..bundled.landlore.names import name_key
from ..layers import palette
from ..layers.maps import new_path
from ..layers.rasters import shared_name
from ..session import Session
from .lesson_picker import LessonPicker
from .widgets import column_of, fit_rows, note, swatch, tooltip

USUAL_CLASSES = (tr("water"), tr("forest"), tr("grass"), tr("crops"), tr("built-up"), tr("bare"))
KEYS = "1234567890"
HOW = tr(
    "Press a class's number. Click around an area of it on the map, and right-click to finish. "
    "Draw five or more separate areas of each class that you need."
)


class ClassPalette(QWidget):
    def __init__(self, session: Session, iface: QgisInterface, picker: LessonPicker) -> None:
        super().__init__()
        self._session, self._iface, self._picker = session, iface, picker
        self._layer_id = ""
        self._names: list[str] = []
        self.start, self.content = QPushButton(), QWidget()
        self.list, self.new_class = QListWidget(), QLineEdit()
        self.list.setAccessibleName(tr("The class to draw"))
        self.new_class.setAccessibleName(tr("New class"))
        self.new_class.setPlaceholderText(tr("Type another class, and press Enter"))
        self.relabel = QPushButton(tr("Give this class to the selection"))
        column_of(self.content, note(HOW), self.list, self.new_class, self.relabel)
        column_of(self, self.start, self.content)
        self._keys = [QShortcut(QKeySequence(key), iface.mapCanvas()) for key in KEYS]
        for row, key in enumerate(self._keys):
            key.activated.connect(partial(self._press, row))
            self.destroyed.connect(key.deleteLater)

        self.start.clicked.connect(session.reporting(self._start))
        self.list.currentRowChanged.connect(self._choose)
        self.new_class.returnPressed.connect(self._add_class)
        self.relabel.clicked.connect(self._relabel)
        picker.changed.connect(self._follow_layer)
        self._follow_layer()

    @property
    def _layer(self) -> QgsVectorLayer | None:
        layer = QgsProject.instance().mapLayer(self._layer_id)
        return layer if palette.has_palette(layer) else None

    def _known_colours(self) -> dict[str, str]:
        domains = self._session.report["domains"] if self._session.report else []
        return {name_key(c["name"]): c["colour"] for domain in domains for c in domain["classes"]}

    def _start(self) -> None:
        layer = self._layer or self._new_layer()
        self._picker.labels.setLayer(layer)
        self._picker.imagery.resolution.pin()
        self._iface.setActiveLayer(layer)
        layer.startEditing()
        self._iface.actionAddFeature().trigger()
        self._iface.mapCanvas().setFocus()

    def _new_layer(self) -> QgsVectorLayer:
        report, imagery = self._session.report, self._picker.imagery.layers()
        like = self._picker.target or (report["domains"][-1] if report else None)
        names = [known["name"] for known in like["classes"]] if like else USUAL_CLASSES
        colours = assign_colours(self._known_colours(), names)
        folder = (self._session.model or settings.default_model()).parent
        path = new_path(folder, shared_name([layer.name() for layer in imagery]), "labels.gpkg")
        classes = {name: colours[name_key(name)] for name in names}
        return palette.new_label_layer(path, imagery[0].crs(), classes)

    def _follow_layer(self) -> None:
        chosen = self._picker.labels.currentLayer()
        layer_id = chosen.id() if palette.has_palette(chosen) else ""
        if layer_id != self._layer_id:
            self._watch("disconnect")
            self._layer_id = layer_id
            self._watch("connect")
            self._list_classes()
        self._update()

    def _watch(self, action: str) -> None:
        if (layer := QgsProject.instance().mapLayer(self._layer_id)) is not None:
            getattr(layer.rendererChanged, action)(self._list_classes)
            for signal in (layer.editingStarted, layer.editingStopped, layer.selectionChanged):
                getattr(signal, action)(self._update)

    def _list_classes(self) -> None:
        row, classes = self.list.currentRow(), palette.palette_of(self._layer)
        self._names = list(classes)
        self.list.clear()
        for index, (name, colour) in enumerate(classes.items()):
            QListWidgetItem(swatch(colour), f"{KEYS[index : index + 1]}  {name}", self.list)
        self.list.setCurrentRow(row if 0 <= row < len(classes) else 0)
        fit_rows(self.list, len(KEYS))

    def _update(self) -> None:
        layer = self._layer
        drawing = layer is not None and layer.isEditable()
        self.start.setText(tr("Start labelling") if layer is None else tr("Draw labels"))
        self.start.setToolTip(tooltip(tr("Draw polygons of each class on the imagery")))
        self.start.setEnabled(bool(self._picker.imagery.layers()))
        self.content.setVisible(drawing)
        self.relabel.setVisible(layer is not None and layer.selectedFeatureCount() > 0)
        for key in self._keys:
            key.setEnabled(drawing)

    def _press(self, row: int) -> None:
        if row < self.list.count():
            self.list.setCurrentRow(row)

    def _choose(self, row: int) -> None:
        if (layer := self._layer) is not None and 0 <= row < len(self._names):
            palette.draw_as(layer, self._names[row])

    def _add_class(self) -> None:
        name = self.new_class.text()
        if (layer := self._layer) is not None and name.strip():
            palette.add_class(layer, name, self._known_colours())
            self.list.setCurrentRow(list(map(name_key, self._names)).index(name_key(name)))
            self.new_class.clear()
            self._iface.mapCanvas().setFocus()

    def _relabel(self) -> None:
        if (layer := self._layer) is not None and self._names:
            palette.relabel_selected(layer, self._names[self.list.currentRow()])
