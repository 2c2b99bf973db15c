"""Images: band files on one grid, with any extra layers and mask, read by window."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp

from ..errors import InputError
from ..parallel import ordered_map
from ..progress import Reporter
from ..requests import Paths, Reading
from . import products
from .band_names import chosen_bands
from .bandfile import BandFile, Patch
from .datasets import check_comparable_crs, origin_of
from .grid import TILE, Box, Grid
from .masks import CLEAR, MASKED, Mask
from .sources import ImageSource, find_images

MAX_BANDS = 512


@dataclass(frozen=True)
class Image:
    source: ImageSource
    files: tuple[BandFile, ...]  # its own, then the extra layers
    mask: Mask | None
    grid: Grid  # the input's own, on which its map is written
    working: Grid  # the same ground, north up and at the domain's resolution, on which it is read
    order: tuple[int, ...]  # the files' bands in the domain's order

    @classmethod
    def open(cls, source: ImageSource) -> "Image":
        own = [_band_file(path, source) for path in source.files]
        grid = _common_grid(own)
        files = (*own, *(_extra_layer(path, source, grid) for path in source.extra))
        count = sum(len(file.names) for file in files)
        if count > MAX_BANDS:
            raise InputError(
                f"'{source.name}' has {count} bands, and the limit is {MAX_BANDS}. Keep fewer."
            )
        mask = Mask.open(source.mask, source.name, grid) if source.mask else None
        image = cls(source, files, mask, grid, grid.upright, tuple(range(count)))
        if source.bands:
            chosen = chosen_bands(source.bands, image.stored_names, source.name)
            image = replace(image, order=(*chosen, *range(count - image.extras, count)))
        return replace(image, files=tuple(_judged_by_used_bands(image)))

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def own_files(self) -> tuple[BandFile, ...]:
        return self.files[: len(self.source.files)]

    @property
    def extra_files(self) -> tuple[BandFile, ...]:
        return self.files[len(self.source.files) :]

    @property
    def own_bands(self) -> int:
        """How many of its bands come before the extra layers."""
        return len(self.order) - self.extras

    @property
    def extras(self) -> int:
        """How many of its last bands are extra layers."""
        return sum(len(file.names) for file in self.extra_files)

    @property
    def dtype(self) -> str:
        return np.result_type(*(file.dtype for file in self.own_files)).name

    @property
    def stored_names(self) -> list[str | None]:
        """Of all the bands in its own files."""
        files = self.own_files
        names = [name for file in files for name in file.names]
        if len(names) == len(files) > 1:
            return products.band_names([file.path for file in files], names)
        return names

    @property
    def band_names(self) -> list[str | None]:
        extras = [name for file in self.extra_files for name in file.names]
        names = [*self.stored_names, *extras]
        return [names[index] for index in self.order]

    @property
    def band_colours(self) -> list[ColorInterp]:
        colours = [colour for file in self.files for colour in file.colours]
        return [colours[index] for index in self.order]

    @property
    def paths(self) -> list[str]:
        """All the files that it is read from."""
        masks = [self.source.mask.path] if self.source.mask else []
        return [*(part for file in self.files for part in file.parts), *masks]

    @property
    def stamp(self) -> str:
        """It changes when its files or its description do."""
        changes = []
        for path in self.paths:
            with suppress(OSError):  # it may be an address
                status = Path(path).stat()
                changes.append((Path(path).name, status.st_ino, status.st_size, status.st_mtime_ns))
        source = self.source  # without its paths, which may be spelt in several ways
        mask = source.mask and (source.mask.band, source.mask.values)
        places = self.paths if len(changes) < len(self.paths) else self.grid
        scaling = [(file.scales, file.offsets) for file in self.files]
        return repr((changes, places, self.order, mask, scaling))

    def with_bands(self, count: int) -> "Image":
        """Itself; or, if that gives `count` bands, with a blank band tagged alpha as data."""
        files = tuple(file.alpha_as_data or file for file in self.files)
        if not self.source.bands and len(self.order) != count == sum(len(f.names) for f in files):
            return replace(self, files=files, order=tuple(range(count)))
        return self

    @property
    def resampled(self) -> bool:
        return self.working != self.grid

    def read(self, box: Box) -> Patch:
        """A box of the working grid."""
        patches = [file.read(self.working, box) for file in self.files]
        values, valid = patches[0]
        if patches[1:]:
            values = np.concatenate([patch.values for patch in patches])
            valid = np.all([patch.valid for patch in patches], 0)
        if self.order != tuple(range(len(values))):
            values = values[list(self.order)]
        if self.mask and valid.any():
            valid = valid & (self.mask.read(self.working, box) == CLEAR)
        return Patch(values if valid.all() else np.where(valid, values, np.float32(0)), valid)

    def read_valid(self, box: Box) -> NDArray[np.bool_]:
        """Which pixels in a box of the input's own grid have data."""
        native = replace(self, working=self.grid)
        valid = np.empty(box.shape, dtype=bool)
        for cell in box.cells(2 * TILE):
            valid[cell.within(box)] = native.read(cell).valid
        return valid

    def masked(self, grid: Grid, box: Box) -> NDArray[np.bool_]:
        return self.mask.read(grid, box) == MASKED if self.mask else np.zeros(box.shape, bool)


def open_images(paths: Paths, reading: Reading, reporter: Reporter) -> list[Image]:
    return open_sources(find_images(paths, reading), reporter)


def open_sources(sources: Sequence[ImageSource], reporter: Reporter) -> list[Image]:
    opened = ordered_map(Image.open, sources)
    return list(reporter.track(opened, len(sources), "Opening the imagery", until=0.01))


def _band_file(path: str, source: ImageSource) -> BandFile:
    mask_band = source.mask.band if source.mask and source.mask.path == path else None
    file = BandFile.open(path, mask_band)
    if len(source.files) > 1 and products.is_product_band(origin := origin_of(path)):
        file = replace(file, zero_is_empty=file.dtype.startswith("uint"))
        file = file.rescaled(None, products.declared_offset(origin))
    return file.rescaled(source.scale, source.offset)


def _judged_by_used_bands(image: Image) -> Iterator[BandFile]:
    """A band that is left out, or that is the mask, makes no pixel empty."""
    mask, first = image.source.mask, 0
    for file in image.files:
        unused = [first + at not in image.order for at in range(len(file.names))]
        if mask and mask.path == file.path and file.palette is None:
            unused[file.indexes.index(mask.band or 1)] = True
        first += len(file.names)
        ignored = tuple(np.flatnonzero(unused).tolist())
        yield replace(file, ignored=ignored) if file.palette is None else file


def _extra_layer(path: str, source: ImageSource, grid: Grid) -> BandFile:
    file = BandFile.open(path)
    _check_together(file, source.name, grid)
    return replace(file, names=(Path(path).stem,)) if len(file.names) == 1 else file


def _check_together(file: BandFile, other: str, grid: Grid) -> None:
    check_comparable_crs(other, grid.crs, file.path, file.grid.crs)
    if not (grid.under(file.grid).area if file.grid.placed and grid.placed else file.grid == grid):
        raise InputError(
            f"'{file.path}' and '{other}' do not cover the same ground, so they cannot be bands "
            "of one image. Stack only the band files of one scene, and layers that cover it."
        )


def _common_grid(files: Sequence[BandFile]) -> Grid:
    """The finest of the files' grids that are in the first one's CRS."""
    first = files[0]
    for file in files[1:]:
        _check_together(file, first.path, first.grid)
    same_crs = [file.grid for file in files if file.grid.crs == first.grid.crs]
    return min(same_crs, key=lambda grid: abs(grid.transform.determinant))
