"""Several images on one grid, where the first clear pixel wins."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import rasterio.warp
from affine import Affine
from numpy.typing import NDArray

from ..data.datasets import STAND_IN_CRS, check_comparable_crs
from ..data.grid import Grid
from ..data.imagery import Image
from ..errors import InputError

MAX_PIXELS = 50_000_000_000


def mosaic_grid(images: Sequence[Image]) -> Grid:
    """The first image's grid, drawn out to cover them all."""
    first, corners = images[0], []
    for image in images:
        if not image.grid.placed:
            raise InputError(
                f"'{image.name}' is not georeferenced, so the images cannot form one map. Name a "
                "folder as the output."
            )
        check_comparable_crs(first.name, first.grid.crs, image.name, image.grid.crs)
        grid = image.grid
        if grid.crs == first.grid.crs:
            ends = [grid.transform @ (x, y) for x in (0, grid.width) for y in (0, grid.height)]
        else:
            bounds = rasterio.warp.transform_bounds(grid.crs, first.grid.crs, *grid.bounds)
            ends = [(x, y) for x in bounds[::2] for y in bounds[1::2]]
        corners += [~first.grid.transform @ end for end in ends]
    low, high = np.min(corners, 0).round(4), np.max(corners, 0).round(4)
    if not np.prod(high - low) <= MAX_PIXELS:
        raise InputError(
            f"One map of these images would have over {MAX_PIXELS:,} pixels, which is the limit. "
            "Check their CRSs, or name a folder as the output."
        )
    (left, top), (right, bottom) = map(math.floor, low), map(math.ceil, high)
    transform = first.grid.transform @ Affine.translation(left, top)
    return replace(first.grid, transform=transform, height=bottom - top, width=right - left)


def nearest(values: NDArray[Any], source: Grid, target: Grid, outside: float) -> NDArray[Any]:
    if source == target:
        return values
    moved = np.full(target.box.shape, outside, dtype=values.dtype)
    rasterio.warp.reproject(
        values,
        moved,
        src_transform=source.transform,
        src_crs=source.crs or STAND_IN_CRS,
        dst_transform=target.transform,
        dst_crs=target.crs or STAND_IN_CRS,
        init_dest_nodata=False,
    )
    return moved
