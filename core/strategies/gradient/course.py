"""One step of training, as the loop sees it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...data.lesson import Lesson
from ...networks.device import Device
from ...progress import Reporter
from ...store import Tensors
from .penalties import Penalty
from .settings import Settings

B = TypeVar("B")
Terms = Iterator[tuple[str, Tensor]]  # weighted losses, each with its name
LARGEST_SEED = 2**63


class Course(ABC, Generic[B]):
    """A network with its data and losses. `B` is a batch of that data."""

    network: nn.Module
    size: int  # the images of one pass
    probe_batch: int  # enough images to time a CPU by
    penalty: Penalty | None = None

    def __init__(self, lesson: Lesson, settings: Settings, device: Device) -> None:
        self.lesson, self.settings, self.device = lesson, settings, device
        self.batch_size = settings.batch
        parts = sum(len(domain.contributions) for domain in lesson.model.domains)
        self.first = parts == 1
        self.seed = (lesson.contribution.seed, parts)

    @abstractmethod
    def groups(self) -> list[dict[str, Any]]:
        """The weights to train, with their rates, as an optimiser takes them."""

    @abstractmethod
    def batch(self, draws: range) -> B:
        """These of the endless stream of training images. On the CPU, and safe on any thread."""

    @abstractmethod
    def image_loss(self, index: int) -> Tensor:
        """The task's loss on one of the lesson's own images."""

    @abstractmethod
    def validate(self, reporter: Reporter) -> float:
        """The score on the lesson's validation set."""

    @abstractmethod
    def parts(self, reporter: Reporter) -> dict[str, Tensors]:
        """What the model keeps of this step."""

    def warm_up(self, reporter: Reporter) -> None:
        """Whatever comes before the first epoch."""

    def seconds_to_warm_up(self) -> float:
        return 0

    def enter_training(self) -> None:
        self.network.train()

    def rng(self, *purpose: int) -> np.random.Generator:
        """Random numbers that depend on nothing else, so that training can resume exactly."""
        return np.random.default_rng([*self.seed, len(purpose), *purpose])

    def drawn(self, draws: Sequence[int], size: int, stream: int = 0) -> list[int]:
        """Indexes below `size`, in one shuffled pass after another."""
        return [int(_shuffled((*self.seed, stream, n // size), size)[n % size]) for n in draws]

    def seed_torch(self, epoch: int) -> None:
        torch.manual_seed(self.rng(epoch).integers(LARGEST_SEED))


@lru_cache(maxsize=16)
def _shuffled(seed: tuple[int, ...], size: int) -> NDArray[np.int64]:
    return np.random.default_rng(seed).permutation(size)
