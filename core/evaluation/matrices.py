"""Stored confusion matrices, brought to the classes that the model has now."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..manifest import OTHER, Confusion, Domain, Manifest, Measured

Counts = NDArray[np.int64]


def column_targets(confusion: Confusion, domains: Sequence[Domain]) -> list[int]:
    """Where each of its columns lies among the classes of `domains`; -1 for everything else."""
    sizes = [len(domain.classes) for domain in domains]
    starts = dict(zip((domain.id for domain in domains), np.cumsum([0, *sizes]), strict=False))
    return [
        starts[owner] + index if owner in starts else -1
        for owner, count in confusion.columns.items()
        for index in range(count)
    ]


def spread(confusion: Confusion, rows: int, domains: Sequence[Domain]) -> Counts:
    """With a column for each class of `domains`, and a last one for everything else."""
    counts = np.zeros((rows, sum(len(domain.classes) for domain in domains) + 1), dtype=np.int64)
    targets = column_targets(confusion, domains)
    np.add.at(counts[: len(confusion.counts)].T, targets, np.transpose(confusion.counts))
    return counts


def own_and_other(counts: Counts, domain: Domain) -> Confusion:
    return Confusion(counts=counts.tolist(), columns={domain.id: len(domain.classes), OTHER: 1})


def pooled(
    manifest: Manifest,
    domain: Domain,
    parts: Iterable[Measured],
    automatic: bool = False,
    columns: Sequence[Domain] | None = None,
) -> tuple[Counts, list[bool]]:
    """The contributions' hold-outs together, and which rows the folds had to stand in for."""
    shown = columns or [domain]
    held = np.zeros((len(domain.classes), sum(len(d.classes) for d in shown) + 1), dtype=np.int64)
    folded = held.copy()
    for part in parts:
        for total, key in (
            (held, part.automatic if automatic else part.held),
            (folded, part.folded),
        ):
            if key:
                total += spread(manifest.confusions[key], len(domain.classes), shown)
    stand_in = ~held.any(1) & folded.any(1)
    return np.where(stand_in[:, None], folded, held), stand_in.tolist()


def square(counts: Counts) -> Counts:
    """With an empty row for the last column's "everything else"."""
    return np.vstack([counts, np.zeros_like(counts[:1])])
