"""A model's scores, derived from the confusion matrices in its manifest. Needs no torch."""

from collections.abc import Collection, Sequence

import numpy as np

from ..manifest import Domain, Manifest, Measured, Step
from ..networks.editions import size_of
from ..results import (
    ClassLabel,
    ClassScore,
    ContributionReport,
    DomainReport,
    Overall,
    Report,
    Scores,
    StepReport,
    TargetScore,
)
from . import metrics
from .basis import basis
from .intervals import resample
from .matrices import Counts, pooled, square


def scores_of(
    manifest: Manifest,
    domain: Domain,
    counts: Counts,
    out_of_fold: Sequence[bool] | None = None,
    pixel_area: float | None = None,
) -> Scores:
    """`counts` has a last column for other classes.

    `out_of_fold` is given for a hold-out, in which a class without labels has no score.
    """
    matrix, live = square(counts), domain.live_classes()
    labels = counts.sum(1).tolist()
    ious = metrics.class_iou(matrix)[:-1]
    if out_of_fold is not None:
        ious = [iou if count else None for iou, count in zip(ious, labels, strict=True)]
    precisions, recalls = metrics.class_precision(matrix), metrics.class_recall(matrix)
    classes = [
        ClassScore(
            name=domain.classes[index].name,
            code=domain.classes[index].code,
            colour=manifest.colour(domain.classes[index]),
            iou=ious[index],
            precision=precisions[index],
            recall=recalls[index],
            labels=labels[index],
            out_of_fold=bool(out_of_fold and out_of_fold[index]),
            intervals={},
        )
        for index in live
    ]
    miou, accuracy = metrics.mean(ious), metrics.overall_accuracy(matrix)
    scene = manifest.task == "scene"
    return Scores(
        score=accuracy if scene else miou,
        miou=miou,
        oa=accuracy,
        kappa=metrics.kappa(matrix),
        intervals={},
        classes=classes,
        target=None if scene else _target(domain, counts, pixel_area),
        confusion=counts[live][:, [*live, -1] if scene else live].tolist(),
    )


def _target(domain: Domain, counts: Counts, pixel_area: float | None) -> TargetScore | None:
    if (index := domain.target) is None:
        return None
    return TargetScore(
        name=domain.classes[index].name,
        mapped_area=float(counts[:, index].sum() * (pixel_area or 1)),
        true_area=float(counts[index].sum() * (pixel_area or 1)),
        in_metres=pixel_area is not None,
    )


class _History:
    """One domain's scores after each step."""

    def __init__(self, manifest: Manifest, domain: Domain) -> None:
        self._manifest, self.domain = manifest, domain
        self.parts = [
            {key: part for key, part in step.scores.items() if part.domain == domain.id}
            for step in manifest.steps
        ]
        self._known: dict[tuple[object, ...], Scores] = {}

    def scores(self, parts: Collection[Measured], automatic: bool = False) -> Scores:
        key = tuple((part.automatic if automatic else part.held, part.folded) for part in parts)
        if key not in self._known:
            counts, folded = pooled(self._manifest, self.domain, parts, automatic)
            pixel_area = self.domain.resolution and self.domain.resolution**2
            self._known[key] = scores_of(self._manifest, self.domain, counts, folded, pixel_area)
        return self._known[key]

    def line(self, automatic: bool = False) -> list[float | None]:
        return [
            self.scores(parts.values(), automatic)["score"]
            if any(part.automatic or not automatic for part in parts.values())
            else None
            for parts in self.parts
        ]

    def comparable(self, last: int) -> list[float | None]:
        """How much higher each step scored than `last`, on the contributions that both had.

        An extension brings a new hold-out, and a harder one is not forgetting.
        """
        now, differences = self.parts[last], []
        for parts in self.parts[: last + 1]:
            shared = [key for key in parts if key in now]
            then, later = (self.scores([at[key] for key in shared])["score"] for at in (parts, now))
            differences.append(None if then is None or later is None else then - later)
        return differences


def _domain_report(manifest: Manifest, history: _History) -> DomainReport:
    domain, now = history.domain, history.scores(history.parts[-1].values())
    now["intervals"], by_class = resample(manifest, domain, history.parts[-1].values())
    for score, index in zip(now["classes"], domain.live_classes(), strict=True):
        score["intervals"] = by_class[index]
    return DomainReport(
        name=domain.name,
        bands=len(domain.bands.names),
        resolution=domain.resolution,
        native_resolution=domain.native,
        contributions=[
            ContributionReport(
                id=part.id,
                images=part.images,
                labels=sum(part.trained),
                seed=part.seed,
                settings=part.settings,
            )
            for part in domain.contributions
        ],
        borrowed_from=[other.name for other in manifest.domains if other.id in domain.lenders],
        basis=basis(domain, now, manifest.task),
        history=history.line(),
        automatic=history.line(automatic=True),
        forgetting=metrics.forgetting(history.comparable(len(manifest.steps) - 1)),
        **now,
    )


def _score_before(manifest: Manifest, step: Step) -> float | None:
    if step.before is None:
        return None
    matrix = square(np.array(manifest.confusions[step.before].counts))
    if manifest.task == "scene":
        return metrics.overall_accuracy(matrix)
    return metrics.mean(
        iou for iou, row in zip(metrics.class_iou(matrix), matrix, strict=True) if row.any()
    )


def live_columns(manifest: Manifest) -> list[tuple[int, Domain, int]]:
    """The overall matrix's classes: the column among all, the domain, and the index there."""
    pairs = [(domain, index) for domain in manifest.domains for index in range(len(domain.classes))]
    live = {domain.id: set(domain.live_classes()) for domain in manifest.domains}
    return [
        (at, domain, index) for at, (domain, index) in enumerate(pairs) if index in live[domain.id]
    ]


def _overall(manifest: Manifest, histories: Sequence[_History]) -> Overall:
    rows = [
        pooled(manifest, h.domain, h.parts[-1].values(), columns=manifest.domains)[0]
        for h in histories
    ]
    matrix, live = square(np.vstack(rows)), live_columns(manifest)
    shown = [column for column, *_ in live]
    return Overall(
        classes=[ClassLabel(domain=d.name, name=d.classes[index].name) for _, d, index in live],
        confusion=matrix[shown][:, shown].tolist(),
        oa=metrics.overall_accuracy(matrix),
        kappa=metrics.kappa(matrix),
    )


def report_of(manifest: Manifest) -> Report:
    histories = [_History(manifest, domain) for domain in manifest.domains]
    domains = [_domain_report(manifest, history) for history in histories]
    names = {domain.id: domain.name for domain in manifest.domains}
    steps = []
    for index, step in enumerate(manifest.steps):
        table = list(zip(*(h.comparable(index) for h in histories if h.parts[index]), strict=True))
        steps.append(
            StepReport(
                step=index + 1,
                action=step.action,
                domain=names.get(step.domain, step.name),
                time=step.time,
                device=step.device,
                before=_score_before(manifest, step),
                mean=metrics.mean(domain["history"][index] for domain in domains),
                bwt=metrics.backward_transfer(table),
                forgetting=metrics.mean_forgetting(table),
            )
        )
    return Report(
        task=manifest.task,
        strategy=manifest.strategy,
        remark=manifest.remark,
        preset=manifest.preset,
        settings=manifest.settings,
        trains=manifest.trains,
        backbone=manifest.backbone.name,
        backbone_size=size_of(manifest.backbone),
        can_preview=manifest.previews,
        can_explain=manifest.explains,
        can_extend=manifest.extendable,
        can_undo=bool(manifest.steps and manifest.steps[-1].undo),
        can_remove=manifest.removable,
        domains=domains,
        steps=steps,
        overall=_overall(manifest, histories) if manifest.task == "scene" and histories else None,
    )
