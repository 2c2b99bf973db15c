"""Ridge regression on one-hot labels, from running sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

from ..store import Tensors

ROWS_AT_ONCE = 4096


class Linear(NamedTuple):
    weight: Tensor  # [feature, class]
    bias: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        return torch.addmm(self.bias, rows, self.weight)


class Moments(NamedTuple):
    """Sums, centred and divided by their weight."""

    x_mean: Tensor
    y_mean: Tensor
    covariance: Tensor
    cross: Tensor  # [feature, class]

    def solve(self, penalties: Sequence[float]) -> list[Linear]:
        solutions = []
        for penalty in penalties:
            penalised = self.covariance.clone()
            penalised.diagonal().add_(penalty)
            weight = torch.cholesky_solve(self.cross, torch.linalg.cholesky(penalised))
            solutions.append(Linear(weight.float(), (self.y_mean - self.x_mean @ weight).float()))
        return solutions


@dataclass(frozen=True)
class Sums:
    """Weighted sums over rows x with one-hot labels y, in float64.

    The sums of x and of the weights are implied by these, because each y sums to 1.
    """

    y: Tensor  # [class]
    xy: Tensor  # [feature, class]
    xx: Tensor  # [feature, feature]

    @classmethod
    def of(cls, rows: Tensor, labels: Tensor, weights: Tensor, classes: int) -> Self:
        width = rows.shape[1]
        y, xy, xx = (
            torch.zeros(shape, dtype=torch.float64)
            for shape in ((classes,), (classes, width), (width, width))
        )
        for start in range(0, len(rows), ROWS_AT_ONCE):
            x, label, weight = (t[start : start + ROWS_AT_ONCE] for t in (rows, labels, weights))
            x = x.float()
            weighted = x * weight[:, None]
            y.index_add_(0, label, weight.double())
            xy.index_add_(0, label, weighted.double())
            xx += weighted.T @ x
        return cls(y, xy.T, xx)

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(self.y + other.y, self.xy + other.xy, self.xx + other.xx)

    def __sub__(self, other: "Sums") -> "Sums":
        return Sums(self.y - other.y, self.xy - other.xy, self.xx - other.xx)

    def __mul__(self, factor: float) -> "Sums":
        return Sums(self.y * factor, self.xy * factor, self.xx * factor)

    def moments(self) -> Moments:
        total = self.y.sum()
        x_mean, y_mean = self.xy.sum(1) / total, self.y / total
        covariance = (self.xx / total).addr_(x_mean, x_mean, alpha=-1)
        return Moments(x_mean, y_mean, covariance, self.xy / total - torch.outer(x_mean, y_mean))

    def to_tensors(self) -> Tensors:
        """`xx` is symmetric, so only its upper triangle is kept, row by row."""
        upper = self.xx[_upper(len(self.xx))]
        return {"y": self.y.numpy(), "xy": self.xy.numpy(), "xx": upper.float().numpy()}

    @classmethod
    def from_tensors(cls, tensors: Tensors, classes: int) -> Self:
        """Classes that came after these sums get zeros."""
        y, xy = (torch.tensor(tensors[name]) for name in ("y", "xy"))
        xx = torch.zeros(len(xy), len(xy), dtype=torch.float64)
        xx[_upper(len(xy))] = torch.tensor(tensors["xx"], dtype=torch.float64)
        later = [0, classes - len(y)]
        return cls(functional.pad(y, later), functional.pad(xy, later), xx + xx.triu(1).T)


def _upper(side: int) -> Tensor:
    return torch.ones(side, side, dtype=torch.bool).triu()
