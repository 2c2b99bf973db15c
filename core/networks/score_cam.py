"""Score-CAM (Wang et al., 2020): which parts of a picture speak for a class."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from ..progress import Reporter

MAPS_AT_ONCE = 16


def score_cam(
    picture: Tensor, maps: Tensor, chance: Callable[[Tensor], Tensor], reporter: Reporter
) -> Tensor:
    """[y, x] from 0 to 1, of a picture [RGB, y, x] and one stage's maps [channel, y, x].

    `chance` gives the class's probability for each of a batch of pictures.
    """
    heat, batches = torch.zeros_like(picture[0]), maps.split(MAPS_AT_ONCE)
    for batch in reporter.track(batches, len(batches), "Explaining", 0.99):
        enlarged = functional.interpolate(batch[:, None], picture.shape[1:], mode="bilinear")
        weights = chance(picture * _to_unit_range(enlarged))
        heat += (weights[:, None, None] * enlarged[:, 0]).sum(0)
    return _to_unit_range(heat.relu())


def _to_unit_range(planes: Tensor) -> Tensor:
    low, high = planes.amin((-2, -1), keepdim=True), planes.amax((-2, -1), keepdim=True)
    return ((planes - low) / (high - low)).nan_to_num(0)
