"""One raster file of an image: which of its bands are data, and which pixels are empty."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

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
USUAL_FILLS = (-9999, -32768, -99999)  # which files often do not declare
MAX_VALUES_AT_ONCE = 2**22
READ_FROM_THE_START = ("PNG", "JPEG")  # so reading their end is as much work as reading them
RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)


class Patch(NamedTuple):
    values: NDArray[np.float32]  # [band, row, column], 0 where not valid
    valid: NDArray[np.bool_]  # [row, column]; a pixel is valid if all its bands are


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
    scales: tuple[float, ...] = (1, 1, 1)
    offsets: tuple[float, ...] = (0, 0, 0)
    zero_is_empty: bool = False
    ignored: tuple[int, ...] = ()  # positions among `indexes` of bands that make no pixel empty
    alpha_as_data: "BandFile | None" = None  # the other reading, if its alpha band is blank

    @classmethod
    def open(cls, path: str, mask_band: int | None = None) -> "BandFile":
        """A band that the user names as the mask is not taken for alpha, whatever its tag."""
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
                scales, offsets = (
                    tuple(own[index - 1] for index in indexes)
                    for own in (source.scales, source.offsets)
                )
                return cls(
                    path, parts, grid, dtype, indexes, alpha, None, names, colours, scales, offsets
                )

            alpha, certain = _alpha_band(source)
            if alpha == mask_band:
                return without(None)
            return replace(without(alpha), alpha_as_data=None if certain else without(None))

    def rescaled(self, scale: float | None, offset: float | None) -> "BandFile":
        """With these in place of its own. An offset that it keeps follows a new scale."""
        count, pairs = len(self.names), zip(self.offsets, self.scales, strict=True)
        kept = tuple(own * scale / was if scale and was else own for own, was in pairs)
        return replace(
            self,
            dtype=self.dtype if scale in (None, 1) else "float32",
            scales=self.scales if scale is None else (scale,) * count,
            offsets=kept if offset is None else (offset,) * count,
            alpha_as_data=self.alpha_as_data and self.alpha_as_data.rescaled(scale, offset),
        )

    def read(self, grid: Grid, box: Box) -> Patch:
        """A box on any grid. Values that are not valid may be anything."""
        if grid == self.grid:
            return self._read(box)
        values = self._warp(grid, box)
        return Patch(values, ~np.isnan(values[0]))

    def _warp(self, grid: Grid, box: Box) -> NDArray[np.float32]:
        part = grid.crop(box)
        values = np.full((len(self.names), *box.shape), np.nan, dtype=np.float32)
        own = self.grid.under(part)
        if own.area * len(self.names) > MAX_VALUES_AT_ONCE and max(box.shape) > 1:
            for piece in box.cells(max(box.shape) // 2):
                values[:, *piece.within(box)] = self._warp(grid, piece)
        elif own.area:
            # Emptiness is settled on the file's own grid, since GDAL knows only some kinds of it.
            resampling = Resampling.average if own.area > 1.5 * box.area else Resampling.bilinear
            own = own.grow(2).clip(self.grid.box)
            source, valid = self._read(own)
            rasterio.warp.reproject(
                source if valid.all() else np.where(valid, source, np.float32(np.nan)),
                values,
                src_transform=self.grid.crop(own).transform,
                src_crs=self.grid.crs or STAND_IN_CRS,
                src_nodata=None if valid.all() else np.nan,  # far quicker without
                dst_transform=part.transform,
                dst_crs=part.crs or STAND_IN_CRS,
                dst_nodata=np.nan,
                resampling=resampling,
            )
        return values

    def _read(self, box: Box) -> Patch:
        with dataset(self.path) as source:
            # A VRT's bands may differ in type, and rasterio reads one type at a time.
            dtypes = source.dtypes
            runs = groupby(self.indexes, lambda index: dtypes[index - 1])
            stored = np.concatenate([source.read(list(run), window=box.window) for _, run in runs])
            empty = self._masked(source, box)
        judged = np.delete(stored, self.ignored, 0) if self.ignored else stored
        if stored.dtype.kind == "f":
            empty |= ~(np.abs(judged) < FILL_VALUE).all(0)
            stored[list(self.ignored)] = np.nan_to_num(stored[list(self.ignored)], True, 0, 0, 0)
        if stored.dtype.kind != "u" and (judged <= max(USUAL_FILLS)).any():
            empty |= np.isin(judged, USUAL_FILLS).any(0)
        if self.zero_is_empty:
            empty |= ~judged.all(0)
        if empty.any():
            stored[:, empty] = 0
        if self.palette is not None:
            stored = self.palette.take(stored[0].astype(int), 0, mode="clip").transpose(2, 0, 1)
        values = stored.astype(np.float32, order="C", copy=False)
        if set(self.scales) != {1} or any(self.offsets):
            scales, offsets = np.array([self.scales, self.offsets], np.float32)[..., None, None]
            values = values * scales + offsets
        return Patch(values, ~empty)

    def _masked(self, source: DatasetReader, box: Box) -> NDArray[np.bool_]:
        masked, flags = np.zeros(box.shape, dtype=bool), source.mask_flag_enums
        indexes = [index for at, index in enumerate(self.indexes) if at not in self.ignored]
        # GDAL derives masks from any band tagged alpha, also one that holds near infrared.
        if any({MaskFlags.alpha, MaskFlags.all_valid}.isdisjoint(flags[i - 1]) for i in indexes):
            empty = source.read_masks(indexes, window=box.window) == 0
            # In a photograph, black or white is empty, but a saturated red is not.
            photograph = self.dtype == "uint8" and self.colours[:3] == RGB
            shared = photograph and set(source.nodatavals) in ({0}, {255})
            masked = empty.all(0) if shared else empty.any(0)
        if self.alpha is not None:
            masked = masked | (source.read([self.alpha], window=box.window)[0] == 0)
        return masked


def sample_boxes(whole: Box, across: int = SAMPLES_ACROSS) -> list[Box]:
    """A few small boxes spread over a raster, to judge it without reading all of it."""
    if whole.area <= (SAMPLE_SIDE * across) ** 2:
        return [whole]
    rows, columns = (
        [side * (2 * step + 1) // (2 * across) for step in range(across)] for side in whole.shape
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
    if source.driver not in READ_FROM_THE_START:
        corner = Box(source.height - 1, source.width - 1, source.height, source.width)
        source.read(source.count, window=corner.window)  # what a file that is cut short lacks
