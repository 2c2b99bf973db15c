"""Sparse labels, and a model that grows: choosing domains, extending and borrowing."""

import shutil
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import mean
from typing import Any

from landlore import Model

from .measure import Figure, detail, mean_of, remember_features


def learn(model: Model, tiles: Path, labels: str, **options: Any) -> Model:
    options = {"image": tiles / "train" / "images", "classes": tiles / "classes.json", **options}
    model.add(tiles.name, labels=tiles / "train" / labels, holdout=0, **options)
    return model


def miou(model: Model, tiles: Path) -> float:
    result = model.evaluate(tiles / "test" / "images", tiles / "test" / "masks", tiles.name)
    return 100 * (result["miou"] or 0)


def megabytes(model: Model) -> float:
    return sum(file.stat().st_size for file in model.path.rglob("*") if file.is_file()) / 1e6


def dabs(data: Path, scratch: Path) -> Iterator[Figure]:
    remember_features()
    sets, model = sorted((data / "landcover").iterdir()), Model(scratch / "model")
    for tiles in sets:
        learn(model, tiles, "dabs")
    yield mean_of({t.name: miou(model, t) for t in sets}, "Mean test mIoU from dabs", at_least=55)


def growth(data: Path, scratch: Path) -> Iterator[Figure]:
    remember_features()
    sets, model = sorted((data / "landcover").iterdir()), Model(scratch / "model")
    sizes = [0.0] + [megabytes(learn(model, tiles, "masks")) for tiles in sets]
    steps = [after - before for before, after in pairwise(sizes)]
    yield Figure("Most growth for a contribution, MB", max(steps), at_most=12)

    def chosen(by: Model, tiles: Path) -> list[Any]:
        return by.predict(tiles / "test" / "images", scratch / "maps", overwrite=True)["files"]

    files = [(tiles.name, file) for tiles in sets for file in chosen(model, tiles)]
    right = 100 * mean(file["domain"] == name for name, file in files)
    yield Figure("Test tiles given their own domain, %", right, at_least=99)
    hinted = 100 * mean("unfamiliar" in file for _, file in files)
    yield Figure("Unfamiliar hint on known sets, %", hinted, at_most=5)

    hints, alone, gains = {}, {}, {}
    for tiles in sets:
        others = Model(shutil.copytree(model.path, scratch / f"without {tiles.name}"))
        others.remove(tiles.name, yes=True)
        hints[tiles.name] = 100 * mean("unfamiliar" in file for file in chosen(others, tiles))
        alone[tiles.name] = miou(learn(Model(scratch / tiles.name), tiles, "dabs"), tiles)
        borrowing = miou(learn(others, tiles, "dabs", same=["built-up=building"]), tiles)
        gains[tiles.name] = borrowing - alone[tiles.name]
    yield mean_of(hints, "Unfamiliar hint on a set left out, %")
    yield mean_of(alone, "Mean test mIoU from dabs alone")
    yield mean_of(gains, "Mean gain from borrowing, mIoU", at_least=2)
    yield Figure("Least gain from borrowing, mIoU", min(gains.values()), at_least=-1)

    gaps = []
    for tiles in sets:
        images, halves = (
            sorted(tiles.glob("train/images/*")),
            Model(scratch / f"{tiles.name} halves"),
        )
        learn(halves, tiles, "masks", image=images[: len(images) // 2])
        learn(halves, tiles, "masks", image=images[len(images) // 2 :], extend=True)
        gaps.append(miou(halves, tiles) - miou(model, tiles))
    detail(", ".join(f"{tiles.name} {gap:+.2f}" for tiles, gap in zip(sets, gaps, strict=True)))
    yield Figure("Largest gap, two halves against at once, mIoU", max(map(abs, gaps)), at_most=0.5)
