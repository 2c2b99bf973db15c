"""The default strategy: frozen features, running sums and one linear solve for each domain."""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import product
from operator import add

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..data.classes import UNLABELLED
from ..data.lesson import Lesson
from ..data.tiles import Tiles
from ..evaluation.metrics import confusion, mean_iou
from ..manifest import Confusion, Contribution, Domain, Manifest
from ..networks.backbone import GRID_SIDE, TAPPED_BLOCKS
from ..networks.local import LocalProjection
from ..progress import Reporter
from ..store import Tensors
from .base import LEARNT_AT, Learnt, Predictor, SegmentStrategy, State, class_weights
from .borrowing import Loan, lenders_for
from .pixels import PixelFeatures, Sample, views_for
from .ridge import Linear, Moments, Sums

# A tie goes to the first of each.
PENALTIES = (3, 1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)
BORROWED_WEIGHTS = (0, 0.1, 0.3)
SAMPLED_AT = 0.8


class Analytic(SegmentStrategy):
    summary = "Learns in seconds from few labels, and forgets nothing."
    remark = (
        "Each domain has its own classifier, which other domains never alter, so with its domain "
        "named a line stays level."
    )

    def learn(self, state: State, lesson: Lesson, reporter: Reporter) -> Learnt:
        domain, new = lesson.domain, lesson.contribution
        local = LocalProjection.random(len(domain.bands.names), new.seed)
        if _head_of(domain) in state:
            local = _parts_of(state[_head_of(domain)], "cpu")[0]
        views = views_for(lesson)
        sample = PixelFeatures(self.features, local).sample(lesson, views, reporter, SAMPLED_AT)

        pixels_a_row = torch.tensor(new.trained) / sample.counts(len(new.trained)).clamp(min=1)
        weights = (class_weights(domain) * pixels_a_row)[sample.labels]
        folds = [sample.folds == fold for fold in sample.folds.unique()]
        by_fold = [
            Sums.of(
                sample.rows[own], sample.labels[own], weights[own] / weights.sum(), len(new.trained)
            )
            for own in folds
        ]
        own_sums = reduce(add, by_fold)
        earlier = [part for part in domain.contributions if part is not new]
        total = reduce(add, _stored_sums(state, domain, earlier), own_sums * _mass(new))
        lenders = lenders_for(lesson.model, domain)
        loan = _loan(state, lesson.model, domain, lenders)

        borrowed = BORROWED_WEIGHTS if lenders else BORROWED_WEIGHTS[:1]
        matrices = np.zeros((len(borrowed), len(PENALTIES), len(new.trained), len(new.trained)))
        jobs = list(product(range(len(folds)), range(len(borrowed))))
        for fold, row in reporter.track(jobs, len(jobs), "Choosing settings", LEARNT_AT):
            others = total - by_fold[fold] * _mass(new)
            taught = others.y > 1e-9 * total.y.sum()
            if taught.sum() > 1:
                moments = loan.lend(others.moments(), borrowed[row])
                matrices[row] += _validate(sample, folds[fold], taught, moments)
        matrices *= pixels_a_row.numpy()[:, None]
        scores = [[mean_iou(matrix) or 0 for matrix in row] for row in matrices]
        row, column = divmod(int(np.argmax(scores)), len(PENALTIES))

        settings = {"penalty": PENALTIES[column], "borrowed": borrowed[row], "views": views}
        parts = [*earlier, new.model_copy(update={"settings": settings})]
        counts = matrices[row, column].round().astype(int).tolist()
        return Learnt(
            {
                _head_of(domain): _head(total, parts, loan, local),
                _sums_of(new): own_sums.to_tensors(),
            },
            settings,
            {new.id: Confusion(counts=counts, columns={domain.id: len(counts)})},
            _lent(lenders, parts),
        )

    def refit(self, state: State, domain: Domain | None) -> Learnt:
        if domain is None:
            return Learnt({})
        parts = domain.contributions
        lenders = lenders_for(self.model, domain)
        total = reduce(add, _stored_sums(state, domain, parts))
        local = _parts_of(state[_head_of(domain)], "cpu")[0]
        head = _head(total, parts, _loan(state, self.model, domain, lenders), local)
        return Learnt({_head_of(domain): head}, lenders=_lent(lenders, parts))

    def parts_behind(self, domain: Domain) -> list[str]:
        return [_head_of(domain)]

    def predictor(self, state: State, domain: Domain) -> Predictor:
        local, linear = _parts_of(state[_head_of(domain)], self.features.device.kind)
        pixels = PixelFeatures(self.features, local)

        def predict(tiles: Tiles) -> NDArray[np.float32]:
            return pixels.scores(tiles, linear, domain.bands.view).cpu().numpy()

        return predict

    def embed(self, state: State, domain: Domain, tiles: Tiles) -> Tensor:
        return self.features.extract(tiles.view).mT.unflatten(2, (GRID_SIDE, GRID_SIDE))

    def parameters(self, state: State) -> int:
        heads = (part.size for d in self.model.domains for part in state[_head_of(d)].values())
        return self.features.parameters(max(TAPPED_BLOCKS)) + sum(heads)


def _head_of(domain: Domain) -> str:
    return f"head/{domain.id}"


def _sums_of(contribution: Contribution) -> str:
    return f"sums/{contribution.id}"


def _mass(contribution: Contribution) -> float:
    """How much it counts. Not its pixels: a few corrections would vanish beside full masks."""
    return math.sqrt(sum(contribution.trained))


def _stored_sums(state: State, domain: Domain, parts: Sequence[Contribution]) -> list[Sums]:
    return [Sums.from_tensors(state[_sums_of(c)], len(domain.classes)) * _mass(c) for c in parts]


def _loan(state: State, model: Manifest, domain: Domain, lenders: Sequence[Domain]) -> Loan:
    def moments_of(lender: Domain) -> Moments:
        return reduce(add, _stored_sums(state, lender, lender.contributions)).moments()

    return Loan(model, domain, lenders, moments_of)


def _lent(lenders: Sequence[Domain], parts: Sequence[Contribution]) -> list[str]:
    return [lender.id for lender in lenders if any(c.settings["borrowed"] for c in parts)]


def _head(
    total: Sums, parts: Sequence[Contribution], loan: Loan, local: LocalProjection
) -> Tensors:
    penalty = math.exp(agreed([(_mass(c), math.log(c.settings["penalty"])) for c in parts]))
    borrowed = agreed([(_mass(c), c.settings["borrowed"]) for c in parts])
    (linear,) = loan.lend(total.moments(), borrowed).solve([penalty])
    bias = torch.where(total.y > 0, linear.bias, -1)  # a class that lost its labels never wins
    head = {
        "weight": linear.weight,
        "bias": bias,
        "local.weight": local.weight,
        "local.bias": local.bias,
    }
    return {name: part.numpy() for name, part in head.items()}


def agreed(choices: Sequence[tuple[float, float]]) -> float:
    """One value from each contribution's mass and choice, in order.

    Later folds had the earlier sums on their training side, so their choice prevails, as far as
    their labels weigh as much as the earlier ones.
    """
    (earlier, value), *later = choices
    for mass, choice in later:
        value += min(1, mass / earlier) * (choice - value)
        earlier += mass
    return value


def _parts_of(head: Tensors, device: str) -> tuple[LocalProjection, Linear]:
    parts = {name: torch.tensor(values, device=device) for name, values in head.items()}
    local = LocalProjection(parts["local.weight"], parts["local.bias"])
    return local, Linear(parts["weight"], parts["bias"])


def _validate(sample: Sample, own: Tensor, taught: Tensor, others: Moments) -> NDArray[np.int64]:
    """[penalty, true, mapped] on a fold's rows, for the classes that the other labels teach."""
    rows, labels = sample.rows[own].float(), sample.labels[own]
    truth = torch.where(taught[labels], labels, UNLABELLED).numpy()
    guesses = (linear(rows).argmax(1).numpy() for linear in others.solve(PENALTIES))
    return np.stack([confusion(truth, guess, len(taught)) for guess in guesses])
