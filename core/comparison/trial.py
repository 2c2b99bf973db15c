"""One contender learning one order of steps from one seed. It carries on where it stopped."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pydantic

from ..errors import InputError
from ..evaluation.matrices import pooled
from ..evaluation.report import scores_of
from ..files import write_bytes
from ..jobs.add import add
from ..jobs.edits import edit, rename_class
from ..jobs.evaluate import count_labels
from ..jobs.loading import load_runtime
from ..manifest import Manifest, Record
from ..names import name_key
from ..progress import Reporter
from ..requests import CompareRequest
from ..store import Store
from ..strategies import named_for_now
from .contenders import Contender
from .cost import flops_of
from .glimpses import Glimpses, glimpse
from .steps import Step

OUTCOME = "outcome.json"
LEARNING_SHARE = 0.85  # of a step's progress


class Tested(Record):
    """How a model did on one step's test labels."""

    score: float | None
    right: int
    labels: dict[str, int]  # by class
    classes: dict[str, float | None]  # IoU, or accuracy for scenes


class AfterStep(Record):
    tested: list[Tested]  # for each step so far
    seconds: float | None
    parameters: int
    flops: int


class Outcome(Record):
    steps: list[AfterStep] = []
    glimpses: Glimpses | None = None


@dataclass(frozen=True)
class Trial:
    contender: Contender
    steps: Sequence[Step]
    seed: int
    preset: str
    on: CompareRequest
    folder: Path

    def outcome(self) -> Outcome:
        """As far as it has come."""
        with suppress(OSError, pydantic.ValidationError):
            return Outcome.model_validate_json((self.folder / OUTCOME).read_bytes())
        return Outcome()

    def run(self, reporter: Reporter, illustrated: bool) -> Outcome:
        outcome, store, count = self.outcome(), Store(self.folder / "model"), len(self.steps)
        with named_for_now(self.steps[0].add.task or "", self.contender.strategy) as name:
            for index in range(len(outcome.steps), count):
                part = reporter.part(index / count, (index + 1) / count, self.steps[index].name)
                if not store.exists() or len(store.read().steps) == index:
                    self._learn(store, name, self.steps[index], part.part(0, LEARNING_SHARE))
                edit(store, partial(_tidy, step=self.steps[index]))
                outcome.steps.append(self._measure(store, index, part.part(LEARNING_SHARE, 1)))
                self._save(outcome)
            if illustrated and outcome.glimpses is None:
                part = reporter.part(1, 1)
                outcome.glimpses = glimpse(
                    load_runtime(store, store.read(), self.on, part), self.steps
                )
                self._save(outcome)
        return outcome

    def _save(self, outcome: Outcome) -> None:
        write_bytes(self.folder / OUTCOME, outcome.model_dump_json().encode())

    def _learn(self, store: Store, strategy: str, step: Step, reporter: Reporter) -> None:
        settings = self.contender.settings_with(step.settings)
        uses = self.contender.strategy.uses(settings)
        # Validation labels go to every strategy, so that all of them train on the same ground.
        request = replace(
            step.add,
            unlabelled=step.add.unlabelled if "unlabelled" in uses else None,
            strategy=strategy,
            preset=self.preset,
            set=settings,
            seed=self.seed + step.add.seed,
            device=self.on.device,
            backbone=self.on.backbone,
        )
        report = add(store, request, reporter, trial=True)
        if sum(len(domain["contributions"]) for domain in report["domains"]) <= self.steps.index(
            step
        ):
            raise InputError(
                f"'{step.name}' has no labels to learn that an earlier step did not have."
            )

    def _measure(self, store: Store, last: int, reporter: Reporter) -> AfterStep:
        manifest = store.read()
        runtime = load_runtime(store, manifest, self.on, reporter)
        tested = [
            self._test(
                store, manifest, index, reporter.part(index / (last + 1), (index + 1) / (last + 1))
            )
            for index in range(last + 1)
        ]
        return AfterStep(
            tested=tested,
            seconds=manifest.steps[-1].seconds,
            parameters=runtime.strategy.parameters(runtime.state),
            flops=flops_of(runtime, manifest.domain(self.steps[last].add.domain)),
        )

    def _test(self, store: Store, manifest: Manifest, index: int, reporter: Reporter) -> Tested:
        step, stand_in = self.steps[index], None
        domain = manifest.domain(step.add.domain)
        if step.test:
            request = replace(step.test, device=self.on.device, backbone=self.on.backbone)
            counts = count_labels(store, manifest, request, reporter, domain)[1]
        else:
            earlier = [s for s in self.steps[:index] if manifest.domain(s.add.domain) is domain]
            measured = manifest.steps[-1].scores[domain.contributions[len(earlier)].id]
            if measured.held is None:
                reporter.warn(
                    f"'{step.name}' has too few labelled areas to hold some out and score."
                )
            # Never out of fold: only some strategies have folds.
            counts, stand_in = pooled(
                manifest, domain, [measured.model_copy(update={"folded": None})]
            )
        scores = scores_of(manifest, domain, counts, stand_in)
        present = [own for own in scores["classes"] if own["labels"]]
        return Tested(
            score=scores["score"],
            right=int(counts.trace()),
            labels={own["name"]: own["labels"] for own in present},
            classes={
                c["name"]: c["recall"] if manifest.task == "scene" else c["iou"] for c in present
            },
        )


def _tidy(manifest: Manifest, step: Step) -> None:
    manifest.steps[-1].undo = None  # it would keep a whole network for each step
    renamed = {name_key(old): new for old, new in step.renamed.items()}
    domain = manifest.domain(step.add.domain)
    for known in domain.classes:
        if name := renamed.get(name_key(known.name)):
            rename_class(manifest, domain, known, name)
        # A later step's labels may call it by any of its old names.
        olds = [old for old, new in step.renamed.items() if new == known.name]
        known.former = list(dict.fromkeys([*known.former, *olds]))
