"""Open rasters. GDAL's handles are not thread-safe, so each thread keeps its own few."""

import math
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyproj
import rasterio
from rasterio.crs import CRS
from rasterio.errors import NotGeoreferencedWarning, RasterioIOError
from rasterio.io import DatasetReader
from rasterio.vrt import WarpedVRT

from ..errors import InputError
from .grid import Grid

OPEN_FILES_A_THREAD = 20
BLOCK_CACHE_BYTES = 128 * 2**20
# GDAL warps only between CRSs; giving both sides the same one leaves just their transforms.
STAND_IN_CRS = CRS.from_epsg(3857)


class _Handles(threading.local):
    def __init__(self) -> None:
        self.open = lru_cache(OPEN_FILES_A_THREAD)(rasterio.open)


_handles = _Handles()


@contextmanager
def reading_session() -> Iterator[None]:
    """Wrap one job: it reads files afresh, in bounded memory, and leaves none open."""
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        _projections_offline(),
        rasterio.Env(
            GDAL_CACHEMAX=BLOCK_CACHE_BYTES,
            # Listing a folder of tiles again for each of them takes quadratic time.
            GDAL_DISABLE_READDIR_ON_OPEN="TRUE",
            GDAL_ERROR_ON_LIBJPEG_WARNING="TRUE",
        ),
    ):
        try:
            yield
        finally:
            _handles.open.cache_clear()


@contextmanager
def _projections_offline() -> Iterator[None]:
    """conda lets PROJ fetch datum grids. Without a network it then projects to infinity."""
    variable, enabled = os.environ.get("PROJ_NETWORK"), pyproj.network.is_network_enabled()
    os.environ["PROJ_NETWORK"] = "OFF"
    pyproj.network.set_network_enabled(False)
    try:
        yield
    finally:
        os.environ["PROJ_NETWORK"] = variable or "OFF"
        pyproj.network.set_network_enabled(enabled)


@contextmanager
def dataset(path: str) -> Iterator[DatasetReader]:
    """This thread's handle on a raster. A failure to open or read it is an InputError."""
    try:
        handle = _handles.open(path)
    except RasterioIOError as error:
        if not Path(path).exists():
            raise missing(path) from error
        raise InputError(
            f"'{path}' is not a raster that GDAL can open. Check that the file is complete, or "
            "save it as a GeoTIFF."
        ) from error
    try:
        yield handle
    except RasterioIOError as error:
        raise InputError(
            f"Part of '{path}' cannot be read; the file is damaged or cut short "
            f"({error.__cause__ or error}). Copy or download it again."
        ) from error


def origin_of(path: str) -> str:
    """The one file that a VRT shows, as when QGIS wraps a band to give it a nodata value."""
    if not path.lower().endswith(".vrt"):
        return path
    with dataset(path) as source:
        others = source.files[1:]
    return origin_of(others[0]) if len(others) == 1 else path


def missing(path: str) -> InputError:
    return InputError(f"'{path}' does not exist. Check the path.")


def warped(source: DatasetReader, own: Grid, onto: Grid) -> WarpedVRT:
    """The nearest pixels of `source`, taken to lie on `own`, on another grid; NaN if empty."""
    return WarpedVRT(
        source,
        src_crs=own.crs or STAND_IN_CRS,
        src_transform=own.transform,
        crs=onto.crs or STAND_IN_CRS,
        transform=onto.transform,
        height=onto.height,
        width=onto.width,
        tolerance=0.001,
        dtype="float64",
        nodata=math.nan,
    )


def check_comparable_crs(first: str, first_crs: Any, other: str, other_crs: Any) -> None:
    """Two files can be laid over each other if both CRSs are on the Earth, or are the same."""
    given = [CRS.from_user_input(crs) if crs else CRS() for crs in (first_crs, other_crs)]
    on_earth = [crs.is_geographic or crs.is_projected for crs in given]
    if not all(on_earth) and given[0] != given[1]:
        lacking, having = (other, first) if on_earth[0] or not given[1] else (first, other)
        raise InputError(
            f"'{lacking}' has no CRS that relates it to '{having}', so they cannot be laid over "
            f"each other. Assign '{lacking}' its CRS."
        )
