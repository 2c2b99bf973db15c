"""What a strategy must offer, and what it may."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ..data.imagery import Patch
from ..data.lesson import Lesson
from ..data.tiles import Tiles
from ..manifest import Bands, Confusion, Domain, Manifest
from ..networks.features import Features
from ..progress import Reporter
from ..store import Tensors

# In named parts, each of which is one file of the model. A part whose name ends in "/ID" belongs
# to that domain or contribution, and goes when it does.
State = Mapping[str, Tensors]
# Gives scores [tile, class, TILE, TILE]; the highest wins. Called on several threads at once.
Predictor = Callable[[Tiles], NDArray[np.float32]]

LEARNT_AT = 0.9  # where learning ends on the job's progress bar


@dataclass(frozen=True)
class Learnt:
    parts: dict[str, Tensors]  # the parts of the state that are new or replaced
    settings: dict[str, float] = field(default_factory=dict)  # of the new contribution
    out_of_fold: dict[str, Confusion] = field(default_factory=dict)  # by contribution
    lenders: list[str] = field(default_factory=list)


class Strategy(Protocol):
    remark: ClassVar[str]  # tells an analyst what to expect of forgetting

    def __init__(self, features: Features) -> None: ...

    def learn(self, state: State, lesson: Lesson, reporter: Reporter) -> Learnt: ...


class SegmentStrategy(Strategy, Protocol):
    def parts_behind(self, domain: Domain) -> list[str]:
        """The parts of the state that the domain's predictor is given."""

    def predictor(self, state: State, domain: Domain) -> Predictor: ...


class Guesses(NamedTuple):
    """[scene, column]: a column for each class of each domain, in the model's order."""

    logits: NDArray[np.float32]
    familiar_above: float  # a scene whose best logit is lower resembles nothing learnt


class SceneStrategy(Strategy, Protocol):
    def describe(self, patches: Sequence[Patch], lens: Bands) -> NDArray[np.float16]:
        """A row for each scene, which no later step changes."""

    def classifier(
        self, state: State, model: Manifest
    ) -> Callable[[NDArray[np.float16]], Guesses]: ...


@runtime_checkable
class Unlearns(Protocol):
    """A strategy that can drop a contribution, and so can remove and retrain."""

    def refit(self, state: State, model: Manifest, domain: Domain | None) -> Learnt:
        """After `domain` lost a contribution, or after a whole domain went."""
