"""Mapping one block of an image: a pure function of the image, the predictor and the block."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.classes import UNLABELLED
from ..data.grid import Box
from ..data.imagery import Image
from .windows import BLEND, STRIDE, windows_over

BLOCK_BYTES = 160 * 2**20  # for the scores of one block
BLOCK_SIDES = (8 * STRIDE, 4 * STRIDE, 2 * STRIDE, STRIDE)  # the first is 7 tiles of the GeoTIFF
MAX_SPARSE_SIDE = 4 * STRIDE  # so that little is mapped between scattered labels or polygons

# One window's scores [class, row, column] and valid pixels; None if it has no data.
WindowScores = tuple[NDArray[np.float32], NDArray[np.bool_]] | None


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
        return windows_over(self._working_box, self.image.working.box)

    def blend(self, scored: Iterable[WindowScores], classes: int) -> Mapped:
        """The block's map, from the scores of `windows`."""
        box = self._working_box
        total = np.zeros((classes, *box.shape), dtype=np.float32)
        weights = np.zeros(box.shape, dtype=np.float32)
        for window, content in zip(self.windows, scored, strict=True):
            if content is not None:
                part = window.clip(box)
                inside, here = part.within(window), part.within(box)
                weight = BLEND[inside] * content[1][inside]
                total[:, *here] += content[0][:, *inside] * weight
                weights[here] += weight
        total /= np.maximum(weights, np.finfo(np.float32).tiny)
        if not self.image.resampled:
            return winners(total).only(weights > 0)
        valid = self.image.read_valid(self.box) & (self._to_own_grid(weights) > 0)
        return winners(map(self._to_own_grid, total)).only(valid)

    @cached_property
    def _positions(self) -> list[NDArray[np.float64]]:
        """Where the block's rows and columns lie among the working grid's."""
        own, working = self.image.grid.box.shape, self.image.working.box.shape
        spans = (self.box.top, self.box.bottom), (self.box.left, self.box.right)
        return [
            ((np.arange(*span) + 0.5) * new / old - 0.5).clip(0, new - 1)
            for span, old, new in zip(spans, own, working, strict=True)
        ]

    @cached_property
    def _working_box(self) -> Box:
        if not self.image.resampled:
            return self.box
        rows, columns = self._positions
        return Box(
            int(rows[0]), int(columns[0]), math.ceil(rows[-1]) + 1, math.ceil(columns[-1]) + 1
        )

    def _to_own_grid(self, plane: NDArray[np.float32]) -> NDArray[np.float32]:
        """Bilinear, from positions on the whole raster, so that the block's extent has no say."""
        for axis in (1, 0):
            positions, first = self._positions[axis], self._working_box[axis]
            low, high = (edge(positions).astype(int) - first for edge in (np.floor, np.ceil))
            share = np.expand_dims((positions % 1).astype(np.float32), 1 - axis)
            plane = plane.take(low, axis) * (1 - share) + plane.take(high, axis) * share
        return plane


def winners(planes: Iterable[NDArray[np.float32]] | NDArray[np.float32]) -> Mapped:
    """The highest plane at each pixel, holding one plane at a time."""
    remaining: Iterator[NDArray[np.float32]] = iter(planes)
    best = next(remaining).copy()
    winner, second = (
        np.zeros(best.shape, dtype=np.int16),
        np.full_like(best, np.finfo(np.float16).min),
    )
    for index, plane in enumerate(remaining, 1):
        np.maximum(winner, (plane > best) * np.int16(index), out=winner)
        np.maximum(second, np.minimum(best, plane), out=second)
        np.maximum(best, plane, out=best)
    return Mapped(winner, best - second)


def count_windows(blocks: Sequence[Block]) -> int:
    return sum(len(block.windows) for block in blocks)
