"""The part of each image that a job is about: all of it, a box, or the inside of polygons."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..data.classes import NO_VALUE
from ..data.grid import Box
from ..data.imagery import Image
from ..errors import InputError
from ..mapping.blocks import MAX_SPARSE_SIDE, Block, Mapped, block_side
from ..progress import Reporter
from ..requests import PredictRequest

if TYPE_CHECKING:
    from ..data.vectors import VectorLayer


class Part(NamedTuple):
    image: Image
    box: Box  # it may have no area
    inside: "VectorLayer | None" = None

    def blocks(self, classes: int) -> list[Block]:
        image, side = self.image, block_side(self.image, classes)
        if self.inside is None:
            return [Block(image, box) for box in self.box.cells(side)]
        cells = self.inside.cells(image.grid, min(side, MAX_SPARSE_SIDE))
        boxes = (self.inside.extent_in(image.grid, cell.clip(self.box)) for cell in cells)
        return [Block(image, box) for box in boxes if box.area]

    def touches(self, box: Box) -> bool:
        return self.inside is None or bool(self.inside.extent_in(self.image.grid, box).area)

    def cut(self, box: Box, mapped: Mapped) -> Mapped:
        if self.inside is None:
            return mapped
        return mapped.only(self.inside.read(self.image.grid, box) != NO_VALUE)


def parts_in_bounds(images: Sequence[Image], bounds: Sequence[float] | None) -> list[Part]:
    parts = [Part(i, i.grid.box if bounds is None else i.grid.covering(bounds)) for i in images]
    if not any(part.box.area for part in parts):
        covered = " ".join(f"{edge:.10g}" for edge in images[0].grid.bounds)
        raise InputError(
            f"The bounds lie outside '{images[0].name}', which covers {covered}. Give west, "
            "south, east and north in the image's CRS."
        )
    return parts


def parts_to_map(
    images: Sequence[Image], request: PredictRequest, reporter: Reporter
) -> list[Part]:
    parts = parts_in_bounds(images, request.bounds)
    if request.inside is not None:
        from ..data.vectors import read_areas  # geopandas is slow to import

        areas = read_areas(os.fspath(request.inside), request.layer)
        parts = [
            Part(image, layer.extent_in(image.grid, part.box), layer)
            for part, (image, layer) in zip(parts, areas.over(images, reporter), strict=True)
        ]
        if not any(part.box.area for part in parts):
            raise InputError(
                f"No polygon of '{areas.path}' lies on '{images[0].name}'. Check that they cover "
                "the same ground, and that each has the right CRS."
            )
    if outside := sum(not part.box.area for part in parts):
        reporter.warn(f"Skipped {outside} of {len(images)} images outside the area to map.")
    return parts


def input_files(images: Sequence[Image], *others: str | os.PathLike[str] | None) -> list[str]:
    files = [part for image in images for file in image.files for part in file.parts]
    return [*files, *(os.fspath(other) for other in others if other)]
