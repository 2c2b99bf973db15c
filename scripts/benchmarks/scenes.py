"""Three scene sets learnt in turn, and labelled with no domain given."""

import csv
import time
from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path
from statistics import mean

from landlore import Model
from landlore.requests import DEFAULT_HOLDOUT

from .growth import megabytes
from .measure import Figure, detail, mean_of, peer_seconds, remember_features


def learn(folder: Path, sets: Sequence[Path], holdout: float = DEFAULT_HOLDOUT) -> Model:
    model = Model(folder)
    for scenes in sets:
        model.add(scenes.name, scenes / "train", task="scene", holdout=holdout, device="cpu")
    return model


def accuracies(model: Model, sets: Sequence[Path]) -> dict[str, float]:
    """A label counts only with the right domain."""
    found, table = {}, model.path.with_suffix(".csv")
    for scenes in sets:
        model.predict(scenes / "test", table, overwrite=True, device="cpu")
        with table.open(encoding="utf-8") as file:
            given = [(r["domain"], r["label"], Path(r["file"])) for r in csv.DictReader(file)]
        found[scenes.name] = 100 * mean(
            (domain, label) == (scenes.name, path.parent.name) for domain, label, path in given
        )
    return found


def scenes(data: Path, scratch: Path) -> Iterator[Figure]:
    sets = sorted((data / "scenes").iterdir())
    images = sum(len(list(scenes.glob("train/*/*"))) for scenes in sets)
    began = time.perf_counter()  # before torch is loaded
    remember_features()
    model = learn(scratch / "model", sets)
    ours, peer = time.perf_counter() - began, peer_seconds("resnet", images)
    detail(f"{images} scenes in {ours:.0f} s, ResNet-34 {peer:.0f} s")
    yield Figure("Learning scenes, times faster than the ResNet-34", peer / ours, at_least=5)
    yield (first := mean_of(accuracies(model, sets), "AT, with the default hold-out", at_least=88))

    whole = learn(scratch / "whole", sets, holdout=0)
    yield mean_of(accuracies(whole, sets), "AT, with no hold-out", at_least=88)
    yield Figure("Growth for a scene, KB", 1000 * megabytes(whole) / images, at_most=50)

    others = list(permutations(sets))[1:]
    scores = [
        mean(accuracies(learn(scratch / f"order{i}", o), sets).values())
        for i, o in enumerate(others)
    ]
    yield Figure(
        "Largest change in AT with the order",
        max(abs(s - first.value) for s in scores),
        at_most=0.3,
    )
