"""Where results go, and results as styled layers."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from qgis.core import (
    QgsLayerTreeLayer,
    QgsMapLayer,
    QgsMapLayerLegendUtils,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QUrl

from ..bundled.landlore.errors import InputError
from ..bundled.landlore.language import tr
from ..bundled.landlore.results import Explanation, PredictResult
from ..settings import unused_path
from .styles import (
    HEAT,
    style_confidence,
    style_grid,
    style_holdout,
    style_map,
    style_polygons,
    style_ramp,
)

RESULT_PROPERTY = "landlore/result"
MAX_STEM = 50


def is_map(layer: QgsMapLayer) -> bool:
    return layer.customProperty(RESULT_PROPERTY) is not None


def new_path(folder: Path, name: str, ending: str, taken: Collection[object] = ()) -> Path:
    """Always a new file: an earlier one may be in a project, and Windows locks loaded ones."""
    stem = re.sub(r"[^\w-]+", " ", name).strip()[:MAX_STEM]
    return unused_path(folder, f"{stem} {Path(ending).stem}".strip(), Path(ending).suffix, taken)


def add_on_top(layer: QgsMapLayer) -> QgsLayerTreeLayer:
    if not layer.isValid():
        raise InputError(
            tr("QGIS cannot open '{file}'. Check that it is there.", file=layer.source())
        )
    layer.setCustomProperty(RESULT_PROPERTY, True)
    QgsProject.instance().addMapLayer(layer, addToLegend=False)
    return QgsProject.instance().layerTreeRoot().insertLayer(0, layer)


def list_only_classes(node: QgsLayerTreeLayer, classes: Sequence[object]) -> None:
    """The legend's first entry would be "Band 1 (Palette)"."""
    QgsMapLayerLegendUtils.setLegendNodeOrder(node, list(range(1, len(classes) + 1)))
    node.layer().legendChanged.emit()


def add_map_layers(result: PredictResult, raster_name: str) -> None:
    ((domain, legend),), file = result["legends"].items(), result["files"][0]
    by = "" if domain == raster_name else f" ({domain})"
    if "polygons" in file:
        name = tr("{raster} polygons", raster=raster_name) + by
        polygons = QgsVectorLayer(file["polygons"], name, "ogr")
        add_on_top(polygons).setExpanded(False)
        style_polygons(polygons, "class", {entry["name"]: entry["colour"] for entry in legend})
    layer = QgsRasterLayer(file["file"], tr("{raster} map", raster=raster_name) + by, "gdal")
    node = add_on_top(layer)
    style_map(layer, legend)
    list_only_classes(node, legend)
    node.setExpanded(True)
    # With either of these it would hide the imagery, or the effect of the threshold.
    node.setItemVisibilityChecked("polygons" not in file and "scores" not in file)
    if "confidence" in file:
        name = tr("{raster} confidence", raster=raster_name)
        confidence = QgsRasterLayer(file["confidence"], name, "gdal")
        add_on_top(confidence)
        style_confidence(confidence)


def add_scores_layer(path: str, raster_name: str) -> QgsRasterLayer:
    layer = QgsRasterLayer(path, tr("{raster} by threshold", raster=raster_name), "gdal")
    add_on_top(layer)
    return layer


def add_grid_layer(result: PredictResult, raster_name: str) -> None:
    title = tr("{raster} scenes", raster=raster_name)
    layer = QgsVectorLayer(result["files"][0]["file"], title, "ogr")
    add_on_top(layer)
    style_grid(layer, result["legends"])


def add_table_layer(result: PredictResult, folder_name: str) -> None:
    address = QUrl.fromLocalFile(str(Path(result["files"][0]["file"]).resolve()))
    source = bytes(address.toEncoded()).decode() + "?type=csv&geomType=none&encoding=UTF-8"
    add_on_top(QgsVectorLayer(source, tr("{folder} labels", folder=folder_name), "delimitedtext"))


def add_heat_layer(result: Explanation) -> None:
    title = tr("Why {label} ({domain})", label=result["label"], domain=result["domain"])
    layer = QgsRasterLayer(result["files"][0], title, "gdal")
    add_on_top(layer)
    style_ramp(layer, HEAT)


def add_holdout_layer(path: str, domain: str) -> QgsVectorLayer:
    layer = QgsVectorLayer(path, tr("{domain} hold-out", domain=domain), "ogr")
    add_on_top(layer)
    style_holdout(layer)
    return layer
