"""Results as polygons in a GeoPackage."""

import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas
import rasterio
import rasterio.features
import shapely
from numpy.typing import NDArray
from rasterio.crs import CRS

from ..data.grid import Grid, apply
from ..errors import InputError
from ..files import write_bytes
from ..progress import Reporter
from ..results import LegendEntry
from .areas import EQUAL_AREA

DEFAULT_MIN_PIXELS = 25

Features = Mapping[CRS | None, Sequence[Mapping[str, object]]]  # rows with a geometry, by CRS


def traced(values: NDArray[Any], mask: NDArray[np.bool_], grid: Grid) -> Iterator[tuple[Any, int]]:
    """The polygon and value of each connected area."""
    for shape, value in rasterio.features.shapes(values, mask, transform=grid.transform):
        yield shapely.geometry.shape(shape), int(value)


def outline(grid: Grid) -> shapely.Polygon:
    columns, rows = [0, grid.width, grid.width, 0], [0, 0, grid.height, grid.height]
    return shapely.Polygon(apply(grid.transform, columns, rows).T)


def write_features(path: Path, layer: str, features: Features) -> None:
    """All go into the first one's CRS."""
    if None in features and len(features) > 1:
        raise InputError("Only some of the images have a CRS. Handle those apart from the others.")
    first, *others = (geopandas.GeoDataFrame(rows, crs=crs) for crs, rows in features.items())
    _write(path, layer, pandas.concat([first, *(frame.to_crs(first.crs) for frame in others)]))


def trace_map(
    source: Path,
    path: Path,
    legend: Sequence[LegendEntry],
    min_area: float | None,
    reporter: Reporter,
) -> None:
    """Areas under the minimum join their largest neighbour, or are left out if they have none."""
    with rasterio.open(source) as mapped:
        grid, codes, valid = Grid.of(mapped), mapped.read(1), mapped.read_masks(1) > 0
    pixel = grid.pixel_area
    # A pixel is a hair larger or smaller on the ground than its CRS says; that must not count.
    least = DEFAULT_MIN_PIXELS if min_area is None else math.ceil(0.995 * min_area / pixel)
    reporter.stage("Tracing polygons")
    if least > 1:
        codes = rasterio.features.sieve(codes, min(least, codes.size - 1), mask=valid)
    found = list(reporter.each(traced(codes, valid, grid), "Tracing polygons"))
    frame = geopandas.GeoDataFrame(found, columns=["geometry", "code"], crs=grid.crs)
    pixels = shapely.area(frame.geometry.to_numpy()) / abs(grid.transform.determinant)
    frame["class"] = frame["code"].map({entry["code"]: entry["name"] for entry in legend})
    frame["area"] = frame.to_crs(EQUAL_AREA).area if grid.resolution else pixels * pixel
    _write(path, "map", frame[pixels > least - 0.5])


def _write(path: Path, layer: str, frame: geopandas.GeoDataFrame) -> None:
    content = io.BytesIO()  # GDAL would refuse the temporary file's name
    with warnings.catch_warnings(action="ignore"):  # of a missing CRS
        frame.to_file(content, driver="GPKG", layer=layer, index=False)
    write_bytes(path, content.getvalue())
