"""Ridge regression on one-hot labels, from running sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ..store import Tensors

ROWS_AT_ONCE, COLUMNS_AT_ONCE = 4096, 320
MAX_PENALTY = 1000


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

    def solve(self, penalties: Sequence[float], roughly: bool = False) -> list[Linear]:
        """`roughly` is twice as quick, and good enough to compare settings by."""
        covariance, solutions = self.covariance.float() if roughly else self.covariance, []
        for penalty in penalties:
            penalised = covariance.clone()
            penalised.diagonal().add_(penalty)
            factor, failed = torch.linalg.cholesky_ex(penalised.mT)
            if failed and penalty < MAX_PENALTY:  # rounding has outweighed the penalty
                solutions += self.solve([penalty if roughly else 10 * penalty])
                continue
            weight = torch.cholesky_solve(self.cross.to(factor), factor).double()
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
            xy += functional.one_hot(label, classes).T.float() @ weighted
            for first in range(0, width, COLUMNS_AT_ONCE):  # it is symmetric, so half will do
                band = slice(first, first + COLUMNS_AT_ONCE)
                xx[band, first:] += weighted[:, band].T @ x[:, first:]
        return cls(y, xy.T, _symmetric(xx))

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
        upper = self.xx.float().numpy()[_upper(len(self.xx))]
        return {"y": self.y.numpy(), "xy": self.xy.numpy(), "xx": upper}

    @classmethod
    def from_tensors(cls, tensors: Tensors, classes: int) -> Self:
        """Classes that came after these sums get zeros."""
        y, xy = (torch.tensor(tensors[name]) for name in ("y", "xy"))
        xx = torch.zeros(len(xy), len(xy))
        xx.numpy()[_upper(len(xy))] = tensors["xx"]
        later = [0, classes - len(y)]
        return cls(functional.pad(y, later), functional.pad(xy, later), _symmetric(xx).double())


def _upper(side: int) -> NDArray[np.bool_]:
    return ~np.tri(side, k=-1, dtype=bool)


def _symmetric(upper: Tensor) -> Tensor:
    return upper.triu() + upper.triu(1).T
