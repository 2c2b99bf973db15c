"""Local features: what all bands look like at and around a pixel."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional

UNITS = 64
SIDES = (3, 7)
STATISTICS = 1 + 2 * len(SIDES)
TEXTURE_GAIN = 3
BIAS_DEVIATION = 0.5
OUTPUT_GAIN = math.sqrt(8)
BANDS_AT_ONCE = 16  # bounds memory for spectrometers
PIXELS_AT_ONCE = 2048  # so that the units stay in a processor's cache


class LocalProjection(NamedTuple):
    """Fixed random ReLU units over each band's value, and its nearby means and deviations."""

    weight: Tensor  # [UNITS, band, STATISTICS]
    bias: Tensor

    @classmethod
    def random(cls, bands: int, seed: int) -> Self:
        generator = torch.Generator().manual_seed(seed)
        weight = torch.randn(UNITS, bands, STATISTICS, generator=generator)
        bias = torch.randn(UNITS, generator=generator) * BIAS_DEVIATION
        return cls(weight / math.sqrt(bands * STATISTICS) * OUTPUT_GAIN, bias * OUTPUT_GAIN)

    def to(self, device: str) -> "LocalProjection":
        return LocalProjection(self.weight.to(device), self.bias.to(device))

    def __call__(self, bands: Tensor, valid: Tensor, pixels: Tensor) -> Tensor:
        """[UNITS, pixel] of one tile's [band, y, x]; `pixels` picks some in reading order."""
        parts = [own[0][:, pixels] for own in _statistics(bands[None], valid[None])]
        return torch.addmm(self.bias[:, None], self.weight.flatten(1), torch.cat(parts)).relu_()

    def scores(self, bands: Tensor, valid: Tensor, weight: Tensor) -> Tensor:
        """[tile, class, pixel]: the units at every pixel, times `weight` [UNITS, class]."""
        parts = list(_statistics(bands, valid))
        statistics = torch.cat(parts, 1) if parts[1:] else parts[0]
        first, second = (w.expand(len(bands), -1, -1) for w in (self.weight.flatten(1), weight.T))
        pieces = statistics.split(PIXELS_AT_ONCE, 2) if bands.is_cpu else [statistics]
        bias = self.bias[:, None]
        return torch.cat([second @ torch.baddbmm(bias, first, own).relu_() for own in pieces], 2)


def _statistics(bands: Tensor, valid: Tensor) -> Iterator[Tensor]:
    """[tile, band and statistic, pixel], for a few bands at a time.

    Empty pixels are 0 in `bands` and are not counted, so they take no part.
    """
    shares = [_box_sum(valid[:, None].float(), side).clamp_(min=1).reciprocal_() for side in SIDES]
    for part in bands.split(BANDS_AT_ONCE, 1):
        planes, squares = (
            part.new_empty(*part.shape[:2], STATISTICS, *part.shape[2:]),
            part.square(),
        )
        planes[:, :, 0] = part
        for index, (side, share) in enumerate(zip(SIDES, shares, strict=True)):
            mean = torch.mul(_box_sum(part, side), share, out=planes[:, :, 1 + 2 * index])
            variance = _box_sum(squares, side).mul_(share).addcmul_(mean, mean, value=-1)
            torch.mul(variance.clamp_(min=0).sqrt_(), TEXTURE_GAIN, out=planes[:, :, 2 + 2 * index])
        yield planes.flatten(1, 2).flatten(2)


def _box_sum(planes: Tensor, side: int) -> Tensor:
    # Shifted additions are several times faster on a CPU than torch's pooling.
    total = functional.pad(planes, [side // 2] * 4)
    for axis in (-2, -1):
        shifts = [total.narrow(axis, shift, planes.shape[axis]) for shift in range(side)]
        total = shifts[0] + shifts[1]
        for shifted in shifts[2:]:
            total += shifted
    return total
