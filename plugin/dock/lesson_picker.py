"""Choosing imagery and labels, and the domain that they are for."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

from qgis.core import Qgis, QgsProject, QgsVectorLayer
from qgis.gui import QgsFieldComboBox, QgsMapCanvas, QgsMapLayerComboBox
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ..bundled.landlore.errors import InputError
from ..bundled.landlore.language import tr
from ..bundled.landlore.results import DomainReport
from ..layers.details import Details
from ..layers.extents import Extent
from ..layers.labels import likely_class_field
from ..layers.lessons import Inputs, layer_inputs
from ..layers.rasters import chosen_colour_bands
from ..session import Session
from .imagery_picker import ImageryPicker, hide_unusable_rasters
from .widgets import shrinkable, tooltip

WITHIN = tr(
    "Plots in which you have outlined every one of the things to map. All else in them is "
    "background, so the labels need no class field, and an empty plot counts too."
)


class LessonPicker(QObject):
    changed = pyqtSignal()

    def __init__(self, parent: QObject, session: Session, canvas: QgsMapCanvas) -> None:
        super().__init__(parent)
        self._canvas = canvas
        self.target: DomainReport | None = None  # the domain to extend
        self.part: int | None = None  # its contribution to retrain
        self.imagery, self.labels = (
            ImageryPicker(session, canvas),
            shrinkable(QgsMapLayerComboBox()),
        )
        self.labels.setFilters(
            Qgis.LayerFilters(Qgis.LayerFilter.HasGeometry | Qgis.LayerFilter.RasterLayer)
        )
        self.labels.setAllowEmptyLayer(True)
        self.field, self._field_name = shrinkable(QgsFieldComboBox()), ""
        # Before the box exists, so that this hears of a removal first.
        QgsProject.instance().layersWillBeRemoved.connect(self._let_go)
        self.within = shrinkable(QgsMapLayerComboBox())
        self.within.setFilters(Qgis.LayerFilter.PolygonLayer)
        self.within.setAllowEmptyLayer(True, tr("None"))
        self.within.setLayer(None)
        self.within.setToolTip(tooltip(WITHIN))

        self._field_chosen = False  # by the user

        self.field.activated.connect(self._keep_field)
        self.within.layerChanged.connect(self._follow_within)
        self.labels.layerChanged.connect(self._follow_labels)
        self.field.fieldChanged.connect(self.changed)
        self.field.model().modelAboutToBeReset.connect(self._note_field)
        self.field.model().modelReset.connect(self._restore_field)
        self.imagery.changed.connect(self.changed)
        QgsProject.instance().layersAdded.connect(self._follow_project)
        self._follow_project()
        self._follow_labels()

    def aim_at(self, domain: DomainReport | None, part: int | None) -> None:
        self.target, self.part = domain, part
        self.imagery.resolution.suggest(domain["resolution"] if domain else None)
        self.changed.emit()

    def choices(self) -> dict[str, Any]:
        labels, within, layers = (
            self.labels.currentLayer(),
            self.within.currentLayer(),
            self.imagery.layers(),
        )
        return {
            "imagery": [layer.id() for layer in layers],
            "details": asdict(Details.of(layers[0])) if layers else {},
            "within": "" if within is None else within.id(),
            "stack": self.imagery.stack,
            "metres": self.imagery.resolution.metres(),
            "labels": "" if labels is None else labels.id(),
            "field": self.field.currentField(),
        }

    def restore(self, choices: dict[str, Any]) -> None:
        self.imagery.choose_ids(choices["imagery"], choices["stack"])
        self.labels.setLayer(QgsProject.instance().mapLayer(choices["labels"]))
        self.within.setLayer(QgsProject.instance().mapLayer(choices["within"]))
        self.field.setField(choices["field"])

    def colour_bands(self) -> list[int] | None:
        first = self.imagery.layers()[0]
        return None if self.imagery.stack or Details.of(first).bands else chosen_colour_bands(first)

    def view(self) -> Extent:
        """Of the first of the imagery's layers that can be seen."""
        layers, view = self.imagery.layers(), self._canvas.mapSettings()
        seen = next(filter(None, (Extent.visible(layer, view) for layer in layers)), None)
        if seen is None:
            raise InputError(tr("'{layer}' is out of view. Zoom to it.", layer=layers[0].name()))
        return seen

    def sketch(self, view: Extent | None, kept: Path) -> Inputs:
        """The options of a preview or a suggestion."""
        self.imagery.resolution.pin()
        inputs = layer_inputs(self.choices(), view, kept)
        options = {
            "domain": self.target["name"] if self.target else None,
            "contribution": self.part,
            "rgb": self.colour_bands(),
            "bounds": view.bounds if view else None,
        }
        return lambda handover: inputs(handover) | options

    def _note_field(self) -> None:
        self._field_name = self.field.currentField()

    def _restore_field(self) -> None:
        """Any change to a layer's fields would put the box back on the first."""
        self.field.setField(self._field_name)

    def _follow_project(self) -> None:
        hide_unusable_rasters(self.labels, exports_too=True)
        if self.labels.currentLayer() is None:
            layers = map(self.labels.layer, range(self.labels.count()))
            self.labels.setLayer(next((x for x in layers if isinstance(x, QgsVectorLayer)), None))

    def _keep_field(self) -> None:
        self._field_chosen = True

    def _let_go(self, removed: list[Any]) -> None:
        """The box would go on to any other polygons, and all in those would be background."""
        if (within := self.within.currentLayer()) is not None and within.id() in removed:
            self.within.setLayer(None)

    def _follow_within(self) -> None:
        field, chosen = self.field.currentField(), self._field_chosen
        self._follow_labels()
        if chosen and field:
            self._field_chosen = True
            self.field.setField(field)

    def _follow_labels(self) -> None:
        self._field_chosen = False
        layer = self.labels.currentLayer()
        vector = isinstance(layer, QgsVectorLayer)
        optional = self.within.currentLayer() is not None
        self.field.setAllowEmptyFieldName(optional)
        self.field.setLayer(layer if vector else None)
        self.field.setEnabled(vector)
        if vector:
            self.field.setField(likely_class_field(layer, optional))
        self.changed.emit()
