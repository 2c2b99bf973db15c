"""One raster file of an image: which of its bands are data, and which pixels are empty."""

from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags, Resampling
from rasterio.io import DatasetReader
from rasterio.windows import Window

from ..errors import InputError
from .datasets import dataset, warped
from .grid import Box, Grid

SAMPLE_SIDE = 64
SAMPLES_ACROSS = 4
OPAQUE_OR_CLEAR = 0.9  # a real alpha band has few pixels in between
RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


@dataclass(frozen=True)
class BandFile:
    path: str
    grid: Grid
    dtype: str
    indexes: tuple[int, ...]  # GDAL's numbers of the bands that hold data
    alpha: int | None
    palette: NDArray[np.float32] | None  # [value, RGB]
    names: tuple[str | None, ...]
    colours: tuple[ColorInterp, ...]

    @classmethod
    def open(cls, path: str) -> "BandFile":
        with dataset(path) as source:
            _check_usable(source, path)
            grid, dtype = Grid.of(source), np.result_type(*source.dtypes).name
            if source.colorinterp == (ColorInterp.palette,):
                entries = source.colormap(1)
                palette = np.array([entries[v][:3] for v in sorted(entries)], dtype=np.float32)
                return cls(path, grid, "uint8", (1,), None, palette, (None,) * 3, RGB)
            alpha = _alpha_band(source)
            indexes = tuple(index for index in source.indexes if index != alpha)
            names = tuple(source.descriptions[index - 1] or None for index in indexes)
            colours = tuple(source.colorinterp[index - 1] for index in indexes)
            return cls(path, grid, dtype, indexes, alpha, None, names, colours)

    def read(self, grid: Grid, window: Window, shape: tuple[int, int]) -> NDArray[np.float32]:
        """[band, row, column] of a window on `grid`, resampled to `shape`; NaN where empty."""
        with dataset(self.path) as source:
            if self.grid == grid:
                values = self._read(source, window, shape)
            else:
                with warped(source, self.grid, grid, self._resampling(shrinking=False)) as view:
                    values = self._read(view, window, shape)
            if self.palette is not None:
                colours = self.palette.take(np.nan_to_num(values[0]).astype(int), 0, mode="clip")
                return np.where(np.isnan(values), np.nan, colours.transpose(2, 0, 1))
            for band, index in zip(values, self.indexes, strict=True):
                band *= source.scales[index - 1]
                band += source.offsets[index - 1]
        return values

    def _read(
        self, source: DatasetReader, window: Window, shape: tuple[int, int]
    ) -> NDArray[np.float32]:
        where: dict[str, Any] = {"window": window, "out_shape": shape}
        resampling = self._resampling(shrinking=window.width > shape[1])
        # A VRT's bands may differ in type, and rasterio reads one type at a time.
        runs = groupby(self.indexes, lambda index: source.dtypes[index - 1])
        read = partial(source.read, out_dtype="float32", resampling=resampling, **where)
        values = np.concatenate([read(list(indexes)) for _, indexes in runs])
        flags = source.mask_flag_enums[self.indexes[0] - 1]
        # GDAL derives masks from any band tagged alpha, also one that holds near infrared.
        if MaskFlags.alpha not in flags:
            empty = source.read_masks(self.indexes, **where) == 0
            # In a photograph, black or white is empty, but a saturated red is not.
            photograph = self.dtype == "uint8" and self.colours[:3] == RGB
            shared = photograph and set(source.nodatavals) in ({0}, {255})
            values[:, empty.all(0) if shared else empty.any(0)] = np.nan
        if self.alpha is not None:
            values[:, source.read(self.alpha, **where) == 0] = np.nan
        return values

    def _resampling(self, shrinking: bool) -> Resampling:
        if self.palette is not None:
            return Resampling.nearest
        return Resampling.average if shrinking else Resampling.bilinear


def sample_boxes(whole: Box) -> list[Box]:
    """A few small boxes spread over a raster, to judge it without reading all of it."""
    if whole.area <= (SAMPLE_SIDE * SAMPLES_ACROSS) ** 2:
        return [whole]
    rows, columns = (
        [side * (2 * step + 1) // (2 * SAMPLES_ACROSS) for step in range(SAMPLES_ACROSS)]
        for side in whole.shape
    )
    return [Box(r, c, r, c).grow(SAMPLE_SIDE // 2).clip(whole) for r in rows for c in columns]


def _alpha_band(source: DatasetReader) -> int | None:
    if source.count == 1 or ColorInterp.alpha not in source.colorinterp:
        return None
    index = source.colorinterp.index(ColorInterp.alpha) + 1
    boxes = sample_boxes(Grid.of(source).box)
    values = np.concatenate([source.read(index, window=box.window).ravel() for box in boxes])
    shown = values[values != 0]
    opaque = np.isin(shown, (1, 255, 65535))
    return index if not shown.size or opaque.mean() >= OPAQUE_OR_CLEAR else None


def _check_usable(source: DatasetReader, path: str) -> None:
    if not source.count:
        parts = ", ".join(source.subdatasets[:5])
        raise InputError(f"'{path}' has no bands of its own. Name one of its parts: {parts}.")
    if any(dtype.startswith("complex") for dtype in source.dtypes):
        raise InputError(f"'{path}' holds complex numbers. Convert it to amplitude or decibels.")
