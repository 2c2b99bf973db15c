"""Large rasters of real tiles laid side by side."""

from pathlib import Path

import geopandas
import numpy as np
import PIL.Image
import rasterio
import rasterio.transform
from affine import Affine

from landscapes import write_raster

GRID = Affine(2, 0, 700_000, 0, -2, 3_960_000)
TILE = 256


def patchwork(data: Path, folder: Path, side: int, seed: int = 0) -> tuple[Path, Path]:
    """Imagery and its labels. The tiles are drawn and turned at random, so no window repeats."""
    tiles, across = data / "landcover" / "2-whdld" / "test", side // TILE
    for kind, nodata in (("images", None), ("masks", 0)):
        pieces = [np.atleast_3d(PIL.Image.open(path)) for path in sorted((tiles / kind).iterdir())]
        draws = np.random.default_rng(seed).integers(4 * len(pieces), size=(across, across))
        rows = [np.hstack([np.rot90(pieces[n // 4], n % 4) for n in row]) for row in draws]
        profile = {"transform": GRID, "nodata": nodata, "tiled": True, "compress": "deflate"}
        write_raster(
            folder / f"{kind}.tif", np.vstack(rows).transpose(2, 0, 1), zlevel=1, **profile
        )
    return folder / "images.tif", folder / "masks.tif"


def points_on(masks: Path, count: int) -> None:
    """Labelled points, as `points.gpkg` beside the masks."""
    with rasterio.open(masks) as source:
        codes, crs = source.read(1), source.crs
    rows, columns = np.random.default_rng(0).choice(np.argwhere(codes), count).T
    places = geopandas.points_from_xy(*rasterio.transform.xy(GRID, rows, columns), crs=crs)
    frame = geopandas.GeoDataFrame({"class": codes[rows, columns]}, geometry=places)
    frame.to_file(masks.with_name("points.gpkg"))
