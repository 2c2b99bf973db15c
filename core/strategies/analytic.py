"""The default strategy: frozen features, running sums and one linear solve for each domain."""

from collections.abc import Sequence
from functools import reduce
from operator import add

from torch import Tensor

from ..data.lesson import Lesson
from ..data.tiles import Tiles
from ..manifest import SUMS, Contribution, Domain
from ..networks.backbone import GRID_SIDE
from ..networks.local import LocalProjection
from ..progress import Reporter
from .base import LEARNT_AT, Learnt, Predictor, SegmentStrategy, State, class_weights
from .borrowing import Loan, lenders_for
from .finishing import finish_for
from .folds import Folds, Setting
from .guessing import guessed_sums
from .heads import Kept, mass_of, packed, solved, unpacked
from .pixels import Head, PixelFeatures, Sample, views_for
from .ridge import Moments, Sums

TRIAL_SAMPLE, TRIAL_PENALTIES = 8000, (0.3, 0.03)
PREVIEW_SAMPLE, PREVIEW_SETTING = 2000, Setting(0.3)  # for a domain whose folds have chosen none
SAMPLED_AT, CHOSEN_AT = 0.72, 0.8


class Analytic(SegmentStrategy):
    summary = "Learns in seconds from few labels, and forgets nothing."
    remark = (
        "Each domain has its own classifier, which other domains never alter, so with its domain "
        "named a line stays level."
    )

    def learn(self, state: State, lesson: Lesson, reporter: Reporter) -> Learnt:
        domain, new = lesson.domain, lesson.contribution
        local, views = _local_of(state, lesson), views_for(lesson, self.features.network.edition)
        pixels, earlier = PixelFeatures(self.features, local), _kept(state, domain, but=new)
        sample = pixels.sample(lesson, views, reporter, SAMPLED_AT)
        # Other imagery of the same labels would tell each fold its answers.
        apart = [own for part, own in earlier.items() if part not in lesson.repeated]
        sums, folds = _folds(sample, lesson, apart)
        lenders = lenders_for(lesson.model, domain, lesson.repeated)
        loan = self._loan(state, domain, lenders)
        best = folds.choose(loan if lenders else None, reporter, CHOSEN_AT)
        kept, judged, heads = Kept(mass_of(new), sums, best), folds.judged(best), folds.heads(best)
        taught = folds.taught
        del sample, folds  # hundreds of megabytes

        first = solved([*earlier.values(), kept], loan)
        if not lesson.complete:
            kept = kept._replace(guessed=guessed_sums(lesson, pixels, first, reporter, LEARNT_AT))
        elif found := finish_for(lesson, pixels, first, heads, taught, reporter, LEARNT_AT):
            kept, judged = kept._replace(finish=found[0]), found[1]
        parts = [*earlier.values(), kept]
        return Learnt(
            {
                _head_of(domain): packed(solved(parts, loan), local),
                _sums_of(new): kept.to_tensors(),
            },
            {**best._asdict(), "views": views},
            {new.id: judged.confusion(domain)},
            _lent(lenders, parts),
        )

    def try_out(self, lesson: Lesson, reporter: Reporter) -> float:
        pixels = PixelFeatures(self.features, _local_of({}, lesson))
        folds = _folds(pixels.sample(lesson, 1, reporter, 0.9, TRIAL_SAMPLE), lesson, [])[1]
        return folds.scores[folds.try_out(TRIAL_PENALTIES, 0, None, reporter, 1)]

    def preview(self, state: State, lesson: Lesson, reporter: Reporter) -> Predictor:
        domain, new, local = lesson.domain, lesson.contribution, _local_of(state, lesson)
        pixels = PixelFeatures(self.features, local)
        sample = pixels.sample(lesson, 1, reporter, 0.3, PREVIEW_SAMPLE)
        earlier = list(_kept(state, domain, but=new).values())
        setting = earlier[-1].setting if earlier else PREVIEW_SETTING
        kept = Kept(mass_of(new), _sums(sample, lesson, slice(None)), setting)
        head = solved([*earlier, kept], self._loan(state, domain, self._lenders(domain)))
        return self._predictor(head, local, domain)

    def refit(self, state: State, domain: Domain | None) -> Learnt:
        if domain is None:
            return Learnt({})
        parts, lenders = list(_kept(state, domain).values()), self._lenders(domain)
        head = solved(parts, self._loan(state, domain, lenders))
        local = unpacked(state[_head_of(domain)])[1]
        return Learnt({_head_of(domain): packed(head, local)}, lenders=_lent(lenders, parts))

    def parts_behind(self, domain: Domain) -> list[str]:
        return [_head_of(domain)]

    def predictor(self, state: State, domain: Domain) -> Predictor:
        return self._predictor(
            *unpacked(state[_head_of(domain)], self.features.device.kind), domain
        )

    def embed(self, state: State, domain: Domain, tiles: Tiles) -> Tensor:
        return self.features.extract(tiles.view).mT.unflatten(2, (GRID_SIDE, GRID_SIDE))

    def parameters(self, state: State) -> int:
        heads = (part.size for d in self.model.domains for part in state[_head_of(d)].values())
        blocks = max(self.features.network.edition.tapped_blocks)
        return self.features.parameters(blocks) + sum(heads)

    def _predictor(self, head: Head, local: LocalProjection, domain: Domain) -> Predictor:
        pixels = PixelFeatures(self.features, local)
        return lambda tiles: pixels.scores(tiles, head, domain.bands.view)

    def _lenders(self, domain: Domain) -> list[Domain]:
        return [other for other in self.model.domains if other.id in domain.lenders]

    def _loan(self, state: State, domain: Domain, lenders: Sequence[Domain]) -> Loan:
        def moments_of(lender: Domain) -> Moments:
            classes = len(lender.classes)
            parts = ((state[_sums_of(part)], mass_of(part)) for part in lender.contributions)
            return reduce(
                add, (Sums.from_tensors(t, classes) * mass for t, mass in parts)
            ).moments()

        return Loan(self.model, domain, lenders, moments_of)


def _head_of(domain: Domain) -> str:
    return f"head/{domain.id}"


def _sums_of(contribution: Contribution) -> str:
    return f"{SUMS}/{contribution.id}"


def _kept(state: State, domain: Domain, but: Contribution | None = None) -> dict[str, Kept]:
    return {
        part.id: Kept.from_tensors(state[_sums_of(part)], part, len(domain.classes))
        for part in domain.contributions
        if part is not but
    }


def _local_of(state: State, lesson: Lesson) -> LocalProjection:
    if _head_of(lesson.domain) in state:
        return unpacked(state[_head_of(lesson.domain)])[1]
    return LocalProjection.random(len(lesson.domain.bands.names), lesson.contribution.seed)


def _sums(sample: Sample, lesson: Lesson, rows: Tensor | slice) -> Sums:
    """Of some rows. The whole sample's weights add up to 1."""
    trained = lesson.contribution.trained
    weights = (class_weights(lesson.domain) * sample.pixels_a_row(trained))[sample.labels]
    shares = weights[rows] / weights.sum()
    return Sums.of(sample.rows[rows], sample.labels[rows], shares, len(trained))


def _folds(sample: Sample, lesson: Lesson, earlier: Sequence[Kept]) -> tuple[Sums, Folds]:
    """The lesson's own sums, and its folds with the earlier sums on their training side."""
    folds, mass = sample.folds.unique().tolist(), mass_of(lesson.contribution)
    by_fold = {fold: _sums(sample, lesson, sample.folds == fold) for fold in folds}
    own = reduce(add, by_fold.values())
    total = reduce(add, (part.sums * part.mass for part in earlier), own * mass)
    others = {fold: total - by_fold.pop(fold) * mass for fold in folds}
    return own, Folds(sample, lesson.contribution.trained, others)


def _lent(lenders: Sequence[Domain], parts: Sequence[Kept]) -> list[str]:
    return [lender.id for lender in lenders if any(own.setting.borrowed for own in parts)]
