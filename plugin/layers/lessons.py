"""The imagery and labels that the user chose, as the options of a request."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from qgis.core import QgsProject, QgsRasterLayer

from ..bundled.landlore.errors import InputError
from .handover import Handover
from .labels import VectorInput, value_map_names
from .rasters import RasterInput, palette_names

Inputs = Callable[[Handover], "dict[str, Any]"]


def still_there(choices: Mapping[str, Any]) -> bool:
    """Whether the project has all the layers that were chosen."""
    ids = [*choices["imagery"], choices["labels"]]
    return all(QgsProject.instance().mapLayer(layer_id) for layer_id in ids)


def layer_inputs(choices: Mapping[str, Any]) -> Inputs:
    """Take what the engine needs from the layers now, to hand it over in the background."""
    project, field = QgsProject.instance(), choices["field"]
    layers = [project.mapLayer(layer_id) for layer_id in choices["imagery"]]
    images = [RasterInput.of(layer) for layer in layers]
    source = project.mapLayer(choices["labels"])
    if source in layers:
        raise InputError(f"'{source.name()}' is both imagery and labels. Choose other labels.")
    raster = isinstance(source, QgsRasterLayer)
    labels = RasterInput.of(source) if raster else VectorInput(source, field)
    names = palette_names(source) if raster else value_map_names(source, field)
    return lambda handover: {
        "image": [image.hand_over(handover) for image in images],
        "labels": labels.hand_over(handover),
        "field": None if raster else field,
        "stack": choices["stack"],
        **({"classes": names} if names else {}),
    }
