"""Judging a sample's pixels by fits that did not see them, under each penalty."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..data.classes import UNLABELLED
from ..evaluation.metrics import confusion, mean_iou
from ..evaluation.tally import Tally
from ..manifest import Confusion, Domain
from .pixels import Sample
from .ridge import Moments

PENALTIES = (3, 1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)  # a tie goes to the first


class OutOfFold:
    def __init__(self, sample: Sample, trained: Sequence[int]) -> None:
        self._sample, self._pixels_a_row = sample, sample.pixels_a_row(trained).numpy()
        self._truth = torch.full_like(sample.labels, UNLABELLED)
        self._guesses = torch.zeros(len(PENALTIES), len(sample.labels), dtype=torch.long)
        self._margins = torch.zeros(self._guesses.shape)

    def judge(self, fold: int, taught: Tensor, others: Moments) -> None:
        """Only the classes that the other labels teach count."""
        own = self._sample.folds == fold
        rows, labels = self._sample.rows[own].float(), self._sample.labels[own]
        self._truth[own] = torch.where(taught[labels], labels, UNLABELLED)
        for index, linear in enumerate(others.solve(PENALTIES)):
            best = linear(rows).topk(2)
            self._guesses[index, own] = best.indices[:, 0]
            self._margins[index, own] = best.values[:, 0] - best.values[:, 1]

    def scores(self) -> list[float]:
        truth, weights = self._truth.numpy(), self._pixels_a_row[:, None]
        matrices = (confusion(truth, guess, len(weights)) for guess in self._guesses.numpy())
        return [mean_iou(matrix * weights) or 0 for matrix in matrices]

    def confusion(self, index: int, domain: Domain) -> Confusion:
        """Under one of the penalties, with the folds as its groups."""
        tally = Tally(len(domain.classes), {domain.id: len(domain.classes)})
        judged = (self._truth, self._guesses[index], self._sample.folds, self._margins[index])
        truth, guesses, folds, margins = (values.numpy() for values in judged)
        tally.add(truth, guesses, folds, margins, self._pixels_a_row[truth])
        return tally.confusion()
