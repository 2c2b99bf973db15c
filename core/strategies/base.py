"""What a strategy must offer, and what it may."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol, runtime_checkable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..data.imagery import Patch
from ..data.lesson import Lesson
from ..data.tiles import Tiles
from ..errors import InputError
from ..manifest import Bands, Confusion, Contribution, Domain, Manifest
from ..networks.features import Features
from ..progress import Reporter
from ..requests import Setting
from ..store import Tensors

# In named parts, each of which is one file of the model. A part whose name ends in "/ID" belongs
# to that domain or contribution, and goes when it does.
State = Mapping[str, Tensors]
Values = Mapping[str, Setting]
# Gives scores [tile, class, TILE, TILE] on the device, of about 0 to 1; the highest wins. It is
# called on several threads at once.
Predictor = Callable[[Tiles], Tensor]
Rows = NDArray[Any]  # an entry for each scene

LEARNT_AT = 0.9  # where learning ends on the job's progress bar


@dataclass(frozen=True)
class Learnt:
    parts: dict[str, Tensors]  # the parts of the state that are new or replaced
    settings: dict[str, float] = field(default_factory=dict)  # chosen for the new contribution
    out_of_fold: dict[str, Confusion] = field(default_factory=dict)  # by contribution
    lenders: list[str] = field(default_factory=list)
    earlier_seconds: float = 0  # spent on it before a cancel or a crash


class Strategy(ABC):
    summary: ClassVar[str]  # for someone who is choosing a strategy
    remark: ClassVar[str]  # tells an analyst what to expect of forgetting
    reference: ClassVar[bool] = False  # whether a comparison measures the others against it

    def __init__(self, features: Features, model: Manifest) -> None:
        self.features, self.model = features, model

    @classmethod
    def defaults(cls, preset: str) -> dict[str, Setting]:
        """All the settings that it has."""
        return {}

    @classmethod
    def revised(cls, settings: Values, changes: Values, first: bool) -> dict[str, Setting]:
        """A model's settings with a user's changes, before its `first` step or a later one."""
        for name in changes.keys() - settings.keys():
            known = f"Choose among {', '.join(settings)}." if settings else "It has none."
            raise InputError(f"The strategy has no setting '{name}'. {known}")
        return {**settings, **changes}

    @classmethod
    def uses(cls, settings: Values) -> set[str]:
        """Which of a lesson's extras it reads: "unlabelled" and "validation"."""
        return set()

    @classmethod
    def extends(cls, settings: Values) -> bool:
        """Whether a domain can take more labels without losing what its earlier ones taught."""
        return True

    @abstractmethod
    def learn(self, state: State, lesson: Lesson, reporter: Reporter) -> Learnt: ...

    @abstractmethod
    def parameters(self, state: State) -> int:
        """How many weights its predictions rest on."""


class SegmentStrategy(Strategy):
    @abstractmethod
    def parts_behind(self, domain: Domain) -> list[str]:
        """The parts of the state that the domain's predictor is given."""

    @abstractmethod
    def predictor(self, state: State, domain: Domain) -> Predictor: ...

    @abstractmethod
    def embed(self, state: State, domain: Domain, tiles: Tiles) -> Tensor:
        """Deep features [tile, feature, y, x], on a grid of any size."""


class Guesses(NamedTuple):
    """[scene, column]: a column for each class of each domain, in the model's order."""

    logits: NDArray[np.float32]
    familiar_above: float  # a scene whose best logit is lower resembles nothing learnt


# When labelled scenes are scored, it is also told which contribution each belongs with.
Classifier = Callable[[Rows, Sequence[Contribution] | None], Guesses]


class SceneStrategy(Strategy):
    @abstractmethod
    def describe(self, patches: Sequence[Patch], lens: Bands) -> Rows:
        """What it classifies the scenes by, which no later step changes."""

    @abstractmethod
    def classifier(self, state: State) -> Classifier: ...

    @abstractmethod
    def embed(self, state: State, rows: Rows) -> Tensor:
        """Deep features [scene, feature]."""


@runtime_checkable
class Unlearns(Protocol):
    """A strategy that can drop a contribution, and so can remove and retrain."""

    def refit(self, state: State, domain: Domain | None) -> Learnt:
        """After `domain` lost a contribution, or after a whole domain went."""


@runtime_checkable
class Previews(Protocol):
    def preview(self, state: State, lesson: Lesson, reporter: Reporter) -> Predictor:
        """Roughly the predictor that learning the lesson would give, in a fraction of a second."""

    def try_out(self, lesson: Lesson, reporter: Reporter) -> float:
        """Roughly the score that a new domain's folds would give it."""


@runtime_checkable
class Trains(Protocol):
    """A strategy that learns slowly enough to say first how long it will take."""

    def seconds_to_learn(self, state: State, lesson: Lesson, reporter: Reporter) -> float: ...


@runtime_checkable
class Explains(Protocol):
    def explain(
        self, state: State, row: Rows, column: int, stage: int, reporter: Reporter
    ) -> NDArray[np.float32]:
        """[y, x] from 0 to 1: how much each part of a scene speaks for a class."""


def class_weights(domain: Domain) -> Tensor:
    pixels = torch.tensor(domain.trained(), dtype=torch.float32)
    return favouring_rare(pixels / pixels.sum())


def favouring_rare(shares: Tensor) -> Tensor:
    """Weights for classes, as ERFNet's are."""
    return 1 / torch.log(1.1 + shares)
