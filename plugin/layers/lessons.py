"""The imagery and labels that the user chose, as the options of a request."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer, QgsVectorLayer

from ..bundled.landlore.errors import InputError
from ..bundled.landlore.language import tr
from .exports import needs_export
from .extents import Extent
from .handover import Handover
from .imagery import Imagery
from .labels import VectorInput, value_map_names
from .rasters import RasterInput, check_readable, palette_names

Inputs = Callable[[Handover], "dict[str, Any]"]


def still_there(choices: Mapping[str, Any]) -> bool:
    """Whether the project has all the layers that were chosen."""
    ids = [*choices["imagery"], choices["labels"], *filter(None, [choices["within"]])]
    return all(QgsProject.instance().mapLayer(layer_id) for layer_id in ids)


def layer_inputs(
    choices: Mapping[str, Any], view: Extent | None = None, kept: Path | None = None
) -> Inputs:
    layer = QgsProject.instance().mapLayer
    layers, labels = list(map(layer, choices["imagery"])), layer(choices["labels"])
    imagery = Imagery(layers, choices["stack"], choices["metres"])
    return lesson_inputs(imagery, labels, choices["field"], layer(choices["within"]), view, kept)


def lesson_inputs(
    imagery: Imagery,
    source: QgsMapLayer,
    field: str,
    within: QgsVectorLayer | None = None,
    view: Extent | None = None,
    kept: Path | None = None,
) -> Inputs:
    """Take what the engine needs from the layers now, to hand it over in the background.

    Imagery that must be exported is so around the labels, and in the `view`.
    """
    raster, lone = isinstance(source, QgsRasterLayer), within is not None and not field
    if within is not None and source.id() == within.id():
        raise InputError(
            tr("'{layer}' is both labels and checked areas. Choose one.", layer=source.name())
        )
    if source in imagery.layers:
        raise InputError(
            tr("'{layer}' is both imagery and labels. Choose other labels.", layer=source.name())
        )
    if raster and needs_export(source):
        raise InputError(
            tr(
                "The labels '{layer}' are not a file. Export them as a GeoTIFF.",
                layer=source.name(),
            )
        )
    check_readable(source)
    labels = RasterInput.of(source) if raster else VectorInput(source, None if lone else field)
    checked = None if within is None else VectorInput(within, None)
    names = palette_names(source) if raster else None if lone else value_map_names(source, field)
    areas = [labels if isinstance(labels, VectorInput) else Extent.of(source)]
    areas += [own for own in (view, checked) if own]
    return lambda handover: {
        **imagery.hand_over(
            handover, lambda crs: [box for area in areas for box in area.boxes(crs)], kept
        ),
        "labels": labels.hand_over(handover),
        "field": None if raster or lone else field,
        "within": checked and checked.hand_over(handover),
        **({"classes": names} if names else {}),
    }


def mapping_inputs(imagery: Imagery, area: Extent | VectorInput | None) -> Inputs:
    """An extent must be in the first layer's CRS."""

    def inputs(handover: Handover) -> dict[str, Any]:
        options = imagery.hand_over(handover, area.boxes if area else lambda _: [])
        if isinstance(area, VectorInput):
            return {**options, "inside": area.hand_over(handover)}
        return {**options, "bounds": area.bounds if area else None}

    return inputs
