"""Images: band files on one grid, read by window."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp

from ..errors import InputError
from ..parallel import ordered_map
from ..progress import Reporter
from ..requests import Paths
from .bandfile import BandFile
from .datasets import check_comparable_crs
from .grid import TILE, Box, Grid
from .sources import ImageSource, find_images

MAX_BANDS = 512


class Patch(NamedTuple):
    values: NDArray[np.float32]  # [band, row, column], 0 where not valid
    valid: NDArray[np.bool_]  # [row, column]; a pixel is valid if all its bands are


@dataclass(frozen=True)
class Image:
    source: ImageSource
    files: tuple[BandFile, ...]
    grid: Grid  # the input's own, on which its map is written
    working: Grid  # the same ground at the domain's resolution, on which it is read
    order: tuple[int, ...]  # the files' bands in the domain's order

    @classmethod
    def open(cls, source: ImageSource) -> "Image":
        files = tuple(BandFile.open(path) for path in source.files)
        count = sum(len(file.names) for file in files)
        if count > MAX_BANDS:
            raise InputError(
                f"'{source.name}' has {count} bands, and the limit is {MAX_BANDS}. Keep fewer."
            )
        grid = _common_grid(files)
        return cls(source, files, grid, grid, tuple(range(count)))

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def dtype(self) -> str:
        return np.result_type(*(file.dtype for file in self.files)).name

    @property
    def band_names(self) -> list[str | None]:
        """In the files' order. In a stack, a lone band is named after its file."""
        if len(self.files) > 1 and all(len(file.names) == 1 for file in self.files):
            return [_band_name(file.path) for file in self.files]
        return [name for file in self.files for name in file.names]

    @property
    def band_colours(self) -> list[ColorInterp]:
        return [colour for file in self.files for colour in file.colours]

    def with_bands(self, count: int) -> "Image":
        """Itself; or, if that gives `count` bands, with a blank band tagged alpha as data."""
        files = tuple(file.alpha_as_data or file for file in self.files)
        if len(self.order) != count == sum(len(file.names) for file in files):
            return replace(self, files=files, order=tuple(range(count)))
        return self

    @property
    def resampled(self) -> bool:
        return self.working != self.grid

    def read(self, box: Box) -> Patch:
        """A box of the working grid."""
        values = np.concatenate([file.read(self.working, box) for file in self.files])
        valid = np.isfinite(values).all(0)
        return Patch(np.where(valid, values[list(self.order)], np.float32(0)), valid)

    def read_valid(self, box: Box) -> NDArray[np.bool_]:
        """Which pixels in a box of the input's own grid have data."""
        native = replace(self, working=self.grid)
        valid = np.empty(box.shape, dtype=bool)
        for cell in box.cells(2 * TILE):
            valid[cell.within(box)] = native.read(cell).valid
        return valid


def open_images(paths: Paths, stack: bool, reporter: Reporter) -> list[Image]:
    sources = find_images(paths, stack)
    opened = ordered_map(Image.open, sources)
    return list(reporter.track(opened, len(sources), "Opening the imagery", until=0.01))


def _band_name(path: str) -> str:
    """ "B02" for both LC08_..._B02.TIF and T32UNE_..._B02_10m.jp2."""
    return re.sub(r"_\d+m$", "", Path(path).stem).rpartition("_")[2]


def _common_grid(files: Sequence[BandFile]) -> Grid:
    """The finest of the files' grids that are in the first one's CRS."""
    first = files[0]
    for file in files[1:]:
        check_comparable_crs(first.path, first.grid.crs, file.path, file.grid.crs)
        if file.grid.placed and first.grid.placed:
            together = bool(first.grid.under(file.grid).area)
        else:
            together = file.grid == first.grid
        if not together:
            raise InputError(
                f"'{file.path}' and '{first.path}' do not cover the same ground, so they cannot "
                "be bands of one image. Stack only the band files of one scene."
            )
    same_crs = [file.grid for file in files if file.grid.crs == first.grid.crs]
    return min(same_crs, key=lambda grid: abs(grid.transform.determinant))
