"""The raster layers that a job is given, whether files or exports, with their details."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from qgis.core import QgsCoordinateReferenceSystem, QgsRasterLayer, QgsRectangle, QgsVectorLayer

from ..bundled.landlore.errors import InputError
from ..bundled.landlore.language import tr
from ..bundled.landlore.requests import FOUND_MASK
from .details import Details
from .exports import ExportedInput, needs_export
from .handover import Handover
from .labels import VectorInput
from .rasters import RasterInput, check_readable

COMMON = ("mask_band", "mask_values", "bands", "extra")

Areas = Callable[[QgsCoordinateReferenceSystem], Iterable[QgsRectangle]]  # in that CRS


class Imagery:
    """Taken on the main thread. `metres` is the pixel size of exports.

    `details` take the place of the layers' own, and hold layers rather than ids. A folder of
    `products` takes the place of the layers.
    """

    def __init__(
        self,
        layers: Sequence[QgsRasterLayer],
        stack: bool,
        metres: float | None = None,
        details: Mapping[str, Any] | None = None,
        products: str = "",
    ) -> None:
        self.layers, self.stack, self._metres = list(layers), stack, metres
        self._inputs = [products] if products else list(map(_taken, layers))
        own = [Details.of(la).with_layers(la.name()) for la in (layers[:1] if stack else layers)]
        self._details = [{**each, **(details or {})} for each in own or [asdict(Details())]]
        if any(each[name] != self._details[0][name] for each in self._details for name in COMMON):
            raise InputError(
                tr(
                    "These images differ in their mask band or values, extra layers or bands. "
                    "Give them the same under Bands and masks."
                )
            )
        self._masks = [_taken(own.pop("mask") or FOUND_MASK) for own in self._details]
        self._extra = list(map(_taken, self._details[0]["extra"]))

    def hand_over(
        self, handover: Handover, areas: Areas, kept: Path | None = None
    ) -> dict[str, Any]:
        """The options of a request. Of an export only `areas` are fetched; a file goes whole."""

        def path_of(given: Any) -> str:
            if isinstance(given, ExportedInput):
                return given.hand_over(handover, areas(given.crs), self._metres, kept)
            return given if isinstance(given, str) else given.hand_over(handover)

        first, masks = self._details[0], list(map(path_of, self._masks))
        options = {
            "extra": list(map(path_of, self._extra)),
            "mask": masks if set(masks) != {FOUND_MASK} else None,
            "mask_band": first["mask_band"],
            **{name: re.findall(r"[^\s,;]+", first[name]) for name in ("mask_values", "bands")},
        }
        for name in ("scale", "offset"):
            values = [own[name] for own in self._details]
            options[name] = values if set(values) != {None} else None
        given = {name: value or None for name, value in options.items()}
        return {"image": list(map(path_of, self._inputs)), "stack": self.stack, **given}


def _taken(layer: Any) -> Any:
    if isinstance(layer, str):
        return layer
    check_readable(layer)
    if isinstance(layer, QgsVectorLayer):
        return VectorInput(layer, None)
    return ExportedInput(layer) if needs_export(layer) else RasterInput.of(layer)
