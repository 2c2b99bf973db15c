"""What a strategy must offer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from ..data.lesson import Lesson
from ..data.tiles import Tiles
from ..manifest import Domain, Matrix
from ..networks.features import Features
from ..progress import Reporter
from ..store import Tensors

State = Mapping[str, Tensors]  # in named parts, each of which is one file of the model
# Gives scores [tile, class, TILE, TILE]; the highest wins. Called on several threads at once.
Predictor = Callable[[Tiles], NDArray[np.float32]]

LEARNT_AT = 0.9  # where learning ends on the job's progress bar


@dataclass(frozen=True)
class Learnt:
    parts: dict[str, Tensors]  # the parts of the state that are new or replaced
    settings: dict[str, float]
    out_of_fold: Matrix | None = None


class Strategy(Protocol):
    remark: ClassVar[str]  # tells an analyst what to expect of forgetting

    def __init__(self, features: Features) -> None: ...

    def learn(self, state: State, lesson: Lesson, reporter: Reporter) -> Learnt: ...

    def parts_behind(self, domain: Domain) -> list[str]:
        """The parts of the state that the domain's predictor is given."""

    def predictor(self, state: State, domain: Domain) -> Predictor: ...
