"""Where the windows lie on a raster, and how much each pixel of one counts."""

import numpy as np
from numpy.typing import NDArray

from ..data.grid import TILE, Box

STRIDE = 224
OVERLAP = TILE - STRIDE
QUASI_RANDOM_STEP = (0.754878, 0.569840)  # the inverse powers of the plastic number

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


def spread_windows(whole: Box, count: int = 200, part: Box | None = None) -> list[Box]:
    """Some windows of the raster or a part, in an order whose every beginning is spread over it."""
    top, left, bottom, right = part or whole
    tops, lefts = _starts(top, bottom, whole.bottom), _starts(left, right, whole.right)
    shares = (0.5 + np.arange(count)[:, None] * QUASI_RANDOM_STEP) % 1
    corners = ((tops[int(y * len(tops))], lefts[int(x * len(lefts))]) for y, x in shares)
    return [Box(y, x, y + TILE, x + TILE).clip(whole) for y, x in dict.fromkeys(corners)]
