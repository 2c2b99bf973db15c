"""Scenes as the square 8-bit pictures that a ResNet takes, and random variations of them."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...data.imagery import Patch
from ...data.tiles import colour_view
from ...manifest import Bands
from .settings import Settings

Picture = NDArray[np.uint8]  # [RGB, y, x]

MAX_ASPECT = 4 / 3
HUE_SHARE = 0.25  # of the jitter in brightness, contrast and saturation


def picture_of(patch: Patch, lens: Bands, side: int) -> Picture:
    from torchvision.transforms.v2 import functional  # slow to import

    return functional.resize(torch.from_numpy(colour_view(patch, lens)), [side, side]).numpy()


def varied(pictures: Sequence[Picture], settings: Settings, rng: np.random.Generator) -> Tensor:
    """Each cropped, turned and jittered, in 0 to 1."""
    return torch.stack([_vary(torch.tensor(picture), settings, rng) for picture in pictures])


def _vary(picture: Tensor, settings: Settings, rng: np.random.Generator) -> Tensor:
    from torchvision.transforms.v2 import functional

    side, area = picture.shape[-1], rng.uniform(settings.least_area, 1)
    aspect = MAX_ASPECT ** rng.uniform(-1, 1)
    height, width = (
        min(side, max(1, round(side * (area * a) ** 0.5))) for a in (aspect, 1 / aspect)
    )
    top, left = (int(rng.integers(side - length + 1)) for length in (height, width))
    picture = functional.resized_crop(picture, top, left, height, width, [side, side]) / 255
    picture = picture.rot90(int(rng.integers(4)), (1, 2))
    if settings.jitter:
        brightness, contrast, saturation, hue = rng.uniform(-1, 1, 4) * settings.jitter
        picture = functional.adjust_brightness(picture, 1 + brightness)
        picture = functional.adjust_contrast(picture, 1 + contrast)
        picture = functional.adjust_saturation(picture, 1 + saturation)
        picture = functional.adjust_hue(picture, HUE_SHARE * hue)
    return picture
