"""From labelled tiles to the crops that an ERFNet is trained on."""

from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ...data.classes import UNLABELLED
from ...data.grid import TILE
from ...data.lesson import Example
from ...data.tiles import Tiles, to_tiles
from ...manifest import Bands
from ...networks.backbone import normalised
from ...store import Tensors
from ..pixels import MAX_VIEWS, turn


def network_inputs(tiles: Tiles, all_bands: bool, shrink: int) -> Tensor:
    planes = torch.tensor(tiles.bands) if all_bands else normalised(torch.tensor(tiles.view) / 255)
    return functional.avg_pool2d(planes, shrink)


def training_tile(example: Example, bands: Bands, all_bands: bool, shrink: int) -> Tensors:
    inputs = network_inputs(to_tiles([example.patch], bands), all_bands, shrink)[0]
    whole = np.full((TILE, TILE), UNLABELLED, dtype=np.int16)
    whole[tuple(map(slice, example.target.shape))] = example.target
    # Any labelled pixel of a cell labels it, so that points and thin lines survive shrinking.
    target = whole[::shrink, ::shrink]
    for row, column in product(range(shrink), repeat=2):
        target = np.where(target == UNLABELLED, whole[row::shrink, column::shrink], target)
    return {"inputs": inputs.half().numpy(), "target": target}


def without(tile: Tensors, held: NDArray[np.bool_]) -> Tensors:
    """The tile with no labels where `held`, which is at full size, is true."""
    target = tile["target"].copy()
    target[*(axis * len(target) // TILE for axis in np.nonzero(held))] = UNLABELLED
    return {**tile, "target": target}


def random_crop(
    tile: Tensors, side: int, turned: bool, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Inputs and class indexes about a labelled pixel, so that sparse labels are never missed."""
    target = tile["target"]
    side = min(side, len(target))
    spot = np.array(divmod(rng.choice(np.flatnonzero(target != UNLABELLED)), len(target)))
    top, left = (spot - rng.integers(side, size=2)).clip(0, len(target) - side)
    box = np.s_[..., top : top + side, left : left + side]
    view = int(rng.integers(MAX_VIEWS)) if turned else 0
    inputs, labels = torch.tensor(tile["inputs"][box]), torch.tensor(target[box][None])
    return turn(inputs.float(), view), turn(labels.long(), view)[0]
