"""What the model says of itself: how sure it is, and where labels would help it most."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from scipy import ndimage

from landlore import Model

from .measure import Figure, detail, remember_features

BINS = 15
CELL, FIRST_A_CLASS, ROUNDS, PLACES, DRAWS = 16, 2, 5, 8, 2

Spot = tuple[str, int, int]  # a tile's stem, and a cell's top and left


def _read(path: Path | str) -> NDArray[Any]:
    return np.array(PIL.Image.open(path))


def confidence(data: Path, scratch: Path) -> Iterator[Figure]:
    remember_features()
    errors = {}
    for tiles in sorted((data / "landcover").iterdir()):
        model, work = Model(scratch / tiles.name), scratch / f"{tiles.name} maps"
        model.add(tiles.name, tiles / "train/images", tiles / "train/masks", tiles / "classes.json")
        result = model.predict(tiles / "test/images", work / "map", confidence=work / "sure")
        gaps, pixels = np.zeros(BINS), 0
        for file in result["files"]:
            truth = _read(tiles / "test/masks" / f"{Path(file['file']).stem}.png")
            right, sure = (
                (_read(file["file"]) == truth)[truth > 0],
                _read(file["confidence"])[truth > 0] / 100,
            )
            gaps += np.bincount(np.minimum(BINS * sure, BINS - 1).astype(int), right - sure, BINS)
            pixels += len(sure)
        errors[tiles.name] = np.abs(gaps).sum() / pixels
        detail(f"{tiles.name}: {errors[tiles.name]:.3f}, too sure by {-gaps.sum() / pixels:+.3f}")
    yield Figure("Calibration error on the test sets, mean", mean(errors.values()), at_most=0.05)
    yield Figure("Calibration error on the test sets, largest", max(errors.values()), at_most=0.05)


class Labeller:
    """Stands in for an analyst, who labels a cell by copying it from the full masks."""

    def __init__(self, tiles: Path, folder: Path, masks: dict[str, NDArray[Any]]) -> None:
        self._tiles, self._masks, self._folder = tiles, masks, folder
        self._drawn: dict[str, NDArray[Any]] = {}
        (folder / "labels").mkdir(parents=True)
        self._model = Model(folder / "model")
        self._lesson: dict[str, Any] = {
            "image": tiles / "train/images",
            "labels": folder / "labels",
            "classes": tiles / "classes.json",
        }

    def label(self, spots: list[Spot]) -> None:
        for stem, top, left in spots:
            drawn = self._drawn.setdefault(stem, np.zeros_like(self._masks[stem]))
            cell = np.s_[top : top + CELL, left : left + CELL]
            drawn[cell] = self._masks[stem][cell]
            PIL.Image.fromarray(drawn).save(self._folder / "labels" / f"{stem}.png")

    def suggested(self) -> list[Spot]:
        places = self._model.suggest(**self._lesson, count=PLACES)["places"]
        return [(Path(p["file"]).stem, int(p["bounds"][1]), int(p["bounds"][0])) for p in places]

    def miou(self) -> float:
        self._model.add("domain", **self._lesson, holdout=0)
        scores = self._model.evaluate(self._tiles / "test/images", self._tiles / "test/masks")
        return 100 * (scores["miou"] or 0)


def _first_spots(masks: dict[str, NDArray[Any]], rng: np.random.Generator) -> list[Spot]:
    """Cells that one class fills, or fills most of if it is too thin for that."""
    shares: dict[int, dict[Spot, float]] = {}
    for stem, mask in masks.items():
        for code in np.unique(mask[mask > 0]).tolist():
            filled = ndimage.uniform_filter(np.float32(mask == code), CELL)
            for (row, column), share in np.ndenumerate(
                filled[CELL // 2 :: CELL, CELL // 2 :: CELL]
            ):
                shares.setdefault(code, {})[stem, CELL * row, CELL * column] = round(
                    float(share), 1
                )
    return [
        spot
        for own in shares.values()
        for spot in sorted(own, key=lambda spot: own[spot] + rng.random() / 100)[-FIRST_A_CLASS:]
    ]


def _random_spots(masks: dict[str, NDArray[Any]], rng: np.random.Generator) -> list[Spot]:
    stems = rng.choice(list(masks), PLACES).tolist()
    corners = [CELL * rng.integers(len(masks[stem]) // CELL, size=2) for stem in stems]
    return [(stem, int(top), int(left)) for stem, (top, left) in zip(stems, corners, strict=True)]


def suggestions(data: Path, scratch: Path) -> Iterator[Figure]:
    remember_features()
    gains = []
    for tiles in sorted((data / "landcover").iterdir()):
        masks = {path.stem: _read(path) for path in sorted(tiles.glob("train/masks/*"))}
        scores: dict[str, list[float]] = {"suggested": [], "random": []}
        for draw in range(DRAWS):
            rng = np.random.default_rng(draw)
            first = _first_spots(masks, rng)
            for way, own in scores.items():
                labeller = Labeller(tiles, scratch / f"{tiles.name} {draw} {way}", masks)
                labeller.label(first)
                for _ in range(ROUNDS):
                    labeller.label(
                        _random_spots(masks, rng) if way == "random" else labeller.suggested()
                    )
                own.append(labeller.miou())
        detail(
            f"{tiles.name}: " + ", ".join(f"{way} {mean(own):.1f}" for way, own in scores.items())
        )
        gains.append(mean(scores["suggested"]) - mean(scores["random"]))
    yield Figure("mIoU points that suggested labels gain over random ones", mean(gains), at_least=3)
