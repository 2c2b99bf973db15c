"""Reading polygons, lines and points from vector files."""

import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import geopandas
import numpy as np
import pandas
import pyogrio
import shapely
from numpy.typing import NDArray
from pyogrio.errors import DataLayerError, DataSourceError

from ..errors import InputError
from ..progress import Reporter
from .classes import CONTESTED, check_class_count, value_key, whole_number
from .datasets import check_comparable_crs, missing
from .grid import Grid
from .vector_layer import VectorLayer

if TYPE_CHECKING:
    from .imagery import Image

IDENTIFIER_FEATURES, IDENTIFIER_SHARE = 30, 0.9


@dataclass(frozen=True)
class Vectors:
    path: str
    shapes: geopandas.GeoSeries  # single parts, indexed by their feature
    values: NDArray[np.int32]
    names: Mapping[int, str] | None
    numbered: bool

    def over(
        self, images: Sequence["Image"], reporter: Reporter
    ) -> list[tuple["Image", VectorLayer]]:
        by_crs: dict[object, VectorLayer] = {}
        layers = []
        seen = np.zeros(len(self.values), dtype=bool)
        for image in images:
            crs = image.grid.crs
            if not image.grid.placed and len(images) > 1:
                raise InputError(
                    f"'{image.name}' is not georeferenced, so it is unclear which features of "
                    f"'{self.path}' belong to it. Georeference it, or give a folder of masks."
                )
            if crs not in by_crs:
                by_crs[crs] = self.on(image.grid, image.name)
            seen[by_crs[crs].touching(image.grid)] = True
            layers.append((image, by_crs[crs]))
        missed = self.shapes.index.nunique() - self.shapes.index[seen].nunique()
        if missed and seen.any():
            reporter.warn(f"Skipped {missed} feature(s) of '{self.path}' outside the imagery.")
        return layers

    def on(self, grid: Grid, image: str) -> VectorLayer:
        check_comparable_crs(self.path, self.shapes.crs, image, grid.crs)
        return VectorLayer(self._projected(grid, image), self.values, self.shapes.index.to_numpy())

    def _projected(self, grid: Grid, image: str) -> NDArray[Any]:
        if not grid.placed and self.shapes.total_bounds[[1, 3]].sum() < 0:
            # QGIS shows such an image with its rows as negative y.
            return shapely.transform(self.shapes.to_numpy(), lambda points: points * (1, -1))
        if grid.crs is None:
            return self.shapes.to_numpy()
        try:
            shapes = self.shapes.to_crs(grid.crs.to_wkt()).to_numpy(copy=True)
        except RuntimeError as error:
            raise InputError(
                f"'{self.path}' cannot be projected to the CRS of '{image}'. Check that "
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
    keep_blank: bool = False,
) -> Vectors:
    """With `keep_blank`, features without a class are CONTESTED, and so are no background."""
    with _reading(path):
        layer = _choose_layer(path, layer)
        field = _choose_field(path, layer, field)
        frame = _read(path, layer, [field])
    texts = frame[field].astype("string").str.strip().fillna("")
    keys = texts.map({text: value_key(text) for text in texts.unique()})
    shapeless = frame.geometry.isna() | frame.geometry.is_empty
    blank = (texts == "") & ~shapeless
    kept = ~(shapeless | blank)
    _warn_of_skipped(shapeless, "no geometry", path, reporter)
    _warn_of_skipped(blank, "no class", path, reporter)
    if not kept.any():
        raise InputError(f"'{path}' has no feature with a shape and a class. Draw some labels.")
    if table is not None:
        unlisted = kept & ~keys.isin(list(table))
        _warn_of_skipped(unlisted, "a value that the class names omit", path, reporter)
        kept &= ~unlisted
    else:
        _check_holds_classes(keys[kept], f"The field '{field}' of '{path}'")

    spelling = texts[kept].groupby(keys[kept]).agg(lambda same: same.mode().iloc[-1]).to_dict()
    # Numbers keep their value; names are numbered from 1 in alphabetical order.
    numbered = all(whole_number(key) is not None for key in spelling)
    codes = {key: int(key) if numbered else rank for rank, key in enumerate(sorted(spelling), 1)}
    names = {code: (table or spelling)[key] for key, code in codes.items()}
    shapes = _single_parts(frame.geometry[kept | (blank & keep_blank)])
    values = keys[shapes.index].map({**codes, "": CONTESTED}).to_numpy(np.int32)
    return Vectors(path, shapes, values, None if numbered and table is None else names, numbered)


def read_outlines(path: str, layer: str | None, name: str | None, reporter: Reporter) -> Vectors:
    """All as one class. It is called `name`, or what all features agree on, or as their layer."""
    with _reading(path):
        layer = _choose_layer(path, layer)
        frame = _read(path, layer, None)
    shapeless = frame.geometry.isna() | frame.geometry.is_empty
    _warn_of_skipped(shapeless, "no geometry", path, reporter)
    texts = frame.select_dtypes(["object", "string"])
    if not name and texts.shape[1] == 1 and texts.iloc[:, 0].nunique() == 1:
        name = str(texts.iloc[:, 0].dropna().iloc[0])
    elif not name and (kinds := [f for f in texts if 1 < texts[f].nunique() <= len(frame) / 2]):
        reporter.warn(
            f"All the features of '{path}' count as one class. If '{kinds[0]}' holds classes, "
            "choose it as the class field (--field)."
        )
    shapes, names = _single_parts(frame.geometry[~shapeless]), {1: (name or "").strip() or layer}
    return Vectors(path, shapes, np.ones(len(shapes), np.int32), names, numbered=False)


def _warn_of_skipped(
    skipped: "pandas.Series[bool]", why: str, path: str, reporter: Reporter
) -> None:
    if skipped.any():
        reporter.warn(f"Skipped {skipped.sum()} feature(s) of '{path}' with {why}.")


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
            "is complete, or save it as a GeoPackage."
        ) from error


def _address(path: str) -> str:
    """GDAL finds a zip's shapefile only at its top, but users zip the folder."""
    if Path(path).suffix.lower() != ".zip" or not zipfile.is_zipfile(path):
        return path
    with zipfile.ZipFile(path) as archive:
        members = [PurePosixPath(name) for name in archive.namelist()]
    folders = {m.parent for m in members if m.suffix.lower() == ".shp" and m.name[0] != "."}
    inner = folders.pop().as_posix() if len(folders) == 1 else "."
    return path if inner == "." else f"/vsizip/{Path(path).absolute().as_posix()}/{inner}"


def _read(path: str, layer: str, fields: list[str] | None) -> geopandas.GeoDataFrame:
    options = {"force_2d": True, "on_invalid": "fix", "fid_as_index": True}
    frame = pyogrio.read_dataframe(_address(path), layer=layer, columns=fields, **options)
    return frame if frame.index.is_unique else frame.reset_index(drop=True)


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
    layers = [
        name for name, geometry in pyogrio.list_layers(_address(path)) if geometry is not None
    ]
    if not layers:
        raise InputError(f"'{path}' has no layer with geometry. Give polygons, lines or points.")
    return _choose(path, "layer", layer, layers)


def _choose_field(path: str, layer: str, field: str | None) -> str:
    fields = list(pyogrio.read_info(_address(path), layer=layer)["fields"])
    if not fields:
        raise InputError(
            f"'{path}' has no fields. Add one that holds each feature's class, or give fully "
            "checked areas (--within)."
        )
    return _choose(path, "field", field, fields)


def _choose(path: str, kind: str, wanted: str | None, names: list[str]) -> str:
    if wanted in names:
        return wanted
    matches = [name for name in names if wanted is None or name.casefold() == wanted.casefold()]
    if len(matches) == 1:
        return matches[0]
    cause = f"has several {kind}s" if wanted is None else f"has no {kind} '{wanted}'"
    raise InputError(f"'{path}' {cause}. Choose one (--{kind}): {', '.join(names)}.")
