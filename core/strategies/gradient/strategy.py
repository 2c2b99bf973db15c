"""What all gradient strategies share, whatever their task."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import ClassVar, Generic, TypeVar

import torch
from torch import Tensor

from ...data.lesson import Lesson
from ...errors import InputError
from ...manifest import Manifest
from ...networks.features import Features
from ...progress import Reporter
from ...requests import Setting
from ...store import Tensors
from ..base import LEARNT_AT, Learnt, State, Strategy, Values
from .course import B, Course, Terms
from .loop import Loop
from .penalties import Penalty
from .settings import FIXED, Settings

C = TypeVar("C", bound=Course)  # type: ignore[type-arg]

QUICK_FISHER_IMAGES = 64


class GradientStrategy(Strategy, Generic[C, B]):
    """To try another loss, subclass a strategy, list its weight in `own` and extend `losses`."""

    presets: ClassVar[Mapping[str, Values]]  # the settings of all strategies for the task
    own: ClassVar[Values] = {}  # this strategy's further settings, as published
    own_quick: ClassVar[Values] = {}  # where the preset quick differs
    penalty: ClassVar[type[Penalty] | None] = None

    def __init__(self, features: Features, model: Manifest) -> None:
        super().__init__(features, model)
        self.device, self.settings = features.device, Settings.checked(model.settings)

    @classmethod
    def defaults(cls, preset: str) -> dict[str, Setting]:
        return {**cls.presets[preset], **cls.own, **(cls.own_quick if preset == "quick" else {})}

    @classmethod
    def revised(cls, settings: Values, changes: Values, first: bool) -> dict[str, Setting]:
        merged = super().revised(settings, changes, first)
        checked = Settings.checked(merged).model_dump(include=set(merged))
        for name in FIXED if not first else ():
            if checked.get(name) != settings.get(name):
                raise InputError(
                    f"The setting '{name}' is fixed at {settings[name]} by the model's first "
                    "step. Leave it out, or create a new model."
                )
        return checked

    @classmethod
    def uses(cls, settings: Values) -> set[str]:
        return {"validation"}

    @abstractmethod
    def course(self, state: State, lesson: Lesson, reporter: Reporter) -> C: ...

    @abstractmethod
    def losses(self, course: C, batch: B) -> Terms:
        """The terms that are summed and minimised."""

    def learn(self, state: State, lesson: Lesson, reporter: Reporter) -> Learnt:
        with self._training(state, lesson, reporter) as (course, loop):
            loop.run()
            parts = course.parts(reporter)
            if course.penalty:
                parts |= course.penalty.consolidate(self._image_losses(course, reporter))
        return Learnt(parts, earlier_seconds=loop.earlier_seconds)

    def seconds_to_learn(self, state: State, lesson: Lesson, reporter: Reporter) -> float:
        with self._training(state, lesson, reporter) as (_, loop):
            return loop.seconds()

    @contextmanager
    def _training(
        self, state: State, lesson: Lesson, reporter: Reporter
    ) -> Iterator[tuple[C, Loop[B]]]:
        reporter.stage("Preparing the network")
        # The caller's own random numbers are left as they were.
        with torch.random.fork_rng([0] if self.device.kind == "cuda" else []):
            torch.manual_seed(lesson.contribution.seed)
            course = self.course(state, lesson, reporter)
            if self.penalty:
                weights = {n: w for n, w in course.network.named_parameters() if w.requires_grad}
                course.penalty = self.penalty(weights, state, self.settings)
            yield course, Loop(course, lambda batch: self.losses(course, batch), reporter)

    def _image_losses(self, course: C, reporter: Reporter) -> Iterator[Tensor]:
        size = course.lesson.size
        count = min(size, self.settings.fisher_images or size)
        chosen = course.drawn(range(count), size)
        return map(course.image_loss, reporter.track(chosen, count, "Weighing weights", LEARNT_AT))


def count_weights(part: Tensors) -> int:
    """Without the statistics of batch norms."""
    return sum(values.size for name, values in part.items() if name.endswith(("weight", "bias")))
