"""The default strategy: frozen features, running sums and one linear solve for each domain."""

from functools import reduce
from operator import add
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..data.classes import UNLABELLED
from ..data.lesson import Lesson
from ..data.tiles import Tiles
from ..evaluation.metrics import confusion, mean_iou
from ..manifest import Domain
from ..networks.features import Features
from ..networks.local import LocalProjection
from ..progress import Reporter
from .base import LEARNT_AT, Learnt, Predictor, State
from .pixels import PixelFeatures, Sample, views_for
from .ridge import Linear, Sums

PENALTIES = (3, 1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)  # a tie goes to the first
SAMPLED_AT = 0.8


class Analytic:
    remark: ClassVar[str] = (
        "This model gives each domain its own classifier, which later domains never alter, so "
        "its scores stay level."
    )

    def __init__(self, features: Features) -> None:
        self._features = features

    def learn(self, state: State, lesson: Lesson, reporter: Reporter) -> Learnt:
        local = LocalProjection.random(len(lesson.domain.bands.names), lesson.seed)
        views = views_for(lesson)
        sample = PixelFeatures(self._features, local).sample(lesson, views, reporter, SAMPLED_AT)

        pixels = torch.tensor(lesson.class_pixels, dtype=torch.float32)
        weights = _row_weights(sample.labels, pixels)
        folds = [sample.folds == fold for fold in sample.folds.unique()]
        by_fold = [
            Sums.of(sample.rows[own], sample.labels[own], weights[own], len(pixels))
            for own in folds
        ]
        sums = reduce(add, by_fold)
        matrices = np.zeros((len(PENALTIES), len(pixels), len(pixels)))
        jobs = zip(folds, by_fold, strict=True)
        for own, own_sums in reporter.track(jobs, len(folds), "Choosing settings", LEARNT_AT):
            matrices += _validate(sample, own, sums - own_sums)
        matrices = _as_pixel_counts(matrices, sample.labels, pixels)
        best = int(np.argmax([mean_iou(matrix) or 0 for matrix in matrices]))

        (linear,) = sums.solve([PENALTIES[best]])
        head = {
            "weight": linear.weight,
            "bias": linear.bias,
            "local.weight": local.weight,
            "local.bias": local.bias,
        }
        return Learnt(
            parts={
                _head_of(lesson.domain): {name: part.numpy() for name, part in head.items()},
                f"sums/{lesson.contribution}": sums.to_tensors(),
            },
            settings={"penalty": PENALTIES[best], "views": views},
            out_of_fold=matrices[best].round().astype(int).tolist(),
        )

    def parts_behind(self, domain: Domain) -> list[str]:
        return [_head_of(domain)]

    def predictor(self, state: State, domain: Domain) -> Predictor:
        device = self._features.device.kind
        head = {k: torch.tensor(v, device=device) for k, v in state[_head_of(domain)].items()}
        local = LocalProjection(head["local.weight"], head["local.bias"])
        pixels, linear = PixelFeatures(self._features, local), Linear(head["weight"], head["bias"])

        def predict(tiles: Tiles) -> NDArray[np.float32]:
            return pixels.scores(tiles, linear, domain.bands.view).cpu().numpy()

        return predict


def _head_of(domain: Domain) -> str:
    return f"head/{domain.id}"


def _pixels_a_row(labels: Tensor, pixels: Tensor) -> Tensor:
    """How many labelled pixels one sampled row of each class stands for."""
    return pixels / torch.bincount(labels, minlength=len(pixels)).clamp(min=1)


def _row_weights(labels: Tensor, pixels: Tensor) -> Tensor:
    """Weights that sum to 1, undo the sampling, and favour rare classes as ERFNet's do."""
    class_weights = 1 / torch.log(1.1 + pixels / pixels.sum())
    weights = (class_weights * _pixels_a_row(labels, pixels))[labels]
    return weights / weights.sum()


def _validate(sample: Sample, own: Tensor, others: Sums) -> NDArray[np.int64]:
    """[penalty, true, mapped] on a fold's rows, for the classes that the other folds teach."""
    classes = len(others.y)
    taught = torch.bincount(sample.labels[~own], minlength=classes) > 0
    if taught.sum() < 2:
        return np.zeros((len(PENALTIES), classes, classes), dtype=np.int64)
    rows, labels = sample.rows[own].float(), sample.labels[own]
    truth = torch.where(taught[labels], labels, UNLABELLED).numpy()
    guesses = (linear(rows).argmax(1).numpy() for linear in others.solve(PENALTIES))
    return np.stack([confusion(truth, guess, classes) for guess in guesses])


def _as_pixel_counts(
    matrices: NDArray[np.float64], labels: Tensor, pixels: Tensor
) -> NDArray[np.float64]:
    return matrices * _pixels_a_row(labels, pixels).numpy()[:, None]
