"""Generated imagery with labels, for the demo and the tests. None of it is a real place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import geopandas
import numpy as np
import rasterio
import rasterio.features
import shapely
from affine import Affine
from numpy.typing import NDArray
from scipy import ndimage, spatial

CRS = "EPSG:32617"


class Cover(NamedTuple):
    bands: Sequence[float]  # mean values
    roughness: float  # the deviation of its texture
    grain: float  # and that texture's size in pixels


AERIAL = {
    "crops": Cover((176, 164, 104), 7, 0.8),
    "forest": Cover((58, 88, 54), 16, 1.6),
    "grassland": Cover((112, 140, 80), 8, 3),
    "water": Cover((48, 78, 98), 3, 6),
}
RADAR = {  # decibels, in two polarisations
    "built-up": Cover((-4, -13), 3.5, 0.8),
    "forest": Cover((-8, -13), 2, 0.6),
    "water": Cover((-20, -26), 2, 0.5),
}


@dataclass(frozen=True)
class Landscape:
    names: list[str]
    truth: NDArray[Any]  # indexes of `names`
    values: NDArray[Any]  # [band, row, column]
    transform: Affine
    parcels: NDArray[Any]

    def write(self, path: Path, **profile: Any) -> Path:
        return write_raster(path, self.values, **{"transform": self.transform, **profile})

    def labels(self, radius: int = 8) -> geopandas.GeoDataFrame:
        """A patch in the middle of each parcel that has room for one."""
        edges = ndimage.morphological_gradient(self.parcels, size=3) > 0
        depth = ndimage.distance_transform_edt(np.pad(~edges, 1))[1:-1, 1:-1]
        middles = ndimage.maximum_position(depth, self.parcels + 1, np.unique(self.parcels) + 1)
        middles = [middle for middle in middles if depth[middle] > radius]
        points = shapely.points([self.transform @ (x + 0.5, y + 0.5) for y, x in middles])
        shapes = shapely.buffer(points, radius * self.transform.a, quad_segs=2)
        names = [self.names[self.truth[middle]] for middle in middles]
        return geopandas.GeoDataFrame({"cover": names}, geometry=shapes, crs=CRS)

    def outlines(self) -> geopandas.GeoDataFrame:
        """Every third parcel, whole."""
        chosen = self.parcels // len(self.names) % 3 == 0
        traced = rasterio.features.shapes(self.truth.astype("uint8"), chosen, 4, self.transform)
        rows = [(self.names[int(index)], shapely.geometry.shape(shape)) for shape, index in traced]
        return geopandas.GeoDataFrame(rows, columns=["cover", "geometry"], crs=CRS)


def generate(
    covers: Mapping[str, Cover],
    dtype: str,
    shape: tuple[int, int] = (256, 256),
    metres: float = 1,
    corner: tuple[float, float] = (700_000, 3_960_000),
    parcel: int = 45,
    seed: int = 0,
    variety: float = 0.4,
) -> Landscape:
    """Irregular parcels about `parcel` pixels across, each of one cover in its own shade."""
    rng = np.random.default_rng(seed)

    def noise(grain: float) -> NDArray[Any]:
        field = ndimage.gaussian_filter(rng.standard_normal(shape), grain)
        return field / field.std()

    count = max(len(covers), shape[0] * shape[1] // parcel**2)
    wobbly = np.indices(shape) + np.stack([noise(parcel / 3), noise(parcel / 3)]) * parcel / 12
    parcels = spatial.KDTree(rng.random((count, 2)) * shape).query(wobbly.transpose(1, 2, 0))[1]
    truth = parcels % len(covers)
    values = np.zeros((len(next(iter(covers.values())).bands), *shape))
    for index, (bands, roughness, grain) in enumerate(covers.values()):
        inside = truth == index
        texture = noise(grain)[inside] + variety * rng.standard_normal(count)[parcels[inside]]
        values[:, inside] = np.add.outer(bands, roughness * texture)
    if np.issubdtype(dtype, np.integer):
        values = values.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    transform = Affine(metres, 0, corner[0], 0, -metres, corner[1])
    return Landscape(list(covers), truth, values.astype(dtype), transform, parcels)


def write_raster(path: Path, values: NDArray[Any], **profile: Any) -> Path:
    values = values.reshape(-1, *values.shape[-2:])
    count, height, width = values.shape
    path.parent.mkdir(parents=True, exist_ok=True)
    size = {"count": count, "height": height, "width": width, "dtype": values.dtype}
    with rasterio.open(path, "w", **{"crs": CRS, **size, **profile}) as target:
        target.write(values)
    return path
