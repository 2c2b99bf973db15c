"""The default strategy for scenes: one kernel ridge regression over all domains' classes.

The model keeps a row of features for each scene and solves afresh at each step, so the result
does not depend on the order of the domains. A Gaussian kernel is the limit of random hidden
units, and there is no projection to store.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ..data.imagery import Patch
from ..data.lesson import Lesson
from ..data.tiles import colour_view, standardised
from ..evaluation.tally import Tally
from ..manifest import Bands, Confusion, Domain, Manifest
from ..networks.backbone import SCENE_BLOCKS
from ..progress import Reporter
from ..store import Tensors
from .base import LEARNT_AT, Classifier, Guesses, Learnt, Rows, SceneStrategy, State

HEAD = "scene head"
BAND_SLOTS = 32  # for the means and deviations of bands that the backbone does not see
SHARPNESS, PENALTY = 0.6, 0.002
MAX_ROWS = 6000  # in the solve, evenly among the classes
TEMPERATURES = (2, 4, 6, 8, 11, 15, 20, 30)
UNFAMILIAR_QUANTILE, UNFAMILIAR_AT_MOST = 0.05, 0.5


class _Rows(NamedTuple):
    features: Tensor
    columns: Tensor  # each row's class, among all domains'
    folds: Tensor
    owners: list[str]  # each row's contribution


class AnalyticScenes(SceneStrategy):
    summary = "Learns in seconds from few labels, whatever the order, and keeps no training image."
    remark = (
        "One classifier serves all domains, so later classes compete with earlier ones, and "
        "scores can fall."
    )

    def describe(self, patches: Sequence[Patch], lens: Bands) -> NDArray[np.float16]:
        deep = self.features.describe([colour_view(patch, lens) for patch in patches])
        spectral = np.zeros((len(patches), 2, BAND_SLOTS))
        unseen = np.setdiff1d(np.arange(len(lens.names)), lens.view)
        for row, patch in zip(spectral, patches, strict=True):
            if unseen.size:
                pixels = standardised(patch, lens)[unseen][:, patch.valid]
                np.add.at(row.T, unseen % BAND_SLOTS, np.stack([pixels.mean(1), pixels.std(1)], 1))
        return np.hstack([deep.cpu().numpy(), spectral.reshape(len(patches), -1)]).astype(
            np.float16
        )

    def learn(self, state: State, lesson: Lesson, reporter: Reporter) -> Learnt:
        def rows_of(indexes: Sequence[int]) -> list[tuple[NDArray[np.float16], int, int]]:
            examples = [lesson.example(index) for index in indexes]
            rows = self.describe([example.patch for example in examples], lesson.domain.lens)
            return [
                (row, int(e.target), int(e.fold)) for row, e in zip(rows, examples, strict=True)
            ]

        described = self.features.map(rows_of, range(lesson.size))
        parts = zip(*reporter.track(described, lesson.size, "Learning", LEARNT_AT), strict=True)
        own = dict(zip(("features", "labels", "folds"), map(np.array, parts), strict=True))
        name = f"rows/{lesson.contribution.id}"
        reporter.stage("Solving")
        fitted = self.refit({**state, name: own}, lesson.domain)
        return Learnt({**fitted.parts, name: own}, out_of_fold=fitted.out_of_fold)

    def refit(self, state: State, domain: Domain | None) -> Learnt:
        model = self.model
        columns = {known.id: len(known.classes) for known in model.domains}
        if not columns:
            return Learnt({HEAD: {}})
        rows = _gather(state, model)
        features = rows.features.float()
        mean, deviation = features.mean(0), features.std(0)
        scale = torch.where(deviation > 0, 1 / deviation, 0)
        # However few they are, those bands together count as much as the deep features.
        deep, spectral = scale[: -2 * BAND_SLOTS], scale[-2 * BAND_SLOTS :]
        spectral *= (len(deep) / spectral.count_nonzero().clamp(min=1)).sqrt()
        points = functional.normalize(features.sub_(mean).mul_(scale), dim=1)
        kernel = _kernel(points, points)
        targets = functional.one_hot(rows.columns, sum(columns.values())).float()

        scores, scored = torch.zeros_like(targets), torch.zeros(len(targets), dtype=torch.bool)
        for fold in rows.folds.unique():
            own = rows.folds == fold
            if not own.all():
                scores[own] = kernel[own][:, ~own] @ _solve(kernel[~own][:, ~own], targets[~own])
                scored |= own & torch.isin(rows.columns, rows.columns[~own])
        temperature, familiar_above = _calibrate(scores[scored], rows.columns[scored])
        head = {
            "mean": mean,
            "scale": scale,
            "weights": _solve(kernel, targets) * temperature,
            "familiar_above": torch.tensor([familiar_above]),
        }
        folded = _by_contribution(model, columns, rows, scores.argmax(1), scored)
        return Learnt(
            {HEAD: {name: part.numpy() for name, part in head.items()}}, out_of_fold=folded
        )

    def classifier(self, state: State) -> Classifier:
        head = {name: torch.tensor(values) for name, values in state[HEAD].items()}

        def placed(features: Tensor) -> Tensor:
            return functional.normalize((features.float() - head["mean"]) * head["scale"], dim=1)

        points = placed(_gather(state, self.model).features)

        def classify(rows: Rows, _tasks: object) -> Guesses:
            logits = _kernel(placed(torch.tensor(rows)), points) @ head["weights"]
            return Guesses(logits.numpy(), float(head["familiar_above"]))

        return classify

    def embed(self, state: State, rows: Rows) -> Tensor:
        return torch.tensor(rows).float()

    def parameters(self, state: State) -> int:
        own = _gather(state, self.model).features.numel() + state[HEAD]["weights"].size
        return self.features.parameters(max(SCENE_BLOCKS)) + own


def _gather(state: State, model: Manifest) -> _Rows:
    parts: list[Tensors] = []
    owners: list[str] = []
    offset = 0
    for domain in model.domains:
        for contribution in domain.contributions:
            own = state[f"rows/{contribution.id}"]
            parts.append({**own, "labels": own["labels"] + offset})
            owners += [contribution.id] * len(own["labels"])
        offset += len(domain.classes)
    features, columns, folds = (
        np.concatenate([part[name] for part in parts]) for name in ("features", "labels", "folds")
    )
    kept = np.arange(len(columns))
    if len(kept) > MAX_ROWS:
        # The newest of each class, so that corrections are never the ones left out.
        each = MAX_ROWS // len(np.unique(columns))
        kept = np.concatenate([kept[columns == column][-each:] for column in np.unique(columns)])
    tensors = (torch.from_numpy(array[kept]) for array in (features, columns, folds))
    return _Rows(next(tensors), next(tensors), next(tensors), [owners[index] for index in kept])


def _kernel(points: Tensor, others: Tensor) -> Tensor:
    return (points @ others.T).sub_(1).mul_(SHARPNESS).exp_()


def _solve(kernel: Tensor, targets: Tensor) -> Tensor:
    penalised = kernel.double()
    penalised.diagonal().add_(PENALTY)
    return torch.cholesky_solve(targets.double(), torch.linalg.cholesky(penalised)).float()


def _calibrate(scores: Tensor, truth: Tensor) -> tuple[float, float]:
    """From out-of-fold scores: the factor that makes them logits, and a low best logit."""
    if not len(truth):
        return TEMPERATURES[0], 0
    # Smoothing keeps a few flawless folds from claiming certainty.
    smoothing = 1 / (len(truth) + 1)
    losses = [
        functional.cross_entropy(scores * t, truth, label_smoothing=smoothing) for t in TEMPERATURES
    ]
    temperature = TEMPERATURES[int(torch.stack(losses).argmin())]
    low = min(UNFAMILIAR_AT_MOST, float(scores.amax(1).quantile(UNFAMILIAR_QUANTILE)))
    return temperature, temperature * low


def _by_contribution(
    model: Manifest, columns: dict[str, int], rows: _Rows, guesses: Tensor, scored: Tensor
) -> dict[str, Confusion]:
    found, offset, owners = {}, 0, np.array(rows.owners)
    for domain in model.domains:
        for contribution in domain.contributions:
            own = scored & torch.from_numpy(owners == contribution.id)
            tally = Tally(len(domain.classes), columns)
            tally.add(rows.columns[own] - offset, guesses[own], rows.folds[own])
            found[contribution.id] = tally.confusion()
        offset += len(domain.classes)
    return found
