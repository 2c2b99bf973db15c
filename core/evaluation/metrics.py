"""Metrics from confusion matrices (a row for each true class) and from tables of scores.

All are fractions, and None where undefined. A table has a row for each step and a column for
each domain; it holds None before the domain was learnt, or if it has no score.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Table = Sequence[Sequence[float | None]]


def confusion(truth: NDArray[Any], mapped: NDArray[Any], classes: int) -> NDArray[np.int64]:
    """Count pairs of class indexes. A negative index on either side takes no part."""
    both = (truth >= 0) & (mapped >= 0)
    pairs = truth[both].astype(np.int64) * classes + mapped[both]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return sum(defined) / len(defined) if defined else None


def _ratios(parts: NDArray[Any], wholes: NDArray[Any]) -> list[float | None]:
    return [float(p / whole) if whole else None for p, whole in zip(parts, wholes, strict=True)]


def class_iou(matrix: ArrayLike) -> list[float | None]:
    counts = np.asarray(matrix)
    return _ratios(counts.diagonal(), counts.sum(0) + counts.sum(1) - counts.diagonal())


def class_precision(matrix: ArrayLike) -> list[float | None]:
    return _ratios(np.diagonal(matrix), np.asarray(matrix).sum(0))


def class_recall(matrix: ArrayLike) -> list[float | None]:
    return class_precision(np.transpose(matrix))


def mean_iou(matrix: ArrayLike) -> float | None:
    return mean(class_iou(matrix))


def overall_accuracy(matrix: ArrayLike) -> float | None:
    total = np.asarray(matrix).sum()
    return float(np.trace(matrix) / total) if total else None


def kappa(matrix: ArrayLike) -> float | None:
    accuracy = overall_accuracy(matrix)
    if accuracy is None:
        return None
    shares = np.asarray(matrix) / np.asarray(matrix).sum()
    chance = float(shares.sum(0) @ shares.sum(1))
    return (accuracy - chance) / (1 - chance) if chance < 1 else None


def _earlier(history: Sequence[float | None]) -> list[float]:
    return [] if history[-1] is None else [score for score in history[:-1] if score is not None]


def forgetting(history: Sequence[float | None]) -> float | None:
    """A domain's best earlier score minus its last."""
    earlier = _earlier(history)
    return max(earlier) - (history[-1] or 0) if earlier else None


def mean_forgetting(table: Table) -> float | None:
    """ATF, after the table's last step."""
    return mean(forgetting(history) for history in zip(*table, strict=True))


def backward_transfer(table: Table) -> float | None:
    """BWT as DILRS signs it: first score minus last, so that positive means forgetting."""
    return mean(_earlier(h)[0] - h[-1] for h in zip(*table, strict=True) if _earlier(h))


def delta_m(scores: Sequence[float | None], references: Sequence[float | None]) -> float | None:
    """The mean gain over single-task models, each relative to that model's score."""
    pairs = zip(scores, references, strict=True)
    return mean((own - other) / other for own, other in pairs if own is not None and other)
