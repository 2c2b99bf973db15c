"""Writing a map as a tiled, compressed GeoTIFF with overviews and a colour table."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import Resampling
from rasterio.windows import Window

from ..data.grid import TILE, Box, Grid
from ..files import replacing
from ..results import LegendEntry

COLOUR_TABLE_TYPES = ("uint8", "uint16")  # all that TIFF allows
SIDECARS = (".aux.xml", ".ovr")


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


def write_map(
    path: Path,
    grid: Grid,
    part: Box,
    domain: str,
    codes: Sequence[int],
    legend: Sequence[LegendEntry],
    blocks: Iterable[tuple[Box, NDArray[Any]]],
) -> None:
    """Write `part` of a grid, from blocks of class indexes in which -1 is no data."""
    dtype, nodata = pixel_type(codes)
    values = np.array([*codes, nodata], dtype=dtype)
    own = grid.crop(part)
    profile = {
        "driver": "GTiff",
        "height": own.height,
        "width": own.width,
        "crs": own.crs,
        "transform": own.transform,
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
        if dtype in COLOUR_TABLE_TYPES:
            target.write_colormap(
                1, {e["code"]: tuple(bytes.fromhex(e["colour"][1:])) for e in legend}
            )
        names = {f"CLASS_{entry['code']}": entry["name"] for entry in legend}
        target.update_tags(LANDLORE_DOMAIN=domain, **names)
        for box, indexes in blocks:
            target.write(values[indexes], 1, window=Window.from_slices(*box.within(part)))
        levels = max(1, (max(part.shape) // TILE).bit_length())
        target.build_overviews([2**level for level in range(1, levels + 1)], Resampling.nearest)
    for suffix in SIDECARS:
        # GDAL writes one for a CRS that GeoTIFF cannot hold; an older map's must not outlive it.
        new, final = (file.with_name(file.name + suffix) for file in (partial, path))
        final.unlink(missing_ok=True)
        if new.exists():
            new.replace(final)
