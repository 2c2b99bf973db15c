"""One raster file of an image: which of its bands are data, and which pixels are empty."""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import rasterio.warp
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.io import DatasetReader

from ..errors import InputError
from .datasets import STAND_IN_CRS, dataset
from .grid import Box, Grid

SAMPLE_SIDE = 64
SAMPLES_ACROSS = 4
OPAQUE_OR_CLEAR = 0.9  # a real alpha band has few pixels in between
FILL_VALUE = 1e30  # no measurement is this large
MAX_VALUES_AT_ONCE = 2**22
RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


@dataclass(frozen=True)
class BandFile:
    path: str
    parts: tuple[str, ...]  # all that GDAL reads for it, such as the sources of a VRT
    grid: Grid
    dtype: str
    indexes: tuple[int, ...]  # GDAL's numbers of the bands that hold data
    alpha: int | None
    palette: NDArray[np.float32] | None  # [value, RGB]
    names: tuple[str | None, ...]
    colours: tuple[ColorInterp, ...]
    alpha_as_data: "BandFile | None" = None  # the other reading, if its alpha band is blank

    @classmethod
    def open(cls, path: str) -> "BandFile":
        with dataset(path) as source:
            _check_usable(source, path)
            grid, dtype = Grid.of(source), np.result_type(*source.dtypes).name
            parts = (path, *source.files)
            if source.colorinterp == (ColorInterp.palette,):
                entries = source.colormap(1)
                palette = np.array([entries[v][:3] for v in sorted(entries)], dtype=np.float32)
                return cls(path, parts, grid, "uint8", (1,), None, palette, (None,) * 3, RGB)

            def without(alpha: int | None) -> "BandFile":
                indexes = tuple(index for index in source.indexes if index != alpha)
                names = tuple(source.descriptions[index - 1] or None for index in indexes)
                colours = tuple(source.colorinterp[index - 1] for index in indexes)
                return cls(path, parts, grid, dtype, indexes, alpha, None, names, colours)

            alpha, certain = _alpha_band(source)
            return replace(without(alpha), alpha_as_data=None if certain else without(None))

    def read(self, grid: Grid, box: Box) -> NDArray[np.float32]:
        """[band, row, column] of a box on any grid; NaN where empty."""
        if grid == self.grid:
            return self._read(box)
        part = grid.crop(box)
        values = np.full((len(self.names), *box.shape), np.nan, dtype=np.float32)
        own = self.grid.under(part)
        if own.area * len(self.names) > MAX_VALUES_AT_ONCE and max(box.shape) > 1:
            for piece in box.cells(max(box.shape) // 2):
                values[:, *piece.within(box)] = self.read(grid, piece)
        elif own.area:
            # Emptiness is settled on the file's own grid, since GDAL knows only some kinds of it.
            resampling = Resampling.average if own.area > 1.5 * box.area else Resampling.bilinear
            own = own.grow(2).clip(self.grid.box)
            rasterio.warp.reproject(
                self._read(own),
                values,
                src_transform=self.grid.crop(own).transform,
                src_crs=self.grid.crs or STAND_IN_CRS,
                src_nodata=np.nan,
                dst_transform=part.transform,
                dst_crs=part.crs or STAND_IN_CRS,
                dst_nodata=np.nan,
                resampling=resampling,
            )
        return values

    def _read(self, box: Box) -> NDArray[np.float32]:
        with dataset(self.path) as source:
            # A VRT's bands may differ in type, and rasterio reads one type at a time.
            runs = groupby(self.indexes, lambda index: source.dtypes[index - 1])
            values = np.concatenate(
                [source.read(list(run), window=box.window, out_dtype="float32") for _, run in runs]
            )
            empty = self._masked(source, box) | ~(np.abs(values) < FILL_VALUE).all(0)
            values[:, empty] = 0
            if self.palette is not None:
                values = self.palette.take(values[0].astype(int), 0, mode="clip").transpose(2, 0, 1)
            else:
                for band, index in zip(values, self.indexes, strict=True):
                    band *= source.scales[index - 1]
                    band += source.offsets[index - 1]
        return np.where(empty, np.float32(np.nan), values)

    def _masked(self, source: DatasetReader, box: Box) -> NDArray[np.bool_]:
        masked = np.zeros(box.shape, dtype=bool)
        # GDAL derives masks from any band tagged alpha, also one that holds near infrared.
        if MaskFlags.alpha not in source.mask_flag_enums[self.indexes[0] - 1]:
            empty = source.read_masks(self.indexes, window=box.window) == 0
            # In a photograph, black or white is empty, but a saturated red is not.
            photograph = self.dtype == "uint8" and self.colours[:3] == RGB
            shared = photograph and set(source.nodatavals) in ({0}, {255})
            masked = empty.all(0) if shared else empty.any(0)
        if self.alpha is not None:
            masked = masked | (source.read([self.alpha], window=box.window)[0] == 0)
        return masked


def sample_boxes(whole: Box) -> list[Box]:
    """A few small boxes spread over a raster, to judge it without reading all of it."""
    if whole.area <= (SAMPLE_SIDE * SAMPLES_ACROSS) ** 2:
        return [whole]
    rows, columns = (
        [side * (2 * step + 1) // (2 * SAMPLES_ACROSS) for step in range(SAMPLES_ACROSS)]
        for side in whole.shape
    )
    return [Box(r, c, r, c).grow(SAMPLE_SIDE // 2).clip(whole) for r in rows for c in columns]


def _alpha_band(source: DatasetReader) -> tuple[int | None, bool]:
    """The band that masks the others, if any, and whether its values leave no doubt."""
    if source.count == 1 or ColorInterp.alpha not in source.colorinterp:
        return None, True
    index = source.colorinterp.index(ColorInterp.alpha) + 1
    boxes = sample_boxes(Grid.of(source).box)
    values = np.concatenate([source.read(index, window=box.window).ravel() for box in boxes])
    shown = values[values != 0]
    opaque = np.isin(shown, (1, 255, 65535))
    if not shown.size:
        return index, False
    return index if opaque.mean() >= OPAQUE_OR_CLEAR else None, True


def _check_usable(source: DatasetReader, path: str) -> None:
    if not source.count:
        parts = ", ".join(source.subdatasets[:5])
        raise InputError(f"'{path}' has no bands of its own. Name one of its parts: {parts}.")
    if not Grid.of(source).placed and (source.gcps[0] or source.rpcs):
        raise InputError(
            f"'{path}' is placed by control points or a sensor model, which a map cannot carry. "
            "Warp it to a CRS first, as gdalwarp does."
        )
    if any(dtype.startswith("complex") for dtype in source.dtypes):
        raise InputError(f"'{path}' holds complex numbers. Convert it to amplitude or decibels.")
