"""Labels of any kind, as values on a grid."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..manifest import Class, target_among
from ..names import BACKGROUND
from ..progress import Reporter
from ..requests import AddRequest, EvaluateRequest, PathLike, Sketch
from ..tables import area_text
from .classes import (
    CONTESTED,
    NO_VALUE,
    listed_colours,
    match_classes,
    read_class_names,
    whole_number,
)
from .grid import Box, Grid
from .imagery import Image
from .label_rasters import interpreted, rasters_over

LabelRequest = AddRequest | EvaluateRequest | Sketch


class LabelLayer(Protocol):
    """The labels over one image."""

    def cells(self, grid: Grid, side: int) -> Iterable[Box]:
        """The cells of the grid that may hold labels."""

    def read(self, grid: Grid, box: Box) -> NDArray[np.int32]:
        """The label value of each pixel, NO_VALUE or CONTESTED."""


@dataclass(frozen=True)
class Labels:
    name: str
    layers: Sequence[tuple[Image, LabelLayer]]
    # The values that are labels, with their names; None if all are, and are bare numbers.
    names: Mapping[int, str] | None
    numbered: bool = True  # the values are the user's own, rather than the ranks of names
    lone: bool = False  # they are outlines of one thing, whatever a domain calls it
    background: int | None = None  # its value, if there are fully checked areas

    def read(self, layer: LabelLayer, grid: Grid, box: Box) -> NDArray[np.int32]:
        values = layer.read(grid, box)
        if self.names is None:
            return np.where(values == CONTESTED, NO_VALUE, values)
        return np.where(np.isin(values, list(self.names)), values, NO_VALUE)

    def name_of(self, value: int) -> str:
        if value == self.background:
            return BACKGROUND
        return str(value) if self.names is None else self.names[value]

    def match(self, values: Iterable[int], classes: Sequence[Class]) -> dict[int, int]:
        values = list(values)
        matched = match_classes(values, self.names, self.numbered, classes)
        for index, known in enumerate(classes):
            if known.is_background and self.background is not None:
                matched[self.background] = index
        if self.lone and (target := target_among(classes)) is not None:
            matched |= {value: target for value in values if value != self.background}
        return matched

    def check_matched(
        self,
        values: Iterable[int],
        matched: Mapping[int, int],
        classes: Sequence[Class],
        reporter: Reporter,
    ) -> None:
        """Tell of test labels that are none of a domain's classes, and so are not scored."""
        unknown = ", ".join(self.name_of(v) for v in sorted(values) if v not in matched)
        if not matched:
            raise InputError(
                f"The classes of '{self.name}' ({unknown}) are not the domain's "
                f"({', '.join(c.name for c in classes)}). Translate them with class names "
                "(--classes)."
            )
        if unknown:
            reporter.warn(f"Not scored in '{self.name}', as no class of the domain: {unknown}.")

    def tell_of_masks(self, area: float, grid: Grid, reporter: Reporter) -> None:
        if area:
            shown = area_text(area, grid.resolution is not None)
            reporter.warn(f"Masks leave out {shown} of the labels of '{self.name}'.")

    def none_on_imagery(self) -> InputError:
        listed = "" if self.names is None else ", and that any class names list their values"
        listed += ", and that no mask hides them" * any(image.mask for image, _ in self.layers)
        return InputError(
            f"No label of '{self.name}' lies on imagery that has data. Check that they cover the "
            f"same ground, that each has the right CRS{listed}."
        )

    def changed(self) -> InputError:
        return InputError(
            f"'{self.name}' or its imagery changed while it was being read. Try again."
        )


def open_labels(
    path: PathLike | None, images: Sequence[Image], request: LabelRequest, reporter: Reporter
) -> Labels:
    if path is None:
        raise InputError(
            "No labels were given. Name a vector file, a raster or a folder of masks (--labels)."
        )
    labels = _drawn(os.fspath(path), images, request, reporter)
    if request.within is None:
        return labels
    from .checked import with_background

    return with_background(labels, images, os.fspath(request.within), reporter)


def _drawn(path: str, images: Sequence[Image], request: LabelRequest, reporter: Reporter) -> Labels:
    table: Mapping[str, str] | None = read_class_names(request.classes)
    rasters = rasters_over(path, images, bool(request.field or request.layer), reporter)
    if rasters is None:
        from .vectors import read_outlines, read_vectors  # geopandas is slow to import

        if outlines := bool(request.within and not request.field and not table):
            vectors = read_outlines(path, request.layer, request.target, reporter)
        else:
            vectors = read_vectors(
                path, request.layer, request.field, table, reporter, bool(request.within)
            )
        lone = outlines and not request.target
        return Labels(path, vectors.over(images, reporter), vectors.names, vectors.numbered, lone)
    layers, table = interpreted(rasters, table, reporter)
    if table is None:
        return Labels(path, layers, None)
    if listed_colours(table):
        return Labels(path, layers, dict(enumerate(table.values(), 1)), numbered=False)
    numbered = {whole_number(value): name for value, name in table.items()}
    return Labels(path, layers, {v: name for v, name in numbered.items() if v is not None})
