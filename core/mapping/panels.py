"""One panel of a map: a pure function of its imagery and the model, wherever it is computed."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.classes import NO_VALUE, UNLABELLED
from ..data.grid import Box, Grid
from ..evaluation.calibration import bins_of
from ..manifest import Domain
from ..progress import Reporter
from ..store import Tensors
from .areas import areas_by_value
from .blocks import Block, Mapped
from .mosaic import nearest

if TYPE_CHECKING:
    from ..data.vector_layer import VectorLayer
    from .mapper import Mapper

# What a panel's result holds: these layers where they are wanted, and the areas.
MAP, CONFIDENCE, SCORES = "map", "confidence", "scores"
AREAS, AREAS_BY_SCORE = "areas", "areas by score"  # the first ends with that of the masks
NO_PERCENT = 255


class Panel(NamedTuple):
    grid: Grid  # of the whole map
    box: Box
    blocks: Sequence[Block]  # of each image that lies under it, in order
    inside: "VectorLayer | None" = None

    @property
    def windows(self) -> int:
        return sum(len(block.windows) for block in self.blocks)


@dataclass(frozen=True)
class Painter:
    domain: Domain
    chances: NDArray[np.float64] | None = None  # for each bin of the margins, to give confidence
    scores: bool = False
    threshold: int | None = None

    def paint(
        self, mapper: "Mapper", panels: Sequence[Panel], reporter: Reporter, until: float
    ) -> Generator[Tensors, None, None]:
        blocks = [block for panel in panels for block in panel.blocks]
        with closing(mapper.map_blocks(blocks, reporter, "Mapping", until)) as maps:
            for panel in panels:
                yield self._layers(panel, *_combined(panel, maps))

    def _layers(self, panel: Panel, mapped: Mapped, masked: NDArray[np.bool_]) -> Tensors:
        (classes, margins), grid = mapped, panel.grid.crop(panel.box)
        target, count, empty = self.domain.target, len(self.domain.classes), classes == UNLABELLED
        layers: Tensors = {}
        percents = None if self.chances is None else 100 * self.chances[bins_of(margins)]
        if target is not None and (self.scores or self.threshold):
            lead = np.where(classes == target, margins, -np.maximum(margins, 1e-3))
            scores = (50 + 50 * lead).clip(0, 100).astype(np.uint8)
            if self.threshold:
                chosen = np.where(scores >= self.threshold, target, 1 - target).astype(np.int16)
                if percents is not None:
                    percents = np.where(chosen == classes, percents, 100 - percents)
                classes = np.where(empty, classes, chosen)
            if self.scores:
                layers[SCORES] = np.where(empty, np.uint8(NO_PERCENT), scores)
                layers[AREAS_BY_SCORE] = areas_by_value(layers[SCORES], NO_PERCENT + 1, grid)[:101]
        if percents is not None:
            layers[CONFIDENCE] = np.where(empty, NO_PERCENT, percents.round()).astype(np.uint8)
        kinds = (
            np.where(empty, count + 1 - masked.astype(np.int16), classes)
            if empty.any()
            else classes
        )
        return {**layers, MAP: classes, AREAS: areas_by_value(kinds, count + 2, grid)[:-1]}


def _combined(panel: Panel, maps: Iterable[Mapped]) -> tuple[Mapped, NDArray[np.bool_]]:
    """The first clear pixel of the panel's images, and where any of them is masked."""
    grid, combined = panel.grid.crop(panel.box), None
    masked = np.zeros(panel.box.shape, dtype=bool)
    for block, own in zip(panel.blocks, maps, strict=False):
        source = block.image.grid.crop(block.box)
        own = Mapped(
            nearest(own.classes, source, grid, UNLABELLED), nearest(own.margins, source, grid, 0)
        )
        if block.image.mask:
            clouds = block.image.masked(block.image.grid, block.box).astype(np.uint8)
            masked |= nearest(clouds, source, grid, 0) > 0
        if combined is not None:
            clear = combined.classes != UNLABELLED
            own = Mapped(
                np.where(clear, combined.classes, own.classes),
                np.where(clear, combined.margins, own.margins),
            )
        combined = own
    if combined is None:
        raise ValueError("a panel has no block")
    if panel.inside is None:
        return combined, masked
    inside = panel.inside.read(panel.grid, panel.box) != NO_VALUE
    return combined.only(inside), masked & inside
