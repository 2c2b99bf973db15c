"""Pixel grids, and boxes of pixels on them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import pyproj
import rasterio.warp
from affine import Affine
from numpy.typing import ArrayLike, NDArray
from rasterio.crs import CRS
from rasterio.io import DatasetReader
from rasterio.windows import Window

TILE = 256  # the side of what a network sees at once, in pixels
SAME_RESOLUTION = 1.25  # pixels within this factor of a domain's are not resampled

Bounds = tuple[float, float, float, float]  # west, south, east, north


class Box(NamedTuple):
    """Whole pixels; `bottom` and `right` lie just outside."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def shape(self) -> tuple[int, int]:
        return max(0, self.bottom - self.top), max(0, self.right - self.left)

    @property
    def area(self) -> int:
        return math.prod(self.shape)

    @property
    def window(self) -> Window:
        return Window(self.left, self.top, *self.shape[::-1])

    def clip(self, to: "Box") -> "Box":
        return Box(
            max(self.top, to.top),
            max(self.left, to.left),
            min(self.bottom, to.bottom),
            min(self.right, to.right),
        )

    def grow(self, margin: int) -> "Box":
        return Box(self.top - margin, self.left - margin, self.bottom + margin, self.right + margin)

    def tile_in(self, whole: "Box") -> "Box":
        """A TILE-sized box from this one's corner, moved back or cut where `whole` ends."""
        top = max(whole.top, min(self.top, whole.bottom - TILE))
        left = max(whole.left, min(self.left, whole.right - TILE))
        return Box(top, left, top + TILE, left + TILE).clip(whole)

    def within(self, outer: "Box") -> tuple[slice, slice]:
        """Where this box lies in an array that covers `outer`."""
        return (
            slice(self.top - outer.top, self.bottom - outer.top),
            slice(self.left - outer.left, self.right - outer.left),
        )

    def cells(self, side: int) -> Iterator["Box"]:
        """This box, cut along every `side`-th row and column of the whole grid."""
        if self.area:
            for top in range(self.top // side * side, self.bottom, side):
                for left in range(self.left // side * side, self.right, side):
                    yield Box(top, left, top + side, left + side).clip(self)


@dataclass(frozen=True)
class Grid:
    crs: CRS | None
    transform: Affine
    height: int
    width: int

    @classmethod
    def of(cls, dataset: DatasetReader) -> Self:
        return cls(dataset.crs or None, dataset.transform, dataset.height, dataset.width)

    @property
    def box(self) -> Box:
        return Box(0, 0, self.height, self.width)

    @property
    def placed(self) -> bool:
        """Whether the pixels have map coordinates, with or without a CRS."""
        return self.crs is not None or not self.transform.is_identity

    @property
    def bounds(self) -> Bounds:
        return _envelope(self.transform, (0, 0, self.width, self.height))

    @cached_property
    def resolution(self) -> tuple[float, float] | None:
        """The central pixel's height and width in metres of ground, whatever the CRS's unit."""
        if self.crs is None or not (self.crs.is_geographic or self.crs.is_projected):
            return None
        column, row = self.width / 2, self.height / 2
        x, y = apply(self.transform, np.add(column, [0, 0, 1]), np.add(row, [0, 1, 0]))
        to_degrees, ellipsoid = _geodesy(self.crs.to_wkt())
        lon, lat = to_degrees.transform(x, y)
        *_, (height, width) = ellipsoid.inv(lon[[0, 0]], lat[[0, 0]], lon[1:], lat[1:])
        return (float(height), float(width)) if 0 < height * width < math.inf else None

    @property
    def upright(self) -> Self:
        """With its rows from the north down, if they run the other way."""
        if not (self.placed and self.transform.determinant > 0):
            return self
        flip = Affine.translation(0, self.height) @ Affine.scale(1, -1)
        return replace(self, transform=self.transform @ flip)

    @property
    def pixel_area(self) -> float:
        """At its centre, in m²; without a CRS, in its own units."""
        return math.prod(self.resolution or (abs(self.transform.determinant),))

    def at_resolution(self, metres: float | None) -> Self:
        """The same ground in pixels of about that size; itself if it is close or cannot tell."""
        if metres is None or self.resolution is None:
            return self
        zoom = [side / metres for side in self.resolution]
        if all(1 / SAME_RESOLUTION <= factor <= SAME_RESOLUTION for factor in zoom):
            return self
        return self.resized(
            max(1, round(self.height * zoom[0])), max(1, round(self.width * zoom[1]))
        )

    def resized(self, height: int, width: int) -> Self:
        """The same ground in that many pixels."""
        transform = self.transform @ Affine.scale(self.width / width, self.height / height)
        return replace(self, transform=transform, height=height, width=width)

    def crop(self, box: Box) -> Self:
        transform = self.transform @ Affine.translation(box.left, box.top)
        return replace(self, transform=transform, height=box.shape[0], width=box.shape[1])

    def covering(self, bounds: Sequence[float]) -> Box:
        """The pixels that bounds in this grid's CRS touch; it may have no area."""
        edges = np.clip(_envelope(~self.transform, bounds), -1, max(self.width, self.height) + 1)
        # Rounded, so that bounds on a pixel's edge do not take in its neighbour.
        left, top, right, bottom = edges.round(4)
        box = Box(math.floor(top), math.floor(left), math.ceil(bottom), math.ceil(right))
        return box.clip(self.box)

    def under(self, other: "Grid") -> Box:
        """The pixels that another grid may cover."""
        if self.crs is None or other.crs is None or self.crs == other.crs:
            return self.covering(other.bounds)
        # Cut it to this grid first: the whole of a worldwide one does not project to a local CRS.
        west, south, east, north = rasterio.warp.transform_bounds(self.crs, other.crs, *self.bounds)
        if not (west < east and np.isfinite([west, south, east, north]).all()):
            return self.box
        near = other.covering((west, south, east, north))
        if not near.area:
            return near
        bounds = rasterio.warp.transform_bounds(other.crs, self.crs, *other.crop(near).bounds)
        return self.covering(bounds) if np.isfinite(bounds).all() else self.box


def apply(transform: Affine, x: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
    """Many points at once, as [x or y, point]."""
    matrix = np.reshape(transform[:6], (2, 3))
    return matrix[:, :1] * np.asarray(x) + matrix[:, 1:2] * np.asarray(y) + matrix[:, 2:]


@lru_cache
def _geodesy(wkt: str) -> tuple[pyproj.Transformer, Any]:
    crs = pyproj.CRS(wkt)
    return pyproj.Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True), crs.get_geod()


def _envelope(transform: Affine, bounds: Sequence[float]) -> Bounds:
    x0, y0, x1, y1 = bounds
    x, y = apply(transform, [x0, x0, x1, x1], [y0, y1, y0, y1])
    return float(x.min()), float(y.min()), float(x.max()), float(y.max())
