"""What is visible of a raster, where its map goes, and the map as a styled layer."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from qgis.core import (
    QgsLayerTreeLayer,
    QgsMapLayer,
    QgsMapLayerLegendUtils,
    QgsMapSettings,
    QgsPalettedRasterRenderer,
    QgsProject,
    QgsRasterLayer,
)
from qgis.PyQt.QtGui import QColor

from ..bundled.landlore.errors import InputError
from ..bundled.landlore.results import PredictResult
from ..settings import unused_path

RESULT_PROPERTY = "landlore/result"
OPACITY = 0.75
MAX_STEM = 50


def is_map(layer: QgsMapLayer) -> bool:
    return layer.customProperty(RESULT_PROPERTY) is not None


def visible_bounds(layer: QgsRasterLayer, view: QgsMapSettings) -> list[float] | None:
    """The visible part of a layer in its own CRS, or None if it is out of view."""
    # Cut in the canvas's CRS first: a view of the whole world may not project to the layer's.
    whole = view.layerExtentToOutputExtent(layer, layer.extent())
    seen = view.visibleExtent().intersect(whole)
    if seen.isEmpty():
        return None
    box = layer.extent() if seen == whole else view.outputExtentToLayerExtent(layer, seen)
    if not box.intersects(layer.extent()):
        return None
    return [box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum()]


def new_map_path(folder: Path, name: str, suffix: str, taken: Collection[object] = ()) -> Path:
    """Always a new file: an earlier map may be in a project, and Windows locks loaded ones."""
    stem = re.sub(r"[^\w-]+", " ", name).strip()[:MAX_STEM]
    return unused_path(
        folder, f"{stem} {'labels' if suffix == '.csv' else 'map'}".strip(), suffix, taken
    )


def add_on_top(layer: QgsMapLayer) -> QgsLayerTreeLayer:
    if not layer.isValid():
        raise InputError(f"QGIS cannot open '{layer.source()}'. Check that it is there.")
    layer.setCustomProperty(RESULT_PROPERTY, True)
    QgsProject.instance().addMapLayer(layer, addToLegend=False)
    return QgsProject.instance().layerTreeRoot().insertLayer(0, layer)


def add_map_layer(result: PredictResult, raster_name: str) -> None:
    ((domain, legend),) = result["legends"].items()
    by = "" if domain == raster_name else f" ({domain})"
    layer = QgsRasterLayer(result["files"][0]["file"], f"{raster_name} map{by}", "gdal")
    node = add_on_top(layer)
    classes = [
        QgsPalettedRasterRenderer.Class(e["code"], QColor(e["colour"]), e["name"]) for e in legend
    ]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))
    layer.setOpacity(OPACITY)
    # The legend's first entry would be "Band 1 (Palette)".
    QgsMapLayerLegendUtils.setLegendNodeOrder(node, list(range(1, len(classes) + 1)))
    layer.legendChanged.emit()
    node.setExpanded(True)
