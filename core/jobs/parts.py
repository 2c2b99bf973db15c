"""What a map covers: an image or a mosaic; all of it, a box, or the inside of polygons."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..data.grid import Box, Grid
from ..data.imagery import Image
from ..errors import InputError
from ..mapping.blocks import MAX_SPARSE_SIDE, Block, block_side
from ..mapping.mosaic import mosaic_grid
from ..mapping.panels import Panel
from ..progress import Reporter
from ..requests import PredictRequest

if TYPE_CHECKING:
    from ..data.vector_layer import VectorLayer


class Part(NamedTuple):
    images: Sequence[Image]
    grid: Grid
    box: Box  # it may have no area
    inside: "VectorLayer | None" = None

    @classmethod
    def of(cls, images: Sequence[Image], bounds: Sequence[float] | None = None) -> "Part":
        grid = mosaic_grid(images) if images[1:] else images[0].grid
        return cls(images, grid, grid.box if bounds is None else grid.covering(bounds))

    @property
    def image(self) -> Image:
        return self.images[0]

    def panels(self, classes: int) -> list[Panel]:
        side = min(self._side(image, classes) for image in self.images)
        under: dict[Box, list[Block]] = {}
        if self.inside is None:
            boxes = list(self.box.cells(side))
        else:
            cells = self.inside.cells(self.grid, min(side, MAX_SPARSE_SIDE))
            boxes = [self.inside.extent_in(self.grid, cell.clip(self.box)) for cell in cells]
        for image in self.images:
            covered = self.grid.under(image.grid)
            for box in (box for box in boxes if box.clip(covered).area):
                own = box if image.grid == self.grid else image.grid.under(self.grid.crop(box))
                if own.area:
                    under.setdefault(box, []).append(Block(image, own))
        return [Panel(self.grid, box, under[box], self.inside) for box in boxes if box in under]

    def touches(self, box: Box) -> bool:
        return self.inside is None or bool(self.inside.extent_in(self.grid, box).area)

    def _side(self, image: Image, classes: int) -> int:
        finer = round((self.grid.pixel_area / image.grid.pixel_area) ** 0.5)
        return max(1, block_side(image, classes) // max(1, finer))


def parts_in_bounds(
    images: Sequence[Image], bounds: Sequence[float] | None, mosaic: bool = False
) -> list[Part]:
    parts = [Part.of(own, bounds) for own in ([images] if mosaic else [[i] for i in images])]
    if not any(part.box.area for part in parts):
        covered = " ".join(f"{edge:.10g}" for edge in parts[0].grid.bounds)
        raise InputError(
            f"The bounds lie outside '{images[0].name}', which covers {covered}. Give west, "
            "south, east and north in the image's CRS."
        )
    return parts


def parts_to_map(
    images: Sequence[Image], request: PredictRequest, reporter: Reporter, mosaic: bool = False
) -> list[Part]:
    parts = parts_in_bounds(images, request.bounds, mosaic)
    if request.inside is not None:
        from ..data.vectors import read_areas  # geopandas is slow to import

        areas = read_areas(os.fspath(request.inside), request.layer)
        parts = [
            part._replace(box=layer.extent_in(part.grid, part.box), inside=layer)
            for part, (_, layer) in zip(parts, areas.over(images, reporter), strict=False)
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
    files = [path for image in images for path in image.paths]
    return [*files, *(os.fspath(other) for other in others if other)]
