"""From patches of a domain's imagery to the scaled, full-sized tiles that networks take."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..manifest import Bands
from .grid import TILE
from .imagery import Patch

MAX_DEVIATIONS = 20  # so that one saturated pixel cannot swamp its neighbours


class Tiles(NamedTuple):
    bands: NDArray[np.float32]  # [tile, band, TILE, TILE], standardised, 0 where not valid
    view: NDArray[np.uint8]  # [tile, RGB, TILE, TILE]
    valid: NDArray[np.bool_]  # [tile, TILE, TILE]


def to_tiles(patches: Sequence[Patch], bands: Bands) -> Tiles:
    """A small patch lies in the top left of its tile; the view mirrors it into the rest."""
    mean, deviation, low, high = (
        np.array(values, dtype=np.float32)[:, None, None]
        for values in (bands.mean, bands.deviation, bands.view_low, bands.view_high)
    )
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)
    tiles = Tiles(
        np.zeros((len(patches), len(mean), TILE, TILE), dtype=np.float32),
        np.empty((len(patches), 3, TILE, TILE), dtype=np.uint8),
        np.zeros((len(patches), TILE, TILE), dtype=bool),
    )
    for index, (values, valid) in enumerate(patches):
        rows, columns = valid.shape
        filled = np.where(valid, values, mean)
        standard = ((filled - mean) * scale).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        view = ((filled[bands.view] - low) * (255 / (high - low))).round().clip(0, 255)
        padding = ((0, 0), (0, TILE - rows), (0, TILE - columns))
        tiles.bands[index, :, :rows, :columns] = standard
        tiles.view[index] = np.pad(view.astype(np.uint8), padding, mode="symmetric")
        tiles.valid[index, :rows, :columns] = valid
    return tiles
