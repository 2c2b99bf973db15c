"""Polygons, lines and points in an image's CRS, rasterised a window at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import rasterio.features
import shapely
from numpy.typing import NDArray

from .classes import CONTESTED, NO_VALUE
from .grid import Box, Grid, apply

NO_FEATURE = np.iinfo(np.int64).min
SMALL_POLYGON = 4  # in pixels; one of less area can miss every pixel's centre


class VectorLayer:
    """Single-part shapes in an image's CRS, with their label values and their features' ids."""

    def __init__(
        self, shapes: NDArray[Any], values: NDArray[np.int32], features: NDArray[Any]
    ) -> None:
        self._values, self.features = values, features
        self._tree = shapely.STRtree(shapes)

    def features_on(self, grid: Grid) -> tuple[NDArray[Any], NDArray[np.int32]]:
        indexes = np.sort(self.touching(grid))
        return self._tree.geometries[indexes], self._values[indexes]

    def touching(self, grid: Grid) -> NDArray[np.intp]:
        return self._tree.query(shapely.box(*grid.bounds), predicate="intersects")

    def extent_in(self, grid: Grid, box: Box) -> Box:
        """The smallest part of a box that holds all the shapes in it; it may have no area."""
        part = grid.crop(box)
        shapes = self._tree.geometries[self.touching(part)]
        if not (box.area and shapes.size):
            return Box(0, 0, 0, 0)
        bounds = shapely.total_bounds(shapes & shapely.box(*part.bounds))
        return grid.covering(bounds).clip(box)

    @property
    def values(self) -> list[int]:
        return np.unique(self._values).tolist()

    def count_outside(self, areas: "VectorLayer") -> int:
        inside = self._tree.query(areas._tree.geometries, predicate="intersects")[1]
        return len(set(self.features.tolist()) - set(self.features[inside].tolist()))

    def cells(self, grid: Grid, side: int) -> Iterable[Box]:
        west, south, east, north = shapely.bounds(self._tree.geometries[self.touching(grid)]).T
        corners = np.stack(
            [apply(~grid.transform, x, y) for x in (west, east) for y in (south, north)]
        )
        ends = np.array([[grid.width - 1], [grid.height - 1]])
        spans = np.r_[(corners.min(0) - 1).clip(0, ends), (corners.max(0) + 1).clip(0, ends)]
        cells = {
            cell.clip(grid.box)
            for left, top, right, bottom in np.unique(spans.T // side, axis=0).astype(int).tolist()
            for cell in Box(top * side, left * side, (bottom + 1) * side, (right + 1) * side).cells(
                side
            )
        }
        return [cell for cell in sorted(cells) if self.touching(grid.crop(cell)).size]

    def read_features(self, grid: Grid, box: Box) -> NDArray[np.int64]:
        """Each pixel's feature; of several, any."""
        part = grid.crop(box)
        near = self.touching(part)
        numbered = zip(self._tree.geometries[near], range(len(near)), strict=True)
        pixels = np.full(box.shape, -1, dtype=np.int32)
        if near.size:
            rasterio.features.rasterize(numbered, out=pixels, transform=part.transform)
        return np.append(self.features[near], NO_FEATURE)[pixels]

    def shape_of(self, feature: int) -> Any:
        return shapely.union_all(self._tree.geometries[self.features == feature])

    def read(self, grid: Grid, box: Box) -> NDArray[np.int32]:
        part = grid.crop(box)
        near = self._tree.query(shapely.box(*part.bounds))
        shapes, values = self._tree.geometries[near], self._values[near]
        polygon, area = shapely.get_dimensions(shapes) == 2, shapely.area(shapes)
        small = polygon & (area < SMALL_POLYGON * abs(grid.transform.determinant))
        spots = shapely.point_on_surface(shapes[small])
        shapes[polygon] = shapely.clip_by_rect(shapes[polygon], *grid.crop(box.grow(2)).bounds)
        burnt, claims = _burn(shapes, values, part)
        spotted, spot_claims = _burn(spots, values[small], part)
        # A pixel that two classes claim is left out.
        fallback = np.where((claims == 0) & (spot_claims == 1), spotted, NO_VALUE)
        return np.select([claims == 1, claims > 1], [burnt, CONTESTED], fallback).astype(np.int32)


def _burn(
    shapes: NDArray[Any], values: NDArray[np.int32], grid: Grid
) -> tuple[NDArray[np.int32], NDArray[np.int16]]:
    """Each pixel's value, and how many different values claim it."""
    burnt = np.zeros(grid.box.shape, dtype=np.int32)
    claims = np.zeros(grid.box.shape, dtype=np.int16)
    drawable = ~shapely.is_empty(shapes)
    for value in np.unique(values[drawable]):
        inside = rasterio.features.geometry_mask(
            shapes[drawable & (values == value)], burnt.shape, grid.transform, invert=True
        )
        burnt[inside] = value
        claims += inside
    return burnt, claims
