"""A cloudy scene with its mask, and buildings as the only target."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import geopandas
import numpy as np
import PIL.Image
import rasterio
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from landlore import Model

from .geo import DRAWS, TREES
from .measure import Figure, detail, remember_features

MASK_BAND, BUILDING, FOREST_PIXELS, SEEDS = 8, 1, 40_000, 5


def clouds(data: Path, scratch: Path) -> Iterator[Figure]:
    remember_features()
    (image,) = data.glob("geo/chiapas/LE70220492002*.gtif")
    labels, scores, mapped = geopandas.read_file(image.with_name("training_data.shp")), [], 0
    with rasterio.open(image) as source:
        cloud = source.read(MASK_BAND) != 0
    for seed in range(DRAWS):
        shuffled = labels.sample(frac=1, random_state=seed)
        first = shuffled.groupby("class").cumcount() % 2 == 0
        train, test = scratch / f"train {seed}.gpkg", scratch / f"test {seed}.gpkg"
        shuffled[first].to_file(train)
        shuffled[~first].to_file(test)
        masked, plain = (Model(scratch / f"{name} {seed}") for name in ("masked", "plain"))
        masked.add("a", image, train, field="class", mask_band=MASK_BAND, seed=seed)
        plain.add("a", image, train, field="class", seed=seed)
        masked.predict(image, scratch / "map.tif", overwrite=True)
        with rasterio.open(scratch / "map.tif") as source:
            mapped += int(np.count_nonzero(source.read_masks(1)[cloud]))
        judged = ((masked, MASK_BAND), (plain, None), (plain, MASK_BAND))
        results = [own.evaluate(image, test, field="class", mask_band=band) for own, band in judged]
        scores.append([100 * (result["miou"] or 0) for result in results])
    with_mask, without, on_clear = map(mean, zip(*scores, strict=True))
    detail(f"with {with_mask:.1f}; without {without:.1f}, or {on_clear:.1f} on the clear pixels")
    yield Figure("Cloud pixels mapped under the mask", mapped, at_most=0)
    yield Figure("mIoU points that the mask gains", with_mask - without, at_least=0)


def _pixels(folder: Path) -> NDArray[Any]:
    return np.stack([np.array(PIL.Image.open(path)) for path in sorted(folder.iterdir())])


def _forest(tiles: Path) -> NDArray[np.bool_]:
    """Where it finds buildings, among the labelled test pixels."""
    known, tested = (_pixels(tiles / part / "masks") for part in ("train", "test"))
    chosen = np.random.default_rng(0).choice(np.count_nonzero(known), FOREST_PIXELS)
    forest = RandomForestClassifier(TREES, random_state=0, n_jobs=-1)
    forest.fit(
        _pixels(tiles / "train/images")[known > 0][chosen], known[known > 0][chosen] == BUILDING
    )
    packed = _pixels(tiles / "test/images")[tested > 0] @ np.array([2**16, 2**8, 1])
    colours, where = np.unique(packed, return_inverse=True)  # each colour is judged once
    return forest.predict(colours[:, None] >> np.array([16, 8, 0]) & 255)[where]


def _buildings(tiles: Path, folder: Path, **options: Any) -> tuple[float, float]:
    """The error of their area on the test tiles, in %, and their IoU."""

    def lesson(part: str) -> dict[str, Any]:
        images, masks = (tiles / part / kind for kind in ("images", "masks"))
        return {
            "image": images,
            "labels": masks,
            "within": masks,
            "classes": {BUILDING: "building"},
        }

    model = Model(folder)
    model.add(tiles.name, **lesson("train"), **options)
    (_, false), (missed, found) = model.evaluate(**lesson("test"))["confusion"]
    return 100 * ((found + false) / (found + missed) - 1), 100 * found / (found + false + missed)


def target(data: Path, scratch: Path) -> Iterator[Figure]:
    remember_features()
    for name in ("2-whdld", "3-dubai", "5-drone"):
        tiles = data / "landcover" / name
        gap, iou = _buildings(tiles, scratch / name, holdout=0)
        tested = _pixels(tiles / "test/masks")
        truth, guess = tested[tested > 0] == BUILDING, _forest(tiles)
        detail(
            f"{name}: IoU {iou:.1f}; random forest "
            f"{100 * (truth & guess).sum() / (truth | guess).sum():.1f}, with an area of "
            f"{100 * (guess.sum() / truth.sum() - 1):+.1f}%"
        )
        yield Figure(f"Mapped area of buildings against the true one, {name}, %", gap, -10, 10)
        gaps = [_buildings(tiles, scratch / f"{name} {n}", seed=n)[0] for n in range(SEEDS)]
        detail("with the default hold-out, by seed: " + ", ".join(f"{own:+.1f}%" for own in gaps))
