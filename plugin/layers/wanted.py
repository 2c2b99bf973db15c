"""The maps to make of the chosen layers: one of each, or one of them all."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from qgis.core import QgsMapSettings, QgsRasterLayer, QgsVectorLayer

from ..bundled.landlore.errors import InputError
from ..bundled.landlore.language import tr
from .extents import Extent
from .imagery import Imagery
from .labels import VectorInput
from .lessons import Inputs, mapping_inputs
from .rasters import shared_name


class Wanted(NamedTuple):
    name: str
    inputs: Inputs
    layer_ids: list[str]


def wanted_maps(
    layers: Sequence[QgsRasterLayer],
    stack: bool,
    metres: float | None,
    view: QgsMapSettings | None,
    polygons: QgsVectorLayer | None,
    mosaic: bool,
) -> list[Wanted]:
    """Of what the `view` shows, of the inside of `polygons`, or else of all."""
    images = [layers] if stack else [[layer] for layer in layers]
    if polygons is not None and images[1:]:
        images = [own for own in images if _lies_under(own[0], polygons)]
        if not images:
            raise InputError(tr("None of the rasters lies under these polygons. Choose others."))
    extents = [
        Extent.of(own[0]) if view is None else Extent.visible(own[0], view) for own in images
    ]
    shown = [(own, extent) for own, extent in zip(images, extents) if extent is not None]
    if not shown:
        raise InputError(tr("'{layer}' is out of view. Zoom to it.", layer=layers[0].name()))
    if mosaic and shown[1:]:
        together = [own[0] for own, _ in shown]
        shown = [(together, Extent.around([extent for _, extent in shown], together[0].crs()))]
    return [
        Wanted(
            shared_name([layer.name() for layer in own]),
            mapping_inputs(
                Imagery(own, stack, metres),
                extent if polygons is None else VectorInput(polygons, None, selected=True),
            ),
            [layer.id() for layer in own],
        )
        for own, extent in shown
    ]


def _lies_under(layer: QgsRasterLayer, polygons: QgsVectorLayer) -> bool:
    box = polygons.boundingBoxOfSelected() if polygons.selectedFeatureCount() else polygons.extent()
    return Extent(box, polygons.crs()).boxes(layer.crs())[0].intersects(layer.extent())
