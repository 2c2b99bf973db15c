"""A model's strategy, loaded on a device: what both tasks share of it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from ..data.chips import Chip
from ..data.lesson import Lesson
from ..keys import key_of
from ..manifest import Confusion, Contribution, Domain, Manifest, Measured, Step
from ..networks.features import Features
from ..progress import Reporter
from ..store import Store, StoredState
from ..strategies import strategy_named
from ..strategies.base import Learnt, Strategy

SCORED_AT = 0.99


class Runtime(ABC):
    strategy: Strategy

    def __init__(
        self, store: Store, manifest: Manifest, features: Features, reporter: Reporter
    ) -> None:
        self.store, self.manifest = store, manifest
        self.features, self.reporter = features, reporter
        self.strategy = strategy_named(manifest.task, manifest.strategy)(features, manifest)
        self.state = StoredState(store, manifest)
        self.device = features.device.label
        self._folded: dict[str, Confusion] = {}
        self._seconds: float | None = None

    @abstractmethod
    def take_in(
        self, domain: Domain, contribution: Contribution, chips: Sequence[Chip]
    ) -> Confusion | None:
        """Store the new chips' features, and score them before they are learnt, if possible."""

    @abstractmethod
    def measure(self, domain: Domain, contribution: Contribution) -> Measured:
        """Score a contribution's chips."""

    def learn(self, lesson: Lesson) -> None:
        began = time.perf_counter()
        learnt = self.strategy.learn(self.state, lesson, self.reporter)
        self._seconds = round(learnt.earlier_seconds + time.perf_counter() - began, 2)
        lesson.contribution.settings = learnt.settings
        self.apply(learnt, lesson.domain)

    def kin_of(self, domain: Domain) -> dict[str, Domain]:
        """The domains that could be chosen for this one's imagery, by their ids."""
        return {other.id: other for other in self.manifest.domains if other.lens == domain.lens}

    def apply(self, learnt: Learnt, domain: Domain | None) -> None:
        """Put a strategy's results in the manifest, and drop what belongs to nothing any more."""
        state = self.manifest.state
        state.update({name: self.store.put(part) for name, part in learnt.parts.items()})
        domains = self.manifest.domains
        owners = {d.id for d in domains} | {part.id for d in domains for part in d.contributions}
        for name in [
            name for name in state if "/" in name and name.rpartition("/")[2] not in owners
        ]:
            del state[name]
        self._folded = learnt.out_of_fold
        if domain is not None:
            domain.lenders = learnt.lenders

    def record_step(self, domain: Domain, **details: Any) -> None:
        """Score every domain, and append the step."""
        last = self.manifest.steps[-1].scores if self.manifest.steps else {}
        scores = {}
        for known in self.manifest.domains:
            for part in known.contributions:
                earlier = last.get(part.id, Measured(domain=known.id))
                if part.exported and self.manifest.trains:  # its last score was of other weights
                    earlier = Measured(domain=known.id)
                measured = self.measure(known, part) if part.chips else earlier.model_copy()
                measured.folded = self.keep(self._folded.get(part.id)) or earlier.folded
                scores[part.id] = measured
        now = datetime.now(UTC).isoformat(timespec="seconds")
        step = Step(
            domain=domain.id,
            name=domain.name,
            time=now,
            device=self.device,
            scores=scores,
            seconds=self._seconds,
            **details,
        )
        self.manifest.steps.append(step)

    def keep(self, confusion: Confusion | None) -> str | None:
        return None if confusion is None else self.remembered(key_of(confusion), lambda: confusion)

    def remembered(self, key: str, measure: Callable[[], Confusion]) -> str:
        """Measure only if nothing is stored under this hash of all that the result rests on."""
        if key not in self.manifest.confusions:
            self.manifest.confusions[key] = measure()
        return key
