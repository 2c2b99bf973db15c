"""The imagery and labels that the user chose, as the options of a request."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer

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
    ids = [*choices["imagery"], choices["labels"]]
    return all(QgsProject.instance().mapLayer(layer_id) for layer_id in ids)


def layer_inputs(
    choices: Mapping[str, Any], view: Extent | None = None, kept: Path | None = None
) -> Inputs:
    layer = QgsProject.instance().mapLayer
    layers, labels = list(map(layer, choices["imagery"])), layer(choices["labels"])
    return lesson_inputs(
        layers, choices["stack"], choices["metres"], labels, choices["field"], view, kept
    )


def lesson_inputs(
    layers: Sequence[QgsRasterLayer],
    stack: bool,
    metres: float | None,
    source: QgsMapLayer,
    field: str,
    view: Extent | None = None,
    kept: Path | None = None,
) -> Inputs:
    """Take what the engine needs from the layers now, to hand it over in the background.

    Imagery that must be exported is so around the labels, and in the `view`.
    """
    imagery, raster = Imagery(layers, stack, metres), isinstance(source, QgsRasterLayer)
    if source in layers:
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
    labels = RasterInput.of(source) if raster else VectorInput(source, field)
    names = palette_names(source) if raster else value_map_names(source, field)
    areas = [labels if isinstance(labels, VectorInput) else Extent.of(source)]
    areas += [view] if view else []
    return lambda handover: {
        "image": imagery.hand_over(
            handover, lambda crs: [box for area in areas for box in area.boxes(crs)], kept
        ),
        "labels": labels.hand_over(handover),
        "field": None if raster else field,
        "stack": stack,
        **({"classes": names} if names else {}),
    }


def mapping_inputs(imagery: Imagery, area: Extent | VectorInput) -> Inputs:
    """An extent must be in the imagery's CRS."""
    return lambda handover: {
        "image": imagery.hand_over(handover, area.boxes),
        "stack": imagery.stack,
        **(
            {"bounds": area.bounds}
            if isinstance(area, Extent)
            else {"inside": area.hand_over(handover)}
        ),
    }
