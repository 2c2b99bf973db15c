"""Servers fill what they lack with white, black or a tile of one colour. That is no imagery."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from osgeo import gdal

from .rasters import made

SQUARE = 32  # pixels a side; no photograph has one of pure white or black
TILE_SQUARES = 49  # any other colour must fill as many as a tile of 256 holds wherever it lies
BLACK_AND_WHITE = (0, 0xFFFFFF)


def has_gaps(path: Path) -> bool:
    """Whether an RGBA file has transparent pixels, as a tile that failed to load leaves."""
    dataset = made(gdal.Open(str(path)))
    return b"\0" in dataset.GetRasterBand(4).ReadRaster()


def clear_blanks(path: Path) -> bool:
    """Make the blanks of an RGBA file transparent, and tell whether anything is left."""
    dataset = made(gdal.Open(str(path), gdal.GA_Update))
    height, width = dataset.RasterYSize, dataset.RasterXSize
    red, green, blue, alpha = np.frombuffer(dataset.ReadRaster(), np.uint8).reshape(
        4, height, width
    )
    colours = red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue
    # Drawn out past the edges, so that a blank of which this block has only a strip is found.
    squares = np.pad(colours, SQUARE, mode="edge").reshape(height // SQUARE + 2, SQUARE, -1, SQUARE)
    flat = np.where(squares.min((1, 3)) == squares.max((1, 3)), squares[:, 0, :, 0], -1)
    shown = alpha > 127
    for colour, count in zip(*np.unique(flat[flat >= 0], return_counts=True)):
        if colour in BLACK_AND_WHITE or count >= TILE_SQUARES:
            # A blank's edge runs through the squares around those that it fills.
            around = np.lib.stride_tricks.sliding_window_view(flat == colour, (3, 3))
            near = around.any((2, 3)).repeat(SQUARE, 0).repeat(SQUARE, 1)
            shown &= ~(near & (colours == colour))
    dataset.GetRasterBand(4).WriteRaster(0, 0, width, height, (shown * np.uint8(255)).tobytes())
    made(dataset)
    return bool(shown.any())
