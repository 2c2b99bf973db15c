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


def _by_band(values: Sequence[float]) -> NDArray[np.float32]:
    return np.array(values, dtype=np.float32)[:, None, None]


def standardised(patch: Patch, bands: Bands) -> NDArray[np.float32]:
    scale = _by_band([1 / deviation if deviation else 0 for deviation in bands.deviation])
    values = (patch.values - _by_band(bands.mean)) * scale * patch.valid
    return values.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)


def colour_view(patch: Patch, bands: Bands) -> NDArray[np.uint8]:
    """The three bands that the backbone sees; empty pixels take the mean colour."""
    low, high = _by_band(bands.view_low), _by_band(bands.view_high)
    filled = np.where(patch.valid, patch.values[bands.view], _by_band(bands.mean)[bands.view])
    return ((filled - low) * (255 / (high - low))).round().clip(0, 255).astype(np.uint8)


def to_tiles(patches: Sequence[Patch], bands: Bands) -> Tiles:
    """A small patch lies in the top left of its tile; the view mirrors it into the rest."""
    tiles = Tiles(
        np.zeros((len(patches), len(bands.mean), TILE, TILE), dtype=np.float32),
        np.empty((len(patches), 3, TILE, TILE), dtype=np.uint8),
        np.zeros((len(patches), TILE, TILE), dtype=bool),
    )
    for index, patch in enumerate(patches):
        rows, columns = patch.valid.shape
        padding = ((0, 0), (0, TILE - rows), (0, TILE - columns))
        tiles.bands[index, :, :rows, :columns] = standardised(patch, bands)
        tiles.view[index] = np.pad(colour_view(patch, bands), padding, mode="symmetric")
        tiles.valid[index, :rows, :columns] = patch.valid
    return tiles
