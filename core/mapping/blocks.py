"""The blocks that an image is mapped in, and the windows that each needs."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.classes import UNLABELLED
from ..data.grid import Box
from ..data.imagery import Image
from .windows import STRIDE, windows_over

BLOCK_BYTES = 96 * 2**20  # for the scores of one block
BLOCK_SIDES = (8 * STRIDE, 4 * STRIDE, 2 * STRIDE, STRIDE)  # the first is 7 tiles of the GeoTIFF
MAX_SPARSE_SIDE = 4 * STRIDE  # so that little is mapped between scattered labels or polygons


class Mapped(NamedTuple):
    classes: NDArray[np.int16]  # indexes; UNLABELLED where there is no data
    margins: NDArray[np.float32]  # by how much each score beat the next

    def only(self, pixels: NDArray[np.bool_]) -> "Mapped":
        return self._replace(classes=np.where(pixels, self.classes, np.int16(UNLABELLED)))


def block_side(image: Image, classes: int) -> int:
    enlargement = max(1, image.working.box.area / image.grid.box.area)
    limit = math.sqrt(BLOCK_BYTES / (4 * classes * enlargement))
    return next((side for side in BLOCK_SIDES if side <= limit), int(limit))


@dataclass(frozen=True)
class Block:
    image: Image
    box: Box  # on the image's own grid

    @cached_property
    def windows(self) -> list[Box]:
        """On the working grid."""
        return windows_over(self.working_box, self.image.working.box)

    @cached_property
    def working_box(self) -> Box:
        if not self.image.resampled:
            return self.box
        rows, columns = self.positions()
        last = math.ceil(rows.max()) + 1, math.ceil(columns.max()) + 1
        return Box(int(rows.min()), int(columns.min()), *last)

    def positions(self) -> list[NDArray[np.float64]]:
        """Where the block's rows and columns lie among the working grid's."""
        grid, working = self.image.grid, self.image.working.box.shape
        rows, columns = (np.arange(*self.box[axis::2]) + 0.5 for axis in (0, 1))
        centres = rows if grid.upright == grid else grid.height - rows, columns
        return [
            (own * new / old - 0.5).clip(0, new - 1)
            for own, old, new in zip(centres, grid.box.shape, working, strict=True)
        ]
