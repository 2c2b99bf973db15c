"""What a strategy is given to learn from: arrays, never files."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..manifest import Contribution, Domain, Manifest
from .imagery import Patch

FOLDS = 4


class Example(NamedTuple):
    """For segmentation, the patch is at most a tile; for a scene, the arrays have no axes."""

    patch: Patch
    target: NDArray[np.int16]  # class indexes, or UNLABELLED
    fold: NDArray[np.int8]  # of each labelled pixel; neighbours share one


@dataclass(frozen=True)
class Lesson:
    model: Manifest  # which already lists the domain and the contribution
    domain: Domain
    contribution: Contribution
    size: int
    example: Callable[[int], Example]  # reads one of `size` examples; safe on any thread
