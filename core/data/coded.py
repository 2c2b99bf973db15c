"""Rasters of whole numbers, such as labels and cloud masks, read on an image's grid."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp

from ..errors import InputError
from .classes import NO_VALUE, Colours, colour_numbers
from .datasets import check_comparable_crs, dataset, warped
from .grid import Box, Grid


@dataclass(frozen=True)
class CodedRaster:
    path: str
    grid: Grid
    count: int
    bands: int  # without any alpha band
    nodata: float | None
    band: int = 1
    colours: Colours = ()  # if any, a pixel's value is the number of its colour among them, from 1

    @classmethod
    def over(cls, path: str, image: str, under: Grid, its_own: bool = True) -> "CodedRaster":
        """A raster that is not `its_own` serves other images too."""
        with dataset(path) as source:
            grid, count, nodata = Grid.of(source), source.count, source.nodata
            bands = sum(colour != ColorInterp.alpha for colour in source.colorinterp)
        if grid.placed and under.placed:
            check_comparable_crs(path, grid.crs, image, under.crs)
            return cls(path, grid, count, bands, nodata)
        if not its_own:
            raise InputError(
                f"'{path}' cannot label several images unless it and they are all georeferenced. "
                "Give a folder with a mask for each image."
            )
        if grid.box != under.box:
            raise InputError(
                f"'{path}' is {grid.width} x {grid.height} pixels and '{image}' is "
                f"{under.width} x {under.height}, and they are not both georeferenced. "
                "Give a mask of the image's size."
            )
        return cls(path, under, count, bands, nodata)

    def cells(self, grid: Grid, side: int) -> Iterable[Box]:
        return grid.under(self.grid).cells(side)

    def read(self, grid: Grid, box: Box) -> NDArray[np.int32]:
        """NO_VALUE where it has none."""
        bands = [1, 2, 3] if self.colours else self.band
        with dataset(self.path) as source:
            if grid == self.grid:
                values = source.read(bands, window=box.window, out_dtype="float64")
                values[source.read_masks(bands, window=box.window) == 0] = np.nan
            else:
                with warped(source, self.grid, grid.crop(box)) as view:
                    values = view.read(bands)
        if self.colours:
            return colour_numbers(values, self.colours)
        values = np.where(np.abs(values) < -float(NO_VALUE), values, NO_VALUE)
        whole = values.astype(np.int32)
        if (whole != values).any():
            raise InputError(
                f"'{self.path}' holds fractions such as {values[whole != values][0]:g}. Give a "
                "raster of whole numbers."
            )
        return whole


def is_raster(path: str, vector_if_both: bool) -> bool:
    """A GeoPackage can hold both kinds."""
    try:
        with dataset(path) as source:
            return not (source.driver == "GPKG" and vector_if_both)
    except InputError:
        return False
