"""The local executor: it runs the windows of many blocks through one pipeline."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from ..data.grid import Box
from ..data.imagery import Image, Patch
from ..data.tiles import to_tiles
from ..manifest import Domain
from ..networks.features import Features
from ..progress import Reporter
from ..strategies.base import Predictor
from .blocks import Block, Mapped, WindowScores, count_windows


@dataclass(frozen=True)
class Mapper:
    domain: Domain
    predictor: Predictor
    features: Features

    def score(self, patches: Sequence[Patch]) -> list[WindowScores]:
        scored: list[WindowScores] = [None] * len(patches)
        filled = [index for index, patch in enumerate(patches) if patch.valid.any()]
        if filled:
            tiles = to_tiles([patches[index] for index in filled], self.domain.bands)
            for index, scores in zip(filled, self.predictor(tiles), strict=True):
                valid = patches[index].valid
                scored[index] = scores[:, : valid.shape[0], : valid.shape[1]], valid
        return scored

    def map_blocks(
        self, blocks: Sequence[Block], reporter: Reporter, stage: str, until: float
    ) -> Generator[Mapped, None, None]:
        """Each block's map, in turn. Later windows are computed meanwhile."""

        def score(windows: Sequence[tuple[Image, Box]]) -> list[WindowScores]:
            return self.score([image.read(window) for image, window in windows])

        windows = ((block.image, window) for block in blocks for window in block.windows)
        with closing(self.features.map(score, windows)) as running:
            scored = reporter.track(running, count_windows(blocks), stage, until)
            for block in blocks:
                yield block.blend(islice(scored, len(block.windows)), len(self.domain.classes))
