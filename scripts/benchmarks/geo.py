"""Six georeferenced scenes with few labels, against a random forest on the same pixels."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

import geopandas
import numpy as np
import rasterio
import rasterio.features
from numpy.typing import NDArray
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import jaccard_score

from landlore import Model
from landscapes import write_raster

from .measure import Figure, detail, remember_features

DRAWS, POLYGONS_A_CLASS, DABS_A_CLASS, TREES = 3, 2, 10, 100

Array = NDArray[Any]
Masks = list[Array]  # for each image, class numbers from 1


@dataclass(frozen=True)
class Scene:
    images: str  # a pattern
    labels: str
    field: str
    stack: bool = False
    dabs: bool = False
    test_points: str | None = None


SCENES = {
    "amazon-landsat": Scene("*_B?.TIF", "labels.gpkg", "class", stack=True),
    "amazon-sentinel": Scene("sentinel2.tif", "labels.gpkg", "class"),
    "carolina": Scene(
        "lsat7_*.tif", "landsat96_polygons.shp", "label", True, test_points="landsat96_points.shp"
    ),
    "chiapas": Scene("LE70220491999*.gtif", "training_data.shp", "class"),
    "new-brunswick": Scene("*of2.tif", "BakerLake_2017_clipped.gpkg", "Niveau_2", dabs=True),
    "slovenia": Scene("scene2.tif", "LULC.gpkg", "LULC_NAME", dabs=True),
}


class Image:
    def __init__(self, files: list[Path]) -> None:
        bands = []
        for file in files:
            with rasterio.open(file) as source:
                bands.append(source.read(masked=True).astype("float32"))
                self.crs, self.transform = source.crs, source.transform
        self.files, self.bands = files, np.ma.concatenate(bands)
        self.valid = ~np.ma.getmaskarray(self.bands).any(0)

    def burn(self, labels: geopandas.GeoDataFrame) -> Array:
        shapes = zip(labels.geometry.to_crs(self.crs), labels["code"], strict=True)
        burnt = rasterio.features.rasterize(shapes, self.valid.shape, transform=self.transform)
        return (burnt * self.valid).astype("uint8")


def draw(folder: Path, scene: Scene, images: list[Image], seed: int) -> tuple[Masks, Masks]:
    """Training and test labels."""
    rng = np.random.default_rng(seed)
    labels = geopandas.read_file(folder / scene.labels)
    names = sorted(name for name in labels[scene.field].dropna().unique() if name.strip())

    def coded(frame: geopandas.GeoDataFrame) -> geopandas.GeoDataFrame:
        frame = frame[frame[scene.field].isin(names)]
        return frame.assign(code=frame[scene.field].map(names.index) + 1)

    labels = coded(labels)
    if scene.dabs:
        return _dabs([image.burn(labels) for image in images], len(names), rng)
    if scene.test_points:
        train, test = labels, coded(geopandas.read_file(folder / scene.test_points))
    else:
        train = labels.sample(frac=1, random_state=rng).groupby("code").head(POLYGONS_A_CLASS)
        test = labels.drop(train.index)
    return [image.burn(train) for image in images], [image.burn(test) for image in images]


def _dabs(truths: Masks, classes: int, rng: np.random.Generator) -> tuple[Masks, Masks]:
    train, test = [np.zeros_like(truth) for truth in truths], [truth.copy() for truth in truths]
    for code in range(1, classes + 1):
        centres = [
            (index, row, column)
            for index, truth in enumerate(truths)
            for row, column in np.argwhere(
                ndimage.binary_erosion(truth[: len(truth) // 2] == code, np.ones((3, 3)))
            )
        ]
        for index, row, column in rng.permutation(centres)[:DABS_A_CLASS]:
            train[index][row - 1 : row + 2, column - 1 : column + 2] = code
    for truth in test:
        truth[: len(truth) // 2] = 0
    return train, test


def _labelled(arrays: list[Array], masks: Masks) -> Array:
    return np.concatenate([a[..., mask > 0].T for a, mask in zip(arrays, masks, strict=True)])


def forest_guess(images: list[Image], train: Masks, test: Masks, seed: int) -> Array:
    bands = [image.bands.data for image in images]
    forest = RandomForestClassifier(TREES, random_state=seed, n_jobs=-1)
    return forest.fit(_labelled(bands, train), _labelled(train, train)).predict(
        _labelled(bands, test)
    )


def landlore_guess(images: list[Image], train: Masks, test: Masks, seed: int, work: Path) -> Array:
    for image, mask in zip(images, train, strict=True):
        path = work / "masks" / f"{image.files[0].stem}.tif"
        write_raster(path, mask, crs=image.crs, transform=image.transform, nodata=0)
    model, stack = Model(work / "model"), len(images[0].files) > 1
    files = [file for image in images for file in image.files]
    model.add("scene", files, work / "masks", stack=stack, holdout=0, seed=seed)
    maps = []
    for mapped in model.predict(files, work / "maps", stack=stack)["files"]:
        with rasterio.open(mapped["file"]) as source:
            maps.append(source.read(1))
    return _labelled(maps, test)


def miou(guess: Array, train: Masks, test: Masks) -> float:
    """Over the classes that have both training and test labels."""
    truth = _labelled(test, test)
    shared = np.intersect1d(truth, _labelled(train, train))
    known = np.isin(truth, shared)
    return 100 * jaccard_score(truth[known], guess[known], labels=shared, average="macro")


def open_scene(folder: Path, scene: Scene) -> list[Image]:
    files = sorted(folder.glob(scene.images))
    return [Image(files)] if scene.stack else [Image([file]) for file in files]


def geo(data: Path, scratch: Path) -> Iterator[Figure]:
    remember_features()
    ours, forests = [], []
    for name, scene in SCENES.items():
        images = open_scene(data / "geo" / name, scene)
        for seed in range(DRAWS):
            split = draw(data / "geo" / name, scene, images, seed)
            ours.append(
                miou(landlore_guess(images, *split, seed, scratch / f"{name}{seed}"), *split)
            )
            forests.append(miou(forest_guess(images, *split, seed), *split))
        detail(f"{name}: {mean(ours[-DRAWS:]):.1f}, random forest {mean(forests[-DRAWS:]):.1f}")
    detail(f"mean: {mean(ours):.1f}, random forest {mean(forests):.1f}")
    yield Figure("Few labels: mIoU points above a random forest", mean(ours) - mean(forests), 4)
