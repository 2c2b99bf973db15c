"""Writing maps as tiled, compressed GeoTIFFs with overviews."""

import errno
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio._err import CPLE_BaseError
from rasterio.enums import Resampling
from rasterio.errors import RasterioError
from rasterio.io import DatasetWriter
from rasterio.windows import Window

from ..data.grid import TILE, Grid
from ..files import replacing
from ..results import LegendEntry
from .panels import NO_PERCENT

COLOUR_TABLE_TYPES = ("uint8", "uint16")  # all that TIFF allows
SPARE_BYTES = 2**16
SIDECARS = (".aux.xml", ".ovr")

Writer = Callable[[Window, NDArray[Any]], None]


def pixel_type(codes: Sequence[int]) -> tuple[str, int]:
    """The smallest type that holds the codes and leaves a value for nodata, and that value."""
    for dtype in ("uint8", "uint16", "int16", "int32"):
        limits = np.iinfo(dtype)
        if limits.min <= min(codes) and max(codes) <= limits.max:
            spare = [limits.min, *range(limits.max, limits.max - len(codes), -1)]
            unused = [value for value in spare if value >= limits.min and value not in codes]
            if unused:
                return dtype, unused[0]
    raise ValueError(f"class codes do not fit 32 bits: {codes}")


@contextmanager
def writing_raster(
    path: Path, grid: Grid, dtype: str, nodata: float | None
) -> Iterator[DatasetWriter]:
    """One band. What the block leaves unwritten is nodata."""
    profile = {
        "driver": "GTiff",
        "height": grid.height,
        "width": grid.width,
        "crs": grid.crs,
        "transform": grid.transform,
        "count": 1,
        "dtype": dtype,
        "nodata": nodata,
        "tiled": True,
        "blockxsize": TILE,
        "blockysize": TILE,
        "compress": "deflate",
        "zlevel": 2,  # nearly as small for a map, and several times quicker
        "bigtiff": "if_safer",
    }
    levels = range(1, 1 + max(1, (max(grid.box.shape) // TILE).bit_length()))
    with replacing(path) as partial:
        try:
            with rasterio.open(partial, "w", **profile) as target:
                yield target
            _check_whole(partial, 0)
            _check_room_to_double(partial)
            with rasterio.open(partial, "r+") as target:
                target.build_overviews([2**level for level in levels], Resampling.nearest)
            _check_whole(partial, len(levels))
        except (RasterioError, CPLE_BaseError) as error:
            raise OSError(errno.EIO, str(error.__cause__ or error)) from error
    for suffix in SIDECARS:
        # GDAL writes one for a CRS that GeoTIFF cannot hold; an older map's must not outlive it.
        new, final = (file.with_name(file.name + suffix) for file in (partial, path))
        final.unlink(missing_ok=True)
        if new.exists():
            new.replace(final)


@contextmanager
def writing_map(
    path: Path, grid: Grid, codes: Sequence[int], legend: Sequence[LegendEntry], **tags: str
) -> Iterator[Writer]:
    """The writer takes class indexes."""
    dtype, nodata = pixel_type(codes)
    values = np.array([*codes, nodata], dtype=dtype)
    with writing_raster(path, grid, dtype, nodata) as target:
        if dtype in COLOUR_TABLE_TYPES:
            target.write_colormap(
                1, {e["code"]: tuple(bytes.fromhex(e["colour"][1:])) for e in legend}
            )
        target.update_tags(**tags, **{f"CLASS_{entry['code']}": entry["name"] for entry in legend})
        yield lambda window, classes: target.write(values.take(classes), 1, window=window)


@contextmanager
def writing_percents(path: Path, grid: Grid, description: str) -> Iterator[Writer]:
    with writing_raster(path, grid, "uint8", NO_PERCENT) as target:
        target.set_band_description(1, description)
        yield lambda window, percents: target.write(percents, 1, window=window)


def _check_room_to_double(path: Path) -> None:
    """GDAL can crash if the disk fills while it adds overviews, so try the space out first."""
    length = path.stat().st_size
    with path.open("ab") as file:
        for _ in range(0, length + SPARE_BYTES, SPARE_BYTES):
            file.write(bytes(SPARE_BYTES))
        file.truncate(length)


def _check_whole(path: Path, overviews: int) -> None:
    """GDAL only logs a write that fails as the file is closed, so read back how it ended."""
    length = path.stat().st_size
    for level in (None, *range(overviews)):
        with rasterio.open(path, overview_level=level) as source:
            for (row, column), _ in source.block_windows(1):
                offset, size = (
                    int(source.get_tag_item(f"BLOCK_{item}_{column}_{row}", "TIFF", 1) or 0)
                    for item in ("OFFSET", "SIZE")
                )
                if not 0 < size <= length - offset:
                    raise OSError(errno.ENOSPC, "the disk did not take all of it")
