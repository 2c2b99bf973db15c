"""Counting guesses against labels: in all, by group, and by how clearly each guess won."""

from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

from ..manifest import Confusion
from .calibration import BINS, bins_of


class Tally:
    def __init__(self, rows: int, columns: dict[str, int]) -> None:
        self.counts = np.zeros((rows, sum(columns.values())), dtype=np.int64)
        self._columns = columns
        self._by_group: Counter[tuple[int, int, int]] = Counter()
        self._by_margin = np.zeros((BINS, 2))

    def add(
        self,
        truth: ArrayLike,
        given: ArrayLike,
        groups: ArrayLike,
        margins: ArrayLike | None = None,
        weights: ArrayLike = 1,
    ) -> None:
        """Labels below 0 take no part. `weights` are the pixels that each label stands for."""
        labelled = np.asarray(truth) >= 0
        group, row, column, weight = (
            np.broadcast_to(values, labelled.shape)[labelled]
            for values in (groups, truth, given, weights)
        )
        cell = row.astype(np.int64) * self.counts.shape[1] + column
        keys, where = np.unique(group.astype(np.int64) * self.counts.size + cell, False, True)
        for key, total in zip(keys.tolist(), np.bincount(where, weight).tolist(), strict=True):
            number, at = divmod(key, self.counts.size)
            self.counts.flat[at] += round(total)
            self._by_group[number, *divmod(at, self.counts.shape[1])] += round(total)
        if margins is not None:
            slots = 2 * bins_of(np.asarray(margins)[labelled]) + (row != column)
            self._by_margin += np.bincount(slots, weight, 2 * BINS).reshape(BINS, 2)

    def confusion(self) -> Confusion:
        outcomes = self._by_margin.round().astype(int).tolist()
        return Confusion(
            counts=self.counts.tolist(),
            columns=self._columns,
            by_group=[(*key, count) for key, count in sorted(self._by_group.items()) if count],
            by_margin=[(at, *pair) for at, pair in enumerate(outcomes) if any(pair)],
        )
