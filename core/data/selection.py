"""Choosing the groups that are held out, and dealing the others into folds.

Tables are [group, class] and count labels: pixels, or scenes. `free` counts those that are not on
ground that was held out before.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .lesson import FOLDS

MIN_GROUPS = 5  # a class with fewer gives up none
OVERSHOOT = 1.25  # how far past the wanted share a class may go
LAST_RESORT_SHARE = 0.5  # and how far, if it would otherwise have no hold-out

Counts = NDArray[np.int32]


def hold_out(
    labels: Counts,
    free: Counts,
    eligible: NDArray[np.bool_],
    share: float,
    seed: int,
    fit: Callable[[NDArray[np.bool_]], bool],
) -> NDArray[np.bool_]:
    """About `share` of each class, or less until the groups `fit`; 1 makes a pure test set."""
    if share == 0:
        return np.zeros(len(labels), dtype=bool)
    # Ground that was held out before cannot train anyway, so it goes first.
    chance = np.random.default_rng(seed).random(len(labels))
    order = np.lexsort((chance, ~_mostly_held(labels, free)))
    if share < 1:
        scarce = np.count_nonzero(labels, axis=0) < MIN_GROUPS
        order = order[(eligible & ~labels[:, scarce].any(1))[order]]
    while not fit(held := _take(labels, free, order, share)) and share > 1e-3:
        share *= 0.85
    return held


def open_ground(closed: Counts, labels: Counts, free: Counts) -> NDArray[np.bool_]:
    """Groups whose ground no other imagery has taught, or that mostly lie on held-out ground."""
    return ~closed.any(1) | _mostly_held(labels, free)


def _mostly_held(labels: Counts, free: Counts) -> NDArray[np.bool_]:
    return 2 * free.sum(1) < labels.sum(1)


def assign_folds(labels: Counts) -> NDArray[np.int8]:
    """Each group's fold, such that each class is spread over the folds."""
    load = np.zeros((FOLDS, labels.shape[1]), dtype=np.int64)
    fold = np.full(len(labels), -1, dtype=np.int8)
    for index in _rarest_first(labels):
        waiting = np.flatnonzero((labels[:, index] > 0) & (fold < 0))
        for group in waiting[np.argsort(-labels[waiting, index], kind="stable")]:
            fold[group] = np.lexsort((load.sum(1), load[:, index]))[0]
            load[fold[group]] += labels[group]
    return fold


def _take(labels: Counts, free: Counts, order: NDArray[np.intp], share: float) -> NDArray[np.bool_]:
    held = np.zeros(len(labels), dtype=bool)
    taken, lost = np.zeros((2, labels.shape[1]), dtype=np.int64)
    all_labels, all_free = labels.sum(0), free.sum(0)
    for wanted, ceiling in (
        (share * all_labels, OVERSHOOT * share * all_free),
        (np.ones_like(all_labels), max(share, LAST_RESORT_SHARE) * all_free),
    ):
        for index in _rarest_first(labels):
            for group in order[labels[order, index] > 0]:
                if taken[index] >= wanted[index]:
                    break
                if not held[group] and (lost + free[group] <= ceiling)[free[group] > 0].all():
                    held[group] = True
                    taken += labels[group]
                    lost += free[group]
    return held


def _rarest_first(labels: Counts) -> NDArray[np.intp]:
    return np.argsort(np.count_nonzero(labels, axis=0), kind="stable")
