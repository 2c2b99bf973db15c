"""Small generated imagery in the layouts of real products, and a drone site with checked plots."""

from dataclasses import dataclass
from pathlib import Path

import geopandas
import numpy as np
import rasterio.features
import rasterio.warp
import shapely
from affine import Affine
from scipy import ndimage

from landscapes import CRS, Cover, generate, write_raster

# B02, B03, B04 and B08 at 10 m; B11 at 20 m.
SENTINEL = {
    "crops": Cover((600, 900, 1000, 2900, 2600), 90, 1),
    "forest": Cover((250, 450, 280, 3300, 1400), 70, 1.5),
    "water": Cover((450, 500, 300, 200, 120), 25, 5),
}
BANDS = {"B02": 10, "B03": 10, "B04": 10, "B08": 10, "B11": 20}
CORNER, NEXT_ZONE = (769_000, 3_960_000), "EPSG:32618"  # on the edge of zone 17
CLOUD = np.s_[40:90, 130:190]  # of the western tile; the eastern one is clear there
SCL_FOREST, SCL_CLOUD = 4, 9


def province(seed=0):
    return generate(SENTINEL, "uint16", (200, 320), 10, CORNER, parcel=36, seed=seed)


def write_tile(folder, name, values, transform, crs=CRS, cloud=None):
    """As level 2A lays it out."""
    values, scl = values.copy(), np.where(values[0] > 0, SCL_FOREST, 0).astype("uint8")
    if cloud:
        values[:, *cloud], scl[cloud] = 7000, SCL_CLOUD
    images = folder / f"S2A_MSIL2A_{name}.SAFE" / "GRANULE" / "L2A" / "IMG_DATA"
    planes = [
        *zip(BANDS.items(), values, strict=True),
        (("SCL", 20), scl),
        (("B02", 20), values[0]),
    ]
    for (band, metres), plane in [*planes, (("AOT", 10), scl), (("TCI", 10), scl)]:
        step, path = metres // 10, images / f"R{metres}m" / f"{name}_{band}_{metres}m.jp2"
        profile = {"transform": transform @ Affine.scale(step), "crs": crs, "driver": "JP2OpenJPEG"}
        write_raster(path, plane[::step, ::step], reversible=True, quality=100, **profile)
    return images.parents[2]


def write_year(folder, land, year, offset=0):
    """Two tiles that overlap: a cloudy western one, and an eastern one in the next zone."""
    values, date = np.maximum(land.values, 1) + np.uint16(offset), f"{year}0612T160000"
    west = write_tile(folder, f"T17SQV_{date}", values[..., :200], land.transform, cloud=CLOUD)
    part = land.transform @ Affine.translation(120, 0)
    left, _, _, top = rasterio.warp.transform_bounds(
        CRS, NEXT_ZONE, *part @ (0, 200), *part @ (200, 0)
    )
    grid, east = Affine(10, 0, round(left), 0, -10, round(top)), np.zeros((5, 214, 214), "uint16")
    rasterio.warp.reproject(
        values[..., 120:].copy(), east, part, src_crs=CRS, dst_transform=grid, dst_crs=NEXT_ZONE
    )
    return [west, write_tile(folder, f"T18STE_{date}", east, grid, NEXT_ZONE)]


def write_dem(path):
    """In degrees, and wider than the province."""
    heights = np.add.outer(np.arange(60), np.arange(80)).astype("int16") + 100
    grid = Affine(0.001, 0, -78.05, 0, -0.001, 35.77)
    return write_raster(path, heights, transform=grid, crs="EPSG:4326")


@dataclass
class DroneSite:
    image: Path
    shrubs: Path
    plots: Path
    truth: np.ndarray
    valid: np.ndarray


def drone_site(folder, seed=0, side=400, radius=9, noise=8):
    """3 cm with an alpha band. Shrubs are outlined inside six plots, of which one has none."""
    rng, grid = (
        np.random.default_rng(seed),
        Affine(0.03, 0, 700_000 + 500 * seed, 0, -0.03, 3_960_000),
    )
    step, size = side // 3, side // 4
    corners = [
        (row, column) for row in (side // 20, side // 2) for column in range(9, side - size, step)
    ]
    plots = [shapely.box(*grid @ (x, y + size), *grid @ (x + size, y)) for y, x in corners]
    centres = rng.uniform(0, side, (int(0.12 * side**2 / (np.pi * radius**2)), 2))
    shrubs = shapely.buffer(shapely.points([grid @ tuple(at) for at in centres]), 0.03 * radius)
    shrubs = shrubs[~shapely.intersects(shrubs, plots[0])]
    truth = rasterio.features.rasterize(shrubs, (side, side), transform=grid) > 0
    shade = ndimage.gaussian_filter(truth.astype(float), 1)
    colours = np.multiply.outer((70, 110, 60), shade) + np.multiply.outer(
        (150, 140, 110), 1 - shade
    )
    valid = np.add.outer(np.arange(side), np.arange(side)) < 1.85 * side
    values = np.r_[colours + rng.normal(0, noise, colours.shape), 255 * valid[None]].clip(0, 255)
    site = DroneSite(*(folder / n for n in ("ortho.tif", "shrub.shp", "plots.gpkg")), truth, valid)
    write_raster(site.image, values.astype("uint8"), transform=grid, photometric="rgb", alpha="yes")
    drawn = shrubs[shapely.intersects(shrubs, shapely.union_all(plots))]
    geopandas.GeoSeries(drawn, crs=CRS).to_file(site.shrubs)
    geopandas.GeoSeries(plots, crs=CRS).to_file(site.plots)
    return site
