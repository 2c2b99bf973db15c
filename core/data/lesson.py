"""What a strategy is given to learn from: arrays, never files."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..manifest import Domain
from .imagery import Patch

FOLDS = 4


class Example(NamedTuple):
    patch: Patch  # at most TILE x TILE
    target: NDArray[np.int16]  # class indexes, or UNLABELLED
    fold: NDArray[np.int8]  # of each labelled pixel; neighbours share one


@dataclass(frozen=True)
class Lesson:
    domain: Domain
    contribution: str
    seed: int
    class_pixels: list[int]
    size: int
    example: Callable[[int], Example]  # reads one of `size` examples; safe on any thread
