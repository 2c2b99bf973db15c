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

from ..data.lesson import Lesson
from ..data.tiles import Tiles
from ..manifest import Contribution, Domain, Manifest
from ..networks.backbone import GRID_SIDE, TAPPED_BLOCKS
from ..networks.local import LocalProjection
from ..progress import Reporter
from ..store import Tensors
from .base import LEARNT_AT, Learnt, Predictor, SegmentStrategy, State, class_weights
from .borrowing import Loan, lenders_for
from .folds import PENALTIES, OutOfFold
from .pixels import PixelFeatures, Sample, views_for
from .ridge import Linear, Moments, Sums

BORROWED_WEIGHTS = (0, 0.1, 0.3)  # a tie goes to the first
PREVIEW_SAMPLE = 2000
PREVIEW_SETTINGS = {"penalty": 0.3, "borrowed": 0}  # for a domain whose folds have chosen none yet
SAMPLED_AT = 0.8


class Analytic(SegmentStrategy):
    summary = "Learns in seconds from few labels, and forgets nothing."
    remark = (
        "Each domain has its own classifier, which other domains never alter, so with its domain "
        "named a line stays level."
    )

    def learn(self, state: State, lesson: Lesson, reporter: Reporter) -> Learnt:
        domain, new = lesson.domain, lesson.contribution
        local, views = _local_of(state, lesson), views_for(lesson)
        sample = PixelFeatures(self.features, local).sample(lesson, views, reporter, SAMPLED_AT)
        by_fold = {
            fold: _sums(sample, lesson, sample.folds == fold)
            for fold in sample.folds.unique().tolist()
        }
        own_sums = reduce(add, by_fold.values())
        earlier = [part for part in domain.contributions if part is not new]
        total = reduce(add, _stored_sums(state, domain, earlier), own_sums * _mass(new))
        lenders = lenders_for(lesson.model, domain)
        loan = _loan(state, lesson.model, domain, lenders)

        trials = [
            OutOfFold(sample, new.trained)
            for _ in (BORROWED_WEIGHTS if lenders else BORROWED_WEIGHTS[:1])
        ]
        jobs = list(product(by_fold, range(len(trials))))
        for fold, row in reporter.track(jobs, len(jobs), "Choosing settings", LEARNT_AT):
            others = total - by_fold[fold] * _mass(new)
            taught = others.y > 1e-9 * total.y.sum()
            if taught.sum() > 1:
                trials[row].judge(fold, taught, loan.lend(others.moments(), BORROWED_WEIGHTS[row]))
        row, column = divmod(int(np.argmax([trial.scores() for trial in trials])), len(PENALTIES))

        settings = {"penalty": PENALTIES[column], "borrowed": BORROWED_WEIGHTS[row], "views": views}
        parts = [*earlier, new.model_copy(update={"settings": settings})]
        return Learnt(
            {
                _head_of(domain): _head(total, parts, loan, local),
                _sums_of(new): own_sums.to_tensors(),
            },
            settings,
            {new.id: trials[row].confusion(column, domain)},
            _lent(lenders, parts),
        )

    def preview(self, state: State, lesson: Lesson, reporter: Reporter) -> Predictor:
        domain, new, local = lesson.domain, lesson.contribution, _local_of(state, lesson)
        sample = PixelFeatures(self.features, local).sample(
            lesson, 1, reporter, 0.3, PREVIEW_SAMPLE
        )
        earlier = [part for part in domain.contributions if part is not new]
        own_sums = _sums(sample, lesson, slice(None)) * _mass(new)
        total = reduce(add, _stored_sums(state, domain, earlier), own_sums)
        parts = earlier or [new.model_copy(update={"settings": PREVIEW_SETTINGS})]
        lenders = [other for other in self.model.domains if other.id in domain.lenders]
        head = _head(total, parts, _loan(state, self.model, domain, lenders), local)
        return self.predictor({_head_of(domain): head}, domain)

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


def _local_of(state: State, lesson: Lesson) -> LocalProjection:
    if _head_of(lesson.domain) in state:
        return _parts_of(state[_head_of(lesson.domain)], "cpu")[0]
    return LocalProjection.random(len(lesson.domain.bands.names), lesson.contribution.seed)


def _sums(sample: Sample, lesson: Lesson, rows: Tensor | slice) -> Sums:
    """Of some rows. The whole sample's weights add up to 1."""
    trained = lesson.contribution.trained
    weights = (class_weights(lesson.domain) * sample.pixels_a_row(trained))[sample.labels]
    shares = weights[rows] / weights.sum()
    return Sums.of(sample.rows[rows], sample.labels[rows], shares, len(trained))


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
