"""Labels of any kind, as values on a grid; and the two kinds that are rasters."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp

from ..errors import InputError
from ..manifest import Class
from ..names import name_key
from ..progress import Reporter
from ..requests import AddRequest, EvaluateRequest, PathLike, Sketch
from .classes import (
    NO_VALUE,
    Colours,
    colour_numbers,
    listed_colours,
    match_classes,
    read_class_names,
    whole_number,
)
from .datasets import check_comparable_crs, dataset, warped
from .grid import Box, Grid
from .imagery import Image
from .sources import by_stem, rasters_in


class LabelLayer(Protocol):
    """The labels over one image."""

    def cells(self, grid: Grid, side: int) -> Iterable[Box]:
        """The cells of the grid that may hold labels."""

    def read(self, grid: Grid, box: Box) -> NDArray[np.int32]:
        """The label value of each pixel, or NO_VALUE."""


@dataclass(frozen=True)
class Labels:
    name: str
    layers: Sequence[tuple[Image, LabelLayer]]
    # The values that are labels, with their names; None if all are, and are bare numbers.
    names: Mapping[int, str] | None
    numbered: bool = True  # the values are the user's own, rather than the ranks of names

    def read(self, layer: LabelLayer, grid: Grid, box: Box) -> NDArray[np.int32]:
        values = layer.read(grid, box)
        if self.names is not None:
            values[~np.isin(values, list(self.names))] = NO_VALUE
        return values

    def name_of(self, value: int) -> str:
        return str(value) if self.names is None else self.names[value]

    def match(self, values: Iterable[int], classes: Sequence[Class]) -> dict[int, int]:
        return match_classes(values, self.names, self.numbered, classes)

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

    def none_on_imagery(self) -> InputError:
        listed = "" if self.names is None else ", and that any class names list their values"
        return InputError(
            f"No label of '{self.name}' lies on imagery that has data. Check that they cover the "
            f"same ground, that each has the right CRS{listed}."
        )

    def changed(self) -> InputError:
        return InputError(
            f"'{self.name}' or its imagery changed while it was being read. Try again."
        )


def open_labels(
    path: PathLike | None,
    images: Sequence[Image],
    request: AddRequest | EvaluateRequest | Sketch,
    reporter: Reporter,
) -> Labels:
    if path is None:
        raise InputError(
            "No labels were given. Name a vector file, a raster or a folder of masks (--labels)."
        )
    path = os.fspath(path)
    table = read_class_names(request.classes)
    colours = listed_colours(table)
    layers: list[tuple[Image, LabelLayer]]
    if Path(path).is_dir() and Path(path).suffix.lower() != ".gdb":
        layers = _match_masks(path, images, colours, reporter)
    elif _is_raster(path, request):
        layers = [
            (image, LabelRaster.over(image, path, len(images) == 1, colours)) for image in images
        ]
    else:
        from .vectors import read_vectors  # geopandas is slow to import

        vectors = read_vectors(path, request.layer, request.field, table, reporter)
        return Labels(path, vectors.over(images, reporter), vectors.names, vectors.numbered)
    if table is None:
        return Labels(path, layers, None)
    if colours:
        return Labels(path, layers, dict(enumerate(table.values(), 1)), numbered=False)
    numbered = {whole_number(value): name for value, name in table.items()}
    return Labels(path, layers, {v: name for v, name in numbered.items() if v is not None})


@dataclass(frozen=True)
class LabelRaster:
    path: str
    grid: Grid
    colours: Colours  # if any, a pixel's value is the number of its colour among them, from 1

    @classmethod
    def over(cls, image: Image, path: str, is_its_mask: bool, colours: Colours) -> "LabelRaster":
        with dataset(path) as source:
            grid = Grid.of(source)
            bands = sum(colour != ColorInterp.alpha for colour in source.colorinterp)
        if bands != (3 if colours else 1):
            raise InputError(
                f"The labels '{path}' have {bands} band(s). Give one band of class numbers, or a "
                'colour mask with class names such as {"#0000ff": "water"} (--classes).'
            )
        if grid.placed and image.grid.placed:
            check_comparable_crs(path, grid.crs, image.name, image.grid.crs)
            return cls(path, grid, colours)
        if not is_its_mask:
            raise InputError(
                f"'{path}' cannot label several images unless it and they are all georeferenced. "
                "Give a folder with a mask for each image."
            )
        if grid.box != image.grid.box:
            raise InputError(
                f"'{path}' is {grid.width} x {grid.height} pixels and '{image.name}' is "
                f"{image.grid.width} x {image.grid.height}, and they are not both georeferenced. "
                "Give a mask of the image's size."
            )
        return cls(path, image.grid, colours)

    def cells(self, grid: Grid, side: int) -> Iterable[Box]:
        return grid.under(self.grid).cells(side)

    def read(self, grid: Grid, box: Box) -> NDArray[np.int32]:
        bands = [1, 2, 3] if self.colours else 1
        with dataset(self.path) as source:
            if grid == self.grid:
                masked = source.read(bands, window=box.window, masked=True, out_dtype="float64")
                values = masked.filled(np.nan)
            else:
                with warped(source, self.grid, grid.crop(box)) as view:
                    values = view.read(bands)
        if self.colours:
            return colour_numbers(values, self.colours)
        values = np.where(np.abs(values) < -float(NO_VALUE), values, NO_VALUE)
        whole = values.astype(np.int32)
        if (whole != values).any():
            raise InputError(
                f"The labels '{self.path}' hold fractions such as {values[whole != values][0]:g}. "
                "Give a raster of whole class numbers."
            )
        return whole


def _is_raster(path: str, request: AddRequest | EvaluateRequest | Sketch) -> bool:
    try:
        with dataset(path) as source:
            # A GeoPackage can hold both kinds.
            return not (source.driver == "GPKG" and (request.field or request.layer))
    except InputError:
        return False


def _match_masks(
    folder: str, images: Sequence[Image], colours: Colours, reporter: Reporter
) -> list[tuple[Image, LabelLayer]]:
    masks = by_stem((Path(path).stem, path) for path in rasters_in(folder))
    matched = [image for image in images if name_key(image.source.stem) in masks]
    by_stem((image.source.stem, image.name) for image in matched)
    if not matched:
        raise InputError(
            f"No mask in '{folder}' is named like an image. Give each mask the name of its image, "
            f"such as '{images[0].source.stem}.png'."
        )
    if len(matched) < len(images):
        reporter.warn(
            f"Skipped {len(images) - len(matched)} of {len(images)} images that have no mask in "
            f"'{folder}'."
        )
    return [
        (
            image,
            LabelRaster.over(
                image, masks[name_key(image.source.stem)], is_its_mask=True, colours=colours
            ),
        )
        for image in matched
    ]
