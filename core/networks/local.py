"""Local features: what all bands look like at and around a pixel."""

import math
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

    def __call__(self, bands: Tensor, valid: Tensor, pixels: Tensor | None = None) -> Tensor:
        """[UNITS, pixel] of [band, y, x]; `pixels` picks some in reading order."""
        counts = [_box_sum(valid.float(), side).clamp_(min=1) for side in SIDES]
        hidden = self.bias[:, None]
        for part, weight in zip(
            bands.split(BANDS_AT_ONCE), self.weight.split(BANDS_AT_ONCE, 1), strict=True
        ):
            statistics = _statistics(part, counts).flatten(0, 1).flatten(1)
            if pixels is not None:
                statistics = statistics[:, pixels]
            hidden = torch.addmm(hidden, weight.flatten(1), statistics)
        return hidden.relu_()


def _statistics(bands: Tensor, counts: list[Tensor]) -> Tensor:
    """Empty pixels are 0 in `bands` and absent from `counts`, so they take no part."""
    squares = bands.square()
    planes = [bands]
    for side, count in zip(SIDES, counts, strict=True):
        mean = _box_sum(bands, side).div_(count)
        variance = _box_sum(squares, side).div_(count).addcmul_(mean, mean, value=-1)
        planes += [mean, variance.clamp_(min=0).sqrt_().mul_(TEXTURE_GAIN)]
    return torch.stack(planes, 1)


def _box_sum(planes: Tensor, side: int) -> Tensor:
    # Shifted additions are several times faster on a CPU than torch's pooling.
    total = functional.pad(planes, [side // 2] * 4)
    for axis in (-2, -1):
        shifts = [total.narrow(axis, shift, planes.shape[axis]) for shift in range(side)]
        total = shifts[0] + shifts[1]
        for shifted in shifts[2:]:
            total += shifted
    return total
