"""Where labels are complete: how much each term of a score counts, and each class's offset.

They are fitted on whole maps made out of fold, since following edges wears small things down.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..data.classes import UNLABELLED
from ..data.lesson import FOLDS, Lesson
from ..data.tiles import to_tiles
from ..progress import Reporter
from .folds import Judged
from .pixels import PLAIN_GAINS, Head, PixelFeatures

MAX_TILES, MAX_SCORES = 240, 600_000
LEAST_AREAS = 2 * FOLDS  # of each class, for its gains to mean anything
SHARPNESS, RARE_BELOW, PENALTY, ITERATIONS = 5, 1.3, 1e-3, 30  # of the logistic fit
ROUNDS = 6
# One threshold maps too much of a class where it is dense, and too little where it is scattered.
# Taking this much of the blurred term away evens that out, but overdoes it with fewer areas.
BLURRED, CROWDING, CROWDED_AREAS = 3, 0.3, 48
SECOND_PASS = 0.04  # of the progress bar


def finish_for(
    lesson: Lesson,
    pixels: PixelFeatures,
    whole: Head,
    heads: Mapping[int, Head],
    taught: Mapping[int, Tensor],
    reporter: Reporter,
    until: float,
) -> tuple[Tensor, Judged] | None:
    """[term, class] for the `whole` fit, with the offsets as a last row; and the labels as the
    folds' `heads` score them."""
    classes, live, areas = (
        lesson.domain.classes,
        lesson.domain.live_classes(),
        lesson.contribution.areas,
    )
    least = min(areas[index] for index in live)
    # Among many classes and no background, a favoured rare class overlaps its labels better.
    by_area = len(classes) == 2 or any(own.is_background for own in classes)
    if not (lesson.complete and heads and least >= (1 if by_area else LEAST_AREAS)):
        return None
    first = until - SECOND_PASS * by_area
    truth, terms, folds, stands_for = _mapped(lesson, pixels, heads, taught, reporter, first)
    known = truth != UNLABELLED
    if not set(live) <= set(truth[known].unique().tolist()):
        return None
    finish = plain_finish(len(classes))
    if least >= LEAST_AREAS:
        finish = _fitted(terms[known], truth[known], finish)
    if by_area and least >= CROWDED_AREAS:
        finish[BLURRED] -= CROWDING
    scores = _finished(terms, finish)
    if by_area:
        seen = _mapped(lesson, pixels, dict.fromkeys(heads, whole), taught, reporter, until).scores
        offsets = matching_offsets(scores[known], truth[known])
        finish[-1] += for_whole_fit(offsets, _finished(seen[known], finish), truth[known])
        scores += offsets
    return finish, Judged(truth, scores, folds, stands_for)


def _finished(terms: Tensor, finish: Tensor) -> Tensor:
    return (terms * finish[:-1]).sum(1) + finish[-1]


def plain_finish(classes: int) -> Tensor:
    return torch.tensor([*PLAIN_GAINS, 0.0])[:, None].repeat(1, classes)


def _mapped(
    lesson: Lesson,
    pixels: PixelFeatures,
    heads: Mapping[int, Head],
    taught: Mapping[int, Tensor],
    reporter: Reporter,
    until: float,
) -> Judged:
    """A sample of the labelled pixels, with scores [pixel, term, class] by their fold's head."""
    domain, labelled = lesson.domain, sum(lesson.contribution.trained)
    indexes = range(0, lesson.size, -(-lesson.size // MAX_TILES))
    rate = min(1, MAX_SCORES / len(domain.classes) / labelled * indexes.step)

    def judge(batch: Sequence[int]) -> Iterator[list[Judged]]:
        for index in batch:
            (patch, target, folds), found = lesson.example(index), []
            chosen = np.random.default_rng(index).random(target.shape) < rate
            tile = to_tiles([patch], domain.bands)
            for fold, head in heads.items():
                y, x = np.nonzero(chosen & (target != UNLABELLED) & (folds == fold))
                terms = torch.empty(0, len(PLAIN_GAINS), len(domain.classes))
                if y.size:
                    planes = pixels.terms(tile, head, domain.bands.view)
                    terms = torch.stack([own[0][:, y, x].T for own in planes], 1).cpu()
                labels = torch.from_numpy(target[y, x]).long()
                truth = torch.where(taught[fold][labels], labels, UNLABELLED)
                stands_for = torch.full(truth.shape, indexes.step / rate)
                found.append(Judged(truth, terms, torch.full_like(truth, fold), stands_for))
            yield found

    tiles = reporter.track(pixels.features.map(judge, indexes), len(indexes), "Finishing", until)
    return Judged(*map(torch.cat, zip(*(own for found in tiles for own in found), strict=True)))


@torch.enable_grad()
def _fitted(terms: Tensor, truth: Tensor, plain: Tensor) -> Tensor:
    shares = torch.bincount(truth, minlength=plain.shape[1]) / len(truth)
    weights, by_term = 1 / torch.log(RARE_BELOW + shares), terms.transpose(0, 1).contiguous()
    common = (SHARPNESS * plain[:-1, :1]).requires_grad_()
    own = torch.zeros_like(plain, requires_grad=True)
    optimiser = torch.optim.LBFGS([common, own], max_iter=ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        logits = (by_term * (common + own[:-1])[:, None]).sum(0) + own[-1]
        value = functional.cross_entropy(logits, truth, weights) + PENALTY * own[:-1].square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    finish = torch.cat([common + own[:-1], own[-1:]]).detach()
    deep = finish[[0, 2, 3]].sum(0).mean()  # dividing by it brings scores back to about 0 to 1
    return finish / deep if deep > 0 else plain


def matching_offsets(scores: Tensor, truth: Tensor) -> Tensor:
    """For each class in turn, the offset at which it wins as many pixels as it has."""
    offsets = torch.zeros(scores.shape[1])
    counts = torch.bincount(truth, minlength=len(offsets)).tolist()
    for index in [*range(len(offsets))] * ROUNDS:
        if 0 < counts[index] < len(scores):
            rivals = (scores + offsets).index_fill(1, torch.tensor(index), -torch.inf).amax(1)
            needed = rivals - scores[:, index]
            ends = [needed.kthvalue(counts[index] + past).values for past in (0, 1)]
            offsets[index] = (ends[0] + ends[1]) / 2
    return offsets - offsets.mean()


def for_whole_fit(offsets: Tensor, scores: Tensor, truth: Tensor) -> Tensor:
    """The folds' offsets under Burman's correction, from the whole fit's scores of its own labels.

    That fit misses less than a fold's does, so their offsets would inflate a rare class.
    """
    return offsets.lerp(matching_offsets(scores, truth), 1 / FOLDS)
