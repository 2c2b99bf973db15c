"""Labelled scenes: the images in class folders, or chips cut from rasters at labels."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..names import name_key, natural_key
from ..progress import Reporter
from ..requests import AddRequest, EvaluateRequest, PathLike, Paths
from .classes import read_class_names, value_key
from .grid import TILE, Box, Grid, apply
from .imagery import Image, Patch, open_images
from .labels import Labels, open_labels
from .sources import as_paths, rasters_under

MAX_A_CLASS = 200  # more add time, and little accuracy


class Scene(NamedTuple):
    image: Image
    box: Box  # on the image's own grid
    value: int = 0  # its label

    @property
    def grid(self) -> Grid:
        return self.image.grid.crop(self.box)

    def read(self) -> Patch:
        """At the image's own resolution, unless that is more than a tile."""
        rows, columns = (min(side, TILE) for side in self.box.shape)
        if (rows, columns) == self.box.shape and self.grid == self.grid.upright:
            return replace(self.image, working=self.image.grid).read(self.box)
        shrunk = self.grid.upright.resized(rows, columns)
        return replace(self.image, working=shrunk).read(shrunk.box)


@dataclass(frozen=True)
class SceneSet:
    labels: Labels
    scenes: list[Scene]
    whole_images: bool


def side_on(image: Image, chip: int, metres: float | None) -> int:
    """The pixels of this image that cover as much ground as a domain's chip."""
    own = image.grid.resolution
    return max(1, round(chip * metres / min(own))) if own and metres else chip


def box_around(row: float, column: float, side: int, whole: Box) -> Box:
    """A square about a point, moved inside the raster."""
    top, left = (
        max(0, min(round(centre - side / 2), length - side))
        for centre, length in ((row, whole.bottom), (column, whole.right))
    )
    return Box(top, left, top + side, left + side).clip(whole)


def class_folders(paths: Paths) -> Iterator[Path]:
    for path in map(Path, as_paths(paths)):
        inside = path.iterdir() if path.is_dir() else ()
        folders = [f for f in inside if f.is_dir() and not f.name.startswith((".", "__MACOSX"))]
        if not folders:
            raise InputError(
                f"'{path}' is not a folder with a subfolder for each class. Give such a folder, "
                "or a raster with labelled points or polygons (--labels)."
            )
        yield from folders


def from_folders(
    paths: Paths, request: AddRequest | EvaluateRequest, reporter: Reporter
) -> SceneSet:
    table = read_class_names(request.classes)
    classes: dict[str, tuple[str, list[str]]] = {}
    for folder in class_folders(paths):
        name = folder.name.strip() if table is None else table.get(value_key(folder.name))
        if name and (files := rasters_under(folder)):
            classes.setdefault(name_key(name), (name, []))[1].extend(files)
    ranked = dict(enumerate((classes[key] for key in sorted(classes, key=natural_key)), 1))
    values = {file: value for value, (_, files) in ranked.items() for file in files}
    where = as_paths(paths)[0]
    if not values:
        raise InputError(f"The class folders in '{where}' hold no images. Check the path.")
    images = open_images(list(values), replace(request, stack=False), reporter)
    labels = Labels(where, [], {value: name for value, (name, _) in ranked.items()}, numbered=False)
    return SceneSet(labels, [Scene(i, i.grid.box, values[i.name]) for i in images], True)


def from_rasters(
    images: Sequence[Image],
    path: PathLike,
    sides: Sequence[int],
    request: AddRequest | EvaluateRequest,
    reporter: Reporter,
) -> SceneSet:
    from .vector_layer import VectorLayer  # shapely is slow to import

    if request.within:
        raise InputError("Fully checked areas are for a class for each pixel. Leave them out.")
    labels, scenes = open_labels(path, images, request, reporter), []
    for (image, layer), side in zip(labels.layers, sides, strict=False):
        if not isinstance(layer, VectorLayer):
            raise InputError(
                f"'{os.fspath(path)}' is a raster, but scenes are labelled by points or polygons. "
                "Give those, or use a segmentation model."
            )
        for shape, value in zip(*layer.features_on(image.grid), strict=True):
            boxes = _chips_of(shape, image.grid, side)
            scenes += [Scene(image, box, int(value)) for box in boxes]
    if not scenes:
        raise labels.none_on_imagery()
    return SceneSet(labels, scenes, False)


def _chips_of(shape: Any, grid: Grid, side: int) -> Iterator[Box]:
    """The cells whose centres a polygon holds; otherwise one chip about the shape."""
    import shapely

    cells = [
        (cell.top // side * side + side / 2, cell.left // side * side + side / 2)
        for cell in grid.covering(shape.bounds).cells(side)
    ]
    rows, columns = np.reshape(cells, (-1, 2)).T
    inside = shapely.contains_xy(shape, *apply(grid.transform, columns, rows))
    centres = list(zip(rows[inside], columns[inside], strict=True))
    if not centres:
        spot = shapely.point_on_surface(shape & shapely.box(*grid.bounds))
        centres = [(~grid.transform @ (spot.x, spot.y))[::-1]]
    return iter(dict.fromkeys(box_around(*centre, side, grid.box) for centre in centres))


def thinned(given: SceneSet, seed: int, reporter: Reporter) -> SceneSet:
    values = np.array([scene.value for scene in given.scenes])
    rng = np.random.default_rng(seed)
    kept = [rng.permutation(np.flatnonzero(values == v))[:MAX_A_CLASS] for v in np.unique(values)]
    chosen = np.sort(np.concatenate(kept))
    if len(chosen) < len(values):
        reporter.warn(
            f"Using {len(chosen)} of the {len(values)} scenes in '{given.labels.name}': "
            f"{MAX_A_CLASS} a class are enough."
        )
    return replace(given, scenes=[given.scenes[index] for index in chosen])
