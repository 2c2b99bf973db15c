"""Five tile sets learnt in turn: accuracy, forgetting, speed and memory."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray

from .measure import Figure, Run, detail, landlore, mean_of, peer_seconds

TIMED_TILES = 240


def learn(model: Path, tiles: Path, labels: str) -> Run:
    train = tiles / "train"
    return landlore(
        *("add", model, "--domain", tiles.name, "--holdout", 0, "--image", train / "images"),
        *("--labels", train / labels, "--classes", tiles / "classes.json"),
    )


def test_miou(model: Path, tiles: Path) -> float:
    test = tiles / "test"
    options = ("--domain", tiles.name, "--image", test / "images", "--labels", test / "masks")
    return 100 * landlore("evaluate", model, *options).result["miou"]


def test_maps(model: Path, tiles: Path, output: Path) -> NDArray[Any]:
    options = ("--domain", tiles.name, "--image", tiles / "test" / "images", "--output", output)
    maps = []
    for mapped in landlore("predict", model, *options, "--overwrite").result["files"]:
        with warnings.catch_warnings(action="ignore"), rasterio.open(mapped["file"]) as source:
            maps.append(source.read(1))
    return np.stack(maps)


def masks(data: Path, scratch: Path) -> Iterator[Figure]:
    sets, model = sorted((data / "landcover").iterdir()), scratch / "masks.landlore"
    runs, first_maps = {}, {}
    for tiles in sets:
        runs[tiles] = run = learn(model, tiles, "masks")
        detail(f"{tiles.name}: learnt in {run.seconds:.1f} s and {run.peak_gb:.2f} GB")
        if tiles != sets[-1]:
            first_maps[tiles] = test_maps(model, tiles, scratch / "maps")
    scores = {tiles.name: test_miou(model, tiles) for tiles in sets}
    yield mean_of(scores, "Mean test mIoU from masks", at_least=72)
    changed = sum(
        np.count_nonzero(before != test_maps(model, tiles, scratch / "maps"))
        for tiles, before in first_maps.items()
    )
    yield Figure("Pixels changed in earlier domains' maps", float(changed), at_most=0)

    full = [run for s, run in runs.items() if len(list(s.glob("train/images/*"))) == TIMED_TILES]
    ours = max(run.seconds for run in full)
    peer = peer_seconds("unet")
    detail(f"slowest `add` on {TIMED_TILES} tiles {ours:.1f} s, U-Net {peer:.0f} s")
    yield Figure(f"Learning {TIMED_TILES} tiles, times faster than the U-Net", peer / ours, 100)
    yield Figure("Peak memory learning tiles, GB", max(r.peak_gb for r in runs.values()), at_most=2)
