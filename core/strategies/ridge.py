"""Ridge regression on one-hot labels, from running sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor

from ..store import Tensors

ROWS_AT_ONCE = 4096


class Linear(NamedTuple):
    weight: Tensor  # [feature, class]
    bias: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        return torch.addmm(self.bias, rows, self.weight)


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

    def solve(self, penalties: Sequence[float]) -> list[Linear]:
        """The centred regression under each penalty, with the weights normalised to sum to 1."""
        total = self.y.sum()
        x_mean, y_mean = self.xy.sum(1) / total, self.y / total
        covariance = self.xx / total - torch.outer(x_mean, x_mean)
        cross = self.xy / total - torch.outer(x_mean, y_mean)
        variances = covariance.diagonal().clone()
        solutions = []
        for penalty in penalties:
            covariance.diagonal().copy_(variances + penalty)
            weight = torch.cholesky_solve(cross, torch.linalg.cholesky(covariance))
            solutions.append(Linear(weight.float(), (y_mean - x_mean @ weight).float()))
        return solutions

    def to_tensors(self) -> Tensors:
        """`xx` is symmetric, so only its upper triangle is kept, row by row."""
        upper = torch.ones_like(self.xx, dtype=torch.bool).triu()
        return {"y": self.y.numpy(), "xy": self.xy.numpy(), "xx": self.xx[upper].float().numpy()}
