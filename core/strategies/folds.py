"""Choosing the penalty and how much to borrow, by fits that did not see the pixels they judge."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..data.classes import UNLABELLED
from ..evaluation.metrics import confusion, mean_iou
from ..evaluation.tally import Tally
from ..manifest import Confusion, Domain
from ..networks.backbone import FEATURES
from ..progress import Reporter
from .borrowing import Loan
from .pixels import Head, Sample
from .ridge import Linear, Sums

# A tie goes to the first of each.
PENALTIES = (3, 1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)
BORROWED_WEIGHTS = (0.1, 0.3)


class Setting(NamedTuple):
    penalty: float
    borrowed: float = 0


def least_penalised(scores: Mapping[Setting, float], alone: Setting) -> Setting:
    """Of the settings that beat it. Lenders restrain a fit better than a penalty does."""
    better = [setting for setting, score in scores.items() if score > scores[alone]]
    return min(better, key=lambda own: (own.penalty, -scores[own]), default=alone)


class Judged(NamedTuple):
    """Labelled pixels, each scored by a fit without its fold."""

    truth: Tensor  # UNLABELLED where no other fold teaches the class
    scores: Tensor  # [pixel, class]
    folds: Tensor
    pixels: Tensor  # how many labelled pixels each stands for

    def confusion(self, domain: Domain) -> Confusion:
        """With the folds as its groups."""
        tally, best = (
            Tally(len(domain.classes), {domain.id: len(domain.classes)}),
            self.scores.topk(2),
        )
        margins = best.values[:, 0] - best.values[:, 1]
        judged = (self.truth, best.indices[:, 0], self.folds, margins, self.pixels)
        tally.add(*(values.numpy() for values in judged))
        return tally.confusion()


class Folds:
    def __init__(self, sample: Sample, trained: Sequence[int], others: Mapping[int, Sums]) -> None:
        """`others` has, for each fold, the sums of everything but that fold."""
        self._sample, self._pixels_a_row = sample, sample.pixels_a_row(trained)
        taught = {fold: sums.y > 1e-9 * sums.y.sum().clamp(min=1) for fold, sums in others.items()}
        self.taught = {fold: own for fold, own in taught.items() if own.sum() > 1}
        self._moments = {fold: others[fold].moments() for fold in self.taught}
        self._fits: dict[Setting, dict[int, Linear]] = {}
        self.scores: dict[Setting, float] = {}

    def choose(self, loan: Loan | None, reporter: Reporter, until: float) -> Setting:
        """Borrowing is tried only near the penalty that is best without it."""
        alone = self.try_out(PENALTIES, 0, None, reporter, until)
        near = PENALTIES[max(0, PENALTIES.index(alone.penalty) - 1) :][:4]
        for weight in BORROWED_WEIGHTS if loan else ():
            self.try_out(near, weight, loan, reporter, until)
        return least_penalised(self.scores, alone)

    def try_out(
        self,
        penalties: Sequence[float],
        weight: float,
        loan: Loan | None,
        reporter: Reporter,
        until: float,
    ) -> Setting:
        """Give the best of all the settings that have been tried."""
        settings, folds = [Setting(penalty, weight) for penalty in penalties], list(self._moments)
        guesses = torch.zeros(len(settings), len(self._sample.labels), dtype=torch.long)
        self._fits |= {setting: {} for setting in settings}
        for fold in reporter.track(folds, len(folds), "Choosing settings", until):
            moments = loan.lend(self._moments[fold], weight) if loan else self._moments[fold]
            own = self._sample.folds == fold
            rows = self._sample.rows[own].float()
            for index, linear in enumerate(moments.solve(penalties, roughly=True)):
                self._fits[settings[index]][fold] = linear
                guesses[index, own] = linear(rows).argmax(1)
        truth, weights = self._truth().numpy(), self._pixels_a_row.numpy()[:, None]
        for setting, guess in zip(settings, guesses.numpy(), strict=True):
            self.scores[setting] = mean_iou(confusion(truth, guess, len(weights)) * weights) or 0
        return max(self.scores, key=self.scores.__getitem__)

    def heads(self, setting: Setting) -> dict[int, Head]:
        means = {fold: own.x_mean[FEATURES:].float() for fold, own in self._moments.items()}
        return {fold: Head(linear, means[fold]) for fold, linear in self._fits[setting].items()}

    def judged(self, setting: Setting) -> Judged:
        rows, labels, folds = self._sample
        scores = torch.zeros(len(labels), len(self._pixels_a_row))
        for fold, linear in self._fits[setting].items():
            scores[folds == fold] = linear(rows[folds == fold].float())
        return Judged(self._truth(), scores, folds, self._pixels_a_row[labels])

    def _truth(self) -> Tensor:
        _, labels, folds = self._sample
        truth = torch.full_like(labels, UNLABELLED)
        for fold, taught in self.taught.items():
            truth = torch.where((folds == fold) & taught[labels], labels, truth)
        return truth
