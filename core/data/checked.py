"""Fully checked areas: inside them, whatever is not labelled is the background."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..names import BACKGROUND, name_key
from ..progress import Reporter
from .classes import CONTESTED, NO_VALUE
from .grid import Box, Grid
from .imagery import Image
from .label_rasters import rasters_over
from .labels import LabelLayer, Labels


@dataclass(frozen=True)
class Checked:
    drawn: LabelLayer | None
    areas: LabelLayer  # checked where it has a value other than 0
    background: int
    classes: Sequence[int] | None  # the values that count as drawn; None for all

    def cells(self, grid: Grid, side: int) -> Iterable[Box]:
        return self.areas.cells(grid, side)

    def read(self, grid: Grid, box: Box) -> NDArray[np.int32]:
        values = np.full(box.shape, self.background, dtype=np.int32)
        if self.drawn is not None:
            drawn = self.drawn.read(grid, box)
            counts = drawn != NO_VALUE
            if self.classes is not None:
                counts = np.isin(drawn, [*self.classes, CONTESTED])
            values[counts] = drawn[counts]
        # Outlines elsewhere have no background around them, and would inflate their class.
        return np.where(np.isin(self.areas.read(grid, box), (NO_VALUE, 0)), NO_VALUE, values)


def with_background(
    labels: Labels, images: Sequence[Image], within: str, reporter: Reporter
) -> Labels:
    areas: Sequence[tuple[Image, LabelLayer]] | None = rasters_over(within, images, False, reporter)
    if areas is None:
        areas = _polygons(labels, images, within, reporter)
    names = labels.names
    named = [value for value, name in (names or {}).items() if name_key(name) == BACKGROUND]
    # In a mask of bare numbers, 0 is what was left undrawn.
    taken: list[int] = [*(names or getattr(labels.layers[0][1], "values", []))]
    background = named[0] if named else max(taken) + 1 if 0 in taken else 0
    drawn = {image.source: layer for image, layer in labels.layers}
    classes = None if names is None else list(names)
    return replace(
        labels,
        layers=[(i, Checked(drawn.get(i.source), own, background, classes)) for i, own in areas],
        names=None if names is None else {**names, background: BACKGROUND},
        background=background,
    )


def _polygons(
    labels: Labels, images: Sequence[Image], within: str, reporter: Reporter
) -> Sequence[tuple[Image, LabelLayer]]:
    from .vector_layer import VectorLayer
    from .vectors import read_areas  # geopandas is slow to import

    areas = read_areas(within, None).over(images, reporter)
    if not any(layer.touching(image.grid).size for image, layer in areas):
        raise InputError(
            f"No checked area of '{within}' lies on the imagery. Check that they cover the same "
            "ground, and that each has the right CRS."
        )
    drawn = labels.layers[0][1]
    if isinstance(drawn, VectorLayer) and (outside := drawn.count_outside(areas[0][1])):
        reporter.warn(f"Skipped {outside} feature(s) of '{labels.name}' outside the checked areas.")
    return areas
