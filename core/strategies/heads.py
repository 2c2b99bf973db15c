"""What `analytic` keeps of each contribution, and a domain's head as solved from all of that."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import NamedTuple, Self

import torch
from torch import Tensor

from ..manifest import Contribution
from ..networks.backbone import FEATURES
from ..networks.local import LocalProjection
from ..store import Tensors
from .borrowing import Loan
from .finishing import plain_finish
from .folds import Setting
from .pixels import Head
from .ridge import Linear, Sums

GUESSED, FINISH = "guessed.", "finish"


class Kept(NamedTuple):
    mass: float
    sums: Sums  # of its labels
    setting: Setting
    guessed: Sums | None = None  # of the pixels around them; they are never lent or judged by
    finish: Tensor | None = None

    @classmethod
    def from_tensors(cls, tensors: Tensors, part: Contribution, classes: int) -> Self:
        guessed = {n.removeprefix(GUESSED): own for n, own in tensors.items() if GUESSED in n}
        return cls(
            mass_of(part),
            Sums.from_tensors(tensors, classes),
            Setting(part.settings["penalty"], part.settings["borrowed"]),
            Sums.from_tensors(guessed, classes) if guessed else None,
            torch.tensor(tensors[FINISH]) if FINISH in tensors else None,
        )

    def to_tensors(self) -> Tensors:
        guessed = self.guessed.to_tensors() if self.guessed else {}
        tensors = self.sums.to_tensors() | {GUESSED + name: own for name, own in guessed.items()}
        return tensors if self.finish is None else {**tensors, FINISH: self.finish.numpy()}

    @property
    def weighted(self) -> Sums:
        """Its guesses count as much as its labels."""
        return (
            (self.sums + self.guessed) * (self.mass / 2) if self.guessed else self.sums * self.mass
        )


def mass_of(contribution: Contribution) -> float:
    """How much it counts. Not its pixels: a few corrections would vanish beside full masks."""
    return math.sqrt(sum(contribution.trained))


def solved(parts: Sequence[Kept], loan: Loan) -> Head:
    penalty = math.exp(agreed([(own.mass, math.log(own.setting.penalty)) for own in parts]))
    borrowed = agreed([(own.mass, own.setting.borrowed) for own in parts])
    moments = reduce(add, (own.weighted for own in parts)).moments()
    ((weight, bias),) = loan.lend(moments, borrowed).solve([penalty])
    taught = sum(own.sums.y for own in parts) > torch.zeros(1)
    linear = Linear(weight * taught, torch.where(taught, bias, -1))  # a lost class never wins
    return Head(linear, moments.x_mean[FEATURES:].float(), _finish(parts, taught))


def _finish(parts: Sequence[Kept], taught: Tensor) -> Tensor | None:
    """The mean of those that have one; a class that came later has the plain one."""
    total, mass = torch.zeros(1), 0.0
    for own in parts:
        if own.finish is not None:
            padded = plain_finish(len(taught))
            padded[:, : own.finish.shape[1]] = own.finish
            total, mass = total + own.mass * padded, mass + own.mass
    return torch.where(taught, total / mass, plain_finish(len(taught))) if mass else None


def agreed(choices: Sequence[tuple[float, float]]) -> float:
    """One value from each contribution's mass and choice, in order.

    Later folds had the earlier sums on their training side, so their choice prevails, as far as
    their labels weigh as much as the earlier ones.
    """
    (earlier, value), *later = choices
    for mass, choice in later:
        value += min(1, mass / earlier) * (choice - value)
        earlier += mass
    return value


def packed(head: Head, local: LocalProjection) -> Tensors:
    parts = {
        **head.linear._asdict(),
        **{"local.weight": local.weight, "local.bias": local.bias, "local.mean": head.local_mean},
        FINISH: head.finish,
    }
    return {name: part.numpy() for name, part in parts.items() if part is not None}


def unpacked(tensors: Tensors, device: str = "cpu") -> tuple[Head, LocalProjection]:
    parts = {name: torch.tensor(values, device=device) for name, values in tensors.items()}
    head = Head(Linear(parts["weight"], parts["bias"]), parts["local.mean"], parts.get(FINISH))
    return head, LocalProjection(parts["local.weight"], parts["local.bias"])
