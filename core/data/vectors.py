"""Polygons, lines and points as labels, rasterised a window at a time."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas
import pyogrio
import rasterio.features
import shapely
from numpy.typing import NDArray
from pyogrio.errors import DataLayerError, DataSourceError

from ..errors import InputError
from ..progress import Reporter
from .classes import NO_VALUE, check_class_count, value_key, whole_number
from .datasets import check_comparable_crs, missing
from .grid import Box, Grid
from .imagery import Image

SMALL_POLYGON = 4  # in pixels; one of less area can miss every pixel's centre
IDENTIFIER_FEATURES, IDENTIFIER_SHARE = 30, 0.9


class VectorLayer:
    """Single-part shapes in an image's CRS, with their label values."""

    def __init__(self, shapes: NDArray[Any], values: NDArray[np.int32]) -> None:
        self._values = values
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

    def cells(self, grid: Grid, side: int) -> Iterable[Box]:
        cells = set()
        for bounds in shapely.bounds(self._tree.geometries[self.touching(grid)]):
            for cell in grid.covering(bounds).grow(1).clip(grid.box).cells(side):
                top, left = cell.top // side * side, cell.left // side * side
                cells.add(Box(top, left, top + side, left + side).clip(grid.box))
        return [cell for cell in sorted(cells) if self.touching(grid.crop(cell)).size]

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
        return np.where(claims == 1, burnt, fallback).astype(np.int32)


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


@dataclass(frozen=True)
class Vectors:
    path: str
    shapes: geopandas.GeoSeries  # single parts, indexed by their feature
    values: NDArray[np.int32]
    names: Mapping[int, str] | None
    numbered: bool

    def over(self, images: Sequence[Image], reporter: Reporter) -> list[tuple[Image, VectorLayer]]:
        by_crs: dict[object, VectorLayer] = {}
        layers = []
        seen = np.zeros(len(self.values), dtype=bool)
        for image in images:
            crs = image.grid.crs
            check_comparable_crs(self.path, self.shapes.crs, image.name, crs)
            if not image.grid.placed and len(images) > 1:
                raise InputError(
                    f"'{image.name}' is not georeferenced, so it is unclear which features of "
                    f"'{self.path}' belong to it. Georeference it, or give a folder of masks."
                )
            if crs not in by_crs:
                by_crs[crs] = VectorLayer(self._projected(image), self.values)
            seen[by_crs[crs].touching(image.grid)] = True
            layers.append((image, by_crs[crs]))
        missed = self.shapes.index.nunique() - self.shapes.index[seen].nunique()
        if missed and seen.any():
            reporter.warn(f"Skipped {missed} feature(s) of '{self.path}' outside the imagery.")
        return layers

    def _projected(self, image: Image) -> NDArray[Any]:
        if image.grid.crs is None:
            return self.shapes.to_numpy()
        try:
            shapes = self.shapes.to_crs(image.grid.crs.to_wkt()).to_numpy(copy=True)
        except RuntimeError as error:
            raise InputError(
                f"'{self.path}' cannot be projected to the CRS of '{image.name}'. Check that "
                "each has the right CRS."
            ) from error
        shapes[~np.isfinite(shapely.bounds(shapes)).all(1)] = None  # beyond the projection
        return shapes


def read_vectors(
    path: str,
    layer: str | None,
    field: str | None,
    table: Mapping[str, str] | None,
    reporter: Reporter,
) -> Vectors:
    with _reading(path):
        layer = _choose_layer(path, layer)
        field = _choose_field(path, layer, field)
        frame = _read(path, layer, [field])
    texts = frame[field].astype("string").str.strip().fillna("")
    keys = texts.map({text: value_key(text) for text in texts.unique()})
    shapeless = frame.geometry.isna() | frame.geometry.is_empty
    blank = (texts == "") & ~shapeless
    kept = ~(shapeless | blank)
    for skipped, why in ((shapeless, "no geometry"), (blank, "no class")):
        if skipped.any():
            reporter.warn(f"Skipped {skipped.sum()} feature(s) of '{path}' with {why}.")
    if not kept.any():
        raise InputError(f"'{path}' has no feature with a shape and a class. Draw some labels.")
    if table is not None:
        kept &= keys.isin(list(table))
    else:
        _check_holds_classes(keys[kept], f"The field '{field}' of '{path}'")

    spelling = texts[kept].groupby(keys[kept]).agg(lambda same: same.mode().iloc[-1]).to_dict()
    # Numbers keep their value; names are numbered from 1 in alphabetical order.
    numbered = all(whole_number(key) is not None for key in spelling)
    codes = {key: int(key) if numbered else rank for rank, key in enumerate(sorted(spelling), 1)}
    names = {code: (table or spelling)[key] for key, code in codes.items()}
    shapes = _single_parts(frame.geometry[kept])
    values = keys[shapes.index].map(codes).to_numpy(np.int32)
    return Vectors(path, shapes, values, None if numbered and table is None else names, numbered)


def read_areas(path: str, layer: str | None) -> Vectors:
    """A file's polygons, all with the value 1."""
    with _reading(path):
        shapes = _single_parts(_read(path, _choose_layer(path, layer), []).geometry)
    shapes = shapes[shapely.get_dimensions(shapes.to_numpy()) == 2]
    if shapes.empty:
        raise InputError(f"'{path}' has no polygon. Give the areas as polygons.")
    return Vectors(path, shapes, np.ones(len(shapes), np.int32), None, True)


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of dropped Z, M and curves
            yield
    except UnicodeDecodeError as error:
        raise InputError(
            f"The text in '{path}' is not in the encoding that it declares. Correct its .cpg "
            "file, or save the labels as a GeoPackage."
        ) from error
    except (DataSourceError, DataLayerError) as error:
        if not Path(path).exists():
            raise missing(path) from error
        raise InputError(
            f"'{path}' is neither a vector file nor a raster that GDAL can read. Check that it "
            "is complete (a zip must hold the files at its top), or save it as a GeoPackage."
        ) from error


def _read(path: str, layer: str, fields: list[str]) -> geopandas.GeoDataFrame:
    return geopandas.read_file(path, layer=layer, columns=fields, force_2d=True, on_invalid="fix")


def _single_parts(shapes: geopandas.GeoSeries) -> geopandas.GeoSeries:
    return shapes.make_valid().explode().explode()  # collections may nest


def _check_holds_classes(keys: "pandas.Series[str]", where: str) -> None:
    distinct = keys.nunique()
    check_class_count(distinct, where)
    numbers = pandas.to_numeric(keys, errors="coerce")
    if numbers.notna().all() and (fractions := keys[numbers % 1 != 0]).size:
        raise InputError(
            f"{where} holds fractions such as {fractions.iloc[0]}. Choose a field of class names "
            "or whole numbers, or list the values as class names (--classes)."
        )
    if len(keys) >= IDENTIFIER_FEATURES and distinct > IDENTIFIER_SHARE * len(keys):
        raise InputError(
            f"{where} has {distinct} different values on {len(keys)} features, like an "
            "identifier. Choose the field that holds the classes, or list them as class names "
            "(--classes)."
        )


def _choose_layer(path: str, layer: str | None) -> str:
    layers = [name for name, geometry in pyogrio.list_layers(path) if geometry is not None]
    if not layers:
        raise InputError(f"'{path}' has no layer with geometry. Give polygons, lines or points.")
    return _choose(path, "layer", layer, layers)


def _choose_field(path: str, layer: str, field: str | None) -> str:
    fields = list(pyogrio.read_info(path, layer=layer)["fields"])
    if not fields:
        raise InputError(f"'{path}' has no fields. Add one that holds each feature's class.")
    return _choose(path, "field", field, fields)


def _choose(path: str, kind: str, wanted: str | None, names: list[str]) -> str:
    if wanted in names:
        return wanted
    matches = [name for name in names if wanted is None or name.casefold() == wanted.casefold()]
    if len(matches) == 1:
        return matches[0]
    cause = f"has several {kind}s" if wanted is None else f"has no {kind} '{wanted}'"
    raise InputError(f"'{path}' {cause}. Choose one (--{kind}): {', '.join(names)}.")
