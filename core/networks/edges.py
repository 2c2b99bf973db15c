"""Edge-aware upsampling of class scores: the fast guided filter of He and Sun.

Within each neighbourhood the scores are fitted as a linear function of the image's colour, so
they become even inside a field and change where the image does.
"""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

from ..data.grid import TILE

SHRINK = 4  # the fit is made at this fraction of the resolution
SIDE = 7  # of a neighbourhood, at that resolution
RIDGE = 0.01  # in squared standard deviations of colour


@lru_cache
def interpolation(source: int, target: int, device: str) -> Tensor:
    """[target, source]: linear interpolation along one axis, as a matrix."""
    matrix = functional.interpolate(torch.eye(source)[None], size=target, mode="linear")
    return matrix[0].T.to(device)


@lru_cache
def _moving_mean(length: int, device: str) -> Tensor:
    near = ((torch.arange(length)[:, None] - torch.arange(length)).abs() <= SIDE // 2).float()
    return (near / near.sum(1, keepdim=True)).to(device)


@lru_cache
def _cell_mean(device: str) -> Tensor:
    return torch.eye(TILE // SHRINK, device=device).repeat_interleave(SHRINK, 1) / SHRINK


def upsample_along_edges(scores: Tensor, guide: Tensor, valid: Tensor) -> Tensor:
    """From coarse scores [tile, class, y, x] to full size, guided by [tile, 3, TILE, TILE].

    The guide is 0 where not `valid`, and those pixels take no part in the fit.
    """
    device, length = scores.device.type, TILE // SHRINK
    moving, spread = _moving_mean(length, device), interpolation(scores.shape[-1], length, device)
    shrink = _cell_mean(device)
    share = (shrink @ valid.float() @ shrink.T).clamp_(min=1e-6)
    # From here on the tiles lie on the third axis from the end, where they broadcast.
    colour = (shrink @ guide @ shrink.T).transpose(0, 1) / share
    scores = (spread @ scores @ spread.T).transpose(0, 1)
    weight = moving @ share @ moving.T

    def mean(planes: Tensor) -> Tensor:
        return (moving @ (planes * share) @ moving.T).div_(weight)

    colour_mean, score_mean = mean(colour), mean(scores)
    covariance = mean(colour[:, None] * colour) - colour_mean[:, None] * colour_mean
    cross = mean(colour[:, None] * scores) - colour_mean[:, None] * score_mean
    inverse = _inverse(covariance + RIDGE * torch.eye(3, device=device)[..., None, None, None])
    slope = (inverse[:, :, None] * cross).sum(1)
    offset = score_mean - (slope * colour_mean[:, None]).sum(0)

    result = _enlarged(mean(offset))
    for plane, part in zip(guide.unbind(1), mean(slope), strict=True):
        result.addcmul_(_enlarged(part), plane)
    return result.transpose(0, 1)


def _enlarged(planes: Tensor) -> Tensor:
    """Bilinear, to a tile's size. Row by row is three times as quick as a second product."""
    wide = planes @ interpolation(TILE // SHRINK, TILE, planes.device.type).T
    rows = torch.cat([wide[..., :1, :], wide, wide[..., -1:, :]], -2)[..., None, :]
    shares = (torch.arange(SHRINK, device=planes.device)[:, None] + 0.5) / SHRINK
    between = torch.addcmul(rows[..., :-1, :, :], rows.diff(dim=-3), shares)
    return between.flatten(-3, -2).narrow(-2, SHRINK // 2, TILE)


def _inverse(matrices: Tensor) -> Tensor:
    """Of symmetric [3, 3, ...]; by cofactors, as that is quick and every device has it."""
    below, above = matrices.roll(-1, 0), matrices.roll(-2, 0)
    cofactors = below.roll(-1, 1) * above.roll(-2, 1) - below.roll(-2, 1) * above.roll(-1, 1)
    return cofactors / (matrices[0] * cofactors[0]).sum(0)
