"""Writing maps as tiled, compressed GeoTIFFs with overviews."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import Resampling
from rasterio.io import DatasetWriter
from rasterio.windows import Window

from ..data.grid import TILE, Grid
from ..evaluation.calibration import bins_of
from ..files import replacing
from ..results import LegendEntry
from .blocks import Mapped

COLOUR_TABLE_TYPES = ("uint8", "uint16")  # all that TIFF allows
SIDECARS = (".aux.xml", ".ovr")
NO_CONFIDENCE = 255

Writer = Callable[[Window, Mapped], None]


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
        "bigtiff": "if_safer",
    }
    with replacing(path) as partial, rasterio.open(partial, "w", **profile) as target:
        yield target
        levels = max(1, (max(grid.box.shape) // TILE).bit_length())
        target.build_overviews([2**level for level in range(1, levels + 1)], Resampling.nearest)
    for suffix in SIDECARS:
        # GDAL writes one for a CRS that GeoTIFF cannot hold; an older map's must not outlive it.
        new, final = (file.with_name(file.name + suffix) for file in (partial, path))
        final.unlink(missing_ok=True)
        if new.exists():
            new.replace(final)


@contextmanager
def writing_map(
    path: Path, grid: Grid, domain: str, codes: Sequence[int], legend: Sequence[LegendEntry]
) -> Iterator[Writer]:
    dtype, nodata = pixel_type(codes)
    values = np.array([*codes, nodata], dtype=dtype)
    with writing_raster(path, grid, dtype, nodata) as target:
        if dtype in COLOUR_TABLE_TYPES:
            target.write_colormap(
                1, {e["code"]: tuple(bytes.fromhex(e["colour"][1:])) for e in legend}
            )
        names = {f"CLASS_{entry['code']}": entry["name"] for entry in legend}
        target.update_tags(LANDLORE_DOMAIN=domain, **names)
        yield lambda window, mapped: target.write(values[mapped.classes], 1, window=window)


@contextmanager
def writing_confidence(path: Path, grid: Grid, chances: NDArray[np.float64]) -> Iterator[Writer]:
    """In percent. `chances` has one for each bin of the margins."""
    percents = (100 * chances).round().astype(np.uint8)
    with writing_raster(path, grid, "uint8", NO_CONFIDENCE) as target:
        target.set_band_description(1, "Confidence (%)")

        def write(window: Window, mapped: Mapped) -> None:
            values = np.where(mapped.classes < 0, NO_CONFIDENCE, percents[bins_of(mapped.margins)])
            target.write(values, 1, window=window)

        yield write
