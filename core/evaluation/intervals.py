"""How much a domain's scores depend on which groups happened to be scored.

A Bayesian bootstrap: groups get random weights rather than being drawn, so that no replicate
lacks a rare class.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..manifest import Domain, Manifest, Measured
from ..results import Intervals
from .matrices import column_targets, pooled

REPLICATES = 1000
ENDS = (2.5, 97.5)
MIN_GROUPS, MIN_GROUPS_A_CLASS = 4, 2


def resample(
    manifest: Manifest, domain: Domain, parts: Collection[Measured]
) -> tuple[Intervals, list[Intervals]]:
    """Those of the domain, and those of each of its classes."""
    counts = _by_group(manifest, domain, parts)
    by_class: list[Intervals] = [{} for _ in domain.classes]
    if counts.shape[1] < MIN_GROUPS:
        return {}, by_class
    weights = np.random.default_rng(0).exponential(size=(REPLICATES, counts.shape[1]))
    right, labelled, mapped = weights @ counts
    scored = counts[1].any(0)
    iou = right / np.maximum(labelled + mapped - right, 1e-9)
    for index in np.flatnonzero(np.count_nonzero(counts[1], axis=0) >= MIN_GROUPS_A_CLASS):
        by_class[index]["iou"] = _ends(iou[:, index])
        by_class[index]["recall"] = _ends(right[:, index] / labelled[:, index])
        if counts[2, :, index].any():
            by_class[index]["precision"] = _ends(right[:, index] / mapped[:, index])
    accuracy = _ends(right.sum(1) / labelled.sum(1))
    score = accuracy if manifest.task == "scene" else _ends(iou[:, scored].mean(1))
    return {"score": score, "oa": accuracy}, by_class


def _ends(replicates: NDArray[Any]) -> list[float]:
    return np.percentile(replicates, ENDS).round(6).tolist()


def _by_group(manifest: Manifest, domain: Domain, parts: Collection[Measured]) -> NDArray[Any]:
    """[right, labelled or mapped; group; class], of the very counts that `pooled` adds up."""
    folded = np.array(pooled(manifest, domain, parts)[1])
    tables = [np.zeros((3, 0, len(domain.classes)))]
    for part in parts:
        for key, used in ((part.held, ~folded), (part.folded, folded)):
            if key is None:
                continue
            confusion = manifest.confusions[key]
            cells = np.array(confusion.by_group, dtype=np.int64).reshape(-1, 4)
            group, row, column, count = cells[used[cells[:, 1]]].T
            numbers, group = np.unique(group, return_inverse=True)
            column = np.array(column_targets(confusion, [domain]))[column]
            table = np.zeros((3, len(numbers), len(domain.classes) + 1))
            np.add.at(table[0], (group, row), count * (row == column))
            np.add.at(table[1], (group, row), count)
            np.add.at(table[2], (group, column), count)
            tables.append(table[..., :-1])
    return np.concatenate(tables, axis=1)
