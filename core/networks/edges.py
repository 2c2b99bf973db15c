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


def upsample_along_edges(scores: Tensor, guide: Tensor, valid: Tensor) -> Tensor:
    """From coarse scores [class, y, x] to [class, TILE, TILE], guided by [3, TILE, TILE].

    The guide is 0 where not `valid`, and those pixels take no part in the fit.
    """
    device, length = scores.device.type, TILE // SHRINK
    moving, spread = _moving_mean(length, device), interpolation(scores.shape[-1], length, device)
    shrunk = functional.avg_pool2d(torch.cat([valid[None].float(), guide]), SHRINK)
    share = shrunk[0].clamp(min=1e-6)
    colour, scores = shrunk[1:] / share, spread @ scores @ spread.T
    weight = moving @ share @ moving.T

    def mean(planes: Tensor) -> Tensor:
        return moving @ (planes * share) @ moving.T / weight

    colour_mean, score_mean = mean(colour), mean(scores)
    covariance = mean(colour[:, None] * colour) - colour_mean[:, None] * colour_mean
    cross = mean(colour[:, None] * scores) - colour_mean[:, None] * score_mean
    inverse = _inverse(covariance + RIDGE * torch.eye(3, device=device)[..., None, None])
    slope = (inverse[:, :, None] * cross).sum(1)
    offset = score_mean - (slope * colour_mean[:, None]).sum(0)

    enlarge = interpolation(length, TILE, device)
    result = enlarge @ mean(offset) @ enlarge.T
    for plane, part in zip(guide, mean(slope), strict=True):
        result.addcmul_(enlarge @ part @ enlarge.T, plane)
    return result


def _inverse(matrices: Tensor) -> Tensor:
    """Of symmetric [3, 3, y, x]; by cofactors, as that is quick and every device has it."""
    cofactors = torch.linalg.cross(matrices.roll(-1, 0), matrices.roll(-2, 0), dim=1)
    return cofactors / (matrices[0] * cofactors[0]).sum(0)
