"""The raster layers that a job is given, whether files or exports."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from qgis.core import QgsCoordinateReferenceSystem, QgsRasterLayer, QgsRectangle

from .exports import ExportedInput, needs_export
from .handover import Handover
from .rasters import RasterInput, check_readable

Areas = Callable[[QgsCoordinateReferenceSystem], Iterable[QgsRectangle]]  # in that CRS


class Imagery:
    """Taken on the main thread. `metres` is the pixel size of exports."""

    def __init__(
        self, layers: Sequence[QgsRasterLayer], stack: bool, metres: float | None = None
    ) -> None:
        for layer in layers:
            check_readable(layer)
        self.stack, self._metres = stack, metres
        self._inputs = [
            ExportedInput(layer) if needs_export(layer) else RasterInput.of(layer)
            for layer in layers
        ]

    @property
    def exported(self) -> bool:
        return any(isinstance(given, ExportedInput) for given in self._inputs)

    def hand_over(self, handover: Handover, areas: Areas, kept: Path | None = None) -> list[str]:
        """Of an export only `areas` are fetched; a file is handed over whole."""
        return [
            given.hand_over(handover, areas(given.crs), self._metres, kept)
            if isinstance(given, ExportedInput)
            else given.hand_over(handover)
            for given in self._inputs
        ]
