"""Learning from the unlabelled pixels around sparse labels, as a first fit maps them.

Its map follows edges and neighbours, and so is right more often than the fit itself.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from ..data.classes import UNLABELLED
from ..data.lesson import Lesson
from ..data.tiles import to_tiles
from ..progress import Reporter
from .base import favouring_rare
from .pixels import Head, PixelFeatures
from .ridge import Sums

MAX_TILES, PIXELS = 150, 8000
CONTEXT = 0.15  # how much the mean scores of its tile count for a pixel
SURE = 0.5  # a lead from which a guess counts in full


def guessed_sums(
    lesson: Lesson, pixels: PixelFeatures, head: Head, reporter: Reporter, until: float
) -> Sums | None:
    """Their weights add up to 1. None if there is nothing to guess."""
    domain, indexes = lesson.domain, range(0, lesson.size, -(-lesson.size // MAX_TILES))

    def guess(batch: Sequence[int]) -> Iterator[tuple[Tensor, Tensor]]:
        for index in batch:
            patch, target, _ = lesson.example(index)
            tiles, rng = to_tiles([patch], domain.bands), np.random.default_rng(index)
            spare = np.argwhere(patch.valid & (target == UNLABELLED) & lesson.spare(index))
            y, x = rng.permutation(spare)[: PIXELS // len(indexes)].T
            scores = pixels.scores(tiles, head, domain.bands.view)[0].cpu()
            context = scores[:, torch.from_numpy(tiles.valid[0])].mean(1)
            yield pixels.rows(tiles, y, x), scores[:, y, x].T + CONTEXT * context

    found = reporter.track(pixels.features.map(guess, indexes), len(indexes), "Guessing", until)
    rows, scores = map(torch.cat, zip(*found, strict=True))
    best, labels = scores.topk(2)
    shares = torch.bincount(labels[:, 0], minlength=len(domain.classes)) / max(1, len(labels))
    weights = (best[:, 0] - best[:, 1]).clamp(max=SURE) * favouring_rare(shares)[labels[:, 0]]
    if not weights.sum() > 0:
        return None
    return Sums.of(rows, labels[:, 0], weights / weights.sum(), len(domain.classes))
