"""Where the windows lie on a raster, and how much each pixel of one counts."""

import numpy as np
from numpy.typing import NDArray

from ..data.grid import TILE, Box

STRIDE = 224
OVERLAP = TILE - STRIDE

_RAMP = np.minimum(1, (np.minimum(np.arange(TILE), np.arange(TILE)[::-1]) + 0.5) / OVERLAP)
BLEND: NDArray[np.float32] = np.outer(_RAMP, _RAMP).astype(np.float32)


def windows_over(part: Box, whole: Box) -> list[Box]:
    """The raster's windows that touch `part`, in reading order.

    They depend on the raster alone, so a part mapped by itself equals that part of the whole.
    """
    return [
        Box(top, left, top + TILE, left + TILE).clip(whole)
        for top in _starts(part.top, part.bottom, whole.bottom)
        for left in _starts(part.left, part.right, whole.right)
    ]


def _starts(first: int, end: int, length: int) -> list[int]:
    last = max(0, length - TILE)  # the last window moves back, to need no padding
    return [start for start in [*range(0, last, STRIDE), last] if first - TILE < start < end]
