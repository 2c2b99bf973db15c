"""A model's scores, derived from the confusion matrices in its manifest. Needs no torch."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..manifest import Domain, Manifest, Step
from ..results import ClassScore, DomainReport, Report, Scores, StepReport
from . import metrics

FEW_PIXELS = 30


def scores_of(
    manifest: Manifest,
    domain: Domain,
    matrix: NDArray[np.int64],
    out_of_fold: Sequence[bool] | None = None,
) -> Scores:
    """`out_of_fold` is given for a hold-out, in which a class without labels has no score."""
    pixels = matrix.sum(1).tolist()
    ious = metrics.class_iou(matrix)
    if out_of_fold is not None:
        ious = [iou if count else None for iou, count in zip(ious, pixels, strict=True)]
    precisions, recalls = metrics.class_precision(matrix), metrics.class_recall(matrix)
    classes = [
        ClassScore(
            name=known.name,
            code=known.code,
            colour=manifest.colour(known),
            iou=ious[index],
            precision=precisions[index],
            recall=recalls[index],
            pixels=pixels[index],
            out_of_fold=bool(out_of_fold and out_of_fold[index]),
        )
        for index, known in enumerate(domain.classes)
    ]
    return Scores(
        miou=metrics.mean(ious),
        oa=metrics.overall_accuracy(matrix),
        kappa=metrics.kappa(matrix),
        classes=classes,
        confusion=matrix.tolist(),
    )


def _scores_after(manifest: Manifest, domain: Domain, step: Step) -> Scores:
    """The hold-out's scores; a class that has none there takes its row from the folds."""
    held = np.array(manifest.confusions[step.scores[domain.id]])
    folded = np.zeros_like(held)
    for contribution in domain.contributions:
        folded += np.array(contribution.out_of_fold or 0)
    stand_in = ~held.any(1) & folded.any(1)
    return scores_of(manifest, domain, np.where(stand_in[:, None], folded, held), stand_in.tolist())


def _basis(domain: Domain, scores: Scores) -> str:
    classes = scores["classes"]
    areas = np.sum([contribution.areas for contribution in domain.contributions], axis=0)
    sentences = []
    if held := sum(c["pixels"] for c in classes if not c["out_of_fold"]):
        held_areas = sum(contribution.held_areas for contribution in domain.contributions)
        own = any(contribution.own_test_labels for contribution in domain.contributions)
        source = "of your test labels" if own else "held out from training"
        sentences.append(f"Scored on {held:,} pixels in {held_areas:,} area(s) {source}.")
    folded = [c["name"] for c in classes if c["out_of_fold"]]
    lone = [c["name"] for c, n in zip(classes, areas, strict=True) if c["out_of_fold"] and n == 1]
    few = [c["name"] for c in classes if 0 < c["pixels"] < FEW_PIXELS]
    unscored = [c["name"] for c in classes if not c["pixels"]]
    for names, sentence in (
        (
            folded,
            "Nothing is held out for {}: each label was scored by a fit without it (out of fold).",
        ),
        (lone, "With one labelled area, the score is optimistic for {}."),
        (few, f"Under {FEW_PIXELS} pixels lie behind the score for {{}}."),
        (unscored, "There are too few labels to score {}."),
    ):
        if names:
            which = "all classes" if len(names) == len(classes) else ", ".join(names)
            sentences.append(sentence.format(which))
    return " ".join(sentences)


def _domain_report(manifest: Manifest, domain: Domain) -> DomainReport:
    steps = {step.scores[domain.id]: step for step in manifest.steps if domain.id in step.scores}
    scores = {key: _scores_after(manifest, domain, step) for key, step in steps.items()}
    keys = [step.scores.get(domain.id) for step in manifest.steps]
    history = [scores[key]["miou"] if key else None for key in keys]
    now = scores[manifest.steps[-1].scores[domain.id]]
    return DomainReport(
        name=domain.name,
        bands=len(domain.bands.names),
        resolution=domain.resolution,
        basis=_basis(domain, now),
        history=history,
        forgetting=metrics.forgetting(history),
        **now,
    )


def report_of(manifest: Manifest) -> Report:
    domains = [_domain_report(manifest, domain) for domain in manifest.domains]
    table = list(zip(*(domain["history"] for domain in domains), strict=True))
    names = {domain.id: domain.name for domain in manifest.domains}
    steps = [
        StepReport(
            step=number,
            domain=names[step.domain],
            time=step.time,
            device=step.device,
            mean=metrics.mean(table[number - 1]),
            bwt=metrics.backward_transfer(table[:number]),
            forgetting=metrics.mean_forgetting(table[:number]),
        )
        for number, step in enumerate(manifest.steps, 1)
    ]
    return Report(
        task=manifest.task,
        strategy=manifest.strategy,
        remark=manifest.remark,
        domains=domains,
        steps=steps,
    )
