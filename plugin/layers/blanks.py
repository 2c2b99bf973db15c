"""Servers fill what they lack with white, black or a tile of one colour. That is no imagery."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from osgeo import gdal

from .rasters import made

SQUARE = 32  # pixels a side; no photograph has one of pure white or black
TILE_SQUARES = 49  # any other colour must fill as many as a tile of 256 holds wherever it lies
BLACK_AND_WHITE = (0, 0xFFFFFF)
NOT_FLAT, CORNERS = -1, 4


def has_gaps(path: Path) -> bool:
    """Whether an RGBA file has transparent pixels, as a tile that failed to load leaves."""
    dataset = made(gdal.Open(str(path)))
    return b"\0" in dataset.GetRasterBand(4).ReadRaster()


def clear_blanks(path: Path, fetch_around: Callable[[int, int], Path]) -> bool:
    """Make the blanks of an RGBA file transparent, and tell whether anything is left.

    The file may hold only a corner of a blank tile: `fetch_around` a row and column shows the rest.
    """
    dataset = made(gdal.Open(str(path), gdal.GA_Update))
    colours, shown = _pixels(dataset)
    flat = _flat_squares(colours)
    blanks = _blank_colours(flat)
    rim = np.r_[flat[[0, -1], 1:-1].ravel(), flat[1:-1, [0, -1]].ravel()]  # corners are one pixel
    for colour in sorted(set(rim.tolist()) - blanks - {NOT_FLAT})[:CORNERS]:
        centre = np.argwhere(flat == colour)[0] * SQUARE - SQUARE // 2
        around = made(gdal.Open(str(fetch_around(*centre.clip(0, colours.shape).tolist()))))
        blanks |= {colour} & _blank_colours(_flat_squares(_pixels(around)[0]))
        del around  # closes the file
    for colour in blanks:
        # A blank's edge runs through the squares around those that it fills.
        near = np.lib.stride_tricks.sliding_window_view(flat == colour, (3, 3)).any((2, 3))
        shown &= ~(near.repeat(SQUARE, 0).repeat(SQUARE, 1) & (colours == colour))
    height, width = shown.shape
    dataset.GetRasterBand(4).WriteRaster(0, 0, width, height, (shown * np.uint8(255)).tobytes())
    made(dataset)
    return bool(shown.any())


def _pixels(dataset: gdal.Dataset) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Each colour as one number, and whether it shows."""
    shape = 4, dataset.RasterYSize, dataset.RasterXSize
    red, green, blue, alpha = np.frombuffer(dataset.ReadRaster(), np.uint8).reshape(shape)
    return red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue, alpha > 127


def _flat_squares(colours: NDArray[np.int32]) -> NDArray[np.int32]:
    """The colour of each, with a ring drawn out past the edges, so that a mere strip is found."""
    padded = np.pad(colours, SQUARE, mode="edge")
    squares = padded.reshape(len(padded) // SQUARE, SQUARE, -1, SQUARE)
    return np.where(squares.min((1, 3)) == squares.max((1, 3)), squares[:, 0, :, 0], NOT_FLAT)


def _blank_colours(flat: NDArray[np.int32]) -> set[int]:
    found, counts = np.unique(flat[flat != NOT_FLAT], return_counts=True)
    return set(found[np.isin(found, BLACK_AND_WHITE) | (counts >= TILE_SQUARES)].tolist())
