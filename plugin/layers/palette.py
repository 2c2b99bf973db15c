"""A layer to draw labels in. Its classes are its renderer's categories, so projects save them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsDefaultValue,
    QgsExpression,
    QgsMapLayer,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDir

from ..bundled.landlore.colours import assign_colours
from ..bundled.landlore.language import tr
from ..bundled.landlore.names import name_key
from .labels import geopackage_writer, text_field
from .rasters import palette_colours
from .styles import category

FIELD = "class"
PROPERTY = "landlore/palette"
OUTLINE_MM = 0.5


def new_label_layer(
    path: Path, crs: QgsCoordinateReferenceSystem, classes: Mapping[str, str]
) -> QgsVectorLayer:
    """In a file, since a memory layer's labels would go with the project. `classes` has colours."""
    QDir().mkpath(str(path.parent))
    geopackage_writer(
        str(path),
        text_field(FIELD),
        Qgis.WkbType.MultiPolygon,
        crs,
        QgsProject.instance().transformContext(),
    )
    layer = QgsVectorLayer(str(path), path.stem, "ogr")
    layer.setCustomProperty(PROPERTY, True)
    layer.setRenderer(QgsCategorizedSymbolRenderer(FIELD, []))
    for name, colour in classes.items():
        add_class(layer, name, {name_key(name): colour})
    form = layer.editFormConfig()
    form.setSuppress(Qgis.AttributeFormSuppression.On)
    layer.setEditFormConfig(form)
    QgsProject.instance().addMapLayer(layer, addToLegend=False)
    QgsProject.instance().layerTreeRoot().insertLayer(0, layer).setExpanded(False)
    return layer


def has_palette(layer: QgsMapLayer | None) -> bool:
    return (
        isinstance(layer, QgsVectorLayer)
        and layer.customProperty(PROPERTY) is not None
        and isinstance(layer.renderer(), QgsCategorizedSymbolRenderer)
    )


def palette_of(layer: QgsMapLayer | None) -> dict[str, str]:
    """Colours by class; none for a layer that the user made in another way."""
    categories = layer.renderer().categories() if layer is not None and has_palette(layer) else []
    named = (own for own in categories if isinstance(own.value(), str) and own.value())
    return {own.value(): own.symbol().color().name() for own in named}


def colours_of(layer: QgsMapLayer | None) -> dict[str, str]:
    """What the labels' own legend wishes for a new domain's classes."""
    return palette_colours(layer) if isinstance(layer, QgsRasterLayer) else palette_of(layer)


def add_class(layer: QgsVectorLayer, name: str, known: Mapping[str, str]) -> None:
    """`known` has the model's colours, by the keys of their names."""
    own = {name_key(other): colour for other, colour in palette_of(layer).items()}
    if name.strip() and name_key(name) not in own:
        colour = assign_colours({**known, **own}, [*own, name])[name_key(name)]
        renderer = layer.renderer().clone()
        renderer.addCategory(category(name.strip(), colour, name.strip(), OUTLINE_MM))
        layer.setRenderer(renderer)


def draw_as(layer: QgsVectorLayer, name: str) -> None:
    default = QgsDefaultValue(QgsExpression.quotedString(name))
    layer.setDefaultValueDefinition(layer.fields().lookupField(FIELD), default)


def relabel_selected(layer: QgsVectorLayer, name: str) -> None:
    layer.startEditing()
    layer.beginEditCommand(tr("Change class"))
    for feature in layer.selectedFeatureIds():
        layer.changeAttributeValue(feature, layer.fields().lookupField(FIELD), name)
    layer.endEditCommand()
    layer.removeSelection()
