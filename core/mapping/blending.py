"""From the scores of windows to a block's map, on the device that gave them."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from ..data.grid import Box
from .blocks import Block, Mapped
from .windows import BLEND


class Piece(NamedTuple):
    """Part of a window, weighted for blending."""

    box: Box  # on the working grid
    scores: Tensor  # [class, row, column], times the weights
    weights: Tensor  # 0 where there is no data

    @classmethod
    def of(cls, window: Box, scores: Tensor, valid: Tensor) -> "Piece":
        weights = _blend(scores.device.type)[window.within(window)] * valid
        return cls(window, scores.mul_(weights), weights)

    def cut(self, to: Box) -> "Piece":
        part = self.box.clip(to)
        inside = part.within(self.box)
        return Piece(part, self.scores[:, *inside], self.weights[inside])

    def copy(self) -> "Piece":
        return Piece(self.box, self.scores.clone(), self.weights.clone())


@lru_cache
def _blend(device: str) -> Tensor:
    return torch.from_numpy(BLEND).to(device)


def blend(block: Block, pieces: Iterable[Piece | None], classes: int, device: str) -> Mapped:
    """`pieces` are those of the block's windows, in order; None for one that has no data."""
    box = block.working_box
    total = torch.zeros(classes, *box.shape, device=device)
    weights = torch.zeros(box.shape, device=device)
    for piece in (own.cut(box) for own in pieces if own is not None):
        total[:, *piece.box.within(box)].add_(piece.scores)
        weights[piece.box.within(box)].add_(piece.weights)
    total /= weights.clamp(min=torch.finfo(torch.float32).tiny)
    if not block.image.resampled:
        return winners(total).only((weights > 0).cpu().numpy())
    stretch = _Stretch(block, device)
    valid = block.image.read_valid(block.box) & (stretch(weights) > 0).cpu().numpy()
    return winners(map(stretch, total)).only(valid)


class _Stretch:
    """Bilinear, from positions on the whole raster, so that the block's extent has no say."""

    def __init__(self, block: Block, device: str) -> None:
        self._axes = []
        for axis, own in enumerate(map(torch.from_numpy, block.positions())):
            low, high = (end.long() - block.working_box[axis] for end in (own.floor(), own.ceil()))
            share = (own % 1).float().unsqueeze(1 - axis)
            self._axes.append([part.to(device) for part in (low, high, share)])

    def __call__(self, plane: Tensor) -> Tensor:
        for axis in (1, 0):
            low, high, share = self._axes[axis]
            start = plane.index_select(axis, low)
            plane = plane.index_select(axis, high).sub_(start).mul_(share).add_(start)
        return plane


def winners(planes: Iterable[Tensor] | Tensor) -> Mapped:
    """The highest plane at each pixel, holding one plane at a time."""
    remaining = iter(planes)
    best = next(remaining).clone()
    winner = torch.zeros_like(best, dtype=torch.int16)
    second, lower = torch.full_like(best, torch.finfo(torch.float16).min), torch.empty_like(best)
    for index, plane in enumerate(remaining, 1):
        torch.maximum(winner, (plane > best).short().mul_(index), out=winner)
        torch.maximum(second, torch.minimum(best, plane, out=lower), out=second)
        torch.maximum(best, plane, out=best)
    return Mapped(winner.cpu().numpy(), best.sub_(second).cpu().numpy())
