"""A scene model at work: labelling scenes, and scoring hold-outs."""

from collections.abc import Callable, Collection, Generator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import softmax

from ..data.chips import Chip, unpack
from ..data.imagery import Patch
from ..evaluation.matrices import own_and_other
from ..evaluation.report import live_columns
from ..evaluation.tally import Tally
from ..keys import key_of
from ..manifest import Bands, Class, Confusion, Contribution, Domain, Measured
from ..strategies.base import Classifier, Guesses, Rows, SceneStrategy
from .runtime import Runtime

T = TypeVar("T")

ROWS_AT_ONCE = 16


class Candidate(NamedTuple):
    column: int
    domain: Domain
    position: int  # among its domain's classes

    @property
    def label(self) -> Class:
        return self.domain.classes[self.position]


class Verdict(NamedTuple):
    best: Candidate
    runner_up: Candidate
    confidence: float
    logit: float
    familiar: bool


class Labeller(Runtime):
    strategy: SceneStrategy

    _classifier: tuple[str, Classifier] | None = None

    def rows_of(
        self, items: Sequence[T], read: Callable[[T], Patch], lens: Bands
    ) -> Generator[Rows | None, None, None]:
        """A row for each item; None for one that has no data."""

        def describe(batch: Sequence[T]) -> list[Rows | None]:
            patches = [read(item) for item in batch]
            filled = [patch for patch in patches if patch.valid.any()]
            rows = iter(self.strategy.describe(filled, lens) if filled else ())
            return [next(rows) if patch.valid.any() else None for patch in patches]

        return self.features.map(describe, items)

    def judge(
        self, rows: Rows, domains: Collection[str], tasks: Sequence[Contribution] | None = None
    ) -> list[Verdict]:
        """The best of these domains' classes for each row. `tasks` are known only in scoring."""
        allowed = [Candidate(*c) for c in live_columns(self.manifest) if c[1].id in domains]
        logits, familiar_above = self._classify(rows, tasks)
        logits = logits[:, [candidate.column for candidate in allowed]]
        ranks, chances = np.argsort(-logits, axis=1, kind="stable"), softmax(logits, axis=1)
        return [
            Verdict(
                allowed[rank[0]],
                allowed[rank[:2][-1]],
                float(chance[rank[0]]),
                float(own[rank[0]]),
                bool(own[rank[0]] >= familiar_above),
            )
            for rank, chance, own in zip(ranks, chances, logits, strict=True)
        ]

    def take_in(
        self, domain: Domain, contribution: Contribution, chips: Sequence[Chip]
    ) -> Confusion | None:
        running = self.rows_of(chips, lambda chip: chip.patch, domain.lens)
        described = self.reporter.track(running, len(chips), "Holding out", 0.25)
        rows = np.stack([row for row in described if row is not None])
        contribution.chip_features = self.store.put({"rows": rows})
        kin = self.kin_of(domain)
        known = {
            self.manifest.meaning(d.classes[i].name) for d in kin.values() for i in d.live_classes()
        }
        shared = [self.manifest.meaning(own.name) in known for own in domain.classes]
        if not any(shared):
            return None
        counts = np.zeros((len(shared), len(shared) + 1), dtype=np.int64)
        translations = {key: self.manifest.translation(other, domain) for key, other in kin.items()}
        for chip, verdict in zip(chips, self.judge(rows, kin), strict=True):
            given = translations[verdict.best.domain.id][verdict.best.position]
            truth = int(chip.target.max())
            counts[truth, -1 if given is None else given] += shared[truth]
        return own_and_other(counts, domain)

    def measure(self, domain: Domain, contribution: Contribution) -> Measured:
        def count() -> Confusion:
            chips = unpack(self.store.get(contribution.chips or ""))
            truths = [int(chip.target.max()) for chip in chips]
            rows = self.store.get(contribution.chip_features or "")["rows"]
            verdicts = self.judge(rows, self.kin_of(domain), [contribution] * len(rows))
            given = [verdict.best.column for verdict in verdicts]
            columns = {known.id: len(known.classes) for known in self.manifest.domains}
            tally = Tally(len(domain.classes), columns)
            tally.add(truths, given, [chip.groups.max() for chip in chips])
            pairs = list(zip(truths, given, strict=True))
            return tally.confusion().model_copy(update={"pairs": pairs})

        key = key_of(self._behind(), contribution.id, contribution.chips)
        return Measured(domain=domain.id, held=self.remembered(key, count))

    def _behind(self) -> str:
        return key_of(sorted(self.manifest.state.items()), self.features.backend)

    def _classify(self, rows: Rows, tasks: Sequence[Contribution] | None) -> Guesses:
        if self._classifier is None or self._classifier[0] != self._behind():
            self._classifier = self._behind(), self.strategy.classifier(self.state)
        classify = self._classifier[1]

        def guess(starts: Sequence[int]) -> list[Guesses]:
            parts = [slice(start, start + ROWS_AT_ONCE) for start in starts]
            return [classify(rows[part], tasks and tasks[part]) for part in parts]

        batches = self.features.map(guess, range(0, len(rows), ROWS_AT_ONCE))
        guesses = list(self.reporter.each(batches, "Labelling"))
        return Guesses(np.concatenate([own.logits for own in guesses]), guesses[0].familiar_above)
