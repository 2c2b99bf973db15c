"""What a strategy is given to learn from: arrays, never files."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..checkpoint import Checkpoint
from ..manifest import Contribution, Domain, Manifest
from .imagery import Patch

T = TypeVar("T")

FOLDS = 4
WITH_LABELS, WITHOUT_LABELS = "labelled", "unlabelled"  # the kinds of example


class Example(NamedTuple):
    """For segmentation, the patch is at most a tile; for a scene, the arrays have no axes."""

    patch: Patch
    target: NDArray[np.int16]  # class indexes, or UNLABELLED
    fold: NDArray[np.int8]  # of each labelled pixel; neighbours share one


class OnDemand(Sequence[T]):
    """A sequence whose items are read as they are asked for."""

    def __init__(self, size: int, read: Callable[[int], T]) -> None:
        self._indexes, self._read = range(size), read

    def __len__(self) -> int:
        return len(self._indexes)

    def __getitem__(self, index: Any) -> Any:
        return self._read(self._indexes[index])


@dataclass(frozen=True)
class Lesson:
    model: Manifest  # which already lists the domain and the contribution
    domain: Domain
    contribution: Contribution
    size: int
    example: Callable[[int], Example]  # reads one of `size` examples; safe on any thread
    checkpoint: Checkpoint
    # For a kept example of an earlier contribution, by its kind and index: [y, x], true where
    # its ground has been held out since.
    held_since: Callable[[Contribution, str], Sequence[NDArray[np.bool_]]] = lambda *_: ()
    validation: Sequence[Example] = ()
    unlabelled: Callable[[], Sequence[Patch]] = list  # finds scenes without labels
    # The contributions that trained on other imagery of this ground, and so know its folds.
    repeated: Collection[str] = ()
    complete: bool = False  # whether the labels' shares are those of the classes' areas
    # For an example, which of its pixels lie clear of all held-out ground.
    spare: Callable[[int], NDArray[np.bool_]] = lambda _: np.array(False)
