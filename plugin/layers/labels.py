"""Vector labels as a file. The layer's own would lack its unsaved edits, filter and joins."""

from __future__ import annotations

import re

from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsFeatureRequest,
    QgsField,
    QgsFields,
    QgsProject,
    QgsRectangle,
    QgsVariantUtils,
    QgsVectorFileWriter,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)
from qgis.PyQt.QtCore import QMetaType

from ..bundled.landlore.errors import Cancelled, InputError
from ..bundled.landlore.language import tr
from .handover import Handover
from .rasters import check_readable

ID_COLUMN = "landlore_id"  # so that a review names features as their own layer does
FEATURES_TO_GLANCE_AT = 2000
CLASS_WORDS = ("class", "label", "cover", "lulc", "type")


class VectorInput:
    """Taken on the main thread; `hand_over` then needs no layer."""

    def __init__(self, layer: QgsVectorLayer, field: str | None, selected: bool = False) -> None:
        """Without a field only the shapes count. With `selected`, a selection stands for all."""
        check_readable(layer)
        if field is not None and layer.fields().lookupField(field) < 0:
            raise InputError(
                tr(
                    "The layer '{layer}' has no class field. Add a field that holds each "
                    "feature's class and choose it, or choose fully checked areas.",
                    layer=layer.name(),
                )
            )
        self._name, self._field, self._crs = layer.name(), field, layer.crs()
        self._features = QgsVectorLayerFeatureSource(layer)
        self._request = QgsFeatureRequest()
        self._request.setSubsetOfAttributes([field] if field else [], layer.fields())
        if selected and layer.selectedFeatureCount():
            self._request.setFilterFids(layer.selectedFeatureIds())
        self._context = QgsProject.instance().transformContext()

    def boxes(self, crs: QgsCoordinateReferenceSystem) -> list[QgsRectangle]:
        """Around each part of each feature."""
        request = QgsFeatureRequest(self._request).setDestinationCrs(crs, self._context)
        shapes = [feature.geometry() for feature in self._features.getFeatures(request)]
        return [part.boundingBox() for shape in shapes for part in shape.constParts()]

    def hand_over(self, handover: Handover) -> str:
        # Undated, so that the same labels give the same file and a comparison can carry on.
        with gdal.config_option("OGR_CURRENT_DATE", "2000-01-01T00:00:00.000Z"):
            return self._write(handover)

    def _write(self, handover: Handover) -> str:
        path = handover.new_file("labels.gpkg", self._name)
        fields = QgsFields()
        fields.append(QgsField(ID_COLUMN, QMetaType.Type.LongLong))  # QGIS wants it first
        fields.extend(text_field(self._field or "unused"))
        writer = geopackage_writer(
            path, fields, Qgis.WkbType.Unknown, self._crs, self._context, self._name, ID_COLUMN
        )
        try:
            for feature in self._features.getFeatures(self._request):
                if handover.cancelled():
                    raise Cancelled
                if not writer.addFeature(self._label(feature, fields)):
                    raise InputError(
                        tr(
                            "The labels '{layer}' could not be copied for the engine ({cause}). "
                            "Check the free space for temporary files.",
                            layer=self._name,
                            cause=writer.errorMessage(),
                        )
                    )
        finally:
            del writer  # closes the file
        return path

    def _label(self, feature: QgsFeature, fields: QgsFields) -> QgsFeature:
        label, geometry = QgsFeature(fields), feature.geometry()
        value = feature[self._field] if self._field else None
        blank = value is None or QgsVariantUtils.isNull(value)
        label.setAttributes([feature.id(), None if blank else str(value)])
        if not geometry.isNull():
            geometry.convertToStraightSegment()
            label.setGeometry(geometry)
        return label


def geopackage_writer(
    path: str,
    fields: QgsFields,
    kind: Qgis.WkbType,
    crs: QgsCoordinateReferenceSystem,
    context: QgsCoordinateTransformContext,
    layer: str = "",
    ids: str = "fid",
) -> QgsVectorFileWriter:
    """The file is closed when the writer is dropped."""
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = "GPKG"
    options.layerOptions = ["SPATIAL_INDEX=NO", f"FID={ids}"]
    options.layerName = re.sub(r"^(gpkg|sqlite_|rtree_|\W)+", "", layer)  # which GDAL would refuse
    writer = QgsVectorFileWriter.create(path, fields, kind, crs, context, options)
    if writer.hasError():
        raise InputError(
            tr("Cannot write '{file}': {cause}.", file=path, cause=writer.errorMessage())
        )
    return writer


def text_field(name: str) -> QgsFields:
    fields = QgsFields()
    fields.append(QgsField(name, QMetaType.Type.QString))
    return fields


def value_map_names(layer: QgsVectorLayer, field: str) -> dict[str, str] | None:
    """The names that a field's value map shows, for the values that the layer holds."""
    index = layer.fields().lookupField(field)
    setup = layer.editorWidgetSetup(index)
    if setup.type() != "ValueMap":
        return None
    entries = setup.config().get("map", [])
    entries = [entries] if isinstance(entries, dict) else entries
    shown = {str(value): name for entry in entries for name, value in entry.items()}
    values = (v for v in layer.uniqueValues(index) if not QgsVariantUtils.isNull(v))
    texts = (str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values)
    return {text: shown.get(text, text) for text in texts if text.strip()}


def likely_class_field(layer: QgsVectorLayer, optional: bool = False) -> str:
    """The field that the layer is coloured by, else one named like a class, else one of text.

    An `optional` one must be of the first two kinds.
    """
    renderer = layer.renderer()
    styled = renderer.classAttribute() if isinstance(renderer, QgsCategorizedSymbolRenderer) else ""

    def rank(field: QgsField) -> tuple[bool, ...]:
        name = field.name().lower()
        named = any(word in name for word in CLASS_WORDS)
        return field.name() == styled, named, not field.isNumeric(), name not in ("fid", "id")

    fields = [own for own in layer.fields() if not optional or any(rank(own)[:2])]
    return max(fields, key=rank).name() if fields else ""


def class_names_in(layer: QgsVectorLayer, field: str) -> list[str]:
    """The classes of the layer's first features: enough for suggestions, and always quick."""
    if layer.fields().lookupField(field) < 0:
        return []
    request = QgsFeatureRequest().setLimit(FEATURES_TO_GLANCE_AT)
    request.setFlags(Qgis.FeatureRequestFlag.NoGeometry)
    values = (feature[field] for feature in layer.getFeatures(request))
    shown = value_map_names(layer, field)
    names = shown.values() if shown else (value for value in values if isinstance(value, str))
    return sorted({name.strip() for name in names} - {""})
